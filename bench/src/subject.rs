//! What is measured: a kind of collection, stored by one scheme, and the commands that use it.

use testkit::{Args, Client, Entry, Reply, Scheme, args};

/// Integer sets stay compact up to 512 members, so their hand-made shards can be larger.
const INTEGERS_PER_SHARD: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Hash,
    /// A hash whose entries live for an hour, plus up to `spread` seconds.
    Expiring {
        spread: u32,
    },
    /// The fields are the members.
    Set,
    /// The fields are the members, and the values their scores.
    SortedSet,
}

#[derive(Clone, Copy, Debug)]
pub struct Subject {
    pub kind: Kind,
    pub scheme: Scheme,
}

impl Kind {
    pub fn stored_by(self, scheme: Scheme) -> Subject {
        Subject { kind: self, scheme }
    }
}

/// CRC32 sharding for a set of integers, planned for its final size.
pub fn integer_set_shards(members: usize) -> Scheme {
    let shards = members.div_ceil(INTEGERS_PER_SHARD) as u32;
    Scheme::Crc32 { shards }
}

/// Entries for a leaderboard: the same fields, with their integer values cut to below 10^6.
pub fn as_scores(entries: impl Iterator<Item = Entry>) -> impl Iterator<Item = Entry> {
    entries.map(|(member, value)| {
        let value: u64 = String::from_utf8_lossy(&value).parse().expect("an integer value");
        (member, (value % 1_000_000).to_string().into_bytes())
    })
}

pub fn has_command(client: &mut Client, name: &str) -> bool {
    !client.call(["COMMAND", "INFO", name]).items()[0].is_nil()
}

impl Subject {
    pub fn write(self, (field, value): &Entry) -> Args {
        let scheme = self.scheme;
        match self.kind {
            Kind::Hash => scheme.set(field, value),
            Kind::Expiring { spread } => {
                let lifetime = ("EX", 3600 + crc32fast::hash(value) % (spread + 1));
                match scheme {
                    Scheme::Strings => args![scheme.set(field, value), lifetime],
                    _ => scheme.command("HSETEX", (lifetime, ("FIELDS", 1)), field, value),
                }
            }
            Kind::Set => scheme.command("SADD", (), field, ()),
            Kind::SortedSet => scheme.command("ZADD", value, field, ()),
        }
    }

    pub fn read(self, (field, _): &Entry) -> Args {
        self.on_field(["HGET", "SISMEMBER", "ZSCORE"], field)
    }

    pub fn remove(self, (field, _): &Entry) -> Args {
        self.on_field(["HDEL", "SREM", "ZREM"], field)
    }

    /// Writes the entries, then reads every one back and compares it.
    pub fn store_and_verify(self, client: &mut Client, entries: &[Entry]) {
        client.load(entries.iter().map(|entry| self.write(entry)));
        self.verify(client, entries);
    }

    pub fn verify(self, client: &mut Client, entries: &[Entry]) {
        let replies = client.pipeline(entries.iter().map(|entry| self.read(entry)));
        for ((field, value), reply) in entries.iter().zip(replies) {
            let expected = match self.kind {
                Kind::Set => Reply::Int(1),
                _ => Reply::bulk(value),
            };
            assert_eq!(reply, expected, "{self:?}, field {}", field.escape_ascii());
        }
    }

    fn on_field(self, [hash, set, sorted_set]: [&str; 3], field: &[u8]) -> Args {
        let native = match self.kind {
            Kind::Hash | Kind::Expiring { .. } => hash,
            Kind::Set => set,
            Kind::SortedSet => sorted_set,
        };
        self.scheme.command(native, (), field, ())
    }
}
