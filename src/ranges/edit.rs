//! Writes, in two steps so that a command that fails changes nothing.
//!
//! Planning reads every page that the write needs and encodes its successors; it alone can fail.
//! Committing stores them. A shard that would overflow is planned as a rebuild instead.

use std::cmp::Ordering;
use std::ops::Range;

use smallvec::SmallVec;

use super::Ranges;
use super::page::{Bytes, Fill, Mark, Pages};
use super::read::{pages_over, search};
use super::rebuild::Rebuild;
use super::record::{Members, Point, Record};
use super::shape::FULL;
use super::shard::{Shard, Shards};
use super::span::Page;
use super::splice::Splice;
use super::tree::Located;
use crate::error::Result;
use crate::server::Store;

#[derive(Clone, Copy, Debug)]
pub struct Edit<'a> {
    pub point: Point<'a>,
    /// Whether the point arrives; otherwise it leaves.
    pub insert: bool,
}

/// A write that can no longer fail. Commit it before anything else changes the ranges.
#[must_use]
pub struct Plan<'s, S: Store> {
    shards: Shards<'s, S>,
    pages: Pages,
    /// In order, each with the first rank of its span.
    steps: SmallVec<[(u64, Step<'s, S>); 2]>,
}

enum Step<'s, S: Store> {
    Patch(Shard<'s, S>, Patches),
    Rebuild(Box<Rebuild>),
}

/// In order: the index of an old page, and the new pages that take its place.
type Patches = SmallVec<[(usize, Range<usize>); 2]>;

impl Ranges {
    /// Plans `edits`, which name distinct points. Those that leave must be there, the others not.
    #[inline]
    pub fn plan<'s, S: Store>(
        &self,
        shards: Shards<'s, S>,
        edits: &mut [Edit],
    ) -> Result<Plan<'s, S>> {
        edits.sort_unstable_by(|a, b| a.point.partial_cmp(&b.point).expect("no score is NaN"));
        let mut plan = Plan::new(shards);
        let mut rest = &*edits;
        while let Some(first) = rest.first() {
            let Some(located) = self.tree.find(first.point) else {
                let records: Vec<Record> = rest.iter().map(|edit| edit.point.into()).collect();
                let rebuild = Rebuild::first(&records, self.shape);
                plan.steps.push((0, Step::Rebuild(Box::new(rebuild))));
                break;
            };
            let own = 1 + rest[1..].partition_point(|edit| located.reaches(edit.point));
            self.plan_span(&mut plan, located, &rest[..own])?;
            rest = &rest[own..];
        }
        Ok(plan)
    }

    /// Plans the removal of the members at `ranks`, and appends them to `out`.
    #[inline]
    pub fn plan_removal<'s, S: Store>(
        &self,
        shards: Shards<'s, S>,
        ranks: Range<u64>,
        out: &mut Members,
    ) -> Result<Plan<'s, S>> {
        let mut plan = Plan::new(shards);
        let (mut bytes, mut spare) = (Bytes::new(), Bytes::new());
        for located in self.spans_over(ranks.clone()) {
            let shard = shards.open(located.span.shard, located.span.shape, true)?;
            let mut patches = Patches::new();
            for (index, wanted) in pages_over(located, ranks.clone()) {
                let page = located.span.pages[index];
                shard.load(page, &mut bytes)?;
                let mut cut_out = || {
                    let mut mark = Mark::default();
                    (0..wanted.start).try_for_each(|_| mark.step(&bytes).map(drop))?;
                    let mut splice = Splice::new(&bytes, page.count, mark, &mut spare);
                    for _ in wanted.clone() {
                        splice.skip()?.with_point(|point| out.push(point));
                    }
                    splice.finish(&mut plan.pages, self.shape, Fill::Tight)
                };
                patches.push((index, cut_out().ok_or_else(|| shard.fault())?));
            }
            self.add_step(&mut plan, located, shard, patches, Fill::Tight)?;
        }
        Ok(plan)
    }

    pub fn commit<S: Store>(&mut self, plan: &mut Plan<S>) {
        let mut lighter = SmallVec::<[u64; 2]>::new();
        let before = self.len();
        for (start, step) in plan.steps.drain(..) {
            let start = start + self.len() - before;
            let shrank = match step {
                Step::Patch(shard, patches) => self.patch(start, shard, &patches, &plan.pages),
                Step::Rebuild(rebuild) => {
                    self.replace(plan.shards, start, &rebuild);
                    true
                }
            };
            lighter.extend(shrank.then_some(start));
        }
        if !lighter.is_empty() {
            self.open_lowest_bound();
        }
        for rank in lighter {
            self.tidy(plan.shards, rank);
        }
    }

    fn plan_span<'s, S: Store>(
        &self,
        plan: &mut Plan<'s, S>,
        located: Located,
        mut edits: &[Edit],
    ) -> Result<()> {
        let shard = plan.shards.open(located.span.shard, located.span.shape, true)?;
        let pages = &located.span.pages;
        let (mut patches, mut fill) = (Patches::new(), Fill::Even);
        let (mut bytes, mut spare) = (Bytes::new(), Bytes::new());
        while let Some(first) = edits.first() {
            let unvisited = patches.last().map_or(0, |patch| patch.0 + 1);
            let place = search(&shard, located, first.point, unvisited, &mut bytes)?;
            let (page, is_last) = (pages[place.page], place.page + 1 == pages.len());
            if is_last && place.mark.records == page.count && located.next_score().is_none() {
                fill = Fill::Tight;
            }
            let mut splice = Splice::new(&bytes, page.count, place.mark, &mut spare);
            let new = merge(&mut splice, &mut edits, is_last)
                .and_then(|()| splice.finish(&mut plan.pages, self.shape, fill));
            patches.push((place.page, new.ok_or_else(|| shard.fault())?));
        }
        self.add_step(plan, located, shard, patches, fill)
    }

    fn add_step<'s, S: Store>(
        &self,
        plan: &mut Plan<'s, S>,
        located: Located,
        shard: Shard<'s, S>,
        patches: Patches,
        fill: Fill,
    ) -> Result<()> {
        let (old, shape) = (&located.span.pages, self.shape);
        let weigh = |new: &Range<usize>| {
            new.clone().map(|page| shape.weight(plan.pages.get(page, 0).0)).sum::<usize>()
        };
        let gained: usize = patches.iter().map(|(_, new)| weigh(new)).sum();
        let lost: usize = patches.iter().map(|&(index, _)| shape.weight(old[index])).sum();
        let is_emptied = gained == 0 && patches.len() == old.len();
        let overflows = gained > lost && shape.total_weight(old) + gained - lost > FULL;
        // The server never makes a hash compact again, so one with an oversized page is replaced.
        let is_reusable = located.span.shape == shape && !shape.is_oversized(old[0]);
        if is_reusable && !is_emptied && !overflows {
            plan.steps.push((located.start, Step::Patch(shard, patches)));
            return Ok(());
        }
        let (mut content, mut bytes) = (Pages::default(), Bytes::new());
        for (index, &page) in old.iter().enumerate() {
            if let Some((_, new)) = patches.iter().find(|patch| patch.0 == index) {
                for (page, bytes) in new.clone().map(|page| plan.pages.get(page, 0)) {
                    content.push(page.count, bytes);
                }
            } else {
                shard.load(page, &mut bytes)?;
                content.push(page.count, &bytes);
            }
        }
        let rebuild =
            Rebuild::new(&[located], &content, shape, fill).ok_or_else(|| shard.fault())?;
        plan.steps.push((located.start, Step::Rebuild(Box::new(rebuild))));
        Ok(())
    }

    /// Returns whether the span may now be worth repacking or merging.
    fn patch<S: Store>(
        &mut self,
        start: u64,
        mut shard: Shard<S>,
        patches: &Patches,
        pages: &Pages,
    ) -> bool {
        let (shape, mut shrank) = (self.shape, false);
        self.tree.modify(start, |span| {
            let (mut is_lighter, mut is_thinner) = (false, false);
            // Fields go before any come, so that the hash never passes its limit on the way.
            for (index, new) in patches {
                let old = span.pages[*index];
                let successor = new.clone().next().map(|page| pages.get(page, old.slot).0);
                shard.vacate(old, successor);
                let weight = successor.map_or(0, |page| shape.weight(page));
                is_lighter |= weight < shape.weight(old);
                is_thinner |= successor.is_some_and(|page| page.count < old.count);
            }
            let splits = patches.iter().any(|patch| patch.1.len() > 1);
            let mut taken = if splits { slots_kept(&span.pages, patches) } else { 0 };
            // From the back, so that indexes stay right; emptied pages first, so that there is room.
            let mut emptied = 0;
            for (index, _) in patches.iter().rev().filter(|patch| patch.1.is_empty()) {
                span.pages.remove(*index);
                emptied += 1;
            }
            for (index, new) in patches.iter().rev() {
                emptied -= usize::from(new.is_empty());
                for (nth, new) in new.clone().enumerate() {
                    let at = index - emptied + nth;
                    let slot =
                        if nth == 0 { span.pages[at].slot } else { taken.trailing_ones() as u8 };
                    let (page, bytes) = pages.get(new, slot);
                    shard.store(page, bytes);
                    taken |= 1 << slot;
                    if nth == 0 { span.pages[at] = page } else { span.pages.insert(at, page) }
                }
            }
            shrank = is_lighter || (is_thinner && shape.is_sparse(&span.pages));
        });
        shrank
    }
}

