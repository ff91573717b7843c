//! The entries in a layout's plain keys, for the length of one command or slice.
//!
//! Writes are native commands, which signal, notify and replicate as a plain client's do. A key of
//! another type holds no entries. Every key is checked against the caller's rights before it is
//! read or written.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::CString;
use std::sync::OnceLock;

use super::Layout;
use super::placement::Location;
use super::walk::{kind_of, native_scan, strings};
use crate::codec::number::decimal;
use crate::codec::{Bytes, Deadline};
use crate::error::{Error, Quoted, Result};
use crate::server::{Ctx, HashKey, Key, KeyKind, Mode, Right, Rights, Str};
use crate::table::{Entries, EntriesMut, Feature, Item, Visit};

/// What the keys are opened for, which decides the deadlines that their entries show.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// None: no command that reads a view shows one.
    Read,
    /// An entry's own TTL, which a write may have to put back.
    Write,
    /// Its shard's TTL too, which the entry must take along when it moves.
    Drain,
}

/// An entry as it lies in a key. Without a `field`, it is not where the layout puts it.
pub(super) struct Found {
    pub name: Bytes,
    pub field: Option<Bytes>,
    pub item: Item,
}

pub struct Plain<'a> {
    pub(super) ctx: &'a Ctx,
    pub(super) layout: &'a Layout,
    rights: &'a Rights<'a>,
    purpose: Purpose,
    /// The entries that `pick` has given a rank.
    ranked: BTreeMap<u64, Found>,
}

fn has_field_ttls(ctx: &Ctx) -> bool {
    static ANSWER: OnceLock<bool> = OnceLock::new();
    *ANSWER.get_or_init(|| ctx.has_command(&[b"HPEXPIRETIME", b"k", b"FIELDS", b"1", b"f"]))
}

/// Whether any hash of this database may have fields with TTLs. No quick command tells it of one.
pub fn may_hold_field_ttls(ctx: &Ctx) -> bool {
    let counts_none = || {
        let counts = ctx.info(c"keyspace", &CString::new(format!("db{}", ctx.db().0)).ok()?)?;
        let mut counts = counts.split(',');
        Some(counts.any(|count| ["subexpiry=0", "keys_with_volatile_items=0"].contains(&count)))
    };
    has_field_ttls(ctx) && counts_none() != Some(true)
}

