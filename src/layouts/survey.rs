//! Checking a layout against a sample of the data that is there.

use super::walk::{kind_of, scan_keyspace};
use super::{Layout, Plain, Purpose, Ration};
use crate::error::{Error, Quoted, Result};
use crate::server::{Ctx, KeyKind, Right, Rights};

/// The sample's bounds, which keep it short on any keyspace.
const MOST_SEARCHED: u64 = 20_000;
const MOST_KEYS: usize = 64;
const MOST_FIELDS: usize = 31;
const SEARCH_STEP: u64 = 200;

pub fn check_sample(ctx: &Ctx, layout: &Layout, rights: &Rights) -> Result<()> {
    let mut keys = Vec::new();
    if let Some(total) = layout.listed_keys() {
        keys.extend(
            (0..total)
                .step_by(total.div_ceil(MOST_KEYS as u64 / 2) as usize)
                .map(|index| layout.listed_key(index)),
        );
        keys.extend(layout.keys_past_the_end());
        keys.retain(|key| kind_of(ctx, key) != KeyKind::Absent);
    }
    let plain = Plain::new(ctx, layout, rights, Purpose::Read);
    if let Some(key) = layout.only_key() {
        let is_there = plain.open(key, Right::Read)?.is_some();
        return if is_there || keys.is_empty() { Ok(()) } else { Err(Error::WrongType) };
    }
    let (mut cursor, pattern) = (0, layout.pattern());
    for _ in 0..MOST_SEARCHED / SEARCH_STEP {
        let (found, next) = scan_keyspace(ctx, cursor, SEARCH_STEP, Some(&pattern))?;
        keys.extend(found.into_iter().filter(|key| layout.names(key)).take(MOST_KEYS));
        cursor = next;
        if cursor == 0 || keys.len() >= MOST_KEYS {
            break;
        }
    }

    let (own, others): (Vec<_>, Vec<_>) =
        keys.iter().partition(|key| kind_of(ctx, key) == layout.key_kind());
    if layout.key_kind() == KeyKind::Hash {
        own.iter().try_for_each(|key| check_fields(&plain, key))?;
    }
    // Keys of other types are left alone, unless they look like the data in another layout.
    let (rival, name) = if layout.key_kind() == KeyKind::Hash {
        (KeyKind::String, "string")
    } else {
        (KeyKind::Hash, "hash")
    };
    let rivals: Vec<_> = others.into_iter().filter(|key| kind_of(ctx, key) == rival).collect();
    match rivals.first() {
        Some(key) if own.is_empty() => Err(Error::OtherLayout(Quoted::new(key), name)),
        _ => Ok(()),
    }
}

/// Fails if one of the first fields of a hash belongs elsewhere. Long values make them fewer.
fn check_fields(plain: &Plain, key: &[u8]) -> Result<()> {
    let (mut ration, mut cursor, mut seen) = (Ration::default(), 0, 0);
    while seen < MOST_FIELDS && !ration.is_spent() {
        let (found, next) = plain.read(key, cursor, ration.start_batch())?;
        for one in &found {
            one.checked_field(key)?;
            ration.take(one.size());
        }
        if next == 0 {
            break;
        }
        (cursor, seen) = (next, seen + found.len().max(1));
    }
    Ok(())
}
