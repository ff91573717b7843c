//! Reads pages for the length of one command. The last shard stays open, since finding the two ends
//! of a range and then taking its members mostly meets one shard three times.

use super::shard::{Shard, Shards};
use super::span::Span;
use crate::error::Result;
use crate::server::Store;
use crate::table::Stem;

/// It must be closed before the ranges change, which planning a write does.
pub struct Pager<'s, S: Store> {
    pub(super) shards: Shards<'s, S>,
    writable: bool,
    open: Option<Shard<'s, S>>,
}

impl<'s, S: Store> Pager<'s, S> {
    #[inline]
    pub fn new(store: &'s S, stem: &'s Stem, writable: bool) -> Self {
        Self { shards: Shards { store, stem }, writable, open: None }
    }

    #[inline]
    pub(super) fn shard(&mut self, span: &Span) -> Result<&Shard<'s, S>> {
        self.open.take_if(|shard| shard.number() != span.shard);
        Ok(match &mut self.open {
            Some(shard) => shard,
            closed => closed.insert(self.shards.open(span.shard, self.writable)?),
        })
    }

    /// Passes the bytes of one page to `look`, which gives `None` if they are unsound.
    #[inline]
    pub(super) fn read<R>(
        &mut self,
        span: &Span,
        page: usize,
        look: impl FnOnce(&[u8]) -> Option<R>,
    ) -> Result<R> {
        self.shard(span)?.read(span, |pages| look(span.page_in(pages, page)))
    }

    /// Gives up the last shard, if it is still open.
    #[inline]
    pub(super) fn close(&mut self) -> Option<Shard<'s, S>> {
        self.open.take()
    }
}
