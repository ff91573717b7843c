//! Commands on a run of a sorted set's members. Each turns its arguments into ranks first.

use std::ffi::CStr;
use std::ops::Range;

use super::ends::{By, Ends, part};
use super::reply::{self, Scores};
use crate::collections::Ranking;
use crate::commands::arguments::{integer, is, pop_count};
use crate::error::{Error, Result};
use crate::lifecycle::{read_sorted, write_sorted};
use crate::ranges::Members;
use crate::server::{Ctx, EventClass, Str};

pub fn count(ctx: &Ctx, args: &[Str], by: By) -> Result<()> {
    let ends = Ends::parse(by, &args[1], &args[2])?;
    let ranks = read_sorted(ctx, &args[0], |set| ends.ranks(set, false))?;
    ctx.reply_integer((ranks.end - ranks.start) as i64);
    Ok(())
}

pub fn list(ctx: &Ctx, args: &[Str]) -> Result<()> {
    let (mut by, mut reversed, mut with_scores) = (By::Rank, false, false);
    let (mut offset, mut limit) = (0, -1);
    let mut options = &args[3..];
    while let Some(word) = options.split_off_first() {
        match options {
            _ if is(word, "WITHSCORES") => with_scores = true,
            [first, second, rest @ ..] if is(word, "LIMIT") => {
                (offset, limit, options) = (integer(first)?, integer(second)?, rest);
            }
            _ if !reversed && is(word, "REV") => reversed = true,
            _ if by == By::Rank && is(word, "BYSCORE") => by = By::Score,
            _ if by == By::Rank && is(word, "BYLEX") => by = By::Member,
            _ => return Err(Error::Syntax),
        }
    }
    let ends = match by {
        By::Rank if limit != -1 => Err(Error::Native(
            "syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX",
        )),
        By::Member if with_scores => {
            Err(Error::Native("syntax error, WITHSCORES not supported in combination with BYLEX"))
        }
        By::Score | By::Member if reversed => Ends::parse(by, &args[2], &args[1]),
        _ => Ends::parse(by, &args[1], &args[2]),
    }?;
    // A negative offset skips all members, and a negative limit takes all.
    let (offset, limit) = (if by == By::Rank { 0 } else { offset as u64 }, limit as u64);

    let mut found = Members::default();
    read_sorted(ctx, &args[0], |set| {
        let ranks = ends.ranks(set, reversed)?;
        set.read(part(ranks, offset, limit, reversed), &mut found)
    })?;
    reply::in_order(ctx, &found, Scores::paired_if(with_scores), reversed);
    Ok(())
}

pub fn remove(ctx: &Ctx, args: &[Str], by: By) -> Result<()> {
    let ends = Ends::parse(by, &args[1], &args[2])?;
    let event = match by {
        By::Rank => c"zremrangebyrank",
        By::Score => c"zremrangebyscore",
        By::Member => c"zremrangebylex",
    };
    let mut removed = Members::default();
    take(ctx, &args[0], event, &mut removed, |set| ends.ranks(set, false))?;
    ctx.reply_integer(removed.len() as i64);
    Ok(())
}

pub fn pop(ctx: &Ctx, args: &[Str], highest: bool) -> Result<()> {
    let count = pop_count(&args[1..])?;
    let event = if highest { c"zpopmax" } else { c"zpopmin" };
    let mut popped = Members::default();
    take(ctx, &args[0], event, &mut popped, |set| {
        Ok(part(0..set.len(), 0, count.unwrap_or(1) as u64, highest))
    })?;
    let scores = if count.is_some() { Scores::Paired } else { Scores::Flat };
    reply::in_order(ctx, &popped, scores, highest);
    Ok(())
}

fn take(
    ctx: &Ctx,
    key: &Str,
    event: &'static CStr,
    taken: &mut Members,
    ranks: impl Fn(&mut dyn Ranking) -> Result<Range<u64>>,
) -> Result<()> {
    write_sorted(ctx, key, false, |set, effects| {
        let ranks = ranks(set)?;
        if !ranks.is_empty() {
            set.take(ranks, taken)?;
            effects.changed(EventClass::SortedSet, event);
        }
        Ok(())
    })
}
