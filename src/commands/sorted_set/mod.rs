//! The sorted-set commands that name members. Those on ranges of them are in [`range`].

mod ends;
pub mod range;
mod reply;

pub use ends::By;

use smallvec::SmallVec;

use super::arguments::{is, lone_option};
use super::options::{PickOptions, ScanOptions, parse_cursor};
use crate::codec::number;
use crate::collections::{Addition, Kind, RankingSample, glob};
use crate::error::{Error, Result};
use crate::lifecycle::{read_sorted, write_sorted};
use crate::ranges::{Members, Point};
use crate::server::{Ctx, EventClass, Str};
use reply::Scores;

/// `SZINCRBY` is `SZADD` with `increments` already set, as in the server.
pub fn add(ctx: &Ctx, args: &[Str], increments: bool) -> Result<()> {
    let mut addition = Addition { increments, ..Addition::default() };
    let (mut pairs, mut counts_updates) = (&args[1..], false);
    while let Some(word @ [b'A'..=b'z', ..]) = pairs.first().map(|word| &**word) {
        *match word {
            _ if is(word, "NX") => &mut addition.only_new,
            _ if is(word, "XX") => &mut addition.only_existing,
            _ if is(word, "GT") => &mut addition.only_greater,
            _ if is(word, "LT") => &mut addition.only_less,
            _ if is(word, "INCR") => &mut addition.increments,
            _ if is(word, "CH") => &mut counts_updates,
            _ => break,
        } = true;
        pairs = &pairs[1..];
    }
    let (pairs @ [_, ..], []) = pairs.as_chunks() else {
        return Err(Error::Syntax);
    };
    check_options(addition, pairs.len())?;
    let mut points = SmallVec::<[Point; 2]>::with_capacity(pairs.len());
    for [score, member] in pairs {
        let score = whole_score(score).or_else(|| score.to_double()).ok_or(Error::NotAFloat)?;
        points.push(Point { score, member });
    }

    let outcome = write_sorted(ctx, &args[0], !addition.only_existing, |set, effects| {
        let outcome = addition.run(set, &points)?;
        if outcome.added + outcome.updated > 0 {
            effects.changed(
                EventClass::SortedSet,
                if addition.increments { c"zincr" } else { c"zadd" },
            );
        }
        Ok(outcome)
    })?;
    if addition.increments {
        reply::score_or_nil(ctx, outcome.score);
    } else {
        ctx.reply_integer(outcome.added + if counts_updates { outcome.updated } else { 0 });
    }
    Ok(())
}

fn check_options(addition: Addition, pairs: usize) -> Result<()> {
    let Addition { only_new, only_existing, only_greater, only_less, increments } = addition;
    Err(Error::Native(if only_new && only_existing {
        "XX and NX options at the same time are not compatible"
    } else if u8::from(only_new) + u8::from(only_greater) + u8::from(only_less) > 1 {
        "GT, LT, and/or NX options at the same time are not compatible"
    } else if increments && pairs > 1 {
        "INCR option supports a single increment-element pair"
    } else {
        return Ok(());
    }))
}

/// The usual score, read without the server's slower parser. Both round to the nearest float.
#[inline]
fn whole_score(text: &[u8]) -> Option<f64> {
    number::parse(text).map(|integer| integer as f64)
}

pub fn remove(ctx: &Ctx, args: &[Str]) -> Result<()> {
    let removed = write_sorted(ctx, &args[0], false, |set, effects| {
        let removed = set.remove(args[1..].iter().map(|member| &**member))?;
        if removed > 0 {
            effects.changed(EventClass::SortedSet, c"zrem");
        }
        Ok(removed)
    })?;
    ctx.reply_integer(removed as i64);
    Ok(())
}

pub fn len(ctx: &Ctx, args: &[Str]) -> Result<()> {
    ctx.reply_integer(read_sorted(ctx, &args[0], |set| set.checked_len())? as i64);
    Ok(())
}

pub fn score(ctx: &Ctx, args: &[Str]) -> Result<()> {
    reply::score_or_nil(ctx, read_sorted(ctx, &args[0], |set| set.score(&args[1]))?);
    Ok(())
}

pub fn scores(ctx: &Ctx, args: &[Str]) -> Result<()> {
    let members = &args[1..];
    let mut scores: Vec<_> =
        read_sorted(ctx, &args[0], |set| members.iter().map(|member| set.score(member)).collect())?;
    scores.resize(members.len(), None);
    ctx.reply_array(scores.len());
    scores.into_iter().for_each(|score| reply::score_or_nil(ctx, score));
    Ok(())
}

pub fn rank(ctx: &Ctx, args: &[Str], reversed: bool) -> Result<()> {
    if args.len() > 3 {
        return Err(Error::Arity(if reversed { "szrevrank" } else { "szrank" }));
    }
    let with_score = lone_option(&args[2..], "WITHSCORE")?;
    let found = read_sorted(ctx, &args[0], |set| {
        let found = set.rank(&args[1])?;
        Ok(found.map(|(rank, score)| (if reversed { set.len() - 1 - rank } else { rank }, score)))
    })?;
    match found {
        Some((rank, score)) if with_score => {
            ctx.reply_array(2);
            ctx.reply_integer(rank as i64);
            reply::score(ctx, score);
        }
        Some((rank, _)) => ctx.reply_integer(rank as i64),
        None if with_score => ctx.reply_nil_array(),
        None => ctx.reply_nil(),
    }
    Ok(())
}

pub fn random(ctx: &Ctx, args: &[Str]) -> Result<()> {
    let PickOptions { count, with_values } = PickOptions::parse(&args[1..], "WITHSCORES")?;
    let mut found = RankingSample::default();
    read_sorted(ctx, &args[0], |set| found.draw(set, count.unwrap_or(1)))?;
    match count {
        Some(_) => reply::members(ctx, found.iter(), Scores::paired_if(with_values)),
        None => ctx.reply_bytes_or_nil(found.iter().next().map(|point| point.member)),
    }
    Ok(())
}

pub fn scan(ctx: &Ctx, args: &[Str]) -> Result<()> {
    let cursor = parse_cursor(&args[1])?;
    let mut seen = Members::default();
    let (next, pattern) = read_sorted(ctx, &args[0], |set| {
        let ScanOptions { count, pattern, .. } = ScanOptions::parse(&args[2..], Kind::SortedSet)?;
        Ok((set.scan(cursor, count, &mut seen)?, pattern))
    })?;
    let matches =
        |point: &Point| pattern.is_none_or(|pattern| glob::matches(pattern, point.member));
    let found: Vec<_> = seen.iter().filter(matches).collect();
    ctx.reply_array(2);
    ctx.reply_bytes(&number::decimal(next));
    ctx.reply_array(found.len() * 2);
    for Point { score, member } in found {
        ctx.reply_bytes(member);
        reply::score_as_text(ctx, score);
    }
    Ok(())
}
