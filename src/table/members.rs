//! Reading and changing one member of a set's compact shard, which is an array in a string.
//!
//! `None` means that the shard is not sound. It is returned before anything is changed.

use super::directory::Stats;
use super::shard::Shard;
use crate::codec::Field;
use crate::codec::array::{self, Addition, Array, Member, Size};
use crate::server::ShardKey;

#[inline]
pub fn fits(field: Field) -> bool {
    !matches!(field, Field::Text { packed, .. } if packed.len() > array::MAX_TEXT)
}

/// The array in `bytes`, if it has as many records as the header counts.
#[inline]
fn checked<B: AsRef<[u8]>>(bytes: B, stats: Stats) -> Option<Array<B>> {
    Array::read(bytes).filter(|array| array.size().records == stats.fields)
}

/// Passes the array of a shard that is not empty to `look`.
#[inline]
pub fn read<K: ShardKey, R>(shard: &Shard<K>, look: impl FnOnce(Array<&[u8]>) -> R) -> Option<R> {
    shard.key().read(|bytes| checked(bytes, shard.stats()).map(look))
}

/// `None` if `add` or `remove` would be.
pub fn verify<K: ShardKey>(shard: &Shard<K>) -> Option<()> {
    if shard.stats().fields == 0 { Some(()) } else { read(shard, |_| ()) }
}

#[inline]
pub fn contains<K: ShardKey>(shard: &Shard<K>, field: Field) -> Option<bool> {
    if shard.stats().fields == 0 || !fits(field) {
        return Some(false);
    }
    read(shard, |array| array.contains(shard.position.member(field)))
}

/// Adds a member that `fits`, and says whether it was there. If so, nothing changes.
#[inline(always)]
pub fn add<K: ShardKey>(shard: &mut Shard<K>, field: Field) -> Option<bool> {
    let (member, stats) = (shard.position.member(field), shard.stats());
    let size = if stats.fields == 0 {
        let mut writer = array::Writer::default();
        writer.push(member);
        let (bytes, size) = writer.finish();
        shard.key_mut().replace(&bytes);
        size
    } else {
        let add = |mut array: Array<&mut [u8]>| (array.add(member), array.size());
        match shard.key_mut().edit(|bytes| checked(bytes, stats).map(add))? {
            (Addition::WasThere, _) => return Some(true),
            (Addition::Made, size) => size,
            (Addition::Needs(size), _) => add_to_larger(shard.key_mut(), size, member)?,
        }
    };
    shard.count_member(size, true);
    Some(false)
}

#[cold]
fn add_to_larger(key: &mut impl ShardKey, size: Size, member: Member) -> Option<Size> {
    let mut bytes = resized(key, size);
    let mut array = Array::read(&mut bytes[..])?;
    array.add(member);
    let size = array.size();
    key.replace(&bytes);
    Some(size)
}

/// Says whether it was there.
#[inline]
pub fn remove<K: ShardKey>(shard: &mut Shard<K>, field: Field) -> Option<bool> {
    let stats = shard.stats();
    if stats.fields == 0 || !fits(field) {
        return Some(false);
    }
    let (member, key) = (shard.position.member(field), shard.key_mut());
    let (len, removed) = key.edit(|bytes| {
        let len = bytes.len();
        let mut array = checked(bytes, stats)?;
        Some((len, array.remove(member).then(|| array.size())))
    })?;
    let Some(size) = removed else {
        return Some(false);
    };
    // The margin keeps a member that comes and goes from copying the string each time.
    let roomy = Size { bytes: size.bytes + size.bytes / 8, ..size };
    if size.records == 0 {
        key.replace(&[]);
    } else if roomy.capacity() < len {
        key.replace(&resized(key, roomy));
    }
    shard.count_member(size, false);
    Some(true)
}

/// A copy of the string, with the capacity for `size`.
fn resized(key: &impl ShardKey, size: Size) -> Vec<u8> {
    let mut copy = vec![0; size.capacity()];
    key.read(|bytes| {
        let len = bytes.len().min(copy.len());
        copy[..len].copy_from_slice(&bytes[..len]);
    });
    copy
}
