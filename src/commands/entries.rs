//! What hash and set commands on single entries share.

use std::ffi::CStr;

use crate::collections::Kind;
use crate::error::Result;
use crate::lifecycle::{Target, read, write};
use crate::server::{Ctx, EventClass, Str};
use crate::table::Look;

/// Shows the entry of each field after the key.
#[inline]
pub fn look_up(ctx: &Ctx, args: &[Str], kind: Kind, look: Look) -> Result<()> {
    read(ctx, &args[0], kind, |entries| match &args[1..] {
        [field] => entries.get_each(&[field], look),
        fields => entries.get_each(&fields.iter().map(|field| &**field).collect::<Vec<_>>(), look),
    })
}

pub fn remove(
    ctx: &Ctx,
    args: &[Str],
    kind: Kind,
    (class, event): (EventClass, &'static CStr),
) -> Result<()> {
    let fields = args[1..].iter();
    let removed =
        write(ctx, &args[0], Target::existing(kind), fields.clone(), |entries, effects| {
            let removed = fields
                .clone()
                .map(|field| entries.remove(field).map(i64::from))
                .sum::<Result<_>>()?;
            if removed > 0 {
                effects.changed(class, event);
            }
            Ok(removed)
        })?;
    ctx.reply_integer(removed);
    Ok(())
}

pub fn exists(ctx: &Ctx, args: &[Str], kind: Kind) -> Result<()> {
    look_up(ctx, args, kind, &mut |found| ctx.reply_integer(found.is_some().into()))
}

pub fn len(ctx: &Ctx, args: &[Str], kind: Kind) -> Result<()> {
    ctx.reply_integer(read(ctx, &args[0], kind, |entries| entries.len())? as i64);
    Ok(())
}
