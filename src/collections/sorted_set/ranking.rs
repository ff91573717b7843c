//! Members in order, however they are laid out. The sorted-set commands see only this.

use std::collections::HashSet;
use std::ops::Range;

use crate::collections::sample::MOST_REPEATED;
use crate::error::{Error, Result};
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
        let mut changes: Vec<_> = out
            .iter()
            .skip(before)
            .map(|point| Change { member: point.member, old: Some(point.score), new: None })
            .collect();
        changes.sort_unstable_by_key(|change| change.member);
        changes.dedup_by_key(|change| change.member);
        self.apply(&changes)
    }

    /// Appends about `count` members from `cursor` on, with the guarantee of `ZSCAN`, and returns
    /// the next cursor, which is 0 at the end.
    fn scan(&mut self, cursor: u64, count: u64, out: &mut Members) -> Result<u64>;
}

impl dyn Ranking + '_ {
    /// Removes those of `members` that are there, and says how many that were.
    pub fn remove<'a>(&mut self, members: impl Iterator<Item = &'a [u8]>) -> Result<usize> {
        let mut changes = smallvec::SmallVec::<[Change; 2]>::new();
        for member in members {
            let old = self.score(member)?;
            changes.extend(old.map(|_| Change { member, old, new: None }));
        }
        changes.sort_unstable_by_key(|change| change.member);
        changes.dedup_by_key(|change| change.member);
        self.apply(&changes)?;
        Ok(changes.len())
    }

    /// Appends up to `count` distinct members at random, or for a negative `count` that many with
    /// repeats.
    pub fn sample(&mut self, count: i64, out: &mut Members) -> Result<()> {
        /// Reading all is cheaper than looking for each once more than one in this many is wanted.
        const DENSE: u64 = 12;
        let (len, wanted, repeats) = (self.len(), count.unsigned_abs(), count < 0);
        if len == 0 || (!repeats && wanted >= len) {
            return self.read(0..len, out);
        }
        if repeats && wanted > MOST_REPEATED {
            return Err(Error::TooManyPicks(MOST_REPEATED));
        }
        if wanted > len / DENSE {
            let mut all = Members::default();
            self.read(0..len, &mut all)?;
            let picks = if repeats {
                (0..wanted).map(|_| fastrand::usize(..all.len())).collect()
            } else {
                let mut picks = fastrand::choose_multiple(0..all.len(), wanted as usize);
                fastrand::shuffle(&mut picks);
                picks
            };
            picks.into_iter().for_each(|pick| out.push(all.get(pick)));
            return Ok(());
        }
        let mut seen = HashSet::new();
        let ranks = std::iter::repeat_with(|| fastrand::u64(..len));
        let ranks = ranks.filter(|&rank| repeats || wanted == 1 || seen.insert(rank));
        ranks.take(wanted as usize).try_for_each(|rank| self.read(rank..rank + 1, out))
    }
}
