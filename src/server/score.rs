//! Scores in text, read and printed as the server does.

use std::ffi::{CString, c_char};
use std::ptr;

use super::Str;

unsafe extern "C" {
    fn strtod(text: *const c_char, end: *mut *mut c_char) -> f64;
}

/// One end of a range of scores. The server is laxer here than with a score: it stops at a NUL,
/// and takes the empty string and numbers beyond the range of a float.
pub fn parse_range_end(text: &[u8]) -> Option<f64> {
    let text = CString::new(text.split(|&byte| byte == 0).next()?).ok()?;
    // Hex and leading spaces are for servers that parse with the C library; Valkey 9 does not.
    let needs_c_library = text.to_bytes().iter().any(|&byte| byte <= b' ' || byte | 32 == b'x');
    if needs_c_library && Str::new(b"0x1").to_double().is_none() {
        return None;
    }
    let mut end = ptr::null_mut();
    // SAFETY: `text` is a C string, and `end` is left pointing into it.
    let (value, is_whole) = unsafe { (strtod(text.as_ptr(), &mut end), *end == 0) };
    is_whole.then_some(value)
}

impl Str {
    pub fn from_double(value: f64) -> Self {
        // SAFETY: without a context the new string is ours to free.
        let string = unsafe {
            Self::adopt(api!(RedisModule_CreateStringFromDouble)(ptr::null_mut(), value))
        };
        string.expect("the server's allocator never returns null")
    }
}
