//! Questions about a running server: what it is, what it holds, and how its shards are encoded.

use std::collections::BTreeSet;
use std::fmt;

use crate::{Client, Reply, args, cmd};

/// Every key that the module creates for itself starts with this.
pub const RESERVED_PREFIX: &str = "__sh:";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavour {
    Redis,
    Valkey,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version {
    pub flavour: Flavour,
    pub number: (u32, u32, u32),
}

impl Version {
    /// Compares the number alone, whatever the flavour.
    pub fn at_least(self, major: u32, minor: u32) -> bool {
        self.number >= (major, minor, 0)
    }

    pub fn is_valkey(self) -> bool {
        self.flavour == Flavour::Valkey
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (major, minor, patch) = self.number;
        write!(f, "{:?} {major}.{minor}.{patch}", self.flavour)
    }
}

impl Client {
    /// One field of one section of `INFO`.
    pub fn info(&mut self, section: &str, field: &str) -> Option<String> {
        let info = cmd!(self, "INFO", section).text();
        let mut lines = info.lines();
        let value = lines.find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
        value.map(str::to_owned)
    }

    #[track_caller]
    pub fn info_int(&mut self, section: &str, field: &str) -> i64 {
        match self.info(section, field).map(|value| value.parse()) {
            Some(Ok(number)) => number,
            _ => panic!("INFO {section} has no integer {field}"),
        }
    }

    pub fn version(&mut self) -> Version {
        let (flavour, number) = match self.info("server", "valkey_version") {
            Some(number) => (Flavour::Valkey, Some(number)),
            None => (Flavour::Redis, self.info("server", "redis_version")),
        };
        let number = number.expect("a version in INFO");
        let mut parts = number.split('.').map(|part| part.parse().unwrap_or(0));
        let mut next = || parts.next().unwrap_or(0);
        let number = (next(), next(), next());
        Version { flavour, number }
    }

    /// `DEBUG DIGEST`: equal on two servers exactly when they hold the same data.
    pub fn digest(&mut self) -> String {
        self.run("DEBUG DIGEST").text()
    }

    /// The keys of the selected database that match `pattern`, in order.
    pub fn keys(&mut self, pattern: &str) -> Vec<Vec<u8>> {
        let keys = BTreeSet::from_iter(cmd!(self, "KEYS", pattern).strings());
        keys.into_iter().collect()
    }

    /// The shards and tombstones of the selected database, in order.
    pub fn reserved_keys(&mut self) -> Vec<Vec<u8>> {
        self.keys(&format!("{RESERVED_PREFIX}*"))
    }

    /// The shards that are not one flat array, leaving out those of wide tables, which need not be.
    /// A set's shards are strings; any other is a listpack.
    pub fn loose_shards(&mut self) -> Vec<String> {
        let mut shards = self.reserved_keys();
        shards.retain(|key| {
            let last = key.rsplit(|&byte| byte == b':').next().unwrap_or_default();
            !last.starts_with(b"w") && last != b"dead"
        });
        let encodings = self.pipeline(shards.iter().map(|key| args!["OBJECT", "ENCODING", key]));
        let fine = [Reply::bulk("listpack"), Reply::bulk("raw"), Reply::bulk("embstr"), Reply::Nil];
        let loose = shards.iter().zip(encodings);
        loose
            .filter(|(_, encoding)| !fine.contains(encoding))
            .map(|(key, encoding)| format!("{} is {encoding:?}", key.escape_ascii()))
            .collect()
    }

    #[track_caller]
    pub fn assert_compact(&mut self) {
        let loose = self.loose_shards();
        assert!(loose.is_empty(), "shards are not compact: {loose:?}");
    }
}
