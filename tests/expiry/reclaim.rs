//! Expired entries go without being read, wherever their collection has got to.

use std::time::Instant;

use testkit::{Client, Server, args, cmd, entries_of, wait_until};

use crate::clock::{FAR, fields, now, set_ids, wait_for_keys, wait_past};

fn expired_entries(client: &mut Client) -> i64 {
    client.info_int("shardhash", "shardhash_expired_entries")
}

#[test]
fn a_million_entries_that_expire_together_go_with_their_key() {
    let server = Server::start();
    let mut client = server.client();
    // One transaction, so that no entry is reclaimed before the last is stored.
    client.transaction(set_ids("o", 0..1_000_000, ("PX", 1000)));
    let start = Instant::now();
    wait_for_keys(&mut client, 0);
    println!("gone {:?} after they were stored", start.elapsed());
    assert_eq!(expired_entries(&mut client), 1_000_000);
}

#[test]
fn the_collection_shrinks_to_the_entries_that_are_left() {
    let server = Server::start();
    let mut client = server.client();
    client.load(set_ids("o", 0..500, args![]));
    client.load(set_ids("o", 500..1000, ("PXAT", FAR)));
    let fresh = client.figure("o", "bytes");
    client.load(set_ids("o", 1000..100_000, ("PX", 300)));
    let long = "x".repeat(100);
    cmd!(client, "SHSETEX", "o", "PX", 300, "FIELDS", 3, "text", "v", long, "v", -1, long);

    wait_until("all are reclaimed", || expired_entries(&mut client) == 99_003);
    client.assert_entries("o", &entries_of(0..1000, |id| (id, "v")));
    wait_until("memory has come back", || client.figure("o", "bytes") <= 3 * fresh);
    client.assert_compact();
}

#[test]
fn entries_go_in_turn_as_their_deadlines_come() {
    let server = Server::start();
    let mut client = server.client();
    client.load(set_ids("o", 0..3000, ("PXAT", FAR)));
    client.load((0..3000).map(|id| args!["SHPEXPIRE", "o", 1 + id * 7 % 1500, fields(id)]));
    wait_for_keys(&mut client, 0);
    assert_eq!(expired_entries(&mut client), 3000);
}

#[test]
fn a_deadline_that_was_removed_or_put_off_takes_nothing() {
    let server = Server::start();
    let mut client = server.client();
    let mut commands = set_ids("o", 0..5, ("PX", 500));
    commands.extend([
        args!["SHPERSIST", "o", fields(0)],
        args!["SHPEXPIREAT", "o", FAR, fields(1)],
        args!["SHSET", "o", 2, "v"],
        args!["SHGETEX", "o", "PERSIST", fields(3)],
    ]);
    commands.extend(set_ids("replaced", 0..5, ("PX", 500)));
    commands.extend([args!["DEL", "replaced"], args!["SHSET", "replaced", 0, "v"]]);
    client.transaction(commands);
    let deadline = now(&mut client) + 500;
    wait_until("one entry is reclaimed", || expired_entries(&mut client) == 1);
    wait_past(&mut client, deadline + 200);
    client.assert_entries("o", &entries_of(0..4, |id| (id, "v")));
    client.assert_entries("replaced", &entries_of(0..1, |id| (id, "v")));
}

#[test]
fn many_collections_in_many_databases_are_all_reclaimed() {
    let server = Server::start();
    let mut client = server.client();
    for database in [0, 1, 15] {
        cmd!(client, "SELECT", database);
        client.load((0..3000).flat_map(|key| set_ids(&format!("o{key}"), 0..3, ("PX", 200))));
    }
    for database in [0, 1, 15] {
        cmd!(client, "SELECT", database);
        wait_for_keys(&mut client, 0);
    }
}

#[test]
fn reclaiming_follows_a_collection_that_is_renamed_moved_or_copied() {
    let server = Server::start();
    let mut client = server.client();
    let ways = [
        "RENAME o p",
        "RENAME o p; RENAME p q; SHSETEX o PX 300 FIELDS 1 a v",
        "MOVE o 1",
        "RENAME o p; MOVE p 1",
        "SWAPDB 0 1",
        "RENAME o p; SWAPDB 0 1",
        "COPY o p",
        "COPY o p DB 1",
        "DEBUG RELOAD",
    ];
    for way in ways {
        println!("{way}");
        let mut commands = set_ids("o", 0..1000, ("PX", 300));
        commands.extend(way.split("; ").map(|line| args![Vec::from_iter(line.split(' '))]));
        assert!(client.transaction(commands).iter().all(|reply| !reply.is_error()));
        for database in [1, 0] {
            cmd!(client, "SELECT", database);
            wait_for_keys(&mut client, 0);
        }
    }
}

#[test]
fn reclaiming_goes_on_after_a_restart() {
    for settings in ["", "appendonly yes\nappendfsync always"] {
        let mut server = Server::builder().config(settings).start();
        let mut client = server.client();
        let mut commands = set_ids("o", 0..5000, ("PX", 500));
        commands.push(args!["CLIENT", "PAUSE", 600_000, "WRITE"]);
        client.transaction(commands);
        client.run("SAVE").success();
        server.kill();
        server.start_again();
        let mut client = server.client();
        wait_for_keys(&mut client, 0);
        assert_eq!(expired_entries(&mut client), 5000);
    }
}

#[test]
fn reclaiming_goes_on_after_a_failover() {
    let mut primary = Server::start();
    let streamed = primary.replica();
    let mut commands = set_ids("o", 0..5000, ("PX", 500));
    commands.extend([args!["RENAME", "o", "p"], args!["CLIENT", "PAUSE", 600_000, "WRITE"]]);
    primary.client().transaction(commands);
    streamed.wait_for_sync(&primary);
    let loaded = primary.replica();
    primary.kill();
    for replica in [streamed, loaded] {
        let mut client = replica.client();
        assert_eq!(client.run("EXISTS p").int(), 1);
        client.run("REPLICAOF NO ONE").success();
        wait_for_keys(&mut client, 0);
    }
}

#[test]
fn an_idle_server_does_no_work_for_deadlines_that_are_not_due() {
    let server = Server::start();
    let mut client = server.client();
    let store = |key| set_ids(&format!("o{key}"), 0..1, ("PXAT", FAR + key));
    client.load((0..100_000).flat_map(store));
    let cpu_seconds = |client: &mut Client| -> f64 {
        let part = |name| client.info("cpu", name).unwrap().parse::<f64>().unwrap();
        ["used_cpu_sys", "used_cpu_user"].map(part).iter().sum()
    };
    // CPU time does not depend on what else the machine does. The wait outlasts rehashing.
    wait_until("a second passes with under 1% of CPU", || {
        let before = cpu_seconds(&mut client);
        client.run("BLPOP nothing 1");
        cpu_seconds(&mut client) - before < 0.01
    });
}
