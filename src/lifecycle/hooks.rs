//! What the server's callbacks and events lead to.

use std::ffi::CStr;
use std::sync::Arc;

use super::{Collection, background, departures, eviction, registry, settings, steps, transfer};
use crate::collections::FORMAT_VERSION;
use crate::counters::{EVICTED_SHARDS, EXPIRED_ENTRIES, MERGES, RUNNING_MIGRATIONS, SPLITS};
use crate::error::Result;
use crate::server::{Ctx, DataType, Db, Events, Place};

impl DataType for Collection {
    const NAME: &'static CStr = c"shardhash";
    const VERSION: u32 = FORMAT_VERSION;
    const REWRITE: (&'static CStr, &'static CStr) = (steps::COMMAND, steps::PUT);

    fn to_bytes(&self) -> Vec<u8> {
        self.header().map(|header| header.to_bytes()).unwrap_or_default()
    }

    fn load(ctx: &Ctx, place: Place, bytes: &[u8]) -> Result<Arc<Self>> {
        transfer::load(ctx, place, bytes)
    }

    fn copy(self: &Arc<Self>, ctx: &Ctx, from: Place, to: Place) -> Result<Arc<Self>> {
        transfer::copy(ctx, self, from, to)
    }

    fn memory(&self) -> usize {
        size_of::<Self>() + self.header().map_or(0, |header| header.heap_bytes())
    }

    fn saved(&self, ctx: &Ctx) {
        self.last_save.note(ctx);
    }

    fn unlinked(self: &Arc<Self>, ctx: &Ctx, place: Place) {
        if departures::leave(ctx, self, place) {
            ctx.ask_for_safe_point::<Hooks>();
        }
    }

    fn freed(&self) {
        departures::freed(self);
    }
}

pub struct Hooks;

impl Events for Hooks {
    fn evicted(ctx: &Ctx, name: &[u8]) {
        eviction::evicted(ctx, name);
    }

    fn safe_point(ctx: &Ctx) {
        // Under a pause, this server has yet to make the moves that it has just replicated.
        if departures::settle_recent(ctx) && ctx.is_paused() {
            background::wake(ctx);
        }
    }

    fn flushing(ctx: &Ctx, db: Option<Db>) {
        departures::follow_moves(ctx);
        registry::lock().flush(db);
    }

    fn swapped(first: Db, second: Db) {
        registry::lock().swap(first, second);
    }

    fn config_changed() {
        settings::forget();
    }

    fn cron(ctx: &Ctx) {
        registry::lock().last_loaded = None;
        background::wake(ctx);
    }

    fn info() -> Vec<(&'static CStr, u64)> {
        let registry = registry::lock();
        vec![
            (c"collections", registry.collections()),
            (c"splits", SPLITS.get()),
            (c"merges", MERGES.get()),
            (c"expired_entries", EXPIRED_ENTRIES.get()),
            (c"evicted_shards", EVICTED_SHARDS.get()),
            (c"pending_deletions", registry.pending_deletions()),
            (c"running_migrations", RUNNING_MIGRATIONS.get()),
        ]
    }
}
