//! A user's field, and the hash that places it in a shard.

use super::number::{self, write_decimal};
use super::{Bytes, pack, tag};

/// The shifts of the mix. Each step can be undone, and keeps the bit length of its input.
const SHIFTS: [u32; 8] = [29, 17, 13, 7, 5, 3, 11, 23];

fn mix(value: u64) -> u64 {
    SHIFTS.iter().fold(value, |value, shift| value ^ value >> shift)
}

/// Mixing is linear, so each byte is undone alone: as if it were the top one, and then shifted.
fn unmix(value: u64) -> u64 {
    static TOP_BYTES: [u64; 256] = {
        let (mut values, mut byte) = ([0; 256], 0);
        while byte < values.len() {
            let (mut value, mut step) = ((byte as u64) << 56, 0);
            while step < SHIFTS.len() {
                let mut shift = SHIFTS[step];
                while shift < u64::BITS {
                    (value, shift) = (value ^ value >> shift, shift * 2);
                }
                step += 1;
            }
            (values[byte], byte) = (value, byte + 1);
        }
        values
    };
    let bytes = value.to_be_bytes().into_iter().enumerate();
    bytes.fold(0, |sum, (place, byte)| sum ^ TOP_BYTES[usize::from(byte)] >> (8 * place))
}

/// A field that is a canonical decimal. Sixteen neighbours form a group and share a hash, which
/// names the group without loss: a shard's index gives its low bits, so only the rest is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id {
    pub hash: u64,
    pub negative: bool,
    pub slot: u8,
}

impl Id {
    pub const SLOT_BITS: u32 = 4;
    pub const SLOTS: u8 = 1 << Self::SLOT_BITS;

    /// The id whose hash is `rest` above the `depth` bits of `low`, if there is one.
    pub fn rebuild(rest: u64, depth: u32, low: u64, negative: bool, slot: u8) -> Option<Self> {
        let id = Self { hash: rest << depth | low, negative, slot };
        let is_minus_zero = negative && id.hash == 0 && slot == 0;
        (rest.leading_zeros() >= depth + Self::SLOT_BITS && !is_minus_zero).then_some(id)
    }

    fn write_decimal(self, out: &mut Bytes) {
        if self.negative {
            out.push(b'-');
        }
        write_decimal(unmix(self.hash) << Self::SLOT_BITS | u64::from(self.slot), out);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field<'a> {
    Id(Id),
    /// Any other field, placed by the CRC32 of its packed form.
    Text {
        hash: u32,
        packed: &'a [u8],
    },
}

impl<'a> Field<'a> {
    #[inline(always)]
    pub fn new(raw: &'a [u8], buffer: &'a mut Bytes) -> Self {
        Self::id(raw).unwrap_or_else(|| Self::text(pack::pack(raw, buffer)))
    }

    #[inline(always)]
    fn id(raw: &[u8]) -> Option<Self> {
        let (negative, magnitude) = number::parse_signed(raw)?;
        let slot = magnitude as u8 % Id::SLOTS;
        Some(Self::Id(Id { hash: mix(magnitude >> Id::SLOT_BITS), negative, slot }))
    }

    #[inline]
    pub fn text(packed: &'a [u8]) -> Self {
        Self::Text { hash: crc32fast::hash(packed), packed }
    }

    /// The bits that pick the field's shard and order it in a scan.
    #[inline]
    pub fn placement(self) -> u32 {
        match self {
            Self::Id(id) => id.hash as u32,
            Self::Text { hash, .. } => hash,
        }
    }

    /// The field's name in a wide shard: packed text, or an id's hash and slot in binary.
    #[inline]
    pub fn whole_name<'b>(self, buffer: &'b mut Bytes) -> &'b [u8]
    where
        'a: 'b,
    {
        match self {
            Self::Text { packed, .. } => packed,
            Self::Id(Id { hash, negative, slot }) => {
                buffer.push(tag::SPILLS + u8::from(negative));
                number::write_binary(hash << Id::SLOT_BITS | u64::from(slot), buffer);
                buffer
            }
        }
    }

    pub fn from_whole_name(name: &'a [u8]) -> Self {
        let id = || {
            let (first, number) =
                name.split_first().filter(|(first, _)| *first & !1 == tag::SPILLS)?;
            let number = number::read_binary(number)?;
            Id::rebuild(number >> Id::SLOT_BITS, 0, 0, first & 1 == 1, number as u8 % Id::SLOTS)
        };
        id().map_or_else(|| Self::text(name), Self::Id)
    }

    /// The user's bytes, using `buffer`, which must be empty, where it is needed.
    pub fn unpack<'b>(self, buffer: &'b mut Bytes) -> Option<&'b [u8]>
    where
        'a: 'b,
    {
        match self {
            Self::Text { packed, .. } => pack::unpack(packed, buffer),
            Self::Id(id) => {
                id.write_decimal(buffer);
                Some(buffer)
            }
        }
    }
}
