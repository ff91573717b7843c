//! Moving entries from a migration's source to its target, a batch at a time.
//!
//! An entry is written to the target before it leaves the source, and a batch that meets an
//! obstacle still finishes the entries before it.
//!
//! A table keeps its shards even only if entries come and go evenly over its hash. So entries leave
//! a table at random, and `CRC32` shards, whose checksum is the table's own hash, take turns.

use std::collections::VecDeque;

use super::plain::Found;
use super::{Journal, KeyWalk, Linked, Plain, Rule, Sides};
use crate::codec::{Bytes, Deadline};
use crate::error::{Error, Quoted, Result};
use crate::server::{KeyKind, Right};
use crate::table::{Entries, EntriesMut, Item, Limits};

/// The entries in a batch, about.
pub const BATCH: u64 = 64;
/// A batch is held on both sides for a moment, so the one after a heavier batch is smaller.
const BATCH_BYTES: usize = 256 << 10;

/// What one caller has done. After an interruption, a new one finds what is left.
#[derive(Default)]
pub struct Mover {
    walk: KeyWalk,
    /// Source keys that have entries left, each with its scan cursor.
    pending: VecDeque<(Bytes, u64)>,
    /// The entries wanted in the last batch, and the bytes of its values.
    size: u64,
    bytes: usize,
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
        self.size = match (self.size, std::mem::take(&mut self.bytes)) {
            (0, _) => BATCH / 8,
            (size, bytes) => {
                (size * BATCH_BYTES as u64 / bytes.max(1) as u64).clamp(1, BATCH.min(size * 2))
            }
        };
        match &mut linked.sides {
            Sides::View(_) => Ok(true),
            Sides::Inward(plain, table) => {
                self.drain_plain(plain, limits, now, &mut |field, item| {
                    table.put(field, &item.value, item.deadline).map(drop)
                })
            }
            Sides::Repack(old, new) => self.drain_table(old, limits, now, |field, item| {
                new.put(field, &item.value, item.deadline).map(drop)
            }),
            Sides::Outward(table, plain) => {
                self.drain_table(table, limits, now, |field, item| match plain.get(field)? {
                    Some(theirs) if theirs.value != item.value => Err(Error::Taken(
                        Quoted::new(field),
                        Quoted::new(&plain.locate(field)?.key),
                    )),
                    _ => plain.put(field, &item.value, item.deadline).map(drop),
                })
            }
        }
    }

    /// Takes note of an entry, and says whether it has not expired.
    fn is_live(&mut self, item: &Item, now: u64) -> bool {
        self.bytes += item.value.len();
        self.saw_deadline |= item.deadline.is_some();
        !Deadline::has_passed(item.deadline, now)
    }

    fn drain_table(
        &mut self,
        source: &mut Journal,
        limits: Limits,
        now: u64,
        mut put: impl FnMut(&[u8], &Item) -> Result<()>,
    ) -> Result<bool> {
        let mut batch = Vec::new();
        let ranks =
            random_runs(source.len()?, self.size, (limits.max_fields() / 32).clamp(1, 8).into());
        source.pick(&ranks, &mut |field, value, deadline| {
            batch.push((Bytes::from_slice(field), Item { value: value.into(), deadline }));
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

    fn drain_plain(
        &mut self,
        source: &Plain,
        limits: Limits,
        now: u64,
        put: &mut dyn FnMut(&[u8], &Item) -> Result<()>,
    ) -> Result<bool> {
        if source.layout.key_kind() == KeyKind::String {
            return self.drain_strings(source, now, put);
        }
        let takes_turns = matches!(source.layout.rule, Rule::Crc32 { .. });
        let most =
            if takes_turns { u64::from(limits.max_fields() / 8).clamp(2, BATCH) } else { u64::MAX };
        if !self.walk.is_done && (takes_turns || self.pending.is_empty()) {
            let keys =
                self.walk.keys(source.ctx, source.layout, if takes_turns { 1 } else { BATCH })?;
            if keys.is_empty() {
                return Ok(self.walk.is_done && self.pending.is_empty());
            }
            keys.into_iter().for_each(|key| self.pending.push_front((key, 0)));
        }
        if let Some((key, cursor)) = self.pending.pop_front() {
            source.check(&key, Right::Write)?;
            let (found, next) = source.read(&key, cursor, most.min(self.size))?;
            let taken = &found[..(found.len() as u64).min(most) as usize];
            let mut done = 0;
            let outcome =
                taken.iter().try_for_each(|one| self.copy(&key, one, now, put).map(|()| done += 1));
            if done > 0 {
                source.delete(&key, taken[..done].iter().map(|one| &*one.name))?;
            }
            outcome?;
            match (taken.len() < found.len()).then_some(cursor).or((next != 0).then_some(next)) {
                Some(cursor) if takes_turns => self.pending.push_back((key, cursor)),
                Some(cursor) => self.pending.push_front((key, cursor)),
                None => {}
            }
        }
        Ok(self.walk.is_done && self.pending.is_empty())
    }

    fn drain_strings(
        &mut self,
        source: &Plain,
        now: u64,
        put: &mut dyn FnMut(&[u8], &Item) -> Result<()>,
    ) -> Result<bool> {
        let keys = self.walk.names(source.ctx, source.layout, self.size)?;
        let mut done = Vec::new();
        let outcome = keys.iter().try_for_each(|key| {
            let found = source.check(key, Right::Write).and_then(|()| source.read(key, 0, 1));
            match found {
                Ok((found, _)) => found
                    .iter()
                    .try_for_each(|one| self.copy(key, one, now, put).map(|()| done.push(&**key))),
                Err(_) if super::walk::kind_of(source.ctx, key) != KeyKind::String => Ok(()),
                Err(error) => Err(error),
            }
        });
        if !done.is_empty() {
            source.ctx.write(c"DEL", &done)?;
        }
        outcome.map(|()| self.walk.is_done)
    }

    fn copy(
        &mut self,
        key: &[u8],
        one: &Found,
        now: u64,
        put: &mut dyn FnMut(&[u8], &Item) -> Result<()>,
    ) -> Result<()> {
        let field = one
            .field
            .as_ref()
            .ok_or_else(|| Error::Misplaced(Quoted::new(&one.name), Quoted::new(key)))?;
        // One that has just expired is moved too, so that it replaces any earlier copy.
        put(field, &one.item)?;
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
