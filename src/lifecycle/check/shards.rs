//! The first half of `SHCHECK`: the shards of the table, and keys that only look like shards.

use super::{announce, finding};
use crate::codec::Bytes;
use crate::collections::{Body, Header, Kind, SortedSet};
use crate::error::{Error, Result};
use crate::lifecycle::{Budget, Effects, modify, steps};
use crate::server::{Ctx, KeyKind, Mode, Store, Str};
use crate::table::{Fault, Series, ShardId, ValueRule};

/// In the order in which they are mended. Of the ranges, only unused numbers are looked at here.
const SERIES: [Series; 3] = [Series::Wide, Series::Compact, Series::Range];

/// Mending one shard may uncover a fault in another, so a round that mends is followed by another.
const MOST_ROUNDS: u8 = 4;

#[derive(Default)]
pub struct ShardCheck {
    /// The next shard: a position in `SERIES`, and its number.
    next: (usize, u32),
    rounds_done: u8,
    /// Whether this round has mended a shard.
    has_mended: bool,
}

impl ShardCheck {
    /// Goes on until the budget is spent, and says whether it is done. With `effects` it repairs.
    pub fn advance(
        &mut self,
        ctx: &Ctx,
        header: &mut Header,
        budget: &Budget,
        findings: &mut Vec<String>,
        effects: Option<&mut Effects>,
    ) -> Result<bool> {
        let mut step = vec![Bytes::from_slice(steps::MEND.to_bytes())];
        let is_done = budget.repeat(|| {
            let Some(shard) = self.next_shard(header) else {
                return Ok(true);
            };
            if let Some(fault) = verify(ctx, header, shard)? {
                findings.push(finding(&header.stem, shard, fault));
                if effects.is_some() {
                    self.has_mended = true;
                    shard.write(step.push_mut(Bytes::new()));
                    mend(ctx, header, shard);
                }
            }
            Ok(false)
        })?;
        if let Some(effects) = effects.filter(|_| step.len() > 1) {
            effects.replicate_as(steps::COMMAND, &step);
            announce(effects);
        }
        Ok(is_done)
    }

    /// This goes one past the end of each series, which the next split takes.
    fn next_shard(&mut self, header: &Header) -> Option<ShardId> {
        loop {
            if self.next.0 == SERIES.len() && self.has_mended && self.rounds_done + 1 < MOST_ROUNDS
            {
                *self = Self { rounds_done: self.rounds_done + 1, ..Self::default() };
            }
            let (series, index) = (*SERIES.get(self.next.0)?, self.next.1);
            if index <= shard_count(header, series) {
                self.next.1 += 1;
                return Some(ShardId { series, index });
            }
            self.next = (self.next.0 + 1, 0);
        }
    }
}

fn shard_count(header: &Header, series: Series) -> u32 {
    let mut extents = header.extents().into_iter();
    extents.find(|extent| extent.series == series).map_or(0, |extent| extent.shards)
}

fn is_unused_range(header: &Header, shard: ShardId) -> bool {
    matches!(&header.body, Body::SortedSet(set) if !set.ranges.uses_number(shard.index))
}

fn value_rule(header: &Header) -> ValueRule {
    match header.kind() {
        Some(Kind::Set) => <[u8]>::is_empty,
        Some(Kind::SortedSet) => SortedSet::is_score,
        _ => |_| true,
    }
}

fn verify(ctx: &Ctx, header: &mut Header, shard: ShardId) -> Result<Option<Fault>> {
    let (name, is_value) = (header.stem.shard(shard), value_rule(header));
    if shard.series == Series::Range {
        let exists = || ctx.open(&Str::new(&name), Mode::Peek).kind() != KeyKind::Absent;
        return Ok((is_unused_range(header, shard) && exists()).then_some(Fault::Stray));
    }
    let fault = header.auto(ctx, false)?.verify(shard, is_value);
    Ok(fault
        .or_else(|| (shard.series != Series::Wide && is_loose(ctx, &name)).then_some(Fault::Loose)))
}

pub fn is_loose(ctx: &Ctx, shard: &[u8]) -> bool {
    let encoding = ctx.call(c"OBJECT", &[b"ENCODING", shard]);
    encoding.is_ok_and(|reply| reply.bytes().is_some_and(|name| name == b"hashtable"))
}

/// Depends only on the header and the shard, so replicas repeat it. A shard that cannot be mended
/// yet stays as it is, for the next check.
fn mend(ctx: &Ctx, header: &mut Header, shard: ShardId) {
    if shard.series == Series::Range {
        if is_unused_range(header, shard) {
            ctx.delete(&header.stem.shard(shard));
        }
        return;
    }
    let is_value = value_rule(header);
    _ = (header.auto(ctx, true)).and_then(|mut table| table.mend(shard, is_value));
}

/// Repeats a primary's slice.
pub fn replay(ctx: &Ctx, key: &Str, shards: &[Str]) -> Result<()> {
    modify(ctx, key, None, |header, effects| {
        let header = header.ok_or(Error::WrongType)?;
        for shard in shards {
            mend(ctx, header, ShardId::parse(shard).ok_or(Error::Syntax)?);
        }
        announce(effects);
        Ok(())
    })
}
