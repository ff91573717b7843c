//! The server's strings.

use std::ops::Deref;
use std::ptr::{self, NonNull};
use std::slice;

use redis_module::raw;

/// A string of the server, holding any bytes. A command's arguments are a slice of these.
#[repr(transparent)]
pub struct Str(NonNull<raw::RedisModuleString>);

impl Str {
    #[inline]
    pub fn new(bytes: &[u8]) -> Self {
        // SAFETY: the server copies `bytes`; without a context the string is ours to free.
        let string = unsafe {
            api!(RedisModule_CreateString)(ptr::null_mut(), bytes.as_ptr().cast(), bytes.len())
        };
        Self(NonNull::new(string).expect("the server's allocator never returns null"))
    }

    /// # Safety
    /// `string` is null, or a live string that nobody else will free.
    pub(super) unsafe fn adopt(string: *mut raw::RedisModuleString) -> Option<Self> {
        NonNull::new(string).map(Self)
    }

    pub(super) fn raw(&self) -> *mut raw::RedisModuleString {
        self.0.as_ptr()
    }

    /// The value as the server parses a floating-point argument.
    pub fn to_double(&self) -> Option<f64> {
        let mut value = 0.0;
        // SAFETY: the string is live, and `value` is writable.
        let status = unsafe { api!(RedisModule_StringToDouble)(self.raw(), &mut value) };
        (status == super::OK).then_some(value)
    }
}

/// # Safety
/// `string` is live and unchanged for `'a`.
#[inline]
pub(super) unsafe fn bytes_of<'a>(string: *const raw::RedisModuleString) -> &'a [u8] {
    let mut len = 0;
    // SAFETY: the server returns the string's own buffer and its length.
    unsafe {
        let start = api!(RedisModule_StringPtrLen)(string, &mut len);
        slice::from_raw_parts(start.cast(), len)
    }
}

impl Deref for Str {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        // SAFETY: the string lives as long as `self`, and the module never changes one.
        unsafe { bytes_of(self.raw()) }
    }
}

impl Drop for Str {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: an owned `Str` holds one reference; borrowed arguments are never dropped.
        unsafe { api!(RedisModule_FreeString)(ptr::null_mut(), self.raw()) }
    }
}
