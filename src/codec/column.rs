//! A few integers, each in as many bits as the largest needs.
//!
//! A column is a width of 0 to 64 bits, then the values. Where it is shorter, as for timestamps,
//! or needed, for negative values, a base comes first and the values are distances from it.

use super::Bytes;
use super::number::{bit_len, unzigzag, zigzag};
use super::wire::{Reader, write_varint};

/// Takes the place of the width when a base follows. No column starts with a higher byte.
pub const BASED: u8 = 65;
pub const MAX_LEN: usize = 33;

#[inline]
pub fn write(values: &[i64], out: &mut Bytes) {
    write_within(values, values.iter().fold(NO_BOUNDS, |bounds, &value| widen(bounds, value)), out);
}

const NO_BOUNDS: (i64, i64) = (i64::MAX, i64::MIN);

#[inline]
fn widen((min, max): (i64, i64), value: i64) -> (i64, i64) {
    (min.min(value), max.max(value))
}

#[inline]
fn write_within(values: &[i64], (min, max): (i64, i64), out: &mut Bytes) {
    let (plain, spread) = (bit_len(max as u64), bit_len(max.wrapping_sub(min) as u64));
    let base_bits = 8 * (1 + bit_len(zigzag(min)).div_ceil(7));
    let (base, width) = if min < 0 || base_bits + spread * values.len() < plain * values.len() {
        out.push(BASED);
        write_varint(zigzag(min), out);
        (min, spread)
    } else {
        (0, plain)
    };
    out.push(width as u8);
    let mut words = [[0; 8]; MAX_LEN + 1];
    let (mut pending, mut bits, mut filled) = (0u64, 0, 0);
    for value in values {
        let distance = value.wrapping_sub(base) as u64;
        pending |= distance << bits;
        bits += width;
        if bits >= 64 {
            words[filled] = pending.to_le_bytes();
            (bits, filled) = (bits - 64, filled + 1);
            pending = distance.unbounded_shr((width - bits) as u32);
        }
    }
    words[filled] = pending.to_le_bytes();
    out.extend_from_slice(&words.as_flattened()[..(width * values.len()).div_ceil(8)]);
}

#[derive(Clone, Copy)]
pub struct Column<'a> {
    base: i64,
    width: usize,
    bits: &'a [u8],
}

impl<'a> Column<'a> {
    #[inline]
    pub fn read(reader: &mut Reader<'a>, count: usize) -> Option<Self> {
        let base = if reader.skip(BASED) { unzigzag(reader.varint()?) } else { 0 };
        let width = usize::from(reader.byte().filter(|&width| width < BASED)?);
        Some(Self { base, width, bits: reader.take((width * count).div_ceil(8))? })
    }

    fn mask(&self) -> u64 {
        u64::MAX.unbounded_shr(64 - self.width as u32)
    }

    /// `index` is below the count that the column was read with.
    #[inline]
    pub fn get(&self, index: usize) -> i64 {
        let start = index * self.width;
        let word = match self.bits.len().checked_sub(8) {
            // One load holds the value; near the end it starts earlier.
            Some(last) if self.width <= 56 => {
                let at = last.min(start / 8);
                u64::from_le_bytes(self.bits[at..at + 8].try_into().expect("8 bytes"))
                    >> (start - at * 8)
            }
            _ => {
                let bytes = self.bits[start / 8..].iter().take(9);
                (bytes.rev().fold(0, |word, &byte| word << 8 | u128::from(byte)) >> (start % 8))
                    as u64
            }
        };
        self.base.wrapping_add((word & self.mask()) as i64)
    }

    /// Writes this column of `count` values with `new` inserted at `index`, or with `None`
    /// without the value there.
    pub fn splice(&self, count: usize, index: usize, new: Option<i64>, out: &mut Bytes) {
        let len = if new.is_some() { count + 1 } else { count - 1 };
        let (mut values, mut bounds) = ([0; MAX_LEN], NO_BOUNDS);
        for (at, value) in values[..len].iter_mut().enumerate() {
            *value = match new {
                Some(new) if at == index => new,
                Some(_) => self.get(at - usize::from(at > index)),
                None => self.get(at + usize::from(at >= index)),
            };
            bounds = widen(bounds, *value);
        }
        write_within(&values[..len], bounds, out);
    }

    /// Changes one value in `copy`, which ends with this column, if the width allows.
    #[inline]
    pub fn patch(&self, index: usize, value: i64, copy: &mut [u8]) -> Option<()> {
        let distance = u64::try_from(value.checked_sub(self.base)?)
            .ok()
            .filter(|&distance| distance <= self.mask())?;
        let start = (copy.len() - self.bits.len()) * 8 + index * self.width;
        let flipped =
            u128::from(distance ^ self.get(index).wrapping_sub(self.base) as u64) << (start % 8);
        for (byte, flips) in copy[start / 8..].iter_mut().zip(&flipped.to_le_bytes()[..9]) {
            *byte ^= flips;
        }
        Some(())
    }
}
