//! Moving entries from a migration's source to its target, a batch at a time.
//!
//! An entry is written to the target before it leaves the source, and a batch that meets an
//! obstacle still finishes the entries before it.
//!
//! A table keeps its shards even only if entries come and go evenly over its hash. So entries leave
//! a table at random, and `CRC32` shards, whose checksum is the table's own hash, take turns.

use std::collections::VecDeque;

use super::plain::Found;
use super::ration::BATCH;
use super::walk::kind_of;
use super::{Journal, KeyWalk, Linked, Plain, Ration, Rule, Sides};
use crate::codec::{Bytes, Deadline};
use crate::error::{Error, Quoted, Result};
use crate::server::{KeyKind, Right};
use crate::table::{Entries, EntriesMut, Item, Limits};

/// What one caller has done. After an interruption, a new one finds what is left.
#[derive(Default)]
pub struct Mover {
    walk: KeyWalk,
    /// Source keys that have entries left, each with its scan cursor.
    pending: VecDeque<(Bytes, u64)>,
    pub ration: Ration,
    pub moved: u64,
    pub saw_deadline: bool,
}

impl Mover {
    /// Goes over the source again, as entries may have returned to it.
    pub fn start_over(&mut self) {
        (self.walk, self.pending) = Default::default();
    }

    /// Moves one batch, and says whether the source is drained.
    pub fn step(&mut self, linked: &mut Linked, limits: Limits, now: u64) -> Result<bool> {
        match &mut linked.sides {
            Sides::View(_) => Ok(true),
            Sides::Inward(plain, table) if plain.layout.key_kind() == KeyKind::String => {
                self.drain_strings(plain, now, table)
            }
            Sides::Inward(plain, table) => self.drain_keys(plain, limits, now, table),
            Sides::Repack(old, new) => self.drain_table(old, limits, now, |field, item| {
                new.put(field, &item.value, item.deadline)
            }),
            Sides::Outward(table, plain) => {
                self.drain_table(table, limits, now, |field, item| match plain.get(field)? {
                    Some(theirs) if theirs.value != item.value => Err(Error::Taken(
                        Quoted::new(field),
                        Quoted::new(&plain.locate(field)?.key),
                    )),
                    _ => plain.put(field, &item.value, item.deadline),
                })
            }
        }
    }

    /// Takes note of an entry, and says whether it has not expired.
    fn is_live(&mut self, item: &Item, now: u64) -> bool {
        self.saw_deadline |= item.deadline.is_some();
        !Deadline::has_passed(item.deadline, now)
    }

    fn drain_table(
        &mut self,
        source: &mut Journal,
        limits: Limits,
        now: u64,
        mut put: impl FnMut(&[u8], &Item) -> Result<bool>,
    ) -> Result<bool> {
        let mut batch = Vec::new();
        let run = (limits.max_fields() / 32).clamp(1, 8);
        let ranks = random_runs(source.len()?, self.ration.start_batch(), run.into());
        source.pick(&ranks, &mut |field, value, deadline| {
            if self.ration.take(field.len() + value.len()) {
                batch.push((Bytes::from_slice(field), Item { value: value.into(), deadline }));
            }
        })?;
        for (field, item) in batch {
            source.prepare(&field)?;
            if self.is_live(&item, now) {
                put(&field, &item)?;
                self.moved += 1;
            }
            source.remove(&field)?;
        }
        Ok(source.len()? == 0)
    }

