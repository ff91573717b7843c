//! From a field to the plain key that holds it, and back.
//!
//! [`Layout::field_at`] is the exact inverse of [`Layout::place`]: it accepts what `place` can
//! produce and nothing else, so every field has one place and every place at most one field.

use super::{Layout, Rule};
use crate::codec::Bytes;
use crate::codec::number::{decimal, parse_signed};

/// Where a layout puts a field.
#[derive(Debug, PartialEq, Eq)]
pub struct Location {
    pub key: Bytes,
    /// The field's name inside `key`; empty where `key` is a string.
    pub name: Bytes,
}

impl Layout {
    /// `None` if the layout has no place for the field, as `RANGE` has none for text.
    pub fn place(&self, field: &[u8]) -> Option<Location> {
        let place = |tail: &[u8], name: &[u8]| Location {
            key: self.key(tail),
            name: Bytes::from_slice(name),
        };
        Some(match self.rule {
            Rule::Crc32 { shards, abs } => {
                let shard = crc32_shard(crc32fast::hash(field), shards, abs);
                place(&decimal(shard), field)
            }
            Rule::Suffix { length } => {
                let (head, name) = field.split_at(field.len().saturating_sub(length as usize));
                place(head, name)
            }
            Rule::Range { size, remainder } => {
                let (id, size) = (canonical_number(field)?, u64::from(size));
                let name = if remainder { id % size } else { id };
                place(&decimal(id / size), &decimal(name))
            }
            Rule::Strings => place(field, b""),
            Rule::Hash | Rule::Set | Rule::SortedSet => place(b"", field),
        })
    }

    /// The field that lies under `name` in `key`, or `None` if the layout puts none there.
    pub fn field_at(&self, key: &[u8], name: &[u8]) -> Option<Bytes> {
        let tail = key.strip_prefix(self.base.as_slice())?;
        let field = match self.rule {
            Rule::Strings => return Some(tail.into()),
            Rule::Suffix { .. } => [tail, name].concat().into(),
            Rule::Range { size, remainder: true } => {
                let start = canonical_number(tail)?.checked_mul(size.into())?;
                let id = start.checked_add(canonical_number(name)?)?;
                decimal(id)
            }
            _ => name.into(),
        };
        let place = self.place(&field)?;
        (*place.key == *key && *place.name == *name).then_some(field)
    }

    /// Whether `key` is named like a key of this layout. A `CRC32` shard beyond the layout's
    /// count is, so that a count that is too low is noticed.
    pub fn names(&self, key: &[u8]) -> bool {
        let Some(tail) = key.strip_prefix(self.base.as_slice()) else {
            return false;
        };
        match self.rule {
            Rule::Crc32 { .. } => parse_signed(tail).is_some(),
            Rule::Range { .. } => canonical_number(tail).is_some(),
            Rule::Suffix { .. } | Rule::Strings => true,
            Rule::Hash | Rule::Set | Rule::SortedSet => tail.is_empty(),
        }
    }

    /// How many keys the layout has, if they can be listed without searching the keyspace.
    pub fn listed_keys(&self) -> Option<u64> {
        match self.rule {
            Rule::Crc32 { shards, abs } => {
                let has_negative = crc32_shard(JAVA_MIN_VALUE, shards, abs) < 0;
                Some(u64::from(shards) + u64::from(has_negative))
            }
            Rule::Hash | Rule::Set | Rule::SortedSet => Some(1),
            Rule::Suffix { .. } | Rule::Range { .. } | Rule::Strings => None,
        }
    }

    /// One of the [`Self::listed_keys`].
    pub fn listed_key(&self, index: u64) -> Bytes {
        let Rule::Crc32 { shards, abs } = self.rule else {
            return self.key(b"");
        };
        let shard = match u32::try_from(index) {
            Ok(index) if index < shards => index.into(),
            _ => crc32_shard(JAVA_MIN_VALUE, shards, abs),
        };
        self.key(&decimal(shard))
    }

    /// Shards that would exist if the data had a few more than the layout.
    pub fn keys_past_the_end(&self) -> Vec<Bytes> {
        let Rule::Crc32 { shards, .. } = self.rule else {
            return Vec::new();
        };
        (shards..shards + 8).map(|shard| self.key(&decimal(shard))).collect()
    }

    fn key(&self, tail: &[u8]) -> Bytes {
        let mut key = Bytes::from_slice(&self.base);
        key.extend_from_slice(tail);
        key
    }

    /// Whether one key could be under both prefixes or names.
    pub fn overlaps(&self, other: &Self) -> bool {
        let covers = |a: &Self, b: &Self| a.rule.has_prefix() && b.base.starts_with(&a.base);
        self.base == other.base || covers(self, other) || covers(other, self)
    }

    /// A `SCAN` pattern for the keys under the prefix.
    pub fn pattern(&self) -> Vec<u8> {
        let mut pattern = Vec::with_capacity(self.base.len() + 1);
        for &byte in &self.base {
            if b"*?[]\\".contains(&byte) {
                pattern.push(b'\\');
            }
            pattern.push(byte);
        }
        pattern.push(b'*');
        pattern
    }

