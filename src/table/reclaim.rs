//! Removing entries whose deadlines have passed, a shard at a time.

use super::{Auto, Series, ShardId, Table};
use crate::error::Result;
use crate::server::Store;

impl Table {
    /// The first shard after `after` that may hold an entry that has expired by `now`.
    pub fn next_due(&self, after: Option<ShardId>, now: u64) -> Option<ShardId> {
        self.directories()
            .into_iter()
            .find_map(|(series, directory)| {
                let first = match after {
                    Some(after) if after.series > series => return None,
                    Some(after) if after.series == series => after.index + 1,
                    _ => 0,
                };
                (first..directory.len())
                    .find(|&index| {
                        directory
                            .deadline(index)
                            .is_some_and(|deadline| deadline.has_passed(now))
                    })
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
        let snapshot = self.snapshot(id)?;
        let mut entries = self.entries_of(&snapshot)?;
        let before = entries.len();
        entries.retain(|entry| {
            !entry
                .cell
                .deadline
                .is_some_and(|deadline| deadline.has_passed(now))
        });
        if entries.len() == before {
            let directory = self.table.directory_mut(id.series);
            let earliest = entries.iter().filter_map(|entry| entry.cell.deadline).min();
            directory.reset(id.index, directory.stats(id.index), earliest);
        } else {
            self.lay_out(id.series, len, &[id.index], &entries)?;
            self.resize();
        }
        Ok((before - entries.len()) as u64)
    }
}
