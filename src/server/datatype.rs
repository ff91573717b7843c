//! The module's one data type, and the callbacks through which the server handles its values.

use std::ffi::{CStr, c_int, c_void};
use std::mem::{self, ManuallyDrop};
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::{any::TypeId, ptr, sync::OnceLock};

use redis_module::raw;

use super::string::bytes_of;
use super::{Ctx, Db, Key, Str, guard, log_warning};
use crate::error::{Error, Quoted, Result};

static SERVER_TYPE: AtomicPtr<raw::RedisModuleType> = AtomicPtr::new(ptr::null_mut());
static RUST_TYPE: OnceLock<TypeId> = OnceLock::new();

/// Where a key is.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub db: Db,
    pub name: &'a [u8],
}

/// A value of the module's type. The server holds one reference to it for each key.
pub trait DataType: Send + Sync + Sized + 'static {
    /// Exactly nine characters.
    const NAME: &'static CStr;
    const VERSION: u32;
    /// The command, and the word after its key, that recreate a value from its bytes.
    const REWRITE: (&'static CStr, &'static CStr);

    /// The stored form. This also runs in forked children.
    fn to_bytes(&self) -> Vec<u8>;
    fn load(ctx: &Ctx, place: Place, bytes: &[u8]) -> Result<Arc<Self>>;
    fn copy(self: &Arc<Self>, ctx: &Ctx, from: Place, to: Place) -> Result<Arc<Self>>;
    fn memory(&self) -> usize;
    /// The value went into an RDB file or a `DUMP` payload. This also runs in forked children.
    fn saved(&self, ctx: &Ctx);
    /// The key is going away. The keyspace must not be changed from here.
    fn unlinked(self: &Arc<Self>, ctx: &Ctx, place: Place);
    /// The server has dropped the value, perhaps on another thread.
    fn freed(&self);
}

impl Ctx {
    pub fn register_type<T: DataType>(&self) -> bool {
        let mut methods = raw::RedisModuleTypeMethods {
            version: 4,
            rdb_load: Some(load::<T>),
            rdb_save: Some(save::<T>),
            aof_rewrite: Some(rewrite::<T>),
            mem_usage: Some(memory::<T>),
            digest: Some(digest::<T>),
            free: Some(free::<T>),
            unlink2: Some(unlink::<T>),
            copy2: Some(copy::<T>),
            // SAFETY: all zeroes means that a method is absent.
            ..unsafe { mem::zeroed() }
        };
        // SAFETY: the server copies the methods.
        let created = unsafe {
            api!(RedisModule_CreateDataType)(
                self.raw,
                T::NAME.as_ptr(),
                T::VERSION as c_int,
                &mut methods,
            )
        };
        SERVER_TYPE.store(created, Relaxed);
        !created.is_null() && RUST_TYPE.set(TypeId::of::<T>()).is_ok()
    }
}

impl Key<'_> {
    /// The key's value, if it has the module's type.
    #[inline]
    pub fn value<T: DataType>(&self) -> Option<Arc<T>> {
        debug_assert_eq!(RUST_TYPE.get(), Some(&TypeId::of::<T>()));
        // SAFETY: the server accepts any key, and every value of our type is an `Arc<T>`.
        unsafe {
            (api!(RedisModule_ModuleTypeGetType)(self.raw) == SERVER_TYPE.load(Relaxed))
                .then(|| Arc::clone(&borrow(api!(RedisModule_ModuleTypeGetValue)(self.raw))))
        }
    }

    /// Gives a key that is open for writing a new value, and no TTL.
    pub fn set_value<T: DataType>(&mut self, value: Arc<T>) {
        assert_eq!(RUST_TYPE.get(), Some(&TypeId::of::<T>()));
        // SAFETY: the server takes over this reference, and gives it back to `free`.
        unsafe {
            api!(RedisModule_ModuleTypeSetValue)(self.raw, SERVER_TYPE.load(Relaxed), lend(value))
        };
    }
}

fn lend<T>(value: Arc<T>) -> *mut c_void {
    Arc::into_raw(value).cast_mut().cast()
}

/// # Safety
/// `value` came from `lend` with the same `T`, and has not been freed.
unsafe fn borrow<T>(value: *const c_void) -> ManuallyDrop<Arc<T>> {
    // SAFETY: as the caller promises.
    ManuallyDrop::new(unsafe { Arc::from_raw(value.cast()) })
}

/// Hands a new value to the server, or logs why there is none.
fn lend_or_log<T>(action: &str, name: &[u8], make: impl FnOnce() -> Result<Arc<T>>) -> *mut c_void {
    let log =
        |error: &Error| log_warning(format_args!("cannot {action} {}: {error}", Quoted::new(name)));
    guard(|| make().inspect_err(log).ok()).flatten().map_or(ptr::null_mut(), lend)
}

