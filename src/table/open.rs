//! The shards that one command has open, so that a command with many fields opens each once.

use super::ShardId;
use super::shard::OpenKey;
use crate::server::ShardKey;

/// With more than this many, all are closed.
pub const MOST_OPEN: usize = 256;

/// Most commands open one shard of each directory, and those cost no allocation.
pub struct OpenShards<K: ShardKey> {
    first: [Option<(ShardId, OpenKey<K>)>; 2],
    more: Option<Box<More<K>>>,
}

struct More<K: ShardKey> {
    /// A bit for the low bits of each index in `ids`, which spares most searches.
    bits: [u64; 16],
    ids: Vec<u64>,
    keys: Vec<OpenKey<K>>,
}

fn bit(id: ShardId) -> (usize, u64) {
    (id.index as usize / 64 % 16, 1 << (id.index % 64))
}

impl<K: ShardKey> OpenShards<K> {
    #[inline]
    pub fn new() -> Self {
        Self { first: [None, None], more: None }
    }

    /// Where this shard is, if it is open.
    #[inline(always)]
    pub fn slot(&self, id: ShardId) -> Option<usize> {
        let is_it = |open: &Option<(ShardId, _)>| open.as_ref().is_some_and(|open| open.0 == id);
        self.first.iter().position(is_it).or_else(|| {
            let (word, bit) = bit(id);
            let more = self.more.as_deref().filter(|more| more.bits[word] & bit != 0)?;
            Some(self.first.len() + more.ids.iter().rposition(|&open| open == id.to_bits())?)
        })
    }

    #[inline(always)]
    pub fn get(&mut self, slot: usize) -> &mut OpenKey<K> {
        let open = match slot.checked_sub(self.first.len()) {
            None => self.first[slot].as_mut().map(|open| &mut open.1),
            Some(index) => self.more.as_mut().map(|more| &mut more.keys[index]),
        };
        open.expect("the slot of an open shard")
    }

    /// Sees to it that this many more can be opened without closing any.
    pub fn make_room(&mut self, shards: usize) {
        if self
            .more
            .as_ref()
            .is_some_and(|more| self.first.len() + more.keys.len() + shards > MOST_OPEN)
        {
            self.close_all();
        }
    }

    /// Returns its slot.
    #[inline(always)]
    pub fn add(&mut self, id: ShardId, key: K) -> usize {
        match self.first.iter().position(Option::is_none) {
            Some(slot) => {
                self.first[slot].get_or_insert((id, OpenKey::new(key)));
                slot
            }
            None => self.add_more(id, key),
        }
    }

    #[inline]
    fn add_more(&mut self, id: ShardId, key: K) -> usize {
        self.make_room(1);
        if self.first[0].is_none() {
            return self.add(id, key);
        }
        let more = self.more.get_or_insert_with(|| {
            let (ids, keys) =
                (Vec::with_capacity(MOST_OPEN / 2), Vec::with_capacity(MOST_OPEN / 2));
            Box::new(More { bits: [0; 16], ids, keys })
        });
        let (word, bit) = bit(id);
        more.bits[word] |= bit;
        more.ids.push(id.to_bits());
        more.keys.push(OpenKey::new(key));
        self.first.len() + more.keys.len() - 1
    }

    pub fn close_all(&mut self) {
        self.first = [None, None];
        if let Some(more) = &mut self.more {
            more.bits = [0; 16];
            more.ids.clear();
            more.keys.clear();
        }
    }
}
