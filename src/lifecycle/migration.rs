//! `SHMIGRATE`: starting, steering and ending a migration, and the job that drives it.
//!
//! The header's link is all the state that a migration has. The job only remembers how far its own
//! pass has got, so any caller can take over from any other, on any server.

use super::background::{Budget, may_write_for_caller};
use super::jobs::{self, Job};
use super::linked::{Opening, check_db, check_slot, old_name};
use super::{Collection, Effects, access, attach, cluster, inspect, modify};
use crate::codec::number::decimal;
use crate::collections::{Body, Header, Kind};
use crate::counters::RUNNING_MIGRATIONS;
use crate::error::{Error, Quoted, Result};
use crate::layouts::{Flow, KeyWalk, Layout, Link, Mover, Old, Outside, may_hold_field_ttls};
use crate::server::{Caller, Ctx, KeyKind, Mode, Right, Str};
use crate::table::{CollectionId, Entries};

/// The names that one step of the search for foreign keys looks at.
const SEARCH_STEP: u64 = 512;

pub fn migrate(ctx: &Ctx, key: &Str, target: Option<Layout>) -> Result<()> {
    if !may_write_for_caller(ctx)? {
        return Err(Error::CannotBlock);
    }
    let is_in_place = target.as_ref().is_some_and(|layout| layout.only_key() == Some(key));
    let (native, is_collection) = {
        let value = ctx.open(key, Mode::Quiet);
        (value.kind(), value.value::<Collection>().is_some())
    };
    match (native, &target) {
        (KeyKind::Absent, _) => return Err(Error::Native("no such key")),
        _ if is_collection => {}
        (KeyKind::String | KeyKind::Other, _) => return Err(Error::WrongType),
        (_, None) => {
            let may_expire = native == KeyKind::Hash && may_hold_field_ttls(ctx);
            set_aside(ctx, key, Kind::of_native(native), false, may_expire)?
        }
        (_, Some(layout)) if is_in_place && layout.key_kind() == native => {
            ctx.reply_integer(0);
            return Ok(());
        }
        (_, Some(_)) => return Err(Error::ThroughAuto),
    }
    let look = || {
        inspect(ctx, key, |header| {
            let header = header.ok_or(Error::WrongType)?;
            if matches!(&header.body, Body::SortedSet(set) if set.needs_repair()) {
                return Err(Error::Unrepaired);
            }
            Ok((
                header.kind().ok_or(Error::WrongType)?,
                header.link.is_some(),
                header.stem.id(),
                header.due().is_some(),
            ))
        })
    };
    match (look()?, &target) {
        ((kind, ..), Some(layout)) if kind != Kind::of_native(layout.key_kind()) => {
            return Err(Error::WrongType);
        }
        ((kind, false, _, may_expire), None) => set_aside(ctx, key, kind, true, may_expire)?,
        _ => {}
    }
    let id = look()?.2;
    RUNNING_MIGRATIONS.add(1);
    let job = Migration {
        key: Str::new(key),
        id,
        caller: ctx.caller(),
        target,
        is_in_place,
        search: KeyWalk::default(),
        epoch: None,
        turned_from: None,
        mover: Mover::default(),
    };
    jobs::run_or_start(ctx, job)
}

/// Moves the value of `key` to a reserved name, and puts a header that drains it in its place.
fn set_aside(ctx: &Ctx, key: &Str, kind: Kind, is_sharded: bool, may_expire: bool) -> Result<()> {
    let mut header = access::new_header(ctx, key, kind)?;
    cluster::check_whole(ctx, &header.stem)?;
    let old = Old { is_sharded, exists: true, may_expire };
    header.link = Some(attach::new_link(ctx, Outside::Old(old), Flow::Inward));
    let name = old_name(&header.stem);
    keeping_ttl(ctx, key, || {
        ctx.write(c"RENAME", &[key, &name])?;
        attach::install(ctx, key, header)?;
        ctx.write(c"PERSIST", &[&name]).map(drop)
    })
}

