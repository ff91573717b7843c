//! Open keys, the hash API, and scans of the keyspace.
//!
//! The server frees a value when its key is deleted, whatever is open on it. So a key is never
//! open twice for writing, and is closed before a native command may change it.

use std::ffi::{c_int, c_void};
use std::marker::PhantomData;
use std::ops::Deref;
use std::panic::resume_unwind;
use std::ptr;

use arrayvec::ArrayVec;
use redis_module::raw;

use super::string::bytes_of;
use super::{Ctx, Db, HashKey, OK, Store, Str, guard};
use crate::error::Result;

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
    lifetime: PhantomData<&'a Ctx>,
}

impl Ctx {
    /// In a cluster, a command may only open keys of its own slot.
    #[inline]
    pub fn open(&self, name: &Str, mode: Mode) -> Key<'_> {
        // SAFETY: the key takes its own reference to `name`.
        let raw = unsafe { api!(RedisModule_OpenKey)(self.raw, name.raw(), mode as c_int) };
        Key { raw, parting_uses: None, lifetime: PhantomData }
    }

    #[inline]
    fn open_shard(&self, name: &Str, writable: bool) -> Key<'_> {
        let mut key = self.open(name, if writable { Mode::Write } else { Mode::Quiet });
        key.parting_uses = self.uses.get().filter(|_| writable);
        key
    }
}

impl Key<'_> {
    #[inline]
    fn into_hash(self) -> Option<Self> {
        matches!(self.kind(), KeyKind::Hash | KeyKind::Absent).then_some(self)
    }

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

impl Store for Ctx {
    type Hash<'a> = Key<'a>;

    #[inline]
    fn hash(&self, name: &[u8], writable: bool) -> Option<Key<'_>> {
        self.open_shard(&Str::new(name), writable).into_hash()
    }

    fn hashes<const N: usize>(
        &self,
        names: &ArrayVec<impl Deref<Target = [u8]>, N>,
        writable: bool,
    ) -> ArrayVec<Option<Key<'_>>, N> {
        // With nothing else between two lookups, the processor starts one while the last waits.
        let names: ArrayVec<_, N> = names.iter().map(|name| Str::new(name)).collect();
        let keys: ArrayVec<_, N> =
            names.iter().map(|name| self.open_shard(name, writable)).collect();
        keys.into_iter().map(Key::into_hash).collect()
    }

    fn delete(&self, name: &[u8]) -> bool {
        self.open(&Str::new(name), Mode::Tend).delete()
    }

    fn hash_fields(&self, name: &[u8], visit: &mut dyn FnMut(&[u8])) -> Result<()> {
        let reply = self.call(c"HKEYS", &[name])?;
        reply.elements().for_each(|field| visit(field.bytes().unwrap_or_default()));
        Ok(())
    }
}

/// Ends the variable arguments of the hash API.
const END: *const c_void = ptr::null();

impl HashKey for Key<'_> {
    type Value = Str;

    #[inline]
    fn len(&self) -> usize {
        // SAFETY: the key is open or null, which the server accepts.
        unsafe { api!(RedisModule_ValueLength)(self.raw) }
    }

    #[inline]
    fn text(bytes: &[u8]) -> Str {
        Str::new(bytes)
    }

    #[inline]
    fn get_text(&self, field: &Str) -> Option<Str> {
        if self.raw.is_null() {
            return None;
        }

        let mut value: *mut raw::RedisModuleString = ptr::null_mut();
        // SAFETY: the arguments are one field and a place for its value, which is ours to free.
        unsafe {
            api!(RedisModule_HashGet)(self.raw, 0, field.raw(), &raw mut value, END);
            Str::adopt(value)
        }
    }

    #[inline]
    fn set_text(&mut self, field: &Str, value: Option<&Str>) -> bool {
        // The API's sign for deletion is the pointer with address 1.
        let value = value.map_or(ptr::without_provenance_mut(1), Str::raw);
        // SAFETY: the arguments are one field and its value, which the server copies.
        unsafe { api!(RedisModule_HashSet)(self.raw, 0, field.raw(), value, END) == 1 }
    }

    fn rewrite<'a>(&mut self, fields: impl Iterator<Item = (&'a [u8], &'a [u8])>) {
        // Under LFU a new key starts cold, so the count of uses is carried over.
        let uses = self.uses();
        self.delete();
        fields.for_each(|(field, value)| _ = self.set(field, Some(value)));
        self.set_uses(uses);
    }

    fn for_each(&self, visit: &mut dyn FnMut(&[u8], &[u8])) {
        extern "C" fn each(
            _key: *mut raw::RedisModuleKey,
            field: *mut raw::RedisModuleString,
            value: *mut raw::RedisModuleString,
            visitor: *mut c_void,
        ) {
            // SAFETY: `visitor` is the one passed below. The strings are live for this call, and
            // only a set's members come without a value.
            unsafe {
                let value = if value.is_null() { &[] } else { bytes_of(value) };
                (*visitor.cast::<Visitor>()).visit(bytes_of(field), value);
            }
        }
        let (cursor, mut visitor) = (KeyScan::new(), Visitor::new(visit));
        // SAFETY: the cursor and the visitor outlive the scan; the server accepts a null key.
        while unsafe {
            api!(RedisModule_ScanKey)(self.raw, cursor.0, Some(each), (&raw mut visitor).cast())
        } != 0
        {}
        visitor.finish();
    }
}

