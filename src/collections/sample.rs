//! Entries picked at random, each as likely as any other.

use std::collections::HashSet;

use smallvec::SmallVec;

use crate::codec::Batch;
use crate::error::{Error, Result};
use crate::table::{Entries, Feature};

/// The most picks with repeats. Nothing else would bound the size of that reply.
pub(super) const MOST_REPEATED: u64 = 10_000_000;

pub struct Sample {
    /// Fields and values in turn.
    found: Batch,
    picks: SmallVec<[usize; 2]>,
}

impl Sample {
    /// Up to `count` distinct entries, or for a negative `count` that many with repeats.
    pub fn draw(entries: &mut dyn Entries, count: i64) -> Result<Self> {
        let (wanted, repeats) = (count.unsigned_abs(), count < 0);
        entries.supports(Feature::Picks)?;
        let len = entries.len()?;
        if repeats && len > 0 && wanted > MOST_REPEATED {
            return Err(Error::TooManyPicks(MOST_REPEATED));
        }
        let mut found = Batch::default();
        let (mut drawn, mut seen) = (0, HashSet::new());
        // A pick that meets an expired entry finds nothing, so it may take several rounds.
        while (found.len() as u64 / 2) < wanted {
            let round = wanted.max(drawn);
            if drawn + round > len / 2 {
                return Self::from_all(entries, wanted as usize, repeats);
            }
            let ranks = std::iter::repeat_with(|| fastrand::u64(..len));
            let mut ranks: SmallVec<[_; 2]> = ranks
                .filter(|&rank| repeats || wanted == 1 || seen.insert(rank))
                .take(round as usize)
                .collect();
            ranks.sort_unstable();
            entries.pick(&ranks, &mut |field, value, _| found.push_pair(field, value))?;
            drawn += round;
        }
        Ok(Self::shuffled(found, wanted as usize))
    }

    fn from_all(entries: &mut dyn Entries, wanted: usize, repeats: bool) -> Result<Self> {
        let mut found = Batch::default();
        entries.for_each(&mut |field, value, _| found.push_pair(field, value))?;
        let len = found.len() / 2;
        Ok(if repeats && len > 0 {
            Self { found, picks: (0..wanted).map(|_| fastrand::usize(..len)).collect() }
        } else {
            Self::shuffled(found, wanted)
        })
    }

    fn shuffled(found: Batch, wanted: usize) -> Self {
        let mut picks: SmallVec<_> = (0..found.len() / 2).collect();
        fastrand::shuffle(&mut picks);
        picks.truncate(wanted);
        Self { found, picks }
    }

    /// Each pick's field and value.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&[u8], &[u8])> + Clone {
        self.picks.iter().map(|pick| (self.found.get(pick * 2), self.found.get(pick * 2 + 1)))
    }
}
