//! Opening a collection that has entries outside its table.

use std::borrow::Cow;

use super::{Effects, claim, cluster, edit, inspect, modify, old_value, warmth};
use crate::codec::Batch;
use crate::collections::{Body, Header, Kind, Merged, Native, Ranking, RankingJournal};
use crate::error::{Error, Quoted, Result};
use crate::layouts::{Flow, Journal, Layout, Link, Linked, Plain, Purpose, Sides};
use crate::server::{Caller, Ctx, Str};
use crate::table::{Auto, Stem};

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
        cluster::check_here(self.ctx, &header.stem)?;
        header.link.iter().try_for_each(|link| claim::check_db(self.ctx, link))?;
        if let Some(layout) = header.link.as_ref().and_then(|link| link.layout()) {
            claim::check_slot(self.ctx, self.key, layout)?;
        } else if old_value::is_lost(self.ctx, header) {
            return Err(Error::MissingShard(Quoted::new(&old_value::name(&header.stem))));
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
        let is_repack = old_value::is_repack(ctx, header);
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
        if let Some(old) = link.old_mut() {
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
        let is_repack = old_value::is_repack(ctx, header);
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
                    warmth::share(ctx, &old_value::name(stem), old);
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
        let exists = old_value::exists(self.ctx, header);
        if let Some(old) = header.link.as_mut().and_then(|link| link.old_mut())
            && self.is_whole
        {
            old.exists = exists;
        }
        edit::replicate(self.ctx, self.key, header, &self.changes, effects);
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
            Cow::Owned(Layout::single(
                kind.ok_or(Error::WrongType)?.native(),
                &old_value::name(stem),
            )),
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
    let (name, mut changes) = (old_value::name(stem), Batch::default());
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
            edit::replicate(ctx, &name, old, &changes, effects);
        }
        Ok(result)
    })?
}
