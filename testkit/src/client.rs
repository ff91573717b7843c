//! A blocking client for one loopback connection. It converts nothing, so tests see exact replies.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::time::Duration;

use crate::{Arg, PATIENCE, Reply, cmd, show};

/// Commands that a pipeline sends before it reads their replies.
const PIPELINE_DEPTH: usize = 1024;

pub struct Client {
    stream: BufReader<TcpStream>,
    pushes: Vec<Reply>,
}

/// Appends a command to `wire` in the protocol's form.
pub fn encode(command: &[Vec<u8>], wire: &mut Vec<u8>) {
    write!(wire, "*{}\r\n", command.len()).expect("a vector takes any write");
    for arg in command {
        write!(wire, "${}\r\n", arg.len()).expect("a vector takes any write");
        wire.extend_from_slice(arg);
        wire.extend_from_slice(b"\r\n");
    }
}

impl Client {
    pub fn connect(port: u16) -> io::Result<Self> {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        Ok(Self { stream: BufReader::with_capacity(1 << 16, stream), pushes: Vec::new() })
    }

    /// Switches the connection to RESP3.
    pub fn resp3(mut self) -> Self {
        cmd!(self, "HELLO", 3).success();
        self
    }

    /// How long a read waits before it fails; [`PATIENCE`] at first.
    pub fn set_timeout(&mut self, timeout: Duration) {
        let stream = self.stream.get_ref();
        stream.set_read_timeout(Some(timeout)).expect("a timeout");
    }

    /// Sends a command and returns its reply, which may be an error reply.
    /// Pushes that come first are kept for [`Self::take_pushes`].
    #[track_caller]
    pub fn call(&mut self, command: impl Arg) -> Reply {
        match self.try_call(&command) {
            Ok(reply) => reply,
            Err(error) => panic!("no reply to {}: {error}", show(&command.to_args())),
        }
    }

    pub fn try_call(&mut self, command: impl Arg) -> io::Result<Reply> {
        self.try_send(command)?;
        self.read_past_pushes()
    }

    /// Calls the command that `line` spells, split at spaces.
    #[track_caller]
    pub fn run(&mut self, line: &str) -> Reply {
        self.call(line.split_whitespace().collect::<Vec<_>>())
    }

    /// Sends any number of commands, many at a time, and returns their replies.
    #[track_caller]
    pub fn pipeline(&mut self, commands: impl IntoIterator<Item = impl Arg>) -> Vec<Reply> {
        let mut replies = Vec::new();
        self.stream_commands(commands, |reply| replies.push(reply));
        replies
    }

    /// A pipeline whose replies only have to be free of errors.
    #[track_caller]
    pub fn load(&mut self, commands: impl IntoIterator<Item = impl Arg>) {
        self.stream_commands(commands, |reply| drop(reply.success()));
    }

    /// Sends a command without waiting for its reply.
    #[track_caller]
    pub fn send(&mut self, command: impl Arg) {
        self.try_send(command).expect("the server takes a command");
    }

    pub fn try_send(&mut self, command: impl Arg) -> io::Result<()> {
        let mut wire = Vec::new();
        encode(&command.to_args(), &mut wire);
        self.send_encoded(&wire)
    }

    /// Sends commands that [`encode`] has prepared.
    pub fn send_encoded(&mut self, wire: &[u8]) -> io::Result<()> {
        self.stream.get_mut().write_all(wire)
    }

    /// The next message on the connection, be it a reply or a push.
    #[track_caller]
    pub fn read(&mut self) -> Reply {
        self.try_read().expect("a message from the server")
    }

    pub fn try_read(&mut self) -> io::Result<Reply> {
        Reply::read(&mut self.stream)
    }

    /// Reads past `count` RESP2 replies of any size without keeping them, and panics at an error,
    /// also one inside an array.
    #[track_caller]
    pub fn discard_replies(&mut self, count: usize) {
        let mut line = String::new();
        let mut pending = count;
        while pending > 0 {
            line.clear();
            self.stream.read_line(&mut line).expect("a reply");
            let (kind, rest) = line.trim_end().split_at_checked(1).expect("a reply");
            match (kind, rest.parse::<usize>()) {
                ("-", _) => panic!("expected success, got {rest}"),
                ("*", Ok(length)) => pending += length,
                ("$", Ok(length)) => {
                    let mut content = self.stream.by_ref().take(length as u64 + 2);
                    io::copy(&mut content, &mut io::sink()).expect("a whole reply");
                }
                _ => {}
            }
            pending -= 1;
        }
    }

    /// The RESP3 pushes that arrived ahead of replies. A `PING` first collects all that are due.
    pub fn take_pushes(&mut self) -> Vec<Reply> {
        std::mem::take(&mut self.pushes)
    }

    fn read_past_pushes(&mut self) -> io::Result<Reply> {
        loop {
            match self.try_read()? {
                push @ Reply::Push(_) => self.pushes.push(push),
                reply => return Ok(reply),
            }
        }
    }

    #[track_caller]
    fn stream_commands(
        &mut self,
        commands: impl IntoIterator<Item = impl Arg>,
        mut on_reply: impl FnMut(Reply),
    ) {
        let mut commands = commands.into_iter().peekable();
        while commands.peek().is_some() {
            let mut wire = Vec::new();
            let mut sent = 0;
            for command in commands.by_ref().take(PIPELINE_DEPTH) {
                encode(&command.to_args(), &mut wire);
                sent += 1;
            }
            self.send_encoded(&wire).expect("the server takes commands");
            for _ in 0..sent {
                on_reply(self.read_past_pushes().expect("a pipelined reply"));
            }
        }
    }
}
