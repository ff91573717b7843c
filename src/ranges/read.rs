//! Reads: the rank of a point or a cut, and the members at a run of ranks.

use std::cmp::Ordering;
use std::ops::Range;

use super::Ranges;
use super::page::Mark;
use super::pager::Pager;
use super::record::{Members, Point, Probe, Record};
use super::span::Span;
use super::tree::Located;
use crate::error::Result;
use crate::server::Store;

/// A place between two members.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cut<'a> {
    Start,
    End,
    /// Before every member with this score, or after every one.
    Score {
        score: f64,
        after: bool,
    },
    /// Before this member or after it. Meant for sets whose members are in the order of their bytes.
    Member {
        member: &'a [u8],
        after: bool,
    },
}

/// Where a point lies, or would lie, in a span.
pub struct Place {
    pub page: usize,
    /// After the records of that page that sort before the point.
    pub mark: Mark,
    pub found: bool,
}

impl Ranges {
    /// The rank of a member that is known to be there with this score.
    pub fn rank(&self, pager: &mut Pager<impl Store>, point: Point) -> Result<u64> {
        match self.position(pager, point)? {
            (rank, true) => Ok(rank),
            _ => Err(pager.shards.damaged(self.tree.find(point).map_or(0, |it| it.span.shard))),
        }
    }

    /// How many members sort before `cut`.
    pub fn count_before(&self, pager: &mut Pager<impl Store>, cut: Cut) -> Result<u64> {
        let score = match cut {
            Cut::Start => return Ok(0),
            Cut::End => return Ok(self.len()),
            Cut::Member { member, after } => return self.count_by_member(pager, member, after),
            Cut::Score { score, after: false } if score == f64::NEG_INFINITY => return Ok(0),
            Cut::Score { score, after: true } if score == f64::INFINITY => return Ok(self.len()),
            Cut::Score { score, after: false } => score,
            Cut::Score { score, after: true } => score.next_up(),
        };
        // Empty, but with an address: `memcmp` is slow on the dangling pointer of `b""`.
        Ok(self.position(pager, Point { score, member: &b"\0"[..0] })?.0)
    }

    /// Appends the members at `ranks` to `out`, in order.
    pub fn read(
        &self,
        pager: &mut Pager<impl Store>,
        ranks: Range<u64>,
        out: &mut Members,
    ) -> Result<()> {
        // A header may claim any count, so little is reserved on its word.
        out.reserve(ranks.end.saturating_sub(ranks.start).min(4096) as usize);
        self.visit(pager, ranks, |record| out.push_record(record))
    }

    fn visit(
        &self,
        pager: &mut Pager<impl Store>,
        ranks: Range<u64>,
        mut visit: impl FnMut(Record),
    ) -> Result<()> {
        for located in self.spans_over(ranks.clone()) {
            for (index, wanted) in pages_over(located, ranks.clone()) {
                pager.read(located.span, index, |page| {
                    let mut mark = Mark::after(page, wanted.start)?;
                    wanted.into_iter().try_for_each(|_| mark.step(page).map(&mut visit))
                })?;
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
    pub fn position(&self, pager: &mut Pager<impl Store>, point: Point) -> Result<(u64, bool)> {
        let Some(located) = self.tree.find(point) else {
            return Ok((0, false));
        };
        position_in(pager, located, point)
    }

    fn count_by_member(
        &self,
        pager: &mut Pager<impl Store>,
        member: &[u8],
        after: bool,
    ) -> Result<u64> {
        let Some(score) = self.tree.last_lower().map(|lower| lower.score) else {
            return Ok(0);
        };
        // Between two records of the score that the last span starts with, the place is certain.
        let point = Point { score, member };
        if let Some(located) = self.tree.find(point)
            && located.start > 0
            && located.span.lower.score == score
            && !located.is_last()
            && let (rank, found) = position_in(pager, located, point)?
            && (located.start + 1..located.end()).contains(&rank)
        {
            return Ok(rank + u64::from(found && after));
        }
        let mut scores = [0.0; 2];
        for (score, rank) in scores.iter_mut().zip([0, self.len() - 1]) {
            self.visit(pager, rank..rank + 1, |record| *score = record.score)?;
        }
        let [score, highest] = scores;
        if score == highest {
            let (rank, found) = self.position(pager, Point { score, member })?;
            return Ok(rank + u64::from(found && after));
        }
        // Like the server, search as if the members were in order although the scores differ.
        partition_point(0..self.len(), |rank| {
            let mut order = Ordering::Equal;
            self.visit(pager, rank..rank + 1, |record| {
                order = Probe::new(member).place(record.member)
            })?;
            Ok(order.is_lt() || (order.is_eq() && after))
        })
    }
}

/// The first number in `range` for which `holds` does not.
pub fn partition_point(
    mut range: Range<u64>,
    mut holds: impl FnMut(u64) -> Result<bool>,
) -> Result<u64> {
    while !range.is_empty() {
        let middle = range.start.midpoint(range.end);
        range = if holds(middle)? { middle + 1..range.end } else { range.start..middle };
    }
    Ok(range.start)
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

fn position_in(
    pager: &mut Pager<impl Store>,
    located: Located,
    point: Point,
) -> Result<(u64, bool)> {
    let span = located.span;
    let place = pager.shard(span)?.read(span, |pages| search(span, pages, point, 0))?;
    let before = located.start + located.span.members_before(place.page);
    Ok((before + u64::from(place.mark.records), place.found))
}

/// Finds `point` in the bytes of a span's pages, from page `first` on. A point between two pages is
/// given to either, but always to the same one. `None` if a page is unsound.
pub(super) fn search(span: &Span, pages: &[u8], point: Point, first: usize) -> Option<Place> {
    let Range { start: mut low, end: mut high } = span.pages_for(point, first);
    loop {
        let page = low.midpoint(high);
        let count = span.pages[page].count;
        let (mark, found) = search_page(span.page_in(pages, page), count, point)?;
        if mark.records == 0 && !found && page > low {
            high = page;
        } else if mark.records == count && page + 1 < high {
            low = page + 1;
        } else {
            return Some(Place { page, mark, found });
        }
    }
}

/// The mark after the records that sort before `point`, and whether the next is that point.
#[inline]
fn search_page(page: &[u8], count: u8, point: Point) -> Option<(Mark, bool)> {
    let (mut mark, mut probe) = (Mark::default(), None);
    while mark.records < count {
        let mut next = mark;
        let record = next.step(page)?;
        if record.score > point.score {
            break;
        }
        if record.score == point.score {
            let order = probe.get_or_insert_with(|| Probe::new(point.member)).place(record.member);
            if order.is_ge() {
                return Some((mark, order.is_eq()));
            }
        }
        mark = next;
    }
    Some((mark, false))
}
