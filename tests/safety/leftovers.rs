//! The reserved keys of a database: whose they are, and whether any is left over.

use std::collections::BTreeSet;

use testkit::{Args, Builder, Client, Reply, Server, args, cmd, wait_until};

use crate::kind::Kind;
use crate::model::Model;

/// A server on which few entries make many shards.
pub fn with_tiny_shards() -> Builder {
    Server::builder().config("hash-max-listpack-entries 12").config("shardhash.shard-bytes 128")
}

/// With tiny shards, too large to be freed by the command that deletes it: about 40,000 shards,
/// three times what a fast server frees there. Hex fields fill them soonest.
pub fn create_large(client: &mut Client, kind: Kind, key: &str) -> Model {
    let mut model = Model::create(client, kind, key, 5000);
    let hex = (5000..).filter(|n| (40..49).contains(&(n % 50)));
    client.load(model.add(hex.take(if kind == Kind::Set { 280_000 } else { 120_000 })));
    model
}

/// Runs `deletion`, and in the same packet pauses writes, so that no background work follows.
pub fn delete_and_pause(client: &mut Client, deletion: Args) {
    let pause = args!["CLIENT", "PAUSE", 600_000, "WRITE"];
    client.load([deletion, pause]);
    assert!(!tombstones(client).is_empty(), "the deletion is unfinished");
}

pub fn tombstones(client: &mut Client) -> Vec<Vec<u8>> {
    client.keys("__sh:*:dead")
}

/// The shards of the selected database's only collection.
pub fn shards(client: &mut Client) -> Vec<Vec<u8>> {
    assert_eq!(owners(client).len(), 1);
    client.reserved_keys()
}

/// One shard from each table of the only collection.
pub fn one_shard_of_each_table(client: &mut Client) -> Vec<Vec<u8>> {
    let table = |key: &[u8]| {
        let number = key.iter().rev().take_while(|byte| byte.is_ascii_digit());
        key[..key.len() - number.count()].to_vec()
    };
    let mut shards = shards(client);
    shards.dedup_by_key(|key| table(key));
    shards
}

/// The distinct `__sh:{tag}:<id>` beginnings among the reserved keys.
fn owners(client: &mut Client) -> BTreeSet<Vec<u8>> {
    let owner = |key: Vec<u8>| {
        let end = key.iter().rposition(|&byte| byte == b':');
        key[..end.unwrap_or(0)].to_vec()
    };
    client.reserved_keys().into_iter().map(owner).collect()
}

/// Waits until the reserved keys of the selected database are those of `collections` collections.
#[track_caller]
pub fn wait_for_shards_of(client: &mut Client, collections: usize) {
    wait_until("deletions have ended", || tombstones(client).is_empty());
    let what = format!("only the shards of {collections} collections are left");
    wait_until(&what, || owners(client).len() == collections);
}

/// Deletes the only collection of the selected database, and sees its shards go.
#[track_caller]
pub fn assert_deletable(client: &mut Client, model: &Model) {
    assert_eq!(client.call(model.delete()).int(), 1, "DEL of {model}");
    wait_for_shards_of(client, 0);
}

/// Waits for `replica` to catch up with `primary`, and compares all their data.
#[track_caller]
pub fn assert_mirrored(primary: &Server, replica: &Server) {
    let (mut ours, mut theirs) = (primary.client(), replica.client());
    let mut digests = Default::default();
    wait_until("the primary is at rest", || {
        let offset = ours.info("replication", "master_repl_offset");
        replica.wait_for_sync(primary);
        digests = (theirs.digest(), ours.digest());
        ours.info("replication", "master_repl_offset") == offset
    });
    if digests.0 != digests.1 {
        let (ours, theirs) = (key_digests(&mut ours), key_digests(&mut theirs));
        let keys: Vec<_> = ours.symmetric_difference(&theirs).take(10).collect();
        panic!("the replica differs; in database 0 at {keys:?}");
    }
}

fn key_digests(client: &mut Client) -> BTreeSet<(Reply, Reply)> {
    let keys = client.keys("*");
    let digests = cmd!(client, "DEBUG", "DIGEST-VALUE", keys).items().to_vec();
    keys.into_iter().map(Reply::Bulk).zip(digests).collect()
}

pub fn client_on(server: &Server, db: usize) -> Client {
    let mut client = server.client();
    cmd!(client, "SELECT", db).success();
    client
}

pub fn configure(client: &mut Client, name: &str, value: impl testkit::Arg) {
    cmd!(client, "CONFIG", "SET", name, value).success();
}

/// Gives the module's timers several turns, for tests that nothing happens meanwhile.
pub fn let_timers_run(client: &mut Client) {
    assert!(client.run("WAIT 9 400").int() < 9);
}
