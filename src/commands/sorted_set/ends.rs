//! The two ends of a range as commands spell them, and the ranks that lie between.

use std::ops::Range;

use super::whole_score;
use crate::collections::Ranking;
use crate::commands::arguments::integer;
use crate::error::{Error, Result};
use crate::ranges::Cut;
use crate::server::parse_range_end;

/// What the ends of a range are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum By {
    Rank,
    Score,
    Member,
}

#[derive(Clone, Copy)]
pub enum Ends<'a> {
    /// Both inclusive; a negative one counts from the end.
    Ranks(i64, i64),
    Cuts(Cut<'a>, Cut<'a>),
}

impl<'a> Ends<'a> {
    pub fn parse(by: By, min: &'a [u8], max: &'a [u8]) -> Result<Self> {
        Ok(match by {
            By::Rank => Self::Ranks(integer(min)?, integer(max)?),
            By::Score => Self::Cuts(score_cut(min, false)?, score_cut(max, true)?),
            By::Member => Self::Cuts(member_cut(min, false)?, member_cut(max, true)?),
        })
    }

    /// Only ends that are ranks count from the top when `reversed`.
    pub fn ranks(self, set: &mut dyn Ranking, reversed: bool) -> Result<Range<u64>> {
        let len = set.len();
        match self {
            Self::Cuts(min, max) => {
                let start = set.count_before(min)?;
                Ok(start..set.count_before(max)?.max(start))
            }
            Self::Ranks(first, last) => {
                let from_start = |rank: i64| if rank < 0 { rank + len as i64 } else { rank };
                let start = from_start(first).clamp(0, len as i64) as u64;
                let end = from_start(last).saturating_add(1).clamp(start as i64, len as i64) as u64;
                Ok(part(0..len, start, end - start, reversed))
            }
        }
    }
}

/// Up to `count` of `ranks` after the first `offset`, counted from the top when `reversed`.
pub fn part(ranks: Range<u64>, offset: u64, count: u64, reversed: bool) -> Range<u64> {
    let len = ranks.end - ranks.start;
    let offset = offset.min(len);
    let count = count.min(len - offset);
    let start = if reversed { ranks.end - offset - count } else { ranks.start + offset };
    start..start + count
}

/// Reads `1.5` or `(1.5`.
fn score_cut(text: &[u8], is_max: bool) -> Result<Cut<'_>> {
    let exclusive = text.strip_prefix(b"(");
    let number = exclusive.unwrap_or(text);
    let score =
        whole_score(number).or_else(|| parse_range_end(number)).filter(|score| !score.is_nan());
    let score = score.ok_or(Error::Native("min or max is not a float"))?;
    Ok(Cut::Score { score, after: exclusive.is_some() != is_max })
}

/// Reads `-`, `+`, `[member` or `(member`. The server ignores what follows a NUL after a sign.
fn member_cut(text: &[u8], is_max: bool) -> Result<Cut<'_>> {
    match text {
        [b'-'] | [b'-', 0, ..] => Ok(Cut::Start),
        [b'+'] | [b'+', 0, ..] => Ok(Cut::End),
        [b'[', member @ ..] => Ok(Cut::Member { member, after: is_max }),
        [b'(', member @ ..] => Ok(Cut::Member { member, after: !is_max }),
        _ => Err(Error::Native("min or max not valid string range item")),
    }
}
