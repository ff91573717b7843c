//! Commands that show how a collection is stored.

use super::arguments::lone_option;
use crate::codec::Deadline;
use crate::collections::Header;
use crate::error::{Error, Result};
use crate::layouts::{Flow, Layout};
use crate::lifecycle::{Opening, inspect, is_loose};
use crate::server::{Ctx, Str};
use crate::table::{Entries, Table};

enum Figure {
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
            return describe_linked(ctx, &args[0], header);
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

/// `SHINFO` of a view or a migration. What would take a search of the keyspace is unknown.
fn describe_linked(
    ctx: &Ctx,
    key: &Str,
    header: &mut Header,
) -> Result<Vec<(&'static str, Figure)>> {
    let counts = Opening::new(ctx, key, &ctx.caller(), false).entries(header, |linked| {
        let mut shards = 0;
        let listed = linked.plain().map_or(Ok(()), |plain| plain.shards(|_, _| shards += 1));
        match listed {
            Err(Error::NotListed) => Ok(None),
            listed => listed.and(linked.len()).map(|entries| Some((entries, shards))),
        }
    })?;
    let (kind, link) = header.kind().zip(header.link.as_ref()).ok_or(Error::WrongType)?;
    let own_shards = header.filled_shards().count() as u64;
    let auto = || Figure::Word("AUTO");
    let outside = match link.layout() {
        Some(layout) => Figure::Line(layout.line()),
        None if link.old().is_some_and(|old| old.is_sharded) => auto(),
        None => Figure::Line(Layout::single(kind.native(), key).line()),
    };
    let (source, target) =
        if link.flow == Flow::Outward { (auto(), outside) } else { (outside, auto()) };
    let mut figures = vec![
        ("kind", Figure::Word(kind.name())),
        ("layout", source),
        ("entries", counts.map_or(Figure::Unknown, |(entries, _)| Figure::Count(entries))),
        (
            "shards",
            counts.map_or(Figure::Unknown, |(_, shards)| Figure::Count(shards + own_shards)),
        ),
    ];
    if link.flow != Flow::View {
        figures.extend([("migrating-to", target), ("moved", Figure::Count(link.moved))]);
    }
    Ok(figures)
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
        loose += u64::from(is_loose(ctx, &name));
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
            return Opening::new(ctx, &args[0], &ctx.caller(), false)
                .entries(header, |linked| linked.holder(&args[1], ctx.now()));
        }
        let found = header.auto(ctx, false)?.locate(&args[1])?;
        let live = found.filter(|(_, deadline)| !Deadline::has_passed(*deadline, ctx.now()));
        Ok(live.map(|(shard, _)| header.stem.shard(shard)))
    })?;
    ctx.reply_bytes_or_nil(name.as_deref());
    Ok(())
}
