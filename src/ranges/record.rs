//! Members with their scores, and the order of a sorted set: by score, then by the member's bytes.
//!
//! No score is NaN. Negative zero equals zero, as it does in the server.

use std::cmp::Ordering;
use std::ops::Range;

use smallvec::SmallVec;

use crate::codec::{Bytes, number, pack};

/// A place in the order. The derived comparison is the sorted set's order.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Point<'a> {
    pub score: f64,
    pub member: &'a [u8],
}

/// A member and its score as a page holds them.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    pub score: f64,
    pub member: Member<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum Member<'a> {
    /// A canonical decimal.
    Number(u64),
    /// Bytes that have not been tried for a shorter form yet.
    Fresh(&'a [u8]),
    Plain(&'a [u8]),
    /// Text of few symbols, as the codec packs it.
    Packed(&'a [u8]),
}

/// A member that many others are compared with.
pub struct Probe<'a> {
    member: &'a [u8],
    /// The member as a number, and all numbers with as many digits: those sort as their bytes do.
    number: u64,
    peers: Range<u64>,
}

/// Members and scores in one flat buffer: the result of a read.
#[derive(Debug, Default)]
pub struct Members {
    bytes: SmallVec<[u8; 80]>,
    /// Each entry's score, and where its member ends in `bytes`.
    ends: SmallVec<[(f64, usize); 10]>,
}

impl Point<'_> {
    /// Bits that sort as the scores do, with both zeroes alike.
    #[inline]
    pub(super) fn score_bits(self) -> u64 {
        let bits = (self.score + 0.0).to_bits();
        if self.score < 0.0 { !bits } else { bits | 1 << 63 }
    }
}

impl<'a> Member<'a> {
    /// The form to store, which is never `Fresh`.
    #[inline]
    pub fn shortest(self, buffer: &'a mut Bytes) -> Self {
        let Self::Fresh(bytes) = self else {
            return self;
        };
        if let Some((false, number)) = number::parse_signed(bytes) {
            return Self::Number(number);
        }
        match pack::pack(bytes, buffer) {
            packed if packed.len() < bytes.len() => Self::Packed(packed),
            _ => Self::Plain(bytes),
        }
    }

    /// Calls `visit` with the member's own bytes.
    #[inline]
    pub fn with_bytes<R>(self, visit: impl FnOnce(&[u8]) -> R) -> R {
        match self {
            Self::Number(number) => visit(itoa::Buffer::new().format(number).as_bytes()),
            Self::Fresh(bytes) | Self::Plain(bytes) => visit(bytes),
            Self::Packed(packed) => {
                visit(pack::unpack(packed, &mut Bytes::new()).unwrap_or(packed))
            }
        }
    }
}

impl Record<'_> {
    /// Where the record sorts, relative to `point`. The member is unpacked only if scores tie.
    pub fn compare(&self, point: Point) -> Ordering {
        match self.score.partial_cmp(&point.score) {
            Some(Ordering::Less) => Ordering::Less,
            Some(Ordering::Greater) => Ordering::Greater,
            _ => self.member.with_bytes(|bytes| bytes.cmp(point.member)),
        }
    }

    pub fn with_point<R>(&self, visit: impl FnOnce(Point) -> R) -> R {
        let score = self.score;
        self.member.with_bytes(|member| visit(Point { score, member }))
    }

    pub fn precedes(&self, other: &Record) -> bool {
        self.score < other.score || other.with_point(|point| self.compare(point).is_lt())
    }
}

impl<'a> Probe<'a> {
    #[inline]
    pub fn new(member: &'a [u8]) -> Self {
        let (number, peers) = match number::parse_signed(member) {
            Some((false, number)) if member.len() < 20 => {
                let lowest = 10_u64.pow(member.len() as u32 - 1);
                (number, lowest..10 * lowest)
            }
            _ => (0, 0..0),
        };
        Self { member, number, peers }
    }

    /// Where `other` sorts, relative to this member.
    #[inline]
    pub fn place(&self, other: Member) -> Ordering {
        match other {
            Member::Number(number) if self.peers.contains(&number) => number.cmp(&self.number),
            _ => other.with_bytes(|bytes| bytes.cmp(self.member)),
        }
    }
}

impl<'a> From<Point<'a>> for Record<'a> {
    fn from(Point { score, member }: Point<'a>) -> Self {
        let member = Member::Fresh(member);
        Self { score, member }
    }
}

impl Members {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn reserve(&mut self, members: usize) {
        self.bytes.reserve(members * 8);
        self.ends.reserve(members);
    }

    #[inline]
    pub fn push(&mut self, point: Point) {
        self.bytes.extend_from_slice(point.member);
        self.ends.push((point.score, self.bytes.len()));
    }

    #[inline]
    pub(super) fn push_record(&mut self, record: Record) {
        record.with_point(|point| self.push(point));
    }

    #[inline]
    pub fn get(&self, index: usize) -> Point<'_> {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before].1);
        let (score, end) = self.ends[index];
        let member = &self.bytes[start..end];
        Point { score, member }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Point<'_>> + ExactSizeIterator {
        (0..self.len()).map(|index| self.get(index))
    }
}
