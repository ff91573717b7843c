//! Making a view, and claiming a layout's keys for one header.

use super::{Collection, access, cluster, inspect, linked, registry, steps};
use crate::collections::{Header, Kind};
use crate::error::{Error, Quoted, Result};
use crate::layouts::{Flow, Layout, Link, Outside, check_sample};
use crate::server::{Ctx, EventClass, Str};

pub fn attach(ctx: &Ctx, key: &Str, layout: Layout) -> Result<()> {
    if layout.only_key() == Some(key) {
        return Err(Error::ViewOfItself);
    }
    let is_same = |header: &mut Header| {
        header
            .link
            .as_ref()
            .is_some_and(|link| link.flow == Flow::View && link.layout() == Some(&layout))
    };
    match inspect(ctx, key, |header| Ok(header.map(is_same)))? {
        Some(true) => return Ok(()),
        Some(false) => return Err(Error::KeyExists),
        None => {}
    }
    let mut header = access::new_header(ctx, key, Kind::of_native(layout.key_kind()))?;
    check_free(ctx, key, &layout)?;
    cluster::check_whole(ctx, &header.stem)?;
    check_sample(ctx, &layout, &ctx.rights(&ctx.caller()))?;

    header.link = Some(new_link(ctx, Outside::Shared(layout), Flow::View));
    install(ctx, key, header)?;
    ctx.notify(EventClass::Generic, c"shattach", key);
    Ok(())
}

/// The epoch is random, so that a cursor from an earlier link under the same name starts over.
pub(super) fn new_link(ctx: &Ctx, outside: Outside, flow: Flow) -> Box<Link> {
    Box::new(Link::new(outside, flow, u16::from_le_bytes(ctx.random_bytes())))
}

pub(super) fn install(ctx: &Ctx, key: &Str, header: Header) -> Result<()> {
    steps::replicate_put(ctx, key, &header.to_bytes());
    access::install(ctx, key, &Collection::new(header, !ctx.is_primary()))?;
    ctx.signal(key);
    Ok(())
}

/// Fails unless `key`, whose header is locked or has no link yet, may have the layout's keys.
pub(super) fn check_free(ctx: &Ctx, key: &[u8], layout: &Layout) -> Result<()> {
    layout.check_not_reserved()?;
    linked::check_slot(ctx, key, layout)?;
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
