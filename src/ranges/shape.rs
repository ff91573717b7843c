//! How large pages and range shards may grow.

use super::span::{MAX_PAGES, Page};
use crate::table::Limits;

/// The weight of a full shard; see [`Shape::weight`].
pub const FULL: usize = 1 << 16;

/// A search decodes a page from its start, so this sets its cost.
const PAGE_RECORDS: usize = 16;
/// Only a page of a single record is longer.
pub const PAGE_BYTES: usize = 256;

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    shard_bytes: u32,
    byte_weight: u32,
}

/// Whether these records may share a page.
#[inline]
pub fn fits_page(records: usize, bytes: usize) -> bool {
    records == 1 || records <= PAGE_RECORDS && bytes <= PAGE_BYTES
}

/// Whether a third as many pages would hold the same records.
#[inline]
pub fn is_sparse(pages: &[Page]) -> bool {
    let total = |measure: fn(&Page) -> usize| pages.iter().map(measure).sum::<usize>();
    let third = pages.len() / 3;
    total(|page| page.count.into()) <= third * PAGE_RECORDS
        && total(|page| page.bytes.into()) <= third * PAGE_BYTES
}

impl Shape {
    pub fn new(limits: Limits) -> Self {
        let shard_bytes = limits.shard_bytes();
        Self { shard_bytes, byte_weight: (FULL as u32).div_ceil(2 * shard_bytes) }
    }

    #[inline]
    pub fn follow(&mut self, limits: Limits) {
        if self.shard_bytes != limits.shard_bytes() {
            *self = Self::new(limits);
        }
    }

    /// The share of a shard that `page` takes, of its pages or of its bytes. Pages that weigh
    /// [`FULL`] or less together are within both limits; a page always fits alone, and a giant
    /// only so.
    #[inline]
    pub fn weight(self, page: Page) -> usize {
        (usize::from(page.bytes) * self.byte_weight as usize).clamp(FULL / MAX_PAGES, FULL)
    }

    pub fn total_weight(self, pages: &[Page]) -> usize {
        pages.iter().map(|&page| self.weight(page)).sum()
    }
}
