//! Linear hashing: which shard a hash falls in, and what each shard holds.
//!
//! With `n` shards a hash keeps as many low bits as `n` needs, and one fewer if that shard does
//! not exist yet. Shards are added and removed at the end only.

use super::Form;
use super::position::{Position, Shape};
use crate::codec::wire::{Reader, write_varint};
use crate::codec::{Bytes, Deadline, Name};

/// Entries are also summed over runs of this many shards, to find a rank quickly.
const RUN: usize = 256;

/// What one shard holds. A shard without fields has no key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    pub entries: u32,
    /// Its hash fields, or the records of its array.
    pub fields: u32,
    /// The size of its array, or about the sum of its fields' weights. That is exact in a wide
    /// shard, and in a compact one when it is laid out.
    pub bytes: u32,
    /// Its fields when it was last laid out.
    pub planned: u8,
    /// Whether it may have blocks. Without, an id that is in no bucket needs no second look.
    pub has_blocks: bool,
    pub shape: Shape,
}

impl Stats {
    /// The most that one field counts, so that a huge value does not call for thousands of splits.
    const HEAVY: u32 = 1 << 19;

    /// Whether the shard has grown so much since it was laid out that its shape may no longer
    /// suit its entries. Between two splits it only doubles.
    #[inline]
    pub fn has_outgrown_its_shape(self) -> bool {
        self.planned < u8::MAX && self.fields >= u32::from(self.planned) * 3 + 16
    }

    /// With one entry more or one fewer, once `fields` is up to date.
    #[inline]
    pub fn with_entry(self, exists: bool) -> Self {
        let entries = self.entries.saturating_add_signed(if exists { 1 } else { -1 });
        // A header must stay loadable even where a shard was changed behind its back.
        Self { entries: if self.fields == 0 { 0 } else { entries.max(1) }, ..self }
    }

    /// About the bytes of a field in a listpack.
    #[inline]
    pub fn weight(name: &[u8], value: &[u8]) -> u32 {
        (name.len() + value.len() + 3).min(Self::HEAVY as usize) as u32
    }

