//! The arguments of the deadline commands, with the errors of Redis 8.8 in its order.

use crate::codec::{Deadline, number};
use crate::commands::arguments::{integer, is};
use crate::error::{Error, Quoted, Result};
use crate::server::{Ctx, Str};

/// How a command counts time.
#[derive(Clone, Copy)]
pub struct Clock {
    /// Milliseconds in a unit.
    unit: u64,
    is_relative: bool,
}

impl Clock {
    pub const SECONDS: Self = Self { unit: 1000, is_relative: true };
    pub const MILLISECONDS: Self = Self { unit: 1, is_relative: true };
    pub const UNIX_SECONDS: Self = Self { unit: 1000, is_relative: false };
    pub const UNIX_MILLISECONDS: Self = Self { unit: 1, is_relative: false };

    fn base(self, ctx: &Ctx) -> u64 {
        if self.is_relative { ctx.now() } else { 0 }
    }

    /// Unix time in milliseconds.
    pub fn parse(self, ctx: &Ctx, argument: &[u8], command: &'static str) -> Result<u64> {
        let time = u64::try_from(integer(argument)?)
            .map_err(|_| Error::Native("invalid expire time, must be >= 0"))?;
        let time = time.saturating_mul(self.unit).saturating_add(self.base(ctx));
        if time > Deadline::LAST { Err(Error::ExpireTime(command)) } else { Ok(time) }
    }

    pub fn show(self, ctx: &Ctx, deadline: Deadline) -> i64 {
        deadline.get().saturating_sub(self.base(ctx)).div_ceil(self.unit) as i64
    }
}

fn field_count(argument: &[u8], most: i64) -> Option<usize> {
    number::parse(argument).filter(|count| (1..=most).contains(count))?.try_into().ok()
}

/// `FIELDS n field…`, and nothing else.
pub fn only_fields(args: &[Str]) -> Result<&[Str]> {
    if !is(&args[0], "FIELDS") {
        return Err(Error::Native(
            "Mandatory argument FIELDS is missing or not at the right position",
        ));
    }
    let count = field_count(&args[1], i64::MAX)
        .ok_or(Error::Native("Number of fields must be a positive integer"))?;
    Some(&args[2..])
        .filter(|fields| fields.len() == count)
        .ok_or(Error::Native("The `numfields` parameter must match the number of arguments"))
}

const REPEATED_FIELDS: Error = Error::Native("FIELDS keyword specified multiple times");
const MISSING_FIELDS: Error = Error::Native("missing FIELDS argument");
const TOO_FEW: Error = Error::Native("wrong number of arguments");

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    Nx,
    Xx,
    Gt,
    Lt,
}

impl Condition {
    pub fn allows(self, old: Option<Deadline>, new: u64) -> bool {
        match self {
            Self::Nx => old.is_none(),
            Self::Xx => old.is_some(),
            Self::Gt => old.is_some_and(|old| new > old.get()),
            Self::Lt => old.is_none_or(|old| new < old.get()),
        }
    }
}

/// The value that `word` stands for among `choices`.
fn choose<T: Copy>(word: &[u8], choices: &[(&str, T)]) -> Option<T> {
    choices.iter().find(|(name, _)| is(word, name)).map(|(_, choice)| *choice)
}

/// `FIELDS n field…` and at most one condition, in any order.
pub fn conditional_fields(mut args: &[Str]) -> Result<(Option<Condition>, &[Str])> {
    use Condition::{Gt, Lt, Nx, Xx};
    let (mut condition, mut has_conflict, mut fields) = (None, false, None);
    while let Some(word) = args.split_off_first() {
        if let Some(new) = choose(word, &[("NX", Nx), ("XX", Xx), ("GT", Gt), ("LT", Lt)]) {
            has_conflict |= condition.replace(new).is_some_and(|old| old != new);
        } else if !is(word, "FIELDS") {
            return Err(Error::UnknownArgument(Quoted::new(word)));
        } else if fields.is_some() {
            return Err(REPEATED_FIELDS);
        } else if let [count, rest @ ..] = args
            && !rest.is_empty()
        {
            let count = field_count(count, i32::MAX.into());
            args = rest;
            let count =
                count.ok_or(Error::Native("Parameter `numFields` should be greater than 0"))?;
            fields = Some(args.split_off(..count).ok_or(TOO_FEW)?);
        } else {
            return Err(Error::Native("FIELDS requires at least numfields and one field argument"));
        }
    }
    let fields = fields.ok_or(MISSING_FIELDS)?;
    if has_conflict {
        Err(Error::Native("Multiple condition flags specified"))
    } else {
        Ok((condition, fields))
    }
}

/// What `SHSETEX` or `SHGETEX` does to deadlines.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    Keep,
    Clear,
    /// Unix time in milliseconds.
    Until(u64),
}

/// The options of `SHSETEX` or `SHGETEX`, in any order.
pub struct Options<'a> {
    pub lifetime: Option<Lifetime>,
    /// `FXX` or `FNX`: whether each field must exist, or must not.
    pub must_exist: Option<bool>,
    /// For `SHSETEX`, fields and values in turn.
    pub fields: &'a [Str],
}

impl<'a> Options<'a> {
    pub fn parse(ctx: &Ctx, mut args: &'a [Str], sets: bool) -> Result<Self> {
        const CLOCKS: [(&str, Clock); 4] = [
            ("EX", Clock::SECONDS),
            ("PX", Clock::MILLISECONDS),
            ("EXAT", Clock::UNIX_SECONDS),
            ("PXAT", Clock::UNIX_MILLISECONDS),
        ];
        let (command, untimed, conflict) = if sets {
            (
                "shsetex",
                ("KEEPTTL", Lifetime::Keep),
                "Only one of EX, PX, EXAT, PXAT or KEEPTTL arguments can be specified",
            )
        } else {
            (
                "shgetex",
                ("PERSIST", Lifetime::Clear),
                "Only one of EX, PX, EXAT, PXAT or PERSIST arguments can be specified",
            )
        };
        let (mut lifetime, mut must_exist, mut fields) = (None, None, None);
        while let Some(word) = args.split_off_first() {
            let word: &[u8] = word;
            if is(word, "FIELDS") {
                if fields.is_some() {
                    return Err(REPEATED_FIELDS);
                }
                let count = field_count(
                    args.split_off_first().ok_or(Error::Arity(command))?,
                    i32::MAX.into(),
                );
                let count = count.ok_or(Error::Native("invalid number of fields"))?;
                fields = Some(args.split_off(..count * (1 + usize::from(sets))).ok_or(TOO_FEW)?);
            } else if let Some(new) =
                choose(word, &[("FNX", false), ("FXX", true)]).filter(|_| sets)
            {
                if must_exist.replace(new).is_some() {
                    return Err(Error::Native("Only one of FXX or FNX arguments can be specified"));
                }
            } else {
                lifetime = Some(match choose(word, &CLOCKS) {
                    None if !is(word, untimed.0) => {
                        return Err(Error::UnknownArgument(Quoted::new(word)));
                    }
                    _ if lifetime.is_some() => return Err(Error::Native(conflict)),
                    None => untimed.1,
                    Some(clock) => {
                        let time =
                            args.split_off_first().ok_or(Error::Native("missing expire time"))?;
                        Lifetime::Until(clock.parse(ctx, time, command)?)
                    }
                });
            }
        }
        Ok(Self { lifetime, must_exist, fields: fields.ok_or(MISSING_FIELDS)? })
    }
}
