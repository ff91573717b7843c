//! The second half of `SHCHECK` on a sorted set: its range shards, once its table is done.

use super::{announce, finding};
use crate::codec::Bytes;
use crate::codec::number::{self, decimal};
use crate::collections::{Body, Header, SortedSet};
use crate::error::{Error, Result};
use crate::lifecycle::{Budget, Effects, modify, steps};
use crate::ranges::Walk;
use crate::server::{Ctx, Str};
use crate::table::Stem;

/// A repair that was interrupted may have to be finished before a whole one can start.
const MOST_REPAIRS: u8 = 2;

#[derive(Default)]
pub struct RangeCheck {
    walk: Walk,
    is_walked: bool,
    repairs_done: u8,
}

impl RangeCheck {
    /// Goes on until the budget is spent, and says whether it is done. With `effects` it repairs.
    pub fn advance(
        &mut self,
        ctx: &Ctx,
        header: &mut Header,
        budget: &Budget,
        findings: &mut Vec<String>,
        effects: Option<&mut Effects>,
    ) -> Result<bool> {
        let Ok((set, stem)) = sorted_set(header) else {
            return Ok(true);
        };
        let mut restarts = false;
        while !self.is_walked {
            let Some(rank) = set.ranges.next_span(&mut self.walk) else {
                self.is_walked = true;
                if set.needs_repair() && findings.is_empty() {
                    findings.push("the scores and the ranges disagree".to_owned());
                }
                break;
            };
            if let Some(finding) = verify(ctx, set, stem, rank) {
                findings.push(finding);
                if effects.is_some() {
                    set.start_repair();
                    restarts = true;
                }
            }
            if budget.is_spent() {
                break;
            }
        }
        let Some(effects) = effects else {
            return Ok(self.is_walked);
        };

        let mut taken = 0;
        while self.is_walked && self.has_more(set) && (taken == 0 || !budget.is_spent()) {
            match set.continue_repair(ctx, stem) {
                Ok(()) => taken += 1,
                Err(error) if taken == 0 && !restarts => return Err(error),
                // What is done must be replicated first; the next slice meets the error again.
                Err(_) => break,
            }
            self.repairs_done += u8::from(set.repair.is_none());
        }
        if taken > 0 || restarts {
            let step = [
                Bytes::from_slice(steps::RELINK.to_bytes()),
                decimal(taken),
                decimal(u8::from(restarts)),
            ];
            effects.replicate_as(steps::COMMAND, step);
            announce(effects);
        }
        Ok(self.is_walked && !self.has_more(set))
    }

    fn has_more(&self, set: &SortedSet) -> bool {
        set.needs_repair() && self.repairs_done < MOST_REPAIRS
    }
}

fn sorted_set(header: &mut Header) -> Result<(&mut SortedSet, &Stem)> {
    match &mut header.body {
        Body::SortedSet(set) if !set.is_lost => Ok((set, &header.stem)),
        _ => Err(Error::WrongType),
    }
}

fn verify(ctx: &Ctx, set: &mut SortedSet, stem: &Stem, rank: u64) -> Option<String> {
    let audit = set.audit(ctx, stem, rank)?;
    Some(finding(stem, audit.shard, audit.fault?))
}

/// Repeats a primary's slice: starts a repair anew unless `restarts` is 0, then takes `steps` of it.
pub fn replay(ctx: &Ctx, key: &Str, steps: &[u8], restarts: &[u8]) -> Result<()> {
    let parse = |text: &[u8]| number::parse(text).map(i64::unsigned_abs).ok_or(Error::Syntax);
    modify(ctx, key, None, |header, effects| {
        let (set, stem) = sorted_set(header.ok_or(Error::WrongType)?)?;
        if parse(restarts)? != 0 {
            set.start_repair();
        }
        (0..parse(steps)?).try_for_each(|_| set.continue_repair(ctx, stem))?;
        announce(effects);
        Ok(())
    })
}
