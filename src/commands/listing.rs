//! Commands that list entries: all of them, by cursor, or at random.

use super::arguments::{integer, is, pick_count};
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

pub struct ScanOptions<'a> {
    pub count: u64,
    pub pattern: Option<&'a [u8]>,
    part: Part,
}

impl<'a> ScanOptions<'a> {
    pub fn parse(mut args: &'a [Str], kind: Kind) -> Result<Self> {
        let part = if kind == Kind::Set { Part::Field } else { Part::Both };
        let mut options = Self { count: 10, pattern: None, part };
        while let Some(word) = args.split_off_first() {
            if is(word, "NOVALUES") && kind == Kind::Hash {
                options.part = Part::Field;
            } else if is(word, "NOVALUES") {
                return Err(Error::Native("NOVALUES option can only be used in HSCAN"));
            } else if is(word, "MATCH") {
                options.pattern = Some(args.split_off_first().ok_or(Error::Syntax)?);
            } else if is(word, "COUNT") {
                let count = integer(args.split_off_first().ok_or(Error::Syntax)?)?;
                options.count =
                    count.try_into().ok().filter(|&count| count > 0).ok_or(Error::Syntax)?;
            } else {
                return Err(Error::Syntax);
            }
        }
        Ok(options)
    }
}

pub fn parse_cursor(argument: &[u8]) -> Result<u64> {
    let text = str::from_utf8(if argument == b"-0" { b"0" } else { argument });
    text.ok().and_then(|text| text.parse().ok()).ok_or(Error::Native("invalid cursor"))
}

pub fn scan(ctx: &Ctx, args: &[Str], kind: Kind) -> Result<()> {
    let cursor = parse_cursor(&args[1])?;
    let mut found = Batch::default();
    let next = read(ctx, &args[0], kind, |entries| {
        let ScanOptions { count, pattern, part } = match ScanOptions::parse(&args[2..], kind) {
            // The server does not look at the options for a missing key.
            Err(_) if entries.len() == Ok(0) => return Ok(0),
            options => options?,
        };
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

pub struct PickOptions {
    pub count: Option<i64>,
    pub with_values: bool,
}

impl PickOptions {
    /// Reads `[count [keyword]]`.
    pub fn parse(args: &[Str], keyword: &str) -> Result<Self> {
        let count = args.first().map(|count| pick_count(count)).transpose()?;
        let with_values = match args.get(1..) {
            None | Some([]) => false,
            Some([word]) if is(word, keyword) => true,
            Some(_) => return Err(Error::Syntax),
        };
        if with_values && count.is_some_and(|count| count.abs() > i64::MAX / 2) {
            return Err(Error::Native("value is out of range"));
        }
        Ok(Self { count, with_values })
    }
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
