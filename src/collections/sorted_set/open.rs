//! The ranking of a sharded sorted set, which keeps its two halves in step.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Change, Ranking, SortedSet, score};
use crate::error::{Error, Quoted, Result};
use crate::ranges::{Cut, Edit, Members, Pager, Point, Ranges};
use crate::server::Store;
use crate::table::{Auto, Entries, EntriesMut, Stem};

/// A sorted set together with its shards, for the length of one command.
pub struct OpenSortedSet<'a, S: Store> {
    pub(super) scores: Auto<'a, S>,
    pub(super) ranges: &'a mut Ranges,
    pub(super) pager: Pager<'a, S>,
}

impl SortedSet {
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
            pager: Pager::new(store, stem, writable),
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
        Ok(Some((self.ranges.rank(&mut self.pager, Point { score, member })?, score)))
    }

    fn count_before(&mut self, cut: Cut) -> Result<u64> {
        self.ranges.count_before(&mut self.pager, cut)
    }

    fn read(&mut self, ranks: Range<u64>, out: &mut Members) -> Result<()> {
        self.ranges.read(&mut self.pager, ranks, out)
    }

    fn apply(&mut self, changes: &[Change]) -> Result<()> {
        let changes = || changes.iter().filter(|change| change.old != change.new);
        let mut edits = SmallVec::<[Edit; 2]>::new();
        for &Change { member, old, new } in changes() {
            for (score, insert) in [(old, false), (new, true)] {
                if let Some(score) = score {
                    edits.push(Edit { point: Point { score, member }, insert });
                }
            }
        }
        self.ranges.edit(&mut self.pager, &mut edits, || {
            if changes().nth(1).is_some() {
                changes().try_for_each(|change| self.scores.prepare(change.member))?;
            }
            for change in changes() {
                match change.new {
                    Some(score) => self.scores.put(change.member, &score::encode(score), None)?,
                    None => self.scores.remove(change.member)?,
                };
            }
            Ok(())
        })
    }

    fn take(&mut self, ranks: Range<u64>, out: &mut Members) -> Result<()> {
        let before = out.len();
        self.ranges.take(&mut self.pager, ranks, out, |out| {
            let member = |index| out.get(index).member;
            match before..out.len() {
                taken if taken.len() == 1 => self.scores.remove(member(before)).map(drop),
                taken => self.scores.remove_all(&mut Vec::from_iter(taken.map(member))),
            }
        })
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
