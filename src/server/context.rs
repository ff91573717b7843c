//! The context of a callback: who is calling, in which database, and what follows a write.

use std::cell::{Cell, OnceCell};
use std::ffi::{CStr, CString, c_int};
use std::fmt;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use redis_module::raw;

use super::{OK, Str};

/// A context of the module's own, with a client that no user shares.
static DETACHED: AtomicPtr<raw::RedisModuleCtx> = AtomicPtr::new(ptr::null_mut());

/// A database's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Db(pub c_int);

/// The letter of `notify-keyspace-events` that an event falls under.
#[derive(Clone, Copy)]
pub enum EventClass {
    Generic = raw::REDISMODULE_NOTIFY_GENERIC as isize,
    Evicted = raw::REDISMODULE_NOTIFY_EVICTED as isize,
    Hash = raw::REDISMODULE_NOTIFY_HASH as isize,
    Set = raw::REDISMODULE_NOTIFY_SET as isize,
    SortedSet = raw::REDISMODULE_NOTIFY_ZSET as isize,
}

pub struct Ctx {
    pub(super) raw: *mut raw::RedisModuleCtx,
    flags: OnceCell<u32>,
    now: OnceCell<u64>,
    pub(super) uses: Cell<Option<u8>>,
}

impl Ctx {
    /// # Safety
    /// `raw` is live, and this is the main thread, for as long as the result exists.
    pub(super) unsafe fn from_raw(raw: *mut raw::RedisModuleCtx) -> Self {
        Self { raw, flags: OnceCell::new(), now: OnceCell::new(), uses: Cell::new(None) }
    }

    /// Makes the module's own context, once, while loading.
    pub(super) fn detach(&self) {
        // SAFETY: see the module's notes. The new context is never freed.
        DETACHED
            .store(unsafe { api!(RedisModule_GetDetachedThreadSafeContext)(self.raw) }, Relaxed);
    }

    /// # Safety
    /// This is the main thread, inside a callback.
    pub(super) unsafe fn detached() -> Self {
        // SAFETY: the detached context lives as long as the process.
        unsafe { Self::from_raw(DETACHED.load(Relaxed)) }
    }

    /// Runs `work` as the module itself in `db`, leaving the caller's own database alone.
    /// `None` if there is no such database.
    pub fn in_db<R>(&self, db: Db, work: impl FnOnce(&Self) -> R) -> Option<R> {
        // SAFETY: `self` proves that this is a callback on the main thread.
        let own = unsafe { Self::detached() };
        let before = own.db();
        let result = own.select(db).then(|| work(&own));
        own.select(before);
        result
    }

    fn select(&self, db: Db) -> bool {
        // SAFETY: see the module's notes.
        unsafe { api!(RedisModule_SelectDb)(self.raw, db.0) == OK }
    }

    pub fn db(&self) -> Db {
        // SAFETY: see the module's notes.
        Db(unsafe { api!(RedisModule_GetSelectedDb)(self.raw) })
    }

    fn has(&self, flags: u32) -> bool {
        // SAFETY: see the module's notes.
        let read = || unsafe { api!(RedisModule_GetContextFlags)(self.raw) as u32 };
        self.flags.get_or_init(read) & flags != 0
    }

    /// Whether the command comes from a primary or the log: apply it, and decide nothing.
    pub fn is_replay(&self) -> bool {
        self.has(raw::REDISMODULE_CTX_FLAGS_REPLICATED | raw::REDISMODULE_CTX_FLAGS_LOADING)
    }

    pub fn is_loading(&self) -> bool {
        self.has(raw::REDISMODULE_CTX_FLAGS_LOADING | raw::REDISMODULE_CTX_FLAGS_ASYNC_LOADING)
    }

    /// Whether this server is a primary that has finished loading.
    pub fn is_primary(&self) -> bool {
        self.has(raw::REDISMODULE_CTX_FLAGS_MASTER) && !self.is_loading()
    }

    #[inline]
    pub fn is_cluster(&self) -> bool {
        static IS_CLUSTER: OnceLock<bool> = OnceLock::new();
        *IS_CLUSTER.get_or_init(|| self.has(raw::REDISMODULE_CTX_FLAGS_CLUSTER))
    }

    /// Whether memory is limited, under a policy that evicts keys.
    pub fn may_evict(&self) -> bool {
        self.has(raw::REDISMODULE_CTX_FLAGS_EVICT)
    }

    pub fn is_resp3(&self) -> bool {
        self.has(raw::REDISMODULE_CTX_FLAGS_RESP3)
    }

