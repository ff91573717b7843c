//! Scanning a layout's plain keys, with the whole position in one number.

use super::Plain;
use crate::error::Result;
use crate::layouts::{Cursor, KeyWalk};
use crate::server::KeyKind;
use crate::table::Visit;

impl Plain<'_> {
    pub(super) fn scan_from(&self, position: u64, count: u64, visit: Visit) -> Result<u64> {
        match self.layout.listed_keys() {
            Some(total) => self.scan_listed(total, position, count, visit),
            None => self.scan_unlisted(position, count, visit),
        }
    }

    /// Visits what `read` gives, and adds its number to `seen`.
    fn visit(
        &self,
        key: &[u8],
        (cursor, count): (u64, u64),
        seen: &mut u64,
        visit: Visit,
    ) -> Result<u64> {
        let (found, next) = self.read(key, cursor, count)?;
        *seen += found.len() as u64;
        found.iter().for_each(|one| one.visit(visit));
        Ok(next)
    }

    /// The position is a shard's number and the cursor inside it.
    fn scan_listed(&self, total: u64, position: u64, count: u64, visit: Visit) -> Result<u64> {
        let (mut index, mut cursor) = (position % total, position / total);
        let (mut seen, mut steps) = (0, 0);
        loop {
            cursor =
                self.visit(&self.layout.listed_key(index), (cursor, count), &mut seen, visit)?;
            (index, steps) = (index + u64::from(cursor == 0), steps + 1);
            if index == total {
                return Ok(0);
            }
            let position = cursor.saturating_mul(total).saturating_add(index);
            if (seen >= count || steps >= count.saturating_mul(10)) && position < Cursor::POSITIONS
            {
                return Ok(position);
            }
        }
    }

    /// The position is the keyspace's cursor, which leaves no room for one inside a shard.
    fn scan_unlisted(&self, position: u64, count: u64, visit: Visit) -> Result<u64> {
        let (mut walk, mut seen, mut looked_at) = (KeyWalk { position, is_done: false }, 0, 0);
        let step =
            if self.layout.key_kind() == KeyKind::String { count } else { count.div_ceil(32) };
        while !walk.is_done && seen < count && looked_at < count.saturating_mul(10) {
            looked_at = step.saturating_add(looked_at);
            for key in walk.keys(self.ctx, self.layout, step)? {
                let mut cursor = self.visit(&key, (0, 1000), &mut seen, visit)?;
                while cursor != 0 {
                    cursor = self.visit(&key, (cursor, 1000), &mut seen, visit)?;
                }
            }
        }
        Ok(walk.position)
    }
}
