//! The value under the user's key: who the collection is, and what its shards hold.

use sha2::{Digest, Sha256};

use super::{Kind, SortedSet};
use crate::codec::Deadline;
use crate::codec::wire::{Reader, write_varint};
use crate::error::{Error, Result};
use crate::layouts::{Link, Old};
use crate::server::Store;
use crate::table::{Auto, CollectionId, Extent, Limits, Series, ShardId, Stem, Table, Tag};

pub const FORMAT_VERSION: u32 = 2;

/// The id in a shard's name is a digest of this. Anyone can list key names, but only a user who
/// may dump the header can make another header for its shards.
#[derive(Clone, Copy, Debug)]
pub struct Secret(pub [u8; 16]);

impl Secret {
    fn stem(self, tag: Tag) -> Stem {
        Stem::new(tag, CollectionId::from_digest(&Sha256::digest(self.0).into()))
    }
}

#[derive(Debug)]
pub enum Body {
    Hash(Table),
    /// Members are fields with empty values.
    Set(Table),
    SortedSet(Box<SortedSet>),
    /// The shards that a deleted collection has yet to free.
    Tombstone(Vec<Extent>),
}

impl Body {
    const HASH: u8 = 0;
    const SET: u8 = 1;
    const SORTED_SET: u8 = 2;
    const TOMBSTONE: u8 = 3;

    pub fn new(kind: Kind, limits: Limits) -> Self {
        match kind {
            Kind::Hash => Self::Hash(Table::new(limits)),
            Kind::Set => Self::Set(Table::new(limits).of_members()),
            Kind::SortedSet => Self::SortedSet(Box::new(SortedSet::new(limits))),
        }
    }

    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Hash(table) | Self::Set(table) => {
                out.push(if matches!(self, Self::Hash(_)) { Self::HASH } else { Self::SET });
                table.write(out);
            }
            Self::SortedSet(set) => {
                out.push(Self::SORTED_SET);
                set.write(out);
            }
            Self::Tombstone(extents) => {
                out.push(Self::TOMBSTONE);
                write_varint(extents.len() as u64, out);
                for extent in extents {
                    out.push(extent.series as u8);
                    write_varint(extent.shards, out);
                }
            }
        }
    }

    fn read(reader: &mut Reader) -> Option<Self> {
        let extent = |reader: &mut Reader| {
            let series = *Series::ALL.get(usize::from(reader.byte()?))?;
            Some(Extent { series, shards: reader.varint()? })
        };
        match reader.byte()? {
            Self::HASH => Table::read(reader).map(Self::Hash),
            Self::SET => Table::read(reader).map(Table::of_members).map(Self::Set),
            Self::SORTED_SET => SortedSet::read(reader).map(Box::new).map(Self::SortedSet),
            Self::TOMBSTONE => reader.list(extent).map(Self::Tombstone),
            _ => None,
        }
    }

    pub fn table(&self) -> Option<&Table> {
        match self {
            Self::Hash(table) | Self::Set(table) => Some(table),
            Self::SortedSet(set) => Some(&set.table),
            Self::Tombstone(_) => None,
        }
    }

    #[inline]
    pub fn table_mut(&mut self) -> Option<&mut Table> {
        match self {
            Self::Hash(table) | Self::Set(table) => Some(table),
            Self::SortedSet(set) => Some(&mut set.table),
            Self::Tombstone(_) => None,
        }
    }
}

#[derive(Debug)]
pub struct Header {
    secret: Secret,
    pub stem: Stem,
    pub body: Body,
    /// Present in a view and during a migration, when entries lie outside the body's shards.
    pub link: Option<Box<Link>>,
}

impl Header {
    pub fn new(secret: Secret, tag: Tag, body: Body) -> Self {
        Self { secret, stem: secret.stem(tag), body, link: None }
    }

    /// The header that stands in for this one while `extents` are freed.
    pub fn tombstone(&self, extents: Vec<Extent>) -> Self {
        Self::new(self.secret, self.stem.tag(), Body::Tombstone(extents))
    }

