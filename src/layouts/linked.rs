//! A hash or set that is a view, or whose entries lie on the two sides of a migration.
//!
//! The module keeps each entry on one side only. A plain client may write one again on the other,
//! so a lookup asks the source first: on the way in, that copy is the newer one.

use super::{Cursor, Journal, Link, Plain};
use crate::codec::{Bytes, Deadline};
use crate::error::{Error, Result};
use crate::table::{Entries, EntriesMut, Feature, Item, Visit};

/// The source, then the target.
pub enum Sides<'a> {
    View(Plain<'a>),
    Inward(Plain<'a>, Journal<'a>),
    Outward(Journal<'a>, Plain<'a>),
    Repack(Journal<'a>, Journal<'a>),
}

pub struct Linked<'a> {
    pub(super) sides: Sides<'a>,
    link: &'a Link,
    /// Set when an entry moves from the target to the source, where a scan may have passed.
    pub went_back: bool,
    /// Set when a plain entry is given a deadline, with which its key may go.
    pub gave_deadline: bool,
    /// Cleared for a write that adds no entry, so that no key of another type is in its way.
    pub may_add: bool,
}

/// A field for which a layout has no place is merely not there, as the table may hold it.
fn or_absent<T: Default>(result: Result<T>) -> Result<T> {
    if matches!(result, Err(Error::NoPlace(_))) { Ok(T::default()) } else { result }
}

impl<'a> Linked<'a> {
    #[inline]
    pub fn new(sides: Sides<'a>, link: &'a Link) -> Self {
        Self { sides, link, went_back: false, gave_deadline: false, may_add: true }
    }

    /// The source, and the target unless this is a view.
    #[inline]
    fn split(&mut self) -> (&mut dyn EntriesMut, Option<&mut dyn EntriesMut>) {
        match &mut self.sides {
            Sides::View(plain) => (plain, None),
            Sides::Inward(plain, table) => (plain, Some(table)),
            Sides::Outward(table, plain) => (table, Some(plain)),
            Sides::Repack(old, new) => (old, Some(new)),
        }
    }

    pub fn plain(&mut self) -> Option<&mut Plain<'a>> {
        match &mut self.sides {
            Sides::View(plain) | Sides::Inward(plain, _) | Sides::Outward(_, plain) => Some(plain),
            Sides::Repack(..) => None,
        }
    }

    /// The key that holds `field`, if any does and its deadline is not before `now`.
    pub fn holder(&mut self, field: &[u8], now: u64) -> Result<Option<Bytes>> {
        if self.get(field)?.is_none_or(|item| Deadline::has_passed(item.deadline, now)) {
            return Ok(None);
        }
        let in_table = |side: &mut Journal| side.table.holder(field);
        let [first, second] = match &mut self.sides {
            Sides::View(plain) => return plain.holder(field),
            Sides::Inward(plain, table) => [or_absent(plain.holder(field))?, in_table(table)?],
            Sides::Outward(table, plain) => [in_table(table)?, or_absent(plain.holder(field))?],
            Sides::Repack(old, new) => [in_table(old)?, in_table(new)?],
        };
        Ok(first.or(second))
    }

    /// Has `list` visit entries of the target, and `visit` learn of each what the source holds.
    fn in_target<R>(
        &mut self,
        list: impl FnOnce(&mut dyn EntriesMut, Visit) -> Result<R>,
        mut visit: impl FnMut(&[u8], &[u8], Option<Deadline>, Option<Item>),
    ) -> Result<Option<R>> {
        let is_shared = self.link.layout().is_some();
        let (source, Some(target)) = self.split() else {
            return Ok(None);
        };
        let mut failure = None;
        let result = list(target, &mut |field, value, deadline| {
            let newer = if is_shared { or_absent(source.get(field)) } else { Ok(None) };
            match newer {
                Ok(newer) => visit(field, value, deadline, newer),
                Err(error) => failure = Some(error),
            }
        })?;
        failure.map_or(Ok(Some(result)), Err)
    }
}

