//! The commands for looking after collections of any kind.

use super::Command;
use crate::commands::arguments::lone_option;
use crate::commands::info;
use crate::lifecycle;
use crate::server::{Access, Handler};

pub const COMMANDS: &[Command] = &[
    Command {
        name: "SHINFO",
        syntax: "key [FULL]",
        summary: "Describes a collection; FULL adds its memory and the state of its shards.",
        complexity: "O(N) in the number of shards",
        example: &["SHSET object 123 val", "SHINFO object"],
        arity: -2,
        access: Access::Inspect,
        fast: false,
        handler: Handler::new(info::info),
    },
    Command {
        name: "SHLOCATE",
        syntax: "key field",
        summary: "Returns the name of the shard key that holds a field or member.",
        complexity: "O(1)",
        example: &["SHLOCATE object 123"],
        arity: 3,
        access: Access::Inspect,
        fast: true,
        handler: Handler::new(info::locate),
    },
    Command {
        name: "SHCHECK",
        syntax: "key [REPAIR]",
        summary: "Lists what is wrong with a collection's shards; REPAIR also mends it.",
        complexity: "O(N) in the number of entries, in slices that block only the caller",
        example: &["SHSET object 123 val", "SHCHECK object"],
        arity: -2,
        access: Access::Audit,
        fast: false,
        handler: Handler::new(|ctx, args| {
            lifecycle::check(ctx, &args[0], lone_option(&args[1..], "REPAIR")?)
        }),
    },
    Command {
        name: "SHGC",
        syntax: "",
        summary: "Frees this node's shards that have no header, and returns their number.",
        complexity: "O(N) in the number of keys, in slices that block only the caller",
        example: &["SHGC"],
        arity: 1,
        access: Access::Admin,
        fast: false,
        handler: Handler::new(|ctx, _| lifecycle::collect_orphans(ctx)),
    },
    Command {
        name: "SHAPPLY",
        syntax: "key step [argument ...]",
        summary: "Internal: carries a primary's decisions to replicas and the append-only file.",
        complexity: "Depends on the step",
        example: &["SHAPPLY object LOST"],
        arity: -3,
        access: Access::Adjust,
        fast: false,
        handler: Handler::new(|ctx, args| {
            lifecycle::apply(ctx, &args[0], &args[1], &args[2..]).map(|()| ctx.reply_status(c"OK"))
        }),
    },
];
