//! Finding the keys of a layout, with the server's own scans.

use std::ffi::CStr;

use super::Layout;
use super::placement::canonical_number;
use crate::codec::Bytes;
use crate::codec::number::decimal;
use crate::error::{Error, Result};
use crate::server::{CallReply, Ctx, KeyKind, Mode, Str};

/// One step of a native scan, of a key or of the keyspace: what it found, and the next cursor.
pub(super) fn native_scan(
    ctx: &Ctx,
    (command, key): (&'static CStr, Option<&[u8]>),
    (cursor, count): (u64, u64),
    pattern: Option<&[u8]>,
) -> Result<(Vec<Bytes>, u64)> {
    let (cursor, count) = (decimal(cursor), decimal(count.clamp(1, i32::MAX as u64)));
    let mut arguments = Vec::from_iter(key);
    arguments.extend([&*cursor, b"COUNT", &count]);
    arguments.extend(pattern.into_iter().flat_map(|pattern| [b"MATCH", pattern]));
    let reply = ctx.call(command, &arguments)?;
    let mut parts = reply.elements();
    let next = parts.next().and_then(|next| canonical_number(next.bytes()?));
    let (next, items) = next.zip(parts.next()).ok_or(Error::Refused("SCAN"))?;
    Ok((strings(&items), next))
}

/// The strings of an array reply.
pub(super) fn strings(reply: &CallReply) -> Vec<Bytes> {
    reply.elements().map(|item| Bytes::from_slice(item.bytes().unwrap_or_default())).collect()
}

/// About `count` keys of the database from `cursor` on, and the next cursor.
pub(super) fn scan_keyspace(
    ctx: &Ctx,
    cursor: u64,
    count: u64,
    pattern: Option<&[u8]>,
) -> Result<(Vec<Bytes>, u64)> {
    native_scan(ctx, (c"SCAN", None), (cursor, count), pattern)
}

pub(super) fn kind_of(ctx: &Ctx, key: &[u8]) -> KeyKind {
    ctx.open(&Str::new(key), Mode::Peek).kind()
}

/// One pass over a layout's keys. It meets each that exists throughout, perhaps more than once.
#[derive(Default)]
pub struct KeyWalk {
    pub(super) position: u64,
    pub is_done: bool,
}

impl KeyWalk {
    /// Looks at about `count` names, and returns those of the layout. They may not exist.
    pub(super) fn names(&mut self, ctx: &Ctx, layout: &Layout, count: u64) -> Result<Vec<Bytes>> {
        if let Some(total) = layout.listed_keys() {
            let start = self.position;
            self.position = start.saturating_add(count).min(total);
            self.is_done = self.position == total;
            return Ok((start..self.position).map(|index| layout.listed_key(index)).collect());
        }
        let (mut keys, next) = scan_keyspace(ctx, self.position, count, Some(&layout.pattern()))?;
        (self.position, self.is_done) = (next, next == 0);
        keys.retain(|key| layout.names(key));
        Ok(keys)
    }

    /// As `names`, but only the keys that exist with the layout's type.
    pub fn keys(&mut self, ctx: &Ctx, layout: &Layout, count: u64) -> Result<Vec<Bytes>> {
        let mut keys = self.names(ctx, layout, count)?;
        keys.retain(|key| kind_of(ctx, key) == layout.key_kind());
        Ok(keys)
    }
}
