//! The sizes that a table keeps its shards to.
//!
//! They are stored in the header, so that replicas follow the primary's and not their own.
//! Finding an entry never depends on them.

use std::ops::RangeInclusive;

use super::Form;
use super::directory::{Load, Stats};
use crate::codec::array;
use crate::codec::wire::{Reader, write_varint};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    shard_bytes: u32,
    max_fields: u16,
    max_value: u8,
}

impl Limits {
    pub const SHARD_BYTES: RangeInclusive<u32> = 128..=65536;
    /// Lookups in a listpack are linear, so a higher server limit is not used.
    const MOST_FIELDS: u16 = 1024;
    /// Fields kept free in a compact shard, as one write can add a few.
    const SPARE_FIELDS: u32 = 4;

    /// `max_fields` and `max_value` are the server's listpack limits for a hash.
    pub fn new(shard_bytes: u32, max_fields: u64, max_value: u64) -> Self {
        Self {
            shard_bytes: shard_bytes.clamp(*Self::SHARD_BYTES.start(), *Self::SHARD_BYTES.end()),
            max_fields: max_fields.min(Self::MOST_FIELDS.into()) as u16,
            max_value: max_value.min(u8::MAX.into()) as u8,
        }
    }

    pub fn write(self, out: &mut Vec<u8>) {
        write_varint(self.shard_bytes, out);
        write_varint(self.max_fields, out);
        out.push(self.max_value);
    }

    pub fn read(reader: &mut Reader) -> Option<Self> {
        Some(Self {
            shard_bytes: reader.varint().filter(|bytes| Self::SHARD_BYTES.contains(bytes))?,
            max_fields: reader.varint().filter(|fields| *fields <= Self::MOST_FIELDS)?,
            max_value: reader.byte()?,
        })
    }

    pub fn shard_bytes(self) -> u32 {
        self.shard_bytes
    }

    pub fn max_fields(self) -> u32 {
        self.max_fields.into()
    }

    /// The longest field or value in a compact shard.
    pub fn max_value(self) -> usize {
        self.max_value.into()
    }

    /// The longest block or bucket.
    pub(super) fn max_block(self) -> usize {
        self.max_value().min(crate::codec::block::MAX_BYTES)
    }

    /// Whether a compact shard with this many fields can take another write.
    pub(super) fn has_room(self, fields: u32) -> bool {
        fields.saturating_add(Self::SPARE_FIELDS) <= self.max_fields()
    }

    /// Whether an array can take another member. Only members chosen to collide fill one.
    #[inline]
    pub(super) fn array_has_room(self, stats: Stats) -> bool {
        stats.fields < array::MAX_RECORDS && stats.bytes < self.shard_bytes * 16
    }

    /// The mean load at which a directory splits a shard. Before its turn to split, a shard holds
    /// twice the mean, and chance adds to that: hence a quarter of the server's limit.
    #[inline]
    pub(super) fn target(self, form: Form) -> Load {
        const ANY: u64 = u32::MAX as u64;
        let (bytes, fields) = (u64::from(self.shard_bytes), u64::from(self.max_fields));
        match form {
            Form::Blocks => {
                let most = (bytes / 36).min(fields / 4);
                // Under a low limit on fields, more bytes than this would overflow the buckets.
                let bytes = bytes.min(fields * 4).max(64);
                Load { bytes, fields: most.max(1), entries: bytes / 9 }
            }
            Form::Array => Load { bytes, fields: ANY, entries: bytes / 3 },
            Form::Wide => Load { bytes: bytes * 64, fields: 512, entries: ANY },
        }
    }
}
