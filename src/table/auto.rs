//! A table together with the keys that hold its shards, for the length of one command.

use super::open::OpenShards;
use super::position::Entry;
use super::shard::Shard;
use super::{
    Entries, EntriesMut, Form, Item, Look, Series, ShardId, Stem, Table, Visit, compact, members,
};
use crate::codec::{Bytes, Cell, Deadline, Field, Value};
use crate::error::{Error, Quoted, Result};
use crate::server::{HashKey, Store};

/// Dropping it finishes its writes, so it must go before the command is replicated.
pub struct Auto<'a, S: Store> {
    pub(super) store: &'a S,
    pub(super) stem: &'a Stem,
    pub(super) table: &'a mut Table,
    pub(super) writable: bool,
    pub(super) open: OpenShards<S::Key<'a>>,
}

impl<'a, S: Store> Auto<'a, S> {
    #[inline]
    pub fn new(store: &'a S, stem: &'a Stem, table: &'a mut Table, writable: bool) -> Self {
        Self { store, stem, table, writable, open: OpenShards::new() }
    }

    /// The shard that holds `field`, if any does, and the entry's deadline.
    pub fn locate(&mut self, field: &[u8]) -> Result<Option<(ShardId, Option<Deadline>)>> {
        self.find(Field::new(field, &mut Bytes::new()), |cell| Some(cell.deadline))
    }

    /// The name of the shard that holds `field`, if any does.
    pub fn holder(&mut self, field: &[u8]) -> Result<Option<Bytes>> {
        Ok(self.locate(field)?.map(|(shard, _)| self.stem.shard(shard)))
    }

    pub(super) fn damaged(&self, shard: ShardId) -> Error {
        Error::DamagedShard(Quoted::new(&self.stem.shard(shard)))
    }

    /// Opens a shard, and checks that it has as many fields as the header says. So a shard that
    /// is missing is an error, never a miss.
    #[inline(always)]
    pub(super) fn shard(&mut self, id: ShardId) -> Result<Shard<'_, S::Key<'a>>> {
        let slot = match self.open.slot(id) {
            Some(slot) => slot,
            None => self.open_shard(id)?,
        };
        let form = self.table.form(id.series);
        let directory = self.table.directory_mut(id.series);
        Ok(Shard {
            form,
            position: directory.position(id.index),
            writable: self.writable,
            open: self.open.get(slot),
            directory,
        })
    }

    #[inline(always)]
    fn open_shard(&mut self, id: ShardId) -> Result<usize> {
        let kind = self.table.form(id.series).key_kind();
        let key = self
            .store
            .shard(&self.stem.shard(id), kind, self.writable)
            .ok_or_else(|| self.damaged(id))?;
        self.prefetch(id, &key);
        self.admit(id, key.len(), key)
    }

    #[inline]
    pub(super) fn prefetch(&self, id: ShardId, key: &S::Key<'a>) {
        if id.series == Series::Compact {
            key.prefetch(self.table.compact.stats(id.index).bytes as usize);
        }
    }

    /// Keeps a shard of this length open, and returns its slot. The records of an array are
    /// counted when it is read.
    #[inline(always)]
    pub(super) fn admit(&mut self, id: ShardId, len: usize, key: S::Key<'a>) -> Result<usize> {
        let fields = self.table.directory(id.series).stats(id.index).fields as usize;
        match len {
            _ if len == fields => {}
            0 => return Err(Error::MissingShard(Quoted::new(&self.stem.shard(id)))),
            _ if fields > 0 && self.table.form(id.series) == Form::Array => {}
            _ => return Err(self.damaged(id)),
        }
        Ok(self.open.add(id, key))
    }

    #[inline]
    pub(super) fn shard_of(&self, series: Series, field: Field) -> ShardId {
        ShardId { series, index: self.table.directory(series).index_of(field.placement()) }
    }

    #[inline]
    pub(super) fn has_entries(&self, id: ShardId) -> bool {
        self.table.directory(id.series).stats(id.index).entries > 0
    }

