//! Commands that take a layout.

use super::info::Figure;
use crate::codec::Bytes;
use crate::collections::Header;
use crate::error::{Error, Result};
use crate::layouts::{Estimate, Estimator, Flow, Layout};
use crate::lifecycle::{self, Budget, Job, Opening, settings};
use crate::server::{Caller, Ctx, KeyKind, Str};
use crate::table::Entries;

fn layout(words: &[Str], key: Option<&[u8]>) -> Result<Option<Layout>> {
    Layout::parse(&words.iter().map(|word| &**word).collect::<Vec<_>>(), key)
}

pub fn attach(ctx: &Ctx, args: &[Str]) -> Result<()> {
    let layout = layout(&args[1..], Some(&args[0]))?.ok_or(Error::FixedLayoutRequired)?;
    lifecycle::attach(ctx, &args[0], layout)?;
    ctx.reply_status(c"OK");
    Ok(())
}

pub fn migrate(ctx: &Ctx, args: &[Str]) -> Result<()> {
    lifecycle::migrate(ctx, &args[0], layout(&args[1..], Some(&args[0]))?)
}

/// `SHINFO` of a view or a migration. What would take a search of the keyspace is unknown.
pub fn describe(ctx: &Ctx, key: &Str, header: &mut Header) -> Result<Vec<(&'static str, Figure)>> {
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

/// `SHLOCATE` on a view or a migration.
pub fn locate(ctx: &Ctx, args: &[Str], header: &mut Header) -> Result<Option<Bytes>> {
    Opening::new(ctx, &args[0], &ctx.caller(), false)
        .entries(header, |linked| linked.holder(&args[1], ctx.now()))
}

struct Estimation(Estimator, Caller);

impl Job for Estimation {
    fn run(&mut self, ctx: &Ctx, budget: &Budget) -> Result<bool> {
        let rights = ctx.rights(&self.1);
        budget.repeat(|| self.0.step(ctx, &rights))
    }

    fn reply(&self, ctx: &Ctx) {
        let Estimate { entries, bytes, auto_bytes } = self.0.estimate();
        ctx.reply_map(3);
        for (name, figure) in [("entries", entries), ("bytes", bytes), ("auto-bytes", auto_bytes)] {
            ctx.reply_bytes(name.as_bytes());
            ctx.reply_integer(figure as i64);
        }
    }
}

pub fn estimate(ctx: &Ctx, args: &[Str]) -> Result<()> {
    let layout = layout(args, None)?.ok_or(Error::FixedLayoutRequired)?;
    layout.check_not_reserved()?;
    if layout.key_kind() == KeyKind::SortedSet {
        return Err(Error::Native("SHESTIMATE covers hashes, strings and sets, not sorted sets"));
    }
    let job = Estimation(Estimator::new(layout, settings::limits(ctx)), ctx.caller());
    // A transaction or script is bound to one slot, and the keys are in many.
    if ctx.is_cluster() { lifecycle::start(ctx, job) } else { lifecycle::run_or_start(ctx, job) }
}
