//! Native commands, for what the module API has no function for.

use std::ffi::CStr;
use std::io;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::slice;

use redis_module::raw;

use super::{Ctx, Str};
use crate::error::{Error, Result};

/// A native command's reply.
pub struct CallReply<'a> {
    raw: NonNull<raw::RedisModuleCallReply>,
    /// An element of an array is freed with its array.
    is_root: bool,
    lifetime: PhantomData<&'a Ctx>,
}

/// Where the cluster would have a command run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    Here,
    /// On another node, or later.
    Elsewhere,
    /// The cluster is down, or the command failed.
    Unknown,
}

impl Ctx {
    /// Runs a native command with all rights, in RESP2, and does not replicate it. Fails if the
    /// command answers with an error, or is refused: in a cluster, for keys that this node does
    /// not serve.
    pub fn call(&self, command: &'static CStr, arguments: &[&[u8]]) -> Result<CallReply<'_>> {
        self.call_with(command, c"v", arguments)
    }

    /// As `call`, but replicated as a client's command is. Returns an integer reply, or 0.
    pub fn write(&self, command: &'static CStr, arguments: &[&[u8]]) -> Result<u64> {
        let reply = self.call_with(command, c"!v", arguments)?;
        Ok(reply.integer().unwrap_or(0) as u64)
    }

    /// Runs a native command that changes nothing, to see how the cluster routes it.
    pub fn route(&self, command: &'static CStr, arguments: &[&[u8]]) -> Route {
        const EPERM: i32 = 1;
        // Between evictions or expiries, Redis 7.0 sends on what it has yet to replicate as soon as
        // any call ends, and drops it if that call was not itself to be replicated.
        match self.write(command, arguments) {
            Ok(_) => Route::Here,
            Err(_) if io::Error::last_os_error().raw_os_error() == Some(EPERM) => Route::Elsewhere,
            Err(_) => Route::Unknown,
        }
    }

    /// Fails as a client's write would on a server that lacks replicas or cannot save. It finds
    /// that out by deleting `absent`, a key that never exists.
    pub fn check_takes_writes(&self, absent: &[u8]) -> Result<()> {
        // `S` applies the checks that a script's writes get, and `E` gives their error.
        let reply = self.reply_to(c"DEL", c"SEv", &[absent]);
        match reply.as_ref().and_then(CallReply::bytes).map(String::from_utf8_lossy) {
            Some(error) if error.starts_with("NOREPLICAS") || error.starts_with("MISCONF") => {
                Err(Error::WritesRefused(error.trim_end().into()))
            }
            _ => Ok(()),
        }
    }

    /// Whether the server knows this command, which must have a key.
    pub fn has_command(&self, words: &[&[u8]]) -> bool {
        let words: Vec<_> = words.iter().map(|word| Str::new(word)).collect();
        let mut keys = 0;
        // SAFETY: `Str` is a pointer to a string. The result is null, or ours to free.
        unsafe {
            let (start, len) = (words.as_ptr().cast_mut().cast(), words.len() as _);
            let positions = api!(RedisModule_GetCommandKeys)(self.raw, start, len, &mut keys);
            api!(RedisModule_Free)(positions.cast());
            !positions.is_null()
        }
    }

    /// `format` is flags, and then `v`.
    fn call_with(
        &self,
        command: &'static CStr,
        format: &CStr,
        arguments: &[&[u8]],
    ) -> Result<CallReply<'_>> {
        self.reply_to(command, format, arguments)
            .filter(|reply| !reply.is(raw::REDISMODULE_REPLY_ERROR))
            .ok_or_else(|| Error::Refused(command.to_str().unwrap_or_default()))
    }

    fn reply_to(
        &self,
        command: &CStr,
        format: &CStr,
        arguments: &[&[u8]],
    ) -> Option<CallReply<'_>> {
        let arguments: Vec<_> = arguments.iter().map(|bytes| Str::new(bytes)).collect();
        // SAFETY: `v` takes an array of strings and its length; `Str` is one such pointer.
        let reply = unsafe {
            let (start, len) = (arguments.as_ptr(), arguments.len());
            api!(RedisModule_Call)(self.raw, command.as_ptr(), format.as_ptr(), start, len)
        };
        NonNull::new(reply).map(|raw| CallReply { raw, is_root: true, lifetime: PhantomData })
    }
}

impl CallReply<'_> {
    fn is(&self, kind: isize) -> bool {
        // SAFETY: the reply is live.
        unsafe { api!(RedisModule_CallReplyType)(self.raw.as_ptr()) as isize == kind }
    }

    pub fn integer(&self) -> Option<i64> {
        // SAFETY: the reply is live.
        let read = || unsafe { api!(RedisModule_CallReplyInteger)(self.raw.as_ptr()) };
        self.is(raw::REDISMODULE_REPLY_INTEGER).then(read)
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        let mut len = 0;
        // SAFETY: the buffer belongs to the reply; it is null for a reply that is no string.
        unsafe {
            let start = api!(RedisModule_CallReplyStringPtr)(self.raw.as_ptr(), &mut len);
            (!start.is_null()).then(|| slice::from_raw_parts(start.cast(), len))
        }
    }

    /// The elements of an array; none for any other reply.
    pub fn elements(&self) -> impl Iterator<Item = CallReply<'_>> {
        (0..).map_while(|index| {
            // SAFETY: the reply is live; the server returns null past the end.
            let element =
                unsafe { api!(RedisModule_CallReplyArrayElement)(self.raw.as_ptr(), index) };
            NonNull::new(element).map(|raw| CallReply {
                raw,
                is_root: false,
                lifetime: PhantomData,
            })
        })
    }
}

impl Drop for CallReply<'_> {
    fn drop(&mut self) {
        if self.is_root {
            // SAFETY: a root reply is freed once, after its elements' borrows have ended.
            unsafe { api!(RedisModule_FreeCallReply)(self.raw.as_ptr()) }
        }
    }
}
