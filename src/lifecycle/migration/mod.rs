//! `SHMIGRATE`: moving a collection's entries into its table, or out of it.
//!
//! The header's link is all the state that a migration has. A job only remembers how far its own
//! pass has got, so any caller can take over from any other, on any server.

mod admission;
mod course;
mod job;
mod room;

use super::{Collection, inspect, jobs, old_value};
use crate::collections::{Body, Kind};
use crate::error::{Error, Result};
use crate::layouts::{Layout, Old, may_hold_field_ttls};
use crate::server::{Ctx, KeyKind, Mode, Str};
use course::{Course, Target};
use job::Migration;

/// Replies with the number of entries that it moved to `layout`, where `None` is AUTO.
pub fn migrate(ctx: &Ctx, key: &Str, layout: Option<Layout>) -> Result<()> {
    if !jobs::may_write(ctx)? {
        return Err(Error::CannotBlock);
    }
    let wanted = layout.as_ref().map(Layout::key_kind);
    let target = Target::new(key, layout);
    let (native, is_collection) = {
        let value = ctx.open(key, Mode::Quiet);
        (value.kind(), value.value::<Collection>().is_some())
    };
    match (native, &target) {
        (KeyKind::Absent, _) => return Err(Error::Native("no such key")),
        _ if is_collection => prepare_collection(ctx, key, wanted)?,
        (KeyKind::String | KeyKind::Other, _) => return Err(Error::WrongType),
        (_, Target::Auto) => {
            let may_expire = native == KeyKind::Hash && may_hold_field_ttls(ctx);
            let old = Old { is_sharded: false, exists: true, may_expire };
            old_value::set_aside(ctx, key, Kind::of_native(native), old)?;
        }
        (_, Target::InPlace) if wanted == Some(native) => {
            ctx.reply_integer(0);
            return Ok(());
        }
        _ => return Err(Error::ThroughAuto),
    }
    let id = inspect(ctx, key, |header| Ok(header.ok_or(Error::WrongType)?.stem.id()))?;
    jobs::run_or_start(ctx, Migration::new(id, Course::new(key, ctx.caller(), target)))
}

/// Fails unless the collection can go to plain keys of the `wanted` type. Without one, a collection
/// that is in AUTO already is set aside for a repack.
fn prepare_collection(ctx: &Ctx, key: &Str, wanted: Option<KeyKind>) -> Result<()> {
    let (kind, is_linked, may_expire) = inspect(ctx, key, |header| {
        let header = header.ok_or(Error::WrongType)?;
        if matches!(&header.body, Body::SortedSet(set) if set.needs_repair()) {
            return Err(Error::Unrepaired);
        }
        Ok((header.kind().ok_or(Error::WrongType)?, header.link.is_some(), header.due().is_some()))
    })?;
    match wanted {
        Some(wanted) if Kind::of_native(wanted) != kind => Err(Error::WrongType),
        None if !is_linked => {
            old_value::set_aside(ctx, key, kind, Old { is_sharded: true, exists: true, may_expire })
        }
        _ => Ok(()),
    }
}
