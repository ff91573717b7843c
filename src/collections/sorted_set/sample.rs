//! Members of a sorted set picked at random, each as likely as any other.

use std::collections::HashSet;

use smallvec::SmallVec;

use super::Ranking;
use crate::collections::sample::MOST_REPEATED;
use crate::error::{Error, Result};
use crate::ranges::{Members, Point};

/// Reading all is cheaper than looking for each once more than one in this many is wanted.
const DENSE: u64 = 12;

#[derive(Default)]
pub struct RankingSample {
    found: Members,
    /// Indexes into `found`, so that a long member is held once however often it is picked.
    picks: SmallVec<[usize; 2]>,
}

impl RankingSample {
    /// Picks up to `count` distinct members, or for a negative `count` that many with repeats.
    pub fn draw(&mut self, set: &mut dyn Ranking, count: i64) -> Result<()> {
        let (len, wanted, repeats) = (set.len(), count.unsigned_abs(), count < 0);
        if repeats && len > 0 && wanted > MOST_REPEATED {
            return Err(Error::TooManyPicks(MOST_REPEATED));
        }
        if wanted <= (len / DENSE).max(len.min(1)) {
            let mut seen = HashSet::new();
            let ranks = std::iter::repeat_with(|| fastrand::u64(..len));
            let ranks = ranks.filter(|&rank| repeats || wanted == 1 || seen.insert(rank));
            ranks
                .take(wanted as usize)
                .try_for_each(|rank| set.read(rank..rank + 1, &mut self.found))?;
            self.picks.extend(0..self.found.len());
            return Ok(());
        }
        set.read(0..len, &mut self.found)?;
        let all = 0..self.found.len();
        if repeats && !all.is_empty() {
            self.picks.extend((0..wanted).map(|_| fastrand::usize(all.clone())));
        } else if wanted < len {
            self.picks = fastrand::choose_multiple(all, wanted as usize).into();
            fastrand::shuffle(&mut self.picks);
        } else {
            self.picks.extend(all);
        }
        Ok(())
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Point<'_>> {
        self.picks.iter().map(|&pick| self.found.get(pick))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::collections::{Addition, SortedSet};
    use crate::server::memory::Memory;
    use crate::table::{CollectionId, Limits, Stem, Tag};

    #[test]
    fn a_member_is_held_once_however_often_it_is_picked() {
        let (memory, mut set) = (Memory::default(), SortedSet::new(Limits::new(1024, 512, 64)));
        let stem = Stem::new(Tag::of_key(b"o"), CollectionId::from_digest(&[0; 32]));
        let mut set = set.open(&memory, &stem, true);
        Addition::default().run(&mut set, &[Point { score: 1.0, member: b"a" }]).unwrap();
        let mut sample = RankingSample::default();
        sample.draw(&mut set, -1000).unwrap();
        assert_eq!((sample.iter().len(), sample.found.len()), (1000, 1));
    }
}
