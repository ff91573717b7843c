//! A hint to the processor to start loading an open key's contents.
//!
//! The server walks a listpack entry by entry, and waits for each cache line in turn. Asked for
//! together, the lines cost one wait. The API does not say where they are, so this is the one place
//! that looks behind a handle. It reads two pointers, and never the contents.

use std::ffi::{c_int, c_void};

use redis_module::raw;

use super::{Ctx, Key, Mode, Str};

/// How every supported server starts an open key.
#[repr(C)]
struct Handle {
    ctx: *mut raw::RedisModuleCtx,
    db: *const c_void,
    name: *mut raw::RedisModuleString,
    object: *const Object,
    iterator: *const c_void,
    mode: c_int,
}

#[repr(C)]
struct Object {
    bits: u64,
    contents: *const u8,
}

/// Where a key's contents were when it was opened. It is never read through, so a wrong or stale
/// address only wastes the hint.
#[derive(Clone, Copy)]
pub(super) struct Address(*const u8);

impl Address {
    pub const NONE: Self = Self(std::ptr::null());

    /// `key` has just been opened with these arguments. A server whose handles do not hold them
    /// on both sides of the object's place gets no hints.
    #[inline]
    pub fn of(key: &Key, ctx: &Ctx, name: &Str, mode: Mode) -> Self {
        // SAFETY: a handle is null, or a live allocation that is larger than `Handle`.
        let handle = unsafe { key.raw.cast::<Handle>().as_ref() }.filter(|handle| {
            (handle.ctx, handle.name, handle.mode) == (ctx.raw, name.raw(), mode as c_int)
                && handle.iterator.is_null()
        });
        // SAFETY: the object is null for an absent key, and otherwise live.
        let object = handle.and_then(|handle| unsafe { handle.object.as_ref() });
        object.map_or(Self::NONE, |object| Self(object.contents))
    }

    #[inline]
    pub fn prefetch(self, bytes: usize) {
        /// More than this would only push other data out of the cache.
        const MOST: usize = 4096;
        const CACHE_LINE: usize = 64;
        if !self.0.is_null() {
            (0..bytes.min(MOST)).step_by(CACHE_LINE).for_each(|at| hint(self.0.wrapping_add(at)));
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[inline]
fn hint(address: *const u8) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: every x86-64 processor has the instruction, and it faults on no address.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
}

#[cfg(not(target_arch = "x86_64"))]
fn hint(_address: *const u8) {}
