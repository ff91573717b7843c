//! The order of a sorted set: (score, member) records in pages, pages in range shards, and a
//! counted tree of the shards' lower bounds in the header.
//!
//! The header knows how many records each page holds, so a rank leads straight to one page. It has
//! a fence for each page too, so a point mostly does.

mod audit;
mod edit;
mod fence;
mod format;
mod numbers;
mod page;
mod pager;
mod pages;
mod patch;
mod read;
mod rebuild;
mod record;
mod shape;
mod shard;
mod span;
mod splice;
#[cfg(test)]
mod tests;
mod tree;

pub use audit::{Audit, Walk};
pub use edit::Edit;
pub use page::integral;
pub use pager::Pager;
pub use read::{Cut, partition_point};
pub use record::{Members, Point};

use crate::table::{Limits, ShardId};
use numbers::Numbers;
use shape::Shape;
use shard::shard_id;
use tree::{Located, Tree};

#[derive(Clone, Debug)]
pub struct Ranges {
    /// It follows from the table's limits, and is not stored here.
    shape: Shape,
    tree: Tree,
    numbers: Numbers,
}

impl Ranges {
    pub fn new(limits: Limits) -> Self {
        let (tree, numbers) = Default::default();
        Self { shape: Shape::new(limits), tree, numbers }
    }

    /// New limits apply to a shard when it next grows or shrinks.
    #[inline]
    pub fn follow(&mut self, limits: Limits) {
        self.shape.follow(limits);
    }

    pub fn len(&self) -> u64 {
        self.tree.len()
    }

    /// Every shard's number is below this.
    pub fn shard_limit(&self) -> u32 {
        self.numbers.limit()
    }

    pub fn uses_number(&self, number: u32) -> bool {
        number < self.numbers.limit() && !self.numbers.free().contains(&number)
    }

    pub fn shard_count(&self) -> usize {
        self.numbers.limit() as usize - self.numbers.free().len()
    }

    /// Each shard, with its number of members.
    pub fn shards(&self) -> impl Iterator<Item = (ShardId, u32)> {
        self.spans_over(0..self.len())
            .map(|Located { span, .. }| (shard_id(span.shard), span.len() as u32))
    }

    pub fn heap_bytes(&self) -> usize {
        self.tree.heap_bytes() + self.numbers.free().len() * 2 * size_of::<u32>()
    }
}
