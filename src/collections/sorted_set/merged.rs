//! A sorted set in mid-migration: two rankings read as one.
//!
//! Any member may lie on either side, so counts add up and ranges merge. Members move from the
//! source to the target only, which a scan relies on.

use std::ops::Range;

use super::{Change, Ranking};
use crate::error::{Error, Quoted, Result};
use crate::layouts::{Cursor, Flow, Link, Ration};
use crate::ranges::{Cut, Members, Point, partition_point};

pub struct Merged<'a> {
    pub source: &'a mut dyn Ranking,
    /// In a view, the header's own set, which is empty.
    pub target: &'a mut dyn Ranking,
    pub link: &'a Link,
}

fn read(set: &mut dyn Ranking, ranks: Range<u64>) -> Result<Members> {
    let mut members = Members::default();
    if !ranks.is_empty() {
        set.read(ranks, &mut members)?;
    }
    Ok(members)
}

fn count_below(set: &mut dyn Ranking, point: Point) -> Result<u64> {
    let mut tie = |after| set.count_before(Cut::Score { score: point.score, after });
    let ties = tie(false)?..tie(true)?;
    partition_point(ties, |rank| Ok(read(set, rank..rank + 1)?.iter().any(|other| other < point)))
}

impl Merged<'_> {
    /// How many of the lowest `rank` members lie in the source.
    fn in_source(&mut self, rank: u64) -> Result<u64> {
        let candidates = rank.saturating_sub(self.target.len())..rank.min(self.source.len());
        partition_point(candidates, |taken| {
            let next = read(self.source, taken..taken + 1)?;
            let last = read(self.target, rank - taken - 1..rank - taken)?;
            Ok(next.iter().le(last.iter()))
        })
    }

    /// Moves the source's lowest members, which fills the target's pages in order. Returns how many.
    pub fn move_batch(&mut self, ration: &mut Ration) -> Result<u64> {
        let ranks = 0..self.source.len().min(ration.start_batch());
        let batch = read(self.source, ranks)?;
        let (mut arrivals, mut departures) = (Vec::new(), Vec::new());
        for Point { score, member } in
            batch.iter().take_while(|point| ration.take(point.member.len()))
        {
            let old = self.target.score(member)?;
            if let Some(key) = self.link.layout().and_then(|layout| layout.only_key())
                && self.link.flow == Flow::Outward
                && old.is_some_and(|old| old != score)
            {
                return Err(Error::Taken(Quoted::new(member), Quoted::new(key)));
            }
            arrivals.push(Change { member, old, new: Some(score) });
            departures.push(Change { member, old: Some(score), new: None });
        }
        self.apply_both(&departures, &arrivals)?;
        Ok(arrivals.len() as u64)
    }

    /// The side that can only fail its checks goes last.
    fn apply_both(&mut self, in_source: &[Change], in_target: &[Change]) -> Result<()> {
        let mut sides: [(&mut dyn Ranking, _); 2] =
            [(self.target, in_target), (self.source, in_source)];
        for (side, changes) in &mut sides {
            changes.iter().take(1).try_for_each(|change| side.check_writable(change.member))?;
        }
        if self.link.flow == Flow::Outward {
            sides.reverse();
        }
        sides.into_iter().try_for_each(|(side, changes)| side.apply(changes))
    }
}

impl Ranking for Merged<'_> {
    fn len(&self) -> u64 {
        self.source.len() + self.target.len()
    }

    fn checked_len(&mut self) -> Result<u64> {
        Ok(self.source.checked_len()? + self.target.checked_len()?)
    }

    fn score(&mut self, member: &[u8]) -> Result<Option<f64>> {
        self.source
            .score(member)?
            .map_or_else(|| self.target.score(member), |score| Ok(Some(score)))
    }

    fn rank(&mut self, member: &[u8]) -> Result<Option<(u64, f64)>> {
        let (found, other): (_, &mut dyn Ranking) = match self.source.rank(member)? {
            None => (self.target.rank(member)?, self.source),
            found => (found, self.target),
        };
        found
            .map(|(rank, score)| Ok((rank + count_below(other, Point { score, member })?, score)))
            .transpose()
    }

    fn count_before(&mut self, cut: Cut) -> Result<u64> {
        Ok(self.source.count_before(cut)? + self.target.count_before(cut)?)
    }

    fn read(&mut self, ranks: Range<u64>, out: &mut Members) -> Result<()> {
        if ranks.is_empty() {
            return Ok(());
        }
        let (start, end) = (self.in_source(ranks.start)?, self.in_source(ranks.end)?);
        let first = read(self.source, start..end)?;
        let second = read(self.target, ranks.start - start..ranks.end - end)?;
        let mut second = second.iter().peekable();
        for point in first.iter() {
            std::iter::from_fn(|| second.next_if(|other| *other < point))
                .for_each(|other| out.push(other));
            out.push(point);
        }
        second.for_each(|point| out.push(point));
        Ok(())
    }

    /// On the way in a write moves its member. Otherwise a member is updated where it lies.
    fn apply(&mut self, changes: &[Change]) -> Result<()> {
        let (mut in_source, mut in_target) = (Vec::new(), Vec::new());
        for &Change { member, new, .. } in changes.iter().filter(|change| change.old != change.new)
        {
            let olds = [self.source.score(member)?, self.target.score(member)?];
            let stays = self.link.flow == Flow::View
                || self.link.flow == Flow::Outward && olds[0].is_some();
            let news = if stays { [new, None] } else { [None, new] };
            for (side, (old, new)) in
                [&mut in_source, &mut in_target].into_iter().zip(olds.into_iter().zip(news))
            {
                side.extend((old != new).then_some(Change { member, old, new }));
            }
        }
        self.apply_both(&in_source, &in_target)
    }

    fn scan(&mut self, cursor: u64, count: u64, out: &mut Members) -> Result<u64> {
        Cursor::advance(cursor, self.link, |at| {
            if at.in_target {
                self.target.scan(at.position, count, out)
            } else {
                self.source.scan(at.position, count, out)
            }
        })
    }
}
