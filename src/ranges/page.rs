//! The bytes of a page: a run of records in order, each a head byte, a score and a member.
//!
//! The head's high half says how the score follows from the one before, which is 0 at the start:
//!
//! | form    | score                                                        |
//! |---------|--------------------------------------------------------------|
//! | 0 to 7  | an integer, that many bytes of difference above the last     |
//! | 8 to 14 | the last score's bits plus a signed number of form - 7 bytes |
//! | 15      | the 8 bytes of the float                                     |
//!
//! Form 0 repeats any score. The low half is 0 to 8 for a canonical decimal in that many bytes, 9
//! for a length and plain bytes, 10 for a length and packed bytes. Numbers are little-endian.

use std::ops::Range;

use smallvec::SmallVec;

use super::record::{Member, Record};
use super::shape::Shape;
use super::span::Page;
use crate::codec::wire::{Reader, write_varint};
use crate::codec::{self, number, pack};

const INTEGER: u8 = 7;
const FLOAT: u8 = 15;
const PLAIN: u8 = 9;
const PACKED: u8 = 10;

pub type Bytes = SmallVec<[u8; 96]>;

/// A place in a page, between two records.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    /// How many records lie before it.
    pub records: u8,
    pub offset: usize,
    /// The score of the record before it.
    pub score: f64,
}

/// How full to make new pages and shards.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fill {
    /// Leave room everywhere: members arrive in no particular order.
    Even,
    /// Fill each before starting the next: members arrive at the end, or are leaving.
    Tight,
}

/// Encoded pages that have no slots yet.
#[derive(Default)]
pub struct Pages {
    bytes: Bytes,
    /// Each page's record count, and where it ends in `bytes`.
    ends: SmallVec<[(u8, usize); 2]>,
}

/// The score as an integer, if it is one whose sums and differences are exact. Negative zero is not.
pub fn integral(score: f64) -> Option<i64> {
    let integer = score as i64;
    let exact = (integer as f64).to_bits() == score.to_bits();
    (exact && integer.unsigned_abs() <= 1 << 52).then_some(integer)
}

/// Appends the records to `out`. `None` unless `bytes` are exactly `count` well-formed records.
pub fn decode<'a>(bytes: &'a [u8], count: usize, out: &mut Vec<Record<'a>>) -> Option<()> {
    let mut mark = Mark::default();
    for _ in 0..count {
        out.push(mark.step(bytes)?);
    }
    (mark.offset == bytes.len()).then_some(())
}

/// The page without the records of popped members.
pub fn members_only(stored: &[u8], page: Page) -> Option<Bytes> {
    let (mut mark, mut out) = (Mark::default(), Bytes::new());
    (0..page.gone_before).try_for_each(|_| mark.step(stored).map(drop))?;
    encode(&mut out, 0.0, &mark.step(stored)?);
    let second = mark.offset;
    (1..page.count).try_for_each(|_| mark.step(stored).map(drop))?;
    out.extend_from_slice(&stored[second..mark.offset]);
    Some(out)
}

impl Mark {
    /// Reads the record after the mark, and moves past it. `None` if there is no sound one.
    #[inline(always)]
    pub fn step<'a>(&mut self, page: &'a [u8]) -> Option<Record<'a>> {
        let mut rest = Reader(page.get(self.offset..)?);
        let head = rest.byte()?;
        let score = match head >> 4 {
            form @ 0..=INTEGER => {
                let step = take(&mut rest, form)? as i64 as f64;
                if form == 0 { self.score } else { self.score + step }
            }
            FLOAT => f64::from_bits(take(&mut rest, 8)?),
            form => {
                let step = number::unzigzag(take(&mut rest, form - INTEGER)?);
                f64::from_bits(self.score.to_bits().wrapping_add_signed(step))
            }
        };
        let member = match head & 15 {
            form @ 0..=8 => Member::Number(take(&mut rest, form)?),
            PLAIN => Member::Plain(rest.bytes()?),
            PACKED => Member::Packed(rest.bytes()?),
            _ => return None,
        };
        *self = Self {
            records: self.records.wrapping_add(1),
            offset: page.len() - rest.0.len(),
            score,
        };
        (!score.is_nan()).then_some(Record { score, member })
    }
}

