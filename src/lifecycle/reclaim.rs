//! A sweep over one collection that removes its expired entries, in slices.

use std::time::{Duration, Instant};

use super::budget::Budget;
use super::{Effects, modify, steps};
use crate::codec::Bytes;
use crate::codec::number::{self, decimal};
use crate::collections::Header;
use crate::counters::EXPIRED_ENTRIES;
use crate::error::{Error, Result};
use crate::server::{Ctx, EventClass, Str};
use crate::table::ShardId;

pub struct Sweep {
    now: u64,
    last: Option<ShardId>,
    /// Whether this round removed entries. Merges may then have moved others behind `last`.
    has_removed: bool,
    spent: Duration,
}

impl Sweep {
    pub fn new(now: u64) -> Self {
        Self { now, last: None, has_removed: false, spent: Duration::ZERO }
    }

    /// Says whether the sweep has ended.
    pub fn run(
        &mut self,
        ctx: &Ctx,
        header: &mut Header,
        effects: &mut Effects,
        budget: &Budget,
    ) -> Result<bool> {
        let began = Instant::now();
        let mut step = vec![Bytes::from_slice(steps::RECLAIM.to_bytes()), decimal(self.now)];
        let mut removed = 0;
        let has_ended = loop {
            self.last = header.body.table().and_then(|table| table.next_due(self.last, self.now));
            let Some(shard) = self.last else {
                if std::mem::take(&mut self.has_removed) {
                    continue;
                }
                break true;
            };
            // A shard that is missing or damaged waits for the next sweep.
            if let Ok(count) = header.auto(ctx, true)?.reclaim(shard, self.now) {
                shard.write(step.push_mut(Bytes::new()));
                removed += count;
                self.has_removed |= count > 0;
            }
            if budget.is_spent() {
                break false;
            }
        };
        if let Some(table) = header.body.table_mut().filter(|_| has_ended) {
            table.refresh_earliest();
        }
        if step.len() > 2 {
            effects.replicate_as(steps::COMMAND, &step);
            effects.unnoticed();
        }
        announce(removed, effects);
        self.spent += began.elapsed();
        Ok(has_ended)
    }

    /// Milliseconds until the next sweep may start. Where entries expire all the time, waiting
    /// lets each shard's rewrite take several, and keeps sweeps to a twentieth of the server.
    pub fn rest(&self) -> u64 {
        (self.spent.as_millis() as u64 * 20).clamp(100, 10_000)
    }
}

fn announce(removed: u64, effects: &mut Effects) {
    if removed > 0 {
        EXPIRED_ENTRIES.add(removed);
        effects.changed(EventClass::Hash, c"hexpired");
    }
}

/// Repeats a primary's slice.
pub fn replay(ctx: &Ctx, key: &Str, now: &[u8], shards: &[Str]) -> Result<()> {
    let now = number::parse(now).and_then(|now| now.try_into().ok()).ok_or(Error::Syntax)?;
    modify(ctx, key, None, |header, effects| {
        let mut table = header.ok_or(Error::WrongType)?.auto(ctx, true)?;
        let mut removed = 0;
        for shard in shards {
            removed += table.reclaim(ShardId::parse(shard).ok_or(Error::Syntax)?, now)?;
        }
        effects.rearranged();
        announce(removed, effects);
        Ok(())
    })
}
