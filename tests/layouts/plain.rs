//! The layouts as an application would write them, with plain commands and no help from the module.

use std::collections::BTreeMap;

use testkit::{Args, Client, RESERVED_PREFIX, Reply, args, cmd};

pub type Model = BTreeMap<Vec<u8>, Vec<u8>>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Plain {
    Crc32,
    JavaCrc32,
    Suffix,
    Range,
    Remainder,
    Strings,
    Hash,
}

impl Plain {
    pub const ALL: [Self; 7] = [
        Self::Crc32,
        Self::JavaCrc32,
        Self::Suffix,
        Self::Range,
        Self::Remainder,
        Self::Strings,
        Self::Hash,
    ];

    /// The layout's words, for the key `object`.
    pub fn words(self) -> Args {
        match self {
            Self::Crc32 => args!["CRC32", 100],
            Self::JavaCrc32 => args!["crc32", 100, "abs"],
            Self::Suffix => args!["SUFFIX", 2],
            Self::Range => args!["RANGE", 100],
            Self::Remainder => args!["RANGE", 100, "REMAINDER", "PREFIX", "object:"],
            Self::Strings => args!["STRINGS"],
            Self::Hash => args!["HASH", "big"],
        }
    }

    pub fn is_listed(self) -> bool {
        matches!(self, Self::Crc32 | Self::JavaCrc32 | Self::Hash)
    }

    /// The `n`th test field: mostly integers, and text and binary where the layout takes them.
    pub fn field(self, n: usize) -> Vec<u8> {
        match n % 10 {
            _ if matches!(self, Self::Range | Self::Remainder) => n.to_string().into(),
            _ if n == 13 => Vec::new(),
            3 => format!("0{n}").into(),
            7 => [b"\xff\0*", n.to_string().as_bytes()].concat(),
            _ => n.to_string().into(),
        }
    }

    pub fn write(self, field: &[u8], value: &[u8]) -> Args {
        let shard = |tail: &[u8]| [b"object:", tail].concat();
        let numbered = |number: i64| format!("object:{number}");
        let id = || String::from_utf8_lossy(field).parse::<i64>().unwrap();
        let crc = crc32fast::hash(field);
        match self {
            Self::Crc32 => args!["HSET", numbered(i64::from(crc % 100)), field, value],
            Self::JavaCrc32 => {
                let number = (crc as i32).wrapping_abs() % 100;
                args!["HSET", numbered(number.into()), field, value]
            }
            Self::Suffix => {
                let (head, rest) = field.split_at(field.len().saturating_sub(2));
                args!["HSET", shard(head), rest, value]
            }
            Self::Range => args!["HSET", numbered(id() / 100), field, value],
            Self::Remainder => args!["HSET", numbered(id() / 100), id() % 100, value],
            Self::Strings => args!["SET", shard(field), value],
            Self::Hash => args!["HSET", "big", field, value],
        }
    }

    pub fn write_all(self, client: &mut Client, model: &Model) {
        client.load(model.iter().map(|(field, value)| self.write(field, value)));
    }

    /// Writes `count` entries, a few of them long.
    pub fn fill(self, client: &mut Client, count: usize) -> Model {
        let value = |n: usize| match n % 50 {
            0 => vec![b'x'; 200],
            1 => Vec::new(),
            _ => (n * 3).to_string().into(),
        };
        let model = (0..count).map(|n| (self.field(n), value(n))).collect();
        self.write_all(client, &model);
        model
    }

    /// [`Self::fill`], with `object` as the view.
    pub fn attached(self, client: &mut Client, count: usize) -> Model {
        let model = self.fill(client, count);
        assert_eq!(cmd!(client, "SHATTACH", "object", self.words()), Reply::ok());
        model
    }
}

/// A new AUTO collection `object` of integer fields.
pub fn auto(client: &mut Client, count: usize) -> Model {
    let entry = |n: usize| (n.to_string().into(), format!("v{n}").into());
    let model: Model = (0..count).map(entry).collect();
    client.load(model.iter().map(|entry| args!["SHSET", "object", entry]));
    model
}

/// Every key but `object` and the reserved ones.
pub fn plain_keys(client: &mut Client) -> Vec<Vec<u8>> {
    let mut keys = client.keys("*");
    keys.retain(|key| key != b"object" && !key.starts_with(RESERVED_PREFIX.as_bytes()));
    keys
}

/// The digest of each of the [`plain_keys`].
pub fn plain_data(client: &mut Client) -> Vec<(Vec<u8>, Reply)> {
    let keys = plain_keys(client);
    let digests = client.pipeline(keys.iter().map(|key| args!["DEBUG", "DIGEST-VALUE", key]));
    keys.into_iter().zip(digests).collect()
}

/// One step of a scan of `object`: adds what it returns to `found`, and gives the next cursor.
pub fn scan_step(client: &mut Client, cursor: &str, count: usize, found: &mut Model) -> String {
    let reply = cmd!(client, "SHSCAN", "object", cursor, "COUNT", count).success();
    found.extend(to_model(&reply.items()[1]));
    reply.items()[0].text()
}

pub fn to_model(pairs: &Reply) -> Model {
    let owned = |(field, value): (Reply, Reply)| (field.bytes().to_vec(), value.bytes().to_vec());
    pairs.pairs().into_iter().map(owned).collect()
}

/// Checks `object` against the model by a scan and by reading every field.
#[track_caller]
pub fn assert_holds(client: &mut Client, model: &Model) {
    let mut found = Model::new();
    let mut cursor = scan_step(client, "0", 500, &mut found);
    while cursor != "0" {
        cursor = scan_step(client, &cursor, 500, &mut found);
    }
    assert_eq!(found.len(), model.len(), "entries in a scan");
    assert!(found == *model, "a scan differs from the model");
    let values = client.pipeline(model.keys().map(|field| args!["SHGET", "object", field]));
    for ((field, expected), value) in model.iter().zip(values) {
        assert_eq!(value, Reply::bulk(expected), "{}", field.escape_ascii());
    }
}

/// Checks that `object` is a sound AUTO collection that holds the model.
#[track_caller]
pub fn assert_auto(client: &mut Client, model: &Model) {
    assert_eq!(client.run("SHINFO object").get("layout").text(), "AUTO");
    assert_eq!(client.run("SHLEN object").int(), model.len() as i64);
    assert_holds(client, model);
}
