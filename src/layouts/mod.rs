//! Fixed layouts: entries that lie unchanged in plain keys, where a rule puts them.
//!
//! A header with a [`Link`] is a view of such keys, or is migrating between them and its own
//! table. What such a collection writes is replicated as its effects, never as the user's command:
//! native commands for plain keys, and a [`Journal`] for the table. Other clients share the plain
//! keys and their TTLs run on, so a replica could not work the effects out again.

mod cursor;
mod estimate;
mod footprint;
mod grammar;
mod journal;
mod link;
mod linked;
mod mover;
mod placement;
mod plain;
mod ration;
mod survey;
mod walk;

pub use cursor::Cursor;
pub use estimate::{Estimate, Estimator};
pub use journal::Journal;
pub use link::{Flow, Link, Old, Outside};
pub use linked::{Linked, Sides};
pub use mover::Mover;
pub use plain::{Plain, Purpose, may_hold_field_ttls};
pub use ration::Ration;
pub use survey::check_sample;
pub use walk::KeyWalk;

use crate::error::{Error, Result};
use crate::server::KeyKind;
use crate::table::RESERVED_PREFIX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Rule {
    Crc32 { shards: u32, abs: bool },
    Suffix { length: u32 },
    Range { size: u32, remainder: bool },
    Strings,
    Hash,
    Set,
    SortedSet,
}

impl Rule {
    fn has_prefix(self) -> bool {
        !matches!(self, Self::Hash | Self::Set | Self::SortedSet)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    rule: Rule,
    /// The prefix of its keys, or the name of its only key.
    base: Vec<u8>,
}

impl Layout {
    /// One plain key of this type.
    pub fn single(kind: KeyKind, name: &[u8]) -> Self {
        let rule = match kind {
            KeyKind::Set => Rule::Set,
            KeyKind::SortedSet => Rule::SortedSet,
            _ => Rule::Hash,
        };
        Self { rule, base: name.to_vec() }
    }

    /// The name of its key, if it has only one.
    pub fn only_key(&self) -> Option<&[u8]> {
        (!self.rule.has_prefix()).then_some(&self.base)
    }

    /// The type of its keys.
    pub fn key_kind(&self) -> KeyKind {
        match self.rule {
            Rule::Strings => KeyKind::String,
            Rule::Set => KeyKind::Set,
            Rule::SortedSet => KeyKind::SortedSet,
            _ => KeyKind::Hash,
        }
    }

    /// Plain keys are written with the module's rights to reserved names, so none may be one.
    pub fn check_not_reserved(&self) -> Result<()> {
        let reserved = Self { rule: Rule::Strings, base: RESERVED_PREFIX.to_vec() };
        if self.overlaps(&reserved) { Err(Error::ReservedPrefix) } else { Ok(()) }
    }
}
