//! Members of a set in one string, as sorted records that are searched and changed in place.
//!
//! ```text
//! array = lanes:1 { kind:1 records:2 } record... zeroes
//! ```
//! A lane holds the records of one kind, which fixes their length, so no record needs a length of
//! its own. Lanes are in the order of their kinds, and records in that of their bytes.

mod edit;
mod kind;
mod read;
#[cfg(test)]
mod tests;
mod write;

pub use edit::Addition;
pub use write::Writer;

use kind::Kind;

/// The longest text, once packed.
pub const MAX_TEXT: usize = 200;
/// The records of a lane are counted in two bytes.
pub const MAX_RECORDS: u32 = u16::MAX as u32;
/// Zeroes after the last record, so that any record can be compared by one load of a word.
const PADDING: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Member<'a> {
    /// The number is what the shard's index leaves of the id's hash, and then its slot.
    Id { number: u64, negative: bool },
    /// Packed, and at most `MAX_TEXT` long.
    Text(&'a [u8]),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub records: u32,
    /// Up to the end of the last record.
    pub bytes: u32,
}

impl Size {
    /// The length of the string for an array of this size.
    pub fn capacity(self) -> usize {
        crate::server::string_capacity(self.bytes as usize + PADDING)
    }
}

/// A string whose lanes are sound. Its records may still be any bytes.
pub struct Array<B> {
    bytes: B,
    size: Size,
}

/// A lane as the start of the array lists it.
type Listing = [u8; 3];

#[derive(Clone, Copy)]
struct Lane {
    kind: Kind,
    /// Its place in the list.
    index: usize,
    /// Where its first record is.
    start: usize,
    count: usize,
}

impl Lane {
    #[inline]
    fn listed([kind, low, high]: Listing, index: usize, start: usize) -> Self {
        Self { kind: Kind(kind), index, start, count: u16::from_le_bytes([low, high]).into() }
    }

    /// The index and the start of the lane after this one, which need not exist.
    #[inline]
    fn next(self) -> (usize, usize) {
        (self.index + usize::from(self.count > 0), self.record(self.count))
    }

    #[inline]
    fn record(self, index: usize) -> usize {
        self.start + index * self.kind.record_len()
    }
}

#[inline]
fn listing(kind: Kind, count: usize) -> Listing {
    let [low, high] = (count as u16).to_le_bytes();
    [kind.0, low, high]
}

/// Where the listing of the lane with this index is.
#[inline]
fn listing_at(index: usize) -> usize {
    1 + index * size_of::<Listing>()
}
