//! `SHATTACH`: making a view.

use super::{access, claim, cluster, inspect};
use crate::collections::{Header, Kind};
use crate::error::{Error, Result};
use crate::layouts::{Flow, Layout, Outside, check_sample};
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
    let header = access::new_header(ctx, key, Kind::of_native(layout.key_kind()))?;
    claim::check_free(ctx, key, &layout)?;
    cluster::check_whole(ctx, &header.stem)?;
    check_sample(ctx, &layout, &ctx.rights(&ctx.caller()))?;

    claim::install(ctx, key, header, Outside::Shared(layout), Flow::View)?;
    ctx.notify(EventClass::Generic, c"shattach", key);
    Ok(())
}
