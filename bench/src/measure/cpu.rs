//! Server CPU: the main thread's time, with the contenders taking turns so that noise hits all alike.

use testkit::{Args, Client, Server, encode};

use super::median;

/// Commands in flight when pipelining.
pub const DEPTH: usize = 128;

const ROUNDS: usize = 15;

/// Commands encoded in advance, in batches that are each sent whole and then awaited.
#[derive(Default)]
pub struct Script {
    batches: Vec<Batch>,
}

struct Batch {
    wire: Vec<u8>,
    commands: usize,
}

impl Script {
    pub fn pipelined(commands: impl IntoIterator<Item = Args>) -> Self {
        Self::batched(DEPTH, commands)
    }

    pub fn batched(depth: usize, commands: impl IntoIterator<Item = Args>) -> Self {
        let mut script = Self::default();
        let mut commands = commands.into_iter().peekable();
        while commands.peek().is_some() {
            script.push_batch(commands.by_ref().take(depth));
        }
        script
    }

    pub fn push_batch(&mut self, commands: impl IntoIterator<Item = Args>) {
        let mut wire = Vec::new();
        let encoded = commands.into_iter().map(|command| encode(&command, &mut wire));
        let commands = encoded.count();
        self.batches.push(Batch { wire, commands });
    }

    /// Runs all of it. An error reply ends the benchmark.
    pub fn play(&self, client: &mut Client) {
        play(&self.batches, client);
    }
}

fn play(batches: &[Batch], client: &mut Client) {
    for batch in batches {
        client.send_encoded(&batch.wire).expect("the server takes commands");
        client.discard_replies(batch.commands);
    }
}

/// The nanoseconds of user and system time that the server's main thread spends during `work`.
pub fn spent(client: &mut Client, work: impl FnOnce(&mut Client)) -> f64 {
    let before = clock(client);
    work(client);
    clock(client) - before
}

fn clock(client: &mut Client) -> f64 {
    let info = client.run("INFO cpu").text();
    // Valkey also reports the thread's active time, which is not to be added.
    let lines = info.lines().filter(|line| line.starts_with("used_cpu_"));
    let seconds = lines.filter_map(|line| line.split_once("_main_thread:"));
    let seconds = seconds.map(|(_, seconds)| seconds.parse::<f64>().expect("seconds"));
    let total = seconds.reduce(|user, system| user + system);
    total.expect("the CPU time of the main thread, which servers report on Linux") * 1e9
}

/// The CPU of one script, round by round.
pub struct Timing {
    /// Nanoseconds and commands.
    rounds: Vec<(f64, usize)>,
}

impl Timing {
    /// Nanoseconds a command in the median round: for work that is the same throughout.
    pub fn typical(&self) -> f64 {
        let rounds = self.rounds.iter();
        median(rounds.map(|&(time, commands)| time / commands as f64).collect())
    }

    /// Nanoseconds a command over all rounds: for growth, where the rare steps are part of the cost.
    pub fn mean(&self) -> f64 {
        let time: f64 = self.rounds.iter().map(|round| round.0).sum();
        time / self.rounds.iter().map(|round| round.1).sum::<usize>() as f64
    }
}

/// Plays each script on its server, a slice of each in turn.
pub fn race<const N: usize>(lanes: [(&Server, Script); N]) -> [Timing; N] {
    let mut clients = lanes.each_ref().map(|(server, _)| server.client());
    let mut timings = [(); N].map(|()| Timing { rounds: Vec::new() });
    for round in 0..ROUNDS {
        for (((_, script), client), timing) in lanes.iter().zip(&mut clients).zip(&mut timings) {
            let bound = |round| script.batches.len() * round / ROUNDS;
            let slice = &script.batches[bound(round)..bound(round + 1)];
            if !slice.is_empty() {
                let time = spent(client, |client| play(slice, client));
                let commands = slice.iter().map(|batch| batch.commands).sum();
                timing.rounds.push((time, commands));
            }
        }
    }
    timings
}

/// A server for each of several contenders that do the same work in their own ways.
pub struct Track<C, const N: usize> {
    pub lanes: [(C, Server); N],
}

impl<C: Copy, const N: usize> Track<C, N> {
    pub fn new(contenders: [C; N], start: impl Fn() -> Server) -> Self {
        let lanes = contenders.map(|contender| (contender, start()));
        Self { lanes }
    }

    /// Races one pipelined command for each item.
    pub fn race<T>(&self, items: &[T], command: impl Fn(C, &T) -> Args) -> [Timing; N] {
        race(self.lanes.each_ref().map(|(contender, server)| {
            let commands = items.iter().map(|item| command(*contender, item));
            (server, Script::pipelined(commands))
        }))
    }
}