impl Pages {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn get(&self, index: usize, slot: u8) -> (Page, &[u8]) {
        let (count, end) = self.ends[index];
        let bytes = &self.bytes[self.start_of(index)..end];
        (Page::new(slot, count, bytes.len()), bytes)
    }

    pub fn push(&mut self, count: u8, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        self.ends.push((count, self.bytes.len()));
    }

    /// Adds pages that hold `records`, and returns their indexes.
    pub fn write(&mut self, records: &[Record], shape: Shape, fill: Fill) -> Range<usize> {
        let first = self.len();
        self.write_up_to(records, shape, usize::MAX);
        let needed = self.len() - first;
        if needed > 1 && fill == Fill::Even {
            self.bytes.truncate(self.start_of(first));
            self.ends.truncate(first);
            self.write_up_to(records, shape, records.len().div_ceil(needed + needed / 4));
        }
        first..self.len()
    }

    fn write_up_to(&mut self, mut records: &[Record], shape: Shape, most: usize) {
        while !records.is_empty() {
            let start = self.bytes.len();
            let (mut count, mut last) = (0, 0.0);
            for record in records.iter().take(most) {
                let end = self.bytes.len();
                encode(&mut self.bytes, last, record);
                if count > 0 && !shape.takes(count, end - start, self.bytes.len() - end) {
                    self.bytes.truncate(end);
                    break;
                }
                (count, last) = (count + 1, record.score);
            }
            self.ends.push((count as u8, self.bytes.len()));
            records = &records[count..];
        }
    }

    fn start_of(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |before| self.ends[before].1)
    }
}

#[inline]
pub fn encode(out: &mut Bytes, last: f64, record: &Record) {
    let head = out.len();
    out.push(0);
    let score_form = encode_score(out, last, record.score);
    out[head] = score_form << 4 | encode_member(out, record.member);
}

fn encode_score(out: &mut Bytes, last: f64, score: f64) -> u8 {
    let step = score.to_bits().wrapping_sub(last.to_bits()) as i64;
    if step == 0 {
        return 0;
    }
    if let (Some(from), Some(to)) = (integral(last), integral(score))
        && from < to
    {
        return put(out, to.abs_diff(from));
    }
    let folded = number::zigzag(step);
    if folded < 1 << 56 {
        return INTEGER + put(out, folded);
    }
    out.extend_from_slice(&score.to_le_bytes());
    FLOAT
}

fn encode_member(out: &mut Bytes, member: Member) -> u8 {
    let (form, bytes) = match member {
        Member::Number(number) => return put(out, number),
        Member::Plain(bytes) => (PLAIN, bytes),
        Member::Packed(bytes) => (PACKED, bytes),
        Member::Fresh(bytes) => return encode_fresh(out, bytes),
    };
    write_varint(bytes.len() as u64, out);
    out.extend_from_slice(bytes);
    form
}

fn encode_fresh(out: &mut Bytes, bytes: &[u8]) -> u8 {
    if let Some((false, number)) = number::parse_signed(bytes) {
        return put(out, number);
    }
    match pack::pack(bytes, &mut codec::Bytes::new()) {
        packed if packed.len() < bytes.len() => encode_member(out, Member::Packed(packed)),
        _ => encode_member(out, Member::Plain(bytes)),
    }
}

/// Appends `number` without its high zero bytes, and returns how many that is.
#[inline]
fn put(out: &mut Bytes, number: u64) -> u8 {
    let spare = number.leading_zeros() as usize / 8;
    out.extend_from_slice(&number.to_le_bytes());
    out.truncate(out.len() - spare);
    8 - spare as u8
}

#[inline(always)]
fn take(rest: &mut Reader, len: u8) -> Option<u64> {
    let word = rest.0.first_chunk().copied();
    let bytes = rest.take(len.into())?;
    match word {
        Some(word) if len < 8 => Some(u64::from_le_bytes(word) & ((1 << (8 * len)) - 1)),
        _ => number::read_binary(bytes),
    }
}
