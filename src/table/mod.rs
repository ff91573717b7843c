//! The AUTO layout: entries spread over small hashes by linear hashing.
//!
//! A table has two directories of shards. Compact shards hold what is short enough for their form;
//! wide shards hold the rest. An entry lies in exactly one place.
//!
//! Every change, splits and merges included, depends only on the table, its shards and the
//! command. So a replica that runs the same command stores the same bytes.

mod auto;
mod bulk;
mod check;
mod compact;
mod directory;
mod entries;
mod limits;
mod members;
mod names;
mod open;
mod plan;
mod position;
mod reclaim;
mod resize;
mod scan;
mod shard;
#[cfg(test)]
mod tests;

pub use auto::Auto;
pub use check::{Fault, ValueRule};
pub use entries::{Entries, EntriesMut, Feature, Item, Look, NoEntries, Visit};
pub use limits::Limits;
pub use names::{CollectionId, Extent, RESERVED_PREFIX, Series, ShardId, Stem, Tag};

use crate::codec::Deadline;
use crate::codec::wire::Reader;
use crate::server::{KeyKind, ShardKey};
use directory::Directory;

/// How a shard holds its entries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Form {
    /// A listpack hash, in which ids share fields.
    #[default]
    Blocks,
    /// A string of sorted members, which is changed in place.
    Array,
    /// A hash with a field for each entry.
    Wide,
}

impl Form {
    #[inline]
    fn key_kind(self) -> KeyKind {
        if self == Self::Array { KeyKind::String } else { KeyKind::Hash }
    }

    /// Visits each field with its value. An array comes whole, as a value without a name.
    fn for_each(self, key: &impl ShardKey, visit: &mut dyn FnMut(&[u8], &[u8])) {
        match self {
            Self::Array if key.len() == 0 => {}
            Self::Array => key.read(|bytes| visit(&[], bytes)),
            _ => key.for_each(visit),
        }
    }
}

/// The part of a table that lives in the header: its limits, and what each shard holds.
#[derive(Debug)]
pub struct Table {
    pub limits: Limits,
    compact: Directory,
    wide: Directory,
}

impl Table {
    pub fn new(limits: Limits) -> Self {
        Self { limits, compact: Directory::new(Form::Blocks), wide: Directory::new(Form::Wide) }
    }

    /// Makes a table that is new, or was just read, that of a set: its entries have no values.
    pub fn of_members(mut self) -> Self {
        self.compact.form = Form::Array;
        self
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        self.limits.write(out);
        self.compact.write(out);
        self.wide.write(out);
    }

    pub fn read(reader: &mut Reader) -> Option<Self> {
        Some(Self {
            limits: Limits::read(reader)?,
            compact: Directory::read(reader, Form::Blocks)?,
            wide: Directory::read(reader, Form::Wide)?,
        })
    }

    pub fn len(&self) -> u64 {
        self.compact.total().entries + self.wide.total().entries
    }

    /// No entry has an earlier deadline. The entry that had this one may be gone.
    pub fn earliest(&self) -> Option<Deadline> {
        Deadline::earlier(self.compact.earliest(), self.wide.earliest())
    }

    pub fn extents(&self) -> [Extent; 2] {
        self.directories().map(|(series, directory)| Extent { series, shards: directory.len() })
    }

    /// Each shard that should exist, with its number of entries.
    pub fn shards(&self) -> impl Iterator<Item = (ShardId, u32)> {
        self.directories().into_iter().flat_map(|(series, directory)| {
            (0..directory.len())
                .map(move |index| (ShardId { series, index }, directory.stats(index).entries))
                .filter(|(_, entries)| *entries > 0)
        })
    }

    /// Forgets the entries of a shard that is gone.
    pub fn write_off(&mut self, shard: ShardId) {
        if shard.series < Series::Range && shard.index < self.directory(shard.series).len() {
            self.directory_mut(shard.series).reset(shard.index, Default::default(), None);
        }
    }

    pub fn heap_bytes(&self) -> usize {
        self.compact.heap_bytes() + self.wide.heap_bytes()
    }

    #[inline]
    fn form(&self, series: Series) -> Form {
        self.directory(series).form
    }

    fn directories(&self) -> [(Series, &Directory); 2] {
        [(Series::Compact, &self.compact), (Series::Wide, &self.wide)]
    }

    #[inline]
    fn directory(&self, series: Series) -> &Directory {
        if series == Series::Compact { &self.compact } else { &self.wide }
    }

    #[inline]
    fn directory_mut(&mut self, series: Series) -> &mut Directory {
        if series == Series::Compact { &mut self.compact } else { &mut self.wide }
    }
}
