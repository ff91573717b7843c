//! A sorted set that notes each write made to it, so that replicas can make the same ones.

use std::ops::Range;

use super::{Change, Ranking, score};
use crate::codec::Batch;
use crate::codec::number::{self, decimal};
use crate::error::{Error, Result};
use crate::ranges::{Cut, Members};
use crate::server::Str;

pub struct RankingJournal<'a> {
    pub set: &'a mut dyn Ranking,
    /// For each write: its number of members, then each with its new score, or none to remove it.
    /// Writes stay apart, since the way in which pages split depends on what is written together.
    pub changes: &'a mut Batch,
}

impl RankingJournal<'_> {
    pub fn replay(set: &mut dyn Ranking, mut words: &[Str]) -> Result<()> {
        while let Some(count) = words.split_off_first() {
            let count =
                number::parse(count).and_then(|count| usize::try_from(count).ok()?.checked_mul(2));
            let (pairs, _) =
                count.and_then(|count| words.split_off(..count)).ok_or(Error::Syntax)?.as_chunks();
            let mut changes = Vec::new();
            for [member, score] in pairs {
                changes.push(Change { member, old: set.score(member)?, new: score::parse(score) });
            }
            set.apply(&changes)?;
        }
        Ok(())
    }
}

impl Ranking for RankingJournal<'_> {
    fn len(&self) -> u64 {
        self.set.len()
    }

    fn checked_len(&mut self) -> Result<u64> {
        self.set.checked_len()
    }

    fn score(&mut self, member: &[u8]) -> Result<Option<f64>> {
        self.set.score(member)
    }

    fn rank(&mut self, member: &[u8]) -> Result<Option<(u64, f64)>> {
        self.set.rank(member)
    }

    fn count_before(&mut self, cut: Cut) -> Result<u64> {
        self.set.count_before(cut)
    }

    fn read(&mut self, ranks: Range<u64>, out: &mut Members) -> Result<()> {
        self.set.read(ranks, out)
    }

    fn apply(&mut self, changes: &[Change]) -> Result<()> {
        if !changes.is_empty() {
            self.set.apply(changes)?;
            self.changes.push(&decimal(changes.len()));
            for change in changes {
                self.changes
                    .push_pair(change.member, &change.new.map(score::text).unwrap_or_default());
            }
        }
        Ok(())
    }

    fn scan(&mut self, cursor: u64, count: u64, out: &mut Members) -> Result<u64> {
        self.set.scan(cursor, count, out)
    }
}
