//! The ranges' part of a saved header. Loading accepts only what is safe to work with.

use super::Ranges;
use super::fence::Fence;
use super::numbers::Numbers;
use super::span::{Bound, Page, Span};
use crate::codec::wire::{Reader, write_bytes, write_varint};
use crate::table::Limits;

impl Ranges {
    pub fn save(&self, out: &mut Vec<u8>) {
        write_varint(self.shard_count() as u64, out);
        for located in self.spans_over(0..self.len()) {
            let Span { lower, shard, pages } = located.span;
            // The low bytes of a round score are zero, and a varint drops high ones.
            write_varint(lower.score.to_bits().swap_bytes(), out);
            write_bytes(&lower.member, out);
            write_varint(*shard, out);
            write_varint(pages.len() as u64, out);
            for page in pages {
                out.push(page.count);
                write_varint(page.bytes, out);
                out.extend_from_slice(&page.fence.0.to_le_bytes());
            }
        }
        write_varint(self.numbers.free().len() as u64, out);
        for &number in self.numbers.free() {
            write_varint(number, out);
        }
    }

    pub fn load(reader: &mut Reader, limits: Limits) -> Option<Self> {
        let mut ranges = Self::new(limits);
        let spans = reader.list(load_span)?;
        let bounds = spans.iter().skip(1).map(|span| span.lower.point());
        let ordered = bounds.is_sorted_by(|low, high| low < high);
        let used = spans.iter().map(|span| span.shard).collect();
        ranges.numbers =
            Numbers::restore(used, reader.list(Reader::varint)?).filter(|_| ordered)?;
        for span in spans {
            ranges.tree.insert(ranges.len(), span);
        }
        Some(ranges)
    }
}

fn load_span(reader: &mut Reader) -> Option<Span> {
    let score = f64::from_bits(reader.varint::<u64>()?.swap_bytes());
    let score = Some(score).filter(|score| !score.is_nan())?;
    let member = reader.bytes()?.into();
    let mut span =
        Span { lower: Bound { score, member }, shard: reader.varint()?, pages: Default::default() };
    for _ in 0..reader.varint::<u8>()? {
        let (count, bytes) = (reader.byte()?, reader.varint()?);
        let fence = Fence(u32::from_le_bytes(reader.array()?));
        span.pages.try_push(Page { count, bytes, fence }).ok()?;
    }
    let is_sound = |page: &Page| {
        (1..=page.bytes).contains(&page.count.into()) && (!page.is_giant() || span.pages.len() == 1)
    };
    (!span.pages.is_empty() && span.pages.iter().all(is_sound)).then_some(span)
}
