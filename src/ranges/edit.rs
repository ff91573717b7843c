//! Writes, in two steps so that a command that fails changes nothing.
//!
//! Planning reads every page that the write needs and encodes its successors; it alone can fail.
//! Committing stores them. A shard that would overflow is planned as a rebuild instead.

use std::cmp::Ordering;
use std::ops::Range;

use smallvec::SmallVec;

use super::Ranges;
use super::page::{self, Mark};
use super::pager::Pager;
use super::pages::{Fill, Pages};
use super::patch::{self, Patch};
use super::read::{pages_over, search};
use super::rebuild::Rebuild;
use super::record::{Members, Point, Record};
use super::shape::{FULL, is_sparse};
use super::shard::Shard;
use super::span::Span;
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

/// What a write will store. Only it holds shards open.
struct Plan<'s, S: Store> {
    pages: Pages,
    patches: SmallVec<[Patch; 2]>,
    /// In order, each with the first rank of its span.
    steps: SmallVec<[(u64, Step<'s, S>); 2]>,
}

enum Step<'s, S: Store> {
    Patch { shard: Shard<'s, S>, patches: Range<usize>, is_lighter: bool },
    Rebuild(Box<Rebuild>),
}

impl Ranges {
    /// Makes `edits`, which name distinct points. Those that leave must be there, the others not.
    /// `alongside` runs once nothing else can fail; if it does, the ranges stay as they are.
    #[inline]
    pub fn edit(
        &mut self,
        pager: &mut Pager<impl Store>,
        edits: &mut [Edit],
        alongside: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        edits.sort_unstable_by(|a, b| a.point.partial_cmp(&b.point).expect("no score is NaN"));
        let (mut plan, mut rest) = (Plan::new(), &*edits);
        while let Some(first) = rest.first() {
            let Some(located) = self.tree.find(first.point) else {
                let records: Vec<Record> = rest.iter().map(|edit| edit.point.into()).collect();
                plan.steps.push((0, Step::Rebuild(Box::new(Rebuild::first(&records, self.shape)))));
                break;
            };
            let own = 1 + rest[1..].partition_point(|edit| located.reaches(edit.point));
            self.plan_edits(&mut plan, pager, located, &rest[..own])?;
            rest = &rest[own..];
        }
        alongside()?;
        self.commit(pager, &mut plan);
        Ok(())
    }

    /// Removes the members at `ranks`, and appends them to `out`. `alongside` is as for `edit`, and
    /// sees `out`.
    #[inline]
    pub fn take(
        &mut self,
        pager: &mut Pager<impl Store>,
        ranks: Range<u64>,
        out: &mut Members,
        alongside: impl FnOnce(&Members) -> Result<()>,
    ) -> Result<()> {
        let mut plan = Plan::new();
        for located in self.spans_over(ranks.clone()) {
            let first = plan.patches.len();
            for (old, wanted) in pages_over(located, ranks.clone()) {
                let new = pager.read(located.span, old, |page| {
                    let (count, mark) =
                        (located.span.pages[old].count, Mark::after(page, wanted.start)?);
                    let mut splice = Splice::new(page, count, mark, &mut plan.pages);
                    for _ in wanted {
                        out.push_record(splice.skip()?);
                    }
                    splice.finish(Fill::Tight)
                })?;
                plan.patches.push(Patch { old, new });
            }
            self.add_step(&mut plan, pager, located, first, Fill::Tight)?;
        }
        alongside(out)?;
        self.commit(pager, &mut plan);
        Ok(())
    }

    #[inline]
    fn plan_edits<'s, S: Store>(
        &self,
        plan: &mut Plan<'s, S>,
        pager: &mut Pager<'s, S>,
        located: Located,
        mut edits: &[Edit],
    ) -> Result<()> {
        let (span, first) = (located.span, plan.patches.len());
        let (mut unvisited, mut fill) = (0, Fill::Even);
        while let Some(edit) = edits.first() {
            let patch = pager.shard(span)?.read(span, |pages| {
                let place = search(span, pages, edit.point, unvisited)?;
                let (old, next) = (place.page, span.pages.get(place.page + 1));
                let (page, count) = (span.page_in(pages, old), span.pages[old].count);
                if next.is_none() && place.mark.records == count && located.is_last() {
                    fill = Fill::Tight;
                }
                let mut splice = Splice::new(page, count, place.mark, &mut plan.pages);
                merge(&mut splice, &mut edits, |point| {
                    next.is_none_or(|next| span.lower.fence(point) < next.fence)
                })?;
                Some(Patch { old, new: splice.finish(fill)? })
            })?;
            unvisited = patch.old + 1;
            plan.patches.push(patch);
        }
        self.add_step(plan, pager, located, first, fill)
    }

    /// Plans the patches from `first` on, which belong to the span that `pager` read last.
    #[inline]
    fn add_step<'s, S: Store>(
        &self,
        plan: &mut Plan<'s, S>,
        pager: &mut Pager<'s, S>,
        located: Located,
        first: usize,
        fill: Fill,
    ) -> Result<()> {
        let shard = pager.close().expect("the shard of the patched pages");
        let (span, shape, patches) = (located.span, self.shape, &plan.patches[first..]);
        let (mut gained, mut lost, mut has_giant) = (0, 0, span.is_giant());
        for Patch { old, new } in patches {
            lost += shape.weight(span.pages[*old]);
            for page in new.clone().map(|page| plan.pages.get(page)) {
                (gained, has_giant) = (gained + shape.weight(page), has_giant || page.is_giant());
            }
        }
        let is_emptied = gained == 0 && patches.len() == span.pages.len();
        // Under a lowered `shard-bytes`, a span may be overweight already.
        let is_heavier = gained > lost || patches.iter().any(|patch| patch.new.len() > 1);
        let overflows = is_heavier && shape.total_weight(&span.pages) + gained - lost > FULL;
        let step = if has_giant || is_emptied || overflows {
            Step::Rebuild(Box::new(shard.read(span, |pages| {
                let records = patched_records(span, pages, patches, &plan.pages)?;
                Rebuild::new(&[located], &records, shape, fill)
            })?))
        } else {
            Step::Patch { shard, patches: first..plan.patches.len(), is_lighter: gained < lost }
        };
        plan.steps.push((located.start, step));
        Ok(())
    }

    #[inline]
    fn commit<'s, S: Store>(&mut self, pager: &Pager<'s, S>, plan: &mut Plan<'s, S>) {
        let mut untidy = SmallVec::<[u64; 2]>::new();
        let before = self.len();
        for (start, step) in plan.steps.drain(..) {
            let (start, mut is_untidy) = (start + self.len() - before, true);
            match step {
                Step::Patch { mut shard, patches, is_lighter } => self.tree.modify(start, |span| {
                    patch::apply(span, &mut shard, &plan.patches[patches], &plan.pages);
                    is_untidy = is_lighter || is_sparse(&span.pages);
                }),
                Step::Rebuild(rebuild) => self.replace(pager.shards, start, &rebuild),
            }
            if is_untidy {
                untidy.push(start);
            }
        }
        untidy.iter().for_each(|&rank| self.tidy(pager.shards, rank));
    }
}

