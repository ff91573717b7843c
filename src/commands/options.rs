//! The options of scans and random picks, which all kinds share.

use super::arguments::{integer, is, lone_option};
use crate::collections::Kind;
use crate::error::{Error, Result};
use crate::server::Str;

pub struct ScanOptions<'a> {
    pub count: u64,
    pub pattern: Option<&'a [u8]>,
    pub with_values: bool,
}

impl<'a> ScanOptions<'a> {
    pub fn parse(mut args: &'a [Str], kind: Kind) -> Result<Self> {
        let mut options = Self { count: 10, pattern: None, with_values: kind != Kind::Set };
        while let Some(word) = args.split_off_first() {
            if is(word, "NOVALUES") && kind == Kind::Hash {
                options.with_values = false;
            } else if is(word, "NOVALUES") {
                return Err(Error::Native("NOVALUES option can only be used in HSCAN"));
            } else if is(word, "MATCH") {
                options.pattern = Some(args.split_off_first().ok_or(Error::Syntax)?);
            } else if is(word, "COUNT") {
                let count = integer(args.split_off_first().ok_or(Error::Syntax)?)?;
                options.count =
                    count.try_into().ok().filter(|&count| count > 0).ok_or(Error::Syntax)?;
            } else {
                return Err(Error::Syntax);
            }
        }
        Ok(options)
    }
}

pub fn parse_cursor(argument: &[u8]) -> Result<u64> {
    let text = str::from_utf8(if argument == b"-0" { b"0" } else { argument });
    text.ok().and_then(|text| text.parse().ok()).ok_or(Error::Native("invalid cursor"))
}

pub struct PickOptions {
    pub count: Option<i64>,
    pub with_values: bool,
}

impl PickOptions {
    /// Reads `[count [keyword]]`.
    pub fn parse(args: &[Str], keyword: &str) -> Result<Self> {
        let count = args.first().map(|count| pick_count(count)).transpose()?;
        let with_values = lone_option(args.get(1..).unwrap_or_default(), keyword)?;
        if with_values && count.is_some_and(|count| count.abs() > i64::MAX / 2) {
            return Err(Error::Native("value is out of range"));
        }
        Ok(Self { count, with_values })
    }
}

/// The count of a random pick, which is negative for one with repeats.
fn pick_count(argument: &[u8]) -> Result<i64> {
    Some(integer(argument)?).filter(|&count| count != i64::MIN).ok_or(Error::Native(
        "value is out of range, value must between -9223372036854775807 and 9223372036854775807",
    ))
}
