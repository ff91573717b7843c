//! The ways to store a collection named `object`: with the module, or as its peers do without it.

use crate::{Arg, Args, args};

/// The collection's key, and with a colon the prefix of its hand-made shards.
pub const OBJECT: &str = "object";

/// The size that hand-made CRC32 shards are planned for.
const ENTRIES_PER_SHARD: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    /// `SET object:<field>`
    Strings,
    /// `HSET object <field>`
    OneKey,
    /// `HSET object:<crc32(field) % shards> <field>`
    Crc32 { shards: u32 },
    /// `HSET object:<field less its last two bytes> <those bytes>`
    Suffix,
    /// `SHSET object <field>`
    Module,
}

impl Scheme {
    /// CRC32 sharding by someone who knows the final size in advance.
    pub fn crc32(entries: usize) -> Self {
        let shards = entries.div_ceil(ENTRIES_PER_SHARD) as u32;
        Self::Crc32 { shards }
    }

    /// Every way to store that many hash entries without the module.
    pub fn peers(entries: usize) -> [Self; 4] {
        [Self::Strings, Self::OneKey, Self::crc32(entries), Self::Suffix]
    }

    /// The number of CRC32 shards.
    pub fn shards(self) -> Option<u32> {
        match self {
            Self::Crc32 { shards } => Some(shards),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Strings => "strings",
            Self::OneKey => "one key",
            Self::Crc32 { .. } => "crc32",
            Self::Suffix => "suffix",
            Self::Module => "shardhash",
        }
    }

    /// The key that holds `field`, and the field's name there, which a string key has no need of.
    pub fn locate(self, field: &[u8]) -> (Vec<u8>, Option<&[u8]>) {
        match self {
            Self::Strings => (prefixed(field), None),
            Self::OneKey | Self::Module => (OBJECT.into(), Some(field)),
            Self::Crc32 { shards } => {
                let shard = crc32fast::hash(field) % shards;
                (prefixed(shard.to_string().as_bytes()), Some(field))
            }
            Self::Suffix => {
                let (start, end) = field.split_at(field.len().saturating_sub(2));
                (prefixed(start), Some(end))
            }
        }
    }

    /// This scheme's name for a native command: `HSET` is also `SHSET` and `SET`.
    pub fn command_name(self, native: &str) -> String {
        match self {
            Self::Module => format!("S{native}"),
            Self::Strings => native.trim_start_matches('H').to_owned(),
            _ => native.to_owned(),
        }
    }

    /// This scheme's form of `native key before… field after…`.
    pub fn command(self, native: &str, before: impl Arg, field: &[u8], after: impl Arg) -> Args {
        let (key, field) = self.locate(field);
        args![self.command_name(native), key, before, field, after]
    }

    pub fn set(self, field: &[u8], value: &[u8]) -> Args {
        self.command("HSET", (), field, value)
    }

    pub fn get(self, field: &[u8]) -> Args {
        self.command("HGET", (), field, ())
    }
}

fn prefixed(name: &[u8]) -> Vec<u8> {
    [OBJECT.as_bytes(), b":", name].concat()
}
