//! Freeing the shards of a deleted collection.
//!
//! What cannot be freed at once goes into a tombstone. That is a key in the collection's slot, so
//! it survives restarts, failovers and slot migrations, as module memory would not.

use super::budget::Budget;
use super::registry::{self, Departure};
use super::{Collection, Effects, access, cluster, steps};
use crate::collections::{Body, Header};
use crate::error::Result;
use crate::server::{Ctx, Store, Str};
use crate::table::{Extent, ShardId, Stem};

/// The shards in one replicated `DEL`.
const BATCH: u32 = 64;

pub fn tombstone_name(stem: &Stem) -> Str {
    Str::new(&stem.name("dead"))
}

/// How much of a deleted collection is freed at once.
pub enum Pace<'a> {
    Later,
    Within(&'a Budget),
    /// Past the budget too, for as long as shards are found.
    Urgent(&'a Budget),
}

pub fn bury(ctx: &Ctx, departure: &Departure, pace: Pace) -> Result<()> {
    let header = departure.collection.header()?;
    cluster::check_same_slot(ctx, &header.stem, &departure.name)?;
    let mut extents = header.extents();
    extents.retain(|extent| extent.shards > 0);
    if let Pace::Within(budget) | Pace::Urgent(budget) = pace
        && !extents.is_empty()
        && cluster::check_whole(ctx, &header.stem).is_ok()
    {
        free(ctx, &header.stem, &mut extents, |found_any| {
            found_any && matches!(pace, Pace::Urgent(_)) || !budget.is_spent()
        });
    }
    if !extents.is_empty() {
        let (tombstone, name) = (header.tombstone(extents), tombstone_name(&header.stem));
        steps::replicate_put(ctx, &name, &tombstone.to_bytes());
        access::install(ctx, &name, &Collection::new(tombstone, false))?;
    }
    Ok(())
}

/// Works a tombstone off for one slice. If it stands for a second copy of a header that lives on,
/// as a broken `MIGRATE` leaves one, it goes and frees nothing.
pub fn resume(ctx: &Ctx, header: &mut Header, effects: &mut Effects, budget: &Budget) {
    if let Body::Tombstone(extents) = &mut header.body {
        if registry::lock().is_live(header.stem.id()) {
            extents.clear();
        }
        free(ctx, &header.stem, extents, |_| !budget.is_spent());
    }
    if header.is_empty() {
        effects.replicate_as::<&[u8]>(c"DEL", []);
    } else {
        effects.replicate_as(steps::COMMAND, [steps::PUT.to_bytes(), &header.to_bytes()]);
    }
}

/// Deletes shards from the end of `extents`, a batch at least, while `goes_on` says so. That is
/// told whether the last batch found any.
pub fn free(ctx: &Ctx, stem: &Stem, extents: &mut Vec<Extent>, goes_on: impl Fn(bool) -> bool) {
    let mut tried = 0;
    while let Some(Extent { series, shards }) = extents.last_mut() {
        let first = shards.saturating_sub(BATCH);
        let names = (first..*shards).map(|index| stem.shard(ShardId { series: *series, index }));
        let deleted: Vec<_> = names.filter(|name| ctx.delete(name)).collect();
        if !deleted.is_empty() {
            ctx.replicate(c"DEL", &deleted);
        }
        tried += std::mem::replace(shards, first) - first;
        extents.pop_if(|extent| extent.shards == 0);
        if tried >= BATCH && !goes_on(!deleted.is_empty()) {
            return;
        }
    }
}