    /// Drains hashes, or a set.
    fn drain_keys(
        &mut self,
        source: &Plain,
        limits: Limits,
        now: u64,
        target: &mut Journal,
    ) -> Result<bool> {
        let takes_turns = matches!(source.layout.rule, Rule::Crc32 { .. });
        let most =
            if takes_turns { (limits.max_fields() / 8).clamp(2, BATCH as u32) } else { u32::MAX };
        if !self.walk.is_done && (takes_turns || self.pending.is_empty()) {
            let keys =
                self.walk.keys(source.ctx, source.layout, if takes_turns { 1 } else { BATCH })?;
            if keys.is_empty() {
                return Ok(self.is_drained());
            }
            keys.into_iter().for_each(|key| self.pending.push_front((key, 0)));
        }
        let Some((key, cursor)) = self.pending.pop_front() else {
            return Ok(self.is_drained());
        };
        source.check(&key, Right::Write)?;
        let count = self.ration.start_batch().min(most.into());
        // A key that is drained in the order of a scan gathers ever more of its rest in each bucket,
        // and a scan returns whole buckets. So long entries are drawn at random instead.
        let (mut found, mut resume_at) = (Vec::new(), Some(cursor));
        if !self.ration.has_short_entries() {
            found = source.draw(&key, count)?;
        }
        if found.is_empty() {
            let (scanned, next) = source.read(&key, cursor, count)?;
            (found, resume_at) = (scanned, (next != 0).then_some(next));
        }
        let fitting =
            found.iter().take(most as usize).take_while(|one| self.ration.take(one.size())).count();
        if fitting < found.len() {
            found.truncate(fitting);
            resume_at = Some(cursor);
        }
        let mut done = 0;
        let outcome =
            found.iter().try_for_each(|one| self.copy(&key, one, now, target).map(|()| done += 1));
        if done > 0 {
            source.delete(&key, found[..done].iter().map(|one| &*one.name))?;
        }
        outcome?;
        match resume_at {
            Some(cursor) if takes_turns => self.pending.push_back((key, cursor)),
            Some(cursor) => self.pending.push_front((key, cursor)),
            None if takes_turns => {}
            None => self.ration.forget_sizes(),
        }
        Ok(self.is_drained())
    }

    fn drain_strings(&mut self, source: &Plain, now: u64, target: &mut Journal) -> Result<bool> {
        if self.pending.is_empty() && !self.walk.is_done {
            let keys = self.walk.names(source.ctx, source.layout, BATCH)?;
            self.pending.extend(keys.into_iter().map(|key| (key, 0)));
        }
        let mut done = Vec::new();
        let mut copy_all = || {
            while !self.ration.is_spent()
                && let Some((key, _)) = self.pending.pop_front()
            {
                let found =
                    match source.check(&key, Right::Write).and_then(|()| source.read(&key, 0, 1)) {
                        Ok((found, _)) => found,
                        Err(_) if kind_of(source.ctx, &key) != KeyKind::String => continue,
                        Err(error) => return Err(error),
                    };
                if let Some(one) = found.first() {
                    self.ration.take(one.size());
                    self.copy(&key, one, now, target)?;
                    done.push(key);
                }
            }
            Ok(())
        };
        let outcome = copy_all();
        if !done.is_empty() {
            source.ctx.write(c"DEL", &done.iter().map(|key| &**key).collect::<Vec<_>>())?;
        }
        outcome.map(|()| self.is_drained())
    }

    fn is_drained(&self) -> bool {
        self.walk.is_done && self.pending.is_empty()
    }

    fn copy(&mut self, key: &[u8], one: &Found, now: u64, target: &mut Journal) -> Result<()> {
        let field = one.checked_field(key)?;
        // One that has just expired is moved too, so that it replaces any earlier copy.
        target.put(field, &one.item.value, one.item.deadline)?;
        self.moved += u64::from(self.is_live(&one.item, now));
        Ok(())
    }
}

/// A batch of distinct, sorted ranks below `len`, in runs that are cheap to read together.
fn random_runs(len: u64, size: u64, run: u64) -> Vec<u64> {
    let run = run.min(size);
    let starts = (0..size / run).map(|_| fastrand::u64(..len.div_ceil(run).max(1)) * run);
    let mut ranks: Vec<_> = starts.flat_map(|start| start..len.min(start + run)).collect();
    ranks.sort_unstable();
    ranks.dedup();
    ranks
}
