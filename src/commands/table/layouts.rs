//! The commands that adopt existing data, and give it back.

use super::Command;
use crate::commands::layouts;
use crate::server::{Access, Handler};

/// The syntax of a command whose arguments end with a layout.
macro_rules! with_layout {
    ($before:literal, $more:literal) => {
        concat!(
            $before,
            "CRC32 count [ABS] [PREFIX prefix] | SUFFIX count [PREFIX prefix] | ",
            "RANGE count [REMAINDER] [PREFIX prefix] | STRINGS [PREFIX prefix] | HASH name | SET name",
            $more
        )
    };
}

pub const COMMANDS: &[Command] = &[
    Command {
        name: "SHATTACH",
        syntax: with_layout!("key <", " | ZSET name>"),
        summary: "Makes a key a view of data that lies in plain keys.",
        complexity: "O(N) in the number of collections, and a sample of bounded size",
        example: &["SET object:123 val", "SHATTACH object STRINGS", "SHGET object 123"],
        arity: -3,
        access: Access::Write,
        fast: false,
        handler: Handler::new(layouts::attach),
    },
    Command {
        name: "SHMIGRATE",
        syntax: with_layout!("key <AUTO | ", " | ZSET name>"),
        summary: "Moves a collection's entries to or from the AUTO layout, online, and returns their number.",
        complexity: "O(N) in the entries, and in the keyspace for STRINGS, SUFFIX and RANGE; in slices",
        example: &["HSET object 123 val", "SHMIGRATE object AUTO", "SHGET object 123"],
        arity: -3,
        access: Access::ReadAdjust,
        fast: false,
        handler: Handler::new(layouts::migrate),
    },
    Command {
        name: "SHESTIMATE",
        syntax: with_layout!("<", ">"),
        summary: "Estimates the memory that existing data takes, and would take in the AUTO layout.",
        complexity: "O(N) in the keyspace at worst; in slices",
        example: &["SHESTIMATE STRINGS PREFIX object:"],
        arity: -2,
        access: Access::Survey,
        fast: false,
        handler: Handler::new(layouts::estimate),
    },
];
