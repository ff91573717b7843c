//! Hash commands on single fields. Those that sets share take the kind.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::slice;

use super::arguments::integer;
use crate::codec::{Bytes, number};
use crate::collections::Kind;
use crate::error::{Error, Result};
use crate::lifecycle::{read, write};
use crate::server::{Ctx, EventClass, FloatFault, Str};
use crate::table::Item;

/// Whether a write to a hash makes the key.
pub const CREATING: (Kind, bool) = (Kind::Hash, true);
pub const EXISTING: (Kind, bool) = (Kind::Hash, false);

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

#[inline]
pub fn item(ctx: &Ctx, args: &[Str], kind: Kind) -> Result<Option<Item>> {
    read(ctx, &args[0], kind, |entries| entries.get(&args[1]))
}

pub fn get(ctx: &Ctx, args: &[Str]) -> Result<()> {
    read(ctx, &args[0], Kind::Hash, |hash| {
        ctx.reply_bytes_or_nil(hash.get(&args[1])?.as_ref().map(|item| &*item.value));
        Ok(())
    })
}

/// The values of several fields, gathered before any is sent.
#[derive(Default)]
pub struct Values<'a> {
    /// For each field, its place in `distinct`.
    places: Vec<Option<usize>>,
    distinct: Vec<Bytes>,
    /// A long value is kept once, or a short command could name it until memory runs out.
    long: BTreeMap<&'a [u8], usize>,
}

impl<'a> Values<'a> {
    const LONG: usize = 1024;

    #[inline]
    pub fn push(&mut self, field: &'a [u8], item: Option<Item>) {
        let next = self.distinct.len();
        let place = item.map(|Item { value, .. }| {
            let place = if value.len() < Self::LONG {
                next
            } else {
                *self.long.entry(field).or_insert(next)
            };
            if place == next {
                self.distinct.push(value);
            }
            place
        });
        self.places.push(place);
    }

    pub fn reply(&self, ctx: &Ctx) {
        ctx.reply_array(self.places.len());
        self.places
            .iter()
            .for_each(|place| ctx.reply_bytes_or_nil(place.map(|place| &*self.distinct[place])));
    }
}

/// Visits the entry of each field after the key.
pub fn items(
    ctx: &Ctx,
    args: &[Str],
    kind: Kind,
    visit: &mut dyn FnMut(Option<Item>),
) -> Result<()> {
    let fields: Vec<&[u8]> = args[1..].iter().map(|field| &**field).collect();
    read(ctx, &args[0], kind, |entries| entries.get_each(&fields, visit))
}

pub fn get_many(ctx: &Ctx, args: &[Str]) -> Result<()> {
    let mut values = Values {
        places: Vec::with_capacity(args.len()),
        distinct: Vec::with_capacity(args.len()),
        ..Values::default()
    };
    items(ctx, args, Kind::Hash, &mut |item| values.push(&args[1 + values.places.len()], item))?;
    values.reply(ctx);
    Ok(())
}

pub fn delete(ctx: &Ctx, args: &[Str]) -> Result<()> {
    remove(ctx, args, Kind::Hash, (EventClass::Hash, c"hdel"))
}

pub fn remove(
    ctx: &Ctx,
    args: &[Str],
    kind: Kind,
    (class, event): (EventClass, &'static CStr),
) -> Result<()> {
    let fields = args[1..].iter();
    let removed = write(ctx, &args[0], (kind, false), fields.clone(), |entries, effects| {
        let removed =
            fields.clone().map(|field| entries.remove(field).map(i64::from)).sum::<Result<_>>()?;
        if removed > 0 {
            effects.changed(class, event);
        }
        Ok(removed)
    })?;
    ctx.reply_integer(removed);
    Ok(())
}

pub fn exists(ctx: &Ctx, args: &[Str], kind: Kind) -> Result<()> {
    ctx.reply_integer(item(ctx, args, kind)?.is_some().into());
    Ok(())
}

pub fn len(ctx: &Ctx, args: &[Str], kind: Kind) -> Result<()> {
    ctx.reply_integer(read(ctx, &args[0], kind, |entries| entries.len())? as i64);
    Ok(())
}

pub fn value_len(ctx: &Ctx, args: &[Str]) -> Result<()> {
    ctx.reply_integer(item(ctx, args, Kind::Hash)?.map_or(0, |item| item.value.len() as i64));
    Ok(())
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
