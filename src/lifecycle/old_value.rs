//! The old value of a key that migrates in place, which lies under a reserved name meanwhile.

use super::{access, claim, cluster, edit, inspect, modify};
use crate::codec::Batch;
use crate::codec::number::decimal;
use crate::collections::{Header, Kind};
use crate::error::{Error, Quoted, Result};
use crate::layouts::{Flow, Old, Outside};
use crate::server::{Ctx, KeyKind, Mode, Str};
use crate::table::Stem;

pub fn name(stem: &Stem) -> Str {
    Str::new(&stem.shard(Old::SHARD))
}

/// Whether the header has an old value, and that is there with the right type.
pub fn exists(ctx: &Ctx, header: &Header) -> bool {
    let Some((old, kind)) = header.old().zip(header.kind()) else {
        return false;
    };
    let expected = if old.is_sharded { KeyKind::Other } else { kind.native() };
    ctx.open(&name(&header.stem), Mode::Quiet).kind() == expected
}

pub fn is_lost(ctx: &Ctx, header: &Header) -> bool {
    header.old().is_some_and(|old| old.exists && !old.may_expire) && !exists(ctx, header)
}

/// Once the old collection is drained, its absent key stands in as an empty native one.
pub fn is_repack(ctx: &Ctx, header: &Header) -> bool {
    header.old().is_some_and(|old| old.is_sharded) && exists(ctx, header)
}

/// For `SHCHECK`: the name of an old value that is lost. With `repairs` it is written off.
pub fn check(ctx: &Ctx, key: &Str, repairs: bool) -> Result<Option<Quoted>> {
    let lost = inspect(ctx, key, |header| {
        let header = header.filter(|header| is_lost(ctx, header));
        header
            .map(|header| cluster::check_here(ctx, &header.stem).map(|()| name(&header.stem)))
            .transpose()
    })?;
    if repairs && lost.is_some() {
        modify(ctx, key, None, |header, effects| {
            let header = header.ok_or(Error::CheckInterrupted)?;
            header.link.iter_mut().for_each(|link| link.write_off_old());
            effects.changed_quietly();
            edit::replicate(ctx, key, header, &Batch::default(), effects);
            Ok(())
        })?;
    }
    Ok(lost.map(|name| Quoted::new(&name)))
}

/// Moves the value of `key` to the reserved name, and puts a header that drains it in its place.
pub fn set_aside(ctx: &Ctx, key: &Str, kind: Kind, old: Old) -> Result<()> {
    let header = access::new_header(ctx, key, kind)?;
    cluster::check_whole(ctx, &header.stem)?;
    let name = name(&header.stem);
    keeping_ttl(ctx, key, || {
        ctx.write(c"RENAME", &[key, &name])?;
        claim::install(ctx, key, header, Outside::Old(old), Flow::Inward)?;
        ctx.write(c"PERSIST", &[&name]).map(drop)
    })
}

/// Puts the native value that has gathered all entries in its header's place.
pub fn put_back(ctx: &Ctx, key: &Str, stem: &Stem) -> Result<()> {
    keeping_ttl(ctx, key, || ctx.write(c"RENAME", &[&name(stem), key]).map(drop))
}

/// Gives `key` its TTL back after `replace` has given it another value.
fn keeping_ttl(ctx: &Ctx, key: &Str, replace: impl FnOnce() -> Result<()>) -> Result<()> {
    let expiry = ctx.open(key, Mode::Peek).expiry();
    replace()?;
    expiry.map_or(Ok(()), |time| ctx.write(c"PEXPIREAT", &[key, &decimal(time)]).map(drop))
}
