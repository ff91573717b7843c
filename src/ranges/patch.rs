//! Putting new pages in the place of old ones, in a shard's string and in its span.

use std::ops::Range;

use super::pages::Pages;
use super::shard::Shard;
use super::span::{Page, Span};
use crate::server::Store;

/// The index of an old page, and the new pages that take its place.
pub struct Patch {
    pub old: usize,
    pub new: Range<usize>,
}

/// `patches` are in order, involve no giant, and leave at least one page and no more than fit.
#[inline]
pub fn apply(span: &mut Span, shard: &mut Shard<impl Store>, patches: &[Patch], pages: &Pages) {
    let before = span.bytes_before(span.pages.len());
    let (mut after, mut room) = (before, before);
    for patch in patches {
        let (old, new) = (span.pages[patch.old].bytes.into(), pages.bytes_of(patch.new.clone()));
        (after, room) = (after + new.len() - old, room + new.len().saturating_sub(old));
    }
    shard.edit(after, room, |string| {
        let mut end = before;
        // From the back, so that the pages before a patch still lie where the span says.
        for patch in patches.iter().rev() {
            let (old, new) = (span.place(patch.old), pages.bytes_of(patch.new.clone()));
            string.copy_within(old.end..end, old.start + new.len());
            string[old.start..][..new.len()].copy_from_slice(new);
            let moved = end + new.len() - old.len();
            if moved < end {
                string[moved..end].fill(0);
            }
            end = moved;
        }
    });

    if patches.iter().all(|patch| patch.new.len() == 1) {
        for Patch { old, new } in patches {
            span.pages[*old] = Page { fence: span.pages[*old].fence, ..pages.get(new.start) };
        }
    } else {
        relist(span, patches, pages);
    }
}

/// The first of a page's successors keeps its fence.
fn relist(span: &mut Span, patches: &[Patch], pages: &Pages) {
    let mut patches = patches.iter().peekable();
    for (index, old) in span.pages.take().into_iter().enumerate() {
        let Some(Patch { new, .. }) = patches.next_if(|patch| patch.old == index) else {
            span.pages.push(old);
            continue;
        };
        for page in new.clone() {
            let successor = span.lower.fenced(pages, page);
            span.pages.push(if page == new.start {
                Page { fence: old.fence, ..successor }
            } else {
                successor
            });
        }
    }
}