/// Gives `key` its TTL back after `replace` has given it another value.
fn keeping_ttl(ctx: &Ctx, key: &Str, replace: impl FnOnce() -> Result<()>) -> Result<()> {
    let expiry = ctx.open(key, Mode::Peek).expiry();
    replace()?;
    expiry.map_or(Ok(()), |time| ctx.write(c"PEXPIREAT", &[key, &decimal(time)]).map(drop))
}

struct Migration {
    key: Str,
    id: CollectionId,
    caller: Caller,
    /// `None` is AUTO.
    target: Option<Layout>,
    /// Whether the target is a native value under `key` itself.
    is_in_place: bool,
    /// The search for a plain key, before the link's course is set.
    search: KeyWalk,
    /// The link's epoch at the last slice; `None` until this job has set the link's course.
    epoch: Option<u16>,
    /// The flow that the link had before this job turned it.
    turned_from: Option<Flow>,
    mover: Mover,
}

enum Progress {
    Going,
    Done,
    /// All entries are in this native key, which has yet to take the header's place.
    Gathered(Str),
}

impl Job for Migration {
    fn run(&mut self, ctx: &Ctx, budget: &Budget) -> Result<bool> {
        if !may_write_for_caller(ctx)? {
            return Ok(false);
        } else if self.target.is_some() && ctx.is_out_of_memory() {
            return Err(Error::MigrationOutOfMemory);
        }
        let key = Str::new(&self.key);
        // A slice that fails has still moved entries, so its write is finished like any other.
        let progress = modify(ctx, &key, None, |header, effects| {
            let header = header
                .filter(|header| header.stem.id() == self.id && !header.is_lost())
                .ok_or(Error::MigrationChanged)?;
            Ok(self
                .slice(ctx, header, effects, budget)
                .map_err(|error| cluster::explain(ctx, &header.stem, error)))
        });
        match progress.map_err(|error| {
            if error == Error::WrongType { Error::MigrationChanged } else { error }
        })?? {
            Progress::Going => Ok(false),
            Progress::Done => Ok(true),
            Progress::Gathered(name) => {
                keeping_ttl(ctx, &key, || ctx.write(c"RENAME", &[&name, &key]).map(drop))
                    .map(|()| true)
            }
        }
    }

    fn reply(&self, ctx: &Ctx) {
        ctx.reply_integer(self.mover.moved as i64);
    }
}

impl Drop for Migration {
    fn drop(&mut self) {
        RUNNING_MIGRATIONS.subtract(1);
    }
}

impl Migration {
    fn slice(
        &mut self,
        ctx: &Ctx,
        header: &mut Header,
        effects: &mut Effects,
        budget: &Budget,
    ) -> Result<Progress> {
        cluster::check_whole(ctx, &header.stem)?;
        let found = self.epoch.is_none().then(|| header.link.clone());
        if let Some(progress) = self.steer(ctx, header, budget)? {
            return Ok(progress);
        }
        let limits = header.body.table().ok_or(Error::WrongType)?.limits;
        let (moved_before, mover) = (self.mover.moved, &mut self.mover);
        let mut opening = Opening::new(ctx, &self.key, &self.caller, true);
        let is_drained = if header.kind() == Some(Kind::SortedSet) {
            opening.ranking(header, |set| {
                until_drained(mover, budget, |mover| {
                    mover.moved += set.move_batch(&mut mover.ration)?;
                    Ok(set.source.len() == 0)
                })
            })
        } else {
            opening.entries(header, |linked| {
                until_drained(mover, budget, |mover| mover.step(linked, limits, ctx.now()))
            })
        };

        let link = header.link.as_mut().ok_or(Error::MigrationChanged)?;
        link.moved = link.moved.saturating_add(mover.moved - moved_before);
        if let Outside::Old(old) = &mut link.outside {
            old.may_expire |= mover.saw_deadline;
        }
        match link.flow {
            _ if is_drained.is_err() && link.moved == 0 && mover.moved == 0 => {
                self.turn_back(header, found)
            }
            Flow::Inward if is_drained == Ok(true) => header.link = None,
            Flow::Outward if is_drained == Ok(true) && !self.is_in_place => link.turn(Flow::View),
            _ => {}
        }
        effects.rearranged();
        opening.commit(header, effects);
        Ok(match is_drained? {
            false => Progress::Going,
            true if self.is_in_place && !header.is_empty() => {
                Progress::Gathered(old_name(&header.stem))
            }
            true => Progress::Done,
        })
    }

