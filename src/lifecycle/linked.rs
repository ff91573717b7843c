//! Opening a collection that has entries outside its table, and replicating a write to it.

use std::borrow::Cow;

use super::{Effects, cluster, inspect, modify, registry, steps, warmth};
use crate::codec::Batch;
use crate::codec::wire::Reader;
use crate::collections::{Body, Header, Kind, Merged, Native, Ranking, RankingJournal};
use crate::error::{Error, Quoted, Result};
use crate::layouts::{Flow, Journal, Layout, Link, Linked, Old, Outside, Plain, Purpose, Sides};
use crate::server::{Caller, Ctx, KeyKind, Mode, Str};
use crate::table::{Auto, Stem, Tag};

/// Opening a key of another slot inside a command would corrupt the server's keyspace.
pub(super) fn check_slot(ctx: &Ctx, key: &[u8], layout: &Layout) -> Result<()> {
    let is_same = || layout.slot_name().is_some_and(|name| Tag::of_key(name) == Tag::of_key(key));
    if !ctx.is_cluster() || is_same() { Ok(()) } else { Err(Error::LayoutSlot) }
}

/// `MOVE` takes the table along and leaves the shared keys, so neither half is the collection.
#[inline]
pub(super) fn check_db(ctx: &Ctx, link: &Link) -> Result<()> {
    if link.is_tied() && link.db != ctx.db().0 as u32 {
        return Err(Error::MovedMidway(link.db));
    }
    Ok(())
}

pub(super) fn old_name(stem: &Stem) -> Str {
    Str::new(&stem.shard(Old::SHARD))
}

/// Whether the header has an old value, and that is there with the right type.
fn has_old(ctx: &Ctx, header: &Header) -> bool {
    let Some((old, kind)) = header.old().zip(header.kind()) else {
        return false;
    };
    let expected = if old.is_sharded { KeyKind::Other } else { kind.native() };
    ctx.open(&old_name(&header.stem), Mode::Quiet).kind() == expected
}

fn has_lost_old(ctx: &Ctx, header: &Header) -> bool {
    header.old().is_some_and(|old| old.exists && !old.may_expire) && !has_old(ctx, header)
}

/// Once the old collection is drained, its absent key stands in as an empty native one.
pub(super) fn is_repack(ctx: &Ctx, header: &Header) -> bool {
    header.old().is_some_and(|old| old.is_sharded) && has_old(ctx, header)
}

/// For `SHCHECK`: the name of an old value that is lost. With `repairs` it is written off.
pub(super) fn check_old(ctx: &Ctx, key: &Str, repairs: bool) -> Result<Option<Quoted>> {
    let lost = inspect(ctx, key, |header| {
        let header = header.filter(|header| has_lost_old(ctx, header));
        header
            .map(|header| check_here(ctx, &header.stem).map(|()| old_name(&header.stem)))
            .transpose()
    })?;
    if repairs && lost.is_some() {
        modify(ctx, key, None, |header, effects| {
            let header = header.ok_or(Error::CheckInterrupted)?;
            header.link.iter_mut().for_each(|link| link.write_off_old());
            effects.changed_quietly();
            replicate(ctx, key, header, &Batch::default(), effects);
            Ok(())
        })?;
    }
    Ok(lost.map(|name| Quoted::new(&name)))
}

/// Fails while the slot is being moved, when any of its keys may be on another node.
#[inline]
fn check_here(ctx: &Ctx, stem: &Stem) -> Result<()> {
    if ctx.is_cluster() && ctx.is_primary() && !ctx.is_replay() {
        cluster::check_whole(ctx, stem)?;
    }
    Ok(())
}

/// One opening of a linked collection, by one caller.
pub struct Opening<'a> {
    ctx: &'a Ctx,
    key: &'a Str,
    caller: &'a Caller,
    writes: bool,
    /// Whether nothing was missing when it was opened.
    is_whole: bool,
    /// What was done to the table.
    changes: Batch,
}

