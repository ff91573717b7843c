//! New pages, one after the other as a shard holds them.

use std::ops::Range;

use smallvec::SmallVec;

use super::page::{self, Bytes};
use super::record::Record;
use super::shape::fits_page;
use super::span::Page;

/// How full to make new pages and shards.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fill {
    /// Leave room everywhere: members arrive in no particular order.
    Even,
    /// Fill each before starting the next: members arrive at the end, or are leaving.
    Tight,
}

#[derive(Default)]
pub struct Pages {
    /// The pages, and then the one that is being written.
    pub bytes: Bytes,
    /// Each page's record count, and where it ends in `bytes`.
    ends: SmallVec<[(u8, usize); 2]>,
}

impl Pages {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// The page, without its fence.
    #[inline]
    pub fn get(&self, index: usize) -> Page {
        Page::new(self.ends[index].0, self.bytes_of(index..index + 1).len())
    }

    #[inline]
    pub fn bytes_of(&self, pages: Range<usize>) -> &[u8] {
        &self.bytes[self.start_of(pages.start)..self.start_of(pages.end)]
    }

    /// Makes pages of the `count` records that were appended to `bytes`, and returns their indexes:
    /// none, one or several. `None` if the records turn out to be unsound.
    #[inline]
    pub fn finish(&mut self, count: usize, fill: Fill) -> Option<Range<usize>> {
        let (first, start) = (self.len(), self.start_of(self.len()));
        let len = self.bytes.len() - start;
        // Damage can leave fewer bytes than records, and a header that said so would not load.
        if (1..=len).contains(&count) && fits_page(count, len) {
            self.ends.push((count as u8, self.bytes.len()));
            return Some(first..first + 1);
        }
        let (bytes, mut records) = (self.bytes[start..].to_vec(), Vec::with_capacity(count));
        self.bytes.truncate(start);
        page::decode(&bytes, count, &mut records)?;
        Some(self.write(&records, fill))
    }

    /// Adds pages that hold `records`, and returns their indexes.
    pub fn write(&mut self, records: &[Record], fill: Fill) -> Range<usize> {
        let first = self.len();
        self.write_up_to(records, usize::MAX);
        let needed = self.len() - first;
        if needed > 1 && fill == Fill::Even {
            self.bytes.truncate(self.start_of(first));
            self.ends.truncate(first);
            self.write_up_to(records, records.len().div_ceil(needed + needed / 4));
        }
        first..self.len()
    }

    fn write_up_to(&mut self, mut records: &[Record], most: usize) {
        while !records.is_empty() {
            let start = self.bytes.len();
            let (mut count, mut last) = (0, 0.0);
            for record in records.iter().take(most) {
                let end = self.bytes.len();
                page::encode(&mut self.bytes, last, record);
                if !fits_page(count + 1, self.bytes.len() - start) {
                    self.bytes.truncate(end);
                    break;
                }
                (count, last) = (count + 1, record.score);
            }
            self.ends.push((count as u8, self.bytes.len()));
            records = &records[count..];
        }
    }

    #[inline]
    fn start_of(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |before| self.ends[before].1)
    }
}
