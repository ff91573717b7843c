//! The names of the hash fields in a compact shard.
//!
//! Small names are decimals, which a listpack stores and compares as integers: buckets from 0,
//! blocks above them, spills below 0. Larger ones are in binary behind a tag. Text can be neither,
//! since a field that is a decimal is an id, and one that starts with a tag is escaped.

use super::number::{parse_signed, read_binary, write_binary};
use super::{Bytes, Id, tag};

pub const MAX_BUCKET_BITS: u8 = 5;
const BUCKETS: u64 = 1 << MAX_BUCKET_BITS;
/// From here on a listpack's integer is longer than the binary name.
const DECIMALS: u64 = (1 << 31) - BUCKETS;

/// `rest` is what remains of a group's hash above the bits that pick its shard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name<'a> {
    /// Ids without a neighbour, from many groups.
    Bucket(u8),
    /// Neighbouring entries of one group. Where groups are cut up, `rest` also says which part.
    Block { rest: u64, negative: bool },
    /// One entry that did not fit in its block.
    Spill { rest: u64, negative: bool, slot: u8 },
    /// One entry whose field is text.
    Text(&'a [u8]),
}

impl<'a> Name<'a> {
    /// Passes the stored name to `use_name`.
    #[inline]
    pub fn with_bytes<R>(self, use_name: impl FnOnce(&[u8]) -> R) -> R {
        let (tag, negative, number, decimal) = match self {
            Self::Text(packed) => return use_name(packed),
            Self::Bucket(index) => (0, false, 0, index.into()),
            Self::Block { rest, negative } => {
                (tag::BLOCKS, negative, rest, rest.wrapping_add(BUCKETS) as i32)
            }
            Self::Spill { rest, negative, slot } => {
                let number = rest << Id::SLOT_BITS | u64::from(slot);
                (tag::SPILLS, negative, number, !(number as i32))
            }
        };
        if negative || number >= DECIMALS {
            let mut name = Bytes::from_elem(tag + u8::from(negative), 1);
            write_binary(number, &mut name);
            use_name(&name)
        } else {
            use_name(itoa::Buffer::new().format(decimal).as_bytes())
        }
    }

    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        let spill = |number: u64, negative| Self::Spill {
            rest: number >> Id::SLOT_BITS,
            negative,
            slot: number as u8 % Id::SLOTS,
        };
        Some(match (parse_signed(bytes), bytes) {
            (Some((true, magnitude)), _) => spill(magnitude - 1, false),
            (Some((_, index @ ..BUCKETS)), _) => Self::Bucket(index as u8),
            (Some((_, number)), _) => Self::Block { rest: number - BUCKETS, negative: false },
            (_, [first, number @ ..]) if first & !1 == tag::BLOCKS => {
                Self::Block { rest: read_binary(number)?, negative: first & 1 == 1 }
            }
            (_, [first, number @ ..]) if first & !1 == tag::SPILLS => {
                spill(read_binary(number)?, first & 1 == 1)
            }
            _ => Self::Text(bytes),
        })
    }
}
