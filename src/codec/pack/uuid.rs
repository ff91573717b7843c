//! UUIDs in binary.
//!
//! Versions 4 and 7 in lower case, which are most, need no byte for a tag: six of their bits are
//! known, so the first byte's own bits move there and into the tag.

use super::symbols::{self, Scratch};
use crate::codec::tag;

/// Where each group of digits starts in the text, and its length.
const GROUPS: [(usize, usize); 5] = [(0, 8), (9, 4), (14, 4), (19, 4), (24, 12)];
const TEXT_LEN: usize = 36;
const BYTES: usize = 16;

const VERSIONS: [u8; 2] = [4, 7];
/// The byte and the bits that hold the version, and the variant with its one usual value.
const VERSION: (usize, u8) = (6, 0x0F);
const VARIANT: (usize, u8) = (8, 0x0C);
const USUAL_VARIANT: u8 = 0x08;

/// Puts `new` in these bits, and returns what was there.
fn swap(bytes: &mut [u8], (at, bits): (usize, u8), new: u8) -> u8 {
    let old = bytes[at] & bits;
    bytes[at] ^= old ^ new & bits;
    old
}

#[inline]
pub fn pack<'a>(raw: &[u8], out: &'a mut Scratch) -> Option<&'a [u8]> {
    let raw: &[u8; TEXT_LEN] = raw.try_into().ok()?;
    GROUPS[1..].iter().all(|(start, _)| raw[start - 1] == b'-').then_some(())?;
    let mut digits = [0; 2 * BYTES];
    for (dashes, (start, len)) in GROUPS.into_iter().enumerate() {
        digits[start - dashes..][..len].copy_from_slice(&raw[start..start + len]);
    }
    let case = symbols::alphabet_of(&digits).filter(|&case| case < 2)?;
    let bytes = &mut out[1..];
    symbols::squeeze(&digits, case, bytes);
    let is_usual = case == 0 && bytes[VARIANT.0] & VARIANT.1 == USUAL_VARIANT;
    match VERSIONS.iter().position(|&version| is_usual && bytes[VERSION.0] & VERSION.1 == version) {
        Some(version) => {
            let first = bytes[0];
            swap(bytes, VERSION, first);
            swap(bytes, VARIANT, first >> 2);
            bytes[0] = tag::USUAL_UUIDS + version as u8 * 4 + (first >> 6);
            Some(&out[1..=BYTES])
        }
        None => {
            out[0] = tag::UUIDS + case as u8;
            Some(&out[..=BYTES])
        }
    }
}

/// `packed` starts with one of the UUID tags.
#[inline]
pub fn unpack<'a>(packed: &[u8], out: &'a mut Scratch) -> Option<&'a [u8]> {
    let (case, bytes) = match packed[0].checked_sub(tag::USUAL_UUIDS) {
        None => (packed[0] - tag::UUIDS, packed[1..].try_into().ok()?),
        Some(tag) => {
            let mut bytes: [u8; BYTES] = packed.try_into().ok()?;
            let low = swap(&mut bytes, VERSION, VERSIONS[usize::from(tag / 4)]);
            bytes[0] = tag << 6 | swap(&mut bytes, VARIANT, USUAL_VARIANT) << 2 | low;
            (0, bytes)
        }
    };
    let digits: [u8; 2 * BYTES] = symbols::expand(&bytes, case.into(), out)?[..].try_into().ok()?;
    out[..TEXT_LEN].fill(b'-');
    for (dashes, (start, len)) in GROUPS.into_iter().enumerate() {
        out[start..start + len].copy_from_slice(&digits[start - dashes..][..len]);
    }
    Some(&out[..TEXT_LEN])
}