extern "C" fn load<T: DataType>(io: *mut raw::RedisModuleIO, version: c_int) -> *mut c_void {
    // SAFETY: the server loads on the main thread, and `io` and its key name are live.
    let (ctx, place) = unsafe {
        let name = api!(RedisModule_GetKeyNameFromIO)(io);
        let name = if name.is_null() { &[] } else { bytes_of(name) };
        (Ctx::detached(), Place { db: Db(api!(RedisModule_GetDbIdFromIO)(io)), name })
    };
    lend_or_log("load", place.name, || {
        if version as u32 > T::VERSION {
            return Err(Error::NewerHeader(version as u64));
        }
        // SAFETY: the string is ours to free; it is null after a short or malformed read.
        let bytes = unsafe { Str::adopt(api!(RedisModule_LoadString)(io)) };
        T::load(&ctx, place, &bytes.ok_or(Error::CorruptHeader)?)
    })
}

/// # Safety
/// As for `borrow`.
unsafe fn with_bytes<T: DataType>(value: *mut c_void, write: impl FnOnce(*const u8, usize)) {
    // SAFETY: as the caller promises.
    let value = unsafe { borrow::<T>(value) };
    guard(|| {
        let bytes = value.to_bytes();
        write(bytes.as_ptr(), bytes.len());
    });
}

extern "C" fn save<T: DataType>(io: *mut raw::RedisModuleIO, value: *mut c_void) {
    // SAFETY: the server passes a live `io` and a value of our type, and copies the bytes. It saves
    // on the main thread, or on a forked child's copy of it.
    unsafe {
        with_bytes::<T>(value, |start, len| {
            api!(RedisModule_SaveStringBuffer)(io, start.cast(), len)
        });
        guard(|| borrow::<T>(value).saved(&Ctx::detached()));
    }
}

extern "C" fn rewrite<T: DataType>(
    io: *mut raw::RedisModuleIO,
    name: *mut raw::RedisModuleString,
    value: *mut c_void,
) {
    let (command, word) = (T::REWRITE.0.as_ptr(), T::REWRITE.1.as_ptr());
    // SAFETY: as in `save`. The format takes two buffers with their lengths around a C string.
    unsafe {
        let name = bytes_of(name);
        with_bytes::<T>(value, |start, len| {
            api!(RedisModule_EmitAOF)(
                io,
                command,
                c"bcb".as_ptr(),
                name.as_ptr(),
                name.len(),
                word,
                start,
                len,
            );
        });
    }
}

extern "C" fn digest<T: DataType>(digest: *mut raw::RedisModuleDigest, value: *mut c_void) {
    // SAFETY: as in `save`.
    unsafe {
        with_bytes::<T>(value, |start, len| {
            api!(RedisModule_DigestAddStringBuffer)(digest, start.cast(), len)
        });
        api!(RedisModule_DigestEndSequence)(digest);
    }
}

extern "C" fn memory<T: DataType>(value: *const c_void) -> usize {
    // SAFETY: the server passes a value of our type.
    guard(|| unsafe { borrow::<T>(value) }.memory()).unwrap_or(0)
}

extern "C" fn free<T: DataType>(value: *mut c_void) {
    // SAFETY: the server gives its reference back, once.
    let value = ManuallyDrop::into_inner(unsafe { borrow::<T>(value) });
    guard(move || value.freed());
}

/// # Safety
/// `key` is live for `'a`.
unsafe fn source<'a>(key: *mut raw::RedisModuleKeyOptCtx) -> Place<'a> {
    // SAFETY: as the caller promises.
    unsafe {
        let name = bytes_of(api!(RedisModule_GetKeyNameFromOptCtx)(key));
        Place { db: Db(api!(RedisModule_GetDbIdFromOptCtx)(key)), name }
    }
}

extern "C" fn unlink<T: DataType>(key: *mut raw::RedisModuleKeyOptCtx, value: *const c_void) {
    // SAFETY: the server unlinks on the main thread, and passes a value of our type.
    let (ctx, value, place) = unsafe { (Ctx::detached(), borrow::<T>(value), source(key)) };
    guard(|| value.unlinked(&ctx, place));
}

extern "C" fn copy<T: DataType>(
    key: *mut raw::RedisModuleKeyOptCtx,
    value: *const c_void,
) -> *mut c_void {
    // SAFETY: `COPY` runs on the main thread, and passes a value of our type and both names.
    let (ctx, value, from, to) = unsafe {
        let name = bytes_of(api!(RedisModule_GetToKeyNameFromOptCtx)(key));
        let to = Place { db: Db(api!(RedisModule_GetToDbIdFromOptCtx)(key)), name };
        (Ctx::detached(), borrow::<T>(value), source(key), to)
    };
    lend_or_log("copy", from.name, || value.copy(&ctx, from, to))
}
