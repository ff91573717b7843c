//! One open range shard: a string of its pages in order, then zeroes for them to grow into.

use super::span::Span;
use crate::codec::Bytes;
use crate::error::{Error, Quoted, Result};
use crate::server::{KeyKind, Store, StringKey, string_capacity};
use crate::table::{Series, ShardId, Stem};

/// Where the range shards of one sorted set are.
pub struct Shards<'s, S> {
    pub store: &'s S,
    pub stem: &'s Stem,
}

pub struct Shard<'s, S: Store> {
    shards: Shards<'s, S>,
    number: u32,
    key: S::Key<'s>,
}

impl<S> Clone for Shards<'_, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S> Copy for Shards<'_, S> {}

impl<'s, S: Store> Shards<'s, S> {
    #[inline]
    pub(super) fn open(self, number: u32, writable: bool) -> Result<Shard<'s, S>> {
        let key = self.store.shard(&self.name(number), KeyKind::String, writable);
        Ok(Shard { shards: self, number, key: key.ok_or_else(|| self.damaged(number))? })
    }

    /// Makes the shard of `span` from its pages, in place of any key with that name.
    pub(super) fn create(self, span: &Span, pages: &[u8]) {
        self.delete(span.shard);
        let mut string = pages.to_vec();
        if !span.is_giant() {
            string.resize(string_capacity(pages.len()), 0);
        }
        self.open(span.shard, true).expect("an absent key opens").key.replace(&string);
    }

    /// Deletes the shard, whatever type its key has.
    pub(super) fn delete(self, number: u32) {
        self.store.delete(&self.name(number));
    }

    #[cold]
    pub(super) fn damaged(self, number: u32) -> Error {
        Error::DamagedShard(Quoted::new(&self.name(number)))
    }

    #[inline]
    fn name(self, number: u32) -> Bytes {
        self.stem.shard(shard_id(number))
    }
}

pub fn shard_id(index: u32) -> ShardId {
    ShardId { series: Series::Range, index }
}

impl<S: Store> Shard<'_, S> {
    pub fn number(&self) -> u32 {
        self.number
    }

    /// Passes the bytes of all pages to `look`, which gives `None` if they are unsound.
    #[inline]
    pub fn read<R>(&self, span: &Span, look: impl FnOnce(&[u8]) -> Option<R>) -> Result<R> {
        let seen = self.key.read(|string| look(span.split(string)?.0));
        seen.ok_or_else(|| self.fault())
    }

    /// Whether what follows the pages is as a write leaves it.
    pub fn is_padded(&self, span: &Span) -> bool {
        self.key.read(|string| {
            let is_sized = span.is_giant() || string.len() == string_capacity(string.len());
            is_sized
                && span.split(string).is_some_and(|(_, rest)| rest.iter().all(|&byte| byte == 0))
        })
    }

    /// Lets `change` work on the string. Its pages then take `bytes`, and up to `room` meanwhile.
    #[inline]
    pub fn edit(&mut self, bytes: usize, room: usize, mut change: impl FnMut(&mut [u8])) {
        // The margin keeps a member that comes and goes from copying the string each time.
        let lengths = room..=string_capacity(bytes + bytes / 8);
        let copy = self.key.edit(|string| match lengths.contains(&string.len()) {
            true => {
                change(string);
                None
            }
            false => Some(string.to_vec()),
        });
        if let Some(mut copy) = copy {
            copy.resize(copy.len().max(room), 0);
            change(&mut copy);
            copy.resize(string_capacity(bytes), 0);
            self.key.replace(&copy);
        }
    }

    /// The error for a shard that does not hold what the header says.
    #[cold]
    fn fault(&self) -> Error {
        match self.key.read(<[u8]>::is_empty) {
            true => Error::MissingShard(Quoted::new(&self.shards.name(self.number))),
            false => self.shards.damaged(self.number),
        }
    }
}
