//! What the header knows of one range shard: its lower bound and the list of its pages.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::fence::Fence;
use super::page::{self, Mark};
use super::pages::Pages;
use super::record::{Point, Record};

/// The most pages in one shard. A write moves the bytes of all that follow its own.
pub const MAX_PAGES: usize = 16;

/// The members from one lower bound up to the next, all in one shard.
#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    /// The origin of its fences. To the first span it is only that: any lower point belongs there.
    pub lower: Bound,
    pub shard: u32,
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
    /// Members in the page; never zero.
    pub count: u8,
    /// The stored length in bytes, or `u16::MAX` for a *giant*, which has any length and a whole
    /// string to itself.
    pub bytes: u16,
    /// No record of this page has a lower fence, and none of the page before a higher one. It means
    /// nothing for a span's first page.
    pub fence: Fence,
}

impl Span {
    pub fn len(&self) -> u64 {
        self.members_before(self.pages.len())
    }

    pub fn members_before(&self, page: usize) -> u64 {
        let counts = self.pages[..page].iter().map(|page| u64::from(page.count));
        counts.sum()
    }

    #[inline]
    pub fn bytes_before(&self, page: usize) -> usize {
        self.pages[..page].iter().map(|page| usize::from(page.bytes)).sum()
    }

    #[inline]
    pub fn is_giant(&self) -> bool {
        self.pages[0].is_giant()
    }

    /// The pages in the shard's string, and the padding after them.
    #[inline]
    pub fn split<'a>(&self, string: &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
        let used = if self.is_giant() { string.len() } else { self.bytes_before(self.pages.len()) };
        string.split_at_checked(used)
    }

    /// Where a page that is no giant lies in the string.
    #[inline]
    pub fn place(&self, page: usize) -> Range<usize> {
        let start = self.bytes_before(page);
        start..start + usize::from(self.pages[page].bytes)
    }

    /// One page, out of the bytes of all.
    #[inline]
    pub fn page_in<'a>(&self, pages: &'a [u8], page: usize) -> &'a [u8] {
        if self.is_giant() { pages } else { &pages[self.place(page)] }
    }

    /// Appends the records in the bytes of all pages to `out`. `None` if they are not well formed.
    pub fn decode<'a>(&self, pages: &'a [u8], out: &mut Vec<Record<'a>>) -> Option<()> {
        out.reserve(self.len() as usize);
        let mut counts = self.pages.iter().map(|page| page.count.into()).enumerate();
        counts.try_for_each(|(index, count)| page::decode(self.page_in(pages, index), count, out))
    }

    /// The pages from `first` on that `point` may belong to: mostly one, and never none.
    #[inline]
    pub fn pages_for(&self, point: Point, first: usize) -> Range<usize> {
        let fence = self.lower.fence(point);
        let low = first + self.pages[first + 1..].iter().filter(|it| it.fence < fence).count();
        low..low + 1 + self.pages[low + 1..].iter().take_while(|it| it.fence == fence).count()
    }
}

impl Bound {
    /// What stands in for the bound of a first span that starts with `record`.
    pub fn near(record: &Record) -> Self {
        const MOST_BYTES: usize = 64;
        let member = record.member.with_bytes(|bytes| bytes[..bytes.len().min(MOST_BYTES)].into());
        Self { score: record.score, member }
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

    #[inline]
    pub fn fence(&self, point: Point) -> Fence {
        Fence::of(point, self.point())
    }

    /// A new page, with the fence of its first record.
    pub fn fenced(&self, pages: &Pages, index: usize) -> Page {
        let first = Mark::default().step(pages.bytes_of(index..index + 1));
        let fence = first.map(|record| record.with_point(|point| self.fence(point)));
        Page { fence: fence.unwrap_or_default(), ..pages.get(index) }
    }
}

impl Page {
    #[inline]
    pub fn new(count: u8, bytes: usize) -> Self {
        Self { count, bytes: bytes.try_into().unwrap_or(u16::MAX), fence: Fence::default() }
    }

    #[inline]
    pub fn is_giant(self) -> bool {
        self.bytes == u16::MAX
    }
}
