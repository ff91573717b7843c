//! How large pages and range shards may grow, given the limits that the header follows.
//!
//! A page is cut into pieces no longer than the server's value limit, one hash field each, so even
//! long members leave their shard compact. Only a member too long for a whole shard of pieces is
//! stored in one field, and it has that shard to itself.

use super::span::{MAX_PAGES, Page};
use crate::codec::wire::{Reader, write_varint};
use crate::table::Limits;

/// The weight of a full shard; see [`Shape::weight`].
pub const FULL: usize = 1 << 16;

/// A page of small records ends here: one field under the default value limit.
const PAGE_STEP: usize = 64;
/// A page of larger records takes further steps until it holds this many...
const PAGE_RECORDS: usize = 6;
/// ...but no more bytes than this, unless it is a single record.
const PAGE_BYTES: usize = 4 * PAGE_STEP;
const MAX_PIECES: u8 = 128;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    piece_bytes: u8,
    shard_pieces: u8,
    /// The weights of one byte and of one piece.
    byte_weight: u16,
    piece_weight: u32,
}

impl Shape {
    pub fn new(limits: Limits) -> Self {
        // A limit of zero allows no compact shard at all, so there is nothing to keep within.
        let within = |limit: usize, most: u8| {
            if limit == 0 { most } else { limit.min(most.into()) as u8 }
        };
        Self::of(
            within(limits.max_value(), u8::MAX),
            within(limits.max_fields() as usize, MAX_PIECES),
            FULL.div_ceil(2 * limits.shard_bytes() as usize) as u16,
        )
    }

    fn of(piece_bytes: u8, shard_pieces: u8, byte_weight: u16) -> Self {
        let piece_weight = FULL.div_ceil(shard_pieces.into()) as u32;
        Self { piece_bytes, shard_pieces, byte_weight, piece_weight }
    }

    pub fn save(self, out: &mut Vec<u8>) {
        out.extend_from_slice(&[self.piece_bytes, self.shard_pieces]);
        write_varint(self.byte_weight, out);
    }

    pub fn load(reader: &mut Reader) -> Option<Self> {
        match reader.array()? {
            [bytes @ 1..=u8::MAX, pieces @ 1..=MAX_PIECES] => {
                Some(Self::of(bytes, pieces, reader.varint()?))
            }
            _ => None,
        }
    }

    /// Whether a page of `count` records and `bytes` bytes takes a record of `more` bytes.
    pub fn takes(self, count: usize, bytes: usize, more: usize) -> bool {
        let same_step = bytes.div_ceil(PAGE_STEP) == (bytes + more).div_ceil(PAGE_STEP);
        bytes + more <= self.page_bytes() && (same_step || count < PAGE_RECORDS)
    }

    /// Whether a page that had `before` bytes stays one page with `after`.
    pub fn still_fits(self, before: usize, after: usize) -> bool {
        after <= before.next_multiple_of(PAGE_STEP).min(self.page_bytes())
    }

    /// Whether `page` is stored in one field however long it is.
    pub fn is_oversized(self, page: Page) -> bool {
        usize::from(page.bytes) > self.capacity()
    }

    /// The length at which `page` is cut into pieces.
    pub fn piece_bytes(self, page: Page) -> usize {
        if self.is_oversized(page) { usize::MAX } else { self.piece_bytes.into() }
    }

    pub fn pieces(self, page: Page) -> usize {
        match usize::from(page.bytes) {
            bytes if bytes <= self.piece_bytes.into() => 1,
            bytes => bytes.div_ceil(self.piece_bytes(page)),
        }
    }

    /// The share of a shard that `page` takes, by the limit that it uses most of. Pages that weigh
    /// [`FULL`] or less together are within all limits; a page always fits alone.
    pub fn weight(self, page: Page) -> usize {
        if self.is_oversized(page) {
            return FULL;
        }
        let by_pieces = self.pieces(page) * self.piece_weight as usize;
        let by_bytes = usize::from(page.bytes) * usize::from(self.byte_weight);
        by_pieces.max(by_bytes).clamp(FULL / MAX_PAGES, FULL)
    }

    pub fn total_weight(self, pages: &[Page]) -> usize {
        pages.iter().map(|&page| self.weight(page)).sum()
    }

    /// Whether a third as many pages would hold the same records.
    pub fn is_sparse(self, pages: &[Page]) -> bool {
        let bytes: usize = pages.iter().map(|page| usize::from(page.bytes)).sum();
        let records: usize = pages.iter().map(|page| usize::from(page.count)).sum();
        let third = pages.len() / 3;
        bytes <= third * self.page_bytes()
            && (bytes <= third * PAGE_STEP || records <= third * PAGE_RECORDS)
    }

    /// The bytes in a shard that is full of whole pieces.
    fn capacity(self) -> usize {
        usize::from(self.piece_bytes) * usize::from(self.shard_pieces)
    }

    fn page_bytes(self) -> usize {
        PAGE_BYTES.min(self.capacity())
    }
}
