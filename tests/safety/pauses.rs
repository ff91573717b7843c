//! Shards follow their header even in the transaction that pauses writes, as before a failover.

use testkit::{Args, Client, Cluster, Server, args, cmd, wait_until};

use crate::kind::{Kind, each_kind};
use crate::leftovers::{assert_mirrored, client_on, wait_for_shards_of};
use crate::model::Model;

fn pause() -> Args {
    args!["CLIENT", "PAUSE", 600_000, "WRITE"]
}

/// Sends commands in one packet, so that no timer of the module runs between them.
fn at_once(client: &mut Client, lines: &[&str]) {
    client.load(lines.iter().map(|line| line.split(' ').collect::<Vec<_>>()));
}

#[test]
fn a_promoted_replica_has_the_shards_where_their_header_is() {
    each_kind(|kind| {
        let mut server = Server::start();
        let replica = server.replica();
        let mut client = server.client();
        let mut model = Model::create(&mut client, kind, "o", 1000);
        Model::create(&mut client, kind, "doomed", 1000);
        let mut commands = vec![args!["MOVE", "o", 1], args!["DEL", "doomed"]];
        commands.insert(if kind == Kind::Set { 0 } else { 2 }, pause());
        client.transaction(commands);
        model.assert_readable(&mut client_on(&server, 1));
        assert_mirrored(&server, &replica);

        server.kill();
        replica.client().run("REPLICAOF NO ONE").success();
        wait_for_shards_of(&mut replica.client(), 0);
        model.assert_usable(&mut client_on(&replica, 1));
    });
}

#[test]
fn commands_that_follow_at_once_find_the_shards() {
    let server = Server::start();
    let replica = server.replica();
    let mut client = server.client();
    let (pause, unpause) = ("CLIENT PAUSE 600000 WRITE", "CLIENT UNPAUSE");
    for is_repacking in [false, true] {
        for (followers, db) in [
            (&["SELECT 1", "SHGET o 1"][..], 1),
            (&[unpause, "FLUSHDB"], 1),
            (&[unpause, "SWAPDB 0 1"], 0),
            (&[unpause, "SELECT 1", "MOVE o 2"], 2),
            (&[unpause, "SELECT 1", "MULTI", "MOVE o 2", pause, "EXEC"], 2),
            (&[unpause, "SELECT 1", "MULTI", pause, "MOVE o 2", "SELECT 2", "SHLEN o", "EXEC"], 2),
        ] {
            println!("{followers:?}");
            let model = Model::create(&mut client, Kind::Hash, "o", 3000);
            if is_repacking {
                server.stop_migration_midway("o", "AUTO", 1);
            }
            at_once(&mut client, &[&["MULTI", "MOVE o 1", pause, "EXEC"], followers].concat());
            assert_mirrored(&server, &replica);
            cmd!(client, "SELECT", db).success();
            model.assert_readable(&mut client);
            at_once(&mut client, &[unpause, "DEL o", "SELECT 0"]);
            let is_empty = |client: &mut Client| !client.run("INFO keyspace").text().contains("db");
            wait_until("no key is left", || is_empty(&mut client));
        }
    }
}

#[test]
fn a_cluster_node_survives_a_deletion_there() {
    let cluster = Cluster::start_with(Server::builder().config("appendonly yes"), 1);
    let mut client = cluster.client_for("o");
    Model::create(&mut client, Kind::Hash, "o", 1000);
    client.transaction([args!["DEL", "o"], pause()]);
    client.run("CLIENT UNPAUSE").success();
    wait_for_shards_of(&mut client, 0);
}

#[test]
fn a_second_pause_may_delete_a_header_whose_shards_have_yet_to_move() {
    let server = Server::start();
    let replica = server.replica();
    let mut client = server.client();
    Model::create(&mut client, Kind::Hash, "o", 1000);
    let (pause, unpause) = ("CLIENT PAUSE 600000 WRITE", "CLIENT UNPAUSE");
    let paused = |line| ["MULTI", line, pause, "EXEC", unpause];
    at_once(&mut client, &[&paused("MOVE o 1")[..], &["SELECT 1"], &paused("DEL o")].concat());
    wait_until("no key is left", || !client.run("INFO keyspace").text().contains("db"));
    assert_mirrored(&server, &replica);
}
