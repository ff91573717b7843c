//! Changing a page without encoding all of it again: the records before the first change, and
//! those after the one that follows the last change, keep their bytes.

use std::ops::Range;

use super::page::{self, Bytes, Fill, Mark, Pages};
use super::record::Record;
use super::shape::Shape;

/// Walks an old page, and writes its successor. Methods give `None` if the old page is damaged.
pub struct Splice<'a> {
    old: &'a [u8],
    old_count: u8,
    mark: Mark,
    new: &'a mut Bytes,
    count: usize,
    last_score: f64,
}

impl<'a> Splice<'a> {
    /// Starts at `mark`, with all records before it kept. `new` is room to work in.
    #[inline]
    pub fn new(old: &'a [u8], old_count: u8, mark: Mark, new: &'a mut Bytes) -> Self {
        new.clear();
        new.extend_from_slice(&old[..mark.offset]);
        Self { old, old_count, mark, new, count: mark.records.into(), last_score: mark.score }
    }

    pub fn is_at_end(&self) -> bool {
        self.mark.records == self.old_count
    }

    /// The next old record, which is not passed yet.
    #[inline]
    pub fn peek(&self) -> Option<Record<'a>> {
        { self.mark }.step(self.old)
    }

    /// Passes the next old record, leaving it out of the new page.
    #[inline]
    pub fn skip(&mut self) -> Option<Record<'a>> {
        self.mark.step(self.old)
    }

    #[inline]
    pub fn push(&mut self, record: Record) {
        page::encode(self.new, self.last_score, &record);
        (self.count, self.last_score) = (self.count + 1, record.score);
    }

    /// Keeps the remaining records, and adds the result to `pages`: none, one or several.
    #[inline]
    pub fn finish(mut self, pages: &mut Pages, shape: Shape, fill: Fill) -> Option<Range<usize>> {
        if !self.is_at_end() {
            let next = self.skip()?;
            self.push(next);
        }
        self.new.extend_from_slice(&self.old[self.mark.offset..]);
        let count = self.count + usize::from(self.old_count - self.mark.records);
        match u8::try_from(count) {
            Ok(count @ 1..) if shape.still_fits(self.old.len(), self.new.len()) => {
                pages.push(count, self.new);
                Some(pages.len() - 1..pages.len())
            }
            _ => {
                let mut records = Vec::with_capacity(count);
                page::decode(self.new, count, &mut records)?;
                Some(pages.write(&records, shape, fill))
            }
        }
    }
}