impl Entries for Linked<'_> {
    fn len(&mut self) -> Result<u64> {
        let (source, target) = self.split();
        Ok(source.len()? + target.map_or(Ok(0), |target| target.len())?)
    }

    #[inline]
    fn get(&mut self, field: &[u8]) -> Result<Option<Item>> {
        match self.split() {
            (view, None) => view.get(field),
            (source, Some(target)) => match or_absent(source.get(field))? {
                None => or_absent(target.get(field)),
                found => Ok(found),
            },
        }
    }

    fn scan(&mut self, cursor: u64, count: u64, visit: Visit) -> Result<u64> {
        Cursor::advance(cursor, self.link, |at| {
            if !at.in_target {
                return self.split().0.scan(at.position, count, visit);
            }
            let next = self.in_target(
                |target, visit| target.scan(at.position, count, visit),
                |field, value, deadline, newer| match newer {
                    Some(newer) => visit(field, &newer.value, newer.deadline),
                    None => visit(field, value, deadline),
                },
            );
            Ok(next?.unwrap_or(0))
        })
    }

    fn for_each(&mut self, visit: Visit) -> Result<()> {
        self.split().0.for_each(visit)?;
        let once = |field: &[u8], value: &[u8], deadline, newer: Option<Item>| {
            if newer.is_none() {
                visit(field, value, deadline);
            }
        };
        self.in_target(|target, visit| target.for_each(visit), once).map(drop)
    }

    fn pick(&mut self, ranks: &[u64], visit: Visit) -> Result<()> {
        let (source, target) = self.split();
        let in_source = source.len()?;
        let (first, rest) = ranks.split_at(ranks.partition_point(|&rank| rank < in_source));
        source.pick(first, visit)?;
        let rest: Vec<_> = rest.iter().map(|rank| rank - in_source).collect();
        target.map_or(Ok(()), |target| target.pick(&rest, visit))
    }

    #[inline]
    fn earliest(&self) -> Option<Deadline> {
        match &self.sides {
            Sides::View(_) => None,
            Sides::Inward(_, table) | Sides::Outward(table, _) => table.earliest(),
            Sides::Repack(old, new) => Deadline::earlier(old.earliest(), new.earliest()),
        }
    }

    fn supports(&self, feature: Feature) -> Result<()> {
        match (&self.sides, self.link.layout()) {
            (Sides::View(plain), _) => plain.supports(feature),
            (_, Some(layout)) if feature == Feature::Picks && layout.only_key().is_none() => {
                Err(Error::NotOnView)
            }
            _ => Ok(()),
        }
    }
}

impl EntriesMut for Linked<'_> {
    fn prepare(&mut self, field: &[u8]) -> Result<()> {
        match &mut self.sides {
            Sides::View(plain) if self.may_add => plain.prepare(field),
            Sides::View(plain) => plain.check_write(field),
            Sides::Inward(plain, table) | Sides::Outward(table, plain) => {
                or_absent(plain.check_write(field))?;
                table.prepare(field)
            }
            Sides::Repack(old, new) => old.prepare(field).and_then(|()| new.prepare(field)),
        }
    }

    /// On the way out an entry is updated where it lies, and the table takes what the target
    /// cannot hold. Otherwise a write moves its entry.
    fn put(&mut self, field: &[u8], value: &[u8], deadline: Option<Deadline>) -> Result<bool> {
        if let Sides::View(plain) = &mut self.sides {
            return plain.put(field, value, deadline);
        }
        self.prepare(field)?;
        if let Sides::Outward(table, plain) = &mut self.sides {
            if table.get(field)?.is_some() {
                return table.put(field, value, deadline);
            } else if plain.obstacle(field, deadline).is_none() {
                self.gave_deadline |= deadline.is_some();
                return plain.put(field, value, deadline);
            }
            table.put(field, value, deadline)?;
            let existed = or_absent(plain.remove(field))?;
            self.went_back |= existed;
            return Ok(!existed);
        }
        let (source, target) = self.split();
        let is_new = target.map_or(Ok(true), |target| target.put(field, value, deadline))?;
        Ok(!or_absent(source.remove(field))? && is_new)
    }

    fn remove(&mut self, field: &[u8]) -> Result<bool> {
        if let Sides::View(plain) = &mut self.sides {
            return plain.remove(field);
        }
        self.prepare(field)?;
        let (source, target) = self.split();
        Ok(or_absent(source.remove(field))?
            | target.map_or(Ok(false), |target| or_absent(target.remove(field)))?)
    }
}
