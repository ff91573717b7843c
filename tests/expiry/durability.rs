//! Deadlines are absolute in snapshots, in the log and on replicas, however late they are read.

use testkit::{Args, Client, Reply, Server, args, cmd};

use crate::clock::{fields, just_after_expiry, now, settle, wait_past};
use crate::model::Model;

/// Gives the fields 0 to 5 of `timed` a deadline in each relative way, and returns the deadlines.
fn set_relative_deadlines(client: &mut Client) -> Reply {
    client.load([
        args!["SHSET", "timed", 0, 1, 1, 1, 2, 1, 3, 1],
        args!["SHEXPIRE", "timed", 9000, fields(0)],
        args!["SHPEXPIRE", "timed", 9_000_000, fields(1)],
        args!["SHGETEX", "timed", "EX", 9000, fields(2)],
        args!["SHGETEX", "timed", "PX", 9_000_000, fields(3)],
        args!["SHSETEX", "timed", "EX", 9000, "FIELDS", 1, 4, 1],
        args!["SHSETEX", "timed", "PX", 9_000_000, "FIELDS", 1, 5, 1],
        args!["SHINCRBYFLOAT", "timed", 4, 0.1],
        args!["SHINCRBY", "timed", 5, 1],
    ]);
    relative_deadlines(client)
}

fn relative_deadlines(client: &mut Client) -> Reply {
    cmd!(client, "SHPEXPIRETIME", "timed", fields([0, 1, 2, 3, 4, 5]))
}

#[test]
fn a_restart_neither_extends_nor_drops_a_deadline() {
    type Save = fn(&mut Client);
    let ways: [(&str, Save); 4] = [
        ("", |client| drop(client.run("SAVE").success())),
        ("appendonly yes", |_| ()),
        ("appendonly yes", Client::rewrite_aof),
        ("appendonly yes\naof-use-rdb-preamble no", Client::rewrite_aof),
    ];
    for (seed, (settings, save)) in (1..).zip(ways) {
        let mut server = Server::builder().config(settings).start();
        let mut client = server.client();
        let deadlines = set_relative_deadlines(&mut client);
        let mut model = Model::default();
        model.drive(&mut client, seed, 600, 1000);
        settle(&mut client);
        save(&mut client);
        let digest = client.digest();

        server.restart();
        let mut client = server.client();
        assert_eq!(client.digest(), digest, "way {seed}");
        assert_eq!(relative_deadlines(&mut client), deadlines);
        model.assert_held_by(&mut client);
    }
}

/// Writes to entries just before and just after their deadlines. Returns when the last has passed.
fn write_around_deadlines(client: &mut Client) {
    let short = |field| args!["SHSETEX", "o", "PX", 500, "FIELDS", 1, field, 10];
    let commands: Vec<Args> = vec![
        short("counted"),
        args!["SHINCRBY", "o", "counted", 1],
        args!["SHPERSIST", "o", fields("counted")],
        short("extended"),
        args!["SHEXPIRE", "o", 9000, "GT", fields("extended")],
        short("guarded"),
        args!["SHSETNX", "o", "guarded", 99],
        args!["SHSETEX", "o", "FXX", "FIELDS", 1, "guarded", 12],
        args!["SHSET", "o", "restarted", 10, "replaced", 10, "dropped", 10],
    ];
    client.transaction(commands);
    let deadline = now(client) + 500;
    let late = [
        args!["SHINCRBY", "o", "restarted", 1],
        args!["SHSETNX", "o", "replaced", 2],
        args!["SHPERSIST", "o", fields("dropped")],
    ];
    just_after_expiry(client, "o", ["restarted", "replaced", "dropped"], late);
    wait_past(client, deadline);
    settle(client);
    assert_outcome(client);
}

#[track_caller]
fn assert_outcome(client: &mut Client) {
    let values = client.run("SHMGET o counted extended guarded restarted replaced");
    assert_eq!(values, Reply::bulks(["11", "10", "12", "1", "2"]));
    assert_eq!(client.run("SHLEN o").int(), 5);
}

#[test]
fn replaying_an_old_log_gives_the_data_that_the_primary_had() {
    let mut server = Server::builder().config("appendonly yes").start();
    write_around_deadlines(&mut server.client());
    let digest = server.client().digest();
    server.restart();
    assert_outcome(&mut server.client());
    assert_eq!(server.client().digest(), digest);
}

#[test]
fn a_replica_that_catches_up_late_gets_the_data_that_the_primary_has() {
    let primary = Server::start();
    let mut replica = primary.replica();
    let mut client = primary.client();
    client.run("SET warm up");
    replica.wait_for_sync(&primary);
    replica.client().run("SAVE").success();
    replica.stop();
    let deadlines = set_relative_deadlines(&mut client);
    write_around_deadlines(&mut client);

    replica.start_again();
    replica.wait_for_sync(&primary);
    assert_eq!(client.info_int("stats", "sync_partial_ok"), 1);
    assert_outcome(&mut replica.client());
    assert_eq!(relative_deadlines(&mut replica.client()), deadlines);
    assert_eq!(replica.client().digest(), client.digest());
}

#[test]
fn a_replica_with_other_limits_follows_random_sequences() {
    let primary = Server::start();
    let replica = Server::builder().config("hash-max-listpack-value 10").start();
    replica.follow(&primary);
    let mut model = Model::default();
    model.drive(&mut primary.client(), 7, 800, 2000);
    settle(&mut primary.client());
    replica.wait_for_sync(&primary);
    model.assert_held_by(&mut replica.client());
    assert_eq!(replica.client().digest(), primary.client().digest());
    assert_eq!(primary.client().info_int("stats", "sync_full"), 1);
}
