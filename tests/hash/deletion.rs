//! However a collection goes, its shards go with it, and nothing else does.

use testkit::{Reply, Server, cmd, wait_until};

use crate::data::{ids, mixed, names, store};

#[test]
fn no_way_of_removing_the_key_leaves_a_shard_behind() {
    let primary = Server::start();
    let replica = primary.replica();
    let mut client = primary.client();
    client.run("SELECT 2");
    let ways = [
        "DEL o",
        "UNLINK o",
        "PEXPIRE o 1",
        "EXPIREAT o 1",
        "SET o text",
        "SETEX o 1000 text",
        "MSET o text",
        "SUNIONSTORE o nothing",
        "EVAL redis.call('DEL',KEYS[1]) 1 o",
        "FLUSHDB",
        "FLUSHALL",
        "FLUSHALL ASYNC",
    ];
    for (way, size) in ways.into_iter().flat_map(|way| [(way, 1), (way, 5000)]) {
        println!("{way}, {size} entries");
        store(&mut client, "o", &mixed(size, 1));
        client.run(way).success();
        wait_until("no shard is left", || client.reserved_keys().is_empty());
        replica.wait_for_sync(&primary);
        assert_eq!(replica.client().digest(), client.digest());
        client.run("DEL o");
    }
}

#[test]
fn a_key_that_expires_when_it_is_touched_leaves_no_shard_behind() {
    let server = Server::start();
    let mut client = server.client();
    client.run("DEBUG SET-ACTIVE-EXPIRE 0").success();
    for (touch, reply, left) in [("SHGET o 1", Reply::Nil, 0), ("SHSET o 1 new", Reply::Int(1), 2)]
    {
        store(&mut client, "o", &ids(0..5000));
        client.load([&["PEXPIRE", "o", "1"], &["DEBUG", "SLEEP", "0.003"]]);
        assert_eq!(client.run(touch), reply);
        wait_until("the old shards are gone", || client.run("DBSIZE").int() == left);
    }
    assert_eq!(client.run("SHGETALL o"), Reply::bulks(["1", "new"]));
    assert_eq!(client.run("TTL o").int(), -1);
}

#[test]
fn deleting_the_last_field_removes_the_key_and_its_shards() {
    let server = Server::start();
    let mut client = server.client();
    for size in [1, 10, 10_000] {
        let model = mixed(size, 2);
        store(&mut client, "o", &model);
        client.in_batches(("SHDEL", "o"), model.keys());
        assert_eq!(client.run("EXISTS o").int(), 0);
        wait_until("no shard is left", || client.run("DBSIZE").int() == 0);
    }
}

#[test]
fn deleting_a_collection_spares_keys_with_similar_names() {
    let server = Server::start();
    let mut client = server.client();
    store(&mut client, "o:1", &names(0..3000));
    cmd!(client, "SET", "o:2", "plain");
    let before = client.digest();
    store(&mut client, "o", &ids(0..3000));
    assert_eq!(client.run("DEL o").int(), 1);
    wait_until("all is as it was", || client.digest() == before);
    client.assert_entries("o:1", &names(0..3000));
}

#[test]
fn writes_keep_the_time_to_live_of_the_key() {
    let server = Server::start();
    let mut client = server.client();
    store(&mut client, "o", &ids(0..10));
    client.run("EXPIREAT o 4000000000");
    store(&mut client, "o", &ids(10..10_000));
    client.in_batches(("SHDEL", "o"), 1..10_000);
    assert_eq!(client.run("EXPIRETIME o").int(), 4_000_000_000);
}
