//! An evicted shard takes its own entries with it, and the header stops counting them.

use super::{access, departures, registry, steps};
use crate::counters::EVICTED_SHARDS;
use crate::server::{Ctx, EventClass, Str};
use crate::table::{ShardId, Stem};

pub fn evicted(ctx: &Ctx, name: &[u8]) {
    if let Some(record) = write_off(ctx, name) {
        EVICTED_SHARDS.add(1);
        if ctx.is_primary() {
            steps::replicate_lost(ctx, name);
            // A header whose name is not known is removed in the background instead.
            if let Some(key) = &record.name {
                _ = access::tend(ctx, &Str::new(key), &record.collection, |header, effects| {
                    remove_if_empty(header.is_empty(), effects);
                    Ok(())
                });
            }
        }
    }
    departures::hurry();
}

pub fn remove_if_empty(is_empty: bool, effects: &mut super::Effects) {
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
