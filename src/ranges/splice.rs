//! Changing a page without encoding all of it again: the records before the first change, and
//! those after the one that follows the last change, keep their bytes.

use std::ops::Range;

use super::page::{self, Mark};
use super::pages::{Fill, Pages};
use super::record::Record;

/// Walks an old page, and writes its successor. Methods give `None` if the old page is damaged.
pub struct Splice<'a> {
    old: &'a [u8],
    old_count: u8,
    mark: Mark,
    new: &'a mut Pages,
    count: usize,
    last_score: f64,
}

impl<'a> Splice<'a> {
    /// Starts at `mark`, with all records before it kept.
    #[inline]
    pub fn new(old: &'a [u8], old_count: u8, mark: Mark, new: &'a mut Pages) -> Self {
        new.bytes.extend_from_slice(&old[..mark.offset]);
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
        page::encode(&mut self.new.bytes, self.last_score, &record);
        (self.count, self.last_score) = (self.count + 1, record.score);
    }

    /// Keeps the remaining records, and returns the indexes of the new pages: none, one or several.
    #[inline]
    pub fn finish(mut self, fill: Fill) -> Option<Range<usize>> {
        if !self.is_at_end() {
            let next = self.skip()?;
            self.push(next);
        }
        self.new.bytes.extend_from_slice(&self.old[self.mark.offset..]);
        self.new.finish(self.count + usize::from(self.old_count - self.mark.records), fill)
    }
}
