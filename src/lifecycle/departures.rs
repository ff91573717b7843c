//! Headers that leave their keys, and how their shards follow.
//!
//! The server says that a header is unlinked, but not why. That shows when the command has ended:
//! a header that was freed is deleted, unless `MIGRATE` took it; one that lives on was renamed or
//! moved.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use super::background::Budget;
use super::collection::Serial;
use super::registry::{self, Departure};
use super::{Collection, burial, cluster, transfer};
use crate::error::{Error, Result};
use crate::server::{Ctx, Db, Mode, Place, Str};

/// How long the command that deletes a collection goes on freeing shards.
const FREE_FOR: Duration = Duration::from_millis(3);

thread_local! {
    static IS_PENDING: Cell<bool> = const { Cell::new(false) };
    static IS_EVICTING: Cell<bool> = const { Cell::new(false) };
}

pub fn unix_micros() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_micros() as u64)
}

/// Whether `MIGRATE` is what unlinks this header: it was dumped since the running command or
/// transaction began, and a connection to another server is open. A wrong yes only leaves shards
/// for `SHGC`.
fn is_migrating(ctx: &Ctx, collection: &Collection) -> bool {
    let saved_at = collection.saved_at.load(Relaxed);
    saved_at > 0
        && ctx.info_number(c"server", c"server_time_usec").is_none_or(|began| saved_at >= began)
        && ctx.info_number(c"stats", c"migrate_cached_sockets") != Some(0)
}

/// Notes that a header has left `place`, and says whether this server must see to its shards.
pub fn leave(ctx: &Ctx, collection: &Arc<Collection>, place: Place) -> bool {
    collection.is_placed.store(false, Relaxed);
    let decides = ctx.is_primary() || collection.is_local;
    let is_migrated = decides && is_migrating(ctx, collection);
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
        let departure = Departure { collection, home: db, db, name, is_migrated: false };
        registry.departures.insert(departure.collection.serial, departure);
    }
}

/// Notes that a header is at `place`, and brings its shards there if it was moved.
#[cold]
pub fn arrive(ctx: &Ctx, collection: &Arc<Collection>, place: Place) -> Result<()> {
    let header = collection.header()?;
    let home = registry::lock().departures.get(&collection.serial).map(|departure| departure.home);
    if home.is_some_and(|home| home != place.db) && ctx.is_paused() {
        return Err(Error::MoveIsPaused);
    }
    let departure = registry::lock().departures.remove(&collection.serial);
    registry::lock().place(collection, place, header.due());
    cluster::check_same_slot(ctx, &header.stem, place.name)?;
    collection.is_placed.store(true, Relaxed);
    if let Some(departure) = departure {
        transfer::move_shards(ctx, &header, departure.home, place.db);
    }
    Ok(())
}

/// Memory is short: shards are freed at once, or the server would evict unrelated keys.
pub fn hurry() {
    IS_EVICTING.set(IS_PENDING.get());
}

/// As `settle`, at no cost if no header has left its key since the last call.
#[inline]
pub fn settle_recent(ctx: &Ctx) {
    if IS_PENDING.replace(false) {
        settle(ctx);
    }
}

/// Sees to the shards of all departed headers. In a cluster, no command on keys may be running.
pub fn settle(ctx: &Ctx) {
    // This holds for the transaction that paused writes too: a native command run from here would
    // end its leave to replicate, and crash the server.
    if ctx.is_loading() || ctx.is_paused() {
        return;
    }
    let budget = Budget::new(FREE_FOR);
    let is_urgent = IS_EVICTING.replace(false);
    for serial in departed(|_| true) {
        let Some(departure) = registry::lock().departures.remove(&serial) else {
            continue;
        };
        let collection = &departure.collection;
        let Ok(stem) = collection.header().map(|header| header.stem) else {
            continue;
        };
        let decides = match ctx.is_primary() {
            true => !cluster::is_foreign(ctx, &stem),
            false => collection.is_local,
        };
        if !decides {
            continue;
        }
        if !collection.is_freed.load(Relaxed) {
            follow(ctx, departure);
        } else if !departure.is_migrated && !has_successor(collection) {
            let is_urgent = is_urgent || collection.is_local;
            ctx.in_db(departure.home, |ctx| burial::bury(ctx, &departure, &budget, is_urgent));
        }
    }
}

/// Whether the shards of a header that is gone are now another's to keep or to free.
fn has_successor(gone: &Collection) -> bool {
    let successor = registry::lock().find(gone.serial.0);
    successor.is_some_and(|record| gone.is_tombstone || !record.collection.is_tombstone)
}

/// Moves the shards of moved headers, before their old database is flushed.
pub fn follow_moves(ctx: &Ctx) {
    for serial in departed(|departure| !departure.collection.is_freed.load(Relaxed)) {
        let departure = registry::lock().departures.remove(&serial);
        departure.into_iter().for_each(|departure| follow(ctx, departure));
    }
}

fn departed(keep: impl Fn(&Departure) -> bool) -> Vec<Serial> {
    let registry = registry::lock();
    registry
        .departures
        .iter()
        .filter(|(_, departure)| keep(departure))
        .map(|(serial, _)| *serial)
        .collect()
}

/// A header that lives on has kept its name if it was moved, and its database if it was renamed.
fn follow(ctx: &Ctx, Departure { collection, home, db, name, .. }: Departure) {
    let name = Str::new(&name);
    let is_here = |ctx: &Ctx| {
        ctx.open(&name, Mode::Peek)
            .value::<Collection>()
            .is_some_and(|found| found.serial == collection.serial)
    };
    let moved_to = (0..)
        .map_while(|db| Some((Db(db), ctx.in_db(Db(db), is_here)?)))
        .find(|(_, is_here)| *is_here);
    let Ok(header) = collection.header() else {
        return;
    };
    let db = moved_to.map_or(db, |(db, _)| db);
    if cluster::check_same_slot(ctx, &header.stem, &name).is_ok() {
        transfer::move_shards(ctx, &header, home, db);
    }
    let mut registry = registry::lock();
    if moved_to.is_some() {
        registry.place(&collection, Place { db, name: &name }, header.due());
    } else if let Some(record) = registry.get_mut(collection.serial) {
        record.home = Some(db);
    }
}
