//! Commands that list entries: all of them, by cursor, or at random.

use super::options::{PickOptions, ScanOptions, parse_cursor};
use crate::codec::{Batch, number};
use crate::collections::{Kind, Sample, glob};
use crate::error::{Error, Result};
use crate::lifecycle::read;
use crate::server::{Ctx, Str};
use crate::table::Entries;

/// What a reply shows of each entry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Field,
    Value,
    Both,
}

impl Part {
    fn push(self, field: &[u8], value: &[u8], batch: &mut Batch) {
        if self != Self::Value {
            batch.push(field);
        }
        if self != Self::Field {
            batch.push(value);
        }
    }
}

pub fn all(ctx: &Ctx, args: &[Str], kind: Kind, part: Part) -> Result<()> {
    let mut found = Batch::default();
    read(ctx, &args[0], kind, |entries| {
        entries.for_each(&mut |field, value, _| part.push(field, value, &mut found))
    })?;
    match (kind, part) {
        (Kind::Set, _) => ctx.reply_set(found.len()),
        (_, Part::Both) => ctx.reply_map(found.len() / 2),
        _ => ctx.reply_array(found.len()),
    }
    found.iter().for_each(|bytes| ctx.reply_bytes(bytes));
    Ok(())
}

pub fn scan(ctx: &Ctx, args: &[Str], kind: Kind) -> Result<()> {
    let cursor = parse_cursor(&args[1])?;
    let mut found = Batch::default();
    let next = read(ctx, &args[0], kind, |entries| {
        let ScanOptions { count, pattern, with_values } = match ScanOptions::parse(&args[2..], kind)
        {
            // The server does not look at the options for a missing key.
            Err(_) if entries.len() == Ok(0) => return Ok(0),
            options => options?,
        };
        let part = if with_values { Part::Both } else { Part::Field };
        entries.scan(cursor, count, &mut |field, value, _| {
            if pattern.is_none_or(|pattern| glob::matches(pattern, field)) {
                part.push(field, value, &mut found);
            }
        })
    })?;
    ctx.reply_array(2);
    ctx.reply_bytes(&number::decimal(next));
    ctx.reply_array(found.len());
    found.iter().for_each(|bytes| ctx.reply_bytes(bytes));
    Ok(())
}

pub fn random(ctx: &Ctx, args: &[Str], kind: Kind) -> Result<()> {
    if kind == Kind::Set && args.len() > 2 {
        return Err(Error::Syntax);
    }
    let PickOptions { count, with_values } = PickOptions::parse(&args[1..], "WITHVALUES")?;
    let sample = read(ctx, &args[0], kind, |entries: &mut dyn Entries| {
        Sample::draw(entries, count.unwrap_or(1))
    })?;
    if count.is_none() {
        ctx.reply_bytes_or_nil(sample.iter().next().map(|(field, _)| field));
        return Ok(());
    }
    let is_nested = with_values && ctx.is_resp3();
    ctx.reply_array(sample.iter().len() * if with_values && !is_nested { 2 } else { 1 });
    for (field, value) in sample.iter() {
        if is_nested {
            ctx.reply_array(2);
        }
        ctx.reply_bytes(field);
        if with_values {
            ctx.reply_bytes(value);
        }
    }
    Ok(())
}
