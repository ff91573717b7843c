//! The module's configs, and the server's listpack limits that shards follow.

use std::cell::Cell;
use std::sync::Once;

use crate::codec::number;
use crate::server::{Ctx, Setting, log_warning};
use crate::table::Limits;

static SHARD_BYTES: Setting = Setting::bytes(c"shard-bytes", 2048, Limits::SHARD_BYTES);
static MAX_ENTRIES: Setting = Setting::count(c"max-listpack-entries", 0, 0..=u32::MAX);
static MAX_VALUE: Setting = Setting::bytes(c"max-listpack-value", 0, 0..=u32::MAX);

pub static ALL: [&Setting; 3] = [&SHARD_BYTES, &MAX_ENTRIES, &MAX_VALUE];

thread_local! {
    static LIMITS: Cell<Option<Limits>> = const { Cell::new(None) };
}

/// The limits that a write gives its collection.
#[inline]
pub fn limits(ctx: &Ctx) -> Limits {
    LIMITS.get().unwrap_or_else(|| {
        let entries = server_limit(ctx, &MAX_ENTRIES, "hash-max-listpack-entries", 512);
        let value = server_limit(ctx, &MAX_VALUE, "hash-max-listpack-value", 64);
        let limits = Limits::new(SHARD_BYTES.get(), entries, value);
        LIMITS.set(Some(limits));
        limits
    })
}

/// Whether `limits` would give these without asking the server.
#[inline]
pub fn are_current(limits: Limits) -> bool {
    LIMITS.get() == Some(limits)
}

pub(super) fn forget() {
    LIMITS.set(None);
}

fn server_limit(ctx: &Ctx, setting: &Setting, name: &str, default: u64) -> u64 {
    let ask = || {
        let reply = ctx.call(c"CONFIG", &[b"GET", name.as_bytes()]).ok()?;
        number::parse(reply.elements().nth(1)?.bytes()?)?.try_into().ok()
    };
    let assume = || {
        static LOGGED: Once = Once::new();
        LOGGED.call_once(|| {
            log_warning(format_args!(
                "CONFIG GET is not available, so the default listpack limits are assumed; for others \
                 set shardhash.max-listpack-entries and shardhash.max-listpack-value"
            ));
        });
        default
    };
    match setting.get() {
        0 => ask().unwrap_or_else(assume),
        limit => limit.into(),
    }
}
