//! A client that waits while the module works in slices.

use std::cell::RefCell;
use std::ptr;

use redis_module::raw;

use super::{Ctx, guard};
use crate::error::{Error, Result};

thread_local! {
    /// Blocked clients that have disconnected, and are not yet unblocked.
    static GONE: RefCell<Vec<*mut raw::RedisModuleBlockedClient>> = const { RefCell::new(Vec::new()) };
}

/// Dropping it unblocks the client, which must have got its reply by then.
pub struct Blocked(*mut raw::RedisModuleBlockedClient);

extern "C" fn disconnected(
    _ctx: *mut raw::RedisModuleCtx,
    client: *mut raw::RedisModuleBlockedClient,
) {
    guard(|| GONE.with_borrow_mut(|gone| gone.push(client)));
}

impl Ctx {
    pub fn block(&self) -> Result<Blocked> {
        if !self.may_block() {
            return Err(Error::CannotBlock);
        }
        // SAFETY: the handle stays valid until it is unblocked, whatever becomes of the client.
        unsafe {
            let client = api!(RedisModule_BlockClient)(self.raw, None, None, None, 0);
            api!(RedisModule_SetDisconnectCallback)(client, Some(disconnected));
            Ok(Blocked(client))
        }
    }
}

impl Blocked {
    pub fn is_gone(&self) -> bool {
        GONE.with_borrow(|gone| gone.contains(&self.0))
    }

    /// Unblocks the client with the reply that `reply` writes.
    pub fn finish(self, reply: impl FnOnce(&Ctx)) {
        // SAFETY: `Blocked` never leaves the main thread, and the context is freed after its use.
        unsafe {
            let raw = api!(RedisModule_GetThreadSafeContext)(self.0);
            guard(|| reply(&Ctx::from_raw(raw)));
            api!(RedisModule_FreeThreadSafeContext)(raw);
        }
    }
}

impl Drop for Blocked {
    fn drop(&mut self) {
        // The client may still disconnect before the server gets to it, and its handle's address
        // may then be used again.
        GONE.with_borrow_mut(|gone| gone.retain(|&client| client != self.0));
        // SAFETY: the handle is unblocked once.
        unsafe {
            api!(RedisModule_SetDisconnectCallback)(self.0, None);
            api!(RedisModule_UnblockClient)(self.0, ptr::null_mut());
        }
    }
}
