//! The instruments: memory, server CPU and latency, each read from a live server.

pub mod cores;
pub mod cpu;
pub mod latency;
pub mod memory;

use std::thread;

use testkit::fastrand::Rng;

/// Maps each item on a thread of its own. Only for work that is not timed.
pub fn in_parallel<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    thread::scope(|scope| {
        let spawn = |item| scope.spawn(|| work(item));
        let threads: Vec<_> = items.into_iter().map(spawn).collect();
        let results = threads.into_iter().map(|thread| thread.join());
        results.map(|result| result.expect("a finished measurement")).collect()
    })
}

pub fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

/// `count` items drawn at random, with replacement.
pub fn sample<'a, T>(items: &'a [T], count: usize, rng: &mut Rng) -> Vec<&'a T> {
    (0..count).map(|_| &items[rng.usize(..items.len())]).collect()
}