    /// Undoes `steer` for a call that fails before it has moved anything. `found` is what the
    /// header had, if this very slice has set the course.
    fn turn_back(&self, header: &mut Header, found: Option<Option<Box<Link>>>) {
        let mut link = header.link.take();
        // A view does not look into its table, where a write may have put entries by now.
        if self.turned_from != Some(Flow::View) || header.is_empty() {
            match (found, self.turned_from, &mut link) {
                (Some(found), ..) => link = found,
                (None, Some(flow), Some(link)) => link.turn(flow),
                _ => {}
            }
        }
        header.link = link;
    }

    /// Sets the link's course for the target. `None` if it is then time to move entries.
    fn steer(
        &mut self,
        ctx: &Ctx,
        header: &mut Header,
        budget: &Budget,
    ) -> Result<Option<Progress>> {
        let is_new = self.epoch.is_none();
        let wanted = if self.target.is_some() { Flow::Outward } else { Flow::Inward };
        if is_new && !self.check_start(ctx, header, wanted, budget)? {
            return Ok(Some(Progress::Going));
        }
        let link = match (&mut header.link, &self.target) {
            (Some(link), _) => link,
            (None, None) => return Ok(Some(Progress::Done)),
            (None, Some(_)) if !is_new => return Err(Error::MigrationChanged),
            (None, Some(_)) => {
                let Some(outside) = self.claim_target(ctx, header, budget)? else {
                    return Ok(Some(Progress::Going));
                };
                header.link.insert(attach::new_link(ctx, outside, Flow::Outward))
            }
        };
        match link.flow {
            _ if !is_new && (!self.fits(link) || ![wanted, Flow::View].contains(&link.flow)) => {
                return Err(Error::MigrationChanged);
            }
            Flow::View if !self.fits(link) => return Err(Error::ThroughAuto),
            _ if !self.fits(link) => return Err(Error::Migrating),
            Flow::View if wanted == Flow::Outward => return Ok(Some(Progress::Done)),
            flow if flow == wanted => {}
            _ if !is_new => return Err(Error::MigrationChanged),
            _ => {
                self.check_source(ctx, link)?;
                self.turned_from = Some(link.flow);
                link.turn(wanted);
            }
        }
        if is_new && link.is_tied() {
            link.db = ctx.db().0 as u32;
        }
        if self.epoch.replace(link.epoch) != Some(link.epoch) {
            self.mover.start_over();
        }
        Ok(None)
    }

    /// Fails unless the caller may take over a link to shared keys. False until it can tell.
    fn check_start(
        &mut self,
        ctx: &Ctx,
        header: &mut Header,
        wanted: Flow,
        budget: &Budget,
    ) -> Result<bool> {
        let Some(link) = header.link.as_ref().filter(|link| self.fits(link)) else {
            return Ok(true);
        };
        check_db(ctx, link)?;
        let flow = link.flow;
        let is_done = flow == Flow::View && wanted == Flow::Outward;
        let Some(layout) = link.layout().filter(|_| !is_done).cloned() else {
            return Ok(true);
        };
        check_slot(ctx, &self.key, &layout)?;
        if flow != wanted {
            self.check_target_rights(ctx, header, &layout)?;
            loop {
                if let Some(key) = self.search.keys(ctx, &layout, SEARCH_STEP)?.first() {
                    self.check_rights(ctx, &Str::new(key))?;
                    break;
                } else if self.search.is_done {
                    break;
                } else if budget.is_spent() {
                    return Ok(false);
                }
            }
        }
        // `RESTORE` and `MOVE` can bring a second view of the same keys.
        attach::check_free(ctx, &self.key, &layout).map(|()| true)
    }

