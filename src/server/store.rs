//! What the layers above need of a keyspace, so that they can be tested without a server.

use std::ops::Deref;

use arrayvec::ArrayVec;

use super::KeyKind;
use crate::error::Result;

pub trait Store {
    type Key<'a>: ShardKey
    where
        Self: 'a;

    /// Opens the hash or string `name`, which need not exist. `None` if the key has another type.
    fn shard(&self, name: &[u8], kind: KeyKind, writable: bool) -> Option<Self::Key<'_>>;

    /// As `shard` for each of at most `N` names. A store may overlap the lookups.
    fn shards<const N: usize>(
        &self,
        names: impl Iterator<Item = (impl Deref<Target = [u8]>, KeyKind)>,
        writable: bool,
    ) -> ArrayVec<Option<Self::Key<'_>>, N> {
        names.map(|(name, kind)| self.shard(&name, kind, writable)).collect()
    }

    /// Deletes the key `name`, whatever its type, and says whether it existed. It must not be open.
    fn delete(&self, name: &[u8]) -> bool;

    /// Visits the fields of the hash `name` without copying their values. It visits none if the
    /// server refuses, as a cluster does for an absent key whose slot is migrating.
    fn hash_fields(&self, name: &[u8], visit: &mut dyn FnMut(&[u8])) -> Result<()>;
}

/// A key that was opened as one of the two, and is used as that one only.
pub trait ShardKey: HashKey + StringKey {}
impl<K: HashKey + StringKey> ShardKey for K {}

/// An open string. An absent one has no bytes.
pub trait StringKey {
    fn read<R>(&self, look: impl FnOnce(&[u8]) -> R) -> R;
    /// Changes the bytes where they lie.
    fn edit<R>(&mut self, change: impl FnOnce(&mut [u8]) -> R) -> R;
    /// Makes the string anew, or for no bytes deletes it.
    fn replace(&mut self, bytes: &[u8]);
}

/// The length of a string with room for `bytes`. With the server's own header it fills one of the
/// allocator's size classes.
#[inline]
pub fn string_capacity(bytes: usize) -> usize {
    const STRING_HEADER: usize = 6;
    let needed = (bytes + STRING_HEADER).max(64);
    allocated(needed).next_multiple_of(16) - STRING_HEADER
}

/// The size class of an allocation. jemalloc has four for each power of two.
#[inline]
pub fn allocated(bytes: usize) -> usize {
    bytes.next_multiple_of((bytes.next_power_of_two() / 8).max(8))
}

/// An open hash. It comes into being with its first field, and goes with its last.
pub trait HashKey {
    type Value: Deref<Target = [u8]>;

    /// Its fields; of a string, its bytes.
    fn len(&self) -> usize;
    /// A hint that about this many bytes of it are about to be searched.
    fn prefetch(&self, _bytes: usize) {}
    /// Bytes in the form that the keyspace takes, for a field that is used more than once.
    fn text(bytes: &[u8]) -> Self::Value;
    fn get_text(&self, field: &Self::Value) -> Option<Self::Value>;
    /// Sets a field, or with `None` removes it. Says whether it was there.
    fn set_text(&mut self, field: &Self::Value, value: Option<&Self::Value>) -> bool;

    #[inline]
    fn get(&self, field: &[u8]) -> Option<Self::Value> {
        self.get_text(&Self::text(field))
    }

    #[inline]
    fn set(&mut self, field: &[u8], value: Option<&[u8]>) -> bool {
        self.set_text(&Self::text(field), value.map(Self::text).as_ref())
    }

    /// Replaces the hash with a new one, which starts in the compact encoding again.
    fn rewrite<'a>(&mut self, fields: impl Iterator<Item = (&'a [u8], &'a [u8])>);
    /// Visits each field and its value once, in no fixed order.
    fn for_each(&self, visit: &mut dyn FnMut(&[u8], &[u8]));
}
