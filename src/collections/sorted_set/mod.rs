//! A sorted set: a table from member to score, and the same members in order in ranges.
//!
//! The two always agree. A write checks everything that can fail in both before it changes either.

mod addition;
mod journal;
mod merged;
mod native;
mod ranking;
mod repair;
mod score;

pub use addition::Addition;
pub use journal::RankingJournal;
pub use merged::Merged;
pub use native::Native;
pub use ranking::{Change, Ranking};

use std::ops::Range;

use smallvec::SmallVec;

use crate::codec::wire::Reader;
use crate::error::{Error, Quoted, Result};
use crate::ranges::{Cut, Edit, Members, Point, Ranges, Shards};
use crate::server::Store;
use crate::table::{Auto, Entries, EntriesMut, Extent, Limits, Series, Stem, Table};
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

/// A sorted set together with its shards, for the length of one command.
pub struct OpenSortedSet<'a, S: Store> {
    scores: Auto<'a, S>,
    ranges: &'a mut Ranges,
    shards: Shards<'a, S>,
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

    #[inline]
    pub fn open<'a, S: Store>(
        &'a mut self,
        store: &'a S,
        stem: &'a Stem,
        writable: bool,
    ) -> OpenSortedSet<'a, S> {
        self.ranges.follow(self.table.limits);
        OpenSortedSet {
            scores: Auto::new(store, stem, &mut self.table, writable),
            ranges: &mut self.ranges,
            shards: Shards { store, stem },
        }
    }
}

impl<S: Store> OpenSortedSet<'_, S> {
    /// The error for a member whose stored score is none.
    #[cold]
    fn bad_score(&mut self, member: &[u8]) -> Error {
        let name = self.scores.holder(member).ok().flatten();
        Error::DamagedShard(Quoted::new(&name.unwrap_or_default()))
    }
}

impl<S: Store> Ranking for OpenSortedSet<'_, S> {
    fn len(&self) -> u64 {
        self.ranges.len()
    }

    fn checked_len(&mut self) -> Result<u64> {
        self.scores.len()
    }

    fn score(&mut self, member: &[u8]) -> Result<Option<f64>> {
        match self.scores.get(member)? {
            Some(item) => {
                score::decode(&item.value).map(Some).ok_or_else(|| self.bad_score(member))
            }
            None => Ok(None),
        }
    }

    fn rank(&mut self, member: &[u8]) -> Result<Option<(u64, f64)>> {
        let Some(score) = self.score(member)? else {
            return Ok(None);
        };
        Ok(Some((self.ranges.rank(self.shards, Point { score, member })?, score)))
    }

    fn count_before(&mut self, cut: Cut) -> Result<u64> {
        self.ranges.count_before(self.shards, cut)
    }

    fn read(&mut self, ranks: Range<u64>, out: &mut Members) -> Result<()> {
        self.ranges.read(self.shards, ranks, out)
    }

    fn apply(&mut self, changes: &[Change]) -> Result<()> {
        let changes = changes.iter().filter(|change| change.old != change.new);
        let changes: SmallVec<[_; 2]> = changes.collect();
        let mut edits = SmallVec::<[Edit; 2]>::new();
        for &&Change { member, old, new } in &changes {
            let edit = |insert| move |score| Edit { point: Point { score, member }, insert };
            edits.extend(old.map(edit(false)));
            edits.extend(new.map(edit(true)));
        }
        let mut plan = self.ranges.plan(self.shards, &mut edits)?;
        if changes.len() > 1 {
            changes.iter().try_for_each(|change| self.scores.prepare(change.member))?;
        }
        for change in changes {
            match change.new {
                Some(score) => self.scores.put(change.member, &score::encode(score), None)?,
                None => self.scores.remove(change.member)?,
            };
        }
        self.ranges.commit(&mut plan);
        Ok(())
    }

    fn take(&mut self, ranks: Range<u64>, out: &mut Members) -> Result<()> {
        let before = out.len();
        let mut forget = |out: &Members| {
            let taken = (before..out.len()).map(|index| out.get(index).member);
            self.scores.remove_all(&mut taken.collect::<SmallVec<[_; 2]>>())
        };
        if let Some(trim) = self.ranges.plan_trim(self.shards, &ranks, out)? {
            forget(out)?;
            self.ranges.commit_trim(trim);
        } else {
            let mut plan = self.ranges.plan_removal(self.shards, ranks, out)?;
            forget(out)?;
            self.ranges.commit(&mut plan);
        }
        Ok(())
    }

    fn scan(&mut self, cursor: u64, count: u64, out: &mut Members) -> Result<u64> {
        let mut unsound = None;
        let next = self.scores.scan(
            cursor,
            count,
            &mut |member, stored, _| match score::decode(stored) {
                Some(score) => out.push(Point { score, member }),
                None => unsound = Some(member.to_vec()),
            },
        )?;
        unsound.map_or(Ok(next), |member| Err(self.bad_score(&member)))
    }
}
