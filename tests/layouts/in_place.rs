//! A plain hash becomes a collection under its own name, and a plain hash again.

use testkit::{Client, Reply, Server, args, cmd, wait_until};

use crate::midway::{is_migrating, migrate_in_steps, stop_midway};
use crate::plain::{Model, Plain, assert_auto, to_model};

fn plain_hash(client: &mut Client, count: usize) -> Model {
    let model = Plain::Hash.fill(client, count);
    client.run("RENAME big object").success();
    model
}

#[test]
fn a_hash_converts_and_converts_back_with_its_ttl() {
    let server = Server::start();
    let replica = server.replica();
    let mut client = server.client();
    let mut model = plain_hash(&mut client, 8000);
    client.run("PEXPIREAT object 99999999999999");
    stop_midway(&server, "AUTO", 1);
    migrate_in_steps(&server, Plain::Hash, "AUTO", &mut model);
    assert_auto(&mut client, &model);
    assert_eq!(client.run("SHTTL object FIELDS 1 7998"), Reply::ints([-1]));
    client.assert_compact();

    stop_midway(&server, args!["HASH", "object"], 1);
    assert!(model.contains_key(client.run("SHRANDFIELD object").bytes()));
    client.run("SHMIGRATE object HASH object").success();
    assert!(to_model(&client.run("HGETALL object")) == model);
    assert_eq!(client.keys("*"), [b"object"]);
    assert_eq!(client.run("PEXPIRETIME object"), Reply::Int(99_999_999_999_999));
    assert_eq!(client.run("SHMIGRATE object HASH object"), Reply::Int(0));
    replica.wait_for_sync(&server);
    assert_eq!(replica.client().digest(), client.digest());
}

#[test]
fn naming_the_hash_turns_the_conversion_round() {
    let server = Server::start();
    let mut client = server.client();
    plain_hash(&mut client, 10_000);
    let original = client.digest();
    stop_midway(&server, "AUTO", 100);
    client.run("SHMIGRATE object HASH object").success();
    assert_eq!(client.digest(), original);
}

#[test]
fn a_conversion_follows_a_rename() {
    let server = Server::start();
    let mut client = server.client();
    let model = plain_hash(&mut client, 10_000);
    stop_midway(&server, "AUTO", 100);
    client.run("RENAME object other").success();
    client.run("SHMIGRATE other HASH other").success();
    assert!(to_model(&client.run("HGETALL other")) == model);
    assert_eq!(client.keys("*"), [b"other"]);
}

#[test]
fn removing_the_key_midway_leaves_nothing() {
    let server = Server::start();
    let replica = server.replica();
    let mut client = server.client();
    for repack in [false, true] {
        for by_fields in [false, true] {
            let model = plain_hash(&mut client, 10_000);
            if repack {
                client.run("SHMIGRATE object AUTO").success();
            }
            stop_midway(&server, "AUTO", 100);
            assert_eq!(client.run("SHGC"), Reply::Int(0));
            assert!(is_migrating(&mut client));
            if by_fields {
                let removed =
                    cmd!(client, "SHDEL", "object", model.into_keys().collect::<Vec<_>>());
                assert_eq!(removed, Reply::Int(10_000));
            } else {
                client.run("DEL object");
            }
            wait_until("no key is left", || client.run("DBSIZE") == Reply::Int(0));
            replica.wait_for_sync(&server);
            assert_eq!(replica.client().run("DBSIZE"), Reply::Int(0));
        }
    }
}

#[test]
fn a_lost_old_value_is_an_error_and_not_a_miss() {
    let server = Server::start();
    let mut client = server.client();
    plain_hash(&mut client, 10_000);
    stop_midway(&server, "AUTO", 100);
    let old = client.keys("__sh:*:o0");
    assert_eq!(cmd!(client, "DEL", old), Reply::Int(1));
    for command in ["SHGET object 2", "SHLEN object", "SHMIGRATE object AUTO", "SHSET object 2 v"] {
        client.run(command).assert_error(":o0");
    }
    assert!(client.run("SHCHECK object").items()[0].text().contains(":o0"));
    client.run("SHCHECK object REPAIR").success();
    client.run("SHMIGRATE object AUTO").success();
    assert!(client.run("SHLEN object").int() >= 100);
}

#[test]
fn a_repair_reaches_the_collection_that_is_being_repacked() {
    let server = Server::start();
    let replica = server.replica();
    let mut client = server.client();
    plain_hash(&mut client, 10_000);
    client.run("SHMIGRATE object AUTO").success();
    let shard = client.run("SHLOCATE object 2");
    stop_midway(&server, "AUTO", 1);
    assert_eq!(cmd!(client, "DEL", shard.bytes()), Reply::Int(1));
    client.run("SHMIGRATE object AUTO").assert_error("SHCHECK");
    let findings = client.run("SHCHECK object REPAIR");
    assert!(findings.items()[0].text().contains(&shard.text()));
    client.run("SHMIGRATE object AUTO").success();
    assert_eq!(
        client.run("SHLEN object").int() as usize,
        client.run("SHKEYS object").items().len()
    );
    replica.wait_for_sync(&server);
    assert_eq!(replica.client().digest(), client.digest());
}

#[test]
fn a_conversion_or_repack_moves_to_another_database_whole() {
    let server = Server::start();
    let replica = server.replica();
    let mut client = server.client();
    let model = plain_hash(&mut client, 10_000);
    for _ in ["a conversion", "a repack"] {
        stop_midway(&server, "AUTO", 100);
        client.run("MOVE object 1").success();
        client.run("SELECT 1");
        client.run("SHMIGRATE object AUTO").success();
        assert_auto(&mut client, &model);
        client.run("SELECT 0");
        assert_eq!(client.run("DBSIZE"), Reply::Int(0));
        client.run("SWAPDB 0 1");
        replica.wait_for_sync(&server);
        assert_eq!(replica.client().digest(), client.digest());
    }
}