    /// Whether memory is over `maxmemory`, with no policy to evict by.
    pub fn is_out_of_memory(&self) -> bool {
        self.has(raw::REDISMODULE_CTX_FLAGS_OOM) && !self.has(raw::REDISMODULE_CTX_FLAGS_EVICT)
    }

    /// Whether `EXEC` or a script is running.
    pub fn is_in_transaction(&self) -> bool {
        self.has(raw::REDISMODULE_CTX_FLAGS_LUA | raw::REDISMODULE_CTX_FLAGS_MULTI)
    }

    pub fn may_block(&self) -> bool {
        !self.has(raw::REDISMODULE_CTX_FLAGS_DENY_BLOCKING) && !self.is_in_transaction()
    }

    /// Whether writes are paused. Replicating anything then would crash the server.
    pub fn is_paused(&self) -> bool {
        // SAFETY: see the module's notes.
        unsafe { api!(RedisModule_AvoidReplicaTraffic)() != 0 }
    }

    /// Unix time in milliseconds. It stands still for this context and, from Redis 7.2 on, for
    /// a whole transaction or script, as it does for native commands.
    pub fn now(&self) -> u64 {
        // SAFETY: see the module's notes.
        *self.now.get_or_init(|| unsafe {
            match raw::RedisModule_CachedMicroseconds {
                Some(microseconds) => microseconds() as u64 / 1000,
                None => api!(RedisModule_Milliseconds)() as u64,
            }
        })
    }

    /// Bytes from the server's unpredictable generator.
    pub fn random_bytes<const N: usize>(&self) -> [u8; N] {
        let mut bytes = [0; N];
        // SAFETY: the server writes exactly `N` bytes.
        unsafe { api!(RedisModule_GetRandomBytes)(bytes.as_mut_ptr(), N) };
        bytes
    }

    /// The server's major and minor version. Valkey has numbers of its own.
    pub fn version(&self) -> (u8, u8) {
        // SAFETY: see the module's notes.
        let [_, major, minor, _] = unsafe { api!(RedisModule_GetServerVersion)() }.to_be_bytes();
        (major, minor)
    }

    /// A field of `INFO section`.
    pub fn info(&self, section: &CStr, field: &CStr) -> Option<String> {
        // SAFETY: the text belongs to the data, and is copied before that is released.
        unsafe {
            let data = api!(RedisModule_GetServerInfo)(ptr::null_mut(), section.as_ptr());
            let text = api!(RedisModule_ServerInfoGetFieldC)(data, field.as_ptr());
            let text = (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into());
            api!(RedisModule_FreeServerInfo)(ptr::null_mut(), data);
            text
        }
    }

    /// Sends the running command to replicas and the log as it came.
    pub fn replicate_verbatim(&self) {
        // SAFETY: see the module's notes.
        unsafe { api!(RedisModule_ReplicateVerbatim)(self.raw) };
    }

    pub fn replicate<A: AsRef<[u8]>>(
        &self,
        command: &CStr,
        arguments: impl IntoIterator<Item = A>,
    ) {
        let arguments: Vec<_> =
            arguments.into_iter().map(|bytes| Str::new(bytes.as_ref())).collect();
        // SAFETY: `v` takes an array of strings and its length; `Str` is one such pointer.
        let status = unsafe {
            let (start, len) = (arguments.as_ptr(), arguments.len());
            api!(RedisModule_Replicate)(self.raw, command.as_ptr(), c"v".as_ptr(), start, len)
        };
        if status != OK {
            log_warning(format_args!("cannot replicate {command:?}: it must not be renamed"));
        }
    }

    /// Fails transactions that watch `key`, and invalidates it in client caches.
    pub fn signal(&self, key: &Str) {
        // SAFETY: see the module's notes.
        unsafe { api!(RedisModule_SignalModifiedKey)(self.raw, key.raw()) };
    }

    pub fn notify(&self, class: EventClass, event: &CStr, key: &Str) {
        // SAFETY: see the module's notes.
        unsafe {
            api!(RedisModule_NotifyKeyspaceEvent)(
                self.raw,
                class as c_int,
                event.as_ptr(),
                key.raw(),
            )
        };
    }
}

/// `text` for an API that stops at the first NUL.
pub(super) fn c_string(text: impl fmt::Display) -> CString {
    CString::new(text.to_string().replace('\0', "\\x00")).unwrap_or_default()
}

pub fn log_warning(message: fmt::Arguments) {
    let message = c_string(message);
    // SAFETY: logging needs no lock and accepts a null context; `%s` takes one C string.
    unsafe {
        let ctx = DETACHED.load(Relaxed);
        api!(RedisModule_Log)(ctx, c"warning".as_ptr(), c"%s".as_ptr(), message.as_ptr());
    }
}
