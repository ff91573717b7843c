//! A table that notes each change made to it, so that replicas can make the same ones.

use crate::codec::number::{self, decimal};
use crate::codec::{Batch, Deadline};
use crate::error::{Error, Result};
use crate::server::{Ctx, Str};
use crate::table::{Auto, Entries, EntriesMut, Item, Visit};

const REMOVED: &[u8] = b"-";

pub struct Journal<'a> {
    pub table: Auto<'a, Ctx>,
    /// For each change: the field, its value, and its deadline, 0 or `-`.
    pub changes: &'a mut Batch,
}

impl Journal<'_> {
    pub fn replay(table: &mut Auto<Ctx>, changes: &[Str]) -> Result<()> {
        let (changes, []) = changes.as_chunks() else {
            return Err(Error::Syntax);
        };
        for [field, value, deadline] in changes {
            match number::parse(deadline) {
                Some(deadline) => table.put(field, value, Deadline::new(deadline as u64))?,
                None => table.remove(field)?,
            };
        }
        Ok(())
    }
}

impl Entries for Journal<'_> {
    fn len(&mut self) -> Result<u64> {
        self.table.len()
    }

    fn get(&mut self, field: &[u8]) -> Result<Option<Item>> {
        self.table.get(field)
    }

    fn scan(&mut self, cursor: u64, count: u64, visit: Visit) -> Result<u64> {
        self.table.scan(cursor, count, visit)
    }

    fn for_each(&mut self, visit: Visit) -> Result<()> {
        self.table.for_each(visit)
    }

    fn pick(&mut self, ranks: &[u64], visit: Visit) -> Result<()> {
        self.table.pick(ranks, visit)
    }

    fn earliest(&self) -> Option<Deadline> {
        self.table.earliest()
    }
}

impl EntriesMut for Journal<'_> {
    fn prepare(&mut self, field: &[u8]) -> Result<()> {
        self.table.prepare(field)
    }

    fn put(&mut self, field: &[u8], value: &[u8], deadline: Option<Deadline>) -> Result<bool> {
        let is_new = self.table.put(field, value, deadline)?;
        self.changes.push_pair(field, value);
        self.changes.push(&decimal(deadline.map_or(0, Deadline::get)));
        Ok(is_new)
    }

    fn remove(&mut self, field: &[u8]) -> Result<bool> {
        let existed = self.table.remove(field)?;
        if existed {
            self.changes.push_pair(field, b"");
            self.changes.push(REMOVED);
        }
        Ok(existed)
    }
}
