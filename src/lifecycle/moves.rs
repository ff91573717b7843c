//! The shards of a header that `MOVE` has taken to another database.
//!
//! Replicas get the native commands first, and this server then runs them without replicating. So
//! the two steps can part where they must: at the end of a transaction that has paused writes, the
//! server still replicates, but crashes if a native command runs there. The shards then move on the
//! next turn of the event loop, or when a command needs them, while writes stay paused.

use std::sync::Arc;

use super::Collection;
use super::registry::{self, Move};
use crate::codec::Bytes;
use crate::codec::number::decimal;
use crate::collections::Header;
use crate::error::Result;
use crate::layouts::Old;
use crate::server::{Ctx, Db, Mode, Place, Store, Str, log_warning};
use crate::table::CollectionId;

/// Replicates the move of a header's shards, which [`catch_up`] then makes here.
pub fn announce(ctx: &Ctx, header: &Header, from: Db, to: Db) {
    if from == to {
        return;
    }
    let mut names = shard_names(header);
    names.extend(take_old_along(ctx, header, to).unwrap_or_default());
    if names.is_empty() {
        return;
    }
    // A copy that was restored there and never got its header would pass for the shard.
    ctx.in_db(to, |ctx| ctx.replicate(c"DEL", &names));
    ctx.in_db(from, |ctx| {
        names.iter().for_each(|name| ctx.replicate(c"MOVE", [name, &decimal(to.0)]));
    });
    registry::lock().moves.push(Move { owner: header.stem.id(), names, from, to });
}

fn shard_names(header: &Header) -> Vec<Bytes> {
    header.shards().map(|shard| header.stem.shard(shard)).collect()
}

/// In a repack one shard is a header itself. Returns the names of its own shards, and records that
/// they are seen to.
fn take_old_along(ctx: &Ctx, header: &Header, to: Db) -> Option<Vec<Bytes>> {
    header.old().filter(|old| old.is_sharded)?;
    let name = header.stem.shard(Old::SHARD);
    let (_, old) = holders(ctx, &name).next()?;
    let header = old.header().ok()?;
    let mut registry = registry::lock();
    registry.departures.remove(&old.serial);
    registry.place(&old, Place { db: to, name: &name }, &header);
    Some(shard_names(&header))
}

/// The headers of this name, in any database.
pub fn holders(ctx: &Ctx, name: &[u8]) -> impl Iterator<Item = (Db, Arc<Collection>)> {
    let name = Str::new(name);
    let look = move |db| ctx.in_db(db, |ctx| Some((db, ctx.open(&name, Mode::Peek).value()?)));
    (0..).map(Db).map_while(look).flatten()
}

/// Makes the moves that replicas have been told of: those of one collection, or all.
pub fn catch_up(ctx: &Ctx, owner: Option<CollectionId>) {
    let is_due = |planned: &mut Move| owner.is_none_or(|owner| owner == planned.owner);
    let due: Vec<_> = registry::lock().moves.extract_if(.., is_due).collect();
    for Move { names, from, to, .. } in due {
        ctx.in_db(to, |ctx| names.iter().for_each(|name| _ = ctx.delete(name)));
        let move_all = |ctx: &Ctx| -> Result<()> {
            names.iter().try_for_each(|name| ctx.call(c"MOVE", &[name, &decimal(to.0)]).map(drop))
        };
        if let Some(Err(error)) = ctx.in_db(from, move_all) {
            let db = from.0;
            log_warning(format_args!("a moved collection's shards stay in database {db}: {error}"));
        }
    }
}
