//! `SHGC`: freeing the shards that no header on this server accounts for.

use super::budget::Budget;
use super::jobs::{self, Job};
use super::{cluster, registry};
use crate::error::Result;
use crate::server::{Ctx, KeyspaceScan, Right, Store, Str};
use crate::table::{RESERVED_PREFIX, ShardId, Stem};

#[derive(Default)]
struct Collect {
    scan: KeyspaceScan,
    freed: i64,
}

/// Replies with the number of shards that it freed.
pub fn collect_orphans(ctx: &Ctx) -> Result<()> {
    // Redis 7.0 cannot keep a module's command to administrators.
    let every_shard = Str::new(&[RESERVED_PREFIX, b"*"].concat());
    ctx.rights(&ctx.caller()).check(&every_shard, Right::Write)?;
    // It opens keys of any slot, which is safe only outside a command.
    jobs::start(ctx, Collect::default())
}

impl Job for Collect {
    fn run(&mut self, ctx: &Ctx, budget: &Budget) -> Result<bool> {
        if !jobs::may_write(ctx)? {
            return Ok(false);
        }
        let mut free = |ctx: &Ctx, name: &Str| {
            if is_orphan(ctx, name) && ctx.delete(name) {
                ctx.replicate(c"DEL", [&**name]);
                self.freed += 1;
            }
        };
        budget.repeat(|| Ok(!self.scan.next(ctx, &mut free)))
    }

    fn reply(&self, ctx: &Ctx) {
        ctx.reply_integer(self.freed);
    }
}

/// In a slot that is migrating, a shard's header may be on the other node.
fn is_orphan(ctx: &Ctx, name: &[u8]) -> bool {
    Stem::split(name).is_some_and(|(stem, rest)| {
        let is_owned = registry::lock().is_claimed_in(stem.id(), ctx.db());
        !is_owned && ShardId::parse(rest).is_some() && cluster::check_whole(ctx, &stem).is_ok()
    })
}
