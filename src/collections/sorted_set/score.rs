//! A score as a value of the member table, and as an argument of a command.
//!
//! In the table a whole number is a decimal, which is packed into as few bits as it needs. Any other
//! score is a mark and the float's bytes, highest first, without the zeroes at the end.

use crate::codec::{Bytes, number};
use crate::ranges::integral;

const FLOAT: u8 = 0;

pub fn encode(score: f64) -> Bytes {
    if let Some(integer) = integral(score) {
        return number::decimal(integer);
    }
    let len = 8 - score.to_bits().trailing_zeros() as usize / 8;
    let mut stored = [FLOAT; 9];
    stored[1..].copy_from_slice(&score.to_be_bytes());
    Bytes::from_slice(&stored[..1 + len])
}

#[inline]
pub fn decode(stored: &[u8]) -> Option<f64> {
    let [FLOAT, high @ ..] = stored else {
        return number::parse(stored).map(|integer| integer as f64);
    };
    let mut bytes = [0; 8];
    bytes.get_mut(..high.len())?.copy_from_slice(high);
    Some(f64::from_be_bytes(bytes)).filter(|score| !score.is_nan())
}

/// The shortest text that reads back as the same score.
pub fn text(score: f64) -> Vec<u8> {
    format!("{score:e}").into_bytes()
}

/// Reads what `text` or the server has printed.
pub fn parse(text: &[u8]) -> Option<f64> {
    str::from_utf8(text).ok()?.parse().ok().filter(|score: &f64| !score.is_nan())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_score_comes_back_bit_for_bit() {
        let mut rng = fastrand::Rng::with_seed(1);
        let any = (0..10_000).map(|_| f64::from_bits(rng.u64(..) << rng.u32(..64)));
        let edges = [0.0, -0.0, 5e-324, 12.5, -7.0, 2f64.powi(53), 2f64.powi(63), f64::INFINITY];
        for score in any.chain(edges).filter(|score| !score.is_nan()) {
            assert_eq!(decode(&encode(score)).map(f64::to_bits), Some(score.to_bits()));
            assert_eq!(parse(&text(score)).map(f64::to_bits), Some(score.to_bits()));
        }
    }
}
