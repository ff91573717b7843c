//! The commands on deadlines.

use super::Command;
use crate::commands::expiry::{self, Clock};
use crate::server::{Access, Handler};

pub const COMMANDS: &[Command] = &[
    Command {
        name: "SHEXPIRE",
        syntax: "key seconds [NX | XX | GT | LT] FIELDS numfields field ...",
        summary: "Sets the deadline of fields in seconds from now.",
        complexity: "O(1) for each field",
        example: &["SHSET session 123 val", "SHEXPIRE session 60 FIELDS 1 123"],
        arity: -6,
        access: Access::Adjust,
        fast: true,
        handler: Handler::new(|ctx, args| expiry::expire(ctx, args, Clock::SECONDS, "shexpire")),
    },
    Command {
        name: "SHPEXPIRE",
        syntax: "key milliseconds [NX | XX | GT | LT] FIELDS numfields field ...",
        summary: "Sets the deadline of fields in milliseconds from now.",
        complexity: "O(1) for each field",
        example: &[
            "SHSET session 123 val",
            "SHPEXPIRE session 60000 FIELDS 1 123",
        ],
        arity: -6,
        access: Access::Adjust,
        fast: true,
        handler: Handler::new(|ctx, args| {
            expiry::expire(ctx, args, Clock::MILLISECONDS, "shpexpire")
        }),
    },
    Command {
        name: "SHEXPIREAT",
        syntax: "key unix-time-seconds [NX | XX | GT | LT] FIELDS numfields field ...",
        summary: "Sets the deadline of fields as Unix time in seconds.",
        complexity: "O(1) for each field",
        example: &[
            "SHSET session 123 val",
            "SHEXPIREAT session 4102444800 FIELDS 1 123",
        ],
        arity: -6,
        access: Access::Adjust,
        fast: true,
        handler: Handler::new(|ctx, args| {
            expiry::expire(ctx, args, Clock::UNIX_SECONDS, "shexpireat")
        }),
    },
    Command {
        name: "SHPEXPIREAT",
        syntax: "key unix-time-milliseconds [NX | XX | GT | LT] FIELDS numfields field ...",
        summary: "Sets the deadline of fields as Unix time in milliseconds.",
        complexity: "O(1) for each field",
        example: &[
            "SHSET session 123 val",
            "SHPEXPIREAT session 4102444800000 FIELDS 1 123",
        ],
        arity: -6,
        access: Access::Adjust,
        fast: true,
        handler: Handler::new(|ctx, args| {
            expiry::expire(ctx, args, Clock::UNIX_MILLISECONDS, "shpexpireat")
        }),
    },
    Command {
        name: "SHTTL",
        syntax: "key FIELDS numfields field ...",
        summary: "Returns the seconds that fields have left.",
        complexity: "O(1) for each field",
        example: &["SHSET session 123 val", "SHTTL session FIELDS 2 123 456"],
        arity: -5,
        access: Access::Read,
        fast: true,
        handler: Handler::new(|ctx, args| expiry::time_left(ctx, args, Clock::SECONDS)),
    },
    Command {
        name: "SHPTTL",
        syntax: "key FIELDS numfields field ...",
        summary: "Returns the milliseconds that fields have left.",
        complexity: "O(1) for each field",
        example: &["SHSET session 123 val", "SHPTTL session FIELDS 2 123 456"],
        arity: -5,
        access: Access::Read,
        fast: true,
        handler: Handler::new(|ctx, args| expiry::time_left(ctx, args, Clock::MILLISECONDS)),
    },
    Command {
        name: "SHEXPIRETIME",
        syntax: "key FIELDS numfields field ...",
        summary: "Returns the deadlines of fields as Unix time in seconds.",
        complexity: "O(1) for each field",
        example: &[
            "SHSETEX session EXAT 4102444800 FIELDS 1 123 val",
            "SHEXPIRETIME session FIELDS 2 123 456",
        ],
        arity: -5,
        access: Access::Read,
        fast: true,
        handler: Handler::new(|ctx, args| expiry::time_left(ctx, args, Clock::UNIX_SECONDS)),
    },
    Command {
        name: "SHPEXPIRETIME",
        syntax: "key FIELDS numfields field ...",
        summary: "Returns the deadlines of fields as Unix time in milliseconds.",
        complexity: "O(1) for each field",
        example: &[
            "SHSETEX session EXAT 4102444800 FIELDS 1 123 val",
            "SHPEXPIRETIME session FIELDS 2 123 456",
        ],
        arity: -5,
        access: Access::Read,
        fast: true,
        handler: Handler::new(|ctx, args| expiry::time_left(ctx, args, Clock::UNIX_MILLISECONDS)),
    },
    Command {
        name: "SHPERSIST",
        syntax: "key FIELDS numfields field ...",
        summary: "Removes the deadline of fields.",
        complexity: "O(1) for each field",
        example: &[
            "SHSETEX session EXAT 4102444800 FIELDS 1 123 val",
            "SHPERSIST session FIELDS 1 123",
        ],
        arity: -5,
        access: Access::Adjust,
        fast: true,
        handler: Handler::new(expiry::persist),
    },
    Command {
        name: "SHSETEX",
        syntax: "key [FNX | FXX] [EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds | KEEPTTL] FIELDS numfields <field value>...",
        summary: "Sets fields together with their deadline.",
        complexity: "O(1) for each field",
        example: &["SHSETEX session EX 60 FIELDS 1 123 val"],
        arity: -6,
        access: Access::Write,
        fast: true,
        handler: Handler::new(expiry::set_and_expire),
    },
    Command {
        name: "SHGETEX",
        syntax: "key [EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds | PERSIST] FIELDS numfields field ...",
        summary: "Returns the values of fields, and changes their deadline.",
        complexity: "O(1) for each field",
        example: &[
            "SHSET session 123 val",
            "SHGETEX session EX 60 FIELDS 1 123",
        ],
        arity: -5,
        access: Access::ReadAdjust,
        fast: true,
        handler: Handler::new(expiry::get_and_expire),
    },
    Command {
        name: "SHGETDEL",
        syntax: "key FIELDS numfields field ...",
        summary: "Returns the values of fields, and deletes them.",
        complexity: "O(1) for each field",
        example: &["SHSET session 123 val", "SHGETDEL session FIELDS 1 123"],
        arity: -5,
        access: Access::ReadDelete,
        fast: true,
        handler: Handler::new(expiry::get_and_delete),
    },
];
