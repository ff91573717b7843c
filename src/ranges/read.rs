//! Reads: the rank of a point or a cut, and the members at a run of ranks.

use std::ops::Range;

use super::Ranges;
use super::cut::Cut;
use super::page::{Bytes, Mark};
use super::record::{Members, Point, Probe, Record};
use super::shard::{Shard, Shards};
use super::tree::Located;
use crate::error::Result;
use crate::server::Store;

/// Where a point lies, or would lie, in a span.
pub(super) struct Place {
    pub page: usize,
    /// After the records of that page that sort before the point.
    pub mark: Mark,
    pub found: bool,
}

impl Ranges {
    /// The rank of a member that is known to be there with this score.
    pub fn rank(&self, shards: Shards<impl Store>, point: Point) -> Result<u64> {
        match self.position(shards, point)? {
            (rank, true) => Ok(rank),
            _ => Err(shards.damaged(self.tree.find(point).map_or(0, |it| it.span.shard))),
        }
    }

    /// How many members sort before `cut`.
    pub fn count_before(&self, shards: Shards<impl Store>, cut: Cut) -> Result<u64> {
        let score = match cut {
            Cut::Start => return Ok(0),
            Cut::End => return Ok(self.len()),
            Cut::Member { member, after } => return self.count_by_member(shards, member, after),
            Cut::Score { score, after: false } if score == f64::NEG_INFINITY => return Ok(0),
            Cut::Score { score, after: true } if score == f64::INFINITY => return Ok(self.len()),
            Cut::Score { score, after: false } => score,
            Cut::Score { score, after: true } => score.next_up(),
        };
        Ok(self.position(shards, Point { score, member: b"" })?.0)
    }

    /// Appends the members at `ranks` to `out`, in order.
    pub fn read(
        &self,
        shards: Shards<impl Store>,
        ranks: Range<u64>,
        out: &mut Members,
    ) -> Result<()> {
        // A header may claim any count, so little is reserved on its word.
        out.reserve(ranks.end.saturating_sub(ranks.start).min(4096) as usize);
        self.visit(shards, ranks, |record| record.with_point(|point| out.push(point)))
    }

    fn visit(
        &self,
        shards: Shards<impl Store>,
        ranks: Range<u64>,
        mut visit: impl FnMut(Record),
    ) -> Result<()> {
        let mut bytes = Bytes::new();
        for located in self.spans_over(ranks.clone()) {
            let shard = shards.open(located.span.shard, located.span.shape, false)?;
            for (index, wanted) in pages_over(located, ranks.clone()) {
                let page = located.span.pages[index];
                shard.load(page, &mut bytes)?;
                let mut mark = Mark::default();
                for index in 0..wanted.end {
                    let record = mark.step(&bytes).ok_or_else(|| shard.fault())?;
                    if index >= wanted.start {
                        visit(record);
                    }
                }
            }
        }
        Ok(())
    }

