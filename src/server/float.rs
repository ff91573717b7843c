//! Float increments with the server's own digits, through `long_double.c`.

use std::ffi::{c_int, c_void};

use super::Str;

unsafe extern "C" {
    fn shardhash_add_floats(
        value: *const c_void,
        increment: *const c_void,
        fault: *mut c_int,
    ) -> *mut c_void;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FloatFault {
    BadIncrement,
    EndlessIncrement,
    BadValue,
    EndlessSum,
}

impl Str {
    /// `value` plus `self`, as `HINCRBYFLOAT` would store it.
    pub fn added_to(&self, value: &[u8]) -> Result<Self, FloatFault> {
        let (value, mut fault) = (Self::new(value), 0);
        // SAFETY: both strings are live; the result is null, or a new string that is ours.
        let sum = unsafe {
            Self::adopt(
                shardhash_add_floats(value.raw().cast(), self.raw().cast(), &mut fault).cast(),
            )
        };
        sum.ok_or(match fault {
            1 => FloatFault::BadIncrement,
            2 => FloatFault::EndlessIncrement,
            3 => FloatFault::BadValue,
            _ => FloatFault::EndlessSum,
        })
    }
}