    fn check_rights(&self, ctx: &Ctx, key: &Str) -> Result<()> {
        let rights = ctx.rights(&self.caller);
        [Right::Read, Right::Write].into_iter().try_for_each(|right| rights.check(key, right))
    }

    /// Tries the caller's rights on a key that one of the table's entries would go to.
    fn check_target_rights(&self, ctx: &Ctx, header: &mut Header, layout: &Layout) -> Result<()> {
        let key = layout.only_key().map(Str::new).or(some_target_key(ctx, header, layout)?);
        key.map_or(Ok(()), |key| self.check_rights(ctx, &key))
    }

    /// Whether one of the link's two sides is the target.
    fn fits(&self, link: &Link) -> bool {
        match &self.target {
            None => true,
            Some(_) if self.is_in_place => link.old().is_some_and(|old| !old.is_sharded),
            Some(layout) => link.layout() == Some(layout),
        }
    }

    /// Only a hash's entries can take their key's TTL along.
    fn check_source(&self, ctx: &Ctx, link: &Link) -> Result<()> {
        let Some(layout) = link.layout().filter(|_| self.target.is_none()) else {
            return Ok(());
        };
        match layout.only_key().filter(|_| layout.key_kind() != KeyKind::Hash) {
            Some(name) if ctx.open(&Str::new(name), Mode::Peek).expiry().is_some() => {
                Err(Error::KeyTtl(Quoted::new(name)))
            }
            _ => Ok(()),
        }
    }

    /// Makes sure that whatever is in the target from now on is the collection's own. `None` until
    /// the search for other keys has ended.
    fn claim_target(
        &mut self,
        ctx: &Ctx,
        header: &mut Header,
        budget: &Budget,
    ) -> Result<Option<Outside>> {
        let Some(layout) = self.target.as_ref().filter(|_| !self.is_in_place) else {
            return Ok(Some(Outside::Old(Old {
                is_sharded: false,
                exists: false,
                may_expire: false,
            })));
        };
        layout.check_not_reserved()?;
        check_slot(ctx, &self.key, layout)?;
        if ctx.open(&self.key, Mode::Peek).expiry().is_some() {
            return Err(Error::OwnTtl);
        }
        self.check_target_rights(ctx, header, layout)?;
        loop {
            if let Some(key) = self.search.keys(ctx, layout, SEARCH_STEP)?.first() {
                attach::check_free(ctx, &self.key, layout)?;
                return Err(Error::Occupied(Quoted::new(key)));
            } else if self.search.is_done {
                attach::check_free(ctx, &self.key, layout)?;
                return Ok(Some(Outside::Shared(layout.clone())));
            } else if budget.is_spent() {
                return Ok(None);
            }
        }
    }
}

/// Repeats `step` for one slice, or until it says that the source is drained.
fn until_drained(
    mover: &mut Mover,
    budget: &Budget,
    mut step: impl FnMut(&mut Mover) -> Result<bool>,
) -> Result<bool> {
    mover.ration.start_slice();
    loop {
        let is_drained = step(mover)?;
        if is_drained || budget.is_spent() || mover.ration.is_spent() {
            return Ok(is_drained);
        }
    }
}

/// The key that one of a hash's entries would go to.
fn some_target_key(ctx: &Ctx, header: &mut Header, layout: &Layout) -> Result<Option<Str>> {
    let mut key = None;
    if layout.only_key().is_none() && header.auto(ctx, false)?.len()? > 0 {
        header
            .auto(ctx, false)?
            .pick(&[0], &mut |field, _, _| key = layout.place(field).map(|at| Str::new(&at.key)))?;
    }
    Ok(key)
}
