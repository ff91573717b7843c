//! The examples of the manual, so that tests can run the very text that readers see.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::Server;

/// The text of each block fenced as `language` in `page`, a path from the workspace's root.
pub fn code_blocks(page: &str, language: &str) -> Vec<String> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(page);
    let text = fs::read_to_string(path).expect("a page of the manual");
    let blocks = text.split("```").skip(1).step_by(2);
    let code = blocks.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'));
    code.map(str::to_owned).collect()
}

/// What redis-cli shows in front of a command.
pub const PROMPT: &str = "127.0.0.1:6379> ";

impl Server {
    /// What a user sees who types these lines into redis-cli.
    pub fn transcript<'a>(&self, lines: impl IntoIterator<Item = &'a str>) -> String {
        let exchange = |line| {
            let mut cli = Command::new(self.cli_path())
                .args(["--no-raw", "-p", &self.port().to_string()])
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()
                .expect("redis-cli runs");
            writeln!(cli.stdin.take().expect("a pipe"), "{line}").expect("redis-cli reads");
            let output = cli.wait_with_output().expect("redis-cli ends");
            let output = String::from_utf8_lossy(&output.stdout);
            // A slow reply is followed by the time that it took, such as `(0.52s)`.
            let is_time = |row: &str| row.starts_with('(') && row.ends_with("s)");
            let rows = output.lines().filter(|row| !is_time(row));
            rows.fold(format!("{PROMPT}{line}\n"), |text, row| text + row + "\n")
        };
        lines.into_iter().map(exchange).collect()
    }
}
