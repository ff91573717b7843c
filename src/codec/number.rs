//! Integers as canonical decimals and in binary.
//!
//! A decimal is canonical if printing its value gives the same bytes: `007`, `+7` and `-0` are
//! not. This is also what the server accepts as an integer argument.

use super::Bytes;

/// The sign and magnitude of a canonical decimal whose magnitude fits 64 bits.
#[inline]
pub fn parse_signed(text: &[u8]) -> Option<(bool, u64)> {
    let (negative, digits) = match text {
        [b'0'] => return Some((false, 0)),
        [b'-', digits @ ..] => (true, digits),
        digits => (false, digits),
    };
    if !matches!(digits, [b'1'..=b'9', ..]) {
        return None;
    }
    // Nineteen digits cannot overflow, so only a twentieth is checked for that.
    let (safe, last) = digits.split_at(digits.len().min(19));
    let value = |digit: &u8| Some(u64::from(digit.wrapping_sub(b'0'))).filter(|&digit| digit < 10);
    let (eights, rest) = safe.as_chunks();
    let head =
        eights.iter().try_fold(0, |sum, eight| Some(sum * 100_000_000 + parse_eight(*eight)?))?;
    let head = rest.iter().try_fold(head, |sum, digit| Some(sum * 10 + value(digit)?))?;
    let magnitude =
        last.iter().try_fold(head, |sum, digit| sum.checked_mul(10)?.checked_add(value(digit)?))?;
    Some((negative, magnitude))
}

/// Eight digits at once: neighbours are joined in pairs, fours, and then all.
#[inline]
fn parse_eight(digits: [u8; 8]) -> Option<u64> {
    const EACH: u64 = 0x0101_0101_0101_0101;
    let word = u64::from_le_bytes(digits) ^ (EACH * 0x30);
    if (word | word.wrapping_add(EACH * 6)) & (EACH * 0xF0) != 0 {
        return None;
    }
    let pairs = (word * 10 + (word >> 8)) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_FFFF_0000_FFFF;
    Some((fours.wrapping_mul(10_000) + (fours >> 32)) & 0xFFFF_FFFF)
}

#[inline]
pub fn parse(text: &[u8]) -> Option<i64> {
    match parse_signed(text)? {
        (true, magnitude) => 0i64.checked_sub_unsigned(magnitude),
        (false, magnitude) => magnitude.try_into().ok(),
    }
}

#[inline]
pub fn write_decimal(value: impl itoa::Integer, out: &mut Bytes) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

#[inline]
pub fn decimal(value: impl itoa::Integer) -> Bytes {
    Bytes::from_slice(itoa::Buffer::new().format(value).as_bytes())
}

pub(super) fn bit_len(value: u64) -> usize {
    (u64::BITS - value.leading_zeros()) as usize
}

/// Writes little-endian bytes without the leading zeroes.
pub(super) fn write_binary(value: u64, out: &mut Bytes) {
    out.extend_from_slice(&value.to_le_bytes()[..bit_len(value).div_ceil(8)]);
}

pub fn read_binary(bytes: &[u8]) -> Option<u64> {
    (bytes.len() <= 8).then(|| bytes.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte)))
}

/// Maps integers near zero, of either sign, to small unsigned ones.
pub fn zigzag(value: i64) -> u64 {
    (value << 1 ^ value >> 63) as u64
}

pub fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}
