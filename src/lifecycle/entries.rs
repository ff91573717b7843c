//! Opening the entries of a hash or set, with deadlines taken care of.

use super::{Effects, inspect, modify};
use crate::collections::{Header, Kind, Unexpired};
use crate::counters::EXPIRED_ENTRIES;
use crate::error::{Error, Result};
use crate::server::{Ctx, EventClass, Str};
use crate::table::{Auto, Entries, EntriesMut, NoEntries};

#[inline]
fn entries_of<'a>(
    ctx: &'a Ctx,
    header: &'a mut Header,
    kind: Kind,
    writable: bool,
) -> Result<Auto<'a, Ctx>> {
    if header.kind() != Some(kind) {
        return Err(Error::WrongType);
    }
    header.auto(ctx, writable)
}

/// Whether some entry may be past its deadline. A replayed command never looks at the clock.
#[inline]
fn may_have_expired(ctx: &Ctx, entries: &impl Entries) -> bool {
    entries
        .earliest()
        .is_some_and(|earliest| earliest.has_passed(ctx.now()))
        && !ctx.is_replay()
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
        let entries = &mut entries_of(ctx, header, kind, false)?;
        if may_have_expired(ctx, entries) {
            look(&mut Unexpired {
                entries,
                now: ctx.now(),
            })
        } else {
            look(entries)
        }
    })
}

/// Runs `change`, which may write `fields` and no others. None of them has expired, and writing
/// them cannot fail halfway. Only with `creates` does a missing key come into being.
///
/// Expired fields are deleted first, in a write of their own, so that replicas need no clock.
#[inline]
pub fn write<'a, R>(
    ctx: &Ctx,
    key: &Str,
    (kind, creates): (Kind, bool),
    fields: impl ExactSizeIterator<Item = &'a Str> + Clone,
    mut change: impl FnMut(&mut dyn EntriesMut, &mut Effects) -> Result<R>,
) -> Result<R> {
    loop {
        let done = modify(ctx, key, creates.then_some(kind), |header, effects| {
            let Some(header) = header else {
                return change(&mut NoEntries, effects).map(Some);
            };
            let entries = &mut entries_of(ctx, header, kind, true)?;
            if fields.len() > 1 {
                fields
                    .clone()
                    .try_for_each(|field| entries.prepare(field))?;
            }
            if may_have_expired(ctx, entries)
                && delete_expired(ctx, entries, fields.clone(), effects)?
            {
                return Ok(None);
            }
            change(entries, effects).map(Some)
        })?;
        if let Some(result) = done {
            return Ok(result);
        }
    }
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
        if entries
            .get(field)?
            .and_then(|item| item.deadline)
            .is_some_and(|deadline| deadline.has_passed(ctx.now()))
        {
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
