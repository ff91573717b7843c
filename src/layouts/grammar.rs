//! The words that name a layout, read from a command and written to replies, the log and the header.
//!
//! `Layout::parse(&layout.words(), None)` gives `layout` back, so one grammar checks all three.

use super::placement::canonical_number;
use super::{Layout, Rule};
use crate::error::{Error, Result};

/// Counting and listing visit every shard, whether it exists or not.
const MOST_SHARDS: u32 = 1 << 24;

impl Layout {
    /// Reads a layout; `None` is `AUTO`. Without `PREFIX`, the prefix is `key` and a colon.
    pub fn parse(words: &[impl AsRef<[u8]>], key: Option<&[u8]>) -> Result<Option<Self>> {
        let mut words = words.iter().map(AsRef::as_ref);
        let name = words.next().ok_or(Error::BadLayout)?;
        let mut rule = match name.to_ascii_uppercase().as_slice() {
            b"AUTO" if words.len() == 0 => return Ok(None),
            b"CRC32" => Rule::Crc32 {
                shards: positive(words.next(), "the number of shards", MOST_SHARDS)?,
                abs: false,
            },
            b"SUFFIX" => {
                Rule::Suffix { length: positive(words.next(), "the suffix length", u32::MAX)? }
            }
            b"RANGE" => Rule::Range {
                size: positive(words.next(), "the range size", u32::MAX)?,
                remainder: false,
            },
            b"STRINGS" => Rule::Strings,
            b"HASH" => Rule::Hash,
            b"SET" => Rule::Set,
            b"ZSET" => Rule::SortedSet,
            _ => return Err(Error::BadLayout),
        };
        let mut base =
            if rule.has_prefix() { None } else { Some(words.next().ok_or(Error::BadLayout)?) };
        while let Some(option) = words.next() {
            match (option.to_ascii_uppercase().as_slice(), &mut rule) {
                (b"ABS", Rule::Crc32 { abs, .. }) => *abs = true,
                (b"REMAINDER", Rule::Range { remainder, .. }) => *remainder = true,
                (b"PREFIX", _) if base.is_none() => {
                    base = Some(words.next().ok_or(Error::BadLayout)?);
                }
                _ => return Err(Error::BadLayout),
            }
        }
        let base = match (base, key) {
            (Some(base), _) => base.to_vec(),
            (None, Some(key)) => [key, b":"].concat(),
            (None, None) => return Err(Error::PrefixRequired),
        };
        Ok(Some(Self { rule, base }))
    }

    /// The layout in its canonical spelling, with the prefix written out.
    pub fn words(&self) -> Vec<Vec<u8>> {
        let (name, number, option) = match self.rule {
            Rule::Crc32 { shards, abs } => ("CRC32", Some(shards), abs.then_some("ABS")),
            Rule::Suffix { length } => ("SUFFIX", Some(length), None),
            Rule::Range { size, remainder } => {
                ("RANGE", Some(size), remainder.then_some("REMAINDER"))
            }
            Rule::Strings => ("STRINGS", None, None),
            Rule::Hash => ("HASH", None, None),
            Rule::Set => ("SET", None, None),
            Rule::SortedSet => ("ZSET", None, None),
        };
        let mut words = vec![name.into()];
        words.extend(number.map(|number| number.to_string().into_bytes()));
        words.extend(option.map(Vec::from));
        words.extend(self.rule.has_prefix().then(|| "PREFIX".into()));
        words.push(self.base.clone());
        words
    }

    /// [`Self::words`] on one line.
    pub fn line(&self) -> Vec<u8> {
        self.words().join(&b' ')
    }
}

fn positive(word: Option<&[u8]>, what: &'static str, most: u32) -> Result<u32> {
    canonical_number(word.ok_or(Error::BadLayout)?)
        .and_then(|number| u32::try_from(number).ok())
        .filter(|number| (1..=most).contains(number))
        .ok_or(Error::LayoutNumber(what, most))
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    fn parse(line: &str, key: Option<&[u8]>) -> Result<Option<Layout>> {
        Layout::parse(&line.split_whitespace().collect::<Vec<_>>(), key)
    }

    pub fn layout(line: &str) -> Layout {
        parse(line, Some(b"object")).unwrap().unwrap()
    }

    #[test]
    fn any_spelling_reads_back_from_the_canonical_one() {
        for (typed, canonical) in [
            ("crc32 1000", "CRC32 1000 PREFIX object:"),
            ("Crc32 7 prefix Abs abs", "CRC32 7 ABS PREFIX Abs"),
            ("suffix 2", "SUFFIX 2 PREFIX object:"),
            ("range 100 remainder", "RANGE 100 REMAINDER PREFIX object:"),
            ("strings prefix o/", "STRINGS PREFIX o/"),
            ("hash prefix", "HASH prefix"),
            ("set s", "SET s"),
            ("zset z", "ZSET z"),
        ] {
            assert_eq!(layout(typed).line(), canonical.as_bytes());
            assert_eq!(parse(canonical, None).unwrap(), Some(layout(typed)));
        }
        assert_eq!(parse("auto", None).unwrap(), None);
    }

    #[test]
    fn malformed_layouts_are_refused() {
        for line in [
            "",
            "MD5 4",
            "AUTO PREFIX p",
            "CRC32",
            "CRC32 0",
            "CRC32 -1",
            "CRC32 4294967296",
            "CRC32 10 REMAINDER",
            "SUFFIX two",
            "RANGE 10 ABS",
            "STRINGS PREFIX",
            "STRINGS PREFIX a PREFIX b",
            "HASH",
            "HASH h PREFIX p",
        ] {
            assert!(parse(line, Some(b"k")).is_err(), "{line}");
        }
        assert!(parse("STRINGS", None).is_err());
    }
}
