//! The first bytes that mark something as packed.
//!
//! UTF-8 never starts with one, so text needs no escape. All tags are listed here to keep them
//! apart.

use std::ops::RangeInclusive;

pub const ALL: RangeInclusive<u8> = 0xA0..=0xBF;

/// Two for each alphabet: the second says that the last symbol is padding.
pub const ALPHABETS: u8 = 0xA0;
/// One for each letter case.
pub const UUIDS: u8 = 0xA8;
/// Raw bytes that start with a tag themselves.
pub const ESCAPE: u8 = 0xAA;
/// A value that is an integer in binary.
pub const INTEGER: u8 = 0xAB;
/// A value with a deadline in front.
pub const DEADLINE: u8 = 0xAC;
/// A block's name in binary; the next tag is for negative ids.
pub const BLOCKS: u8 = 0xAE;
/// The name of a spill, or of an id in a wide shard, in binary; the next tag is for negative ids.
pub const SPILLS: u8 = 0xB0;
/// Lower-case text with a few other bytes; the next tag says that the last symbol is padding.
pub const PATCHED: u8 = 0xB2;
/// From here to the end: four for each version of UUID that needs no byte for its tag.
pub const USUAL_UUIDS: u8 = 0xB8;
