//! The table of commands. It drives registration, key specs, ACL categories, `COMMAND DOCS` and
//! the command reference.

mod expiry;
mod hash;
mod layouts;
#[cfg(test)]
mod reference;
mod set;
mod sorted_set;
mod upkeep;

use super::syntax;
use crate::server::{Access, CommandSpec, Ctx, Handler};

pub struct Command {
    pub name: &'static str,
    /// The arguments after the name, as `syntax.rs` reads them.
    pub syntax: &'static str,
    pub summary: &'static str,
    pub complexity: &'static str,
    /// Commands that show this one at work on an empty server.
    #[cfg_attr(not(test), expect(dead_code, reason = "for the command reference"))]
    pub example: &'static [&'static str],
    pub arity: i32,
    pub access: Access,
    pub fast: bool,
    pub handler: Handler,
}

pub struct Family {
    #[cfg_attr(not(test), expect(dead_code, reason = "for the command reference"))]
    pub title: &'static str,
    /// The ACL category of its data type.
    pub category: &'static str,
    pub commands: &'static [Command],
}

pub const FAMILIES: &[Family] = &[
    Family { title: "Hashes", category: "hash", commands: hash::COMMANDS },
    Family { title: "Deadlines", category: "hash", commands: expiry::COMMANDS },
    Family { title: "Sets", category: "set", commands: set::COMMANDS },
    Family { title: "Sorted sets", category: "sortedset", commands: sorted_set::COMMANDS },
    Family { title: "Inspection and upkeep", category: "hash", commands: upkeep::COMMANDS },
    Family { title: "Layouts and migration", category: "hash", commands: layouts::COMMANDS },
];

/// Registers every command. The error is the name of one that the server refused.
pub fn register(ctx: &Ctx) -> Result<(), &'static str> {
    for family in FAMILIES {
        for command in family.commands {
            let spec = CommandSpec {
                name: command.name,
                handler: command.handler,
                arity: command.arity,
                access: command.access,
                fast: command.fast,
                category: family.category,
                summary: command.summary,
                complexity: command.complexity,
                since: "0.1.0",
                arguments: &syntax::parse(command.syntax),
            };
            ctx.register_command(&spec).then_some(()).ok_or(command.name)?;
        }
    }
    Ok(())
}
