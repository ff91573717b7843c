//! Members in order, however they are laid out. The sorted-set commands see only this.

use std::ops::Range;

use smallvec::SmallVec;

use crate::error::Result;
use crate::ranges::{Cut, Members};

/// What a write makes of one member. `None` is absence.
#[derive(Clone, Copy, Debug)]
pub struct Change<'a> {
    pub member: &'a [u8],
    pub old: Option<f64>,
    pub new: Option<f64>,
}

/// Ranks count from 0 at the lowest score. A method that fails has changed nothing.
pub trait Ranking {
    fn len(&self) -> u64;

    /// As `len`, for a reply: it fails for a header that came without its shards.
    fn checked_len(&mut self) -> Result<u64> {
        Ok(self.len())
    }

    fn score(&mut self, member: &[u8]) -> Result<Option<f64>>;

    /// A member's rank and score.
    fn rank(&mut self, member: &[u8]) -> Result<Option<(u64, f64)>>;

    fn count_before(&mut self, cut: Cut) -> Result<u64>;

    /// Appends the members at `ranks`, which lie within `len`, in order.
    fn read(&mut self, ranks: Range<u64>, out: &mut Members) -> Result<()>;

    /// Fails if the caller may not write this member here, before another ranking is changed.
    fn check_writable(&mut self, _member: &[u8]) -> Result<()> {
        Ok(())
    }

    /// The members are distinct, and each `old` is what `score` gave.
    fn apply(&mut self, changes: &[Change]) -> Result<()>;

    /// As `read`, and removes them.
    fn take(&mut self, ranks: Range<u64>, out: &mut Members) -> Result<()> {
        let before = out.len();
        self.read(ranks, out)?;
        let taken = out.iter().skip(before);
        remove_once(self, taken.map(|point| removal(point.member, point.score)).collect()).map(drop)
    }

    /// Appends about `count` members from `cursor` on, with the guarantee of `ZSCAN`, and returns
    /// the next cursor, which is 0 at the end.
    fn scan(&mut self, cursor: u64, count: u64, out: &mut Members) -> Result<u64>;
}

impl dyn Ranking + '_ {
    /// Removes those of `members` that are there, and says how many that were.
    pub fn remove<'a>(&mut self, members: impl Iterator<Item = &'a [u8]>) -> Result<usize> {
        let mut changes = SmallVec::new();
        for member in members {
            if let Some(score) = self.score(member)? {
                changes.push(removal(member, score));
            }
        }
        remove_once(self, changes)
    }
}

fn removal(member: &[u8], score: f64) -> Change<'_> {
    Change { member, old: Some(score), new: None }
}

/// Makes removals that may name a member twice, and says how many members they name.
#[inline]
fn remove_once(
    set: &mut (impl Ranking + ?Sized),
    mut removals: SmallVec<[Change; 2]>,
) -> Result<usize> {
    removals.sort_unstable_by_key(|change| change.member);
    removals.dedup_by_key(|change| change.member);
    set.apply(&removals).map(|()| removals.len())
}
