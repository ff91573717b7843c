//! The kinds of collection, and one vocabulary of commands over all of them.

use testkit::{Arg, Args, Reply, args};

/// A field and its value, a member and its score, or a member and nothing.
pub type Entry = (Vec<u8>, Vec<u8>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Hash,
    Set,
    SortedSet,
}

pub const KINDS: [Kind; 3] = [Kind::Hash, Kind::Set, Kind::SortedSet];

/// Runs `test` for every kind, and says in the output which one it has reached.
pub fn each_kind(mut test: impl FnMut(Kind)) {
    for kind in KINDS {
        println!("kind: {kind:?}");
        test(kind);
    }
}

/// The native counterpart of one of the commands below.
pub fn native(mut command: Args) -> Args {
    command[0].remove(0);
    command
}

impl Kind {
    fn pick<T>(self, hash: T, set: T, sorted_set: T) -> T {
        match self {
            Self::Hash => hash,
            Self::Set => set,
            Self::SortedSet => sorted_set,
        }
    }

    /// The ACL category of this kind's commands.
    pub fn category(self) -> &'static str {
        self.pick("hash", "set", "sortedset")
    }

    /// The layout that is one plain key of this kind.
    pub fn layout(self) -> &'static str {
        self.pick("HASH", "SET", "ZSET")
    }

    /// Entry number `n`; its field depends on `n` alone. Integers, text, packed and long fields and
    /// long values all occur, so that every part of the layout is in use.
    pub fn entry(self, n: u32, version: u32) -> Entry {
        let field = match n % 50 {
            0..30 => n.to_string(),
            30..40 => format!("user:{n}"),
            40..49 => format!("{:032x}", u128::from(n) * 0x9e37_79b9_7f4a_7c15),
            _ => format!("{n:->300}"),
        };
        let number = (u64::from(n) * 7919 + u64::from(version) * 31) % 10_007;
        let value = match self {
            Self::Hash if number % 41 == 0 => format!("{number:.>200}"),
            Self::Hash if number % 2 == 0 => format!("v{number}"),
            Self::Hash | Self::SortedSet => number.to_string(),
            Self::Set => String::new(),
        };
        (field.into_bytes(), value.into_bytes())
    }

    pub fn add(self, key: impl Arg, entries: &[Entry]) -> Args {
        let mut command = args![self.pick("SHSET", "SSADD", "SZADD"), key];
        for (field, value) in entries {
            command.extend(match self {
                Self::Hash => args![field, value],
                Self::Set => args![field],
                Self::SortedSet => args![value, field],
            });
        }
        command
    }

    pub fn remove(self, key: impl Arg, fields: impl Arg) -> Args {
        args![self.pick("SHDEL", "SSREM", "SZREM"), key, fields]
    }

    pub fn len(self, key: impl Arg) -> Args {
        args![self.pick("SHLEN", "SSCARD", "SZCARD"), key]
    }

    /// Its reply goes to [`Self::value_in`].
    pub fn lookup(self, key: impl Arg, field: impl Arg) -> Args {
        args![self.pick("SHGET", "SSISMEMBER", "SZSCORE"), key, field]
    }

    #[track_caller]
    pub fn value_in(self, reply: &Reply) -> Option<Vec<u8>> {
        match self {
            Self::Set => (reply.int() == 1).then(Vec::new),
            _ => (!reply.is_nil()).then(|| reply.bytes().to_vec()),
        }
    }

    /// Asks for every entry at once. Its reply goes to [`Self::entries_in`].
    pub fn all(self, key: impl Arg) -> Args {
        match self {
            Self::Hash => args!["SHGETALL", key],
            Self::Set => args!["SSMEMBERS", key],
            Self::SortedSet => args!["SZRANGE", key, 0, -1, "WITHSCORES"],
        }
    }

    pub fn scan(self, key: impl Arg, cursor: &str) -> Args {
        let name = self.pick("SHSCAN", "SSSCAN", "SZSCAN");
        args![name, key, cursor, "COUNT", 1000]
    }

    pub fn random(self, key: impl Arg) -> Args {
        let name = self.pick("SHRANDFIELD", "SSRANDMEMBER", "SZRANDMEMBER");
        args![name, key, 20]
    }

    #[track_caller]
    pub fn entries_in(self, list: &Reply) -> Vec<Entry> {
        let strings = list.strings();
        match self {
            Self::Set => strings.into_iter().map(|item| (item, vec![])).collect(),
            _ => (strings.chunks(2)).map(|pair| (pair[0].clone(), pair[1].clone())).collect(),
        }
    }

    /// One of each way to read `key`.
    pub fn reads(self, key: impl Arg) -> Vec<Args> {
        vec![
            self.len(&key),
            self.lookup(&key, self.entry(1, 0).0),
            self.all(&key),
            self.scan(&key, "0"),
            self.random(&key),
        ]
    }

    /// One of each way to change `key`.
    pub fn writes(self, key: impl Arg) -> Vec<Args> {
        let mut writes = vec![
            self.add(&key, &[self.entry(1, 1), self.entry(9_000_000, 1)]),
            self.remove(&key, self.entry(2, 0).0),
        ];
        writes.extend(match self {
            Self::Hash => vec![
                args!["SHSETNX", key, "fresh", "1"],
                args!["SHINCRBY", key, "counter", 2],
                args!["SHINCRBYFLOAT", key, "ratio", "0.5"],
            ],
            Self::Set => vec![args!["SSPOP", key]],
            Self::SortedSet => vec![
                args!["SZINCRBY", key, 2, "counter"],
                args!["SZPOPMIN", key],
                args!["SZPOPMAX", key],
                args!["SZREMRANGEBYRANK", key, 0, 1],
                args!["SZREMRANGEBYSCORE", key, 0, 5000],
            ],
        });
        writes
    }
}
