//! The caller's rights to keys that its command does not name, which the server cannot check.

use std::ffi::{CStr, c_int};
use std::ptr::NonNull;

use redis_module::raw;

use super::{Ctx, OK, Str};
use crate::error::{Error, Quoted, Result};

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Right {
    Read = raw::REDISMODULE_CMD_KEY_ACCESS,
    Write = raw::REDISMODULE_CMD_KEY_UPDATE,
}

/// Who sent a command. Unlike [`Rights`], it may be kept after the command.
pub enum Caller {
    /// A primary, the log, or another module.
    Server,
    User(Str),
    Unknown,
}

/// A user's rights as they are now. The user may be deleted once the callback has returned.
pub struct Rights<'a> {
    is_limited: bool,
    user: Option<NonNull<raw::RedisModuleUser>>,
    _ctx: &'a Ctx,
}

impl Ctx {
    #[inline]
    pub fn caller(&self) -> Caller {
        // SAFETY: the name is null, or ours to free.
        let name = unsafe {
            let id = api!(RedisModule_GetClientId)(self.raw);
            Str::adopt(api!(RedisModule_GetClientUserNameById)(self.raw, id))
        };
        name.map_or_else(|| self.indirect_caller(), Caller::User)
    }

    /// A script has a user but no connection. Asking for the name of a caller without a user would
    /// crash the server; only running a command as that user tells the two apart.
    #[cold]
    fn indirect_caller(&self) -> Caller {
        let runs = |format: &CStr| {
            // SAFETY: the format takes no arguments, and the reply is freed once.
            unsafe {
                let reply = api!(RedisModule_Call)(self.raw, c"HELLO".as_ptr(), format.as_ptr());
                NonNull::new(reply)
                    .map(|reply| api!(RedisModule_FreeCallReply)(reply.as_ptr()))
                    .is_some()
            }
        };
        if self.is_replay() {
            Caller::Server
        } else if runs(c"C") {
            // SAFETY: there is a user; its name is null, or ours to free.
            unsafe { Str::adopt(api!(RedisModule_GetCurrentUserName)(self.raw)) }
                .map_or(Caller::Unknown, Caller::User)
        } else if runs(c"") {
            Caller::Server
        } else {
            Caller::Unknown
        }
    }

    #[inline]
    pub fn rights(&self, caller: &Caller) -> Rights<'_> {
        let user = match caller {
            Caller::User(name) => {
                // SAFETY: the handle is null, or ours to free.
                NonNull::new(unsafe { api!(RedisModule_GetModuleUserFromUserName)(name.raw()) })
            }
            Caller::Server | Caller::Unknown => None,
        };
        Rights { is_limited: !matches!(caller, Caller::Server), user, _ctx: self }
    }
}

impl Rights<'_> {
    #[inline]
    pub fn check(&self, key: &Str, right: Right) -> Result<()> {
        // SAFETY: the user exists for as long as the callback runs.
        let allows = |user: NonNull<_>| unsafe {
            api!(RedisModule_ACLCheckKeyPermissions)(user.as_ptr(), key.raw(), right as c_int) == OK
        };
        if !self.is_limited || self.user.is_some_and(allows) {
            Ok(())
        } else {
            Err(Error::NoRights(Quoted::new(key)))
        }
    }
}

impl Drop for Rights<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(user) = self.user {
            // SAFETY: this frees the handle, once, and leaves the user.
            unsafe { api!(RedisModule_FreeModuleUser)(user.as_ptr()) };
        }
    }
}
