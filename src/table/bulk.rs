//! Reading and removing many entries at once.
//!
//! Opening a shard is mostly waiting for memory. Each step of it is taken for several shards in one
//! tight loop, so that the processor waits for them together.

use arrayvec::ArrayVec;

use super::open::MOST_OPEN;
use super::{Auto, EntriesMut, Look, Series, ShardId};
use crate::codec::{Bytes, Field};
use crate::error::Result;
use crate::server::{HashKey, Store};

const AT_ONCE: usize = 16;

type Few<T> = ArrayVec<T, AT_ONCE>;

/// Runs `work` on the packed form of a few fields at a time.
fn in_chunks(fields: &[&[u8]], mut work: impl FnMut(&[Field]) -> Result<()>) -> Result<()> {
    let mut buffers: [Bytes; AT_ONCE] = Default::default();
    fields.chunks(AT_ONCE).try_for_each(|chunk| {
        buffers.iter_mut().for_each(Bytes::clear);
        let pairs = chunk.iter().zip(&mut buffers);
        work(&pairs.map(|(field, buffer)| Field::new(field, buffer)).collect::<Few<_>>())
    })
}

impl<S: Store> Auto<'_, S> {
    pub(super) fn look_up_all(&mut self, fields: &[&[u8]], look: Look) -> Result<()> {
        let mut buffer = Bytes::new();
        in_chunks(fields, |fields| {
            self.open_together(fields)?;
            fields.iter().try_for_each(|&field| self.look_up(field, &mut buffer, look))
        })
    }

    /// Removes `fields`, which it may reorder. If it fails, it has changed nothing.
    pub fn remove_all(&mut self, fields: &mut [&[u8]]) -> Result<()> {
        if let [only] = fields {
            return self.remove(only).map(drop);
        }
        let stay_open = fields.len() + AT_ONCE < MOST_OPEN;
        if !stay_open {
            // Then each pass opens a shard once, however many of the fields it holds.
            fields.sort_by_cached_key(|field| {
                self.shard_of(Series::Compact, Field::new(field, &mut Bytes::new())).index
            });
        }
        in_chunks(fields, |fields| {
            self.open_together(fields)?;
            fields.iter().try_for_each(|&field| self.verify_write(field))
        })?;
        in_chunks(fields, |fields| {
            if !stay_open {
                self.open_together(fields)?;
            }
            fields.iter().try_for_each(|&field| self.set(field, None).map(drop))
        })
    }

    /// Opens the shard in which each field is looked for first.
    fn open_together(&mut self, fields: &[Field]) -> Result<()> {
        let first = |&field: &Field| {
            let shards = [Series::Compact, Series::Wide].map(|series| self.shard_of(series, field));
            shards.into_iter().find(|&id| self.has_entries(id))
        };
        let firsts: Few<_> = fields.iter().map(first).collect();
        self.open.make_room(AT_ONCE);
        let mut ids = Few::new();
        for &id in firsts.iter().flatten() {
            if self.open.slot(id).is_none() && !ids.contains(&id) {
                ids.push(id);
            }
        }
        let name = |&id: &ShardId| (self.stem.shard(id), self.table.form(id.series).key_kind());
        let keys = self.store.shards::<AT_ONCE>(ids.iter().map(name), self.writable);
        for (&id, key) in ids.iter().zip(&keys) {
            key.iter().for_each(|key| self.prefetch(id, key));
        }
        let lens: Few<_> = keys.iter().map(|key| key.as_ref().map_or(0, HashKey::len)).collect();
        for ((id, key), len) in ids.into_iter().zip(keys).zip(lens) {
            self.admit(id, len, key.ok_or_else(|| self.damaged(id))?)?;
        }
        Ok(())
    }
}
