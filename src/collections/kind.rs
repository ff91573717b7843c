//! The kinds of collection.

use crate::server::KeyKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Hash,
    Set,
    SortedSet,
}

impl Kind {
    /// The kind whose entries can lie in plain keys of this type.
    pub fn of_native(native: KeyKind) -> Self {
        match native {
            KeyKind::Set => Self::Set,
            KeyKind::SortedSet => Self::SortedSet,
            _ => Self::Hash,
        }
    }

    pub fn native(self) -> KeyKind {
        match self {
            Self::Hash => KeyKind::Hash,
            Self::Set => KeyKind::Set,
            Self::SortedSet => KeyKind::SortedSet,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Hash => "hash",
            Self::Set => "set",
            Self::SortedSet => "zset",
        }
    }
}
