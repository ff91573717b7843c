//! A real server for one test: its own loopback port and directory, killed on drop.
//!
//! Dropping a server that crashed, or in which the module panicked, prints its log and fails the test.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, thread};

use tempfile::TempDir;

use crate::port::Port;
use crate::{Client, Version, cmd, wait_until};

const CONFIG_FILE: &str = "redis.conf";
const LOG_FILE: &str = "server.log";
const CRASH_MARKS: [&str; 2] = ["BUG REPORT START", "panicked at"];
const PORT_ATTEMPTS: usize = 5;

/// The server under test: `SHARDHASH_SERVER`, or `redis-server` on the path.
pub fn server_binary() -> PathBuf {
    env::var_os("SHARDHASH_SERVER").map_or_else(|| "redis-server".into(), PathBuf::from)
}

/// The module under test: `SHARDHASH_MODULE`, or the workspace's release build.
pub fn module_path() -> PathBuf {
    let built = || {
        let library = format!("libshardhash{}", env::consts::DLL_SUFFIX);
        let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
        workspace.join("target/release").join(library)
    };
    let path = env::var_os("SHARDHASH_MODULE").map_or_else(built, PathBuf::from);
    path.canonicalize().unwrap_or_else(|error| {
        let path = path.display();
        panic!("no module at {path} ({error}); run `cargo build --release` first")
    })
}

/// What a server is started with. Later config lines override earlier ones.
#[derive(Clone)]
pub struct Builder {
    binary: PathBuf,
    with_module: bool,
    with_defaults: bool,
    lines: Vec<String>,
    files: Vec<(PathBuf, Vec<u8>)>,
}

impl Builder {
    /// Adds a line to redis.conf.
    pub fn config(mut self, line: impl Into<String>) -> Self {
        self.lines.push(line.into());
        self
    }

    pub fn binary(mut self, binary: impl Into<PathBuf>) -> Self {
        self.binary = binary.into();
        self
    }

    pub fn without_module(mut self) -> Self {
        self.with_module = false;
        self
    }

    pub fn with_module(mut self) -> Self {
        self.with_module = true;
        self
    }

    /// Leaves out the settings that open `DEBUG` and `MODULE`, which servers before 7.0 reject.
    pub fn bare(mut self) -> Self {
        self.with_defaults = false;
        self
    }

    pub fn cluster(self) -> Self {
        self.config("cluster-enabled yes")
    }

    pub fn replica_of(self, primary: &Server) -> Self {
        self.config(format!("replicaof 127.0.0.1 {}", primary.port()))
    }

    /// Puts a file, such as `dump.rdb`, in the server's directory before the first start.
    pub fn file(mut self, name: impl Into<PathBuf>, content: impl Into<Vec<u8>>) -> Self {
        self.files.push((name.into(), content.into()));
        self
    }

    #[track_caller]
    pub fn start(self) -> Server {
        match self.try_start() {
            Ok(server) => server,
            Err(log) => panic!("the server did not start:\n{log}"),
        }
    }

    /// The server once it has loaded its data, or its log if it exits instead.
    pub fn try_start(self) -> Result<Server, String> {
        let dir = TempDir::with_prefix("shardhash-").expect("a temporary directory");
        for (name, content) in &self.files {
            let path = dir.path().join(name);
            fs::create_dir_all(path.parent().expect("a parent")).expect("a directory");
            fs::write(path, content).expect("a file for the server");
        }
        let mut server = Server { builder: self, process: None, port: Port::claim(), dir };
        for _ in 1..PORT_ATTEMPTS {
            match server.try_start_again() {
                Err(log) if log.contains("already in use") => server.port = Port::claim(),
                outcome => return outcome.map(|()| server),
            }
        }
        server.try_start_again().map(|()| server)
    }

    fn config_text(&self, port: u16) -> String {
        let mut text = format!("bind 127.0.0.1\nport {port}\nsave \"\"\n");
        text += "repl-diskless-sync-delay 0\n";
        if self.with_defaults {
            text += "enable-debug-command yes\nenable-module-command yes\n";
        }
        if self.with_module {
            text += &format!("loadmodule \"{}\"\n", module_path().display());
        }
        text + &self.lines.join("\n") + "\n"
    }
}

pub struct Server {
    builder: Builder,
    process: Option<Child>,
    port: Port,
    dir: TempDir,
}

impl Server {
    /// A server with the module, default limits and no automatic saving.
    #[track_caller]
    pub fn start() -> Self {
        Self::builder().start()
    }

    pub fn builder() -> Builder {
        Builder {
            binary: server_binary(),
            with_module: true,
            with_defaults: true,
            lines: Vec::new(),
            files: Vec::new(),
        }
    }

    /// A new RESP2 connection.
    #[track_caller]
    pub fn client(&self) -> Client {
        Client::connect(self.port()).expect("a connection to the server")
    }

    pub fn port(&self) -> u16 {
        self.port.number
    }

