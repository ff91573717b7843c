//! Shards stay compact as members of any shape come, and merge as they leave.

use testkit::fastrand::Rng;
use testkit::{Client, Reply, Server, Twin, args, cmd, lookalikes};

use crate::twins::{Kind, assert_sound, load};

#[test]
fn text_and_long_members_leave_a_set_of_integers_compact() {
    let server = Server::start();
    let mut twin = Twin::new(server.client(), "o");
    load(&mut twin, "SADD", 0..20_000);
    let before = twin.client.figure("o", "bytes");
    assert_eq!(twin.check("SADD", "007"), Reply::Int(1));
    assert_eq!(twin.check("SMISMEMBER", ["7", "007", "07"]), Reply::ints([1, 1, 0]));
    load(&mut twin, "SADD", args![lookalikes(), "w".repeat(65), "w".repeat(500)]);
    twin.client.assert_compact();
    assert!(before < 20_000 && twin.client.figure("o", "bytes") < before + 2000);
    assert_eq!(twin.check("SREM", "7"), Reply::Int(1));
    assert_eq!(twin.check("SISMEMBER", "007"), Reply::Int(1));
    Kind::Set.assert_same(&mut twin);
}

#[test]
fn shards_are_compact_under_any_server_limits() {
    for (entries, value) in [(512, 64), (64, 64), (32, 16), (100_000, 4096)] {
        let server = Server::builder()
            .config(format!("hash-max-listpack-entries {entries}"))
            .config(format!("hash-max-listpack-value {value}"))
            .start();
        let mut client = server.client();
        for kind in Kind::BOTH {
            let key = kind.native("");
            kind.add(&mut client, &key, (0..10_000).map(|id| id * 4096));
            kind.add(&mut client, &key, (0..5000).map(|id| format!("user{id}")));
            assert_eq!(client.figure(&key, "entries"), 15_000);
            assert!(client.figure(&key, "shards") > 20);
            assert_sound(&mut client, &key);
        }
        client.assert_compact();
    }
}

#[test]
fn one_huge_command_makes_compact_shards_too() {
    let server = Server::start();
    let mut client = server.client();
    for kind in Kind::BOTH {
        let key = kind.native("");
        for members in [0..20_000, 20_000..50_000] {
            let additions: Vec<_> = members.clone().map(|id| kind.addition(id)).collect();
            let added = cmd!(client, kind.command("ADD"), key, additions);
            assert_eq!(added.int(), members.len() as i64);
        }
        client.assert_compact();
        assert_sound(&mut client, key);
    }
}

#[track_caller]
fn assert_shrunk(client: &mut Client, kind: Kind, survivors: &[Vec<u8>]) {
    kind.add(client, "fresh", survivors);
    assert_eq!(client.figure("o", "entries"), survivors.len() as i64);
    let (worn, fresh) = (client.figure("o", "bytes"), client.figure("fresh", "bytes"));
    assert!(worn <= 3 * fresh, "{kind:?}: {worn} bytes against {fresh}");
    assert_sound(client, "o");
    client.assert_compact();
    for key in ["o", "fresh"] {
        client.in_batches((kind.command("REM"), key), survivors);
    }
    assert_eq!(client.run("DBSIZE"), Reply::Int(0));
}

#[test]
fn shards_merge_as_members_leave_at_random() {
    let server = Server::start();
    let mut client = server.client();
    for kind in Kind::BOTH {
        let mut members = args![(0..100_000).collect::<Vec<_>>()];
        kind.add(&mut client, "o", &members);
        Rng::with_seed(3).shuffle(&mut members);
        client.in_batches((kind.command("REM"), "o"), &members[1000..]);
        assert_shrunk(&mut client, kind, &members[..1000]);
    }
}

#[test]
fn shards_merge_after_one_sweeping_command() {
    let server = Server::start();
    let mut client = server.client();
    for (kind, sweep, rest) in [
        (Kind::Set, "SSPOP o 49000", "SSMEMBERS o"),
        (Kind::Sorted, "SZPOPMAX o 49000", "SZRANGE o 0 -1"),
        (Kind::Sorted, "SZREMRANGEBYRANK o 500 -501", "SZRANGE o 0 -1"),
    ] {
        kind.add(&mut client, "o", 0..50_000);
        client.run(sweep).success();
        let survivors = client.run(rest).strings();
        assert_shrunk(&mut client, kind, &survivors);
    }
}

#[test]
fn a_leaderboard_takes_a_fraction_of_the_native_memory() {
    let server = Server::start();
    let mut twin = Twin::new(server.client(), "o");
    let mut rng = Rng::with_seed(4);
    for _round in 0..2 {
        let scores = (1_155_315..1_205_315).map(|id| (rng.u32(..1_000_000), id));
        load(&mut twin, "ZADD", scores);
        let native = cmd!(twin.client, "MEMORY", "USAGE", twin.native_key, "SAMPLES", 0).int();
        assert!(twin.client.figure("o", "bytes") * 5 < native * 2);
    }
}

#[test]
fn lower_limits_on_live_data_hide_nothing_and_a_repair_follows_them() {
    let server = Server::start();
    for kind in Kind::BOTH {
        let mut twin = Twin::new(server.client(), "o");
        for (round, (entries, value)) in (0..).zip([(512, 64), (64, 32), (512, 200), (512, 48)]) {
            cmd!(twin.client, "CONFIG", "SET", "hash-max-listpack-entries", entries).success();
            cmd!(twin.client, "CONFIG", "SET", "hash-max-listpack-value", value).success();
            let members = (0..3000).map(|id| kind.addition(id * 4 + round));
            load(&mut twin, &kind.native("ADD"), members);
            twin.client.run("DEBUG RELOAD").success();
            twin.client.run("SHCHECK o REPAIR").success();
            twin.client.assert_compact();
            kind.assert_same(&mut twin);
        }
        twin.client.run("FLUSHALL");
    }
}