    /// The same collection under another identity, for a copy of its shards.
    pub fn twin(&self, secret: Secret, tag: Tag) -> Result<Self> {
        Ok(Self { secret, stem: secret.stem(tag), ..Self::from_bytes(&self.to_bytes())? })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Vec::new();
        write_varint(FORMAT_VERSION, &mut out);
        out.extend(self.secret.0);
        out.extend(self.stem.tag().bytes());
        self.body.write(&mut out);
        out.push(self.link.is_some().into());
        self.link.iter().for_each(|link| link.write(&mut out));
        out
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader(bytes);
        let version: u64 = reader
            .varint()
            .filter(|version| *version >= FORMAT_VERSION.into())
            .ok_or(Error::CorruptHeader)?;
        if version > FORMAT_VERSION.into() {
            return Err(Error::NewerHeader(version));
        }
        let mut read = || {
            let (secret, tag) = (Secret(reader.array()?), Tag::from_bytes(reader.array()?)?);
            let mut header = Self::new(secret, tag, Body::read(&mut reader)?);
            if !reader.skip(0) {
                let link = reader.skip(1).then(|| Link::read(&mut reader))??;
                let kind = header.kind()?;
                let fits =
                    link.layout().is_none_or(|layout| Kind::of_native(layout.key_kind()) == kind);
                header.link = Some(Box::new(fits.then_some(link)?));
            }
            reader.0.is_empty().then_some(header)
        };
        read().ok_or(Error::CorruptHeader)
    }

    /// `None` for a tombstone.
    #[inline]
    pub fn kind(&self) -> Option<Kind> {
        match self.body {
            Body::Hash(_) => Some(Kind::Hash),
            Body::Set(_) => Some(Kind::Set),
            Body::SortedSet(_) => Some(Kind::SortedSet),
            Body::Tombstone(_) => None,
        }
    }

    /// The table with its shards.
    #[inline]
    pub fn auto<'a, S: Store>(&'a mut self, store: &'a S, writable: bool) -> Result<Auto<'a, S>> {
        match self.body.table_mut() {
            Some(table) => Ok(Auto::new(store, &self.stem, table, writable)),
            None => Err(Error::WrongType),
        }
    }

    /// What its key held before a migration in place, or will hold after it.
    #[inline]
    pub fn old(&self) -> Option<Old> {
        self.link.as_ref()?.old()
    }

    /// Whether it is a sorted set that eviction has taken.
    #[inline]
    pub fn is_lost(&self) -> bool {
        matches!(&self.body, Body::SortedSet(set) if set.is_lost)
    }

    /// Whether the key has no more reason to exist.
    #[inline]
    pub fn is_empty(&self) -> bool {
        match &self.body {
            _ if self.is_lost() => true,
            _ if self.link.as_ref().is_some_and(|link| link.keeps_key()) => false,
            Body::Hash(table) | Body::Set(table) => table.len() == 0,
            Body::SortedSet(set) => set.is_empty(),
            Body::Tombstone(extents) => extents.iter().all(|extent| extent.shards == 0),
        }
    }

    /// When there may be background work, in Unix milliseconds.
    #[inline]
    pub fn due(&self) -> Option<u64> {
        match self.body.table() {
            Some(table) if !self.is_empty() => {
                table.earliest().map(Deadline::get).map(|deadline| deadline + 1)
            }
            _ => Some(0),
        }
    }

    /// Covers every shard that may exist.
    pub fn extents(&self) -> Vec<Extent> {
        let mut extents = match &self.body {
            Body::Hash(table) | Body::Set(table) => table.extents().into(),
            Body::SortedSet(set) => set.extents().into(),
            Body::Tombstone(extents) => extents.clone(),
        };
        if self.old().is_some() {
            extents.push(Extent { series: Series::Old, shards: 1 });
        }
        extents
    }

    /// Each shard that may exist.
    pub fn shards(&self) -> impl Iterator<Item = ShardId> + use<> {
        let shards =
            |Extent { series, shards }| (0..shards).map(move |index| ShardId { series, index });
        self.extents().into_iter().flat_map(shards)
    }

    /// Forgets what was in a shard that is gone. For a sorted set that is everything.
    pub fn write_off(&mut self, shard: ShardId) {
        if let Body::SortedSet(set) = &mut self.body {
            set.is_lost = true;
        } else if let Some(link) = self.link.as_mut().filter(|_| shard == Old::SHARD) {
            link.write_off_old();
        } else if let Some(table) = self.body.table_mut() {
            table.write_off(shard);
        }
    }

    /// Each shard that should exist, with its number of entries.
    pub fn filled_shards(&self) -> impl Iterator<Item = (ShardId, u32)> {
        let ranges = match &self.body {
            Body::SortedSet(set) => Some(set.ranges.shards()),
            _ => None,
        };
        self.body.table().into_iter().flat_map(Table::shards).chain(ranges.into_iter().flatten())
    }

    pub fn heap_bytes(&self) -> usize {
        match &self.body {
            Body::SortedSet(set) => {
                size_of::<SortedSet>() + set.table.heap_bytes() + set.ranges.heap_bytes()
            }
            body => body.table().map_or(0, Table::heap_bytes),
        }
    }
}
