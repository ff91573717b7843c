//! Every error that a command can answer with.
//!
//! A message starts with the server's usual code. Where a native command has the same error,
//! the text is the native one.

use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("WRONGTYPE Operation against a key holding the wrong kind of value")]
    WrongType,
    #[error("ERR wrong number of arguments for '{0}' command")]
    Arity(&'static str),
    #[error("ERR syntax error")]
    Syntax,
    #[error("ERR value is not an integer or out of range")]
    NotAnInteger,
    #[error("ERR value is not a valid float")]
    NotAFloat,
    /// An error of the native command that has no meaning outside one handler.
    #[error("ERR {0}")]
    Native(&'static str),
    #[error("ERR unknown argument: {0:#}")]
    UnknownArgument(Quoted),
    #[error("ERR invalid expire time in '{0}' command")]
    ExpireTime(&'static str),
    #[error("ERR count is out of range: at most {0} repeated picks fit in one reply")]
    TooManyPicks(u64),
    #[error(
        "ERR shard {0} is missing: copy a collection with COPY, or with DUMP and RESTORE of its \
         key and all its __sh: keys; SHCHECK key REPAIR writes off a lost shard"
    )]
    MissingShard(Quoted),
    #[error("ERR shard {0} was changed outside the module; SHCHECK key REPAIR keeps what is sound")]
    DamagedShard(Quoted),
    #[error("TRYAGAIN the collection's slot is being migrated")]
    SlotOpen,
    #[error(
        "ERR the collection's shards lie in another slot, as it was renamed outside a cluster: \
         run SHMIGRATE key AUTO there before importing it"
    )]
    ForeignSlot,
    #[error("ERR key names that start with __sh: are reserved for shards")]
    ReservedName,
    #[error("ERR the collection is in use by the command that triggered this one")]
    Reentered,
    #[error("ERR the header is corrupt")]
    CorruptHeader,
    #[error("ERR the header has format version {0}, which needs a newer shardhash")]
    NewerHeader(u64),
    #[error("ERR the header belongs to a collection that is live or being deleted on this server")]
    LiveHeader,
    #[error("ERR SHAPPLY is internal: only a primary or the append-only file may send it")]
    Internal,
    #[error("ERR this command blocks its caller, so it cannot run in MULTI or a script")]
    CannotBlock,
    #[error("ERR the server refused the module's call of {0}; it must not be renamed")]
    Refused(&'static str),
    #[error("ERR internal error in shardhash; see the server's log")]
    Panic,
}

/// Bytes in a message: quoted, escaped without loss, and cut where they are very long.
/// `{:#}` leaves the quotes out.
#[derive(Debug, PartialEq, Eq)]
pub struct Quoted(Box<[u8]>);

impl Quoted {
    const SHOWN: usize = 200;

    pub fn new(bytes: &[u8]) -> Self {
        Self(bytes[..bytes.len().min(Self::SHOWN + 1)].into())
    }
}

impl fmt::Display for Quoted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (shown, cut) = self.0.split_at(self.0.len().min(Self::SHOWN));
        let ellipsis = if cut.is_empty() { "" } else { "..." };
        let quote = if f.alternate() { "" } else { "'" };
        write!(f, "{quote}{}{quote}{ellipsis}", shown.escape_ascii())
    }
}