impl<'s, S: Store> Plan<'s, S> {
    fn new(shards: Shards<'s, S>) -> Self {
        let (pages, steps) = Default::default();
        Self { shards, pages, steps }
    }
}

/// A bit for each slot that holds a page after the patches too.
fn slots_kept(pages: &[Page], patches: &Patches) -> u32 {
    let all = pages.iter().fold(0, |mask, page| mask | 1 << page.slot);
    let emptied = patches.iter().filter(|patch| patch.1.is_empty());
    emptied.fold(all, |mask, patch| mask & !(1 << pages[patch.0].slot))
}

/// Applies and consumes the edits that belong to a page: the first, and those that do not sort after
/// its records, or all if it `is_last`. `None` if a point that should leave is not there, or one that
/// should arrive is.
fn merge(splice: &mut Splice, edits: &mut &[Edit], is_last: bool) -> Option<()> {
    let mut is_first = true;
    while let Some(edit) = edits.first() {
        let order = match splice.is_at_end() {
            true if !is_first && !is_last => break,
            true => Ordering::Greater,
            false => splice.peek()?.compare(edit.point),
        };
        match (order, edit.insert) {
            (Ordering::Less, _) => {
                let kept = splice.skip()?;
                splice.push(kept);
                continue;
            }
            (Ordering::Greater, true) => splice.push(edit.point.into()),
            (Ordering::Equal, false) => _ = splice.skip(),
            _ => return None,
        }
        (*edits, is_first) = (&edits[1..], false);
    }
    Some(())
}
