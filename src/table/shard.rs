//! An open shard, which keeps its directory's counts in step with its fields.
//!
//! The last field that was used is held back, so that a run of neighbouring ids reads and writes
//! its block once.

use super::directory::{Directory, Stats};
use super::plan::Plan;
use super::position::Position;
use crate::codec::{Bytes, Deadline, Name};
use crate::server::HashKey;

pub struct OpenHash<H: HashKey> {
    hash: H,
    held_name: Option<Bytes>,
    held_value: Option<Bytes>,
    /// Whether the server has yet to get `held_value`.
    is_dirty: bool,
    /// The last other name that was looked for in vain.
    absent: Option<Bytes>,
}

impl<H: HashKey> OpenHash<H> {
    #[inline]
    pub fn new(hash: H) -> Self {
        Self {
            hash,
            held_name: None,
            held_value: None,
            is_dirty: false,
            absent: None,
        }
    }

    #[inline]
    fn flush(&mut self) {
        if std::mem::take(&mut self.is_dirty)
            && let Some(name) = &self.held_name
        {
            self.hash.set(name, self.held_value.as_deref());
        }
    }

    #[inline]
    fn hold(&mut self, name: &[u8], value: Option<&[u8]>) {
        if self.held_name.as_deref() != Some(name) {
            self.flush();
            self.held_name = Some(Bytes::from_slice(name));
            self.absent.take_if(|absent| **absent == *name);
        }
        self.held_value = value.map(Bytes::from_slice);
    }

    #[inline]
    fn get(&mut self, name: &[u8]) -> Option<&[u8]> {
        if self.held_name.as_deref() != Some(name) {
            if self.absent.as_deref() == Some(name) {
                return None;
            }
            let Some(value) = self.hash.get(name) else {
                self.absent = Some(Bytes::from_slice(name));
                return None;
            };
            self.hold(name, Some(&value));
        }
        self.held_value.as_deref()
    }

    /// The hash itself, with nothing held back.
    #[inline]
    fn direct(&mut self) -> &mut H {
        self.flush();
        (self.held_name, self.absent) = (None, None);
        &mut self.hash
    }
}

impl<H: HashKey> Drop for OpenHash<H> {
    #[inline]
    fn drop(&mut self) {
        self.flush();
    }
}

pub struct Shard<'a, H: HashKey> {
    pub position: Position,
    pub open: &'a mut OpenHash<H>,
    pub directory: &'a mut Directory,
}

impl<H: HashKey> Shard<'_, H> {
    #[inline]
    pub fn stats(&self) -> Stats {
        self.directory.stats(self.position.index)
    }

    /// A field of a compact shard.
    #[inline]
    pub fn get(&mut self, name: Name) -> Option<&[u8]> {
        self.open.get(name.encode(&mut Bytes::new()))
    }

    /// Sets or removes a field of a compact shard, and says whether it was there.
    #[inline]
    pub fn set(&mut self, name: Name, value: Option<&[u8]>) -> bool {
        let mut buffer = Bytes::new();
        let name = name.encode(&mut buffer);
        let old = self.open.get(name).map(|old| Stats::weight(name, old));
        if old.is_some() || value.is_some() {
            self.open.hold(name, value);
            self.open.is_dirty = true;
            self.count_field(old, value.map(|value| Stats::weight(name, value)));
        }
        old.is_some()
    }

    /// The hash itself, for scans and for wide shards, whose values are too long to hold.
    #[inline]
    pub fn hash(&mut self) -> &H {
        self.open.direct()
    }

    /// As `set`, for a wide shard.
    pub fn set_wide(&mut self, name: &[u8], value: Option<&[u8]>) -> bool {
        let hash = self.open.direct();
        let old = hash.get(name).map(|old| Stats::weight(name, &old));
        if old.is_some() || value.is_some() {
            hash.set(name, value);
            self.count_field(old, value.map(|value| Stats::weight(name, value)));
        }
        old.is_some()
    }

    /// Counts a field whose weight went from `old` to `new`.
    #[inline]
    fn count_field(&mut self, old: Option<u32>, new: Option<u32>) {
        if old != new {
            let mut stats = self.stats();
            stats.fields = stats.fields + u32::from(new.is_some()) - u32::from(old.is_some());
            stats.bytes = stats
                .bytes
                .saturating_add(new.unwrap_or(0))
                .saturating_sub(old.unwrap_or(0));
            self.directory.set_stats(self.position.index, stats);
        }
    }

    /// Counts an entry that was added or removed, once its fields are written.
    #[inline]
    pub fn count_entry(&mut self, existed: bool, exists: bool, deadline: Option<Deadline>) {
        self.directory.note_deadline(self.position.index, deadline);
        if existed != exists {
            let mut stats = self.stats();
            let entries = stats
                .entries
                .saturating_add_signed(if exists { 1 } else { -1 });
            // A header must stay loadable even where a shard was changed behind its back.
            stats.entries = if stats.fields == 0 { 0 } else { entries.max(1) };
            self.directory.set_stats(self.position.index, stats);
        }
    }

    pub fn rewrite(&mut self, plan: &Plan) {
        self.open.direct().rewrite(plan.fields.pairs());
        self.directory
            .reset(self.position.index, plan.stats, plan.earliest);
    }
}
