//! An open shard, which keeps its directory's counts in step with its fields.
//!
//! The last block or bucket that was used is held back, so that a run of neighbouring ids reads
//! and writes it once.

use super::Form;
use super::directory::{Directory, Stats};
use super::plan::Plan;
use super::position::Position;
use crate::codec::array::Size;
use crate::codec::{Deadline, Id, Name};
use crate::server::ShardKey;

struct Held<V> {
    name: Name<'static>,
    field: V,
    value: Option<V>,
    /// Whether the server has yet to get `value`.
    is_dirty: bool,
}

pub struct OpenKey<K: ShardKey> {
    key: K,
    held: Option<Held<K::Value>>,
}

impl<K: ShardKey> OpenKey<K> {
    #[inline]
    pub fn new(key: K) -> Self {
        Self { key, held: None }
    }

    #[inline]
    fn release(&mut self) {
        if let Some(held) = self.held.take().filter(|held| held.is_dirty) {
            self.key.set_text(&held.field, held.value.as_ref());
        }
    }

    #[inline]
    fn hold(&mut self, name: Name<'static>, known: Option<Option<&[u8]>>) -> &mut Held<K::Value> {
        if self.held.as_ref().is_some_and(|held| held.name != name) {
            self.release();
        }
        self.held.get_or_insert_with(|| {
            let field = name.with_bytes(K::text);
            Held {
                name,
                value: known.map_or_else(|| self.key.get_text(&field), |known| known.map(K::text)),
                field,
                is_dirty: false,
            }
        })
    }
}

impl<K: ShardKey> Drop for OpenKey<K> {
    #[inline]
    fn drop(&mut self) {
        self.release();
    }
}

pub struct Shard<'a, K: ShardKey> {
    pub form: Form,
    pub position: Position,
    pub writable: bool,
    pub open: &'a mut OpenKey<K>,
    pub directory: &'a mut Directory,
}

impl<K: ShardKey> Shard<'_, K> {
    #[inline]
    pub fn stats(&self) -> Stats {
        self.directory.stats(self.position.index)
    }

    /// The key of a shard that holds nothing back: an array, or a wide shard.
    #[inline]
    pub fn key(&self) -> &K {
        &self.open.key
    }

    #[inline]
    pub fn key_mut(&mut self) -> &mut K {
        &mut self.open.key
    }

    pub fn for_each(&mut self, visit: &mut dyn FnMut(&[u8], &[u8])) {
        self.open.release();
        self.form.for_each(self.key(), visit);
    }

    /// A block or a bucket.
    #[inline]
    pub fn get(&mut self, name: Name<'static>) -> Option<&[u8]> {
        let known = self.directory.recent(self.position.index, name).filter(|_| self.writable);
        self.open.hold(name, known).value.as_deref()
    }

    #[inline]
    pub fn block(&mut self, id: Id) -> Option<&[u8]> {
        self.stats().has_blocks.then(|| self.get(self.position.block(id)))?
    }

    /// Whether `id` has a block. Its bucket must be what is held, and stays so.
    pub fn has_block(&self, id: Id) -> bool {
        self.stats().has_blocks
            && self.position.block(id).with_bytes(|name| self.get_whole(name).is_some())
    }

    /// Sets or removes a block, a bucket or a spill.
    #[inline]
    pub fn set(&mut self, name: Name<'static>, value: Option<&[u8]>) {
        if matches!(name, Name::Spill { .. }) {
            name.with_bytes(|name| self.set_whole(name, value));
            return;
        }
        let held = self.open.hold(name, None);
        self.directory.remember(self.position.index, name, value);
        let [old, new] =
            [held.value.as_deref(), value].map(|value| Some(Stats::packed_weight(name, value?)));
        (held.value, held.is_dirty) = (value.map(K::text), true);
        self.count_field(old, new, matches!(name, Name::Block { .. }));
    }

    /// A field that holds one entry.
    #[inline]
    pub fn get_whole(&self, name: &[u8]) -> Option<K::Value> {
        self.open.key.get(name)
    }

    /// Sets or removes a field that holds one entry, and says whether it was there.
    ///
    /// Reading the old value would double the work, so it counts as one of the shard's mean size.
    #[inline]
    pub fn set_whole(&mut self, name: &[u8], value: Option<&[u8]>) -> bool {
        let existed = self.open.key.set(name, value);
        let Stats { bytes, fields, .. } = self.stats();
        self.count_field(
            existed.then(|| bytes / fields.max(1)),
            value.map(|value| Stats::weight(name, value)),
            false,
        );
        existed
    }

    /// As `set_whole`, for a wide shard, whose values differ too much in size for a guess.
    pub fn set_wide(
        &mut self,
        name: &[u8],
        value: Option<&[u8]>,
        deadline: Option<Deadline>,
    ) -> bool {
        let field = K::text(name);
        let old = self.open.key.get_text(&field).map(|old| Stats::weight(name, &old));
        if old.is_some() || value.is_some() {
            self.directory.start();
            self.open.key.set_text(&field, value.map(K::text).as_ref());
            self.count_field(old, value.map(|value| Stats::weight(name, value)), false);
            self.count_entry(old.is_some(), value.is_some(), deadline);
        }
        old.is_some()
    }

    /// Counts a member that was added to the array or removed from it.
    #[inline]
    pub fn count_member(&mut self, Size { records, bytes }: Size, exists: bool) {
        let stats =
            Stats { fields: records, bytes: if records == 0 { 0 } else { bytes }, ..self.stats() };
        self.directory.set_stats(self.position.index, stats.with_entry(exists));
    }

    /// Counts a field whose weight went from `old` to `new`.
    #[inline]
    fn count_field(&mut self, old: Option<u32>, new: Option<u32>, is_block: bool) {
        if old != new {
            let mut stats = self.stats();
            stats.fields = stats.fields + u32::from(new.is_some()) - u32::from(old.is_some());
            stats.bytes =
                stats.bytes.saturating_add(new.unwrap_or(0)).saturating_sub(old.unwrap_or(0));
            stats.has_blocks |= is_block;
            self.directory.set_stats(
                self.position.index,
                if stats.fields == 0 { Stats { bytes: 0, ..stats } } else { stats },
            );
        }
    }

    /// Counts an entry that was added or removed, once its fields are written.
    #[inline]
    pub fn count_entry(&mut self, existed: bool, exists: bool, deadline: Option<Deadline>) {
        self.directory.note_deadline(self.position.index, deadline);
        if existed != exists {
            self.directory.set_stats(self.position.index, self.stats().with_entry(exists));
        }
    }

    pub fn rewrite(&mut self, plan: &Plan) {
        self.open.held = None;
        match self.form {
            Form::Array => self.open.key.replace(&plan.array),
            _ => self.open.key.rewrite(plan.fields.pairs()),
        }
        self.directory.reset(self.position.index, plan.stats, plan.earliest);
    }
}
