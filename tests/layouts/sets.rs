//! Plain sets and sorted sets convert in place and back, and answer as native ones at every stage.

use std::collections::BTreeSet;

use testkit::fastrand::Rng;
use testkit::{Args, Order, Reply, Server, Twin, args, cmd};

use crate::midway::{advance, is_migrating, stop_midway};

const MEMBERS: usize = 8000;

fn member(n: usize) -> String {
    match n % 20 {
        0 => format!("{n:070}"),
        1..5 => format!("user{n}"),
        _ => n.to_string(),
    }
}

fn score(rng: &mut Rng) -> String {
    match rng.u8(..40) {
        0 => "inf".into(),
        1 => "-inf".into(),
        2 => "0.1".into(),
        _ => rng.i32(-50..50).to_string(),
    }
}

/// How the tests fill, exercise and compare one kind of collection.
struct Kind {
    layout: &'static str,
    add: fn(usize, &mut Rng) -> (&'static str, Args),
    exercise: fn(&mut Twin, &mut Rng),
    compare: fn(&mut Twin),
    scan: &'static str,
}

const SET: Kind = Kind {
    layout: "SET",
    add: |n, _| ("SADD", args![member(n)]),
    exercise: exercise_set,
    compare: |twin| drop(twin.check_in(Order::Any, "SMEMBERS", args![])),
    scan: "SSSCAN",
};

const SORTED_SET: Kind = Kind {
    layout: "ZSET",
    add: |n, rng| ("ZADD", args![score(rng), member(n)]),
    exercise: exercise_sorted_set,
    compare: |twin| drop(twin.check("ZRANGE", args![0, -1, "WITHSCORES"])),
    scan: "SZSCAN",
};

fn exercise_set(twin: &mut Twin, rng: &mut Rng) {
    let (a, b) = (member(rng.usize(..MEMBERS * 2)), member(rng.usize(..MEMBERS)));
    twin.check("SMISMEMBER", args![a, b]);
    twin.check(["SADD", "SREM"][rng.usize(..2)], args![a, b, a]);
    twin.check("SCARD", args![]);
    let drawn = twin.client.run("SSRANDMEMBER object 3").strings();
    assert_eq!(BTreeSet::from_iter(&drawn).len(), 3);
    assert_eq!(twin.check("SMISMEMBER", drawn), Reply::ints([1, 1, 1]));
    let popped = twin.client.run("SSPOP object 2").strings();
    assert_eq!(cmd!(twin.client, "SREM", twin.native_key, popped), Reply::Int(2));
}

fn exercise_sorted_set(twin: &mut Twin, rng: &mut Rng) {
    let (a, b) = (member(rng.usize(..MEMBERS * 2)), member(rng.usize(..MEMBERS)));
    let (low, rank) = (score(rng), rng.usize(..MEMBERS));
    twin.check("ZADD", args!["CH", score(rng), a, score(rng), b]);
    twin.check("ZRANK", &a);
    twin.check("ZREVRANK", member(rng.usize(..MEMBERS)));
    twin.check("ZCOUNT", args![format!("({low}"), score(rng)]);
    twin.check("ZRANGE", args![rank, rank + 30, "WITHSCORES"]);
    twin.check("ZRANGE", args![low, "-inf", "BYSCORE", "REV", "LIMIT", 3, 10]);
    match rng.u8(..5) {
        0 => twin.check("ZREM", args![a, member(rank)]),
        1 => twin.check("ZPOPMIN", 2),
        2 => twin.check("ZPOPMAX", 2),
        3 => twin.check("ZINCRBY", args![1.5, member(rank)]),
        _ => twin.check("ZREMRANGEBYRANK", args![rank, rank + 3]),
    };
    twin.check("ZCARD", args![]);
}

impl Kind {
    fn plain_twin(&self, server: &Server) -> Twin {
        let (mut twin, mut rng) = (Twin::new(server.client(), "object"), Rng::with_seed(1));
        twin.client.run("FLUSHALL");
        twin.client.load((0..MEMBERS).map(|n| {
            let (command, rest) = (self.add)(n, &mut rng);
            args![command, "object", rest]
        }));
        cmd!(twin.client, "COPY", "object", twin.native_key);
        twin
    }

