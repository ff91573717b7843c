//! Commands that show how a collection is stored.

use super::arguments::lone_option;
use super::layouts;
use crate::codec::Deadline;
use crate::collections::Header;
use crate::error::{Error, Result};
use crate::lifecycle::inspect;
use crate::server::{Ctx, Str};
use crate::table::{Entries, Table};

pub enum Figure {
    Unknown,
    Line(Vec<u8>),
    Word(&'static str),
    Count(u64),
    Ratio(f64),
}

pub fn info(ctx: &Ctx, args: &[Str]) -> Result<()> {
    let is_full = lone_option(&args[1..], "FULL")?;
    let figures = inspect(ctx, &args[0], |header| {
        let header = header.ok_or(Error::Native("no such key"))?;
        if header.link.is_some() {
            return layouts::describe(ctx, &args[0], header);
        }
        let entries = header.auto(ctx, false)?.len()?;
        let (kind, table) = header.kind().zip(header.body.table()).ok_or(Error::WrongType)?;
        let mut figures = vec![
            ("kind", Figure::Word(kind.name())),
            ("layout", Figure::Word("AUTO")),
            ("entries", Figure::Count(entries)),
            ("shards", Figure::Count(header.filled_shards().count() as u64)),
        ];
        if is_full {
            figures.extend(measure(ctx, &args[0], header, table)?);
        }
        Ok(figures)
    })?;
    ctx.reply_map(figures.len());
    for (name, figure) in figures {
        ctx.reply_bytes(name.as_bytes());
        match figure {
            Figure::Unknown => ctx.reply_nil(),
            Figure::Line(line) => ctx.reply_bytes(&line),
            Figure::Word(word) => ctx.reply_bytes(word.as_bytes()),
            Figure::Count(count) => ctx.reply_integer(count as i64),
            Figure::Ratio(ratio) => ctx.reply_double(ratio),
        }
    }
    Ok(())
}

/// Asks the server about each shard.
fn measure(
    ctx: &Ctx,
    key: &[u8],
    header: &Header,
    table: &Table,
) -> Result<[(&'static str, Figure); 4]> {
    let memory = |name: &[u8]| {
        Ok(ctx.call(c"MEMORY", &[b"USAGE", name, b"SAMPLES", b"0"])?.integer().unwrap_or(0) as u64)
    };
    // The server cannot ask the header about its shard list while this command holds it.
    let (mut bytes, mut fullest, mut loose) = (memory(key)? + header.heap_bytes() as u64, 0, 0);
    for (shard, entries) in header.filled_shards() {
        let name = header.stem.shard(shard);
        bytes += memory(&name)?;
        fullest = entries.max(fullest);
        loose +=
            u64::from(ctx.call(c"OBJECT", &[b"ENCODING", &name])?.bytes() == Some(b"hashtable"));
    }
    let per_entry = (bytes as f64 / table.len().max(1) as f64 * 100.0).round() / 100.0;
    Ok([
        ("bytes", Figure::Count(bytes)),
        ("bytes-per-entry", Figure::Ratio(per_entry)),
        ("fullest-shard", Figure::Count(fullest.into())),
        ("loose-shards", Figure::Count(loose)),
    ])
}

pub fn locate(ctx: &Ctx, args: &[Str]) -> Result<()> {
    let name = inspect(ctx, &args[0], |header| {
        let Some(header) = header else {
            return Ok(None);
        };
        if header.link.is_some() {
            return layouts::locate(ctx, args, header);
        }
        let found = header.auto(ctx, false)?.locate(&args[1])?;
        let live = found.filter(|(_, deadline)| !Deadline::has_passed(*deadline, ctx.now()));
        Ok(live.map(|(shard, _)| header.stem.shard(shard)))
    })?;
    ctx.reply_bytes_or_nil(name.as_deref());
    Ok(())
}
