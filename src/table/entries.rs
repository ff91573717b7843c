//! Fields and their values, however they are laid out. Hash and set commands see only this.

use crate::codec::{Bytes, Deadline};
use crate::error::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    pub value: Bytes,
    pub deadline: Option<Deadline>,
}

/// What only some layouts can do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Feature {
    Deadlines,
    Picks,
}

/// Gets a field, its value and its deadline.
pub type Visit<'a> = &'a mut dyn FnMut(&[u8], &[u8], Option<Deadline>);

/// Gets the value and the deadline of an entry, or `None` if there is no such entry.
pub type Look<'a> = &'a mut dyn FnMut(Option<(&[u8], Option<Deadline>)>);

/// No method looks at the clock: an entry past its deadline is an entry like any other.
pub trait Entries {
    fn len(&mut self) -> Result<u64>;

    fn get(&mut self, field: &[u8]) -> Result<Option<Item>>;

    /// Shows the entry of each field in turn, without a copy where the layout allows.
    fn get_each(&mut self, fields: &[&[u8]], look: Look) -> Result<()> {
        for field in fields {
            look(self.get(field)?.as_ref().map(|item| (&*item.value, item.deadline)));
        }
        Ok(())
    }

    /// Visits about `count` entries from `cursor` on, with the guarantee of `HSCAN`, and returns
    /// the next cursor, which is 0 at the end.
    fn scan(&mut self, cursor: u64, count: u64, visit: Visit) -> Result<u64>;

    /// Visits each entry once.
    fn for_each(&mut self, visit: Visit) -> Result<()>;

    /// Visits the entries at `ranks`, which are sorted, below `len`, and may repeat. Ranks follow
    /// some order that holds until the next write.
    fn pick(&mut self, ranks: &[u64], visit: Visit) -> Result<()>;

    /// No entry has an earlier deadline.
    fn earliest(&self) -> Option<Deadline>;

    /// Fails if the layout lacks `feature`.
    fn supports(&self, _feature: Feature) -> Result<()> {
        Ok(())
    }
}

/// Entries that can be changed. A method that fails has changed nothing.
pub trait EntriesMut: Entries {
    /// Fails if `put` or `remove` of this field would. A write of many fields asks this of each
    /// before it changes any.
    fn prepare(&mut self, field: &[u8]) -> Result<()>;

    /// Says whether the entry is new.
    fn put(&mut self, field: &[u8], value: &[u8], deadline: Option<Deadline>) -> Result<bool>;

    /// Adds a member to a set, and says whether it is new. If not, nothing changes at all.
    fn add(&mut self, member: &[u8]) -> Result<bool> {
        Ok(self.get(member)?.is_none() && self.put(member, b"", None)?)
    }

    /// Says whether the entry was there.
    fn remove(&mut self, field: &[u8]) -> Result<bool>;
}

/// The entries of a key that does not exist.
pub struct NoEntries;

impl Entries for NoEntries {
    fn len(&mut self) -> Result<u64> {
        Ok(0)
    }

    fn get(&mut self, _: &[u8]) -> Result<Option<Item>> {
        Ok(None)
    }

    fn scan(&mut self, _: u64, _: u64, _: Visit) -> Result<u64> {
        Ok(0)
    }

    fn for_each(&mut self, _: Visit) -> Result<()> {
        Ok(())
    }

    fn pick(&mut self, _: &[u64], _: Visit) -> Result<()> {
        Ok(())
    }

    fn earliest(&self) -> Option<Deadline> {
        None
    }
}

impl EntriesMut for NoEntries {
    fn prepare(&mut self, _: &[u8]) -> Result<()> {
        Ok(())
    }

    fn put(&mut self, _: &[u8], _: &[u8], _: Option<Deadline>) -> Result<bool> {
        Err(Error::Native("no such key"))
    }

    fn remove(&mut self, _: &[u8]) -> Result<bool> {
        Ok(false)
    }
}
