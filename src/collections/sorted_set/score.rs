//! A score as a value of the member table.
//!
//! A whole number is a decimal, which the table packs into as few bits as it needs. Any other
//! score is a mark and the float's bytes, highest first, without the zeroes at the end.

use crate::codec::{Bytes, number};
use crate::ranges::integral;

const FLOAT: u8 = 0;

pub fn encode(score: f64) -> Bytes {
    if let Some(integer) = integral(score) {
        return number::decimal(integer);
    }
    let len = 8 - score.to_bits().trailing_zeros() as usize / 8;
    [FLOAT].into_iter().chain(score.to_be_bytes().into_iter().take(len)).collect()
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
        }
    }
}
