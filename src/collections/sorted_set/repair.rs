//! Making a sorted set's two halves agree again, after one of them was damaged.
//!
//! Either half holds every member and score, so a member is lost only if both lost it. Where they
//! differ on a score, the table wins. Each step depends only on the header and the shards, so
//! replicas repeat it; between the first and the last, the set answers no command.

use super::open::OpenSortedSet;
use super::{Ranking, SortedSet, score};
use crate::codec::wire::{Reader, write_varint};
use crate::error::Result;
use crate::ranges::{Audit, Edit, Members, Point};
use crate::server::Store;
use crate::table::{EntriesMut, Fault, Stem};

/// The next step of a repair.
#[derive(Clone, Copy, Debug)]
pub enum Repair {
    /// Drop what the table does not confirm from the span at `rank`. With `restores` the table has
    /// lost members, and gets them back from there.
    Sift { rank: u64, restores: bool },
    /// Add to the ranges what they lack of the table's members at this scan cursor.
    Refill { cursor: u64 },
}

impl Repair {
    pub(super) fn write(repair: Option<Self>, out: &mut Vec<u8>) {
        let (stage, place) = match repair {
            None => (0, 0),
            Some(Self::Sift { rank, restores }) => (1 + u8::from(restores), rank),
            Some(Self::Refill { cursor }) => (3, cursor),
        };
        out.push(stage);
        write_varint(place, out);
    }

    pub(super) fn read(reader: &mut Reader) -> Option<Option<Self>> {
        Some(match (reader.byte()?, reader.varint()?) {
            (0, 0) => None,
            (stage @ (1 | 2), rank) => Some(Self::Sift { rank, restores: stage == 2 }),
            (3, cursor) => Some(Self::Refill { cursor }),
            _ => return None,
        })
    }
}

impl SortedSet {
    pub fn is_score(stored: &[u8]) -> bool {
        score::decode(stored).is_some()
    }

    /// Whether the halves are known to disagree.
    #[inline]
    pub fn needs_repair(&self) -> bool {
        self.repair.is_some() || self.table.len() != self.ranges.len()
    }

    /// Starts a repair from its beginning.
    pub fn start_repair(&mut self) {
        let restored = matches!(self.repair, Some(Repair::Sift { restores: true, .. }));
        let restores = restored || self.table.len() < self.ranges.len();
        self.repair = Some(Repair::Sift { rank: 0, restores });
    }

    /// Reads the span at `rank`, and compares it with what can be read of the table.
    pub fn audit(&mut self, store: &impl Store, stem: &Stem, rank: u64) -> Option<Audit> {
        let mut set = self.open(store, stem, false);
        let mut audit = set.ranges.audit(&mut set.pager, rank)?;
        let differs =
            |point: Point| set.score(point.member).is_ok_and(|score| score != Some(point.score));
        if audit.fault.is_none() && audit.members.iter().any(differs) {
            audit.fault = Some(Fault::Disagrees);
        }
        Some(audit)
    }

    /// Takes the repair one shard further. It fails, changing nothing, at a damaged table shard.
    pub fn continue_repair(&mut self, store: &impl Store, stem: &Stem) -> Result<()> {
        if self.repair.is_none() {
            self.start_repair();
        }
        let step = self.repair;
        let mut set = self.open(store, stem, true);
        let next = match step {
            Some(Repair::Sift { rank, restores }) => Some(set.sift(rank, restores)),
            Some(Repair::Refill { cursor }) => set.refill(cursor)?,
            None => None,
        };
        drop(set);
        self.repair = next;
        Ok(())
    }
}

impl<S: Store> OpenSortedSet<'_, S> {
    fn sift(&mut self, rank: u64, restores: bool) -> Repair {
        let Some(audit) = self.ranges.audit(&mut self.pager, rank) else {
            return Repair::Refill { cursor: 0 };
        };
        let mut is_confirmed = |Point { score, member }| match self.score(member) {
            Ok(Some(known)) => known == score,
            Ok(None) => restores && self.scores.put(member, &score::encode(score), None).is_ok(),
            Err(_) => true,
        };
        let verdicts: Vec<bool> = audit.members.iter().map(&mut is_confirmed).collect();
        let mut rank = audit.ranks.end;
        if audit.fault.is_some() || verdicts.contains(&false) {
            let mut verdicts = verdicts.into_iter();
            rank = self.ranges.rewrite(&mut self.pager, &audit, |_| verdicts.next() == Some(true));
        }
        Repair::Sift { rank, restores }
    }

    fn refill(&mut self, cursor: u64) -> Result<Option<Repair>> {
        let mut members = Members::default();
        let cursor = self.scan(cursor, 1, &mut members)?;
        let mut edits = Vec::new();
        for point in members.iter() {
            if !self.ranges.position(&mut self.pager, point)?.1 {
                edits.push(Edit { point, insert: true });
            }
        }
        self.ranges.edit(&mut self.pager, &mut edits, || Ok(()))?;
        Ok((cursor != 0).then_some(Repair::Refill { cursor }))
    }
}