impl<'a> Opening<'a> {
    #[inline]
    pub fn new(ctx: &'a Ctx, key: &'a Str, caller: &'a Caller, writes: bool) -> Self {
        Self { ctx, key, caller, writes, is_whole: false, changes: Batch::default() }
    }

    /// Fails unless all that lies outside the table is here. No count says so, as one does for a
    /// shard.
    #[inline]
    fn check_whole(&mut self, header: &Header) -> Result<()> {
        check_here(self.ctx, &header.stem)?;
        header.link.iter().try_for_each(|link| check_db(self.ctx, link))?;
        if let Some(layout) = header.link.as_ref().and_then(|link| link.layout()) {
            check_slot(self.ctx, self.key, layout)?;
        } else if has_lost_old(self.ctx, header) {
            return Err(Error::MissingShard(Quoted::new(&old_name(&header.stem))));
        }
        self.is_whole = true;
        Ok(())
    }

    /// Runs `work` on both sides of a hash or set.
    #[inline]
    pub fn entries<R>(
        &mut self,
        header: &mut Header,
        work: impl FnOnce(&mut Linked) -> Result<R>,
    ) -> Result<R> {
        self.check_whole(header)?;
        let (ctx, writes, kind) = (self.ctx, self.writes, header.kind());
        let is_repack = is_repack(ctx, header);
        let Header { stem, body, link: Some(link), .. } = header else {
            return Err(Error::WrongType);
        };
        let (table, changes) = (body.table_mut().ok_or(Error::WrongType)?, &mut self.changes);
        let (mut went_back, mut gave_deadline) = (false, false);
        let run = |mut linked: Linked| {
            let result = work(&mut linked);
            (went_back, gave_deadline) = (linked.went_back, linked.gave_deadline);
            result
        };
        let result = if is_repack {
            with_old(ctx, stem, kind, writes, |old, old_changes| {
                let old = Journal { table: old.auto(ctx, writes)?, changes: old_changes };
                let new = Journal { table: Auto::new(ctx, stem, table, writes), changes };
                run(Linked::new(Sides::Repack(old, new), link))
            })
        } else {
            let (layout, caller) = outside(stem, kind, link, self.caller)?;
            let rights = ctx.rights(caller);
            let plain = |purpose| Plain::new(ctx, &layout, &rights, purpose);
            let table = Journal { table: Auto::new(ctx, stem, table, writes), changes };
            let sides = match link.flow {
                Flow::View => {
                    Sides::View(plain(if writes { Purpose::Write } else { Purpose::Read }))
                }
                Flow::Inward => Sides::Inward(plain(Purpose::Drain), table),
                Flow::Outward => Sides::Outward(table, plain(Purpose::Write)),
            };
            run(Linked::new(sides, link))
        };
        if let Outside::Old(old) = &mut link.outside {
            old.may_expire |= gave_deadline;
        }
        if went_back {
            link.restart_scans();
        }
        result
    }

    /// Runs `work` on both sides of a sorted set.
    pub fn ranking<R>(
        &mut self,
        header: &mut Header,
        work: impl FnOnce(&mut Merged) -> Result<R>,
    ) -> Result<R> {
        self.check_whole(header)?;
        let (ctx, writes, kind) = (self.ctx, self.writes, header.kind());
        let is_repack = is_repack(ctx, header);
        let Header { stem, body: Body::SortedSet(set), link: Some(link), .. } = header else {
            return Err(Error::WrongType);
        };
        if set.needs_repair() {
            return Err(Error::Unrepaired);
        }
        let own = &mut RankingJournal {
            set: &mut set.open(ctx, stem, writes),
            changes: &mut self.changes,
        };
        let run = |other: &mut dyn Ranking| {
            let (source, target): (&mut dyn Ranking, &mut dyn Ranking) =
                if link.flow == Flow::Outward { (own, other) } else { (other, own) };
            work(&mut Merged { source, target, link })
        };
        if is_repack {
            return with_old(ctx, stem, kind, writes, |old, changes| {
                if ctx.may_evict() {
                    warmth::share(ctx, &old_name(stem), old);
                }
                let Body::SortedSet(set) = &mut old.body else {
                    return Err(Error::WrongType);
                };
                if set.needs_repair() {
                    return Err(Error::Unrepaired);
                }
                run(&mut RankingJournal { set: &mut set.open(ctx, &old.stem, writes), changes })
            });
        }
        let (layout, caller) = outside(stem, kind, link, self.caller)?;
        let rights = ctx.rights(caller);
        let plain = Plain::new(ctx, &layout, &rights, Purpose::Read);
        run(&mut Native::open(ctx, layout.only_key().ok_or(Error::WrongType)?, plain)?)
    }

