//! Commands on the deadlines of entries.

mod change;
mod grammar;

pub use grammar::Clock;

use super::hash::{CREATING, EXISTING};
use super::values::Values;
use crate::codec::number::decimal;
use crate::collections::Kind;
use crate::error::Result;
use crate::lifecycle::{check_kind, read, write};
use crate::server::{Ctx, EventClass, Str};
use crate::table::{Feature, Item};
use change::{Change, deadline_at};
use grammar::{Lifetime, Options};

const NO_FIELD: i64 = -2;
const NO_DEADLINE: i64 = -1;

/// These commands report a key of another type before a bad argument.
fn after_type_check<T>(ctx: &Ctx, key: &Str, parsed: Result<T>) -> Result<T> {
    parsed.or_else(|error| check_kind(ctx, key, Kind::Hash).and(Err(error)))
}

/// Changes the fields that `allows` lets through, and replies with a code for each.
fn reply_codes(
    ctx: &Ctx,
    key: &Str,
    fields: &[Str],
    change: Change,
    allows: impl Fn(&Item) -> bool,
) -> Result<()> {
    let codes: Vec<_> = write(ctx, key, EXISTING, fields.iter(), |hash, effects| {
        hash.supports(Feature::Deadlines)?;
        let mut changed = Vec::new();
        let mut change_one = |field| match hash.get(field)? {
            None => Ok(NO_FIELD),
            Some(item) if !allows(&item) => Ok(0),
            Some(item) if !change.apply(hash, field, &item)? => Ok(NO_DEADLINE),
            Some(_) => {
                changed.push(field);
                Ok(if matches!(change, Change::Delete) { 2 } else { 1 })
            }
        };
        let codes = fields.iter().map(|field| change_one(field)).collect::<Result<_>>()?;
        change.finish(&changed, effects);
        Ok(codes)
    })?;
    ctx.reply_integers(codes.into_iter());
    Ok(())
}

/// Replies with the fields' values, and makes the change to each.
fn reply_values(ctx: &Ctx, key: &Str, fields: &[Str], change: Option<Change>) -> Result<()> {
    let mut values = Values::new(fields.len());
    write(ctx, key, EXISTING, fields.iter(), |hash, effects| {
        if !matches!(change, Some(Change::Delete)) {
            hash.supports(Feature::Deadlines)?;
        }
        let mut changed = Vec::new();
        for field in fields {
            let item = hash.get(field)?;
            values.push(field, item.as_ref().map(|item| &*item.value));
            if let (Some(item), Some(change)) = (item, change)
                && change.apply(hash, field, &item)?
            {
                changed.push(&**field);
            }
        }
        change.inspect(|change| change.finish(&changed, effects));
        Ok(())
    })?;
    values.reply(ctx);
    Ok(())
}

pub fn expire(ctx: &Ctx, args: &[Str], clock: Clock, command: &'static str) -> Result<()> {
    let parse =
        || Ok((clock.parse(ctx, &args[1], command)?, grammar::conditional_fields(&args[2..])?));
    let (time, (condition, fields)) = after_type_check(ctx, &args[0], parse())?;
    let allows =
        |item: &Item| condition.is_none_or(|condition| condition.allows(item.deadline, time));
    reply_codes(ctx, &args[0], fields, Change::until(ctx, time), allows)
}

pub fn persist(ctx: &Ctx, args: &[Str]) -> Result<()> {
    let fields = after_type_check(ctx, &args[0], grammar::only_fields(&args[1..]))?;
    reply_codes(ctx, &args[0], fields, Change::Persist, |_| true)
}

pub fn time_left(ctx: &Ctx, args: &[Str], clock: Clock) -> Result<()> {
    let times: Vec<_> = read(ctx, &args[0], Kind::Hash, |hash| {
        hash.supports(Feature::Deadlines)?;
        let show =
            |item: Item| item.deadline.map_or(NO_DEADLINE, |deadline| clock.show(ctx, deadline));
        grammar::only_fields(&args[1..])?
            .iter()
            .map(|field| Ok(hash.get(field)?.map_or(NO_FIELD, show)))
            .collect()
    })?;
    ctx.reply_integers(times.into_iter());
    Ok(())
}

pub fn get_and_delete(ctx: &Ctx, args: &[Str]) -> Result<()> {
    let fields = after_type_check(ctx, &args[0], grammar::only_fields(&args[1..]))?;
    reply_values(ctx, &args[0], fields, Some(Change::Delete))
}

pub fn get_and_expire(ctx: &Ctx, args: &[Str]) -> Result<()> {
    let options = after_type_check(ctx, &args[0], Options::parse(ctx, &args[1..], false))?;
    let change = options.lifetime.map(|lifetime| match lifetime {
        Lifetime::Until(time) => Change::until(ctx, time),
        Lifetime::Keep | Lifetime::Clear => Change::Persist,
    });
    reply_values(ctx, &args[0], options.fields, change)
}

pub fn set_and_expire(ctx: &Ctx, args: &[Str]) -> Result<()> {
    let Options { lifetime, must_exist, fields: words } = Options::parse(ctx, &args[1..], true)?;
    let (pairs, _) = words.as_chunks();
    let fields = pairs.iter().map(|[field, _]| field);
    let is_set = write(ctx, &args[0], CREATING, fields.clone(), |hash, effects| {
        hash.supports(Feature::Deadlines)?;
        let keeps = lifetime == Some(Lifetime::Keep);
        if must_exist.is_some() || keeps {
            for field in fields.clone() {
                let exists = hash.get(field)?.is_some();
                if must_exist.is_some_and(|must_exist| exists != must_exist) {
                    return Ok(false);
                }
            }
        }
        effects.announce(EventClass::Hash, c"hset");
        let mut deadline = None;
        if let Some(Lifetime::Until(time)) = lifetime {
            deadline = deadline_at(ctx, time);
            effects
                .announce(EventClass::Hash, if deadline.is_some() { c"hexpire" } else { c"hdel" });
            if deadline.is_none() {
                fields.clone().try_for_each(|field| hash.remove(field).map(drop))?;
                effects.replicate_as(c"SHDEL", fields.clone().map(|field| &**field));
                return Ok(true);
            }
            let (time, count) = (decimal(time), decimal(pairs.len()));
            let head = [b"PXAT", &*time, b"FIELDS", &*count];
            effects
                .replicate_as(c"SHSETEX", head.into_iter().chain(words.iter().map(|word| &**word)));
        }
        for [field, value] in pairs {
            let deadline =
                if keeps { hash.get(field)?.and_then(|old| old.deadline) } else { deadline };
            hash.put(field, value, deadline)?;
        }
        effects.changed_quietly();
        Ok(true)
    })?;
    ctx.reply_integer(is_set.into());
    Ok(())
}
