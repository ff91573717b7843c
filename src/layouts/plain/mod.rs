//! The entries in a layout's plain keys, for the length of one command or slice.
//!
//! A key of another type holds no entries. Every key is checked against the caller's rights before
//! it is read or written.

mod read;
mod scan;
mod ttl;
mod write;

pub(super) use read::Found;
pub use ttl::{Purpose, may_hold_field_ttls};

use std::collections::{BTreeMap, BTreeSet};

use super::Layout;
use super::placement::Location;
use crate::codec::{Bytes, Deadline};
use crate::error::{Error, Quoted, Result};
use crate::server::{Ctx, HashKey, Key, KeyKind, Right, Rights, Str};
use crate::table::{Entries, Feature, Item, Visit};

/// About the size of a shard made by hand: a hundred short entries.
const USUAL_HASH_BYTES: usize = 1536;

pub struct Plain<'a> {
    pub(super) ctx: &'a Ctx,
    pub(super) layout: &'a Layout,
    rights: &'a Rights<'a>,
    purpose: Purpose,
    /// The entries that `pick` has given a rank.
    ranked: BTreeMap<u64, Found>,
}

impl<'a> Plain<'a> {
    #[inline]
    pub fn new(ctx: &'a Ctx, layout: &'a Layout, rights: &'a Rights<'a>, purpose: Purpose) -> Self {
        Self { ctx, layout, rights, purpose, ranked: BTreeMap::new() }
    }

    /// The key, unless it is absent or of another type.
    #[inline]
    pub(super) fn open(&self, key: &[u8], right: Right) -> Result<Option<Key<'a>>> {
        let name = Str::new(key);
        self.rights.check(&name, right)?;
        Ok(Some(self.ctx.open_shard(&name, false))
            .filter(|key| key.kind() == self.layout.key_kind()))
    }

    pub(super) fn check(&self, key: &[u8], right: Right) -> Result<()> {
        self.rights.check(&Str::new(key), right)
    }

    /// Fails unless the caller may write the key in which `field` belongs.
    pub(super) fn check_write(&self, field: &[u8]) -> Result<()> {
        self.check(&self.locate(field)?.key, Right::Write)
    }

    /// Where `field` belongs, if the layout has a place for it.
    #[inline]
    pub(super) fn locate(&self, field: &[u8]) -> Result<Location> {
        self.layout.place(field).ok_or_else(|| Error::NoPlace(Quoted::new(field)))
    }

    /// The key that holds `field`, if any does.
    pub fn holder(&mut self, field: &[u8]) -> Result<Option<Bytes>> {
        let location = self.locate(field)?;
        Ok(self.get(field)?.map(|_| location.key))
    }

    fn listed_keys(&self) -> Result<impl Iterator<Item = Bytes>> {
        let total = self.layout.listed_keys().ok_or(Error::NotListed)?;
        Ok((0..total).map(|index| self.layout.listed_key(index)))
    }

    /// Each key that exists, with its number of entries.
    pub fn shards(&self, mut visit: impl FnMut(Bytes, u64)) -> Result<()> {
        for key in self.listed_keys()? {
            if let Some(len) = self.open(&key, Right::Read)?.map(|key| key.len()) {
                visit(key, len as u64);
            }
        }
        Ok(())
    }
}

impl Entries for Plain<'_> {
    fn len(&mut self) -> Result<u64> {
        let mut total = 0;
        self.shards(|_, len| total += len)?;
        Ok(total)
    }

    #[inline]
    fn get(&mut self, field: &[u8]) -> Result<Option<Item>> {
        let Location { key, name } = self.locate(field)?;
        let Some(open) = self.open(&key, Right::Read)? else {
            return Ok(None);
        };
        let deadline = self.key_deadline(&open);
        let item = |value: &[u8]| Item { value: Bytes::from_slice(value), deadline };
        if self.layout.key_kind() == KeyKind::Hash {
            open.prefetch(USUAL_HASH_BYTES);
            let mut found = open.get(&name).map(|value| item(&value));
            drop(open);
            if let Some(item) = found.as_mut().filter(|_| self.shows_field_ttls()) {
                self.add_field_ttls(&key, &mut [(&name, &mut item.deadline)])?;
            }
            return Ok(found);
        }
        drop(open);
        Ok(match self.layout.key_kind() {
            KeyKind::Set => (self.ctx.call(c"SISMEMBER", &[&key, &name])?.integer() == Some(1))
                .then(|| item(b"")),
            KeyKind::SortedSet => self.ctx.call(c"ZSCORE", &[&key, &name])?.bytes().map(item),
            // The module API would convert a short string to a larger encoding to read it.
            _ => self.ctx.call(c"GET", &[&key])?.bytes().map(item),
        })
    }

    fn scan(&mut self, position: u64, count: u64, visit: Visit) -> Result<u64> {
        self.scan_from(position, count, visit)
    }

    fn for_each(&mut self, visit: Visit) -> Result<()> {
        for key in self.listed_keys()? {
            self.read_all(&key)?.iter().for_each(|one| one.visit(visit));
        }
        Ok(())
    }

    /// A native key has no ranks, so each new rank is given to a random entry that has none yet.
    fn pick(&mut self, ranks: &[u64], visit: Visit) -> Result<()> {
        let key = self.layout.only_key().ok_or(Error::NotOnView)?;
        let new: BTreeSet<_> =
            ranks.iter().copied().filter(|rank| !self.ranked.contains_key(rank)).collect();
        if !new.is_empty() {
            let mut drawn = self.draw(key, (self.ranked.len() + new.len()) as u64)?;
            let taken: BTreeSet<_> = self.ranked.values().map(|one| &one.name).collect();
            drawn.retain(|one| !taken.contains(&one.name));
            fastrand::shuffle(&mut drawn);
            self.ranked.extend(new.into_iter().zip(drawn));
        }
        ranks.iter().filter_map(|rank| self.ranked.get(rank)).for_each(|one| one.visit(visit));
        Ok(())
    }

    /// The server itself hides what has expired in plain keys.
    fn earliest(&self) -> Option<Deadline> {
        None
    }

    fn supports(&self, feature: Feature) -> Result<()> {
        let is_supported = feature == Feature::Picks && self.layout.key_kind() == KeyKind::Set;
        is_supported.then_some(()).ok_or(Error::NotOnView)
    }
}
