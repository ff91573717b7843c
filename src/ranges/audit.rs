//! Reading and replacing whole spans, for a check or a repair.

use std::ops::Range;

use super::Ranges;
use super::page::Pages;
use super::rebuild::{Rebuild, ordered_records};
use super::record::{Members, Point, Record};
use super::shard::{Shards, shard_id};
use super::span::Bound;
use crate::error::Error;
use crate::server::Store;
use crate::table::{Fault, ShardId};

/// A place in a walk over all spans. Writes between its steps make it skip none that stays.
pub struct Walk(Option<Bound>);

/// One span, as its shard really holds it.
pub struct Audit {
    pub shard: ShardId,
    pub ranks: Range<u64>,
    /// Empty unless all of its pages are sound.
    pub members: Members,
    pub fault: Option<Fault>,
    /// It holds one member that is too long for a compact shard.
    pub is_oversized: bool,
}

impl Default for Walk {
    fn default() -> Self {
        Self(Some(Bound::lowest()))
    }
}

impl Ranges {
    /// The first rank of the walk's next span.
    pub fn next_span(&self, walk: &mut Walk) -> Option<u64> {
        let located = self.tree.find(walk.0.take()?.point())?;
        walk.0 = self.tree.at(located.end()).map(|next| next.span.lower.clone());
        Some(located.start)
    }

    /// Reads the span that holds `rank`, trusting nothing in its shard.
    pub fn audit(&self, shards: Shards<impl Store>, rank: u64) -> Option<Audit> {
        let located = self.tree.at(rank)?;
        let span = located.span;
        let (mut content, mut members) = (Pages::default(), Members::default());
        let fields = shards.open(span.shard, span.shape, false).map(|shard| shard.fields());
        let loaded = self.load_span(shards, span, &mut content);
        let records = ordered_records(&[located], &content).filter(|_| loaded.is_ok());
        for record in records.iter().flatten() {
            record.with_point(|point| members.push(point));
        }
        let pieces: usize = span.pages.iter().map(|&page| span.shape.pieces(page)).sum();
        let fault = match (fields, loaded) {
            (Err(_), _) => Some(Fault::WrongType),
            (_, Err(Error::MissingShard(_))) => Some(Fault::Missing(span.len() as u32)),
            (Ok(fields), _) => (records.is_none() || fields != pieces).then_some(Fault::Unsound),
        };
        Some(Audit {
            shard: shard_id(span.shard),
            ranks: located.start..located.end(),
            members,
            fault,
            is_oversized: span.shape.is_oversized(span.pages[0]),
        })
    }

    /// Stores the span of `audit` anew, with those of its members that `keeps` accepts. Returns the
    /// rank that follows them.
    pub fn rewrite(
        &mut self,
        shards: Shards<impl Store>,
        audit: &Audit,
        keeps: impl FnMut(&Point) -> bool,
    ) -> u64 {
        let start = audit.ranks.start;
        let records: Vec<Record> = audit.members.iter().filter(keeps).map(Record::from).collect();
        if let Some(located) = self.tree.at(start) {
            let rebuild = Rebuild::of_span(located.span, &records, self.shape);
            self.replace(shards, start, &rebuild);
            self.open_lowest_bound();
        }
        start + records.len() as u64
    }
}
