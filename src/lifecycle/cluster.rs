//! Whether all keys of a collection's slot are on this node.
//!
//! While a slot migrates key by key, a shard may be on either node. The module API does not say
//! so, but the server refuses a command on two absent keys exactly then, and for a slot that it
//! does not serve.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use crate::error::{Error, Result};
use crate::server::{Ctx, Route};
use crate::table::{Stem, Tag};

/// Fails unless this primary serves the whole slot.
pub fn check_whole(ctx: &Ctx, stem: &Stem) -> Result<()> {
    let probe = || ctx.route(c"EXISTS", &[&stem.name("x"), &stem.name("y")]);
    if ctx.is_cluster() && probe() != Route::Here {
        return Err(Error::SlotOpen);
    }
    Ok(())
}

/// As `check_whole`, for a command that replicas run too: they cannot tell.
#[inline]
pub fn check_here(ctx: &Ctx, stem: &Stem) -> Result<()> {
    if ctx.is_cluster() && ctx.is_primary() && !ctx.is_replay() {
        check_whole(ctx, stem)?;
    }
    Ok(())
}

/// Whether the slot is another node's alone. Its keys are here only while an atomic migration
/// brings them or the server drops them, and neither is this node's decision.
///
/// `MIGRATE` is the one command that runs in every slot that the node owns, exports or imports.
/// For a key that does not exist it connects to nothing.
pub fn is_foreign(ctx: &Ctx, stem: &Stem) -> bool {
    let arguments: [&[u8]; 6] = [b"", b"0", &stem.name("x"), b"0", b"1", b"COPY"];
    ctx.is_cluster() && ctx.route(c"MIGRATE", &arguments) == Route::Elsewhere
}

/// As `check_whole`, trusting an answer for a moment.
///
/// A write that slips through is still right, as it fails on any shard that has moved. Refusing
/// writes serves a `MIGRATE` that times out and leaves a key on both nodes: the two copies then
/// stay equal. No timeout is as short as this moment.
#[inline]
pub fn check_writable(ctx: &Ctx, stem: &Stem) -> Result<()> {
    const TRUSTED_FOR: Duration = Duration::from_micros(900);
    const TAGS: usize = 64;
    thread_local! {
        static CHECKED: RefCell<[Option<(Tag, Instant)>; TAGS]> = const { RefCell::new([None; TAGS]) };
    }
    if !ctx.is_cluster() {
        return Ok(());
    }
    let (tag, now) = (stem.tag(), Instant::now());
    let entry = tag.bytes().iter().fold(0, |sum, &byte| sum * 31 + usize::from(byte)) % TAGS;
    if !CHECKED.with_borrow(|checked| {
        checked[entry].is_some_and(|(known, at)| known == tag && now - at < TRUSTED_FOR)
    }) {
        check_whole(ctx, stem)?;
        CHECKED.with_borrow_mut(|checked| checked[entry] = Some((tag, now)));
    }
    Ok(())
}

/// Opening a key of another slot inside a command would corrupt the server's keyspace.
pub fn check_same_slot(ctx: &Ctx, stem: &Stem, name: &[u8]) -> Result<()> {
    if ctx.is_cluster() && Tag::of_key(name) != stem.tag() {
        Err(Error::ForeignSlot)
    } else {
        Ok(())
    }
}

/// Turns the error for a shard that is not here into `TRYAGAIN`, if its slot is migrating.
#[cold]
pub fn explain(ctx: &Ctx, stem: &Stem, error: Error) -> Error {
    let is_elsewhere = matches!(error, Error::MissingShard(_) | Error::Refused(_));
    if is_elsewhere && check_here(ctx, stem).is_err() {
        return Error::SlotOpen;
    }
    error
}
