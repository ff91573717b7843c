//! Splits and merges. A write moves a few shards at most.
//!
//! A shard that is missing or damaged is left alone: the write that met it has succeeded, and the
//! table is right at any size.

use arrayvec::ArrayVec;

use super::directory::{Directory, Load, Step};
use super::plan::Draft;
use super::position::{Entry, Position};
use super::{Auto, Form, Series, ShardId};
use crate::codec::{Batch, Cell};
use crate::counters::{MERGES, SPLITS};
use crate::error::Result;
use crate::server::Store;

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

/// One or two shards that are about to be laid out anew, in a directory of `len` shards.
pub struct Layout<'a> {
    series: Series,
    len: u32,
    drafts: ArrayVec<Draft<'a>, 2>,
}

impl<'a> Layout<'a> {
    /// The entry belongs to one of the shards.
    #[inline(always)]
    pub fn add(&mut self, entry: Entry<'a>) {
        let is_second = !self.drafts[0].position.owns(entry.field);
        self.drafts[usize::from(is_second)].add(entry);
    }
}

impl<S: Store> Auto<'_, S> {
    #[inline]
    pub(super) fn resize(&mut self) {
        self.resize_series(Series::Compact);
        self.resize_series(Series::Wide);
    }

    #[inline(always)]
    fn resize_series(&mut self, series: Series) {
        let target = self.table.limits.target(self.table.form(series));
        let directory = self.table.directory_mut(series);
        if directory.len() > 0 {
            directory.merge_delay = directory.merge_delay.saturating_sub(1);
            if directory.next_step(target).is_some() {
                self.take_steps(series, target);
            }
        }
    }

    #[cold]
    fn take_steps(&mut self, series: Series, target: Load) {
        for _ in 0..MOST_STEPS {
            let directory = self.table.directory_mut(series);
            match directory.next_step(target) {
                Some(Step::Clear) => return directory.truncate(0),
                Some(Step::Split) if self.split(series).is_ok() => {}
                Some(Step::Merge) if self.merge(series) == Ok(true) => {}
                _ => return,
            }
        }
    }

    fn split(&mut self, series: Series) -> Result<()> {
        let child = self.table.directory(series).len();
        let parent = Directory::parent(child);
        self.reshare(series, child + 1, [parent, child])?;
        self.table.directory_mut(series).merge_delay = MERGE_DELAY;
        SPLITS.add(1);
        Ok(())
    }

    /// Says whether there was room to merge.
    fn merge(&mut self, series: Series) -> Result<bool> {
        let directory = self.table.directory(series);
        let child = directory.len() - 1;
        let pair = [Directory::parent(child), child];
        let fields = directory.stats(pair[0]).fields.saturating_add(directory.stats(child).fields);
        if self.table.form(series) == Form::Blocks && !self.table.limits.has_room(fields) {
            return Ok(false);
        }
        self.reshare(series, child, pair)?;
        MERGES.add(1);
        Ok(true)
    }

    /// Gives the directory `len` shards, where only a parent and its child are affected.
    fn reshare(&mut self, series: Series, len: u32, pair: [u32; 2]) -> Result<()> {
        let shards = pair.map(|index| ShardId { series, index });
        if series == Series::Wide {
            return self.move_singly(len, shards);
        }
        let (parent, child) = (self.snapshot(shards[0])?, self.snapshot(shards[1])?);
        let mut layout = self.layout(series, len, &pair);
        for snapshot in [&parent, &child] {
            self.decode(snapshot, |entry| layout.add(entry))?;
        }
        self.lay_out(layout)
    }

    /// As `reshare`, for wide shards. Values may be huge, so only those that change shard are
    /// copied, and one at a time.
    fn move_singly(&mut self, len: u32, [parent, child]: [ShardId; 2]) -> Result<()> {
        let is_split = child.index < len;
        let (from, to) = if is_split { (parent, child) } else { (child, parent) };
        let target = Position::new(to.index, len, Default::default());
        let names = self.wide_names(from, |field| !is_split || target.owns(field))?;
        self.shard(to)?;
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
        let mut layout = self.layout(id.series, self.table.compact.len(), &[id.index]);
        self.decode(&snapshot, |entry| layout.add(entry))?;
        self.lay_out(layout)
    }

    pub(super) fn snapshot(&mut self, id: ShardId) -> Result<Snapshot> {
        let mut shard = self.shard(id)?;
        let stats = shard.stats();
        let mut fields = Batch::with_capacity(
            stats.fields.min(1 << 10) as usize * 2,
            stats.bytes.min(1 << 20) as usize,
        );
        shard.for_each(&mut |name, value| fields.push_pair(name, value));
        Ok(Snapshot { id, position: shard.position, fields })
    }

    #[inline]
    pub(super) fn decode<'b>(
        &self,
        snapshot: &'b Snapshot,
        mut visit: impl FnMut(Entry<'b>),
    ) -> Result<()> {
        let Snapshot { id, position, fields } = snapshot;
        let (form, mut seen) = (self.table.form(id.series), 0);
        let mut count = |entry| {
            seen += 1;
            visit(entry);
            Some(())
        };
        let decoded = fields
            .pairs()
            .try_for_each(|(name, value)| position.decode(form, name, value, &mut count));
        let expected = self.table.directory(id.series).stats(id.index).entries;
        decoded.filter(|()| seen == expected).ok_or_else(|| self.damaged(*id))
    }

    /// Starts laying out the shards at `indices`. One at `len` gets no entries.
    pub(super) fn layout<'b>(&self, series: Series, len: u32, indices: &[u32]) -> Layout<'b> {
        let draft = |&index| {
            let position = Position::new(index, len, Default::default());
            Draft::new(self.table.form(series), position, self.table.limits)
        };
        Layout { series, len, drafts: indices.iter().map(draft).collect() }
    }

    /// Gives the directory its new length, and the shards their new entries in place of all that
    /// they held. Changes nothing if it fails.
    pub(super) fn lay_out(&mut self, Layout { series, len, drafts }: Layout) -> Result<()> {
        let plans: Vec<_> = drafts
            .into_iter()
            .map(|draft| (ShardId { series, index: draft.position.index }, draft.finish()))
            .collect();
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Error;
    use crate::server::KeyKind;
    use crate::server::memory::{Memory, MemoryKey};
    use crate::table::{CollectionId, Entries, EntriesMut, Limits, Stem, Table, Tag};

    /// Redis 7.0 lets the clock run in background work, so any call may find a key expired.
    struct Expiring(Memory);

    impl Store for Expiring {
        type Key<'a> = MemoryKey<'a>;

        fn shard(&self, name: &[u8], kind: KeyKind, writable: bool) -> Option<MemoryKey<'_>> {
            self.0.shard(name, kind, writable)
        }

        fn delete(&self, name: &[u8]) -> bool {
            self.0.delete(name)
        }

        fn hash_fields(&self, name: &[u8], _: &mut dyn FnMut(&[u8])) -> Result<()> {
            self.delete(name);
            Ok(())
        }
    }

    #[test]
    fn a_wide_shard_that_expires_as_it_is_split_is_missing_and_not_empty() {
        let stem = Stem::new(Tag::of_key(b"key"), CollectionId::from_digest(&[1; 32]));
        let (store, mut table) =
            (Expiring(Memory::default()), Table::new(Limits::new(128, 512, 64)));
        let mut auto = Auto::new(&store, &stem, &mut table, true);
        assert_eq!(auto.put(b"16", &[0xFF; 10_000], None), Ok(true));
        assert!(matches!(auto.get(b"16"), Err(Error::MissingShard(_))));
    }
}
