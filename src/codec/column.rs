//! A few integers, each in as many bits as the largest needs.
//!
//! A column is a width of 0 to 64 bits, then the values. Where it is shorter, as for timestamps,
//! or needed, for negative values, a base comes first and the values are distances from it.

use super::Bytes;
use super::number::{bit_len, unzigzag, zigzag};
use super::wire::{Reader, write_varint};

/// Takes the place of the width when a base follows. No column starts with a higher byte.
pub const BASED: u8 = 65;

#[inline]
pub fn write(values: impl ExactSizeIterator<Item = i64> + Clone, out: &mut Bytes) {
    let (min, max) = values
        .clone()
        .fold((i64::MAX, i64::MIN), |(min, max), value| {
            (min.min(value), max.max(value))
        });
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
    let end = out.len() + (width * values.len()).div_ceil(8);
    let (mut pending, mut bits) = (0u128, 0);
    for value in values {
        pending |= u128::from(value.wrapping_sub(base) as u64) << bits;
        bits += width;
        if bits >= 64 {
            out.extend_from_slice(&(pending as u64).to_le_bytes());
            pending >>= 64;
            bits -= 64;
        }
    }
    out.extend_from_slice(&pending.to_le_bytes()[..end - out.len()]);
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
        let base = if reader.skip(BASED) {
            unzigzag(reader.varint()?)
        } else {
            0
        };
        let width = usize::from(reader.byte().filter(|&width| width < BASED)?);
        Some(Self {
            base,
            width,
            bits: reader.take((width * count).div_ceil(8))?,
        })
    }

    /// `index` is below the count that the column was read with.
    #[inline]
    pub fn get(&self, index: usize) -> i64 {
        let start = index * self.width;
        // Loads a whole word where there is one, from the end if the value lies near it.
        let word = match self.bits.len().checked_sub(16) {
            Some(last) => {
                let at = last.min(start / 8);
                let bytes = self.bits[at..at + 16].try_into().expect("16 bytes");
                u128::from_le_bytes(bytes) >> (start - at * 8)
            }
            None => {
                self.bits
                    .iter()
                    .rev()
                    .fold(0, |word, &byte| word << 8 | u128::from(byte))
                    >> start
            }
        };
        self.base
            .wrapping_add((word & ((1 << self.width) - 1)) as i64)
    }
}
