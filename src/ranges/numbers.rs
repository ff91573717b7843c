//! Hands out range shard numbers, lowest first, so that all lie below a small limit.

use std::collections::BTreeSet;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Numbers {
    /// Every number in use is below this, and the one just below it is in use.
    limit: u32,
    /// The numbers below `limit` that are not in use.
    free: BTreeSet<u32>,
}

impl Numbers {
    /// `None` unless `used` and `free` together are each number from 0 up, once.
    pub fn restore(mut used: Vec<u32>, free: Vec<u32>) -> Option<Self> {
        let limit = used.iter().max().map_or(Some(0), |top| top.checked_add(1))?;
        used.extend(&free);
        used.sort_unstable();
        let free = free.into_iter().collect();
        used.into_iter().eq(0..limit).then_some(Self { limit, free })
    }

    pub fn limit(&self) -> u32 {
        self.limit
    }

    pub fn free(&self) -> &BTreeSet<u32> {
        &self.free
    }

    pub fn take(&mut self) -> u32 {
        self.free.pop_first().unwrap_or_else(|| {
            self.limit += 1;
            self.limit - 1
        })
    }

    pub fn release(&mut self, number: u32) {
        self.free.insert(number);
        while self.limit > 0 && self.free.remove(&(self.limit - 1)) {
            self.limit -= 1;
        }
    }
}
