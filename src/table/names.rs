//! The reserved key names: `__sh:{tag}:id:` and then a shard's series and number.
//!
//! A name holds the collection's id and not the user's key, so renaming touches no shard.

use std::sync::OnceLock;

use crate::codec::Bytes;
use crate::codec::number;

pub const RESERVED_PREFIX: &[u8] = b"__sh:";

/// Tags use the first 62 of these, and ids all.
const DIGITS: &[u8; 64] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_";
const TAG_DIGITS: usize = 62;
const SLOTS: usize = 16384;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CollectionId([u8; 10]);

impl CollectionId {
    /// Takes six bits from each of the first bytes of a digest.
    pub fn from_digest(digest: &[u8; 32]) -> Self {
        Self(std::array::from_fn(|at| DIGITS[usize::from(digest[at]) % DIGITS.len()]))
    }
}

/// Three letters or digits that put a key in a chosen cluster slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tag([u8; 3]);

impl Tag {
    /// The tag of the slot that `key` lies in.
    pub fn of_key(key: &[u8]) -> Self {
        static TAGS: OnceLock<[[u8; 3]; SLOTS]> = OnceLock::new();
        let tags = TAGS.get_or_init(|| {
            let mut tags = [[0; 3]; SLOTS];
            for number in (0..TAG_DIGITS.pow(3)).rev() {
                let tag =
                    [2, 1, 0].map(|place| DIGITS[number / TAG_DIGITS.pow(place) % TAG_DIGITS]);
                tags[slot_of(&tag)] = tag;
            }
            tags
        });
        Self(tags[slot_of(key)])
    }

    pub fn from_bytes(bytes: [u8; 3]) -> Option<Self> {
        bytes.iter().all(u8::is_ascii_alphanumeric).then_some(Self(bytes))
    }

    pub fn bytes(self) -> [u8; 3] {
        self.0
    }
}

fn slot_of(key: &[u8]) -> usize {
    static CRC16: crc::Crc<u16> = crc::Crc::<u16>::new(&crc::CRC_16_XMODEM);
    let tagged = || {
        let after = &key[key.iter().position(|&byte| byte == b'{')? + 1..];
        let len = after.iter().position(|&byte| byte == b'}')?;
        (len > 0).then(|| &after[..len])
    };
    usize::from(CRC16.checksum(tagged().unwrap_or(key))) % SLOTS
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Series {
    Compact,
    Wide,
    /// The ranges of a sorted set.
    Range,
    /// What the user's key held before a migration in place, or will hold after it.
    Old,
}

impl Series {
    pub const ALL: [Self; 4] = [Self::Compact, Self::Wide, Self::Range, Self::Old];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ShardId {
    pub series: Series,
    pub index: u32,
}

impl ShardId {
    /// One word that tells it from any other shard of its collection.
    #[inline]
    pub(super) fn to_bits(self) -> u64 {
        (self.series as u64) << 32 | u64::from(self.index)
    }

    /// The end of the shard's name.
    pub fn write(self, out: &mut Bytes) {
        out.extend_from_slice(&Stem([0; Stem::LEN]).shard(self)[Stem::LEN..]);
    }

    pub fn parse(text: &[u8]) -> Option<Self> {
        let (series, index) = match text {
            [b'w', index @ ..] => (Series::Wide, index),
            [b'r', index @ ..] => (Series::Range, index),
            [b'o', index @ ..] => (Series::Old, index),
            index => (Series::Compact, index),
        };
        Some(Self { series, index: number::parse(index)?.try_into().ok()? })
    }
}

/// The shards of one series that may exist: those numbered below `shards`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub series: Series,
    pub shards: u32,
}

/// What all names of one collection start with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stem([u8; Self::LEN]);

impl Stem {
    const LEN: usize = 22;
    const TAG: std::ops::Range<usize> = 6..9;
    const ID: std::ops::Range<usize> = 11..21;

    pub fn new(tag: Tag, id: CollectionId) -> Self {
        let mut stem = *b"__sh:{tag}:0123456789:";
        stem[Self::TAG].copy_from_slice(&tag.0);
        stem[Self::ID].copy_from_slice(&id.0);
        Self(stem)
    }

    /// The stem of a reserved name, and what follows it.
    pub fn split(name: &[u8]) -> Option<(Self, &[u8])> {
        let (stem, rest) = name.split_first_chunk()?;
        let stem = Self(*stem);
        (Self::new(stem.tag(), stem.id()) == stem).then_some((stem, rest))
    }

    pub fn tag(&self) -> Tag {
        Tag(std::array::from_fn(|at| self.0[Self::TAG][at]))
    }

    pub fn id(&self) -> CollectionId {
        CollectionId(std::array::from_fn(|at| self.0[Self::ID][at]))
    }

    /// It is written in place, as nearly every command needs one.
    #[inline(always)]
    pub fn shard(&self, ShardId { series, mut index }: ShardId) -> Bytes {
        let mut name = [0; 64];
        name[..Self::LEN].copy_from_slice(&self.0);
        name[Self::LEN] = b"-wro"[series as usize];
        let start = Self::LEN + usize::from(series != Series::Compact);
        let end = start + index.checked_ilog10().unwrap_or(0) as usize + 1;
        for digit in name[start..end].iter_mut().rev() {
            (*digit, index) = (b'0' + (index % 10) as u8, index / 10);
        }
        Bytes::from_buf_and_len(name, end)
    }

    /// A reserved name that is no shard's.
    pub fn name(&self, word: &str) -> Bytes {
        self.0.iter().copied().chain(word.bytes()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_has_a_tag_of_its_slot() {
        let mut slots = std::collections::BTreeSet::new();
        let odd = ["", "{a}b", "a{", "{}", "}{", "{}{a}"].map(String::from);
        for key in (0..300_000).map(|number| number.to_string()).chain(odd) {
            let tag = Tag::from_bytes(Tag::of_key(key.as_bytes()).bytes()).unwrap();
            let name = Stem::new(tag, CollectionId::from_digest(&[7; 32])).name("0");
            assert_eq!(slot_of(&name), slot_of(key.as_bytes()));
            slots.insert(slot_of(&name));
        }
        assert_eq!(slots.len(), SLOTS);
    }
}
