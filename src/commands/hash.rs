//! Hash commands on single fields.

use std::slice;

use super::arguments::integer;
use super::entries::{look_up, remove};
use super::values::Values;
use crate::codec::number;
use crate::collections::Kind;
use crate::error::{Error, Result};
use crate::lifecycle::{Target, write};
use crate::server::{Ctx, EventClass, FloatFault, Str};

pub const CREATING: Target = Target::creating(Kind::Hash);
pub const EXISTING: Target = Target::existing(Kind::Hash);

pub fn set(ctx: &Ctx, args: &[Str]) -> Result<()> {
    let (pairs, []) = args[1..].as_chunks() else {
        return Err(Error::Arity("shset"));
    };
    let added =
        write(ctx, &args[0], CREATING, pairs.iter().map(|[field, _]| field), |hash, effects| {
            effects.changed(EventClass::Hash, c"hset");
            pairs.iter().map(|[field, value]| hash.put(field, value, None).map(i64::from)).sum()
        })?;
    ctx.reply_integer(added);
    Ok(())
}

pub fn set_if_absent(ctx: &Ctx, args: &[Str]) -> Result<()> {
    let field = &args[1];
    let is_added =
        write(ctx, &args[0], CREATING, slice::from_ref(field).iter(), |hash, effects| {
            if hash.get(field)?.is_some() {
                return Ok(false);
            }
            effects.changed(EventClass::Hash, c"hset");
            hash.put(field, &args[2], None)
        })?;
    ctx.reply_integer(is_added.into());
    Ok(())
}

pub fn get(ctx: &Ctx, args: &[Str]) -> Result<()> {
    look_up(ctx, args, Kind::Hash, &mut |found| ctx.reply_bytes_or_nil(found.map(|found| found.0)))
}

pub fn get_many(ctx: &Ctx, args: &[Str]) -> Result<()> {
    let (mut values, mut fields) = (Values::new(args.len() - 1), args[1..].iter());
    look_up(ctx, args, Kind::Hash, &mut |found| {
        let field = fields.next().expect("one entry is shown for each field");
        values.push(field, found.map(|found| found.0));
    })?;
    values.reply(ctx);
    Ok(())
}

pub fn delete(ctx: &Ctx, args: &[Str]) -> Result<()> {
    remove(ctx, args, Kind::Hash, (EventClass::Hash, c"hdel"))
}

pub fn value_len(ctx: &Ctx, args: &[Str]) -> Result<()> {
    look_up(ctx, args, Kind::Hash, &mut |found| {
        ctx.reply_integer(found.map_or(0, |found| found.0.len() as i64))
    })
}

pub fn increment(ctx: &Ctx, args: &[Str]) -> Result<()> {
    let (field, step) = (&args[1], integer(&args[2])?);
    let sum = write(ctx, &args[0], CREATING, slice::from_ref(field).iter(), |hash, effects| {
        let old = hash.get(field)?;
        let value = old.as_ref().map_or(Some(0), |old| number::parse(&old.value));
        let value = value.ok_or(Error::Native("hash value is not an integer"))?;
        let sum = value
            .checked_add(step)
            .ok_or(Error::Native("increment or decrement would overflow"))?;
        hash.put(field, &number::decimal(sum), old.and_then(|old| old.deadline))?;
        effects.changed(EventClass::Hash, c"hincrby");
        Ok(sum)
    })?;
    ctx.reply_integer(sum);
    Ok(())
}

pub fn increment_float(ctx: &Ctx, args: &[Str]) -> Result<()> {
    let field = &args[1];
    let add_to = |value: &[u8]| {
        args[2].added_to(value).map_err(|fault| match fault {
            FloatFault::BadIncrement => Error::NotAFloat,
            FloatFault::EndlessIncrement => Error::Native("value is NaN or Infinity"),
            FloatFault::BadValue => Error::Native("hash value is not a float"),
            FloatFault::EndlessSum => Error::Native("increment would produce NaN or Infinity"),
        })
    };
    let sum = write(ctx, &args[0], CREATING, slice::from_ref(field).iter(), |hash, effects| {
        let old = hash.get(field)?;
        let sum = add_to(old.as_ref().map_or(b"0", |old| &old.value))?;
        hash.put(field, &sum, old.and_then(|old| old.deadline))?;
        effects.changed(EventClass::Hash, c"hincrbyfloat");
        effects.replicate_as(c"SHSETEX", [b"KEEPTTL", &b"FIELDS"[..], b"1", field, &sum]);
        Ok(sum)
    });
    // A bad increment is reported before anything that is wrong with the key.
    ctx.reply_bytes(&sum.or_else(|error| add_to(b"0").and(Err(error)))?);
    Ok(())
}
