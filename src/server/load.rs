//! The entry point that the server calls when it loads the library.

use std::ffi::c_int;

use redis_module::raw;

use super::{Ctx, ERR, OK, guard, log_warning};

#[cfg(not(test))]
#[global_allocator]
static ALLOCATOR: redis_module::alloc::RedisAlloc = redis_module::alloc::RedisAlloc;

/// Valkey's promise that the module works under atomic slot migration. Redis gives the bit no
/// meaning, and neither server rejects bits that it does not know.
const HANDLE_ATOMIC_SLOT_MIGRATION: u32 = 1 << 5;

const OPTIONS: u32 = raw::REDISMODULE_OPTIONS_HANDLE_IO_ERRORS
    | raw::REDISMODULE_OPTION_NO_IMPLICIT_SIGNAL_MODIFIED
    | raw::REDISMODULE_OPTIONS_HANDLE_REPL_ASYNC_LOAD
    | HANDLE_ATOMIC_SLOT_MIGRATION;

/// The crate's version as `MODULE LIST` shows it: 1.2.3 is 10203.
fn version() -> c_int {
    env!("CARGO_PKG_VERSION").split('.').fold(0, |sum, part| sum * 100 + part.parse().unwrap_or(0))
}

/// Exports the function that the server calls, which passes the context on to `$register`.
macro_rules! entry_point {
    ($register:path) => {
        #[allow(unsafe_code)]
        #[unsafe(export_name = "RedisModule_OnLoad")]
        extern "C" fn on_load(
            ctx: *mut redis_module::raw::RedisModuleCtx,
            _arguments: *mut *mut redis_module::raw::RedisModuleString,
            argument_count: std::ffi::c_int,
        ) -> std::ffi::c_int {
            // SAFETY: the server passes a live context, on its main thread.
            unsafe { $crate::server::load(ctx, argument_count, $register) }
        }
    };
}
pub(crate) use entry_point;

/// The error of `register` names what the server refused.
///
/// # Safety
/// `raw_ctx` is the context in which the server loads the module.
pub unsafe fn load(
    raw_ctx: *mut raw::RedisModuleCtx,
    argument_count: c_int,
    register: fn(&Ctx) -> Result<(), &'static str>,
) -> c_int {
    let api_version = raw::REDISMODULE_APIVER_1 as c_int;
    // SAFETY: the server passes a live context. Nothing allocates before this fills in the API.
    if unsafe {
        raw::Export_RedisModule_Init(raw_ctx, c"shardhash".as_ptr(), version(), api_version)
    } != OK
    {
        return ERR;
    }
    let loaded = guard(|| {
        // SAFETY: the API pointers are no longer written.
        if unsafe { raw::RedisModule_LoadConfigs }.is_none() {
            return Err("shardhash needs Redis 7.0 or later, or Valkey".to_owned());
        }
        if argument_count > 0 {
            return Err("shardhash takes no arguments: set shardhash.* configs instead".to_owned());
        }
        // SAFETY: the context is live for this call, on the main thread.
        let ctx = unsafe {
            api!(RedisModule_SetModuleOptions)(raw_ctx, OPTIONS as c_int);
            Ctx::from_raw(raw_ctx)
        };
        ctx.detach();
        register(&ctx).map_err(|what| format!("could not register {what}"))
    });
    match loaded {
        Some(Ok(())) => return OK,
        Some(Err(reason)) => log_warning(format_args!("{reason}")),
        None => {}
    }
    ERR
}