    /// As `weight`, for a field of ids. A bucket counts double, which keeps its shard small
    /// enough that few buckets overflow.
    #[inline]
    pub fn packed_weight(name: Name, value: &[u8]) -> u32 {
        match name {
            Name::Bucket(_) => 2 * Self::weight(b"0", value),
            _ => Self::weight(b"00", value),
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Load {
    pub entries: u64,
    pub fields: u64,
    pub bytes: u64,
}

impl Load {
    /// Whether any measure is above `target` for this many shards.
    #[inline]
    fn exceeds(self, target: Self, shards: u32) -> bool {
        let shards = u64::from(shards);
        self.bytes > target.bytes * shards
            || self.fields > target.fields * shards
            || self.entries > target.entries * shards
    }
}

/// A change of a directory's size.
pub enum Step {
    Clear,
    Split,
    Merge,
}

#[derive(Debug, Default)]
pub struct Directory {
    /// It follows from the kind of collection, and is not stored.
    pub(super) form: Form,
    shards: Vec<Stats>,
    /// For each shard, no entry has an earlier deadline. Shards past the end have none.
    deadlines: Vec<Option<Deadline>>,
    /// The writes that must pass before the next merge. Laying a shard out anew changes its load,
    /// so without this a split and a merge could undo each other at every write.
    pub merge_delay: u8,
    /// The entries in each run after the first. This and what follows is not stored.
    runs: Vec<u64>,
    total: Load,
    earliest: Option<Deadline>,
    recent: Option<Box<Recent>>,
}

/// The block that was written last. Rising ids go to one block 16 times in a row, and it lies at
/// the end of its listpack, where a search costs most. Only writes rely on this copy.
#[derive(Debug)]
struct Recent {
    index: u32,
    name: Name<'static>,
    /// Empty if the write removed it.
    value: Bytes,
}

impl Directory {
    /// A placement hash has 32 bits.
    const MOST_SHARDS: u32 = 1 << 31;

    pub(super) fn new(form: Form) -> Self {
        Self { form, ..Self::default() }
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        out.push(self.merge_delay);
        write_varint(self.len(), out);
        for (index, stats) in (0..).zip(&self.shards) {
            for number in [stats.entries, stats.fields, stats.bytes] {
                write_varint(number, out);
            }
            out.extend([stats.planned, stats.has_blocks.into(), stats.shape.to_byte()]);
            write_varint(self.deadline(index).map_or(0, Deadline::get), out);
        }
    }

    pub(super) fn read(reader: &mut Reader, form: Form) -> Option<Self> {
        let mut directory = Self { merge_delay: reader.byte()?, ..Self::new(form) };
        for index in 0..reader.varint().filter(|count| *count <= Self::MOST_SHARDS)? {
            let stats = Stats {
                entries: reader.varint()?,
                fields: reader.varint()?,
                bytes: reader.varint()?,
                planned: reader.byte()?,
                has_blocks: reader.byte()?.try_into().ok()?,
                shape: Shape::from_byte(reader.byte()?)?,
            };
            let deadline = match reader.varint()? {
                0 => None,
                milliseconds => Some(Deadline::new(milliseconds)?),
            };
            if (stats.entries == 0) != (stats.fields == 0) {
                return None;
            }
            directory.push();
            directory.reset(index, stats, deadline);
        }
        Some(directory)
    }

    pub fn heap_bytes(&self) -> usize {
        self.shards.capacity() * size_of::<Stats>()
            + (self.deadlines.capacity() + self.runs.capacity()) * 8
    }

    #[inline]
    pub fn len(&self) -> u32 {
        self.shards.len() as u32
    }

    #[inline]
    pub fn total(&self) -> Load {
        self.total
    }

    /// A shard that does not exist is empty.
    #[inline]
    pub fn stats(&self, index: u32) -> Stats {
        self.shards.get(index as usize).copied().unwrap_or_default()
    }

    /// The shard that `hash` falls in. A directory without shards will start with shard 0.
    #[inline]
    pub fn index_of(&self, hash: u32) -> u32 {
        let mask = self.len().next_power_of_two() - 1;
        if hash & mask < self.len() { hash & mask } else { hash & mask >> 1 }
    }

    #[inline]
    pub fn position(&self, index: u32) -> Position {
        Position::new(index, self.len().max(1), self.stats(index).shape)
    }

    /// The shard from which shard `index`, above 0, is split off, and into which it merges.
    pub fn parent(index: u32) -> u32 {
        index - (1 << index.ilog2())
    }

    /// A merge is due when one shard fewer would still be at most half full.
    #[inline]
    pub fn next_step(&self, target: Load) -> Option<Step> {
        let Load { entries, fields, bytes } = self.total;
        let doubled = Load { entries: entries * 2, fields: fields * 2, bytes: bytes * 2 };
        if fields == 0 {
            Some(Step::Clear)
        } else if self.total.exceeds(target, self.len()) {
            (self.len() < Self::MOST_SHARDS).then_some(Step::Split)
        } else {
            let is_underfull = self.len() > 1 && !doubled.exceeds(target, self.len() - 1);
            (is_underfull && self.merge_delay == 0).then_some(Step::Merge)
        }
    }

    /// Adds the first shard, if there is none.
    #[inline]
    pub fn start(&mut self) {
        if self.shards.is_empty() {
            self.push();
        }
    }

    /// Adds an empty shard.
    pub fn push(&mut self) {
        if self.shards.len() == self.shards.capacity() {
            self.shards.reserve_exact(1 + self.shards.len() / 8);
        }
        self.shards.push(Stats::default());
        self.runs.resize((self.shards.len() - 1) / RUN, 0);
    }

    /// Drops the shards from `len` on, which are empty.
    pub fn truncate(&mut self, len: u32) {
        let len = len as usize;
        self.shards.truncate(len);
        self.deadlines.truncate(len);
        self.runs.truncate(len.saturating_sub(1) / RUN);
        if len <= self.shards.capacity() / 2 {
            self.shards.shrink_to_fit();
            self.deadlines.shrink_to_fit();
            self.runs.shrink_to_fit();
        }
    }

    #[inline]
    pub fn set_stats(&mut self, index: u32, new: Stats) {
        let old = std::mem::replace(&mut self.shards[index as usize], new);
        let adjust =
            |sum: &mut u64, old: u32, new: u32| *sum = *sum + u64::from(new) - u64::from(old);
        adjust(&mut self.total.entries, old.entries, new.entries);
        adjust(&mut self.total.fields, old.fields, new.fields);
        adjust(&mut self.total.bytes, old.bytes, new.bytes);
        if let Some(run) = (index as usize / RUN).checked_sub(1) {
            adjust(&mut self.runs[run], old.entries, new.entries);
        }
    }

    /// Replaces all that is known of a shard.
    pub fn reset(&mut self, index: u32, stats: Stats, deadline: Option<Deadline>) {
        self.recent = None;
        self.set_stats(index, stats);
        if let Some(known) = self.deadlines.get_mut(index as usize) {
            *known = None;
        }
        self.note_deadline(index, deadline);
    }

    #[inline]
    pub fn recent(&self, index: u32, name: Name) -> Option<Option<&[u8]>> {
        let recent =
            self.recent.as_deref().filter(|recent| recent.index == index && recent.name == name)?;
        Some(Some(&*recent.value).filter(|value| !value.is_empty()))
    }

    /// Says whether there was a copy.
    #[inline]
    pub fn forget_recent(&mut self) -> bool {
        self.recent.take().is_some()
    }

    /// Notes a write of a block or bucket.
    #[inline]
    pub fn remember(&mut self, index: u32, name: Name<'static>, value: Option<&[u8]>) {
        // With one shard the search is short, and the copy would weigh on a small collection.
        if self.shards.len() <= 1 {
            return self.recent = None;
        }
        let recent = self
            .recent
            .get_or_insert_with(|| Box::new(Recent { index, name, value: Bytes::new() }));
        (recent.index, recent.name) = (index, name);
        recent.value.clear();
        if let Some(value) = value {
            recent.value.extend_from_slice(value);
        }
    }

    #[inline]
    pub fn note_deadline(&mut self, index: u32, deadline: Option<Deadline>) {
        if deadline.is_some() {
            let index = index as usize;
            self.deadlines.resize(self.deadlines.len().max(index + 1), None);
            self.deadlines[index] = Deadline::earlier(self.deadlines[index], deadline);
            self.earliest = Deadline::earlier(self.earliest, deadline);
        }
    }

    pub fn deadline(&self, index: u32) -> Option<Deadline> {
        *self.deadlines.get(index as usize)?
    }

    #[inline]
    pub fn earliest(&self) -> Option<Deadline> {
        self.earliest
    }

    /// Makes `earliest` exact again, after shards have lost their deadlines.
    pub fn refresh_earliest(&mut self) {
        self.earliest = self.deadlines.iter().flatten().min().copied();
        if self.earliest.is_none() {
            self.deadlines = Vec::new();
        }
    }

    /// The shard that holds the entry of this rank, and the rank of that shard's first entry.
    pub fn find_rank(&self, rank: u64) -> Option<(u32, u64)> {
        // Walks down from the end, since the first run has no sum.
        let (mut end, mut first) = (self.shards.len(), self.total.entries);
        for (run, entries) in self.runs.iter().enumerate().rev() {
            if first - entries <= rank {
                break;
            }
            (end, first) = ((run + 1) * RUN, first - entries);
        }
        let index = self.shards[..end].iter().rposition(|stats| {
            first -= u64::from(stats.entries);
            first <= rank
        })?;
        (rank < self.total.entries).then_some((index as u32, first))
    }
}