    #[inline]
    fn find<R>(
        &mut self,
        field: Field,
        mut read: impl FnMut(Cell) -> Option<R>,
    ) -> Result<Option<(ShardId, R)>> {
        for series in [Series::Compact, Series::Wide] {
            let id = self.shard_of(series, field);
            if !self.has_entries(id) {
                continue;
            }
            let mut shard = self.shard(id)?;
            let found = match shard.form {
                Form::Blocks => compact::get(&mut shard, field, &mut read),
                Form::Array => members::contains(&shard, field)
                    .map(|is_there| is_there.then(|| read(Cell::EMPTY))?),
                Form::Wide => {
                    let stored = shard.get_whole(field.whole_name(&mut Bytes::new()));
                    stored.map_or(Some(None), |stored| read(Cell::skim(&stored)?).map(Some))
                }
            };
            if let Some(found) = found.ok_or_else(|| self.damaged(id))? {
                return Ok(Some((id, found)));
            }
        }
        Ok(None)
    }

    #[inline]
    pub(super) fn look_up(&mut self, field: Field, buffer: &mut Bytes, look: Look) -> Result<()> {
        let show = |cell: Cell| {
            buffer.clear();
            look(Some((cell.value.unpack(buffer)?, cell.deadline)));
            Some(())
        };
        if self.find(field, show)?.is_none() {
            look(None);
        }
        Ok(())
    }

    #[inline]
    fn fits_compact(&self, id: ShardId, field: Field, cell: Cell) -> bool {
        let (limits, stats) = (self.table.limits, self.table.compact.stats(id.index));
        match self.table.compact.form {
            Form::Array => limits.array_has_room(stats) && members::fits(field),
            _ => limits.has_room(stats.fields) && compact::fits(field, cell, limits),
        }
    }

    /// Fails if `set` of this field would.
    pub(super) fn verify_write(&mut self, field: Field) -> Result<()> {
        // The copy of the last block may be gone by the time of the write, so the shard is asked.
        if self.table.compact.forget_recent() {
            self.open.close_all();
        }
        self.shard(self.shard_of(Series::Wide, field))?;
        let id = self.shard_of(Series::Compact, field);
        let mut shard = self.shard(id)?;
        let verified = match shard.form {
            Form::Array => members::verify(&shard),
            _ => compact::verify(&mut shard, field),
        };
        verified.ok_or_else(|| self.damaged(id))
    }

    /// Stores `cell`, or with `None` removes the entry. Says whether it was there.
    #[inline]
    pub(super) fn set(&mut self, field: Field, cell: Option<Cell>) -> Result<bool> {
        let limits = self.table.limits;
        let (compact, wide) =
            (self.shard_of(Series::Compact, field), self.shard_of(Series::Wide, field));
        let in_compact = cell.filter(|cell| self.fits_compact(compact, field, *cell));
        let in_wide = cell.filter(|_| in_compact.is_none());

        // The wide shard is opened first, so that nothing fails after the first change.
        let uses_wide = in_wide.is_some() || self.has_entries(wide);
        if uses_wide {
            self.shard(wide)?;
        }
        let mut existed = false;
        if in_compact.is_some() || self.has_entries(compact) {
            let mut shard = self.shard(compact)?;
            shard.directory.start();
            let found = match (shard.form, in_compact) {
                (Form::Array, Some(_)) => members::add(&mut shard, field),
                (Form::Array, None) => members::remove(&mut shard, field),
                _ => compact::set(&mut shard, field, in_compact, limits),
            };
            existed = found.ok_or_else(|| self.damaged(compact))?;
        }
        if in_wide.is_some() || uses_wide && !existed {
            existed |= self.set_wide(field, in_wide)?;
        }
        // A command that changes nothing is not replicated, so it must not resize either.
        if existed || cell.is_some() {
            if self.table.compact.form == Form::Blocks
                && matches!(field, Field::Id(_))
                && self.table.compact.stats(compact.index).has_outgrown_its_shape()
            {
                _ = self.reshape(compact);
            }
            self.resize();
        }
        Ok(existed)
    }

