//! Arguments that many commands share, parsed as the server parses them.

use crate::codec::number;
use crate::error::{Error, Result};
use crate::server::Str;

#[inline]
pub fn is(argument: &[u8], keyword: &str) -> bool {
    argument.eq_ignore_ascii_case(keyword.as_bytes())
}

#[inline]
pub fn integer(argument: &[u8]) -> Result<i64> {
    number::parse(argument).ok_or(Error::NotAnInteger)
}

/// The optional count of a pop.
pub fn pop_count(args: &[Str]) -> Result<Option<i64>> {
    match args {
        [] => Ok(None),
        [count] => number::parse(count)
            .filter(|&count| count >= 0)
            .map(Some)
            .ok_or(Error::Native("value is out of range, must be positive")),
        _ => Err(Error::Syntax),
    }
}

/// Whether `args` is this one option, in any letter case. Otherwise it must be empty.
pub fn lone_option(args: &[Str], option: &str) -> Result<bool> {
    match args {
        [] => Ok(false),
        [word] if is(word, option) => Ok(true),
        _ => Err(Error::Syntax),
    }
}
