//! How many entries are read or moved at once.
//!
//! An entry on its way is held several times: as it was read, in the journal, and as it is
//! replicated. So a slice ends after some bytes, however little time they took.

/// The entries in a batch, at most.
pub(super) const BATCH: u64 = 64;
/// The bytes of fields and values after which a slice takes no further entry.
const SLICE_BYTES: u64 = 256 << 10;

#[derive(Default)]
pub struct Ration {
    /// The entries wanted in the last batch.
    wanted: u64,
    /// The entries taken in it, and their bytes.
    taken: (u64, u64),
    has_short_entries: bool,
    /// The bytes taken in this slice.
    spent: u64,
}

impl Ration {
    pub fn start_slice(&mut self) {
        self.spent = 0;
    }

    pub fn is_spent(&self) -> bool {
        self.spent >= SLICE_BYTES
    }

    /// Whether the last entries were so short that a full batch of them fits in a slice.
    pub fn has_short_entries(&self) -> bool {
        self.has_short_entries
    }

    /// Starts a batch, and says how many entries to read for it. Their size shows only once they
    /// are read, so batches start at one entry and at most double.
    pub fn start_batch(&mut self) -> u64 {
        let fitting = match std::mem::take(&mut self.taken) {
            (0, _) => self.wanted,
            (entries, bytes) => entries * SLICE_BYTES / bytes.max(1),
        };
        self.wanted = fitting.min(self.wanted * 2).clamp(1, BATCH);
        self.wanted
    }

    /// The entries that follow may be of quite another size.
    pub fn forget_sizes(&mut self) {
        self.wanted = 0;
    }

    /// Counts an entry, unless the slice has had enough.
    pub fn take(&mut self, bytes: usize) -> bool {
        let has_room = !self.is_spent();
        if has_room {
            self.taken = (self.taken.0 + 1, self.taken.1 + bytes as u64);
            self.has_short_entries = self.taken.1 * BATCH <= self.taken.0 * SLICE_BYTES;
            self.spent += bytes as u64;
        }
        has_room
    }
}
