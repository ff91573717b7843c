//! What keys take in the server's memory: real ones, and shards that are only imagined.

use crate::codec::number;
use crate::server::memory::{Fields, Memory};
use crate::server::{Ctx, KeyKind, allocated};
use crate::table::Limits;

/// A shard's name, its object and its entry in the keyspace.
const PER_KEY: usize = 90;
/// A hash table's entry and bucket, and the header of its field.
const PER_LOOSE_FIELD: usize = 32;

/// A key's share of the keyspace's buckets, which `MEMORY USAGE` leaves out.
const PER_BUCKET: usize = 15;

/// What a key with this many entries adds to `used_memory`. `None` if the server does not say.
pub fn of_key(ctx: &Ctx, key: &[u8], kind: KeyKind, entries: u64) -> Option<u64> {
    let mut bytes =
        ctx.call(c"MEMORY", &[b"USAGE", key, b"SAMPLES", b"500"]).ok()?.integer()? as usize;
    // These servers leave out a listpack's rounding, and count a list node for each field of a
    // hash table, though most have none.
    if kind == KeyKind::Hash && ((8, 6)..(9, 0)).contains(&ctx.version()) {
        let is_table = ctx.call(c"OBJECT", &[b"ENCODING", key]).ok()?.bytes()? == b"hashtable";
        bytes = if is_table {
            bytes.saturating_sub(entries as usize * 18)
        } else {
            mean_allocated(bytes)
        };
    }
    Some((bytes + PER_BUCKET) as u64)
}

pub fn of_shards(shards: &Memory, limits: Limits) -> u64 {
    shards.0.borrow().values().map(|fields| (PER_KEY + of_shard(fields, limits)) as u64).sum()
}

fn of_shard(fields: &Fields, limits: Limits) -> usize {
    let strings = || fields.iter().flat_map(|(name, value)| [name, value]);
    if fields.len() <= limits.max_fields() as usize
        && strings().all(|string| string.len() <= limits.max_value())
    {
        // Which sizes a sample's shards happen to hit says nothing about the whole.
        return mean_allocated(7 + strings().map(|string| in_listpack(string)).sum::<usize>());
    }
    fields
        .iter()
        .map(|(name, value)| PER_LOOSE_FIELD + name.len() + allocated(value.len() + 4))
        .sum()
}

fn in_listpack(string: &[u8]) -> usize {
    match number::parse(string) {
        Some(0..128) => 2,
        Some(-4096..4096) => 3,
        Some(-32_768..32_768) => 4,
        Some(-8_388_608..8_388_608) => 5,
        Some(-2_147_483_648..2_147_483_648) => 6,
        Some(_) => 10,
        None => string.len() + if string.len() < 64 { 2 } else { 4 },
    }
}

fn mean_allocated(bytes: usize) -> usize {
    bytes + bytes * 9 / 100
}
