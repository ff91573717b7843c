//! Replies to the calling client. The server renders each in the client's protocol version.

use std::ffi::{CStr, c_long};

use super::Ctx;
use super::context::c_string;
use crate::error::Error;

impl Ctx {
    pub fn reply_error(&self, error: &Error) {
        // SAFETY: the text is a C string, which the server copies.
        unsafe { api!(RedisModule_ReplyWithError)(self.raw, c_string(error).as_ptr()) };
    }

    pub fn reply_status(&self, status: &CStr) {
        // SAFETY: the text is a C string, which the server copies.
        unsafe { api!(RedisModule_ReplyWithSimpleString)(self.raw, status.as_ptr()) };
    }

    pub fn reply_integer(&self, value: i64) {
        // SAFETY: see the module's notes.
        unsafe { api!(RedisModule_ReplyWithLongLong)(self.raw, value) };
    }

    pub fn reply_integers(&self, values: impl ExactSizeIterator<Item = i64>) {
        self.reply_array(values.len());
        values.for_each(|value| self.reply_integer(value));
    }

    pub fn reply_double(&self, value: f64) {
        // SAFETY: see the module's notes.
        unsafe { api!(RedisModule_ReplyWithDouble)(self.raw, value) };
    }

    pub fn reply_bytes(&self, bytes: &[u8]) {
        // SAFETY: the server copies `len` bytes.
        unsafe {
            api!(RedisModule_ReplyWithStringBuffer)(self.raw, bytes.as_ptr().cast(), bytes.len())
        };
    }

    pub fn reply_nil(&self) {
        // SAFETY: see the module's notes.
        unsafe { api!(RedisModule_ReplyWithNull)(self.raw) };
    }

    pub fn reply_nil_array(&self) {
        // SAFETY: see the module's notes.
        unsafe { api!(RedisModule_ReplyWithNullArray)(self.raw) };
    }

    pub fn reply_bytes_or_nil(&self, bytes: Option<&[u8]>) {
        match bytes {
            Some(bytes) => self.reply_bytes(bytes),
            None => self.reply_nil(),
        }
    }

    /// Opens an array; `len` replies must follow.
    pub fn reply_array(&self, len: usize) {
        // SAFETY: see the module's notes.
        unsafe { api!(RedisModule_ReplyWithArray)(self.raw, len as c_long) };
    }

    /// Opens a map; twice `pairs` replies must follow.
    pub fn reply_map(&self, pairs: usize) {
        // SAFETY: see the module's notes.
        unsafe { api!(RedisModule_ReplyWithMap)(self.raw, pairs as c_long) };
    }

    /// Opens a set; `len` replies must follow.
    pub fn reply_set(&self, len: usize) {
        // SAFETY: see the module's notes.
        unsafe { api!(RedisModule_ReplyWithSet)(self.raw, len as c_long) };
    }
}
