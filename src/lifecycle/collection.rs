//! A header as the server holds it, with what this process knows about it besides.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use try_lock::{Locked, TryLock};

use super::last_save::LastSave;
use crate::collections::Header;
use crate::error::{Error, Result};
use crate::table::CollectionId;

/// Tells apart two headers of one id, as while `RESTORE` replaces a header with itself. The
/// count is big-endian, and short so that the two take 16 bytes.
pub type Serial = (CollectionId, [u8; 6]);

pub struct Collection {
    pub serial: Serial,
    pub is_tombstone: bool,
    /// Made by a client of a writable replica, so no primary will free its shards.
    pub is_local: bool,
    header: TryLock<Header>,
    /// Whether the registry has its present name, and its shards are in that database.
    pub(super) is_placed: AtomicBool,
    pub(super) is_freed: AtomicBool,
    /// Its time in the registry's schedule, or `u64::MAX`.
    pub(super) scheduled: AtomicU64,
    /// Its next turn comes no earlier than this.
    pub(super) resting_until: AtomicU64,
    pub(super) last_save: LastSave,
}

impl Collection {
    pub fn new(header: Header, is_local: bool) -> Arc<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let [_, _, count @ ..] = NEXT.fetch_add(1, Relaxed).to_be_bytes();
        Arc::new(Self {
            serial: (header.stem.id(), count),
            is_tombstone: header.kind().is_none(),
            is_local,
            header: TryLock::new(header),
            is_placed: AtomicBool::new(false),
            is_freed: AtomicBool::new(false),
            scheduled: AtomicU64::new(u64::MAX),
            resting_until: AtomicU64::new(0),
            last_save: LastSave::default(),
        })
    }

    /// The time to which work that is `due` brings its turn forward, if it does.
    #[inline]
    pub(super) fn earlier_turn(&self, due: Option<u64>) -> Option<u64> {
        Some(due?.max(self.resting_until.load(Relaxed)))
            .filter(|&turn| turn < self.scheduled.load(Relaxed))
    }

    /// Only the main thread asks, so this fails only if another module calls back into a command.
    #[inline]
    pub fn header(&self) -> Result<Locked<'_, Header>> {
        match self.header.try_lock() {
            Some(header) => Ok(header),
            None => Err(Error::Reentered),
        }
    }
}

#[cfg(test)]
mod tests {
    /// Every collection pays this, and the allocator's next size is 64 bytes more.
    #[test]
    fn a_collection_with_the_counts_of_its_arc_fits_384_bytes() {
        assert!(size_of::<super::Collection>() + 2 * size_of::<usize>() <= 384);
    }
}