    /// A name that has the cluster slot of every key of the layout, if they all share one.
    pub fn slot_name(&self) -> Option<&[u8]> {
        let has_hash_tag = || {
            let open = self.base.iter().position(|&byte| byte == b'{')?;
            let length = self.base[open + 1..].iter().position(|&byte| byte == b'}')?;
            Some(length > 0)
        };
        (!self.rule.has_prefix() || has_hash_tag() == Some(true)).then_some(&self.base)
    }
}

/// The one checksum that Java's `Math.abs` leaves negative, and with it the shard number.
const JAVA_MIN_VALUE: u32 = 1 << 31;

fn crc32_shard(checksum: u32, shards: u32, abs: bool) -> i64 {
    let checksum =
        if abs { i64::from((checksum as i32).wrapping_abs()) } else { i64::from(checksum) };
    checksum % i64::from(shards)
}

/// A number from 0 to 2^64 - 1, in the only spelling that prints back the same.
pub(super) fn canonical_number(text: &[u8]) -> Option<u64> {
    parse_signed(text).and_then(|(is_negative, number)| (!is_negative).then_some(number))
}

#[cfg(test)]
mod tests {
    use super::super::grammar::tests::layout;
    use super::*;

    #[test]
    fn fields_lie_where_hand_written_clients_put_them() {
        for (rule, field, key, name) in [
            ("CRC32 1000", "test", "object:996", "test"),
            ("CRC32 1000 ABS", "test", "object:300", "test"),
            ("SUFFIX 2", "12345", "object:123", "45"),
            ("SUFFIX 2", "7", "object:", "7"),
            ("SUFFIX 2", "42", "object:", "42"),
            ("RANGE 1000", "1155315", "object:1155", "1155315"),
            ("RANGE 1000 REMAINDER", "1155015", "object:1155", "15"),
            ("STRINGS", "a:b", "object:a:b", ""),
            ("HASH big", "f", "big", "f"),
        ] {
            let (key, name) = (key.as_bytes().into(), name.as_bytes().into());
            assert_eq!(layout(rule).place(field.as_bytes()), Some(Location { key, name }));
        }
        for field in ["", "x", "007", "+7", "-7", "18446744073709551616"] {
            assert_eq!(layout("RANGE 10").place(field.as_bytes()), None);
        }
    }

    #[test]
    fn field_at_is_the_inverse_of_place() {
        let mut rng = fastrand::Rng::with_seed(5);
        let mut text = |longest| -> Vec<u8> {
            let length = rng.usize(..=longest);
            (0..length).map(|_| b"0129-x\xff"[rng.usize(..7)]).collect()
        };
        for rule in ["CRC32 3", "CRC32 3 ABS", "SUFFIX 2", "RANGE 10", "RANGE 10 REMAINDER"] {
            let layout = layout(rule);
            for _ in 0..20_000 {
                let field = text(5);
                if let Some(Location { key, name }) = layout.place(&field) {
                    assert!(layout.names(&key));
                    assert_eq!(layout.field_at(&key, &name), Some(field.into()));
                }
                let (key, name) = ([b"object:".to_vec(), text(2)].concat(), text(3));
                if let Some(field) = layout.field_at(&key, &name) {
                    let (key, name) = (key.into(), name.into());
                    assert_eq!(layout.place(&field), Some(Location { key, name }));
                }
            }
        }
        let huge = layout("RANGE 10 REMAINDER").field_at(b"object:18446744073709551615", b"1");
        assert_eq!(huge, None);
    }

    #[test]
    fn javas_negative_shard_is_listed() {
        let java = layout("CRC32 1000 ABS");
        assert_eq!(java.listed_keys(), Some(1001));
        assert_eq!(&*java.listed_key(999), b"object:999");
        assert_eq!(&*java.listed_key(1000), b"object:-648");
        assert_eq!(layout("CRC32 1024 ABS").listed_keys(), Some(1024));
        assert_eq!(layout("CRC32 1000").listed_keys(), Some(1000));
    }

    #[test]
    fn prefixes_overlap_when_one_starts_the_other() {
        for (a, b, expected) in [
            ("STRINGS PREFIX a:", "CRC32 5 PREFIX a:b:", true),
            ("STRINGS PREFIX a:", "STRINGS PREFIX ab:", false),
            ("STRINGS PREFIX a:", "HASH a:1", true),
            ("STRINGS PREFIX a:", "HASH a", false),
            ("HASH a", "SET a", true),
            ("HASH a", "HASH ab", false),
        ] {
            assert_eq!(layout(a).overlaps(&layout(b)), expected, "{a}, {b}");
            assert_eq!(layout(b).overlaps(&layout(a)), expected, "{b}, {a}");
        }
    }

    #[test]
    fn only_a_whole_hash_tag_keeps_a_prefix_in_one_slot() {
        for (prefix, expected) in
            [("{a}:", true), ("x}{a}", true), ("a:", false), ("{a", false), ("{}{a}", false)]
        {
            let layout = layout(&format!("STRINGS PREFIX {prefix}"));
            assert_eq!(layout.slot_name().is_some(), expected, "{prefix}");
        }
        assert_eq!(layout("STRINGS PREFIX a*[b]\\").pattern(), b"a\\*\\[b\\]\\\\*");
    }
}
