//! What `SZADD` means: which members it adds or rescores under its conditions.

use std::collections::HashMap;

use smallvec::SmallVec;

use super::{Change, Ranking};
use crate::error::{Error, Result};
use crate::ranges::Point;

/// Up to this size a native sorted set is a listpack by default, which stores -0 as 0.
const UNSIGNED_ZERO_MEMBERS: u64 = 128;

#[derive(Clone, Copy, Default)]
pub struct Addition {
    pub only_new: bool,
    pub only_existing: bool,
    pub only_greater: bool,
    pub only_less: bool,
    /// The given score is added to the member's.
    pub increments: bool,
}

#[derive(Default)]
pub struct Outcome {
    pub added: i64,
    pub updated: i64,
    /// The score of the last member that met the conditions.
    pub score: Option<f64>,
}

impl Addition {
    /// Has the effect of adding `points` one after the other, but writes them all at once.
    pub fn run(self, set: &mut dyn Ranking, points: &[Point]) -> Result<Outcome> {
        let mut outcome = Outcome::default();
        let mut changes = SmallVec::<[Change; 2]>::new();
        let mut indexes = (points.len() > 1).then(|| HashMap::with_capacity(points.len()));
        for &Point { score, member } in points {
            let next = changes.len();
            let index = indexes.as_mut().map_or(next, |known| *known.entry(member).or_insert(next));
            if index == next {
                let old = set.score(member)?;
                changes.push(Change { member, old, new: old });
            }
            let current = &mut changes[index].new;
            let Some(score) = self.new_score(*current, score)? else {
                continue;
            };
            outcome.score = Some(score);
            if *current != Some(score) {
                *if current.is_some() { &mut outcome.updated } else { &mut outcome.added } += 1;
                let is_small = || set.len() + outcome.added as u64 <= UNSIGNED_ZERO_MEMBERS;
                *current = Some(if score == 0.0 && is_small() { 0.0 } else { score });
            }
        }
        set.apply(&changes)?;
        Ok(outcome)
    }

    /// `None` if a condition is not met.
    fn new_score(self, current: Option<f64>, given: f64) -> Result<Option<f64>> {
        let Some(current) = current else {
            return Ok((!self.only_existing).then_some(given));
        };
        if self.only_new {
            return Ok(None);
        }
        let score = if self.increments { current + given } else { given };
        if score.is_nan() {
            return Err(Error::Native("resulting score is not a number (NaN)"));
        }
        let is_refused =
            (self.only_greater && score <= current) || (self.only_less && score >= current);
        Ok((!is_refused).then_some(score))
    }
}
