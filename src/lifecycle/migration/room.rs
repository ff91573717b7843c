//! Holding a migration that leaves `AUTO` to `maxmemory`.
//!
//! The server starts to evict only before a command, and a slice is none. So on an idle server, or
//! one with no key that its policy may take, nothing else would stop the migration.

use crate::error::{Error, Result};
use crate::server::Ctx;

/// Under an eviction policy, memory may pass the limit by one part in this many. A full cache is
/// always about at its limit.
const LEEWAY: u64 = 10;
/// The server evicts once in each turn of its event loop, but a few slices may come first.
const MOST_STALLS: u8 = 4;

#[derive(Default)]
pub struct Room {
    /// The server's count of evicted keys when a slice last had to wait.
    evicted: Option<u64>,
    /// The slices that have waited since that count last changed.
    stalls: u8,
}

impl Room {
    /// Whether a slice may run now. It waits while the server evicts, and fails once that has ended.
    pub fn admits_slice(&mut self, ctx: &Ctx) -> Result<bool> {
        if !ctx.may_evict() {
            return if ctx.is_out_of_memory() {
                Err(Error::MigrationOutOfMemory)
            } else {
                Ok(true)
            };
        }
        let number = |section, field| ctx.info(section, field)?.parse::<u64>().ok();
        let memory = |field| number(c"memory", field).unwrap_or(0);
        let limit = memory(c"maxmemory");
        let used = memory(c"used_memory").saturating_sub(memory(c"mem_not_counted_for_evict"));
        if used.saturating_sub(limit) <= limit / LEEWAY {
            return Ok(true);
        }
        let evicted = number(c"stats", c"evicted_keys");
        let is_evicting = std::mem::replace(&mut self.evicted, evicted) != evicted;
        self.stalls = if is_evicting { 0 } else { self.stalls + 1 };
        if self.stalls <= MOST_STALLS { Ok(false) } else { Err(Error::MigrationOutOfMemory) }
    }
}
