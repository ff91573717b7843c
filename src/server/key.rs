//! Open keys.
//!
//! The server frees a value when its key is deleted, and may when a string is read, whatever is
//! open on it. So a shard is never open twice, and is closed before a native command may change it.

use std::ffi::c_int;
use std::marker::PhantomData;

use redis_module::raw;

use super::prefetch::Address;
use super::{Ctx, OK, Str};

const QUIET: u32 = raw::REDISMODULE_OPEN_KEY_NONOTIFY | raw::REDISMODULE_OPEN_KEY_NOSTATS;

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum Mode {
    Read = raw::REDISMODULE_READ,
    Write = raw::REDISMODULE_READ | raw::REDISMODULE_WRITE,
    /// Reads without counting as a keyspace hit or miss.
    Quiet = raw::REDISMODULE_READ | QUIET,
    /// Reads without counting as a use for eviction either.
    Peek = raw::REDISMODULE_READ | QUIET | raw::REDISMODULE_OPEN_KEY_NOTOUCH,
    /// Writes without counting as a use for eviction.
    Tend = raw::REDISMODULE_READ | raw::REDISMODULE_WRITE | raw::REDISMODULE_OPEN_KEY_NOTOUCH,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyKind {
    Absent,
    String,
    Hash,
    Set,
    SortedSet,
    Other,
}

/// An open key. `raw` is null for an absent key that was opened for reading.
pub struct Key<'a> {
    pub(super) raw: *mut raw::RedisModuleKey,
    /// The count of uses that it gets as it is closed.
    parting_uses: Option<u8>,
    pub(super) contents: Address,
    lifetime: PhantomData<&'a Ctx>,
}

impl Ctx {
    /// In a cluster, a command may only open keys of its own slot.
    #[inline]
    pub fn open(&self, name: &Str, mode: Mode) -> Key<'_> {
        // SAFETY: the key takes its own reference to `name`.
        let raw = unsafe { api!(RedisModule_OpenKey)(self.raw, name.raw(), mode as c_int) };
        Key { raw, parting_uses: None, contents: Address::NONE, lifetime: PhantomData }
    }

    /// Opens a key that holds entries of a collection. It takes the hint to prefetch.
    #[inline]
    pub fn open_shard(&self, name: &Str, writable: bool) -> Key<'_> {
        let mode = if writable { Mode::Write } else { Mode::Quiet };
        let mut key = self.open(name, mode);
        key.contents = Address::of(&key, self, name, mode);
        key.parting_uses = self.uses.get().filter(|_| writable);
        key
    }
}

impl Key<'_> {
    #[inline]
    pub fn kind(&self) -> KeyKind {
        // SAFETY: the key is open or null, which the server accepts.
        match unsafe { api!(RedisModule_KeyType)(self.raw) } as isize {
            raw::REDISMODULE_KEYTYPE_EMPTY => KeyKind::Absent,
            raw::REDISMODULE_KEYTYPE_STRING => KeyKind::String,
            raw::REDISMODULE_KEYTYPE_HASH => KeyKind::Hash,
            raw::REDISMODULE_KEYTYPE_SET => KeyKind::Set,
            raw::REDISMODULE_KEYTYPE_ZSET => KeyKind::SortedSet,
            _ => KeyKind::Other,
        }
    }

    /// When the key expires, in Unix milliseconds.
    pub fn expiry(&self) -> Option<u64> {
        // SAFETY: a key that exists is not null.
        let read = || unsafe { api!(RedisModule_GetAbsExpire)(self.raw) };
        (self.kind() != KeyKind::Absent).then(read)?.try_into().ok()
    }

    /// Deletes a key that is open for writing, and says whether it existed.
    pub fn delete(&mut self) -> bool {
        // SAFETY: a key that exists is not null.
        self.kind() != KeyKind::Absent && unsafe { api!(RedisModule_DeleteKey)(self.raw) == OK }
    }
}

impl Drop for Key<'_> {
    #[inline]
    fn drop(&mut self) {
        self.set_uses(self.parting_uses);
        // SAFETY: the key is closed once; the server accepts null.
        unsafe { api!(RedisModule_CloseKey)(self.raw) }
    }
}
