//! Removing entries whose deadlines have passed, a shard at a time.

use super::position::Entry;
use super::{Auto, Series, ShardId, Table};
use crate::codec::{Batch, Bytes, Deadline};
use crate::error::Result;
use crate::server::Store;

impl Table {
    /// The first shard after `after` that may hold an entry that has expired by `now`.
    pub fn next_due(&self, after: Option<ShardId>, now: u64) -> Option<ShardId> {
        self.directories().into_iter().find_map(|(series, directory)| {
            let first = match after {
                Some(after) if after.series > series => return None,
                Some(after) if after.series == series => after.index + 1,
                _ => 0,
            };
            (first..directory.len())
                .find(|&index| Deadline::has_passed(directory.deadline(index), now))
                .map(|index| ShardId { series, index })
        })
    }

    /// Makes `earliest` as late as the shards allow. It takes time in the number of shards.
    pub fn refresh_earliest(&mut self) {
        self.compact.refresh_earliest();
        self.wide.refresh_earliest();
    }
}

impl<S: Store> Auto<'_, S> {
    /// Removes the entries of one shard that have expired by `now`, and returns their number.
    /// Even with none, it changes what the header knows of the shard's deadlines.
    pub fn reclaim(&mut self, id: ShardId, now: u64) -> Result<u64> {
        let len = self.table.directory(id.series).len();
        if id.series >= Series::Range || id.index >= len {
            return Ok(0);
        }
        let (mut expired, mut earliest) = (0, None);
        let mut is_live = |entry: &Entry| {
            let is_live = !Deadline::has_passed(entry.cell.deadline, now);
            expired += u64::from(!is_live);
            earliest = Deadline::earlier(earliest, entry.cell.deadline.filter(|_| is_live));
            is_live
        };
        if id.series == Series::Wide {
            // Values may be huge, so those that stay are not written again.
            let mut names = Batch::default();
            self.walk(id, |entry| {
                if !is_live(&entry) {
                    names.push(entry.field.whole_name(&mut Bytes::new()));
                }
                Some(())
            })?;
            let mut shard = self.shard(id)?;
            names.iter().for_each(|name| _ = shard.set_wide(name, None, None));
        } else {
            let snapshot = self.snapshot(id)?;
            let mut layout = self.layout(id.series, len, &[id.index]);
            self.decode(&snapshot, |entry| {
                if is_live(&entry) {
                    layout.add(entry)
                }
            })?;
            if expired > 0 {
                self.lay_out(layout)?;
            }
        }
        let directory = self.table.directory_mut(id.series);
        directory.reset(id.index, directory.stats(id.index), earliest);
        if expired > 0 {
            directory.merge_delay = 0;
            self.resize();
        }
        Ok(expired)
    }
}
