//! The kinds of record.
//!
//! | kind | record |
//! |---|---|
//! | 0 to 200 | packed text of that length |
//! | `111nwwwg` | the number of an id, big-endian in `www` + 1 bytes; `n` if the id is negative |
//!
//! With `g` the number's slot is 0, and a bitmap of the group's 16 slots follows it.

use super::MAX_TEXT;
use crate::codec::Id;
use crate::codec::number::bit_len;

const ID: u8 = 0xE0;
const NEGATIVE: u8 = 0x10;
const GROUP: u8 = 0x01;

/// The bits of an id's number that hold its slot.
pub const SLOT: u64 = Id::SLOTS as u64 - 1;

/// Fewer neighbours keep records of their own, so that scattered ids need no lane of groups.
pub const LEAST_GROUP: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind(pub u8);

impl Kind {
    #[inline]
    pub fn text(packed: &[u8]) -> Self {
        Self(packed.len() as u8)
    }

    /// All ids of a group have the same kind.
    #[inline]
    pub fn lone(number: u64, negative: bool) -> Self {
        let width = bit_len(number | SLOT).div_ceil(8) as u8;
        Self(ID | if negative { NEGATIVE } else { 0 } | (width - 1) << 1)
    }

    #[inline]
    pub fn grouped(self) -> Self {
        Self(self.0 | GROUP)
    }

    #[inline]
    pub fn is_known(self) -> bool {
        self.is_id() | (usize::from(self.0) <= MAX_TEXT)
    }

    #[inline]
    pub const fn is_id(self) -> bool {
        self.0 >= ID
    }

    #[inline]
    pub const fn is_group(self) -> bool {
        self.is_id() && self.0 & GROUP != 0
    }

    pub fn is_negative(self) -> bool {
        self.0 & NEGATIVE != 0
    }

    /// The length of a record without its bitmap.
    #[inline]
    pub const fn key_len(self) -> usize {
        (if self.is_id() { (self.0 >> 1) % 8 + 1 } else { self.0 }) as usize
    }

    #[inline]
    pub fn record_len(self) -> usize {
        static LENGTHS: [u8; 256] = {
            let (mut lengths, mut index) = ([0; 256], 0);
            while index < lengths.len() {
                let kind = Kind(index as u8);
                lengths[index] = kind.key_len() as u8 + if kind.is_group() { 2 } else { 0 };
                index += 1;
            }
            lengths
        };
        LENGTHS[usize::from(self.0)].into()
    }

    /// The record of an id, or of its group with these slots, is the first `record_len` of these.
    #[inline]
    pub fn record(self, number: u64, slots: u16) -> [u8; 16] {
        let number = if self.is_group() { number & !SLOT } else { number };
        let record = u128::from(number) << u16::BITS | u128::from(slots);
        (record << (u128::BITS - u16::BITS - 8 * self.key_len() as u32)).to_be_bytes()
    }
}

/// An id's bit in the bitmap of its group.
#[inline]
pub fn bit(number: u64) -> u16 {
    1 << (number & SLOT)
}
