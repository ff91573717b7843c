//! A migration overwrites nothing of others, and what stops it loses nothing.

use testkit::{Reply, Server, args, cmd};

use crate::midway::stop_midway;
use crate::plain::{Plain, assert_auto, assert_holds, auto, plain_keys};

#[test]
fn a_target_that_holds_data_is_refused_before_anything_moves() {
    let server = Server::start();
    let mut client = server.client();
    auto(&mut client, 3000);
    for (foreign, layout) in [
        ("SET object:5 theirs", "STRINGS"),
        ("HSET object:7 their field", "CRC32 10"),
        ("HSET object:12 99 theirs", "SUFFIX 2"),
        ("HSET big their field", "HASH big"),
    ] {
        let key = foreign.split(' ').nth(1).unwrap();
        client.run(foreign).success();
        let before = client.digest();
        client.run(&format!("SHMIGRATE object {layout}")).assert_error(&format!("'{key}'"));
        assert_eq!(client.digest(), before);
        cmd!(client, "DEL", key);
    }
}

#[test]
fn a_key_that_appears_in_the_target_midway_is_not_overwritten() {
    let server = Server::start();
    let mut client = server.client();
    let model = auto(&mut client, 10_000);
    stop_midway(&server, "STRINGS", 1);
    let taken =
        (0..).find(|n| cmd!(client, "SET", format!("object:{n}"), "theirs", "NX") == Reply::ok());
    let key = format!("object:{}", taken.unwrap());
    client.run("SHMIGRATE object STRINGS").assert_error(&format!("'{key}'"));
    assert_eq!(cmd!(client, "GETDEL", key), Reply::bulk("theirs"));
    client.run("SHMIGRATE object STRINGS").success();
    assert_holds(&mut client, &model);
}

#[test]
fn keys_of_other_types_under_the_prefix_are_left_alone() {
    let server = Server::start();
    let mut client = server.client();
    for plain in [Plain::Strings, Plain::Suffix, Plain::Range] {
        client.run("FLUSHALL");
        client.run("LPUSH object:99999 item");
        client.run("SHSET object:88888 f v");
        let model = plain.attached(&mut client, 500);
        assert_eq!(client.run("SHMIGRATE object AUTO"), Reply::Int(500));
        assert_eq!(plain_keys(&mut client), [b"object:88888", b"object:99999"]);
        assert_eq!(cmd!(client, "SHMIGRATE", "object", plain.words()), Reply::Int(500));
        assert_holds(&mut client, &model);
        assert_eq!(client.run("LPOP object:99999"), Reply::bulk("item"));
        assert_eq!(client.run("SHGET object:88888 f"), Reply::bulk("v"));
    }
}

#[test]
fn an_entry_that_the_target_cannot_hold_is_named_and_kept() {
    let server = Server::start();
    let mut client = server.client();
    let mut model = auto(&mut client, 3000);
    client.run("SHSET object alice 1");
    client.run("SHMIGRATE object RANGE 100").assert_error("'alice'");
    assert_eq!(client.run("SHINCRBY object alice 1"), Reply::Int(2));
    model.insert(b"alice".into(), b"2".into());
    assert_holds(&mut client, &model);
    client.run("SHMIGRATE object AUTO").success();
    assert_auto(&mut client, &model);

    client.run("LPUSH object:alice item");
    client.run("SHMIGRATE object STRINGS").assert_error("'alice'");
    assert_holds(&mut client, &model);
    assert_eq!(client.run("LPOP object:alice"), Reply::bulk("item"));
    client.run("SHMIGRATE object STRINGS").success();
    assert_holds(&mut client, &model);
}

#[test]
fn a_field_in_the_wrong_shard_is_named_and_kept() {
    let server = Server::start();
    let mut client = server.client();
    let model = Plain::Crc32.attached(&mut client, 3000);
    client.run("HSET object:1 test stray");
    assert_holds(&mut client, &model);
    client.run("SHMIGRATE object AUTO").assert_error("'test'");
    assert_eq!(client.call(args!["HDEL", "object:1", "test"]), Reply::Int(1));
    client.run("SHMIGRATE object AUTO").success();
    assert_auto(&mut client, &model);
}
