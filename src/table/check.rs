//! Verifying a shard against the header, and rebuilding one from what is sound in it.
//!
//! Neither trusts the shard or its counts. The result of mending does not depend on the order of
//! the shard's fields, so a replica that mends the same damage stores the same bytes.

use std::collections::BTreeMap;

use super::directory::Stats;
use super::position::Entry;
use super::{Auto, Form, Series, ShardId};
use crate::codec::array::Array;
use crate::codec::block::Block;
use crate::codec::{Bytes, Cell, Deadline, Field, Name, Value};
use crate::error::Result;
use crate::server::Store;

/// What is wrong with a shard. It reads on from the shard's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("is missing, and the header counts {0} entries in it")]
    Missing(u32),
    #[error("is a key of another type")]
    WrongType,
    #[error("exists, but is no part of the collection")]
    Stray,
    #[error("holds fields that are garbled or belong elsewhere")]
    Unsound,
    #[error("holds {found} entries, and the header counts {counted}")]
    Miscounted { found: u32, counted: u32 },
    #[error("has other fields or deadlines than the header records")]
    Misdescribed,
    #[error("holds members that the sorted set lacks, or has with other scores")]
    Disagrees,
    #[error("is not in the compact encoding")]
    Loose,
}

/// Says whether a value can occur in this kind of collection.
pub type ValueRule = fn(&[u8]) -> bool;

/// What can be read from a shard, as the user's bytes.
#[derive(Default)]
struct Salvage {
    entries: BTreeMap<Vec<u8>, (Vec<u8>, Option<Deadline>)>,
    is_unsound: bool,
    fields: u32,
}

impl<S: Store> Auto<'_, S> {
    /// The first thing that is wrong with a shard, its encoding aside.
    pub fn verify(&mut self, id: ShardId, is_value: ValueRule) -> Option<Fault> {
        let Some(salvage) = self.salvage(id, is_value) else {
            return Some(Fault::WrongType);
        };
        let directory = self.table.directory(id.series);
        let (stats, noted) = (directory.stats(id.index), directory.deadline(id.index));
        let (found, counted) = (salvage.entries.len() as u32, stats.entries);
        let earliest = salvage.entries.values().filter_map(|entry| entry.1).min();
        Some(if id.index >= directory.len() {
            return (salvage.fields > 0).then_some(Fault::Stray);
        } else if salvage.fields == 0 && counted > 0 {
            Fault::Missing(counted)
        } else if salvage.is_unsound {
            Fault::Unsound
        } else if found != counted {
            Fault::Miscounted { found, counted }
        } else if salvage.fields != stats.fields || Deadline::earlier(noted, earliest) != noted {
            Fault::Misdescribed
        } else if !salvage.entries.keys().all(|field| self.leads_to(field, id)) {
            Fault::Unsound
        } else {
            return None;
        })
    }

    /// Whether a lookup finds `field` in this shard. One that fails in another shard counts too.
    fn leads_to(&mut self, field: &[u8], id: ShardId) -> bool {
        match self.locate(field) {
            Ok(found) => found.is_some_and(|(shard, _)| shard == id),
            Err(error) => error != self.damaged(id),
        }
    }

    /// Rewrites a shard with its sound entries, and counts them anew. A stray key is deleted.
    /// Entries may move from a compact shard to a wide one, so wide shards are mended first.
    pub fn mend(&mut self, id: ShardId, is_value: ValueRule) -> Result<()> {
        let len = self.table.directory(id.series).len();
        let salvage = self.salvage(id, is_value).filter(|_| id.index < len);
        if salvage.is_none() {
            self.store.delete(&self.stem.shard(id));
        }
        if id.index >= len {
            return Ok(());
        }
        let mut salvage = salvage.unwrap_or_default();
        if id.series == Series::Wide {
            let is_compact = |found: (ShardId, _)| found.0.series == Series::Compact;
            (salvage.entries).retain(|field, _| {
                !self.locate(field).is_ok_and(|found| found.is_some_and(is_compact))
            });
        }
        let mut buffers = vec![(Bytes::new(), Bytes::new()); salvage.entries.len()];
        let mut layout = self.layout(id.series, len, &[id.index]);
        for ((field, (value, deadline)), buffers) in salvage.entries.iter().zip(&mut buffers) {
            let cell = Cell { value: Value::new(value, &mut buffers.1), deadline: *deadline };
            layout.add(Entry { field: Field::new(field, &mut buffers.0), cell });
        }

        // A shard opens only if it has as many fields as its directory says.
        let directory = self.table.directory_mut(id.series);
        let before = directory.stats(id.index);
        let fields = salvage.fields;
        directory.set_stats(id.index, Stats { fields, ..before });
        let outcome = self.lay_out(layout);
        if outcome.is_err() {
            self.table.directory_mut(id.series).set_stats(id.index, before);
        }
        self.open.close_all();
        outcome
    }

    /// `None` if the key has another type.
    fn salvage(&mut self, id: ShardId, is_value: ValueRule) -> Option<Salvage> {
        self.open.close_all();
        let mut pairs = Vec::new();
        let form = self.table.form(id.series);
        let key = self.store.shard(&self.stem.shard(id), form.key_kind(), false)?;
        form.for_each(&key, &mut |name, value| pairs.push((name.to_vec(), value.to_vec())));
        pairs.sort_unstable();

        let position = self.table.directory(id.series).position(id.index);
        let mut salvage = Salvage::default();
        let mut unmatched_spills = 0;
        for (name, value) in &pairs {
            salvage.fields += match form {
                Form::Array => Array::read(value).map_or(1, |array| array.size().records.max(1)),
                _ => 1,
            };
            let mut keep = |entry| salvage.keep(entry, is_value);
            let decoded = position.decode(form, name, value, &mut keep);
            salvage.is_unsound |= decoded.is_none();
            if form == Form::Blocks {
                unmatched_spills += spills_announced(name, value);
            }
        }
        salvage.is_unsound |= unmatched_spills != 0;
        Some(salvage)
    }
}

impl Salvage {
    /// `None` for an entry that the module would not have written, or has seen before.
    fn keep(&mut self, Entry { field, cell }: Entry, is_value: ValueRule) -> Option<()> {
        let name = field.unpack(&mut Bytes::new())?.to_vec();
        let value = cell.value.unpack(&mut Bytes::new())?.to_vec();
        let is_sound = Field::new(&name, &mut Bytes::new()) == field
            && is_value(&value)
            && !self.entries.contains_key(&name);
        is_sound.then(|| _ = self.entries.insert(name, (value, cell.deadline)))
    }
}

/// The spills that a block points to, or -1 for a spill.
fn spills_announced(name: &[u8], value: &[u8]) -> i64 {
    match Name::decode(name) {
        Some(Name::Block { .. }) => {
            Block::read_block(value).map_or(0, |block| block.spilled.count_ones().into())
        }
        Some(Name::Spill { .. }) => -1,
        _ => 0,
    }
}
