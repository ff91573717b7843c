//! Splits and merges: the records of one or two spans, repacked into as many shards as they need.
//!
//! Every choice follows from the header and the records alone, so a replica makes the same ones.

use std::ops::Range;

use super::Ranges;
use super::page::{self, Bytes, Fill, Pages};
use super::record::Record;
use super::shape::{FULL, Shape};
use super::shard::Shards;
use super::span::{Bound, Span};
use super::tree::Located;
use crate::error::Result;
use crate::server::Store;

/// The weight up to which shards are made by merging and even splitting. The rest is room to grow.
const ROOMY: usize = FULL * 3 / 4;

pub(super) struct Rebuild {
    /// How many spans it replaces.
    replaces: usize,
    pages: Pages,
    spans: Vec<(Bound, Range<usize>)>,
}

impl Rebuild {
    /// The first spans of an empty sorted set.
    pub fn first(records: &[Record], shape: Shape) -> Self {
        Self::pack(0, Bound::lowest(), records, shape, Fill::Tight)
    }

    /// Replaces `span` with some of its own records.
    pub fn of_span(span: &Span, records: &[Record], shape: Shape) -> Self {
        Self::pack(1, span.lower.clone(), records, shape, Fill::Tight)
    }

    /// Replaces the adjacent spans `old` with `content`. `None` if that is damaged: bounds are
    /// drawn from these records, and a header with bounds out of order would not load again.
    pub fn new(old: &[Located], content: &Pages, shape: Shape, fill: Fill) -> Option<Self> {
        let records = ordered_records(old, content)?;
        let lower = old.first()?.span.lower.clone();
        Some(Self::pack(old.len(), lower, &records, shape, fill))
    }

    fn pack(replaces: usize, lower: Bound, records: &[Record], shape: Shape, fill: Fill) -> Self {
        let mut pages = Pages::default();
        let all = pages.write(records, shape, fill);
        let total: usize = all.clone().map(|it| shape.weight(pages.get(it, 0).0)).sum();
        let aim = match fill {
            Fill::Even => total.div_ceil(total.div_ceil(ROOMY).max(1)),
            Fill::Tight => FULL,
        };
        let mut spans: Vec<(Bound, Range<usize>)> = Vec::new();
        let (mut load, mut rank) = (0, 0);
        for index in all {
            let page = pages.get(index, 0).0;
            let weight = shape.weight(page);
            match spans.last_mut() {
                None => spans.push((lower.clone(), 0..1)),
                Some((_, run)) if load < aim && load + weight <= FULL => run.end += 1,
                Some(_) => {
                    let bound = Bound::between(&records[rank - 1], &records[rank]);
                    spans.push((bound, index..index + 1));
                    load = 0;
                }
            }
            load += weight;
            rank += usize::from(page.count);
        }
        Self { replaces, pages, spans }
    }
}

/// The records of `content`, if they are well formed, in order, and within the bounds of `spans`.
pub(super) fn ordered_records<'a>(
    spans: &[Located],
    content: &'a Pages,
) -> Option<Vec<Record<'a>>> {
    let mut records = Vec::with_capacity(content.len() * 16);
    for index in 0..content.len() {
        let (page, bytes) = content.get(index, 0);
        page::decode(bytes, page.count.into(), &mut records)?;
    }
    let (lowest, highest) = (spans.first()?, spans.last()?);
    let sound = records.is_sorted_by(Record::precedes)
        && (records.first()).is_none_or(|first| first.compare(lowest.span.lower.point()).is_ge())
        && (records.last()).is_none_or(|last| last.with_point(|point| highest.reaches(point)));
    sound.then_some(records)
}

impl Ranges {
    /// Carries out `rebuild` on the spans from rank `start`.
    pub(super) fn replace(
        &mut self,
        shards: Shards<impl Store>,
        mut start: u64,
        rebuild: &Rebuild,
    ) {
        for _ in 0..rebuild.replaces {
            let number = self.tree.remove(start).shard;
            shards.delete(number);
            self.numbers.release(number);
        }
        for (lower, run) in &rebuild.spans {
            let number = self.numbers.take();
            shards.delete(number);
            let mut shard = shards.open(number, self.shape, true).expect("an absent key opens");
            let pages = run.clone().zip(0..).map(|(index, slot)| {
                let (page, bytes) = rebuild.pages.get(index, slot);
                shard.store(page, bytes);
                page
            });
            let span = Span {
                lower: lower.clone(),
                shard: number,
                shape: self.shape,
                pages: pages.collect(),
            };
            let end = start + span.len();
            self.tree.insert(start, span);
            start = end;
        }
    }

    /// Lets the first span take any point, after the one before it has gone.
    pub(super) fn open_lowest_bound(&mut self) {
        if self.tree.first_lower().is_some_and(|lower| *lower != Bound::lowest()) {
            self.tree.modify(0, |span| span.lower = Bound::lowest());
        }
    }

    /// Repacks the span at `rank` if its pages are sparse, and merges it with a neighbour if the two
    /// fit in one shard. Both are optional, so a shard that cannot be read is left as it is.
    pub(super) fn tidy(&mut self, shards: Shards<impl Store>, rank: u64) {
        let shape = self.shape;
        if let Some(own) = self.tree.at(rank)
            && shape.is_sparse(&own.span.pages)
            && let Some(rebuild) = self.repack(shards, &[own])
        {
            self.replace(shards, own.start, &rebuild);
        }
        let Some(own) = self.tree.at(rank) else {
            return;
        };
        let room = ROOMY.saturating_sub(shape.total_weight(&own.span.pages));
        let neighbour = |rank| {
            let fits = |other: &Located| shape.total_weight(&other.span.pages) <= room;
            self.tree.at(rank).filter(fits)
        };
        let before = own.start.checked_sub(1).and_then(neighbour);
        let pair = (before.map(|before| [before, own]))
            .or_else(|| neighbour(own.end()).map(|after| [own, after]));
        if let Some(pair) = pair
            && let Some(rebuild) = self.repack(shards, &pair)
        {
            self.replace(shards, pair[0].start, &rebuild);
        }
    }

    fn repack(&self, shards: Shards<impl Store>, spans: &[Located]) -> Option<Rebuild> {
        let mut content = Pages::default();
        for located in spans {
            self.load_span(shards, located.span, &mut content).ok()?;
        }
        Rebuild::new(spans, &content, self.shape, Fill::Tight)
    }

    pub(super) fn load_span(
        &self,
        shards: Shards<impl Store>,
        span: &Span,
        out: &mut Pages,
    ) -> Result<()> {
        let shard = shards.open(span.shard, span.shape, false)?;
        let mut bytes = Bytes::new();
        for &page in &span.pages {
            shard.load(page, &mut bytes)?;
            out.push(page.count, &bytes);
        }
        Ok(())
    }
}