    /// Ends a write: replicates the link and the table's changes, in place of the running command.
    pub fn commit(self, header: &mut Header, effects: &mut Effects) {
        if !effects.is_changed() && self.changes.len() == 0 {
            return;
        }
        let exists = has_old(self.ctx, header);
        if let Some(Outside::Old(old)) = header.link.as_mut().map(|link| &mut link.outside)
            && self.is_whole
        {
            old.exists = exists;
        }
        replicate(self.ctx, self.key, header, &self.changes, effects);
    }
}

/// The plain keys of a link, and whose rights count for them.
#[inline]
fn outside<'a>(
    stem: &Stem,
    kind: Option<Kind>,
    link: &'a Link,
    caller: &'a Caller,
) -> Result<(Cow<'a, Layout>, &'a Caller)> {
    Ok(match link.layout() {
        Some(layout) => (Cow::Borrowed(layout), caller),
        None => (
            Cow::Owned(Layout::single(kind.ok_or(Error::WrongType)?.native(), &old_name(stem))),
            &Caller::Server,
        ),
    })
}

/// Runs `work` on the collection that is being repacked, and replicates the changes that it notes.
fn with_old<R>(
    ctx: &Ctx,
    stem: &Stem,
    kind: Option<Kind>,
    writes: bool,
    work: impl FnOnce(&mut Header, &mut Batch) -> Result<R>,
) -> Result<R> {
    let (name, mut changes) = (old_name(stem), Batch::default());
    let damaged = || Error::DamagedShard(Quoted::new(&name));
    let is_sound = |old: &&mut Header| old.kind() == kind && old.link.is_none() && !old.is_lost();
    if !writes {
        return inspect(ctx, &name, |old| {
            work(old.filter(is_sound).ok_or_else(damaged)?, &mut changes)
        });
    }
    modify(ctx, &name, None, |old, effects| {
        let old = old.filter(is_sound).ok_or_else(damaged)?;
        let result = work(old, &mut changes);
        if changes.len() > 0 {
            replicate(ctx, &name, old, &changes, effects);
        }
        Ok(result)
    })?
}

fn replicate(ctx: &Ctx, key: &[u8], header: &Header, changes: &Batch, effects: &mut Effects) {
    note_link(header);
    let mut link = Vec::new();
    header.link.iter().for_each(|own| own.write(&mut link));
    ctx.replicate(
        steps::COMMAND,
        [key, steps::EDIT.to_bytes(), &link].into_iter().chain(changes.iter()),
    );
    effects.replicated();
}

fn note_link(header: &Header) {
    if header.kind() == Some(Kind::SortedSet) {
        registry::lock().note_link(header);
    }
}

/// Applies what `replicate` sent.
pub(super) fn replay(ctx: &Ctx, key: &Str, link: &[u8], changes: &[Str]) -> Result<()> {
    let link = (!link.is_empty())
        .then(|| Link::read(&mut Reader(link)).ok_or(Error::Syntax))
        .transpose()?;
    modify(ctx, key, None, |header, effects| {
        let header = header.ok_or(Error::WrongType)?;
        match &mut header.body {
            Body::SortedSet(set) => {
                RankingJournal::replay(&mut set.open(ctx, &header.stem, true), changes)?
            }
            _ => Journal::replay(&mut header.auto(ctx, true)?, changes)?,
        }
        header.link = link.map(Box::new);
        note_link(header);
        effects.changed_quietly();
        Ok(())
    })
}
