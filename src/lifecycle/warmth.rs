//! Keeps the shards of a sorted set as warm as its header.
//!
//! One evicted shard takes the whole set, so the ranks that nobody reads would cost a busy
//! leaderboard its life. Commands therefore touch the shards in turn, as many as the time since
//! the last touch calls for, and under LFU give them the header's count of uses.

use crate::collections::{Body, Header};
use crate::server::{Ctx, Mode, Str};
use crate::table::ShardId;

/// A round over all shards takes this long, half a tick of the LRU clock...
const ROUND_MILLISECONDS: u64 = 500;
/// ...or longer, where that would take more than about 2% of the server's time.
const SHARDS_PER_MILLISECOND: u64 = 50;
/// The most shards that one command touches: about a millisecond of work.
const MOST_TOUCHES: u64 = 2048;

/// Call it once for each command, while the server may evict.
pub fn share(ctx: &Ctx, key: &Str, header: &mut Header) {
    let Body::SortedSet(set) = &mut header.body else {
        return;
    };
    let (now, extents) = (ctx.now(), set.extents());
    let warmth = &mut set.warmth;
    if now != warmth.counted_at {
        (warmth.uses, warmth.counted_at) = (ctx.open(key, Mode::Peek).uses(), now);
    }
    ctx.pass_on_uses(warmth.uses);

    let shards: u64 = extents.iter().map(|extent| u64::from(extent.shards)).sum();
    let round = ROUND_MILLISECONDS.max(shards / SHARDS_PER_MILLISECOND);
    let due = now.abs_diff(warmth.touched_at).min(round) * shards / round;
    for _ in 0..due.min(MOST_TOUCHES) {
        (warmth.last, warmth.touched_at) = ((warmth.last + 1) % shards, now);
        let mut index = warmth.last;
        for extent in extents {
            if index < extent.shards.into() {
                let name =
                    header.stem.shard(ShardId { series: extent.series, index: index as u32 });
                ctx.open(&Str::new(&name), Mode::Quiet).set_uses(warmth.uses);
                break;
            }
            index -= u64::from(extent.shards);
        }
    }
}
