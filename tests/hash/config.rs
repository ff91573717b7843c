//! Settings shape new shards, and changing one never hides an entry.

use testkit::{Client, Server, cmd};

use crate::data::{churn, ids, mixed, names, store};

const SHARD_BYTES: &str = "shardhash.shard-bytes";

fn setting(client: &mut Client, name: &str) -> String {
    cmd!(client, "CONFIG", "GET", name).items()[1].text()
}

#[test]
fn the_shard_target_is_read_from_the_config_file_in_any_spelling() {
    for line in [
        "shardhash.shard-bytes 4096",
        "shardhash.shard-bytes \"4096\"",
        "shardhash.shard-bytes '4kb'",
        "SHARDHASH.Shard-Bytes 4KB",
    ] {
        let server = Server::builder().config(line).start();
        assert_eq!(setting(&mut server.client(), SHARD_BYTES), "4096", "{line}");
    }
}

#[test]
fn a_bad_shard_target_is_refused() {
    let server = Server::start();
    let mut client = server.client();
    let before = setting(&mut client, SHARD_BYTES);
    for value in ["0", "-1", "1", "many", "", "100gb"] {
        cmd!(client, "CONFIG", "SET", SHARD_BYTES, value).assert_error(SHARD_BYTES);
    }
    assert_eq!(setting(&mut client, SHARD_BYTES), before);
    let refused = Server::builder().config("shardhash.shard-bytes many").try_start();
    assert!(refused.err().expect("a refusal").contains("shard-bytes"));
}

#[test]
fn the_shard_target_decides_how_many_shards_there_are() {
    let server = Server::start();
    let mut client = server.client();
    let [small, large] = ["512", "4096"].map(|bytes| {
        cmd!(client, "CONFIG", "SET", SHARD_BYTES, bytes).success();
        store(&mut client, bytes, &names(0..10_000));
        client.figure(bytes, "shards")
    });
    assert!(small > 4 * large, "{small} and {large} shards");
}

#[test]
fn config_rewrite_keeps_the_shard_target() {
    let server = Server::start();
    let mut client = server.client();
    cmd!(client, "CONFIG", "SET", SHARD_BYTES, 3000).success();
    client.run("CONFIG REWRITE").success();
    let config = std::fs::read_to_string(server.dir().join("redis.conf")).unwrap();
    assert!(config.contains("shardhash.shard-bytes 3000"), "{config}");
}

#[test]
fn changing_limits_on_live_data_and_across_restarts_hides_nothing() {
    let mut server = Server::builder().config("appendonly yes").start();
    let mut model = mixed(5000, 0);
    store(&mut server.client(), "o", &model);
    let changes = [
        (SHARD_BYTES, 256, 8192),
        ("hash-max-listpack-entries", 32, 1000),
        ("hash-max-listpack-value", 200, 20),
        ("hash-max-listpack-entries", 0, 512),
        ("hash-max-listpack-value", 0, 64),
        ("shardhash.max-listpack-value", 32, 0),
        ("shardhash.max-listpack-entries", 16, 0),
    ];
    for (seed, (name, live, restarted)) in (1..).zip(changes) {
        println!("{name}: {live}, then {restarted}");
        let mut client = server.client();
        cmd!(client, "CONFIG", "SET", name, live).success();
        client.assert_entries("o", &model);
        churn(&mut client, "o", &mut model, seed);
        client.assert_entries("o", &model);

        let digest = client.digest();
        server.reconfigure(|builder| builder.config(format!("{name} {restarted}")));
        server.restart();
        assert_eq!(server.client().digest(), digest);
        server.client().assert_entries("o", &model);
    }
}

#[test]
fn new_collections_follow_a_limit_that_changed_at_run_time() {
    let server = Server::start();
    let mut client = server.client();
    client.run("CONFIG SET hash-max-listpack-entries 24 hash-max-listpack-value 24").success();
    store(&mut client, "o", &mixed(10_000, 1));
    client.assert_compact();
}

#[test]
fn without_the_config_command_the_default_limits_are_assumed_and_logged_once() {
    let server = Server::builder().config("rename-command CONFIG \"\"").start();
    let mut client = server.client();
    for key in ["a", "b"] {
        let model = mixed(5000, 1);
        store(&mut client, key, &model);
        client.assert_entries(key, &model);
    }
    client.assert_compact();
    let log = server.log();
    let notes = log.lines().filter(|line| line.contains("shardhash.max-listpack"));
    assert_eq!(notes.count(), 1, "{log}");
}

#[test]
fn module_settings_stand_in_for_limits_that_cannot_be_read() {
    let server = Server::builder()
        .config("rename-command CONFIG \"\"")
        .config("hash-max-listpack-entries 32\nhash-max-listpack-value 24")
        .config("shardhash.max-listpack-entries 32\nshardhash.max-listpack-value 24")
        .start();
    let mut client = server.client();
    store(&mut client, "ids", &ids(0..20_000));
    store(&mut client, "mixed", &mixed(5000, 1));
    client.assert_compact();
}
