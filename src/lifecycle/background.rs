//! Work between commands, in slices of about a millisecond.
//!
//! The server's own tick asks whether anything is due, so an idle module has no timer running.

use std::cell::{Cell, RefCell};

use super::budget::{Budget, SLICE};
use super::collection::Serial;
use super::reclaim::Sweep;
use super::registry::{self, Record};
use super::{access, burial, cluster, departures, eviction, jobs};
use crate::server::{Ctx, KeyspaceScan, Mode, Str};

/// Milliseconds until work that failed, as in a migrating slot, is tried again.
const RETRY_AFTER: u64 = 500;

thread_local! {
    static IS_ARMED: Cell<bool> = const { Cell::new(false) };
    static SWEEP: RefCell<Option<(Serial, Sweep)>> = const { RefCell::new(None) };
    static SEARCH: RefCell<Option<KeyspaceScan>> = const { RefCell::new(None) };
}

/// Whether the module may write of its own accord.
fn may_write(ctx: &Ctx) -> bool {
    ctx.is_primary() && !ctx.is_paused()
}

/// Has a slice run soon if there is work.
pub fn wake(ctx: &Ctx) {
    if IS_ARMED.get() {
        return;
    }
    let (now, may_write, is_loading) = (ctx.now(), may_write(ctx), ctx.is_loading());
    let registry = registry::lock();
    let has_departures = !registry.departures.is_empty() && !is_loading;
    let has_work = !registry.wanted.is_empty() || registry.next_due(now).is_some();
    let has_moves = !registry.moves.is_empty();
    drop(registry);
    if jobs::any() || has_moves || may_write && has_work || has_departures && !ctx.is_paused() {
        IS_ARMED.set(true);
        ctx.soon(slice);
    }
}

fn slice(ctx: &Ctx) {
    IS_ARMED.set(false);
    departures::settle(ctx);
    let budget = Budget::new(SLICE);
    // Each kind of work makes some progress, even where another has spent the budget.
    if may_write(ctx) {
        let next_due = || registry::lock().next_due(ctx.now());
        while let Some(record) = next_due() {
            tend(ctx, &record, &budget);
            if budget.is_spent() {
                break;
            }
        }
        search(ctx, &budget);
    }
    jobs::run(ctx, &budget);
    departures::settle(ctx);
    wake(ctx);
}

/// Works on one header that is due. It stays due while it has work left.
fn tend(ctx: &Ctx, record: &Record, budget: &Budget) {
    let collection = &record.collection;
    let (Some(db), Some(name)) = (record.home, &record.name) else {
        let mut registry = registry::lock();
        registry.unschedule(collection);
        registry.wanted.insert(collection.serial);
        return;
    };
    let resumed = SWEEP.take().filter(|(serial, _)| *serial == collection.serial);
    let mut sweep = resumed.map_or_else(|| Sweep::new(ctx.now()), |(_, sweep)| sweep);
    let has_ended = ctx.in_db(db, |ctx| {
        let has_ended = access::tend(ctx, &Str::new(name), collection, |header, effects| {
            cluster::check_whole(ctx, &header.stem)?;
            if collection.is_tombstone {
                burial::resume(ctx, header, effects, budget);
                return Ok(header.is_empty());
            }
            eviction::remove_if_empty(header.is_empty(), effects);
            sweep.run(ctx, header, effects, budget)
        });
        if matches!(has_ended, Ok(Some(_))) && collection.header()?.is_empty() {
            eviction::lose(ctx, name);
        }
        has_ended
    });
    let rest = match has_ended {
        Some(Ok(Some(false))) => return SWEEP.set(Some((collection.serial, sweep))),
        Some(Ok(Some(true))) => sweep.rest(),
        _ => RETRY_AFTER,
    };
    let due = collection.header().ok().and_then(|header| header.due());
    let earliest = ctx.now() + rest;
    registry::lock().postpone(collection, due, earliest);
}

/// Scans the keyspace for renamed headers that have work due. Opening one tells the registry its
/// name. The server would name the target of `RENAME` only to a subscriber to generic events.
fn search(ctx: &Ctx, budget: &Budget) {
    let mut scan = SEARCH.take().unwrap_or_default();
    let mut meet = |ctx: &Ctx, name: &Str| _ = access::open(ctx, name, Mode::Peek);
    while !registry::lock().wanted.is_empty() {
        if !scan.next(ctx, &mut meet) {
            // The server hides the keys of a slot that it is importing.
            return registry::lock().defer_wanted(ctx.now() + RETRY_AFTER);
        }
        if budget.is_spent() {
            return SEARCH.set(Some(scan));
        }
    }
}
