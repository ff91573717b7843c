//! The checks before a migration from or to shared keys moves anything.
//!
//! Some search the keyspace. They give false when the budget is spent, and go on at the next call.

use crate::codec::Bytes;
use crate::collections::Header;
use crate::error::{Error, Quoted, Result};
use crate::layouts::{Flow, KeyWalk, Layout, Link};
use crate::lifecycle::{Budget, claim};
use crate::server::{Ctx, KeyKind, Mode, Right, Rights, Str};
use crate::table::Entries;

/// The names that one step of the search looks at.
const SEARCH_STEP: u64 = 512;

pub struct Admission<'a> {
    pub ctx: &'a Ctx,
    pub key: &'a Str,
    pub rights: Rights<'a>,
    pub search: &'a mut KeyWalk,
    pub budget: &'a Budget,
}

impl Admission<'_> {
    /// Fails unless the caller may drive the header's `link` with this `flow`.
    pub fn may_take_over(&mut self, header: &mut Header, link: &Link, flow: Flow) -> Result<bool> {
        claim::check_db(self.ctx, link)?;
        let Some(layout) = link.layout() else {
            return Ok(true);
        };
        claim::check_slot(self.ctx, self.key, layout)?;
        if link.flow != flow {
            self.check_target_rights(header, layout)?;
            let Some(found) = self.find_key(layout)? else {
                return Ok(false);
            };
            found.iter().try_for_each(|key| self.check_rights(key))?;
        }
        // `RESTORE` and `MOVE` can bring a second view of the same keys.
        claim::check_free(self.ctx, self.key, layout)?;
        // Only a hash's entries can take their key's TTL along.
        if link.flow != flow
            && flow == Flow::Inward
            && layout.key_kind() != KeyKind::Hash
            && let Some(name) = layout.only_key().filter(|name| self.has_ttl(name))
        {
            return Err(Error::KeyTtl(Quoted::new(name)));
        }
        Ok(true)
    }

    /// Fails unless whatever is in the layout's keys from now on is the collection's own.
    pub fn may_fill(&mut self, header: &mut Header, layout: &Layout) -> Result<bool> {
        layout.check_not_reserved()?;
        claim::check_slot(self.ctx, self.key, layout)?;
        if self.has_ttl(self.key) {
            return Err(Error::OwnTtl);
        }
        self.check_target_rights(header, layout)?;
        let Some(found) = self.find_key(layout)? else {
            return Ok(false);
        };
        claim::check_free(self.ctx, self.key, layout)?;
        found.map_or(Ok(true), |key| Err(Error::Occupied(Quoted::new(&key))))
    }

    /// One of the layout's keys, if it has any. `None` until the search can tell.
    fn find_key(&mut self, layout: &Layout) -> Result<Option<Option<Bytes>>> {
        let mut found = None;
        let has_ended = self.budget.repeat(|| {
            found = self.search.keys(self.ctx, layout, SEARCH_STEP)?.into_iter().next();
            Ok(found.is_some() || self.search.is_done)
        })?;
        Ok(has_ended.then_some(found))
    }

    fn has_ttl(&self, key: &[u8]) -> bool {
        self.ctx.open(&Str::new(key), Mode::Peek).expiry().is_some()
    }

    fn check_rights(&self, key: &[u8]) -> Result<()> {
        let key = Str::new(key);
        [Right::Read, Right::Write].into_iter().try_for_each(|right| self.rights.check(&key, right))
    }

    /// Tries the caller's rights on a key that one of the table's entries would go to.
    fn check_target_rights(&self, header: &mut Header, layout: &Layout) -> Result<()> {
        if let Some(key) = layout.only_key() {
            return self.check_rights(key);
        }
        let (mut table, mut place) = (header.auto(self.ctx, false)?, None);
        if table.len()? > 0 {
            table.pick(&[0], &mut |field, _, _| place = layout.place(field))?;
        }
        place.map_or(Ok(()), |place| self.check_rights(&place.key))
    }
}
