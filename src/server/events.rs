//! What the server tells the module, and ways to be called back later.
//!
//! Every hook gets the module's own context: on Valkey the one that comes with a keyspace event
//! belongs to the calling client.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::{mem, ptr};

use redis_module::raw;

use super::string::bytes_of;
use super::{Ctx, Db, OK, guard};

pub trait Events {
    /// A key has been evicted; its value is gone.
    fn evicted(ctx: &Ctx, name: &[u8]);
    /// Keys may be changed now. It follows [`Ctx::ask_for_safe_point`] within the same command;
    /// on Redis 7.0 it also comes unasked.
    fn safe_point(ctx: &Ctx);
    /// One database, or with `None` all, is about to be flushed.
    fn flushing(ctx: &Ctx, db: Option<Db>);
    fn swapped(first: Db, second: Db);
    fn config_changed();
    /// The server's own periodic tick, `hz` times a second, and once when loading ends.
    fn cron(ctx: &Ctx);
    /// The fields of `INFO shardhash`.
    fn info() -> Vec<(&'static CStr, u64)>;
}

fn has_post_jobs() -> bool {
    // SAFETY: the API pointers are no longer written.
    unsafe { raw::RedisModule_AddPostNotificationJob }.is_some()
}

impl Ctx {
    pub fn subscribe<E: Events>(&self) -> bool {
        // Any event is a safe point on Redis 7.0. Elsewhere the module stays out of native
        // commands: on Valkey 9.1 a subscriber to generic events breaks `MOVE` and `COPY`.
        let last_class = raw::REDISMODULE_NOTIFY_STREAM;
        let all =
            (last_class * 2 - raw::REDISMODULE_NOTIFY_GENERIC) | raw::REDISMODULE_NOTIFY_MODULE;
        let classes = if has_post_jobs() { raw::REDISMODULE_NOTIFY_EVICTED } else { all };
        let ids = [
            raw::REDISMODULE_EVENT_FLUSHDB,
            raw::REDISMODULE_EVENT_SWAPDB,
            raw::REDISMODULE_EVENT_CONFIG,
            raw::REDISMODULE_EVENT_CRON_LOOP,
            raw::REDISMODULE_EVENT_LOADING,
        ];
        // SAFETY: the callbacks have the signatures that the server expects.
        unsafe {
            ids.into_iter().all(|id| {
                let event = raw::RedisModuleEvent { id, dataver: 1 };
                api!(RedisModule_SubscribeToServerEvent)(self.raw, event, Some(server_event::<E>))
                    == OK
            }) && api!(RedisModule_SubscribeToKeyspaceEvents)(
                self.raw,
                classes,
                Some(key_event::<E>),
            ) == OK
                && api!(RedisModule_RegisterInfoFunc)(self.raw, Some(info::<E>)) == OK
        }
    }

    /// Has [`Events::safe_point`] called when the running command, expiry or eviction ends.
    pub fn ask_for_safe_point<E: Events>(&self) {
        // SAFETY: the job gets back the function that is passed as its data.
        unsafe {
            if let Some(add) = raw::RedisModule_AddPostNotificationJob {
                add(self.raw, Some(call_back), E::safe_point as *mut c_void, None);
            }
        }
    }

    /// Calls `work` once, on a later turn of the event loop.
    pub fn soon(&self, work: fn(&Self)) {
        // SAFETY: the timer gets back the function that is passed as its data.
        unsafe { api!(RedisModule_CreateTimer)(self.raw, 0, Some(call_back), work as *mut c_void) };
    }
}

extern "C" fn call_back(_ctx: *mut raw::RedisModuleCtx, work: *mut c_void) {
    // SAFETY: jobs and timers run on the main thread, and their data is a `fn(&Ctx)`.
    let (ctx, work) = unsafe { (Ctx::detached(), mem::transmute::<*mut c_void, fn(&Ctx)>(work)) };
    guard(|| work(&ctx));
}

extern "C" fn key_event<E: Events>(
    ctx: *mut raw::RedisModuleCtx,
    class: c_int,
    _event: *const c_char,
    name: *mut raw::RedisModuleString,
) -> c_int {
    // SAFETY: events fire on the main thread, with a live context and name.
    let (own, theirs, name) = unsafe { (Ctx::detached(), Ctx::from_raw(ctx), bytes_of(name)) };
    guard(|| {
        if class & raw::REDISMODULE_NOTIFY_EVICTED != 0 {
            own.in_db(theirs.db(), |ctx| E::evicted(ctx, name));
        }
        if !has_post_jobs() {
            E::safe_point(&own);
        }
    });
    OK
}

extern "C" fn server_event<E: Events>(
    _ctx: *mut raw::RedisModuleCtx,
    event: raw::RedisModuleEvent,
    subevent: u64,
    data: *mut c_void,
) {
    // SAFETY: events fire on the main thread.
    let ctx = unsafe { Ctx::detached() };
    guard(|| match (event.id, subevent) {
        (raw::REDISMODULE_EVENT_FLUSHDB, raw::REDISMODULE_SUBEVENT_FLUSHDB_START) => {
            // SAFETY: this event comes with this data.
            let db = unsafe { (*data.cast::<raw::RedisModuleFlushInfo>()).dbnum };
            E::flushing(&ctx, (db >= 0).then_some(Db(db)));
        }
        (raw::REDISMODULE_EVENT_SWAPDB, _) => {
            // SAFETY: this event comes with this data.
            let swap = unsafe { *data.cast::<raw::RedisModuleSwapDbInfo>() };
            E::swapped(Db(swap.dbnum_first), Db(swap.dbnum_second));
        }
        (raw::REDISMODULE_EVENT_CONFIG, _) => E::config_changed(),
        (raw::REDISMODULE_EVENT_CRON_LOOP, _)
        | (raw::REDISMODULE_EVENT_LOADING, raw::REDISMODULE_SUBEVENT_LOADING_ENDED) => {
            E::cron(&ctx)
        }
        _ => {}
    });
}

extern "C" fn info<E: Events>(ctx: *mut raw::RedisModuleInfoCtx, for_crash_report: c_int) {
    // A crash may have struck while a lock was held.
    if for_crash_report != 0 {
        return;
    }
    // SAFETY: the context is live, and the server copies the names.
    guard(|| unsafe {
        api!(RedisModule_InfoAddSection)(ctx, ptr::null());
        for (name, value) in E::info() {
            api!(RedisModule_InfoAddFieldULongLong)(ctx, name.as_ptr(), value);
        }
    });
}
