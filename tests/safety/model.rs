//! What a collection should hold, kept beside the commands that make it so.

use std::collections::BTreeMap;

use testkit::{Arg, Args, Client, Reply, args, cmd};

use crate::kind::{Entry, Kind};

pub type Contents = BTreeMap<Vec<u8>, Vec<u8>>;

/// Entries in one command.
const BATCH: usize = 200;

#[derive(Clone)]
pub struct Model {
    pub kind: Kind,
    pub key: Vec<u8>,
    pub contents: Contents,
    /// Makes each write's values differ from the last one's.
    version: u32,
}

impl Model {
    pub fn new(kind: Kind, key: impl AsRef<[u8]>) -> Self {
        Self { kind, key: key.as_ref().to_vec(), contents: Contents::new(), version: 0 }
    }

    /// Creates the collection with entries `0..count`.
    #[track_caller]
    pub fn create(client: &mut Client, kind: Kind, key: impl AsRef<[u8]>, count: u32) -> Self {
        let mut model = Self::new(kind, key);
        client.load(model.add(0..count));
        model
    }

    /// The same contents under another name.
    pub fn named(&self, key: impl AsRef<[u8]>) -> Self {
        let key = key.as_ref().to_vec();
        Self { key, ..self.clone() }
    }

    /// Adds or overwrites the entries with these numbers, and returns the commands that do so.
    pub fn add(&mut self, numbers: impl IntoIterator<Item = u32>) -> Vec<Args> {
        let entry = |n| self.kind.entry(n, self.version);
        let entries: Vec<Entry> = numbers.into_iter().map(entry).collect();
        self.version += 1;
        self.contents.extend(entries.iter().cloned());
        let command = |batch| self.kind.add(&self.key, batch);
        entries.chunks(BATCH).map(command).collect()
    }

    /// The opposite of [`Self::add`].
    pub fn remove(&mut self, numbers: impl IntoIterator<Item = u32>) -> Vec<Args> {
        let field = |n| self.kind.entry(n, 0).0;
        let fields: Vec<_> = numbers.into_iter().map(field).collect();
        for field in &fields {
            self.contents.remove(field);
        }
        let command = |batch| self.kind.remove(&self.key, batch);
        fields.chunks(BATCH).map(command).collect()
    }

    /// What a full scan finds.
    #[track_caller]
    pub fn scan(&self, client: &mut Client) -> Contents {
        let (mut found, mut cursor) = (Contents::new(), "0".to_owned());
        loop {
            let page = client.call(self.kind.scan(&self.key, &cursor)).success();
            found.extend(self.kind.entries_in(&page.items()[1]));
            cursor = page.items()[0].text();
            if cursor == "0" {
                return found;
            }
        }
    }

    /// The length, a scan, a full read and lookups all agree with the model.
    #[track_caller]
    pub fn assert_readable(&self, client: &mut Client) {
        self.assert_same("a scan", &self.scan(client));
        let length = client.call(self.kind.len(&self.key));
        assert_eq!(length, Reply::Int(self.contents.len() as i64), "{self}");

        let all = client.call(self.kind.all(&self.key)).success();
        let all = self.kind.entries_in(&all);
        assert_eq!(all.len(), self.contents.len(), "a full read of {self}");
        self.assert_same("a full read", &all.into_iter().collect());

        let sample = self.contents.iter().step_by(self.contents.len() / 200 + 1);
        let lookup = |(field, _)| self.kind.lookup(&self.key, field);
        let replies = client.pipeline(sample.clone().map(lookup));
        for ((_, value), reply) in sample.zip(replies) {
            assert_eq!(self.kind.value_in(&reply).as_ref(), Some(value), "{self}");
        }
    }

    /// [`Self::assert_readable`], and `SHCHECK` finds nothing.
    #[track_caller]
    pub fn assert_whole(&self, client: &mut Client) {
        self.assert_readable(client);
        let findings = cmd!(client, "SHCHECK", self.key);
        assert_eq!(findings, Reply::Array(vec![]), "SHCHECK of {self}");
    }

    /// Whole now, and still whole after enough writes to split and merge shards.
    #[track_caller]
    pub fn assert_usable(&mut self, client: &mut Client) {
        self.assert_whole(client);
        client.load(self.add(5_000_000..5_002_000));
        client.load(self.remove(5_000_100..5_002_000));
        self.assert_whole(client);
    }

    /// Every lookup and a full read give the model's answer or an error. Returns the errors.
    #[track_caller]
    pub fn assert_never_wrong(&self, mut ask: impl FnMut(Args) -> Reply) -> Vec<String> {
        let mut errors = Vec::new();
        for (field, value) in self.contents.iter().step_by(self.contents.len() / 500 + 1) {
            match ask(self.kind.lookup(&self.key, field)) {
                Reply::Error(message) => errors.push(message),
                reply => assert_eq!(self.kind.value_in(&reply).as_ref(), Some(value), "{self}"),
            }
        }
        match ask(self.kind.all(&self.key)) {
            Reply::Error(message) => errors.push(message),
            all => {
                self.assert_same("a full read", &Contents::from_iter(self.kind.entries_in(&all)))
            }
        }
        errors
    }

    /// Takes over what the server holds, which must be a part of the model. Returns how many
    /// entries are lost.
    #[track_caller]
    pub fn accept_losses(&mut self, client: &mut Client) -> usize {
        let left = self.scan(client);
        for (field, value) in &left {
            assert_eq!(self.contents.get(field), Some(value), "{self}");
        }
        let lost = self.contents.len() - left.len();
        self.contents = left;
        lost
    }

    #[track_caller]
    fn assert_same(&self, how: &str, found: &Contents) {
        let differences = |ours: &Contents, theirs: &Contents| {
            let differs = |(field, value): &(&Vec<u8>, &Vec<u8>)| theirs.get(*field) != Some(value);
            let first = ours.iter().filter(differs).take(3);
            testkit::show(&first.collect::<Vec<_>>().to_args())
        };
        assert!(
            *found == self.contents,
            "{how} of {self} gave {} entries; missing [{}], unexpected [{}]",
            found.len(),
            differences(&self.contents, found),
            differences(found, &self.contents),
        );
    }

    pub fn delete(&self) -> Args {
        args!["DEL", self.key]
    }
}

impl std::fmt::Display for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (key, count) = (self.key.escape_ascii(), self.contents.len());
        write!(f, "{:?} \"{key}\" ({count} entries)", self.kind)
    }
}
