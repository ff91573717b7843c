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

use smallvec::SmallVec;

use super::record::{Member, Record};
use crate::codec::wire::{Reader, write_varint};
use crate::codec::{self, number};

const INTEGER: u8 = 7;
const FLOAT: u8 = 15;
const PLAIN: u8 = 9;
const PACKED: u8 = 10;

/// Room on the stack for the two pages that a new score changes.
pub type Bytes = SmallVec<[u8; 512]>;

/// A place in a page, between two records.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    /// How many records lie before it.
    pub records: u8,
    pub offset: usize,
    /// The score of the record before it.
    pub score: f64,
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

impl Mark {
    /// The place after the first `records` of `page`.
    #[inline]
    pub fn after(page: &[u8], records: u8) -> Option<Self> {
        let mut mark = Self::default();
        (0..records).try_for_each(|_| mark.step(page).map(drop)).map(|()| mark)
    }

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

/// Appends `record`, which follows one with the score `last`.
#[inline]
pub fn encode(out: &mut Bytes, last: f64, record: &Record) {
    let mut packed = codec::Bytes::new();
    let (member_form, number, text) = match record.member.shortest(&mut packed) {
        Member::Number(number) => (byte_len(number), number, None),
        Member::Plain(text) | Member::Fresh(text) => (PLAIN, 0, Some(text)),
        Member::Packed(text) => (PACKED, 0, Some(text)),
    };
    let (score_form, step) = score_step(last, record.score);
    let score_len =
        usize::from(if score_form > INTEGER { score_form - INTEGER } else { score_form });
    let mut start = [0; 17];
    start[0] = score_form << 4 | member_form;
    start[1..9].copy_from_slice(&step.to_le_bytes());
    start[1 + score_len..][..8].copy_from_slice(&number.to_le_bytes());
    out.extend_from_slice(&start[..1 + score_len + usize::from(byte_len(number))]);
    if let Some(text) = text {
        write_varint(text.len() as u64, out);
        out.extend_from_slice(text);
    }
}

/// The form of `score`, and the number that goes with it.
#[inline]
fn score_step(last: f64, score: f64) -> (u8, u64) {
    let step = score.to_bits().wrapping_sub(last.to_bits()) as i64;
    if step == 0 {
        return (0, 0);
    }
    if let (Some(from), Some(to)) = (integral(last), integral(score))
        && from < to
    {
        return (byte_len(to.abs_diff(from)), to.abs_diff(from));
    }
    match number::zigzag(step) {
        folded if folded < 1 << 56 => (INTEGER + byte_len(folded), folded),
        _ => (FLOAT, score.to_bits()),
    }
}

/// The bytes of `number` without its high zeroes.
#[inline]
fn byte_len(number: u64) -> u8 {
    8 - number.leading_zeros() as u8 / 8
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
