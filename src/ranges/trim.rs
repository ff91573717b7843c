//! Pops that leave the shard alone.
//!
//! Members that leave from either end of the set are only counted out in the header. Their page
//! sheds them at its next write, or goes with its last member. So a run of pops writes a range
//! shard once for each page, not once for each member.

use std::ops::Range;

use super::Ranges;
use super::page::{Bytes, Mark};
use super::record::Members;
use super::shard::Shards;
use crate::error::Result;
use crate::server::Store;

/// A removal that can no longer fail. Commit it before anything else changes the ranges.
#[must_use]
pub struct Trim {
    rank: u64,
    count: u8,
}

impl Ranges {
    /// As `plan_removal`, if `ranks` are some but not all of the outermost records of an end page.
    #[inline]
    pub fn plan_trim(
        &self,
        shards: Shards<impl Store>,
        ranks: &Range<u64>,
        out: &mut Members,
    ) -> Result<Option<Trim>> {
        let (rank, count) = (ranks.start, ranks.end - ranks.start);
        let Some(located) = self.tree.at(rank).filter(|_| rank == 0 || ranks.end == self.len())
        else {
            return Ok(None);
        };
        let span = located.span;
        let page = span.pages[if rank == 0 { 0 } else { span.pages.len() - 1 }];
        if count >= page.count.into() || (rank > 0 && located.next_score().is_some()) {
            return Ok(None);
        }
        let count = count as u8;
        let first = page.gone_before + if rank == 0 { 0 } else { page.count - count };
        let shard = shards.open(span.shard, span.shape, false)?;
        let (mut bytes, mut mark) = (Bytes::new(), Mark::default());
        shard.load_stored(page, &mut bytes)?;
        for index in 0..first + count {
            let record = mark.step(&bytes).ok_or_else(|| shard.fault())?;
            if index >= first {
                record.with_point(|point| out.push(point));
            }
        }
        Ok(Some(Trim { rank, count }))
    }

    #[inline]
    pub fn commit_trim(&mut self, Trim { rank, count }: Trim) {
        self.tree.modify(rank, |span| {
            let last = span.pages.len() - 1;
            let page = &mut span.pages[if rank == 0 { 0 } else { last }];
            page.count -= count;
            *if rank == 0 { &mut page.gone_before } else { &mut page.gone_after } += count;
        });
    }
}
