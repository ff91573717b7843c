//! A migration that is cut short leaves a usable collection, and resumes or turns round.

use std::fs;

use testkit::fastrand::Rng;
use testkit::{Reply, Server, args, cmd, wait_until};

use crate::midway::{is_migrating, stop_midway};
use crate::plain::{Plain, assert_auto, assert_holds, auto, plain_data, plain_keys};

#[test]
fn it_resumes_after_kill_9_in_both_directions() {
    let builder = Server::builder().config("appendonly yes");
    let mut server = builder.config("appendfsync always").start();
    for plain in [Plain::Strings, Plain::Remainder, Plain::Hash] {
        let mut client = server.client();
        client.run("FLUSHALL");
        let model = plain.attached(&mut client, 10_000);
        let original = plain_data(&mut client);
        for layout in [args!["AUTO"], plain.words()] {
            stop_midway(&server, &layout, 100);
            client.send(args!["SHMIGRATE", "object", layout]);
            server.client().run("PING");
            server.kill();
            server.start_again();
            client = server.client();
            assert_holds(&mut client, &model);
            cmd!(client, "SHMIGRATE", "object", layout).success();
            assert_holds(&mut client, &model);
        }
        assert!(plain_data(&mut client) == original, "{plain:?}");
        assert!(client.reserved_keys().is_empty());
    }
}

#[test]
fn a_promoted_replica_resumes() {
    let mut server = Server::start();
    let model = Plain::Suffix.attached(&mut server.client(), 20_000);
    stop_midway(&server, "AUTO", 100);
    let replica = server.replica();
    stop_midway(&server, "AUTO", 1000);
    replica.wait_for_sync(&server);
    let mut client = replica.client();
    assert_eq!(client.digest(), server.client().digest());
    assert_holds(&mut client, &model);
    server.kill();
    client.run("REPLICAOF NO ONE").success();
    let left = 20_000 - client.run("SHINFO object").get("moved").int();
    assert_eq!(client.run("SHMIGRATE object AUTO"), Reply::Int(left));
    assert_auto(&mut client, &model);
    assert!(plain_keys(&mut client).is_empty());
}

#[test]
fn naming_the_old_layout_turns_it_round() {
    let server = Server::start();
    let mut client = server.client();
    for plain in [Plain::Strings, Plain::JavaCrc32, Plain::Hash] {
        client.run("FLUSHALL");
        let model = plain.attached(&mut client, 10_000);
        let original = plain_data(&mut client);
        stop_midway(&server, "AUTO", 100);
        client.run("DEBUG RELOAD").success();
        client.run("SHMIGRATE object SUFFIX 5").assert_error("migrating");
        let moved = client.run("SHINFO object").get("moved");
        assert_eq!(cmd!(client, "SHMIGRATE", "object", plain.words()), moved);
        assert!(plain_data(&mut client) == original, "{plain:?}");

        client.run("SHMIGRATE object AUTO").success();
        stop_midway(&server, plain.words(), 100);
        client.run("SHMIGRATE object AUTO").success();
        assert_auto(&mut client, &model);
        assert!(plain_keys(&mut client).is_empty());
    }
}

#[test]
fn del_midway_deletes_the_part_in_auto_only() {
    let server = Server::start();
    let mut client = server.client();
    Plain::Strings.attached(&mut client, 20_000);
    stop_midway(&server, "AUTO", 100);
    let rest = plain_data(&mut client);
    assert_eq!(client.run("DEL object"), Reply::Int(1));
    wait_until("the shards are gone", || client.reserved_keys().is_empty());
    assert!(plain_data(&mut client) == rest);
}

#[test]
fn the_blocked_caller_learns_that_the_key_has_changed() {
    let server = Server::start();
    let (mut client, mut mover) = (server.client(), server.client());
    for interference in ["DEL object", "RENAME object other", "FLUSHALL", "SET object text"] {
        client.run("FLUSHALL");
        auto(&mut client, 20_000);
        client.send(args!["BLPOP", "signal", 0]);
        client.send(interference.split(' ').collect::<Vec<_>>());
        wait_until("the client waits", || mover.info_int("clients", "blocked_clients") == 1);
        let replies =
            mover.pipeline([args!["LPUSH", "signal", 1], args!["SHMIGRATE", "object", "AUTO"]]);
        replies[1].assert_error("changed");
        client.read().success();
        client.read().success();
    }
}

#[test]
fn two_callers_share_the_work() {
    let server = Server::start();
    let (mut first, mut second) = (server.client(), server.client());
    let model = auto(&mut first, 30_000);
    stop_midway(&server, "STRINGS", 1);
    let left = 30_000 - first.run("SHINFO object").get("moved").int();
    first.send(args!["SHMIGRATE", "object", "STRINGS"]);
    second.send(args!["SHMIGRATE", "object", "STRINGS"]);
    assert_eq!(first.read().int() + second.read().int(), left);
    assert_holds(&mut first, &model);
}

#[test]
fn it_waits_while_writes_are_paused() {
    let server = Server::start();
    let (mut client, mut mover) = (server.client(), server.client());
    let model = Plain::Strings.attached(&mut client, 30_000);
    client.send(args!["BLPOP", "signal", 0]);
    client.send(args!["CLIENT", "PAUSE", 100_000, "WRITE"]);
    wait_until("the client waits", || mover.info_int("clients", "blocked_clients") == 1);
    let mut wire = Vec::new();
    testkit::encode(&args!["LPUSH", "signal", 1], &mut wire);
    testkit::encode(&args!["SHMIGRATE", "object", "AUTO"], &mut wire);
    mover.send_encoded(&wire).unwrap();
    client.read().success();
    client.read().success();
    let paused = client.run("SHINFO object");
    assert_holds(&mut client, &model);
    assert!(is_migrating(&mut client));
    assert_eq!(client.info_int("everything", "shardhash_running_migrations"), 1);
    assert_eq!(client.run("SHINFO object"), paused);
    client.run("CLIENT UNPAUSE");
    mover.read().success();
    assert_eq!(mover.read(), Reply::Int(30_000));
    assert_auto(&mut client, &model);
}

#[test]
fn a_log_that_is_cut_anywhere_in_a_migration_loses_nothing() {
    let builder = Server::builder().config("appendonly yes");
    let mut server = builder.config("appendfsync always").start();
    let log = server.dir().join("appendonlydir/appendonly.aof.1.incr.aof");
    let mut client = server.client();
    let model = Plain::Strings.attached(&mut client, 4000);
    let start = fs::metadata(&log).unwrap().len() as usize;
    client.run("SHMIGRATE object AUTO").success();
    client.run("SHMIGRATE object AUTO").success();
    client.run("SHMIGRATE object HASH object").success();
    client.run("SHMIGRATE object AUTO").success();
    let whole = fs::read(&log).unwrap();
    let mut rng = Rng::with_seed(1);
    for _ in 0..12 {
        server.kill();
        fs::write(&log, &whole[..rng.usize(start..whole.len())]).unwrap();
        server.start_again();
        client = server.client();
        client.run("SHMIGRATE object AUTO").success();
        assert_auto(&mut client, &model);
    }
}
