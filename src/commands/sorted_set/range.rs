//! Commands on a run of a sorted set's members. Each turns its arguments into ranks first.

use std::ops::Range;

use super::reply::{self, Scores};
use super::whole_score;
use crate::collections::Ranking;
use crate::commands::arguments::{integer, is, pop_count};
use crate::error::{Error, Result};
use crate::lifecycle::{read_sorted, write_sorted};
use crate::ranges::{Cut, Members, Side};
use crate::server::{Ctx, EventClass, Str, parse_range_end};

/// What the ends of a range are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum By {
    Rank,
    Score,
    Member,
}

#[derive(Clone, Copy)]
enum Ends<'a> {
    /// Both inclusive; a negative one counts from the end.
    Ranks(i64, i64),
    Cuts(Cut<'a>, Cut<'a>),
}

impl<'a> Ends<'a> {
    fn parse(by: By, min: &'a [u8], max: &'a [u8]) -> Result<Self> {
        let number = |text: &[u8]| whole_score(text).or_else(|| parse_range_end(text));
        let cut = |text, side| match by {
            By::Score => {
                Cut::by_score(text, side, number).ok_or(Error::Native("min or max is not a float"))
            }
            _ => Cut::by_member(text, side)
                .ok_or(Error::Native("min or max not valid string range item")),
        };
        Ok(match by {
            By::Rank => Self::Ranks(integer(min)?, integer(max)?),
            _ => Self::Cuts(cut(min, Side::Min)?, cut(max, Side::Max)?),
        })
    }

    /// Only ends that are ranks count from the top when `reversed`.
    fn ranks(self, set: &mut dyn Ranking, reversed: bool) -> Result<Range<u64>> {
        let len = set.len();
        match self {
            Self::Cuts(min, max) => {
                let start = set.count_before(min)?;
                Ok(start..set.count_before(max)?.max(start))
            }
            Self::Ranks(first, last) => {
                let from_start = |rank: i64| if rank < 0 { rank + len as i64 } else { rank };
                let start = from_start(first).clamp(0, len as i64) as u64;
                let end = from_start(last).saturating_add(1).clamp(start as i64, len as i64) as u64;
                Ok(part(0..len, start, end - start, reversed))
            }
        }
    }
}

/// Up to `count` of `ranks` after the first `offset`, counted from the top when `reversed`.
fn part(ranks: Range<u64>, offset: u64, count: u64, reversed: bool) -> Range<u64> {
    let len = ranks.end - ranks.start;
    let offset = offset.min(len);
    let count = count.min(len - offset);
    let start = if reversed { ranks.end - offset - count } else { ranks.start + offset };
    start..start + count
}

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
    reply::members(ctx, &found, Scores::paired_if(with_scores), reversed);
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
    reply::members(
        ctx,
        &popped,
        if count.is_some() { Scores::Paired } else { Scores::Flat },
        highest,
    );
    Ok(())
}

fn take(
    ctx: &Ctx,
    key: &Str,
    event: &'static std::ffi::CStr,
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
