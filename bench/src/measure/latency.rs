//! What a second client sees while the server is busy with something else.

use std::thread;
use std::time::{Duration, Instant};

use testkit::Server;

use super::cores;

/// The rest between two probes, which keeps the prober from being a load itself.
const PAUSE: Duration = Duration::from_micros(200);

const PROBES_PER_MEMORY_SAMPLE: usize = 20;

pub struct Observation {
    pub duration: Duration,
    /// The highest `used_memory` among the samples.
    pub peak_memory: f64,
    /// The round trips of `PING`, shortest first.
    round_trips: Vec<Duration>,
}

impl Observation {
    pub const COLUMNS: [&str; 4] = ["seconds", "PINGs", "p99.9, ms", "longest, ms"];

    pub fn cells(&self) -> [String; 4] {
        let milliseconds = |share: f64| {
            let rank = (self.round_trips.len() as f64 * share).ceil() as usize;
            format!("{:.1}", self.round_trips[rank - 1].as_secs_f64() * 1e3)
        };
        [
            format!("{:.2}", self.duration.as_secs_f64()),
            self.round_trips.len().to_string(),
            milliseconds(0.999),
            milliseconds(1.0),
        ]
    }
}

/// Probes the server from another connection for as long as `work` runs.
pub fn observe(server: &Server, work: impl FnOnce() + Send) -> Observation {
    let mut client = server.client();
    let (mut round_trips, mut peak_memory) = (Vec::new(), 0);
    let start = Instant::now();
    cores::apart(server, || {
        thread::scope(|scope| {
            let worker = scope.spawn(work);
            while round_trips.is_empty() || !worker.is_finished() {
                let sent = Instant::now();
                // A probe that doubles as the memory sample leaves no gap in which a stall could hide.
                if round_trips.len() % PROBES_PER_MEMORY_SAMPLE == 0 {
                    peak_memory = peak_memory.max(client.info_int("memory", "used_memory"));
                } else {
                    client.call("PING").success();
                }
                round_trips.push(sent.elapsed());
                thread::sleep(PAUSE);
            }
        })
    });
    let duration = start.elapsed();
    round_trips.sort();
    Observation { duration, peak_memory: peak_memory as f64, round_trips }
}
