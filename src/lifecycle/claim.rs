//! Giving a header a link, and the checks that it may use a layout's keys.

use super::{Collection, access, registry, steps};
use crate::collections::Header;
use crate::error::{Error, Quoted, Result};
use crate::layouts::{Flow, Layout, Link, Outside};
use crate::server::{Ctx, Str};
use crate::table::Tag;

/// The epoch is random, so that a cursor from an earlier link under the same name starts over.
pub fn new_link(ctx: &Ctx, outside: Outside, flow: Flow) -> Box<Link> {
    Box::new(Link::new(outside, flow, u16::from_le_bytes(ctx.random_bytes())))
}

/// Makes a new header with a link the value of `key`, here and on replicas.
pub fn install(
    ctx: &Ctx,
    key: &Str,
    mut header: Header,
    outside: Outside,
    flow: Flow,
) -> Result<()> {
    header.link = Some(new_link(ctx, outside, flow));
    steps::replicate_put(ctx, key, &header.to_bytes());
    access::install(ctx, key, &Collection::new(header, !ctx.is_primary()))?;
    ctx.signal(key);
    Ok(())
}

/// Fails unless `key`, whose header is locked or has no link yet, may have the layout's keys.
pub fn check_free(ctx: &Ctx, key: &[u8], layout: &Layout) -> Result<()> {
    layout.check_not_reserved()?;
    check_slot(ctx, key, layout)?;
    let db = ctx.db();
    let rival = registry::lock().records().find_map(|record| {
        // The header that cannot be locked is the caller's own.
        let header = record
            .collection
            .header()
            .ok()
            .filter(|_| record.home.is_none_or(|home| home == db))?;
        Some(header.link.as_ref()?.layout().filter(|other| other.overlaps(layout))?.line())
    });
    rival.map_or(Ok(()), |rival| Err(Error::Overlap(Quoted::new(&rival))))
}

/// Opening a key of another slot inside a command would corrupt the server's keyspace.
pub fn check_slot(ctx: &Ctx, key: &[u8], layout: &Layout) -> Result<()> {
    let is_same = || layout.slot_name().is_some_and(|name| Tag::of_key(name) == Tag::of_key(key));
    if !ctx.is_cluster() || is_same() { Ok(()) } else { Err(Error::LayoutSlot) }
}

/// `MOVE` takes the table along and leaves the shared keys, so neither half is the collection.
#[inline]
pub fn check_db(ctx: &Ctx, link: &Link) -> Result<()> {
    if link.is_tied() && link.db != ctx.db() {
        return Err(Error::MovedMidway(link.db.0));
    }
    Ok(())
}
