//! One open range shard: reads and writes its pages, piece by piece.

use super::page::{self, Bytes};
use super::shape::Shape;
use super::span::Page;
use crate::error::{Error, Quoted, Result};
use crate::server::{HashKey, KeyKind, Store};
use crate::table::{Series, ShardId, Stem};

/// Where the range shards of one sorted set are.
pub struct Shards<'s, S> {
    pub store: &'s S,
    pub stem: &'s Stem,
}

pub struct Shard<'s, S: Store> {
    shards: Shards<'s, S>,
    number: u32,
    hash: S::Key<'s>,
    shape: Shape,
}

impl<S> Clone for Shards<'_, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S> Copy for Shards<'_, S> {}

impl<'s, S: Store> Shards<'s, S> {
    pub(super) fn open(self, number: u32, shape: Shape, writable: bool) -> Result<Shard<'s, S>> {
        let hash = self.store.shard(&self.name(number), KeyKind::Hash, writable);
        let hash = hash.ok_or_else(|| self.damaged(number))?;
        Ok(Shard { shards: self, number, hash, shape })
    }

    /// Deletes the shard, whatever type its key has.
    pub(super) fn delete(self, number: u32) {
        self.store.delete(&self.name(number));
    }

    pub(super) fn damaged(self, number: u32) -> Error {
        Error::DamagedShard(Quoted::new(&self.name(number)))
    }

    fn name(self, number: u32) -> crate::codec::Bytes {
        self.stem.shard(shard_id(number))
    }
}

pub fn shard_id(index: u32) -> ShardId {
    let series = Series::Range;
    ShardId { series, index }
}

impl<S: Store> Shard<'_, S> {
    pub fn fields(&self) -> usize {
        self.hash.len()
    }

    /// Replaces `out` with the records of the members of `page`.
    #[inline]
    pub fn load(&self, page: Page, out: &mut Bytes) -> Result<()> {
        self.load_stored(page, out)?;
        if page.gone_before > 0 || page.gone_after > 0 {
            *out = page::members_only(out, page).ok_or_else(|| self.fault())?;
        }
        Ok(())
    }

    /// As `load`, with the records of popped members too.
    pub fn load_stored(&self, page: Page, out: &mut Bytes) -> Result<()> {
        out.clear();
        for piece in 0..self.shape.pieces(page) {
            let piece = with_field(page, piece, |field| self.hash.get(field));
            out.extend_from_slice(&piece.ok_or_else(|| self.fault())?);
        }
        let whole = Page::new(page.slot, page.count, out.len()).bytes == page.bytes;
        whole.then_some(()).ok_or_else(|| self.fault())
    }

    pub fn store(&mut self, page: Page, bytes: &[u8]) {
        for (piece, bytes) in bytes.chunks(self.shape.piece_bytes(page)).enumerate() {
            with_field(page, piece, |field| self.hash.set(field, Some(bytes)));
        }
    }

    /// Removes the fields of `page` that storing `successor` in its slot will not overwrite.
    pub fn vacate(&mut self, page: Page, successor: Option<Page>) {
        let kept = successor.map_or(0, |successor| self.shape.pieces(successor));
        for piece in kept..self.shape.pieces(page) {
            with_field(page, piece, |field| self.hash.set(field, None));
        }
    }

    /// The error for a shard that does not hold what the header says.
    #[cold]
    pub fn fault(&self) -> Error {
        match self.fields() {
            0 => Error::MissingShard(Quoted::new(&self.shards.name(self.number))),
            _ => self.shards.damaged(self.number),
        }
    }
}

/// A field's name is a small decimal, which a listpack stores and compares as a number.
fn with_field<R>(page: Page, piece: usize, visit: impl FnOnce(&[u8]) -> R) -> R {
    visit(itoa::Buffer::new().format(page.field(piece)).as_bytes())
}
