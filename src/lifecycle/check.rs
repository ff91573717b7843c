//! `SHCHECK`: verifying a collection a shard at a time, and mending what is wrong.
//!
//! Each shard is judged against the header as it is at that moment, so writes between slices cause
//! no false findings. A damaged shard is never split or merged, so they hide none either.

use super::budget::Budget;
use super::collection::Serial;
use super::jobs::{self, Job};
use super::relink::RangeCheck;
use super::{Effects, access, cluster, inspect, modify, old_value, steps};
use crate::codec::Bytes;
use crate::collections::{Body, Header, Kind, SortedSet};
use crate::error::{Error, Quoted, Result};
use crate::server::{Ctx, EventClass, KeyKind, Mode, Right, Store, Str};
use crate::table::{Fault, Series, ShardId, ValueRule};

/// In the order in which they are mended. Of the ranges, only unused numbers are looked at here.
const SERIES: [Series; 3] = [Series::Wide, Series::Compact, Series::Range];

/// Mending one shard may uncover a fault in another, so a round that mends is followed by another.
const MOST_ROUNDS: u8 = 4;

struct Check {
    key: Str,
    serial: Serial,
    repairs: bool,
    /// The next shard: a position in `SERIES`, and its number.
    next: (usize, u32),
    /// The round that is under way, and the last in which a shard was mended.
    round: u8,
    mended_in: Option<u8>,
    /// A sorted set's ranges come after its table.
    ranges: Option<RangeCheck>,
    findings: Vec<String>,
}

/// The check of a key, which in a repack starts with that of the collection being drained.
struct Checks {
    old: Option<Check>,
    own: Check,
}

/// Replies with what is wrong with the collection under `key`, and with `repairs` mends it.
pub fn check(ctx: &Ctx, key: &Str, repairs: bool) -> Result<()> {
    if repairs {
        // The command itself only claims to read, so that it also runs on replicas.
        ctx.rights(&ctx.caller()).check(key, Right::Write)?;
    }
    let Some(collection) = access::open(ctx, key, Mode::Peek)? else {
        ctx.reply_array(0);
        return Ok(());
    };
    let start = |key: &[u8], serial| Check {
        key: Str::new(key),
        serial,
        repairs,
        next: (0, 0),
        round: 1,
        mended_in: None,
        ranges: None,
        findings: Vec::new(),
    };
    let header = collection.header()?;
    if repairs && ctx.is_primary() {
        ctx.check_takes_writes(&header.stem.name("x"))?;
    }
    let name = old_value::is_repack(ctx, &header).then(|| old_value::name(&header.stem));
    drop(header);
    let old = name
        .and_then(|name| Some(start(&name, access::open(ctx, &name, Mode::Peek).ok()??.serial)));
    let own = start(key, collection.serial);
    jobs::run_or_start(ctx, Checks { old, own })
}

impl Job for Checks {
    fn run(&mut self, ctx: &Ctx, budget: &Budget) -> Result<bool> {
        let Self { old, own } = self;
        if let Some(check) = old {
            // The old collection goes when the repack ends.
            match check.run(ctx, budget) {
                Ok(true) | Err(Error::CheckInterrupted) => own.findings.append(&mut check.findings),
                outcome => return outcome,
            }
            *old = None;
        }
        if !own.run(ctx, budget)? {
            return Ok(false);
        }
        let lost = old_value::check(ctx, &own.key, own.repairs)?;
        own.findings.extend(lost.map(|name| format!("shard {name} is missing")));
        Ok(true)
    }

    fn reply(&self, ctx: &Ctx) {
        ctx.reply_array(self.own.findings.len());
        for finding in &self.own.findings {
            ctx.reply_bytes(finding.as_bytes());
        }
    }
}

impl Check {
    fn run(&mut self, ctx: &Ctx, budget: &Budget) -> Result<bool> {
        if self.repairs && !jobs::may_write(ctx)? {
            return Ok(false);
        }
        let key = Str::new(&self.key);
        let found = access::open(ctx, &key, Mode::Peek).ok().flatten();
        if found.is_none_or(|found| found.serial != self.serial) {
            return Err(Error::CheckInterrupted);
        }
        if !self.repairs {
            return inspect(ctx, &key, |header| {
                let header = header.ok_or(Error::CheckInterrupted)?;
                match self.ranges {
                    Some(_) => self.advance_ranges(ctx, header, budget, None),
                    None => self.advance(ctx, header, budget, &mut |_, _| {}),
                }
            });
        }
        modify(ctx, &key, None, |header, effects| {
            let header = header.ok_or(Error::CheckInterrupted)?;
            if self.ranges.is_some() {
                return self.advance_ranges(ctx, header, budget, Some(effects));
            }
            let mut step = vec![Bytes::from_slice(steps::MEND.to_bytes())];
            let is_done = self.advance(ctx, header, budget, &mut |header, shard| {
                shard.write(step.push_mut(Bytes::new()));
                mend(ctx, header, shard);
            })?;
            if step.len() > 1 {
                effects.replicate_as(steps::COMMAND, &step);
                announce(effects);
            }
            Ok(is_done || header.is_empty())
        })
    }

    /// Verifies shards until the budget is spent, and says whether that was the last.
    fn advance(
        &mut self,
        ctx: &Ctx,
        header: &mut Header,
        budget: &Budget,
        on_fault: &mut dyn FnMut(&mut Header, ShardId),
    ) -> Result<bool> {
        header.kind().ok_or(Error::WrongType)?;
        if header.is_empty() {
            return Ok(true);
        }
        cluster::check_here(ctx, &header.stem)?;
        while let Some(shard) = self.next_shard(header) {
            if let Some(fault) = verify(ctx, header, shard)? {
                let name = Quoted::new(&header.stem.shard(shard));
                self.findings.push(format!("shard {name} {fault}"));
                self.mended_in = self.repairs.then_some(self.round);
                on_fault(header, shard);
            }
            if budget.is_spent() {
                return Ok(false);
            }
        }
        self.ranges = (header.kind() == Some(Kind::SortedSet)).then(RangeCheck::default);
        Ok(self.ranges.is_none())
    }

    fn advance_ranges(
        &mut self,
        ctx: &Ctx,
        header: &mut Header,
        budget: &Budget,
        effects: Option<&mut Effects>,
    ) -> Result<bool> {
        cluster::check_here(ctx, &header.stem)?;
        (self.ranges.get_or_insert_default()).advance(
            ctx,
            header,
            budget,
            &mut self.findings,
            effects,
        )
    }

    /// This goes one past the end of each series, which the next split takes.
    fn next_shard(&mut self, header: &Header) -> Option<ShardId> {
        loop {
            if self.next.0 == SERIES.len()
                && self.mended_in == Some(self.round)
                && self.round < MOST_ROUNDS
            {
                (self.next, self.round) = ((0, 0), self.round + 1);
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
pub(super) fn mend(ctx: &Ctx, header: &mut Header, shard: ShardId) {
    if shard.series == Series::Range {
        if is_unused_range(header, shard) {
            ctx.delete(&header.stem.shard(shard));
        }
        return;
    }
    let is_value = value_rule(header);
    _ = (header.auto(ctx, true)).and_then(|mut table| table.mend(shard, is_value));
}

pub(super) fn announce(effects: &mut Effects) {
    effects.changed(EventClass::Generic, c"shrepair");
}