/// Carries a closure through the server's scan, and its panic around it.
struct Visitor<'a> {
    visit: &'a mut dyn FnMut(&[u8], &[u8]),
    panicked: bool,
}

impl<'a> Visitor<'a> {
    fn new(visit: &'a mut dyn FnMut(&[u8], &[u8])) -> Self {
        Self { visit, panicked: false }
    }

    fn visit(&mut self, name: &[u8], value: &[u8]) {
        self.panicked = self.panicked || guard(|| (self.visit)(name, value)).is_none();
    }

    fn finish(self) {
        if self.panicked {
            resume_unwind(Box::new("a scan was cut short"));
        }
    }
}

/// A position in a scan of one database, with the guarantee of `SCAN`.
pub struct KeyScan(*mut raw::RedisModuleScanCursor);

impl KeyScan {
    pub fn new() -> Self {
        // SAFETY: this only allocates.
        Self(unsafe { api!(RedisModule_ScanCursorCreate)() })
    }

    /// The next few key names of `ctx`'s database, and whether more may follow.
    pub fn next(&mut self, ctx: &Ctx, visit: &mut dyn FnMut(&[u8])) -> bool {
        extern "C" fn each(
            _ctx: *mut raw::RedisModuleCtx,
            name: *mut raw::RedisModuleString,
            _key: *mut raw::RedisModuleKey,
            visitor: *mut c_void,
        ) {
            // SAFETY: `visitor` is the one passed below, and `name` is live for this call.
            unsafe { (*visitor.cast::<Visitor>()).visit(bytes_of(name), &[]) }
        }
        let mut names_only = |name: &[u8], _: &[u8]| visit(name);
        let mut visitor = Visitor::new(&mut names_only);
        // SAFETY: the cursor and the visitor outlive the call.
        let more = unsafe {
            api!(RedisModule_Scan)(ctx.raw, self.0, Some(each), (&raw mut visitor).cast())
        };
        visitor.finish();
        more != 0
    }
}

impl Drop for KeyScan {
    fn drop(&mut self) {
        // SAFETY: the cursor is freed once.
        unsafe { api!(RedisModule_ScanCursorDestroy)(self.0) }
    }
}

/// A position in a scan of all databases.
#[derive(Default)]
pub struct KeyspaceScan {
    db: c_int,
    within: Option<KeyScan>,
}

impl KeyspaceScan {
    /// Visits the next few keys, each in its database, and says whether more may follow.
    /// `visit` may change the keyspace.
    pub fn next(&mut self, ctx: &Ctx, visit: &mut dyn FnMut(&Ctx, &Str)) -> bool {
        let scan = self.within.get_or_insert_with(KeyScan::new);
        let has_more = ctx.in_db(Db(self.db), |ctx| {
            let mut names = Vec::new();
            let has_more = scan.next(ctx, &mut |name| names.push(Str::new(name)));
            names.iter().for_each(|name| visit(ctx, name));
            has_more
        });
        if has_more == Some(false) {
            (self.db, self.within) = (self.db + 1, None);
        }
        has_more.is_some()
    }
}
