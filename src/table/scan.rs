//! Walking the table: scans, and entries by rank.
//!
//! A scan visits entries in the order of their placement hashes with the bits reversed. In that
//! order each shard is one stretch, whatever the table's size, and an entry keeps its place when
//! it moves between shards or tables. So a scan misses no entry that stays, and repeats none.

use std::ops::Range;

use super::auto::unpack;
use super::position::{Entry, count_entries};
use super::shard::Shard;
use super::{Auto, Form, Series, ShardId, Visit, members};
use crate::codec::{Batch, Field};
use crate::error::Result;
use crate::server::{ShardKey, Store};

const END: u64 = 1 << u32::BITS;

fn place(field: Field) -> u64 {
    field.placement().reverse_bits().into()
}

/// Passes on and counts the entries of one stretch.
fn within(stretch: &Range<u64>, seen: &mut u64, visit: Visit) -> impl FnMut(Entry) -> Option<()> {
    move |entry| {
        if !stretch.contains(&place(entry.field)) {
            return Some(());
        }
        *seen += 1;
        unpack(entry, visit)
    }
}

impl<S: Store> Auto<'_, S> {
    /// Visits each entry of a shard. `visit` returns `None` for one that is not sound.
    pub(super) fn walk(
        &mut self,
        id: ShardId,
        mut visit: impl FnMut(Entry) -> Option<()>,
    ) -> Result<()> {
        let mut shard = self.shard(id)?;
        let (form, position, expected) = (shard.form, shard.position, shard.stats().entries);
        let (mut seen, mut is_sound) = (0, true);
        shard.for_each(&mut |name, value| {
            let mut count = |entry| {
                seen += 1;
                visit(entry)
            };
            is_sound &= position.decode(form, name, value, &mut count).is_some();
        });
        if is_sound && seen == expected { Ok(()) } else { Err(self.damaged(id)) }
    }

    pub(super) fn scan_from(&mut self, cursor: u64, count: u64, visit: Visit) -> Result<u64> {
        // Only this function's own cursors mean anything; any other starts over.
        let mut start = u64::from(u32::try_from(cursor).unwrap_or(0).reverse_bits());
        let (mut seen, mut steps) = (0, 0);
        while start < END && seen < count && steps < count.saturating_mul(10) {
            // A stretch is as many compact shards as are wanted, within one wide shard.
            let (wide, wide_stretch) = self.shard_at(Series::Wide, start);
            let mut end = start;
            while end < wide_stretch.end && seen < count && steps < count.saturating_mul(10) {
                let (compact, own) = self.shard_at(Series::Compact, end);
                let stretch = end..own.end.min(wide_stretch.end);
                if self.has_entries(compact) {
                    self.walk(compact, within(&stretch, &mut seen, visit))?;
                }
                (end, steps) = (stretch.end, steps + 1);
            }
            let stretch = start..end;
            match within(&stretch, &mut seen, visit) {
                _ if !self.has_entries(wide) => {}
                visit if stretch == wide_stretch => self.walk(wide, visit)?,
                mut visit => self.walk_part(wide, &stretch, &mut visit)?,
            }
            start = end;
        }
        Ok((start as u32).reverse_bits().into())
    }

    /// The shard at a place in the order of a scan, and the stretch that it covers.
    fn shard_at(&self, series: Series, place: u64) -> (ShardId, Range<u64>) {
        let directory = self.table.directory(series);
        let index = directory.index_of((place as u32).reverse_bits());
        let span = END >> directory.position(index).depth;
        let start = place / span * span;
        (ShardId { series, index }, start..start + span)
    }

    /// Visits a stretch of a wide shard. Other steps read the same shard, so this one must not
    /// copy all its values, which may be huge.
    fn walk_part(
        &mut self,
        id: ShardId,
        stretch: &Range<u64>,
        visit: &mut impl FnMut(Entry) -> Option<()>,
    ) -> Result<()> {
        let names = self.wide_names(id, |field| stretch.contains(&place(field)))?;
        let shard = self.shard(id)?;
        let position = shard.position;
        let decoded = names.iter().try_for_each(|name| {
            position.decode(Form::Wide, name, &shard.get_whole(name)?, &mut |entry| visit(entry))
        });
        decoded.ok_or_else(|| self.damaged(id))
    }

    /// The names of some fields of a wide shard.
    pub(super) fn wide_names(
        &mut self,
        id: ShardId,
        keep: impl Fn(Field) -> bool,
    ) -> Result<Batch> {
        let mut names = Batch::default();
        let mut note = |name: &[u8]| {
            if keep(Field::from_whole_name(name)) {
                names.push(name);
            }
        };
        // The call frees a key whose TTL has just passed, so the shard is opened only afterwards.
        self.open.close_all();
        let listed = self.store.hash_fields(&self.stem.shard(id), &mut note);
        let mut shard = self.shard(id)?;
        // A primary may refuse where its replica does not, and both must make the same splits.
        if listed.is_err() {
            shard.for_each(&mut |name, _| note(name));
        }
        Ok(names)
    }

    /// Visits the entries at `ranks` in one directory, whose first entry has the rank `base`.
    pub(super) fn pick_in(
        &mut self,
        series: Series,
        mut ranks: &[u64],
        base: u64,
        visit: Visit,
    ) -> Result<()> {
        while let Some(rank) = ranks.first()
            && let Some((index, first)) = self.table.directory(series).find_rank(rank - base)
        {
            let id = ShardId { series, index };
            let mut shard = self.shard(id)?;
            let first = base + first;
            let end = first + u64::from(shard.stats().entries);
            let own =
                ranks.split_off(..ranks.partition_point(|&rank| rank < end)).unwrap_or_default();
            let own = own.iter().map(|rank| (rank - first) as usize);
            let picked = match shard.form {
                Form::Array => pick_members(&shard, own, visit),
                _ => pick_fields(&mut shard, own, visit),
            };
            picked.ok_or_else(|| self.damaged(id))?;
        }
        Ok(())
    }
}

fn pick_members(
    shard: &Shard<impl ShardKey>,
    mut ranks: impl Iterator<Item = usize>,
    visit: Visit,
) -> Option<()> {
    members::read(shard, |array| {
        ranks.try_for_each(|rank| unpack(shard.position.entry(array.nth(rank)?)?, visit))
    })?
}

/// Decodes only the fields that hold one of the ranks.
fn pick_fields(
    shard: &mut Shard<impl ShardKey>,
    ranks: impl Iterator<Item = usize>,
    visit: Visit,
) -> Option<()> {
    let (form, position) = (shard.form, shard.position);
    let (mut ranks, mut next) = (ranks.peekable(), 0);
    let mut pick_from = |name: &[u8], value: &[u8]| {
        let count = count_entries(form, name, value)?;
        if ranks.peek().is_none_or(|&rank| rank >= next + count) {
            next += count;
            return Some(());
        }
        position.decode(form, name, value, &mut |entry| {
            while ranks.next_if_eq(&next).is_some() {
                unpack(entry, visit)?;
            }
            next += 1;
            Some(())
        })
    };
    let mut is_sound = true;
    shard.for_each(&mut |name, value| is_sound &= pick_from(name, value).is_some());
    (is_sound && next == shard.stats().entries as usize).then_some(())
}