fn deadline_at(time: u64) -> Option<Deadline> {
    Deadline::new(time.clamp(1, Deadline::LAST))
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
        Ok(Some(self.ctx.open(&name, Mode::Quiet))
            .filter(|key| key.kind() == self.layout.key_kind()))
    }

    pub(super) fn check(&self, key: &[u8], right: Right) -> Result<()> {
        self.rights.check(&Str::new(key), right)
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

    /// Why `field` cannot be written with this deadline, if it cannot.
    pub(super) fn obstacle(&self, field: &[u8], deadline: Option<Deadline>) -> Option<Error> {
        let location = match self.locate(field) {
            Ok(location) => location,
            Err(error) => return Some(error),
        };
        let kind = self.layout.key_kind();
        if ![kind, KeyKind::Absent].contains(&kind_of(self.ctx, &location.key)) {
            return Some(Error::OtherType(Quoted::new(field), Quoted::new(&location.key)));
        }
        let takes_deadline =
            || kind == KeyKind::String || kind == KeyKind::Hash && has_field_ttls(self.ctx);
        (deadline.is_some() && !takes_deadline()).then(|| Error::NoFieldTtl(Quoted::new(field)))
    }

    /// The TTL of an open key, where it counts as the deadline of its entries.
    fn key_deadline(&self, key: &Key) -> Option<Deadline> {
        let counts = match self.layout.key_kind() {
            KeyKind::String => self.purpose != Purpose::Read,
            kind => kind == KeyKind::Hash && self.purpose == Purpose::Drain,
        };
        deadline_at(counts.then(|| key.expiry())??)
    }

    /// Brings the deadlines of entries of one hash forward to their fields' own TTLs.
    fn add_field_ttls(&self, key: &[u8], found: &mut [Found]) -> Result<()> {
        let is_wanted = self.purpose != Purpose::Read && self.layout.key_kind() == KeyKind::Hash;
        if found.is_empty() || !is_wanted || !has_field_ttls(self.ctx) {
            return Ok(());
        }
        let count = decimal(found.len());
        let arguments: Vec<_> = [key, b"FIELDS", &count]
            .into_iter()
            .chain(found.iter().map(|one| &*one.name))
            .collect();
        let times = self.ctx.call(c"HPEXPIRETIME", &arguments)?;
        for (one, time) in found.iter_mut().zip(times.elements()) {
            // -1 is no TTL; -2 is a field that has just expired.
            let own = time
                .integer()
                .filter(|&time| time != -1)
                .and_then(|time| deadline_at(time.max(0) as u64));
            one.item.deadline = Deadline::earlier(one.item.deadline, own);
        }
        Ok(())
    }

    /// Turns a reply of names, each with a value unless they are a set's, into entries.
    fn entries(
        &self,
        key: &[u8],
        strings: Vec<Bytes>,
        deadline: Option<Deadline>,
    ) -> Result<Vec<Found>> {
        let (mut strings, mut found) = (strings.into_iter(), Vec::new());
        while let Some(name) = strings.next() {
            let has_value = self.layout.key_kind() != KeyKind::Set;
            let value = has_value.then(|| strings.next()).flatten().unwrap_or_default();
            found.push(Found {
                field: self.layout.field_at(key, &name),
                name,
                item: Item { value, deadline },
            });
        }
        self.add_field_ttls(key, &mut found)?;
        Ok(found)
    }

    /// About `count` entries of one key from `cursor` on, and the next cursor.
    pub(super) fn read(&self, key: &[u8], cursor: u64, count: u64) -> Result<(Vec<Found>, u64)> {
        let Some(deadline) = self.open(key, Right::Read)?.map(|key| self.key_deadline(&key)) else {
            return Ok((Vec::new(), 0));
        };
        let command = match self.layout.key_kind() {
            KeyKind::String => {
                let value = self.ctx.call(c"GET", &[key])?.bytes().map(Bytes::from_slice);
                let field = self.layout.field_at(key, b"");
                let found = value.map(|value| Found {
                    name: Bytes::new(),
                    field,
                    item: Item { value, deadline },
                });
                return Ok((Vec::from_iter(found), 0));
            }
            KeyKind::Set => c"SSCAN",
            KeyKind::SortedSet => c"ZSCAN",
            _ => c"HSCAN",
        };
        let mut found = Vec::new();
        let next = native_scan(self.ctx, (command, Some(key)), (cursor, count), None, |reply| {
            found = self.entries(key, strings(reply), deadline)?;
            Ok(())
        })?;
        Ok((found, next))
    }

    /// Up to `count` distinct random entries of one hash or set.
    pub(super) fn draw(&self, key: &[u8], count: u64) -> Result<Vec<Found>> {
        let Some(deadline) = self.open(key, Right::Read)?.map(|key| self.key_deadline(&key)) else {
            return Ok(Vec::new());
        };
        let reply = match self.layout.key_kind() {
            KeyKind::Set => self.ctx.call(c"SRANDMEMBER", &[key, &decimal(count)])?,
            _ => self.ctx.call(c"HRANDFIELD", &[key, &decimal(count), b"WITHVALUES"])?,
        };
        self.entries(key, strings(&reply), deadline)
    }

    /// Deletes entries of one key by their names there, and says how many there were.
    pub(super) fn delete<'n>(
        &self,
        key: &'n [u8],
        names: impl Iterator<Item = &'n [u8]>,
    ) -> Result<u64> {
        let command = match self.layout.key_kind() {
            KeyKind::String => return self.ctx.write(c"DEL", &[key]),
            KeyKind::Set => c"SREM",
            _ => c"HDEL",
        };
        self.ctx.write(command, &[key].into_iter().chain(names).collect::<Vec<_>>())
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

impl Found {
    pub fn size(&self) -> usize {
        self.name.len() + self.item.value.len()
    }

    /// Fails if it does not belong in `key`, where it was found.
    pub fn checked_field(&self, key: &[u8]) -> Result<&[u8]> {
        let misplaced = || Error::Misplaced(Quoted::new(&self.name), Quoted::new(key));
        self.field.as_deref().ok_or_else(misplaced)
    }

    pub fn visit(&self, visit: Visit) {
        if let Some(field) = &self.field {
            visit(field, &self.item.value, self.item.deadline);
        }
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
            let found = open.get(&name).map(|value| item(&value));
            drop(open);
            let item = match found {
                Some(item) if self.purpose != Purpose::Read => item,
                found => return Ok(found),
            };
            let mut found = [Found { name, field: None, item }];
            self.add_field_ttls(&key, &mut found)?;
            let [Found { item, .. }] = found;
            return Ok(Some(item));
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
        let command = if self.layout.key_kind() == KeyKind::Set { c"SMEMBERS" } else { c"HGETALL" };
        for key in self.listed_keys()? {
            if let Some(deadline) = self.open(&key, Right::Read)?.map(|key| self.key_deadline(&key))
            {
                let all = strings(&self.ctx.call(command, &[&key])?);
                self.entries(&key, all, deadline)?.iter().for_each(|one| one.visit(visit));
            }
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

impl EntriesMut for Plain<'_> {
    fn prepare(&mut self, field: &[u8]) -> Result<()> {
        self.check(&self.locate(field)?.key, Right::Write)?;
        self.obstacle(field, None).map_or(Ok(()), Err)
    }

    fn put(&mut self, field: &[u8], value: &[u8], deadline: Option<Deadline>) -> Result<bool> {
        let Location { key, name } = self.locate(field)?;
        let existed = self.open(&key, Right::Write)?.is_some();
        if (!existed || deadline.is_some())
            && let Some(obstacle) = self.obstacle(field, deadline)
        {
            return Err(obstacle);
        }
        let time = deadline.map(|deadline| decimal(deadline.get()));
        let added = match (self.layout.key_kind(), &time) {
            (KeyKind::String, None) => {
                self.ctx.write(c"SET", &[&key, value]).map(|_| (!existed).into())
            }
            (KeyKind::String, Some(time)) => {
                self.ctx.write(c"SET", &[&key, value, b"PXAT", time]).map(|_| (!existed).into())
            }
            (KeyKind::Set, _) => self.ctx.write(c"SADD", &[&key, &name]),
            (_, None) => self.ctx.write(c"HSET", &[&key, &name, value]),
            (_, Some(time)) => {
                let added = self.ctx.write(c"HSET", &[&key, &name, value])?;
                self.ctx.write(c"HPEXPIREAT", &[&key, time, b"FIELDS", b"1", &name]).and(Ok(added))
            }
        };
        Ok(added? > 0)
    }

    fn remove(&mut self, field: &[u8]) -> Result<bool> {
        let Location { key, name } = self.locate(field)?;
        let exists = self.open(&key, Right::Write)?.is_some();
        Ok(exists && self.delete(&key, [&*name].into_iter())? > 0)
    }
}
