//! Four bytes that stand for a point, so that the header can tell which page holds it.
//!
//! A point is read as a string of bytes in its order: the score's eight, then the member's. Its
//! fence says on which side of an origin it lies, how many bytes the two share, and the next three.
//! So a later point never has a lower fence, and points near the origin seldom have the same.

use super::record::Point;

const SCORE_BYTES: usize = 8;
/// Bytes are counted as shared up to here, which leaves the count one bit for the side.
const MOST_SHARED: usize = 127;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fence(pub u32);

impl Fence {
    #[inline]
    pub fn of(point: Point, origin: Point) -> Self {
        let (own, other) = (point.score_bits(), origin.score_bits());
        let (is_below, shared, next) = if own != other {
            let shared = (own ^ other).leading_zeros() as usize / 8;
            (own < other, shared, (own << (8 * shared) >> 40) as u32)
        } else {
            let pairs = point.member.iter().zip(origin.member).take(MOST_SHARED - SCORE_BYTES);
            let at = pairs.take_while(|(own, other)| own == other).count();
            let byte = |nth| u32::from(point.member.get(at + nth).copied().unwrap_or(0));
            let is_below = point.member.get(at) < origin.member.get(at);
            (is_below, SCORE_BYTES + at, byte(0) << 16 | byte(1) << 8 | byte(2))
        };
        let distance = if is_below { shared as u8 } else { !(shared as u8) };
        Self(u32::from(distance) << 24 | next)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_point_never_has_a_lower_fence() {
        let scores = [f64::NEG_INFINITY, -2.5, -5e-324, -0.0, 0.0, 1.0, 1f64.next_up(), 1.5, 1e300];
        let ends: [&[u8]; 8] = [b"", b"\0", b"\0\0", b"a", b"ab", b"abcde", b"b", b"\xff\xff"];
        let members = [0, 1, 117, 118, 119, 120, 200]
            .map(|shared| ends.map(|end| [&b"a".repeat(shared), end].concat()));
        let members = members.as_flattened();
        let mut points: Vec<_> = (scores.iter())
            .flat_map(|&score| members.iter().map(move |member| Point { score, member }))
            .collect();
        points.sort_by(|a, b| a.partial_cmp(b).unwrap());
        for &origin in &points {
            assert!(points.is_sorted_by_key(|&point| Fence::of(point, origin)), "{origin:?}");
        }
    }
}
