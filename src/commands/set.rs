//! The set commands that differ from their hash counterparts by more than the kind.

use super::arguments::pop_count;
use super::entries;
use crate::collections::{Kind, Sample};
use crate::error::Result;
use crate::lifecycle::{Target, write};
use crate::server::{Ctx, EventClass, Str};

pub fn add(ctx: &Ctx, args: &[Str]) -> Result<()> {
    let members = args[1..].iter();
    let added =
        write(ctx, &args[0], Target::creating(Kind::Set), members.clone(), |set, effects| {
            let mut added = 0;
            for member in members.clone() {
                added += i64::from(set.add(member)?);
            }
            if added > 0 {
                effects.changed(EventClass::Set, c"sadd");
            }
            Ok(added)
        })?;
    ctx.reply_integer(added);
    Ok(())
}

pub fn remove(ctx: &Ctx, args: &[Str]) -> Result<()> {
    entries::remove(ctx, args, Kind::Set, (EventClass::Set, c"srem"))
}

pub fn contains_many(ctx: &Ctx, args: &[Str]) -> Result<()> {
    let mut found = Vec::new();
    entries::look_up(ctx, args, Kind::Set, &mut |entry| found.push(entry.is_some().into()))?;
    ctx.reply_integers(found.into_iter());
    Ok(())
}

pub fn pop(ctx: &Ctx, args: &[Str]) -> Result<()> {
    let count = pop_count(&args[1..])?;
    let popped = write(ctx, &args[0], Target::existing(Kind::Set), [].iter(), |set, effects| {
        let popped = Sample::draw(set, count.unwrap_or(1))?;
        let members = || popped.iter().map(|(member, _)| member);
        members().try_for_each(|member| set.prepare(member))?;
        members().try_for_each(|member| set.remove(member).map(drop))?;
        if members().len() > 0 {
            effects.changed(EventClass::Set, c"spop");
            effects.replicate_as(c"SSREM", members());
        }
        Ok(popped)
    })?;
    let mut members = popped.iter().map(|(member, _)| member);
    if count.is_some() {
        ctx.reply_set(members.len());
        members.for_each(|member| ctx.reply_bytes(member));
    } else {
        ctx.reply_bytes_or_nil(members.next());
    }
    Ok(())
}
