//! A Redis module that keeps large hashes, sets and sorted sets in compact shards.
//!
//! The modules are layers, listed from the top; each uses only those below it.

mod commands;

mod lifecycle;

mod collections;

mod layouts;

mod ranges;

mod table;

mod codec;

mod server;

mod counters;
mod error;

use server::Ctx;

server::entry_point!(register);

/// Registers all that the module offers.
fn register(ctx: &Ctx) -> Result<(), &'static str> {
    let check = |is_done: bool, what| is_done.then_some(()).ok_or(what);
    check(ctx.register_type::<lifecycle::Collection>(), "the data type")?;
    commands::register(ctx)?;
    check(ctx.register_settings(&lifecycle::settings::ALL), "the configs")?;
    check(ctx.subscribe::<lifecycle::Hooks>(), "the event hooks")
}
