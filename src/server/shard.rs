//! The keyspace as a store of shards: the hash API, and direct access to strings.

use std::ffi::{c_int, c_void};
use std::ops::Deref;
use std::ptr;

use arrayvec::ArrayVec;
use redis_module::raw;

use super::{Ctx, HashKey, Key, KeyKind, Mode, Store, Str, StringKey, scan};
use crate::error::Result;

impl Store for Ctx {
    type Key<'a> = Key<'a>;

    #[inline(always)]
    fn shard(&self, name: &[u8], kind: KeyKind, writable: bool) -> Option<Key<'_>> {
        Some(self.open_shard(&Str::new(name), writable)).filter(|key| key.is_absent_or(kind))
    }

    fn shards<const N: usize>(
        &self,
        names: impl Iterator<Item = (impl Deref<Target = [u8]>, KeyKind)>,
        writable: bool,
    ) -> ArrayVec<Option<Key<'_>>, N> {
        // With nothing else between two lookups, the processor starts one while the last waits.
        let names: ArrayVec<_, N> = names.map(|(name, kind)| (Str::new(&name), kind)).collect();
        let mut keys: ArrayVec<_, N> =
            names.iter().map(|(name, _)| Some(self.open_shard(name, writable))).collect();
        for (key, (_, kind)) in keys.iter_mut().zip(&names) {
            key.take_if(|key| !key.is_absent_or(*kind));
        }
        keys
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
    fn prefetch(&self, bytes: usize) {
        self.contents.prefetch(bytes);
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
        self.renew(|key| fields.for_each(|(field, value)| _ = key.set(field, Some(value))));
    }

    fn for_each(&self, visit: &mut dyn FnMut(&[u8], &[u8])) {
        scan::for_each(self, visit);
    }
}

impl Key<'_> {
    #[inline(always)]
    fn is_absent_or(&self, kind: KeyKind) -> bool {
        [kind, KeyKind::Absent].contains(&self.kind())
    }

    /// Deletes the key and has `fill` make it again.
    fn renew(&mut self, fill: impl FnOnce(&mut Self)) {
        // Under LFU a new key starts cold, so the count of uses is carried over.
        let uses = self.uses();
        self.delete();
        fill(self);
        self.set_uses(uses);
    }

    /// The bytes of a string; none for any other key.
    #[inline]
    fn string(&self, mode: u32) -> *mut [u8] {
        let mut len = 0;
        let start = match self.raw.is_null() {
            true => ptr::null_mut(),
            // SAFETY: the key is open. The server may replace its value with a plain string of the
            // same bytes, and no other handle on the key is left with the old one.
            false => unsafe { api!(RedisModule_StringDMA)(self.raw, &mut len, mode as c_int) },
        };
        ptr::slice_from_raw_parts_mut(
            if start.is_null() { ptr::dangling_mut() } else { start.cast() },
            len,
        )
    }
}

impl StringKey for Key<'_> {
    #[inline(always)]
    fn read<R>(&self, look: impl FnOnce(&[u8]) -> R) -> R {
        // SAFETY: the bytes stay until the key is changed, which takes `&mut self`.
        look(unsafe { &*self.string(raw::REDISMODULE_READ) })
    }

    #[inline(always)]
    fn edit<R>(&mut self, change: impl FnOnce(&mut [u8]) -> R) -> R {
        // SAFETY: for writing, the server hands out bytes that it shares with nothing else.
        change(unsafe { &mut *self.string(raw::REDISMODULE_WRITE) })
    }

    fn replace(&mut self, bytes: &[u8]) {
        self.renew(|key| {
            if !bytes.is_empty() {
                // SAFETY: the key is open for writing, and takes its own reference to the string.
                unsafe { api!(RedisModule_StringSet)(key.raw, Str::new(bytes).raw()) };
            }
        });
    }
}
