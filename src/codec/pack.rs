//! Packing of text that uses few symbols: hex, UUIDs, lower-case text and tokens.
//!
//! Packing depends on the bytes alone, so equal fields have equal names, and unpacking gives the
//! same bytes back. Anything else stays raw, behind an escape if it starts with a tag.

use std::ops::RangeInclusive;

use super::{Bytes, tag};

/// Shorter text gains nothing; longer text would cost more time than its gain is worth.
const PACKED_LENGTHS: RangeInclusive<usize> = 8..=256;

/// In order of preference. The first two are the hex digits of the two UUID tags.
const ALPHABETS: [&[u8]; 4] = [
    b"0123456789abcdef",
    b"0123456789ABCDEF",
    b"0123456789abcdefghijklmnopqrstuvwxyz .,:;@_-+/=#|()[]{}\"'!?&%*$~",
    b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_",
];

/// For each byte: a bit for each alphabet that has it, and its code in each.
static SYMBOLS: ([u8; 256], [[u8; 256]; 4]) = {
    let (mut members, mut codes) = ([0; 256], [[0; 256]; 4]);
    let mut alphabet = 0;
    while alphabet < ALPHABETS.len() {
        let mut code = 0;
        while code < ALPHABETS[alphabet].len() {
            let byte = ALPHABETS[alphabet][code] as usize;
            members[byte] |= 1 << alphabet;
            codes[alphabet][byte] = code as u8;
            code += 1;
        }
        alphabet += 1;
    }
    (members, codes)
};

/// The lengths of a UUID's groups of digits.
const UUID_GROUPS: [usize; 5] = [8, 4, 4, 4, 12];

/// Packs `raw`, using `buffer` if the result differs from it.
#[inline]
pub fn pack<'a>(raw: &'a [u8], buffer: &'a mut Bytes) -> &'a [u8] {
    if raw.first().is_some_and(|byte| tag::ALL.contains(byte)) {
        buffer.push(tag::ESCAPE);
        buffer.extend_from_slice(raw);
    } else if !PACKED_LENGTHS.contains(&raw.len()) || pack_symbols(raw, buffer).is_none() {
        return raw;
    }
    buffer
}

fn pack_symbols(raw: &[u8], out: &mut Bytes) -> Option<()> {
    if let Some(digits) = uuid_digits(raw)
        && let Some(case @ 0..2) = alphabet_of(&digits)
    {
        out.push(tag::UUIDS + case as u8);
        squeeze::<4>(&digits, case, out);
        return Some(());
    }
    let alphabet = alphabet_of(raw)?;
    let bits = ALPHABETS[alphabet].len().ilog2() as usize;
    let padded = (raw.len() * bits).div_ceil(8) * 8 / bits > raw.len();
    out.push(tag::ALPHABETS + alphabet as u8 * 2 + u8::from(padded));
    if bits == 4 {
        squeeze::<4>(raw, alphabet, out)
    } else {
        squeeze::<6>(raw, alphabet, out)
    }
    Some(())
}

fn uuid_digits(raw: &[u8]) -> Option<[u8; 32]> {
    let mut rest = <&[u8; 36]>::try_from(raw).ok()?.as_slice();
    let (mut digits, mut filled) = ([0; 32], 0);
    for len in UUID_GROUPS {
        digits[filled..filled + len].copy_from_slice(rest.split_off(..len)?);
        filled += len;
        if rest.split_off_first().is_some_and(|&dash| dash != b'-') {
            return None;
        }
    }
    Some(digits)
}

fn alphabet_of(raw: &[u8]) -> Option<usize> {
    let shared = raw.chunks(16).try_fold(u8::MAX, |shared, chunk| {
        let shared = chunk.iter().fold(shared, |shared, &byte| shared & SYMBOLS.0[byte as usize]);
        (shared != 0).then_some(shared)
    })?;
    Some(shared.trailing_zeros() as usize)
}

/// Eight symbols of `BITS` bits make `BITS` bytes.
fn squeeze<const BITS: usize>(raw: &[u8], alphabet: usize, out: &mut Bytes) {
    let codes = &SYMBOLS.1[alphabet];
    let word = |symbols: &[u8]| {
        symbols
            .iter()
            .rev()
            .fold(0u64, |word, &byte| word << BITS | u64::from(codes[byte as usize]))
    };
    let end = out.len() + (raw.len() * BITS).div_ceil(8);
    let (whole, rest) = raw.as_chunks::<8>();
    for symbols in whole {
        out.extend_from_slice(&word(symbols).to_le_bytes()[..BITS]);
    }
    out.extend_from_slice(&word(rest).to_le_bytes()[..BITS]);
    out.truncate(end);
}

fn expand<const BITS: usize>(packed: &[u8], alphabet: usize, out: &mut Bytes) {
    let symbols = &ALPHABETS[alphabet][..1 << BITS];
    let end = out.len() + packed.len() * 8 / BITS;
    let mut write = |bytes: &[u8]| {
        let word = bytes.iter().rev().fold(0u64, |word, &byte| word << 8 | u64::from(byte));
        let symbol = |index: usize| symbols[(word >> (index * BITS)) as usize & ((1 << BITS) - 1)];
        out.extend_from_slice(&std::array::from_fn::<u8, 8, _>(symbol));
    };
    let (whole, rest) = packed.as_chunks::<BITS>();
    whole.iter().for_each(|bytes| write(bytes));
    if !rest.is_empty() {
        write(rest);
    }
    out.truncate(end);
}

/// Unpacks `packed`, using `buffer`, which must be empty, if the result is no part of it.
#[inline]
pub fn unpack<'a>(packed: &'a [u8], buffer: &'a mut Bytes) -> Option<&'a [u8]> {
    match packed {
        [tag::ESCAPE, raw @ ..] => Some(raw),
        [first, rest @ ..] if tag::ALL.contains(first) => {
            unpack_symbols(*first, rest, buffer)?;
            Some(buffer)
        }
        raw => Some(raw),
    }
}

fn unpack_symbols(tag: u8, packed: &[u8], out: &mut Bytes) -> Option<()> {
    if let Some(case) = tag.checked_sub(tag::UUIDS) {
        if case > 1 || packed.len() != 16 {
            return None;
        }
        let mut digits = Bytes::new();
        expand::<4>(packed, case.into(), &mut digits);
        let mut rest = digits.as_slice();
        for len in UUID_GROUPS {
            out.extend_from_slice(rest.split_off(..len)?);
            out.push(b'-');
        }
        return out.pop().map(drop);
    }
    let alphabet = usize::from(tag - tag::ALPHABETS) / 2;
    if alphabet < 2 {
        expand::<4>(packed, alphabet, out)
    } else {
        expand::<6>(packed, alphabet, out)
    }
    if tag % 2 == 1 {
        out.pop()?;
    }
    Some(())
}
