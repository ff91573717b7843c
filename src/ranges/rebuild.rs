//! Splits and merges: the records of one or two spans, repacked into as many shards as they need.
//!
//! Every choice follows from the header and the records alone, so a replica makes the same ones.

use std::ops::Range;

use super::Ranges;
use super::pages::{Fill, Pages};
use super::record::Record;
use super::shape::{FULL, Shape, is_sparse};
use super::shard::Shards;
use super::span::{Bound, Span};
use super::tree::Located;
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
    /// The first spans of an empty sorted set. There is at least one record.
    pub fn first(records: &[Record], shape: Shape) -> Self {
        Self::pack(0, Bound::near(&records[0]), records, shape, Fill::Tight)
    }

    /// Replaces `span` with some of its own records.
    pub fn of_span(span: &Span, records: &[Record], shape: Shape) -> Self {
        Self::pack(1, span.lower.clone(), records, shape, Fill::Tight)
    }

    /// Replaces the adjacent spans `old` with `records`. `None` if those are out of order: bounds
    /// are drawn from them, and a header with bounds out of order would not load again.
    pub fn new(old: &[Located], records: &[Record], shape: Shape, fill: Fill) -> Option<Self> {
        let lower = old.first()?.span.lower.clone();
        are_ordered(old, records).then(|| Self::pack(old.len(), lower, records, shape, fill))
    }

    fn pack(replaces: usize, lower: Bound, records: &[Record], shape: Shape, fill: Fill) -> Self {
        let mut pages = Pages::default();
        let all = pages.write(records, fill);
        let total: usize = all.clone().map(|it| shape.weight(pages.get(it))).sum();
        let aim = match fill {
            Fill::Even => total.div_ceil(total.div_ceil(ROOMY).max(1)),
            Fill::Tight => FULL,
        };
        let mut spans: Vec<(Bound, Range<usize>)> = Vec::new();
        let (mut load, mut rank) = (0, 0);
        for index in all {
            let page = pages.get(index);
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

/// Whether `records` are in order, and within the bounds of the adjacent `spans`.
pub(super) fn are_ordered(spans: &[Located], records: &[Record]) -> bool {
    let (lowest, highest) = (spans[0], spans[spans.len() - 1]);
    let is_above = |first: &Record| first.compare(lowest.span.lower.point()).is_ge();
    records.is_sorted_by(Record::precedes)
        && (lowest.start == 0 || records.first().is_none_or(is_above))
        && records.last().is_none_or(|last| last.with_point(|point| highest.reaches(point)))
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
            let pages = run.clone().map(|index| lower.fenced(&rebuild.pages, index)).collect();
            let span = Span { lower: lower.clone(), shard: self.numbers.take(), pages };
            shards.create(&span, rebuild.pages.bytes_of(run.clone()));
            let end = start + span.len();
            self.tree.insert(start, span);
            start = end;
        }
    }

    /// Repacks the span at `rank` if its pages are sparse, and merges it with a neighbour if the two
    /// fit in one shard. Both are optional, so a shard that cannot be read is left as it is.
    pub(super) fn tidy(&mut self, shards: Shards<impl Store>, rank: u64) {
        let shape = self.shape;
        if let Some(own) = self.tree.at(rank)
            && is_sparse(&own.span.pages)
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
        let copy = |Located { span, .. }: &Located| {
            shards.open(span.shard, false)?.read(span, |pages| Some(pages.to_vec()))
        };
        let copies: Vec<_> = spans.iter().map(copy).collect::<Result<_, _>>().ok()?;
        let mut records = Vec::new();
        spans
            .iter()
            .zip(&copies)
            .try_for_each(|(it, pages)| it.span.decode(pages, &mut records))?;
        Rebuild::new(spans, &records, self.shape, Fill::Tight)
    }
}
