//! Packing of text that uses few symbols: hex, UUIDs, mostly lower-case text and tokens.
//!
//! Packing depends on the bytes alone, so equal fields have equal names, and unpacking gives the
//! same bytes back. Anything else stays raw, behind an escape if it starts with a tag.

mod symbols;
#[cfg(test)]
mod tests;
mod uuid;

use super::{Bytes, tag};
use symbols::{LOWER_CASE, Scratch};

/// Shorter text gains nothing.
const SHORTEST: usize = 8;
/// Longer text would cost more time than its gain is worth.
const LONGEST: usize = 256;

/// Packs `raw`, using `buffer` if the result differs from it.
#[inline]
pub fn pack<'a>(raw: &'a [u8], buffer: &'a mut Bytes) -> &'a [u8] {
    if raw.first().is_some_and(|byte| tag::ALL.contains(byte)) {
        buffer.push(tag::ESCAPE);
        buffer.extend_from_slice(raw);
    } else if !(SHORTEST..=LONGEST).contains(&raw.len()) || pack_symbols(raw, buffer).is_none() {
        return raw;
    }
    buffer
}

fn pack_symbols(raw: &[u8], out: &mut Bytes) -> Option<()> {
    let mut scratch: Scratch = [0; _];
    if let Some(packed) = uuid::pack(raw, &mut scratch) {
        out.extend_from_slice(packed);
        return Some(());
    }
    let (alphabet, tag, start) = match symbols::alphabet_of(raw) {
        Some(alphabet) => (alphabet, tag::ALPHABETS + alphabet as u8 * 2, 1),
        None => (LOWER_CASE, tag::PATCHED, list_patches(raw, &mut scratch)?),
    };
    let len = symbols::squeeze(raw, alphabet, &mut scratch[start..]);
    scratch[0] = tag + u8::from(len * 8 / symbols::bits(alphabet) > raw.len());
    out.extend_from_slice(&scratch[..start + len]);
    Some(())
}

/// Lists after the tag each byte that is not lower-case text, with its place, and returns the end
/// of the list. `None` if the text would get no shorter.
fn list_patches(raw: &[u8], out: &mut Scratch) -> Option<usize> {
    let (mut end, saved) = (2, raw.len() / 4);
    for (place, &byte) in raw.iter().enumerate() {
        if !symbols::is_in(LOWER_CASE, byte) {
            (out[end], out[end + 1]) = (place as u8, byte);
            end = Some(end + 2).filter(|&end| end < saved)?;
        }
    }
    out[1] = (end / 2 - 1) as u8;
    Some(end)
}

/// Unpacks `packed`, using `buffer`, which must be empty, if the result is no part of it.
#[inline]
pub fn unpack<'a>(packed: &'a [u8], buffer: &'a mut Bytes) -> Option<&'a [u8]> {
    match packed {
        [tag::ESCAPE, raw @ ..] => Some(raw),
        [first, ..] if tag::ALL.contains(first) => {
            unpack_symbols(packed, buffer)?;
            Some(buffer)
        }
        raw => Some(raw),
    }
}

fn unpack_symbols(packed: &[u8], out: &mut Bytes) -> Option<()> {
    let mut scratch: Scratch = [0; _];
    let (tag, rest) = packed.split_first()?;
    let (alphabet, (patches, rest)) = match tag & !1 {
        tag::UUIDS | tag::USUAL_UUIDS.. => {
            out.extend_from_slice(uuid::unpack(packed, &mut scratch)?);
            return Some(());
        }
        tag::ALPHABETS..tag::UUIDS => (usize::from(tag - tag::ALPHABETS) / 2, rest.split_at(0)),
        tag::PATCHED => {
            let (count, rest) = rest.split_first()?;
            (LOWER_CASE, rest.split_at_checked(2 * usize::from(*count))?)
        }
        _ => return None,
    };
    let text = symbols::expand(rest, alphabet, &mut scratch)?;
    for &[place, byte] in patches.as_chunks().0 {
        *text.get_mut(usize::from(place))? = byte;
    }
    out.extend_from_slice(&text[..text.len().checked_sub((tag % 2).into())?]);
    Some(())
}