    fn migrate_in_steps(&self, server: &Server, twin: &mut Twin, layout: Args) {
        let mut rng = Rng::with_seed(2);
        stop_midway(server, &layout, 1);
        for stage in 0..20 {
            (0..5).for_each(|_| (self.exercise)(twin, &mut rng));
            if stage == 1 {
                (self.compare)(twin);
            }
            advance(server, &layout);
            if !is_migrating(&mut twin.client) {
                return;
            }
        }
        cmd!(twin.client, "SHMIGRATE", "object", layout).success();
    }
}

fn there_and_back(kind: &Kind) {
    let server = Server::start();
    let replica = server.replica();
    let mut twin = kind.plain_twin(&server);
    twin.client.run("PEXPIREAT object 99999999999999");
    let elsewhere = args![kind.layout, "elsewhere"];
    for layout in [args!["AUTO"], args!["AUTO"], elsewhere, args!["AUTO"]] {
        // Only a key without a TTL may leave its members in another.
        let leaves = layout.len() > 1;
        if leaves {
            twin.client.run("PERSIST object");
        }
        kind.migrate_in_steps(&server, &mut twin, layout);
        if leaves {
            twin.client.run("PEXPIREAT object 99999999999999");
        }
        (kind.exercise)(&mut twin, &mut Rng::with_seed(3));
        (kind.compare)(&mut twin);
        replica.wait_for_sync(&server);
        assert_eq!(replica.client().digest(), twin.client.digest());
    }
    assert!(twin.client.run("SHCHECK object").items().is_empty());
    kind.migrate_in_steps(&server, &mut twin, args![kind.layout, "object"]);
    assert_eq!(twin.client.run("PEXPIRETIME object"), Reply::Int(99_999_999_999_999));
    assert_eq!(twin.client.run("DBSIZE"), Reply::Int(2));
    twin.client.run("PERSIST object");
    let digests = cmd!(twin.client, "DEBUG", "DIGEST-VALUE", "object", twin.native_key);
    assert_eq!(digests.items()[0], digests.items()[1]);
    replica.wait_for_sync(&server);
    assert_eq!(replica.client().digest(), twin.client.digest());
}

#[test]
fn a_set_is_right_at_each_stage_there_and_back() {
    there_and_back(&SET);
}

#[test]
fn a_sorted_set_is_right_at_each_stage_there_and_back() {
    there_and_back(&SORTED_SET);
}

#[test]
fn a_scan_midway_returns_every_member() {
    let server = Server::start();
    for kind in [SET, SORTED_SET] {
        let mut twin = kind.plain_twin(&server);
        stop_midway(&server, "AUTO", 1);
        let (mut cursor, mut found) = ("0".to_owned(), BTreeSet::new());
        loop {
            let reply = cmd!(twin.client, kind.scan, "object", cursor, "COUNT", 1000);
            found.extend(reply.items()[1].strings());
            cursor = reply.items()[0].text();
            if cursor == "0" {
                break;
            }
            if is_migrating(&mut twin.client) {
                advance(&server, "AUTO");
            }
        }
        assert!((0..MEMBERS).all(|n| found.contains(member(n).as_bytes())));
    }
}

#[test]
fn a_conversion_survives_kill_9_and_turns_round() {
    let builder = Server::builder().config("appendonly yes");
    let mut server = builder.config("appendfsync always").start();
    for kind in [SET, SORTED_SET] {
        let original = kind.plain_twin(&server).client.digest();
        stop_midway(&server, "AUTO", 100);
        server.kill();
        server.start_again();
        let mut twin = Twin::new(server.client(), "object");
        twin.client.run("DEBUG RELOAD").success();
        (kind.compare)(&mut twin);
        cmd!(twin.client, "SHMIGRATE", "object", kind.layout, "object").success();
        assert_eq!(twin.client.digest(), original);
    }
}

#[test]
fn members_with_one_score_keep_their_lexical_ranges_midway() {
    let server = Server::start();
    let kind = Kind { add: |n, _| ("ZADD", args![0, member(n)]), ..SORTED_SET };
    let mut twin = kind.plain_twin(&server);
    stop_midway(&server, "AUTO", 100);
    for (low, high) in [("-", "+"), ("[1", "(2"), ("(1005", "[user11"), ("[z", "+")] {
        twin.check("ZLEXCOUNT", args![low, high]);
        twin.check("ZRANGE", args![low, high, "BYLEX", "LIMIT", 5, 200]);
    }
}

#[test]
fn a_kind_goes_only_to_its_own_native_type() {
    let server = Server::start();
    let mut client = server.client();
    client.run("SSADD set a");
    client.run("SZADD ranks 1 a");
    client.run("SADD theirs x");
    client.run("SADD timed x");
    client.run("EXPIRE timed 1000");
    client.run("SHATTACH view SET timed").success();
    client.run("SHMIGRATE view AUTO").assert_error("TTL");
    let before = client.digest();
    for command in ["SHMIGRATE set ZSET set", "SHMIGRATE ranks STRINGS", "SHGET view x"] {
        client.run(command).assert_error("WRONGTYPE");
    }
    client.run("SHMIGRATE set SET theirs").assert_error("'theirs'");
    assert_eq!(client.digest(), before);
}
