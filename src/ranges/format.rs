//! The ranges' part of a saved header. Loading accepts only what is safe to work with.

use super::Ranges;
use super::numbers::Numbers;
use super::shape::{FULL, Shape};
use super::span::{Bound, MAX_PAGES, Page, Span};
use crate::codec::wire::{Reader, write_bytes, write_varint};
use crate::table::Limits;

impl Ranges {
    pub fn save(&self, out: &mut Vec<u8>) {
        write_varint(self.shard_count() as u64, out);
        for located in self.spans_over(0..self.len()) {
            let Span { lower, shard, shape, pages } = located.span;
            // The low bytes of a round score are zero, and a varint drops high ones.
            write_varint(lower.score.to_bits().swap_bytes(), out);
            write_bytes(&lower.member, out);
            write_varint(*shard, out);
            shape.save(out);
            write_varint(pages.len() as u64, out);
            for page in pages {
                out.extend_from_slice(&[page.slot, page.count, page.gone_before, page.gone_after]);
                write_varint(page.bytes, out);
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
        let ordered = spans.first().is_none_or(|first| first.lower == Bound::lowest())
            && spans.is_sorted_by(|low, high| low.lower.point() < high.lower.point());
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
    let member = reader.bytes()?.into();
    let mut span = Span {
        lower: Bound { score, member },
        shard: reader.varint()?,
        shape: Shape::load(reader)?,
        pages: Default::default(),
    };
    for _ in 0..reader.varint::<u8>()? {
        let ([slot, count, gone_before, gone_after], bytes) = (reader.array()?, reader.varint()?);
        let free = usize::from(slot) < MAX_PAGES && span.pages.iter().all(|it| it.slot != slot);
        let records = count.checked_add(gone_before)?.checked_add(gone_after)?;
        if !free || count == 0 || bytes < records.into() {
            return None;
        }
        span.pages.try_push(Page { slot, count, gone_before, gone_after, bytes }).ok()?;
    }
    (1..=FULL).contains(&span.shape.total_weight(&span.pages)).then_some(span)
}
