//! Reading and replacing whole spans, for a check or a repair.

use std::ops::Range;

use super::Ranges;
use super::pager::Pager;
use super::rebuild::{Rebuild, are_ordered};
use super::record::{Members, Point, Record};
use super::shard::shard_id;
use super::span::{Bound, Span};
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
}

impl Default for Walk {
    fn default() -> Self {
        Self(Some(Bound { score: f64::NEG_INFINITY, member: Box::default() }))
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
    pub fn audit(&self, pager: &mut Pager<impl Store>, rank: u64) -> Option<Audit> {
        let located = self.tree.at(rank)?;
        let span = located.span;
        let mut members = Members::default();
        let fault = pager.shard(span).map_or(Some(Fault::WrongType), |shard| {
            let read = shard.read(span, |pages| {
                let mut records = Vec::new();
                span.decode(pages, &mut records).filter(|()| are_ordered(&[located], &records))?;
                records.into_iter().for_each(|record| members.push_record(record));
                Some(())
            });
            match read {
                Ok(()) if shard.is_padded(span) && is_fenced(span, &members) => None,
                Err(Error::MissingShard(_)) => Some(Fault::Missing(span.len() as u32)),
                _ => Some(Fault::Unsound),
            }
        });
        Some(Audit {
            shard: shard_id(span.shard),
            ranks: located.start..located.end(),
            members,
            fault,
        })
    }

    /// Stores the span of `audit` anew, with those of its members that `keeps` accepts. Returns the
    /// rank that follows them.
    pub fn rewrite(
        &mut self,
        pager: &mut Pager<impl Store>,
        audit: &Audit,
        keeps: impl FnMut(&Point) -> bool,
    ) -> u64 {
        let start = audit.ranks.start;
        let records: Vec<Record> = audit.members.iter().filter(keeps).map(Record::from).collect();
        if let Some(located) = self.tree.at(start) {
            let rebuild = Rebuild::of_span(located.span, &records, self.shape);
            pager.close();
            self.replace(pager.shards, start, &rebuild);
        }
        start + records.len() as u64
    }
}

/// Whether each fence lies between the members on its two sides.
fn is_fenced(span: &Span, members: &Members) -> bool {
    let fence = |rank| span.lower.fence(members.get(rank));
    (1..span.pages.len()).all(|page| {
        let rank = span.members_before(page) as usize;
        (fence(rank - 1)..=fence(rank)).contains(&span.pages[page].fence)
    })
}