impl<S: Store> Plan<'_, S> {
    #[inline]
    fn new() -> Self {
        Self { pages: Pages::default(), patches: SmallVec::new(), steps: SmallVec::new() }
    }
}

/// The records of a span with the bytes `old`, once `patches` are made.
fn patched_records<'a>(
    span: &Span,
    old: &'a [u8],
    patches: &[Patch],
    pages: &'a Pages,
) -> Option<Vec<Record<'a>>> {
    let (mut records, mut patches) =
        (Vec::with_capacity(span.len() as usize + 1), patches.iter().peekable());
    for (index, page) in span.pages.iter().enumerate() {
        match patches.next_if(|patch| patch.old == index) {
            Some(patch) => patch.new.clone().try_for_each(|new| {
                page::decode(
                    pages.bytes_of(new..new + 1),
                    pages.get(new).count.into(),
                    &mut records,
                )
            })?,
            None => page::decode(span.page_in(old, index), page.count.into(), &mut records)?,
        }
    }
    Some(records)
}

/// Applies and consumes the edits that belong to a page: the first, those that do not sort after its
/// records, and those that lie `is_within` its fences. `None` if a point that should leave is not
/// there, or one that should arrive is.
#[inline]
fn merge(
    splice: &mut Splice,
    edits: &mut &[Edit],
    is_within: impl Fn(Point) -> bool,
) -> Option<()> {
    let mut is_first = true;
    while let Some(edit) = edits.first() {
        let order = match splice.is_at_end() {
            true if !is_first && !is_within(edit.point) => break,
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