    pub(super) fn set_wide(&mut self, field: Field, cell: Option<Cell>) -> Result<bool> {
        let mut shard = self.shard(self.shard_of(Series::Wide, field))?;
        let (mut name, mut value) = (Bytes::new(), Bytes::new());
        let value = cell.map(|cell| cell.encode(&mut value));
        Ok(shard.set_wide(field.whole_name(&mut name), value, cell.and_then(|cell| cell.deadline)))
    }
}

/// Hands an entry to a visitor as the user's bytes.
#[inline]
pub(super) fn unpack(Entry { field, cell }: Entry, visit: Visit) -> Option<()> {
    visit(field.unpack(&mut Bytes::new())?, cell.value.unpack(&mut Bytes::new())?, cell.deadline);
    Some(())
}

impl<S: Store> Entries for Auto<'_, S> {
    /// Looks at one shard, so that a header without its shards gives no count.
    fn len(&mut self) -> Result<u64> {
        let first = self.table.shards().next();
        if let Some((shard, _)) = first {
            self.shard(shard)?;
        }
        Ok(self.table.len())
    }

    fn get(&mut self, field: &[u8]) -> Result<Option<Item>> {
        let mut item = None;
        self.get_each(&[field], &mut |found| {
            item = found.map(|(value, deadline)| Item { value: Bytes::from_slice(value), deadline })
        })?;
        Ok(item)
    }

    fn get_each(&mut self, fields: &[&[u8]], look: Look) -> Result<()> {
        match fields {
            [field] => self.look_up(Field::new(field, &mut Bytes::new()), &mut Bytes::new(), look),
            _ => self.look_up_all(fields, look),
        }
    }

    fn scan(&mut self, cursor: u64, count: u64, visit: Visit) -> Result<u64> {
        self.scan_from(cursor, count, visit)
    }

    fn for_each(&mut self, visit: Visit) -> Result<()> {
        let shards: Vec<_> = self.table.shards().collect();
        shards.into_iter().try_for_each(|(shard, _)| self.walk(shard, |entry| unpack(entry, visit)))
    }

    fn pick(&mut self, ranks: &[u64], visit: Visit) -> Result<()> {
        let in_compact = self.table.compact.total().entries;
        let (compact, wide) = ranks.split_at(ranks.partition_point(|&rank| rank < in_compact));
        self.pick_in(Series::Compact, compact, 0, visit)?;
        self.pick_in(Series::Wide, wide, in_compact, visit)
    }

    fn earliest(&self) -> Option<Deadline> {
        self.table.earliest()
    }
}

impl<S: Store> EntriesMut for Auto<'_, S> {
    fn prepare(&mut self, field: &[u8]) -> Result<()> {
        self.verify_write(Field::new(field, &mut Bytes::new()))
    }

    fn put(&mut self, field: &[u8], value: &[u8], deadline: Option<Deadline>) -> Result<bool> {
        let (mut packed_field, mut packed_value) = (Bytes::new(), Bytes::new());
        let cell = Cell { value: Value::new(value, &mut packed_value), deadline };
        Ok(!self.set(Field::new(field, &mut packed_field), Some(cell))?)
    }

    fn add(&mut self, member: &[u8]) -> Result<bool> {
        let mut buffer = Bytes::new();
        let field = Field::new(member, &mut buffer);
        let id = self.shard_of(Series::Compact, field);
        // A member that can only be in its array needs no search before it is added.
        if self.table.compact.form == Form::Array
            && self.has_entries(id)
            && self.fits_compact(id, field, Cell::EMPTY)
            && !self.has_entries(self.shard_of(Series::Wide, field))
        {
            let existed =
                members::add(&mut self.shard(id)?, field).ok_or_else(|| self.damaged(id))?;
            if !existed {
                self.resize();
            }
            return Ok(!existed);
        }
        Ok(self.find(field, |_| Some(()))?.is_none() && !self.set(field, Some(Cell::EMPTY))?)
    }

    fn remove(&mut self, field: &[u8]) -> Result<bool> {
        self.set(Field::new(field, &mut Bytes::new()), None)
    }
}
