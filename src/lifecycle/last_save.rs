//! Telling `MIGRATE` from a deletion.
//!
//! Both unlink a header and free it, and the server does not say which is running. But `MIGRATE`
//! has saved the header earlier in the same command. A wrong yes only leaves shards for `SHGC`,
//! while a wrong no would free them, so every doubt counts as a yes.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

use crate::server::Ctx;

/// When a header last went into an RDB file or a payload.
#[derive(Default)]
pub struct LastSave {
    /// In Unix microseconds; 0 is never.
    time: AtomicU64,
    /// The `DUMP` commands that had ended by then. Only a transaction needs the count, as the
    /// server's clock stands still there, and an RDB file is spared its cost.
    dumps: AtomicU64,
}

impl LastSave {
    pub fn note(&self, ctx: &Ctx) {
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        self.time.store(time.as_micros() as u64, Relaxed);
        self.dumps.store(if ctx.is_in_transaction() { dumps(ctx) } else { u64::MAX }, Relaxed);
    }

    /// Whether it happened since the running command or transaction began, was no `DUMP`, and a
    /// connection to another server is open.
    pub fn is_by_migrate(&self, ctx: &Ctx) -> bool {
        let number = |section, field| ctx.info(section, field)?.parse::<u64>().ok();
        let time = self.time.load(Relaxed);
        time > 0
            && number(c"server", c"server_time_usec").is_none_or(|began| time >= began)
            && number(c"stats", c"migrate_cached_sockets") != Some(0)
            && dumps(ctx) <= self.dumps.load(Relaxed)
    }
}

fn dumps(ctx: &Ctx) -> u64 {
    let calls = |stats: String| stats.strip_prefix("calls=")?.split(',').next()?.parse().ok();
    ctx.info(c"commandstats", c"cmdstat_dump").and_then(calls).unwrap_or(0)
}
