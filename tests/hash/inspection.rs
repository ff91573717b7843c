//! `SHINFO`, `SHLOCATE`, `TYPE` and `INFO shardhash` tell the truth about a collection.

use std::collections::BTreeSet;

use testkit::{Reply, Server, args, cmd, wait_until};

use crate::data::{ids, mixed, names, store};

#[test]
fn shinfo_is_a_map_of_kind_layout_entries_and_shards() {
    let server = Server::start();
    let mut client = server.client();
    store(&mut client, "o", &ids(0..5000));
    let info = client.run("SHINFO o");
    assert_eq!(info.get("kind").text(), "hash");
    assert_eq!(info.get("layout").text().to_uppercase(), "AUTO");
    assert_eq!(info.get("entries").int(), 5000);
    assert_eq!(info.get("shards").int(), client.reserved_keys().len() as i64);
    assert_eq!(server.client().resp3().run("SHINFO o"), Reply::Map(info.pairs()));
    assert_eq!(client.run("TYPE o"), Reply::simple("shardhash"));
}

#[test]
fn shinfo_full_agrees_with_the_server() {
    let server = Server::start();
    let mut client = server.client();
    store(&mut client, "o", &names(0..5000));
    let keys = client.keys("*");
    let sizes = client.pipeline(keys.iter().map(|key| args!["MEMORY", "USAGE", key]));
    let bytes: i64 = sizes.iter().map(Reply::int).sum();
    let shards = client.reserved_keys();
    let lengths = client.pipeline(shards.iter().map(|shard| args!["HLEN", shard]));

    let info = client.run("SHINFO o full");
    assert_eq!(info.get("bytes").int(), bytes);
    assert!((info.get("bytes-per-entry").float() - bytes as f64 / 5000.0).abs() < 0.1);
    assert_eq!(Some(info.get("fullest-shard")), lengths.into_iter().max());
    assert_eq!(info.get("loose-shards").int(), 0);
    assert!(client.run("MEMORY USAGE o").int() < bytes / 20);

    cmd!(client, "SHSET", "o", "long", "x".repeat(1000));
    assert_eq!(client.figure("o", "loose-shards"), 1);
    assert!(client.figure("o", "bytes") > bytes + 1000);
}

#[test]
fn shinfo_and_shlocate_refuse_bad_input() {
    let server = Server::start();
    let mut client = server.client();
    client.load([args!["SET", "text", "v"], args!["SHSET", "o", "f", "v"]]);
    client.run("SHINFO text").assert_error("WRONGTYPE");
    client.run("SHLOCATE text f").assert_error("WRONGTYPE");
    client.run("SHINFO o EVERYTHING").assert_error("syntax error");
    client.run("SHINFO o FULL FULL").assert_error("ERR");
    client.run("SHLOCATE o").assert_error("wrong number of arguments");
    client.run("SHINFO missing").assert_error("no such key");
}

#[test]
fn shlocate_names_the_hash_that_holds_a_field() {
    let server = Server::start();
    let mut client = server.client();
    let model = mixed(2000, 1);
    store(&mut client, "o", &model);
    let places = client.pipeline(model.keys().map(|field| args!["SHLOCATE", "o", field]));
    let places = BTreeSet::from_iter(Reply::Array(places).strings());
    assert!(places.into_iter().eq(client.reserved_keys()));

    for (field, value) in [("5", "y".repeat(3)), ("text", "z".repeat(9)), ("6", "w".repeat(99))] {
        cmd!(client, "SHSET", "o", field, value);
        let shard = cmd!(client, "SHLOCATE", "o", field);
        let before = cmd!(client, "DEBUG", "DIGEST-VALUE", shard.bytes());
        assert_eq!(cmd!(client, "TYPE", shard.bytes()), Reply::simple("hash"));
        cmd!(client, "SHDEL", "o", field);
        assert_ne!(cmd!(client, "DEBUG", "DIGEST-VALUE", shard.bytes()), before);
        assert_eq!(cmd!(client, "SHLOCATE", "o", field), Reply::Nil);
    }
    assert_eq!(client.run("SHLOCATE missing f"), Reply::Nil);
}

#[test]
fn info_counts_collections_splits_and_merges() {
    let server = Server::start();
    let (mut client, mut observer) = (server.client(), server.client());
    let mut figure = |name: &str| observer.info_int("shardhash", &format!("shardhash_{name}"));
    for name in [
        "collections",
        "splits",
        "merges",
        "expired_entries",
        "pending_deletions",
        "running_migrations",
    ] {
        assert_eq!(figure(name), 0, "{name}");
    }
    store(&mut client, "a", &ids(0..10));
    client.run("SELECT 3");
    store(&mut client, "b", &names(0..5000));
    assert_eq!(figure("collections"), 2);
    assert!(figure("splits") > 0);

    client.in_batches(("SHDEL", "b"), names(10..5000).keys());
    assert!(figure("merges") > 0);
    client.load([args!["RENAME", "b", "c"], args!["DEBUG", "RELOAD"]]);
    assert_eq!(figure("collections"), 2);
    client.run("DEL c");
    wait_until("one collection is left", || figure("collections") == 1);
    client.run("FLUSHALL ASYNC");
    wait_until("none is left", || figure("collections") == 0);
    assert_eq!(figure("pending_deletions"), 0);
}
