//! `COPY` and `RESTORE` of a header: no two headers share a shard.

use std::cell::Cell;
use std::sync::Arc;

use super::{Collection, burial, cluster, departures, registry, steps};
use crate::codec::number::decimal;
use crate::collections::{Header, Secret};
use crate::error::{Error, Result};
use crate::server::{Ctx, Db, Mode, Place, Str};
use crate::table::{CollectionId, Tag};

thread_local! {
    /// The target and the identity that the primary chose for the `COPY` that it replays next.
    static NEXT_COPY: Cell<Option<(Box<[u8]>, Secret)>> = const { Cell::new(None) };
}

pub fn expect_copy(name: &[u8], secret: Secret) {
    NEXT_COPY.set(Some((name.into(), secret)));
}

pub fn copy(
    ctx: &Ctx,
    original: &Arc<Collection>,
    from: Place,
    to: Place,
) -> Result<Arc<Collection>> {
    departures::arrive(ctx, original, from)?;
    let header = original.header()?;
    header.kind().ok_or(Error::WrongType)?;
    if header.link.is_some() {
        return Err(Error::CopyOfView);
    }
    let replayed =
        NEXT_COPY.take().filter(|(name, _)| **name == *to.name).map(|(_, secret)| secret);
    let secret = replayed.unwrap_or_else(|| Secret(ctx.random_bytes()));
    let twin = header.twin(secret, Tag::of_key(to.name))?;
    if replayed.is_none() {
        cluster::check_whole(ctx, &header.stem)?;
        let target = decimal(to.db.0);
        let copy_all = |ctx: &Ctx| {
            for shard in header.shards() {
                let (source, copy) = (header.stem.shard(shard), twin.stem.shard(shard));
                let arguments = [&*source, &copy, b"DB", &target];
                if ctx.call(c"COPY", &arguments)?.integer() == Some(1) {
                    ctx.replicate(c"COPY", arguments);
                }
            }
            steps::replicate_copy(ctx, to.name, secret);
            Ok(())
        };
        if let Some(Err(error)) = ctx.in_db(from.db, copy_all) {
            ctx.in_db(to.db, |ctx| burial::free(ctx, &twin.stem, &mut twin.extents(), |_| true));
            return Err(error);
        }
    }
    let twin = Collection::new(twin, replayed.is_none() && !ctx.is_primary());
    departures::arrive(ctx, &twin, to)?;
    Ok(twin)
}

/// Takes in a header from an RDB file or `RESTORE`.
pub fn load(ctx: &Ctx, place: Place, bytes: &[u8]) -> Result<Arc<Collection>> {
    let header = Header::from_bytes(bytes)?;
    if ctx.is_primary() {
        admit(ctx, place, &header, bytes)?;
    }
    let collection = Collection::new(header, false);
    let mut registry = registry::lock();
    registry.place(&collection, place, &*collection.header()?);
    registry.last_loaded = Some(collection.serial);
    Ok(collection)
}

/// Refuses a header whose shards are spoken for, unless it is the very header that its key holds.
/// So a stale or second header can neither misread nor free another's shards.
fn admit(ctx: &Ctx, place: Place, header: &Header, bytes: &[u8]) -> Result<()> {
    let id = header.stem.id();
    if header.kind().is_none() {
        // It can do no harm to a live collection, and only a user of reserved names can add one.
        let is_at_home = *burial::tombstone_name(&header.stem) == *place.name;
        return is_at_home.then_some(()).ok_or(Error::MisplacedTombstone);
    }
    // It could never reach its shards, and would keep the true header from migrating here.
    cluster::check_same_slot(ctx, &header.stem, place.name)?;
    if !registry::lock().is_claimed(id) || is_just_deleted(place.db, id, bytes) {
        return Ok(());
    }
    let is_unchanged = |ctx: &Ctx| {
        let held = ctx.open(&Str::new(place.name), Mode::Peek).value::<Collection>();
        held.is_some_and(|held| {
            // Its shards must be here before it is replaced, if it has just been moved.
            departures::arrive(ctx, &held, place).is_ok()
                && held.header().is_ok_and(|held| held.to_bytes() == bytes)
        })
    };
    // A migration brings the true header. The claim is then of a copy that this node is dropping.
    let is_imported = |ctx: &Ctx| {
        let is_live = registry::lock().is_live(id);
        match is_live {
            true => cluster::is_foreign(ctx, &header.stem),
            false => cluster::check_whole(ctx, &header.stem).is_err(),
        }
    };
    match ctx.in_db(place.db, |ctx| is_unchanged(ctx) || is_imported(ctx)) {
        Some(true) => Ok(()),
        _ => Err(Error::LiveHeader),
    }
}

/// Whether this header was deleted earlier in the running transaction, and still has its shards.
fn is_just_deleted(db: Db, id: CollectionId, bytes: &[u8]) -> bool {
    let registry = registry::lock();
    registry.find(id).is_none()
        && registry.departures.values().any(|departure| {
            let is_same =
                || departure.collection.header().is_ok_and(|header| header.to_bytes() == bytes);
            departure.collection.serial.0 == id && departure.home == db && is_same()
        })
}
