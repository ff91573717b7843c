//! Opening the entries of a hash or set, with deadlines taken care of.

use super::{Effects, Opening, inspect, modify};
use crate::codec::Deadline;
use crate::collections::{Header, Kind, Unexpired};
use crate::counters::EXPIRED_ENTRIES;
use crate::error::{Error, Result};
use crate::server::{Ctx, EventClass, Str};
use crate::table::{Entries, EntriesMut, NoEntries};

/// The kind of collection that a write is for, and whether it makes a missing key.
#[derive(Clone, Copy)]
pub struct Target {
    kind: Kind,
    creates: bool,
}

impl Target {
    pub const fn creating(kind: Kind) -> Self {
        Self { kind, creates: true }
    }

    pub const fn existing(kind: Kind) -> Self {
        Self { kind, creates: false }
    }
}

/// Says whether the header has a link.
#[inline]
fn is_linked(header: &Header, kind: Kind) -> Result<bool> {
    if header.kind() != Some(kind) {
        return Err(Error::WrongType);
    }
    Ok(header.link.is_some())
}

/// Whether some entry may be past its deadline. A replayed command never looks at the clock.
#[inline]
fn may_have_expired(ctx: &Ctx, entries: &impl Entries) -> bool {
    let earliest = entries.earliest();
    earliest.is_some() && Deadline::has_passed(earliest, ctx.now()) && !ctx.is_replay()
}

/// Fails if `key` exists and is no collection of this kind.
pub fn check_kind(ctx: &Ctx, key: &Str, kind: Kind) -> Result<()> {
    read(ctx, key, kind, |_| Ok(()))
}

/// Runs `look` on the entries that have not expired. It changes and replicates nothing.
#[inline]
pub fn read<R>(
    ctx: &Ctx,
    key: &Str,
    kind: Kind,
    look: impl FnOnce(&mut dyn Entries) -> Result<R>,
) -> Result<R> {
    inspect(ctx, key, |header| {
        let Some(header) = header else {
            return look(&mut NoEntries);
        };
        if is_linked(header, kind)? {
            return Opening::new(ctx, key, &ctx.caller(), false)
                .entries(header, |linked| look_at(ctx, linked, look));
        }
        look_at(ctx, &mut header.auto(ctx, false)?, look)
    })
}

#[inline]
fn look_at<R>(
    ctx: &Ctx,
    entries: &mut impl Entries,
    look: impl FnOnce(&mut dyn Entries) -> Result<R>,
) -> Result<R> {
    if may_have_expired(ctx, entries) {
        look(&mut Unexpired { entries, now: ctx.now() })
    } else {
        look(entries)
    }
}

/// Runs `change`, which may write `fields` and no others. None of them has expired, and writing
/// them cannot fail halfway.
///
/// Expired fields are deleted first, in a write of their own, so that replicas need no clock.
#[inline]
pub fn write<'a, R>(
    ctx: &Ctx,
    key: &Str,
    Target { kind, creates }: Target,
    fields: impl ExactSizeIterator<Item = &'a Str> + Clone,
    mut change: impl FnMut(&mut dyn EntriesMut, &mut Effects) -> Result<R>,
) -> Result<R> {
    loop {
        let done = modify(ctx, key, creates.then_some(kind), |header, effects| {
            let Some(header) = header else {
                return change(&mut NoEntries, effects).map(Some);
            };
            if !is_linked(header, kind)? {
                return attempt(
                    ctx,
                    &mut header.auto(ctx, true)?,
                    fields.clone(),
                    effects,
                    &mut change,
                );
            }
            let caller = ctx.caller();
            let mut opening = Opening::new(ctx, key, &caller, true);
            let result = opening.entries(header, |linked| {
                linked.may_add = creates;
                attempt(ctx, linked, fields.clone(), effects, &mut change)
            });
            opening.commit(header, effects);
            result
        })?;
        if let Some(result) = done {
            return Ok(result);
        }
    }
}

/// `None` if expired fields were deleted instead.
#[inline]
fn attempt<'a, R>(
    ctx: &Ctx,
    entries: &mut impl EntriesMut,
    fields: impl ExactSizeIterator<Item = &'a Str> + Clone,
    effects: &mut Effects,
    change: impl FnOnce(&mut dyn EntriesMut, &mut Effects) -> Result<R>,
) -> Result<Option<R>> {
    if fields.len() > 1 {
        fields.clone().try_for_each(|field| entries.prepare(field))?;
    }
    if may_have_expired(ctx, entries) && delete_expired(ctx, entries, fields, effects)? {
        return Ok(None);
    }
    change(entries, effects).map(Some)
}

/// Says whether there were any.
#[cold]
fn delete_expired<'a>(
    ctx: &Ctx,
    entries: &mut dyn EntriesMut,
    fields: impl Iterator<Item = &'a Str>,
    effects: &mut Effects,
) -> Result<bool> {
    let mut expired = Vec::new();
    for field in fields {
        if Deadline::has_passed(entries.get(field)?.and_then(|item| item.deadline), ctx.now()) {
            expired.push(&**field);
        }
    }
    for field in &expired {
        EXPIRED_ENTRIES.add(entries.remove(field)?.into());
    }
    if !expired.is_empty() {
        effects.changed(EventClass::Hash, c"hexpired");
        effects.replicate_as(c"SHDEL", &expired);
    }
    Ok(!expired.is_empty())
}
