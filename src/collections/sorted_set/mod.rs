//! A sorted set: a table from member to score, and the same members in order in ranges.
//!
//! The two always agree. A write checks everything that can fail in both before it changes either.

mod addition;
mod journal;
mod merged;
mod native;
mod open;
mod ranking;
mod repair;
mod sample;
mod score;

pub use addition::Addition;
pub use journal::RankingJournal;
pub use merged::Merged;
pub use native::Native;
pub use ranking::{Change, Ranking};
pub use sample::RankingSample;

use crate::codec::wire::Reader;
use crate::ranges::Ranges;
use crate::table::{Extent, Limits, Series, Table};
use repair::Repair;

/// The part of a sorted set that lives in the header.
#[derive(Debug)]
pub struct SortedSet {
    pub table: Table,
    pub ranges: Ranges,
    /// A shard was evicted, which takes the whole set. It reads as absent until its key is deleted.
    pub is_lost: bool,
    pub repair: Option<Repair>,
    pub warmth: Warmth,
}

/// How far this process has come in keeping the shards from eviction. It is not stored.
#[derive(Debug, Default)]
pub struct Warmth {
    /// The last shard that was touched, counting through all series, and when.
    pub last: u64,
    pub touched_at: u64,
    /// The header's count of uses under LFU, and when it was read.
    pub uses: Option<u8>,
    pub counted_at: u64,
}

impl SortedSet {
    pub fn new(limits: Limits) -> Self {
        Self {
            table: Table::new(limits),
            ranges: Ranges::new(limits),
            is_lost: false,
            repair: None,
            warmth: Warmth::default(),
        }
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        out.push(self.is_lost.into());
        Repair::write(self.repair, out);
        self.table.write(out);
        self.ranges.save(out);
    }

    pub fn read(reader: &mut Reader) -> Option<Self> {
        let is_lost = reader.byte().filter(|flag| *flag <= 1)? == 1;
        let (repair, table) = (Repair::read(reader)?, Table::read(reader)?);
        Some(Self {
            ranges: Ranges::load(reader, table.limits)?,
            table,
            is_lost,
            repair,
            warmth: Warmth::default(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.is_lost || (self.table.len() == 0 && self.ranges.len() == 0)
    }

    pub fn extents(&self) -> [Extent; 3] {
        let ranges = Extent { series: Series::Range, shards: self.ranges.shard_limit() };
        let [compact, wide] = self.table.extents();
        [compact, wide, ranges]
    }
}
