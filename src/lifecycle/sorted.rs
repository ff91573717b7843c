//! Opening a sorted set for a command.

use super::{Effects, Opening, eviction, inspect, modify, warmth};
use crate::collections::{Body, Header, Kind, Ranking};
use crate::error::{Error, Result};
use crate::server::{Ctx, Str};

/// Runs `work` on the sorted set in `header`. `None` if eviction has taken it.
#[inline]
fn with_set<R>(
    ctx: &Ctx,
    key: &Str,
    header: &mut Header,
    (writable, effects): (bool, &mut Effects),
    work: impl FnOnce(&mut dyn Ranking, &mut Effects) -> Result<R>,
) -> Result<Option<R>> {
    if ctx.may_evict() {
        warmth::share(ctx, key, header);
    }
    match &mut header.body {
        Body::SortedSet(set) if set.is_lost => Ok(None),
        Body::SortedSet(set) if set.needs_repair() => Err(Error::Unrepaired),
        Body::SortedSet(_) if header.link.is_some() => {
            let caller = ctx.caller();
            let mut opening = Opening::new(ctx, key, &caller, writable);
            let result = opening.ranking(header, |set| work(set, effects));
            opening.commit(header, effects);
            result.map(Some)
        }
        Body::SortedSet(set) => work(&mut set.open(ctx, &header.stem, writable), effects).map(Some),
        _ => Err(Error::WrongType),
    }
}

/// Runs `look` on the sorted set under `key`. A missing key gives the default result.
#[inline]
pub fn read_sorted<R: Default>(
    ctx: &Ctx,
    key: &Str,
    look: impl FnOnce(&mut dyn Ranking) -> Result<R>,
) -> Result<R> {
    inspect(ctx, key, |header| match header {
        Some(header) => {
            with_set(ctx, key, header, (false, &mut Effects::default()), |set, _| look(set))
                .map(Option::unwrap_or_default)
        }
        None => Ok(R::default()),
    })
}

/// Runs `change` on the sorted set under `key`. A missing key comes into being with `creates`,
/// and otherwise gives the default result.
#[inline]
pub fn write_sorted<R: Default>(
    ctx: &Ctx,
    key: &Str,
    creates: bool,
    mut change: impl FnMut(&mut dyn Ranking, &mut Effects) -> Result<R>,
) -> Result<R> {
    loop {
        let done = modify(ctx, key, creates.then_some(Kind::SortedSet), |header, effects| {
            let Some(header) = header else {
                return Ok(Some(R::default()));
            };
            let done = with_set(ctx, key, header, (true, effects), &mut change)?;
            // What is left of an evicted set goes first, in a write of its own.
            eviction::remove_if_empty(done.is_none(), effects);
            Ok(done)
        })?;
        if let Some(result) = done {
            return Ok(result);
        }
    }
}
