//! An entry's value and deadline, and their form when the entry has a hash field to itself.

use super::number::{self, bit_len, unzigzag, zigzag};
use super::{Bytes, pack, tag};

/// Unix time in milliseconds. An entry is there up to and including its deadline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Deadline(std::num::NonZeroU64);

impl Deadline {
    /// The latest deadline that Redis accepts for a hash field.
    pub const LAST: u64 = (1 << 46) - 1;
    const BYTES: usize = 6;

    pub fn new(milliseconds: u64) -> Option<Self> {
        milliseconds.try_into().ok().filter(|_| milliseconds <= Self::LAST).map(Self)
    }

    pub fn get(self) -> u64 {
        self.0.get()
    }

    /// `None` is never.
    #[inline]
    pub fn has_passed(deadline: Option<Self>, now: u64) -> bool {
        deadline.is_some_and(|deadline| deadline.get() < now)
    }

    /// The earlier of two, where `None` is never.
    pub fn earlier(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        first.into_iter().chain(second).min()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    Integer(i64),
    Packed(&'a [u8]),
}

impl<'a> Value<'a> {
    #[inline]
    pub fn new(raw: &'a [u8], buffer: &'a mut Bytes) -> Self {
        number::parse(raw).map_or_else(|| Self::Packed(pack::pack(raw, buffer)), Self::Integer)
    }

    /// The user's bytes, using `buffer`, which must be empty, where it is needed.
    #[inline]
    pub fn unpack<'b>(self, buffer: &'b mut Bytes) -> Option<&'b [u8]>
    where
        'a: 'b,
    {
        match self {
            Self::Packed(packed) => pack::unpack(packed, buffer),
            Self::Integer(value) => {
                number::write_decimal(value, buffer);
                Some(buffer)
            }
        }
    }

    /// The length of the binary form.
    pub fn len(self) -> usize {
        match self {
            Self::Integer(value) => 1 + bit_len(zigzag(value)).div_ceil(8),
            Self::Packed(packed) => packed.len(),
        }
    }

    pub(super) fn write(self, out: &mut Bytes) {
        match self {
            Self::Packed(packed) => out.extend_from_slice(packed),
            Self::Integer(value) => {
                out.push(tag::INTEGER);
                number::write_binary(zigzag(value), out);
            }
        }
    }

    #[inline]
    pub(super) fn read(bytes: &'a [u8]) -> Option<Self> {
        match bytes {
            [tag::INTEGER, value @ ..] => {
                Some(Self::Integer(unzigzag(number::read_binary(value)?)))
            }
            packed => Some(Self::Packed(packed)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell<'a> {
    pub value: Value<'a>,
    pub deadline: Option<Deadline>,
}

impl<'a> Cell<'a> {
    /// What a member of a set has.
    pub const EMPTY: Self = Self { value: Value::Packed(b""), deadline: None };

    /// The length of what `encode` gives.
    #[inline]
    pub fn len(self) -> usize {
        match (self.deadline, self.value) {
            (None, Value::Integer(value)) => {
                value.unsigned_abs().checked_ilog10().unwrap_or(0) as usize
                    + 1
                    + usize::from(value < 0)
            }
            (None, value) => value.len(),
            (Some(_), value) => 1 + Deadline::BYTES + value.len(),
        }
    }

    /// The cell as a hash value. An integer stays a decimal, which a listpack stores in binary.
    #[inline]
    pub fn encode<'b>(self, buffer: &'b mut Bytes) -> &'b [u8]
    where
        'a: 'b,
    {
        match (self.deadline, self.value) {
            (None, Value::Packed(packed)) => return packed,
            (None, Value::Integer(value)) => number::write_decimal(value, buffer),
            (Some(deadline), value) => {
                buffer.push(tag::DEADLINE);
                buffer.extend_from_slice(&deadline.get().to_le_bytes()[..Deadline::BYTES]);
                value.write(buffer);
            }
        }
        buffer
    }

    #[inline]
    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        let integer = |value| Self { value: Value::Integer(value), deadline: None };
        number::parse(bytes).map(integer).or_else(|| Self::skim(bytes))
    }

    /// As `decode`, for a cell that is only unpacked: a decimal stays text.
    #[inline]
    pub fn skim(bytes: &'a [u8]) -> Option<Self> {
        let [tag::DEADLINE, rest @ ..] = bytes else {
            return Some(Self { value: Value::Packed(bytes), deadline: None });
        };
        let (deadline, value) = rest.split_at_checked(Deadline::BYTES)?;
        let deadline = Some(Deadline::new(number::read_binary(deadline)?)?);
        Some(Self { value: Value::read(value)?, deadline })
    }
}
