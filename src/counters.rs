//! Running totals for `INFO shardhash`.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub static SPLITS: Counter = Counter::new();
pub static MERGES: Counter = Counter::new();
pub static EXPIRED_ENTRIES: Counter = Counter::new();
pub static EVICTED_SHARDS: Counter = Counter::new();
pub static RUNNING_MIGRATIONS: Counter = Counter::new();

pub struct Counter(AtomicU64);

impl Counter {
    const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    pub fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Relaxed);
    }

    pub fn subtract(&self, amount: u64) {
        self.0.fetch_sub(amount, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}
