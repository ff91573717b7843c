//! What the header knows of one range shard: its lower bound and the list of its pages.

use arrayvec::ArrayVec;

use super::record::{Point, Record};
use super::shape::Shape;

/// The most pages in one shard. The server searches a listpack linearly, so more would be slower.
pub const MAX_PAGES: usize = 16;

/// The members from one lower bound up to the next, all in one shard.
#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub lower: Bound,
    pub shard: u32,
    /// The shape that the shard was made with, which says where its pages are cut into fields.
    pub shape: Shape,
    /// In the order of their members; never empty.
    pub pages: ArrayVec<Page, MAX_PAGES>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Bound {
    pub score: f64,
    pub member: Box<[u8]>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Page {
    /// Names the page's fields in the shard. Below [`MAX_PAGES`], and unique in the span.
    pub slot: u8,
    /// Members in the page; never zero.
    pub count: u8,
    /// Records before and after those, which were popped but are still stored.
    pub gone_before: u8,
    pub gone_after: u8,
    /// The stored length in bytes, or `u16::MAX` for anything longer.
    pub bytes: u16,
}

impl Span {
    pub fn len(&self) -> u64 {
        self.members_before(self.pages.len())
    }

    pub fn members_before(&self, page: usize) -> u64 {
        let counts = self.pages[..page].iter().map(|page| u64::from(page.count));
        counts.sum()
    }

    /// The page that holds the span's member number `offset`, or else the last.
    pub fn page_at(&self, offset: u64) -> usize {
        let mut end = 0;
        let index = self.pages.iter().position(|page| {
            end += u64::from(page.count);
            offset < end
        });
        index.unwrap_or(self.pages.len() - 1)
    }
}

impl Bound {
    /// The bound of the first span: nothing sorts before it.
    pub fn lowest() -> Self {
        Self { score: f64::NEG_INFINITY, member: Box::default() }
    }

    /// The shortest bound above `below` that is not above `above`, which must follow it.
    pub fn between(below: &Record, above: &Record) -> Self {
        let prefix = |low: &[u8], high: &[u8]| {
            let shared = low.iter().zip(high).take_while(|(a, b)| a == b).count();
            high.iter().take(shared + 1).copied().collect()
        };
        let member = if below.score == above.score {
            let (low, high) = (below.member, above.member);
            low.with_bytes(|low| high.with_bytes(|high| prefix(low, high)))
        } else {
            Box::default()
        };
        let score = above.score;
        Self { score, member }
    }

    pub fn point(&self) -> Point<'_> {
        Point { score: self.score, member: &self.member }
    }
}

impl Page {
    pub fn new(slot: u8, count: u8, bytes: usize) -> Self {
        let bytes = bytes.try_into().unwrap_or(u16::MAX);
        Self { slot, count, gone_before: 0, gone_after: 0, bytes }
    }

    /// The number that names the hash field with the page's piece number `piece`.
    pub fn field(self, piece: usize) -> usize {
        piece * MAX_PAGES + usize::from(self.slot)
    }
}
