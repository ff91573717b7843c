//! What a table's shards would take in the server, reckoned from their contents.

use crate::codec::number;
use crate::server::memory::{Fields, Memory};
use crate::table::Limits;

/// A shard's name, its object and its entry in the keyspace.
const PER_KEY: usize = 90;
/// A hash table's entry and bucket, and the header of its field.
const PER_LOOSE_FIELD: usize = 32;

pub fn of_shards(shards: &Memory, limits: Limits) -> u64 {
    shards
        .0
        .borrow()
        .values()
        .map(|fields| (PER_KEY + of_shard(fields, limits)) as u64)
        .sum()
}

fn of_shard(fields: &Fields, limits: Limits) -> usize {
    let strings = || fields.iter().flat_map(|(name, value)| [name, value]);
    if fields.len() <= limits.max_fields() as usize
        && strings().all(|string| string.len() <= limits.max_value())
    {
        // The mean of the rounding: which sizes a sample's shards hit says nothing about the whole.
        return (7 + strings().map(|string| in_listpack(string)).sum::<usize>()) * 109 / 100;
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

/// jemalloc has four sizes for each power of two.
fn allocated(bytes: usize) -> usize {
    bytes.next_multiple_of((bytes.next_power_of_two() / 8).max(8))
}
