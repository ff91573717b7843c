//! Filling a sharded hash, and checking that it holds exactly what a model does.

use std::collections::BTreeMap;

use crate::{Arg, Client, Reply, args, cmd, show};

/// What a hash holds.
pub type Entries = BTreeMap<Vec<u8>, Vec<u8>>;

/// Fields in one command.
const BATCH: usize = 200;

/// The entries that `pair` makes of each number.
pub fn entries_of<F: Arg, V: Arg>(
    numbers: impl IntoIterator<Item = u64>,
    mut pair: impl FnMut(u64) -> (F, V),
) -> Entries {
    let entry = |number| {
        let [field, value] = pair(number).to_args().try_into().expect("two arguments");
        (field, value)
    };
    numbers.into_iter().map(entry).collect()
}

impl Reply {
    /// [`Self::pairs`] of strings.
    #[track_caller]
    pub fn entries(&self) -> Entries {
        let bytes = |(field, value): (Self, Self)| (field.bytes().to_vec(), value.bytes().to_vec());
        self.pairs().into_iter().map(bytes).collect()
    }
}

impl Client {
    /// Calls `command` with all the items after it, a batch of them at a time.
    #[track_caller]
    pub fn in_batches(&mut self, command: impl Arg, items: impl IntoIterator<Item = impl Arg>) {
        let items: Vec<_> = items.into_iter().collect();
        self.load(items.chunks(BATCH).map(|batch| args![command, batch]));
    }

    /// The pages of a whole scan, such as `("SHSCAN", key)`, with these options.
    #[track_caller]
    pub fn scan_pages(&mut self, command: impl Arg, options: impl Arg) -> Vec<Reply> {
        let mut pages = Vec::new();
        let mut cursor = "0".to_owned();
        while pages.is_empty() || cursor != "0" {
            let reply = cmd!(self, command, cursor, options);
            cursor = reply.items()[0].text();
            pages.push(reply.items()[1].clone());
        }
        pages
    }

    /// Checks by count, by lookup and by scan that the sharded hash holds `expected` and no more.
    #[track_caller]
    pub fn assert_entries(&mut self, key: impl Arg, expected: &Entries) {
        assert_eq!(cmd!(self, "SHLEN", key), Reply::Int(expected.len() as i64));
        let fields: Vec<_> = expected.keys().collect();
        let lookups = fields.chunks(BATCH).map(|batch| args!["SHMGET", key, batch]);
        let replies = self.pipeline(lookups);
        for ((field, value), found) in expected.iter().zip(replies.iter().flat_map(Reply::items)) {
            let right = matches!(found, Reply::Bulk(bytes) if bytes == value);
            assert!(right, "got {found:?} for {}", show(&args![field, value]));
        }
        let pages = self.scan_pages(("SHSCAN", &key), ("COUNT", 1000));
        let scanned: Entries = pages.iter().flat_map(Reply::entries).collect();
        let (found, wanted) = (scanned.len(), expected.len());
        assert!(scanned == *expected, "a scan differs: {found} entries for {wanted}");
    }

    /// One figure of `SHINFO key FULL`.
    #[track_caller]
    pub fn figure(&mut self, key: impl Arg, name: &str) -> i64 {
        cmd!(self, "SHINFO", key, "FULL").get(name).int()
    }
}
