//! Entries as readers see them: those past their deadline are hidden, though still counted.

use crate::codec::Deadline;
use crate::error::Result;
use crate::table::{Entries, Feature, Item, Look, Visit};

pub struct Unexpired<'a> {
    pub entries: &'a mut dyn Entries,
    pub now: u64,
}

fn live_only(now: u64, visit: Visit) -> impl FnMut(&[u8], &[u8], Option<Deadline>) {
    move |field, value, deadline| {
        if !Deadline::has_passed(deadline, now) {
            visit(field, value, deadline);
        }
    }
}

impl Entries for Unexpired<'_> {
    fn len(&mut self) -> Result<u64> {
        self.entries.len()
    }

    fn get(&mut self, field: &[u8]) -> Result<Option<Item>> {
        Ok(self.entries.get(field)?.filter(|item| !Deadline::has_passed(item.deadline, self.now)))
    }

    fn get_each(&mut self, fields: &[&[u8]], look: Look) -> Result<()> {
        self.entries.get_each(fields, &mut |found| {
            look(found.filter(|(_, deadline)| !Deadline::has_passed(*deadline, self.now)))
        })
    }

    fn scan(&mut self, cursor: u64, count: u64, visit: Visit) -> Result<u64> {
        self.entries.scan(cursor, count, &mut live_only(self.now, visit))
    }

    fn for_each(&mut self, visit: Visit) -> Result<()> {
        self.entries.for_each(&mut live_only(self.now, visit))
    }

    fn pick(&mut self, ranks: &[u64], visit: Visit) -> Result<()> {
        self.entries.pick(ranks, &mut live_only(self.now, visit))
    }

    fn earliest(&self) -> Option<Deadline> {
        self.entries.earliest()
    }

    fn supports(&self, feature: Feature) -> Result<()> {
        self.entries.supports(feature)
    }
}
