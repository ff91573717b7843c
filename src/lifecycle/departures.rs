//! Headers that leave their keys, and how their shards follow.
//!
//! The server says that a header is unlinked, but not why. That shows when the command has ended:
//! a header that was freed is deleted, unless `MIGRATE` took it; one that lives on was renamed or
//! moved.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::budget::Budget;
use super::burial::Pace;
use super::registry::{self, Departure};
use super::{Collection, burial, cluster, moves};
use crate::error::{Error, Result};
use crate::server::{Ctx, Place};

/// How long the command that deletes a collection goes on freeing shards.
const FREE_FOR: Duration = Duration::from_millis(3);

thread_local! {
    static IS_PENDING: Cell<bool> = const { Cell::new(false) };
    static IS_EVICTING: Cell<bool> = const { Cell::new(false) };
}

/// Notes that a header has left `place`, and says whether this server must see to its shards.
pub fn leave(ctx: &Ctx, collection: &Arc<Collection>, place: Place) -> bool {
    collection.is_placed.store(false, Relaxed);
    let decides = ctx.is_primary() || collection.is_local;
    let is_migrated = decides && collection.last_save.is_by_migrate(ctx);
    let mut registry = registry::lock();
    let mut home = None;
    if let Some(record) = registry.get_mut(collection.serial) {
        record.name = None;
        home = record.home.take();
    }
    if decides {
        let home = registry.departures.get(&collection.serial).map(|earlier| earlier.home).or(home);
        let departure = Departure {
            collection: Arc::clone(collection),
            home: home.unwrap_or(place.db),
            db: place.db,
            name: place.name.into(),
            is_migrated,
            is_in_transaction: ctx.is_primary() && ctx.is_in_transaction(),
        };
        registry.departures.insert(collection.serial, departure);
        IS_PENDING.set(true);
    }
    decides
}

/// Notes that the server has freed a header. This may run on any thread.
pub fn freed(collection: &Collection) {
    collection.is_freed.store(true, Relaxed);
    let mut registry = registry::lock();
    let record = registry.remove(collection.serial);
    // A key that is loaded or restored after its deadline is freed straight away, never unlinked.
    if registry.last_loaded == Some(collection.serial)
        && let Some(registry::Record { collection, home: Some(db), name: Some(name) }) = record
    {
        let departure = Departure {
            collection,
            home: db,
            db,
            name,
            is_migrated: false,
            is_in_transaction: false,
        };
        registry.departures.insert(departure.collection.serial, departure);
    }
}

/// Notes that a header is at `place`, and brings its shards there if it was moved.
#[cold]
pub fn arrive(ctx: &Ctx, collection: &Arc<Collection>, place: Place) -> Result<()> {
    let header = collection.header()?;
    let must_wait =
        |departure: &Departure| departure.home != place.db && !departure.is_in_transaction;
    if ctx.is_paused() && registry::lock().departures.get(&collection.serial).is_some_and(must_wait)
    {
        return Err(Error::MoveIsPaused);
    }
    let departure = registry::lock().departures.remove(&collection.serial);
    registry::lock().place(collection, place, &header);
    cluster::check_same_slot(ctx, &header.stem, place.name)?;
    collection.is_placed.store(true, Relaxed);
    if let Some(departure) = departure {
        moves::announce(ctx, &header, departure.home, place.db);
    }
    // A tombstone may arrive where no native command can run. Moves are made before it frees any.
    if !collection.is_tombstone {
        moves::catch_up(ctx, Some(header.stem.id()));
    }
    Ok(())
}

/// Memory is short: shards are freed at once, or the server would evict unrelated keys.
pub fn hurry() {
    IS_EVICTING.set(IS_PENDING.get());
}

/// As `settle`, within the command in which headers left their keys. Says whether any did.
#[inline]
pub fn settle_recent(ctx: &Ctx) -> bool {
    let is_pending = IS_PENDING.replace(false);
    if is_pending && ctx.is_paused() {
        see_to(ctx, |departure| departure.is_in_transaction);
    } else if is_pending {
        settle(ctx);
    }
    is_pending
}

/// Sees to the shards of all departed headers. In a cluster, no command on keys may be running.
pub fn settle(ctx: &Ctx) {
    moves::catch_up(ctx, None);
    if !ctx.is_loading() && !ctx.is_paused() {
        see_to(ctx, |_| true);
    }
}

/// Moves the shards of moved headers, before their old database is flushed.
pub fn follow_moves(ctx: &Ctx) {
    departed(|departure| !departure.collection.is_freed.load(Relaxed))
        .for_each(|departure| follow(ctx, departure));
    moves::catch_up(ctx, None);
}

/// Takes departures off the list one by one, including those that arise meanwhile.
fn departed(is_wanted: impl Fn(&Departure) -> bool) -> impl Iterator<Item = Departure> {
    std::iter::from_fn(move || {
        let mut registry = registry::lock();
        Some(registry.departures.extract_if(.., |_, departure| is_wanted(departure)).next()?.1)
    })
}

fn see_to(ctx: &Ctx, is_wanted: impl Fn(&Departure) -> bool) {
    // Once the transaction that paused writes has ended, a native command would take away its leave
    // to replicate, and crash the server. So the slot is not probed, and a tombstone takes all.
    let may_call = !ctx.is_paused() || ctx.is_in_transaction();
    let budget = Budget::new(FREE_FOR);
    let is_evicting = IS_EVICTING.replace(false);
    for departure in departed(is_wanted) {
        let collection = &departure.collection;
        let Ok(stem) = collection.header().map(|header| header.stem) else {
            continue;
        };
        let decides = match ctx.is_primary() {
            true => !may_call || !cluster::is_foreign(ctx, &stem),
            false => collection.is_local,
        };
        if !decides {
            continue;
        }
        if !collection.is_freed.load(Relaxed) {
            follow(ctx, departure);
            if may_call {
                moves::catch_up(ctx, None);
            }
        } else if !departure.is_migrated && !has_successor(collection) {
            let pace = match may_call {
                false => Pace::Later,
                true if is_evicting || collection.is_local => Pace::Urgent(&budget),
                true => Pace::Within(&budget),
            };
            ctx.in_db(departure.home, |ctx| burial::bury(ctx, &departure, pace));
        }
    }
}

/// Whether the shards of a header that is gone are now another's to keep or to free.
fn has_successor(gone: &Collection) -> bool {
    let successor = registry::lock().find(gone.serial.0);
    successor.is_some_and(|record| gone.is_tombstone || !record.collection.is_tombstone)
}

/// A header that lives on has kept its name if it was moved, and its database if it was renamed.
fn follow(ctx: &Ctx, Departure { collection, home, db, name, .. }: Departure) {
    let moved_to = moves::holders(ctx, &name).find(|(_, found)| found.serial == collection.serial);
    let Ok(header) = collection.header() else {
        return;
    };
    let db = moved_to.as_ref().map_or(db, |(db, _)| *db);
    if cluster::check_same_slot(ctx, &header.stem, &name).is_ok() {
        moves::announce(ctx, &header, home, db);
    }
    let mut registry = registry::lock();
    if moved_to.is_some() {
        registry.place(&collection, Place { db, name: &name }, &header);
    } else if let Some(record) = registry.get_mut(collection.serial) {
        record.home = Some(db);
    }
}
