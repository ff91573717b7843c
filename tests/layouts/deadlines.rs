//! TTLs become the deadlines of entries, and the other way round.

use testkit::{Reply, Server, args, cmd, wait_until};

use crate::midway::stop_midway;
use crate::plain::{Plain, assert_holds, auto};

const LATER: i64 = 9_000_000_000_123;

#[test]
fn the_ttls_of_strings_carry_over_both_ways() {
    let server = Server::start();
    let replica = server.replica();
    let mut client = server.client();
    let ttl = |n: i64| if n % 2 == 0 { LATER + n } else { -1 };
    client.load((0..10_000).map(|n| {
        let option = (ttl(n) > 0).then(|| ("PXAT", ttl(n)));
        args!["SET", format!("object:{n}"), n, option]
    }));
    client.run("SHATTACH object STRINGS").success();
    assert_eq!(client.run("SHINCRBY object 2 0"), Reply::Int(2));
    let (fields, expected) = (Vec::from_iter(0..10_000), Reply::ints((0..10_000).map(ttl)));
    stop_midway(&server, "AUTO", 100);
    client.load((0..100).map(|n| args!["SHINCRBY", "object", n, 1]));
    assert!(cmd!(client, "SHPEXPIRETIME", "object", "FIELDS", 10_000, fields) == expected);
    client.run("SHMIGRATE object AUTO").success();
    assert!(cmd!(client, "SHPEXPIRETIME", "object", "FIELDS", 10_000, fields) == expected);

    client.run("SHMIGRATE object STRINGS").success();
    let times = client.pipeline((0..10_000).map(|n| args!["PEXPIRETIME", format!("object:{n}")]));
    assert!(times == expected.items());
    client.run("SHSET object 2 new");
    assert_eq!(client.run("TTL object:2"), Reply::Int(-1));
    replica.wait_for_sync(&server);
    assert_eq!(replica.client().digest(), client.digest());
}

#[test]
fn the_ttl_of_a_shard_goes_to_each_of_its_entries() {
    let server = Server::start();
    let mut client = server.client();
    Plain::Range.attached(&mut client, 300);
    cmd!(client, "PEXPIREAT", "object:1", LATER);
    client.run("SHSET object 150 changed");
    client.run("SHMIGRATE object AUTO").success();
    let times = client.run("SHPEXPIRETIME object FIELDS 4 99 100 150 200");
    assert_eq!(times, Reply::ints([-1, LATER, LATER, -1]));
}

#[test]
fn field_ttls_carry_over_or_stop_a_server_that_has_none() {
    let server = Server::start();
    let mut client = server.client();
    let model = auto(&mut client, 500);
    cmd!(client, "SHPEXPIREAT", "object", LATER, "FIELDS", 1, 77).success();
    let has_field_ttls = !client.run("HTTL none FIELDS 1 f").is_error();
    for (layout, key) in [("HASH object", "object"), ("RANGE 10", "object:7")] {
        let reply = client.run(&format!("SHMIGRATE object {layout}"));
        if has_field_ttls {
            assert_eq!(reply, Reply::Int(500));
            let times = cmd!(client, "HPEXPIRETIME", key, "FIELDS", 2, 77, 78);
            assert_eq!(times, Reply::ints([LATER, -1]));
        } else {
            reply.assert_error("'77'");
        }
        client.run("SHMIGRATE object AUTO").success();
        assert_eq!(client.run("SHPEXPIRETIME object FIELDS 2 77 78"), Reply::ints([LATER, -1]));
        assert_holds(&mut client, &model);
    }
}

#[test]
fn entries_that_came_with_a_ttl_are_reclaimed() {
    let server = Server::start();
    let mut client = server.client();
    client.run("SET object:stays v");
    client.run("MULTI");
    client.load((0..500).map(|n| args!["SET", format!("object:{n}"), n, "PX", 300]));
    client.run("SHATTACH object STRINGS");
    client.run("SHMIGRATE object AUTO");
    client.run("EXEC").success();
    wait_until("the entries are reclaimed", || client.run("SHLEN object") == Reply::Int(1));
}

#[test]
fn expired_entries_are_not_moved_out() {
    let server = Server::start();
    let mut client = server.client();
    auto(&mut client, 3);
    client.run("MULTI");
    client.run("SHPEXPIRE object 1 FIELDS 1 1");
    client.run("DEBUG SLEEP 0.01");
    client.run("EXEC").success();
    assert_eq!(client.run("SHMIGRATE object HASH object"), Reply::Int(2));
    assert_eq!(client.run("HKEYS object").sorted(), Reply::bulks(["0", "2"]));
}

#[test]
fn the_native_half_of_a_conversion_may_expire_whole() {
    let server = Server::start();
    let mut client = server.client();
    auto(&mut client, 10_000);
    stop_midway(&server, args!["HASH", "object"], 10);
    let old = client.keys("__sh:*:o0").remove(0);
    let moved = cmd!(client, "HKEYS", old);
    for field in moved.items() {
        cmd!(client, "SHPEXPIRE", "object", 200, "FIELDS", 1, field.bytes()).success();
    }
    wait_until("the moved fields have expired", || {
        cmd!(client, "EXISTS", old) == Reply::Int(0)
            && client.run("SHLEN object").int() == 10_000 - moved.items().len() as i64
    });
    client.run("SHMIGRATE object HASH object").success();
}

#[test]
fn the_old_hash_of_a_conversion_may_expire_whole() {
    let server = Server::start();
    let mut client = server.client();
    client.load((0..10_000).map(|n| args!["HSET", "object", n, n]));
    let fields = Vec::from_iter(0..10_000);
    let has_field_ttls = !cmd!(client, "HPEXPIREAT", "object", LATER, "FIELDS", 1, 0).is_error();
    if !has_field_ttls {
        return println!("this server has no field TTLs");
    }
    stop_midway(&server, "AUTO", 1);
    let old = client.keys("__sh:*:o0").remove(0);
    cmd!(client, "HPEXPIRE", old, 1, "FIELDS", 10_000, fields).success();
    wait_until("the old hash is gone", || cmd!(client, "EXISTS", old) == Reply::Int(0));
    client.run("SHMIGRATE object AUTO").success();
}
