//! An evicted shard takes its own entries with it, and the header stops counting them.

use super::{Effects, access, departures, registry, steps};
use crate::counters::EVICTED_SHARDS;
use crate::layouts::Old;
use crate::server::{Ctx, EventClass, Str};
use crate::table::{ShardId, Stem};

pub fn evicted(ctx: &Ctx, name: &[u8]) {
    // The plain key of a migrating sorted set counts as its old value, and so takes the whole set.
    let drained_by = registry::lock().sorted_set_tied_to(ctx.db(), name);
    let old_value = drained_by.map(|stem| stem.shard(Old::SHARD));
    if lose(ctx, old_value.as_deref().unwrap_or(name)) {
        EVICTED_SHARDS.add(1);
    }
    departures::hurry();
}

/// Writes off a key that is gone, here and on replicas, and says whether it was a shard.
pub fn lose(ctx: &Ctx, name: &[u8]) -> bool {
    let Some(record) = write_off(ctx, name) else {
        return false;
    };
    if ctx.is_primary() {
        steps::replicate_lost(ctx, name);
        // A header whose name is not known is removed in the background instead.
        if let Some(key) = &record.name {
            let is_removed =
                access::tend(ctx, &Str::new(key), &record.collection, |header, effects| {
                    remove_if_empty(header.is_empty(), effects);
                    Ok(header.is_empty())
                });
            // A collection that is being repacked is itself a shard.
            if is_removed == Ok(Some(true)) {
                lose(ctx, key);
            }
        }
    }
    true
}

pub fn remove_if_empty(is_empty: bool, effects: &mut Effects) {
    if is_empty {
        effects.replicate_as::<&[u8]>(c"DEL", []);
        effects.announce(EventClass::Evicted, c"evicted");
    }
}

/// Writes off the shard of this name, if it is one, and returns its collection.
pub fn write_off(ctx: &Ctx, name: &[u8]) -> Option<registry::Record> {
    let (stem, shard) = Stem::split(name)?;
    let shard = ShardId::parse(shard)?;
    let record = registry::lock()
        .find(stem.id())
        .filter(|record| record.home.is_none_or(|home| home == ctx.db()))?;
    let mut header = record.collection.header().ok().filter(|header| header.stem == stem)?;
    header.write_off(shard);
    registry::lock().schedule(&record.collection, header.due());
    drop(header);
    // While its name is not known, no client has read it under that name.
    if let Some(key) = &record.name {
        ctx.signal(&Str::new(key));
    }
    Some(record)
}
