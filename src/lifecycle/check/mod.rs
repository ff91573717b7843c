//! `SHCHECK`: verifying a collection a shard at a time, and mending what is wrong.
//!
//! Each shard is judged against the header as it is at that moment, so writes between slices cause
//! no false findings. A damaged shard is never split or merged, so they hide none either.

pub mod ranges;
pub mod shards;

use super::budget::Budget;
use super::collection::Serial;
use super::jobs::{self, Job};
use super::{Effects, access, cluster, inspect, modify, old_value};
use crate::collections::{Header, Kind};
use crate::error::{Error, Quoted, Result};
use crate::server::{Ctx, EventClass, Mode, Right, Str};
use crate::table::{Fault, ShardId, Stem};
use ranges::RangeCheck;
use shards::ShardCheck;

struct Check {
    key: Str,
    serial: Serial,
    repairs: bool,
    shards: ShardCheck,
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
        shards: ShardCheck::default(),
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
        match self.repairs {
            true => modify(ctx, &key, None, |header, effects| {
                self.advance(ctx, header, budget, Some(effects))
            }),
            false => inspect(ctx, &key, |header| self.advance(ctx, header, budget, None)),
        }
    }

    /// Goes on until the budget is spent, and says whether it is done. With `effects` it repairs.
    fn advance(
        &mut self,
        ctx: &Ctx,
        header: Option<&mut Header>,
        budget: &Budget,
        effects: Option<&mut Effects>,
    ) -> Result<bool> {
        let header = header.ok_or(Error::CheckInterrupted)?;
        let kind = header.kind().ok_or(Error::WrongType)?;
        if header.is_empty() {
            return Ok(true);
        }
        cluster::check_here(ctx, &header.stem)?;
        if let Some(ranges) = &mut self.ranges {
            return ranges.advance(ctx, header, budget, &mut self.findings, effects);
        }
        let is_walked = self.shards.advance(ctx, header, budget, &mut self.findings, effects)?;
        self.ranges = (is_walked && kind == Kind::SortedSet).then(RangeCheck::default);
        Ok(is_walked && self.ranges.is_none() || header.is_empty())
    }
}

fn finding(stem: &Stem, shard: ShardId, fault: Fault) -> String {
    format!("shard {} {fault}", Quoted::new(&stem.shard(shard)))
}

fn announce(effects: &mut Effects) {
    effects.changed(EventClass::Generic, c"shrepair");
}
