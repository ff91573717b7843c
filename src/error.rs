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
        "TRYAGAIN the collection was moved, and its shards follow when writes are no longer paused"
    )]
    MoveIsPaused,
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
    #[error("ERR a tombstone belongs under its own __sh: name")]
    MisplacedTombstone,
    #[error("ERR the key was deleted, renamed or replaced while SHCHECK ran")]
    CheckInterrupted,
    #[error("ERR the sorted set is not repaired yet: wait for SHCHECK key REPAIR, or run it again")]
    Unrepaired,
    #[error("READONLY You can't write against a read only replica.")]
    OnReplica,
    /// The server's own error for a write.
    #[error("{0}")]
    WritesRefused(Box<str>),
    #[error("ERR SHAPPLY is internal: only a primary or the append-only file may send it")]
    Internal,
    #[error("ERR this command blocks its caller, so it cannot run in MULTI or a script")]
    CannotBlock,
    #[error(
        "ERR a layout is AUTO, CRC32 n [ABS], SUFFIX k, RANGE size [REMAINDER] or STRINGS, the \
         last four with [PREFIX p]; or HASH name, SET name or ZSET name"
    )]
    BadLayout,
    #[error("ERR {0} must be an integer from 1 to {1}")]
    LayoutNumber(&'static str, u32),
    #[error("ERR this layout needs a PREFIX, as there is no key to take one from")]
    PrefixRequired,
    #[error("ERR this command takes a fixed layout, not AUTO")]
    FixedLayoutRequired,
    #[error("ERR the layout's prefix overlaps the reserved names, which start with __sh:")]
    ReservedPrefix,
    #[error("ERR the layout's prefix overlaps that of another view, {0}")]
    Overlap(Quoted),
    #[error(
        "ERR in a cluster all keys of a layout must be in the key's slot: give the prefix or \
         name the key's hash tag"
    )]
    LayoutSlot,
    #[error("ERR the key exists; SHMIGRATE changes the layout of a collection")]
    KeyExists,
    #[error("ERR a key cannot be a view of itself; SHMIGRATE key AUTO converts it in place")]
    ViewOfItself,
    #[error(
        "ERR field {0} of {1} is not where the layout puts it; check the layout, or move that field"
    )]
    Misplaced(Quoted, Quoted),
    #[error("ERR the layout does not match the data: {0} is a {1}")]
    OtherLayout(Quoted, &'static str),
    #[error("NOPERM this user has no permissions to access the key {0}, which the layout uses")]
    NoRights(Quoted),
    #[error("ERR field {0} is no id from 0 to 2^64 - 1, so a RANGE layout has no place for it")]
    NoPlace(Quoted),
    #[error("WRONGTYPE field {0} belongs in {1}, which holds another kind of value")]
    OtherType(Quoted, Quoted),
    #[error("ERR field {0} has a deadline, and this server's hashes have no field TTLs")]
    NoFieldTtl(Quoted),
    #[error("ERR this layout's keys cannot be listed: use SHSCAN, or SHMIGRATE key AUTO")]
    NotListed,
    #[error("ERR a fixed layout does not support this command: SHMIGRATE key AUTO first")]
    NotOnView,
    #[error("ERR a view or a migrating collection cannot be copied")]
    CopyOfView,
    #[error("ERR plain keys go to another layout through AUTO: run SHMIGRATE key AUTO first")]
    ThroughAuto,
    #[error("ERR the collection is migrating: name one of the two layouts that SHINFO shows")]
    Migrating,
    #[error("ERR the key was changed, or its migration turned round, by another client")]
    MigrationChanged,
    #[error("ERR the target already holds {0}, which is not the collection's; nothing has moved")]
    Occupied(Quoted),
    #[error("ERR field {0} has another value in {1}; delete that one, or turn the migration round")]
    Taken(Quoted, Quoted),
    #[error("ERR {0} has a TTL, which members cannot take along; convert that key in place")]
    KeyTtl(Quoted),
    #[error("ERR the key has a TTL, which plain keys would not keep; PERSIST it first")]
    OwnTtl,
    #[error(
        "ERR the key was moved in mid-migration, without its plain keys; MOVE it back to database {0}"
    )]
    MovedMidway(i32),
    #[error("OOM the target needs more memory than 'maxmemory' allows; the same command resumes")]
    MigrationOutOfMemory,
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