    /// `127.0.0.1:port`
    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port())
    }

    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub fn pid(&self) -> u32 {
        self.process.as_ref().expect("a running server").id()
    }

    pub fn version(&self) -> Version {
        self.client().version()
    }

    /// The `redis-cli` that belongs to this server's binary.
    pub fn cli_path(&self) -> PathBuf {
        let name = self.builder.binary.file_name().unwrap_or_default();
        let name = name.to_string_lossy().replace("server", "cli");
        self.builder.binary.with_file_name(name)
    }

    /// All that the server has printed, over all its starts.
    pub fn log(&self) -> String {
        let bytes = fs::read(self.dir().join(LOG_FILE)).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// `kill -9`. The directory and the port stay, for [`Self::start_again`].
    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let earlier_exit = process.try_wait().ok().flatten();
            // This fails only if the process has ended already.
            process.kill().ok();
            process.wait().ok();
            if let Some(status) = earlier_exit.filter(|status| !status.success()) {
                self.fail(&format!("ended by itself ({status})"));
            }
        }
    }

    /// A clean `SHUTDOWN`, which flushes the AOF. It writes no RDB unless a `save` rule is set.
    pub fn stop(&mut self) {
        // The server closes the connection instead of replying.
        if let Ok(reply) = self.client().try_call("SHUTDOWN") {
            panic!("SHUTDOWN failed: {reply:?}");
        }
        wait_until("the server exits", || self.has_exited());
        self.kill();
    }

    /// [`Self::stop`], then [`Self::start_again`].
    #[track_caller]
    pub fn restart(&mut self) {
        self.stop();
        self.start_again();
    }

    /// Changes what later starts use: `server.reconfigure(|b| b.config("appendonly yes"))`.
    pub fn reconfigure(&mut self, change: impl FnOnce(Builder) -> Builder) {
        self.builder = change(self.builder.clone());
    }

    /// Starts a stopped or killed server on the same port and directory.
    #[track_caller]
    pub fn start_again(&mut self) {
        if let Err(log) = self.try_start_again() {
            panic!("the server did not start again:\n{log}");
        }
    }

    pub fn try_start_again(&mut self) -> Result<(), String> {
        assert!(self.process.is_none(), "the server is still running");
        let config = self.dir().join(CONFIG_FILE);
        fs::write(&config, self.builder.config_text(self.port())).expect("a config file");
        let log = self.dir().join(LOG_FILE);
        let log = File::options().create(true).append(true).open(log);
        let log = log.expect("a log file");
        let log_start = self.log().len();
        let process = Command::new(&self.builder.binary)
            .arg(config)
            .current_dir(self.dir())
            .stdin(Stdio::null())
            .stdout(log.try_clone().expect("a second handle on the log"))
            .stderr(log)
            .spawn();
        let binary = self.builder.binary.display();
        self.process = Some(process.map_err(|error| format!("cannot run {binary}: {error}"))?);

        // The log, unlike a probe of the port, cannot mistake another process for this one.
        wait_until("the server is ready", || {
            self.has_exited() || self.log()[log_start..].contains("Ready to accept connections")
        });
        if self.has_exited() {
            self.process = None;
            return Err(self.log().split_off(log_start));
        }
        Ok(())
    }

    /// A new replica of this server with default settings, already in sync.
    pub fn replica(&self) -> Self {
        let builder = Self::builder().binary(&self.builder.binary);
        let replica = builder.replica_of(self).start();
        replica.wait_for_sync(self);
        replica
    }

    /// Makes this running server a replica of `primary`, and waits until it has caught up.
    pub fn follow(&self, primary: &Self) {
        cmd!(self.client(), "REPLICAOF", "127.0.0.1", primary.port()).success();
        self.wait_for_sync(primary);
    }

    /// Waits until this replica has applied all that `primary` has sent so far.
    #[track_caller]
    pub fn wait_for_sync(&self, primary: &Self) {
        let (mut ours, mut theirs) = (self.client(), primary.client());
        wait_until("the replica has caught up", || {
            let mut same =
                |field| ours.info("replication", field) == theirs.info("replication", field);
            same("master_replid")
                && same("master_repl_offset")
                && ours.info("replication", "master_link_status").as_deref() == Some("up")
        });
    }

    fn has_exited(&mut self) -> bool {
        let process = self.process.as_mut();
        process.is_none_or(|process| !matches!(process.try_wait(), Ok(None)))
    }

    fn fail(&self, what: &str) {
        eprintln!("--- log of {} ---\n{}", self.address(), self.log());
        assert!(thread::panicking(), "the server {what}");
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
        let log = self.log();
        if CRASH_MARKS.iter().any(|mark| log.contains(mark)) {
            self.fail("crashed, or the module panicked");
        } else if thread::panicking() {
            let lines: Vec<_> = log.lines().collect();
            let tail = lines[lines.len().saturating_sub(15)..].join("\n");
            eprintln!("--- end of the log of {} ---\n{tail}", self.address());
        }
    }
}
