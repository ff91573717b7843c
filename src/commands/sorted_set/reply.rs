//! Scores and lists of members, as the native commands send them.

use crate::ranges::{Members, Point, integral};
use crate::server::{Ctx, Str};

/// Whether and how a list shows scores.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scores {
    Hidden,
    /// After each member.
    Flat,
    /// As `Flat` in RESP2; in RESP3, in an array with each member.
    Paired,
}

impl Scores {
    pub fn paired_if(is_shown: bool) -> Self {
        if is_shown { Self::Paired } else { Self::Hidden }
    }
}

#[inline]
pub fn score(ctx: &Ctx, score: f64) {
    match integral(score) {
        // The same bytes as the server would send, which Redis 7.0 is slow to print.
        Some(integer) if !ctx.is_resp3() => {
            ctx.reply_bytes(itoa::Buffer::new().format(integer).as_bytes())
        }
        _ => ctx.reply_double(score),
    }
}

#[inline]
pub fn score_or_nil(ctx: &Ctx, found: Option<f64>) {
    match found {
        Some(found) => score(ctx, found),
        None => ctx.reply_nil(),
    }
}

/// A scan sends scores as strings in RESP3 too.
pub fn score_as_text(ctx: &Ctx, score: f64) {
    match integral(score) {
        Some(integer) => ctx.reply_bytes(itoa::Buffer::new().format(integer).as_bytes()),
        None => ctx.reply_bytes(&Str::from_double(score)),
    }
}

pub fn in_order(ctx: &Ctx, found: &Members, scores: Scores, reversed: bool) {
    if reversed {
        members(ctx, found.iter().rev(), scores)
    } else {
        members(ctx, found.iter(), scores)
    }
}

pub fn members<'a>(ctx: &Ctx, points: impl ExactSizeIterator<Item = Point<'a>>, scores: Scores) {
    let is_nested = scores == Scores::Paired && ctx.is_resp3();
    let len = points.len();
    ctx.reply_array(if scores == Scores::Hidden || is_nested { len } else { len * 2 });
    for point in points {
        if is_nested {
            ctx.reply_array(2);
        }
        ctx.reply_bytes(point.member);
        if scores != Scores::Hidden {
            score(ctx, point.score);
        }
    }
}
