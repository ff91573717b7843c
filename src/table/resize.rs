//! Splits and merges. A write moves a few shards at most.
//!
//! A shard that is missing or damaged is left alone: the write that met it has succeeded, and the
//! table is right at any size.

use super::directory::{Directory, Stats};
use super::plan::Plan;
use super::position::{Entry, Position};
use super::{Auto, Series, ShardId};
use crate::codec::{Batch, Cell};
use crate::counters::{MERGES, SPLITS};
use crate::error::Result;
use crate::server::{HashKey, Store};

/// The most splits or merges of one directory after a write of one entry.
const MOST_STEPS: usize = 4;
/// The writes after a split in which nothing is merged.
const MERGE_DELAY: u8 = 100;

/// A copy of a shard's fields.
pub struct Snapshot {
    id: ShardId,
    position: Position,
    fields: Batch,
}

impl<S: Store> Auto<'_, S> {
    #[inline]
    pub(super) fn resize(&mut self) {
        for series in [Series::Compact, Series::Wide] {
            if self.table.directory(series).len() > 0 {
                self.resize_series(series);
            }
        }
    }

    #[inline]
    fn resize_series(&mut self, series: Series) {
        let target = self.table.limits.target(series);
        let delay = &mut self.table.directory_mut(series).merge_delay;
        *delay = delay.saturating_sub(1);
        for _ in 0..MOST_STEPS {
            let directory = self.table.directory_mut(series);
            let stepped = if directory.total().fields == 0 {
                return directory.truncate(0);
            } else if directory.is_overfull(target) {
                self.split(series).is_ok()
            } else {
                directory.merge_delay == 0
                    && directory.is_underfull(target)
                    && self.merge(series) == Ok(true)
            };
            if !stepped {
                return;
            }
        }
    }

    #[cold]
    fn split(&mut self, series: Series) -> Result<()> {
        let child = self.table.directory(series).len();
        let parent = Directory::parent(child);
        self.reshare(series, child + 1, [parent, child])?;
        self.table.directory_mut(series).merge_delay = MERGE_DELAY;
        SPLITS.add(1);
        Ok(())
    }

    /// Says whether there was room to merge.
    #[cold]
    fn merge(&mut self, series: Series) -> Result<bool> {
        let directory = self.table.directory(series);
        let child = directory.len() - 1;
        let pair = [Directory::parent(child), child];
        let fields = directory.stats(pair[0]).fields.saturating_add(directory.stats(child).fields);
        if series == Series::Compact && !self.table.limits.has_room(fields) {
            return Ok(false);
        }
        self.reshare(series, child, pair)?;
        MERGES.add(1);
        Ok(true)
    }

    /// Gives the directory `len` shards, where only a parent and its child are affected.
    fn reshare(&mut self, series: Series, len: u32, pair: [u32; 2]) -> Result<()> {
        let shards = pair.map(|index| ShardId { series, index });
        let is_heavy = |&index: &u32| self.table.wide.stats(index).bytes >= Stats::HEAVY;
        if series == Series::Wide && pair.iter().any(is_heavy) {
            return self.move_singly(len, shards);
        }
        let (parent, child) = (self.snapshot(shards[0])?, self.snapshot(shards[1])?);
        let mut entries = self.entries_of(&parent)?;
        entries.append(&mut self.entries_of(&child)?);
        self.lay_out(series, len, &pair, &entries)
    }

    /// As `reshare`, copying only the values that change shard, and one at a time.
    fn move_singly(&mut self, len: u32, [parent, child]: [ShardId; 2]) -> Result<()> {
        let is_split = child.index < len;
        let (from, to) = if is_split { (parent, child) } else { (child, parent) };
        self.shard(from)?;
        self.shard(to)?;
        let target = Position::new(to.index, len, Default::default());
        let names = self.wide_names(from, |field| !is_split || target.owns(field))?;
        if is_split {
            self.table.wide.push();
        }
        for name in names.iter() {
            let mut source = self.shard(from)?;
            let value = source.get_whole(name);
            source.set_wide(name, None, None);
            let deadline = value.as_deref().and_then(|value| Cell::decode(value)?.deadline);
            self.shard(to)?.set_wide(name, value.as_deref(), deadline);
        }
        self.table.wide.truncate(len);
        Ok(())
    }

    /// Lays a compact shard out anew, in the shape that suits its entries now.
    #[cold]
    pub(super) fn reshape(&mut self, id: ShardId) -> Result<()> {
        let snapshot = self.snapshot(id)?;
        self.lay_out(id.series, self.table.compact.len(), &[id.index], &self.entries_of(&snapshot)?)
    }

    pub(super) fn snapshot(&mut self, id: ShardId) -> Result<Snapshot> {
        let mut shard = self.shard(id)?;
        let stats = shard.stats();
        let mut fields =
            Batch::with_capacity(shard.hash().len() * 2, stats.bytes.min(1 << 20) as usize);
        shard.hash().for_each(&mut |name, value| fields.push_pair(name, value));
        Ok(Snapshot { id, position: shard.position, fields })
    }

    pub(super) fn entries_of<'b>(&self, snapshot: &'b Snapshot) -> Result<Vec<Entry<'b>>> {
        let Snapshot { id, position, fields } = snapshot;
        let expected = self.table.directory(id.series).stats(id.index).entries as usize;
        let mut entries = Vec::with_capacity(expected.min(4096));
        let mut keep = |entry| {
            entries.push(entry);
            Some(())
        };
        let decoded = fields
            .pairs()
            .try_for_each(|(name, value)| position.decode(id.series, name, value, &mut keep));
        decoded
            .filter(|()| entries.len() == expected)
            .map(|()| entries)
            .ok_or_else(|| self.damaged(*id))
    }

    /// Gives the directory `len` shards, and shares `entries` among those at `indices`, in place
    /// of all that they held. Changes nothing if it fails.
    pub(super) fn lay_out(
        &mut self,
        series: Series,
        len: u32,
        indices: &[u32],
        entries: &[Entry],
    ) -> Result<()> {
        let limits = self.table.limits;
        let plan = |&index: &u32| {
            let position = Position::new(index, len, Default::default());
            let own = entries.iter().copied().filter(|entry| position.owns(entry.field));
            let plan = if index < len {
                Plan::new(series, position, own, limits)
            } else {
                Plan::default()
            };
            (ShardId { series, index }, plan)
        };
        let plans: Vec<_> = indices.iter().map(plan).collect();
        let overflow = || plans.iter().flat_map(|(_, plan)| &plan.overflow);
        for (shard, _) in &plans {
            self.shard(*shard)?;
        }
        for entry in overflow() {
            self.shard(self.shard_of(Series::Wide, entry.field))?;
        }

        if len > self.table.directory(series).len() {
            // Opened while it was past the end, and so known to be absent.
            self.table.directory_mut(series).push();
        }
        for (shard, plan) in &plans {
            self.shard(*shard)?.rewrite(plan);
        }
        self.table.directory_mut(series).truncate(len);
        overflow().try_for_each(|entry| self.set_wide(entry.field, Some(entry.cell)).map(drop))
    }
}