    pub(super) fn spans_over(&self, mut ranks: Range<u64>) -> impl Iterator<Item = Located<'_>> {
        std::iter::from_fn(move || {
            let located = self.tree.at(ranks.next()?)?;
            ranks.start = located.end();
            Some(located)
        })
    }

    /// How many members sort before `point`, and whether it is a member itself.
    pub fn position(&self, shards: Shards<impl Store>, point: Point) -> Result<(u64, bool)> {
        let Some(located) = self.tree.find(point) else {
            return Ok((0, false));
        };
        self.position_in(shards, located, point)
    }

    fn position_in(
        &self,
        shards: Shards<impl Store>,
        located: Located,
        point: Point,
    ) -> Result<(u64, bool)> {
        let shard = shards.open(located.span.shard, located.span.shape, false)?;
        let place = search(&shard, located, point, 0, &mut Bytes::new())?;
        let before = located.start + located.span.members_before(place.page);
        Ok((before + u64::from(place.mark.records), place.found))
    }

    fn count_by_member(
        &self,
        shards: Shards<impl Store>,
        member: &[u8],
        after: bool,
    ) -> Result<u64> {
        let Some(last) = self.len().checked_sub(1) else {
            return Ok(0);
        };
        // Between two records of the score that the last span starts with, the place is certain.
        let score = self.tree.last_score();
        let point = Point { score, member };
        if let Some(located) = self.tree.find(point)
            && located.span.lower.score == score
            && located.next_score().is_some()
            && let (rank, found) = self.position_in(shards, located, point)?
            && (located.start + 1..located.end()).contains(&rank)
        {
            return Ok(rank + u64::from(found && after));
        }
        let mut scores = [0.0; 2];
        for (score, rank) in scores.iter_mut().zip([0, last]) {
            self.visit(shards, rank..rank + 1, |record| *score = record.score)?;
        }
        let [score, highest] = scores;
        if score == highest {
            let (rank, found) = self.position(shards, Point { score, member })?;
            return Ok(rank + u64::from(found && after));
        }
        // Like the server, search as if the members were in order although the scores differ.
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low.midpoint(high);
            self.visit(shards, middle..middle + 1, |record| {
                let order = record.member.with_bytes(|bytes| bytes.cmp(member));
                if order.is_lt() || (order.is_eq() && after) {
                    low = middle + 1;
                } else {
                    high = middle;
                }
            })?;
        }
        Ok(low)
    }
}

/// The index of each page of the span that holds any of `ranks`, and which of its records they are.
pub(super) fn pages_over(
    located: Located,
    ranks: Range<u64>,
) -> impl Iterator<Item = (usize, Range<u8>)> {
    let mut end = located.start;
    let pages = located.span.pages.iter().enumerate();
    pages.filter_map(move |(index, page)| {
        let start = end;
        end += u64::from(page.count);
        let within = |rank: u64| (rank.clamp(start, end) - start) as u8;
        (start < ranks.end && ranks.start < end)
            .then(|| (index, within(ranks.start)..within(ranks.end)))
    })
}

/// Finds `point` among the span's pages from `first` on, and leaves its page in `bytes`. A point
/// between two pages is given to either, but always to the same one.
pub(super) fn search<S: Store>(
    shard: &Shard<S>,
    located: Located,
    point: Point,
    first: usize,
    bytes: &mut Bytes,
) -> Result<Place> {
    let pages = &located.span.pages;
    let probe = Probe::new(point);
    let (mut low, mut high) = (first, pages.len());
    let mut guess = guess_page(located, point).map(|page| page.max(first));
    let mut index = guess.unwrap_or(low.midpoint(high));
    loop {
        let page = pages[index];
        shard.load(page, bytes)?;
        let (mut mark, mut found) = (Mark::default(), false);
        while mark.records < page.count {
            let mut next = mark;
            let order = probe.place(&next.step(bytes).ok_or_else(|| shard.fault())?);
            if order.is_ge() {
                found = order.is_eq();
                break;
            }
            mark = next;
        }
        let neighbour = if mark.records == 0 && !found && index > low {
            high = index;
            index - 1
        } else if mark.records == page.count && index + 1 < high {
            low = index + 1;
            low
        } else {
            return Ok(Place { page: index, mark, found });
        };
        // A guess is seldom off by more than a page.
        index = guess.take().map_or(low.midpoint(high), |_| neighbour);
    }
}

/// The page that holds `point` if scores are spread evenly over the span. In the first span and
/// the last, which have no second bound, it is the outermost page.
fn guess_page(located: Located, point: Point) -> Option<usize> {
    let span = located.span;
    let Some(next) = located.next_score() else {
        return Some(span.pages.len() - 1);
    };
    if located.start == 0 {
        return Some(0);
    }
    let share = (point.score - span.lower.score) / (next - span.lower.score);
    (!share.is_nan()).then(|| span.page_at((share * span.len() as f64) as u64))
}
