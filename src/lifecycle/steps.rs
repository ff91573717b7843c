//! `SHAPPLY key step …`: what a primary has decided, as replicas and the log get it.
//!
//! | step | meaning |
//! |---|---|
//! | `PUT header` | `key` holds this header: a new collection, a tombstone, or a rewritten log's |
//! | `LIMITS limits` | the collection follows these limits from now on |
//! | `RECLAIM now shard…` | these shards drop the entries that had expired by `now` |
//! | `EDIT link change…` | a view or migration has this link, and its table takes these changes |
//! | `RELINK steps restarts` | a sorted set goes on with its repair, or with 1 starts it anew |
//! | `LOST` | `key` names a shard that was evicted |
//! | `MEND shard…` | these shards keep what is sound in them, and are counted anew |
//! | `COPYAS secret` | the identity of the copy that the next `COPY` makes under `key` |
//!
//! `key` is always in the collection's slot, since slot migration routes commands by their key.

use std::ffi::CStr;

use super::{Collection, access, check, edit, eviction, modify, reclaim, transfer};
use crate::codec::wire::Reader;
use crate::collections::{Header, Secret};
use crate::error::{Error, Result};
use crate::server::{Ctx, Store, Str};
use crate::table::Limits;

pub const COMMAND: &CStr = c"SHAPPLY";
pub const PUT: &CStr = c"PUT";
pub const RECLAIM: &CStr = c"RECLAIM";
pub const EDIT: &CStr = c"EDIT";
pub const MEND: &CStr = c"MEND";
pub const RELINK: &CStr = c"RELINK";
const LIMITS: &CStr = c"LIMITS";
const LOST: &CStr = c"LOST";
const COPY_AS: &CStr = c"COPYAS";

pub fn replicate_put(ctx: &Ctx, key: &[u8], header: &[u8]) {
    ctx.replicate(COMMAND, [key, PUT.to_bytes(), header]);
}

#[cold]
pub fn replicate_limits(ctx: &Ctx, key: &[u8], limits: Limits) {
    let mut bytes = Vec::new();
    limits.write(&mut bytes);
    ctx.replicate(COMMAND, [key, LIMITS.to_bytes(), &bytes]);
}

pub fn replicate_lost(ctx: &Ctx, shard: &[u8]) {
    ctx.replicate(COMMAND, [shard, LOST.to_bytes()]);
}

pub fn replicate_copy(ctx: &Ctx, key: &[u8], secret: Secret) {
    ctx.replicate(COMMAND, [key, COPY_AS.to_bytes(), &secret.0]);
}

/// Applies a step, and passes it on to this server's own log and replicas.
pub fn apply(ctx: &Ctx, key: &Str, step: &[u8], arguments: &[Str]) -> Result<()> {
    if !ctx.is_replay() {
        return Err(Error::Internal);
    }
    let is = |name: &CStr| step == name.to_bytes();
    match arguments {
        [header] if is(PUT) => {
            access::install(ctx, key, &Collection::new(Header::from_bytes(header)?, false))?;
            ctx.signal(key);
        }
        [limits] if is(LIMITS) => {
            let limits = Limits::read(&mut Reader(limits)).ok_or(Error::Syntax)?;
            modify(ctx, key, None, |header, _| {
                header.and_then(|header| header.body.table_mut()).ok_or(Error::WrongType)?.limits =
                    limits;
                Ok(())
            })?;
        }
        [now, shards @ ..] if is(RECLAIM) => return reclaim::replay(ctx, key, now, shards),
        [link, changes @ ..] if is(EDIT) => return edit::replay(ctx, key, link, changes),
        shards if is(MEND) => return check::shards::replay(ctx, key, shards),
        [steps, restarts] if is(RELINK) => return check::ranges::replay(ctx, key, steps, restarts),
        [] if is(LOST) => {
            // Redis 7.0 logs the shard's own deletion apart, so a log may end between the two.
            if eviction::write_off(ctx, key).is_some() {
                ctx.delete(key);
            }
        }
        [secret] if is(COPY_AS) => {
            transfer::expect_copy(key, Secret((**secret).try_into().map_err(|_| Error::Syntax)?));
        }
        _ => return Err(Error::Syntax),
    }
    ctx.replicate_verbatim();
    Ok(())
}
