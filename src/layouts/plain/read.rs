//! Reading many entries of one plain key.

use super::Plain;
use crate::codec::Bytes;
use crate::codec::number::decimal;
use crate::error::{Error, Quoted, Result};
use crate::layouts::walk::{native_scan, strings};
use crate::server::{KeyKind, Right};
use crate::table::{Item, Visit};

/// An entry as it lies in a key. Without a `field`, it is not where the layout puts it.
pub struct Found {
    pub name: Bytes,
    pub field: Option<Bytes>,
    pub item: Item,
}

impl Found {
    pub fn size(&self) -> usize {
        self.field.as_ref().unwrap_or(&self.name).len() + self.item.value.len()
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

impl Plain<'_> {
    /// About `count` entries of one key from `cursor` on, and the next cursor.
    pub fn read(&self, key: &[u8], cursor: u64, count: u64) -> Result<(Vec<Found>, u64)> {
        let mut next = 0;
        let found = self.entries(key, || {
            let command = match self.layout.key_kind() {
                KeyKind::String => {
                    let value = self.ctx.call(c"GET", &[key])?.bytes().map(Bytes::from_slice);
                    return Ok(value.map_or_else(Vec::new, |value| vec![Bytes::new(), value]));
                }
                KeyKind::Set => c"SSCAN",
                KeyKind::SortedSet => c"ZSCAN",
                _ => c"HSCAN",
            };
            let scanned;
            (scanned, next) = native_scan(self.ctx, (command, Some(key)), (cursor, count), None)?;
            Ok(scanned)
        })?;
        Ok((found, next))
    }

    /// Every entry of one hash or set.
    pub fn read_all(&self, key: &[u8]) -> Result<Vec<Found>> {
        let command = if self.layout.key_kind() == KeyKind::Set { c"SMEMBERS" } else { c"HGETALL" };
        self.entries(key, || Ok(strings(&self.ctx.call(command, &[key])?)))
    }

    /// Up to `count` distinct random entries of one hash or set.
    pub fn draw(&self, key: &[u8], count: u64) -> Result<Vec<Found>> {
        self.entries(key, || {
            Ok(strings(&match self.layout.key_kind() {
                KeyKind::Set => self.ctx.call(c"SRANDMEMBER", &[key, &decimal(count)])?,
                _ => self.ctx.call(c"HRANDFIELD", &[key, &decimal(count), b"WITHVALUES"])?,
            }))
        })
    }

    /// If `key` holds entries, has `fetch` get their names, each with a value unless it is a set.
    fn entries(
        &self,
        key: &[u8],
        fetch: impl FnOnce() -> Result<Vec<Bytes>>,
    ) -> Result<Vec<Found>> {
        let Some(deadline) = self.open(key, Right::Read)?.map(|key| self.key_deadline(&key)) else {
            return Ok(Vec::new());
        };
        let has_values = self.layout.key_kind() != KeyKind::Set;
        let (mut strings, mut found) = (fetch()?.into_iter(), Vec::new());
        while let Some(name) = strings.next() {
            let value = has_values.then(|| strings.next()).flatten().unwrap_or_default();
            let field = self.layout.field_at(key, &name);
            found.push(Found { name, field, item: Item { value, deadline } });
        }
        if !found.is_empty() && self.shows_field_ttls() {
            let fields = found.iter_mut().map(|one| (&*one.name, &mut one.item.deadline));
            self.add_field_ttls(key, &mut fields.collect::<Vec<_>>())?;
        }
        Ok(found)
    }
}
