//! Removing many entries at once, all or none.

use arrayvec::ArrayVec;

use super::auto::AT_ONCE;
use super::open::MOST_OPEN;
use super::{Auto, EntriesMut, Series};
use crate::codec::{Bytes, Field};
use crate::error::Result;
use crate::server::Store;

impl<S: Store> Auto<'_, S> {
    /// Removes `fields`, which it may reorder. If it fails, it has changed nothing.
    pub fn remove_all(&mut self, fields: &mut [&[u8]]) -> Result<()> {
        if let [only] = fields {
            return self.remove(only).map(drop);
        }
        let stay_open = fields.len() < MOST_OPEN;
        if !stay_open {
            // Then each pass opens a shard once, however many of the fields it holds.
            fields.sort_by_cached_key(|field| {
                self.shard_of(Series::Compact, Field::new(field, &mut Bytes::new())).index
            });
        }
        for chunk in fields.chunks(AT_ONCE) {
            self.open_for(chunk, stay_open)?;
            chunk.iter().try_for_each(|field| self.prepare(field))?;
        }
        for chunk in fields.chunks(AT_ONCE) {
            if !stay_open {
                self.open_for(chunk, false)?;
            }
            chunk.iter().try_for_each(|field| self.remove(field).map(drop))?;
        }
        Ok(())
    }

    fn open_for(&mut self, fields: &[&[u8]], keeps_others: bool) -> Result<()> {
        if !keeps_others {
            self.open.close_all();
        }
        let mut buffers: [Bytes; AT_ONCE] = Default::default();
        let pairs = fields.iter().zip(&mut buffers);
        let fields: ArrayVec<_, AT_ONCE> =
            pairs.map(|(field, buffer)| Field::new(field, buffer)).collect();
        self.open_together(&fields)
    }
}
