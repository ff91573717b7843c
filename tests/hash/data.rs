//! The data sets that these tests store.

use std::ops::Range;

use testkit::fastrand::Rng;
use testkit::{Client, Entries, any_bytes, args, entries_of};

/// Ids with a short value, which share blocks.
pub fn ids(range: Range<u64>) -> Entries {
    entries_of(range, |id| (id, id * 7))
}

/// Text fields, which are placed by their checksum.
pub fn names(range: Range<u64>) -> Entries {
    entries_of(range, |id| (format!("user-{id}@example.org"), id))
}

/// About `count` entries of every shape, long ones among them.
pub fn mixed(count: u64, seed: u64) -> Entries {
    let mut rng = Rng::with_seed(seed);
    entries_of(0..count, |id| {
        let field = match id % 4 {
            0 => any_bytes(&mut rng),
            1 => format!("name:{id}").into_bytes(),
            _ => id.to_string().into_bytes(),
        };
        (field, any_bytes(&mut rng))
    })
}

pub fn store(client: &mut Client, key: &str, entries: &Entries) {
    client.in_batches(("SHSET", key), entries);
}

/// Grows, rewrites and shrinks `key` with every write command, and keeps `model` in step.
pub fn churn(client: &mut Client, key: &str, model: &mut Entries, seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let fresh = mixed(4000, seed);
    store(client, key, &fresh);
    model.extend(fresh);

    let doomed: Vec<_> = model.extract_if(.., |_, _| rng.u32(..4) > 0).collect();
    client.in_batches(("SHDEL", key), doomed.iter().map(|(field, _)| field));

    for round in 0..50 {
        let (count, sum) = (format!("count:{}", round % 7), format!("sum:{}", round % 5));
        let (field, value) = (any_bytes(&mut rng), any_bytes(&mut rng));
        let replies = client.pipeline([
            args!["SHINCRBY", key, count, rng.i32(..)],
            args!["SHINCRBYFLOAT", key, sum, rng.f64()],
            args!["SHSETNX", key, field, value],
        ]);
        model.insert(count.into_bytes(), replies[0].int().to_string().into_bytes());
        model.insert(sum.into_bytes(), replies[1].bytes().to_vec());
        model.entry(field).or_insert(value);
    }
}
