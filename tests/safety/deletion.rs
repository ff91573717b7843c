//! A large collection is freed in slices, which go on whatever happens to the server meanwhile.

use testkit::{Server, args};

use crate::kind::{Kind, each_kind};
use crate::leftovers::{
    assert_mirrored, client_on, create_large, delete_and_pause, let_timers_run, tombstones,
    wait_for_shards_of, with_tiny_shards,
};
use crate::model::Model;

#[test]
fn a_new_collection_under_the_same_name_is_unaffected() {
    each_kind(|kind| {
        let server = with_tiny_shards().start();
        let replica = server.replica();
        let mut client = server.client();
        let old = create_large(&mut client, kind, "o");
        let mut new = Model::new(kind, "o");
        let find_tombstones = args!["KEYS", "__sh:*:dead"];
        let replies = client.pipeline([old.delete(), new.add(0..100).remove(0), find_tombstones]);
        assert_eq!(replies[2].items().len(), 1, "the deletion is unfinished");
        client.load(new.add(0..3000));
        wait_for_shards_of(&mut client, 1);
        new.assert_usable(&mut client);
        assert_mirrored(&server, &replica);
    });
}

#[test]
fn it_goes_on_after_a_restart() {
    each_kind(|kind| {
        let mut server = with_tiny_shards().start();
        let mut client = client_on(&server, 5);
        let model = create_large(&mut client, kind, "o");
        delete_and_pause(&mut client, model.delete());
        client.run("SAVE").success();
        server.kill();
        server.start_again();
        wait_for_shards_of(&mut client_on(&server, 5), 0);
    });
}

#[test]
fn it_goes_on_after_a_failover() {
    each_kind(|kind| {
        let mut server = with_tiny_shards().start();
        let replica = server.replica();
        let mut client = server.client();
        let model = create_large(&mut client, kind, "o");
        delete_and_pause(&mut client, model.delete());
        assert_mirrored(&server, &replica);
        server.kill();
        let mut client = replica.client();
        assert_eq!(tombstones(&mut client).len(), 1);
        client.run("REPLICAOF NO ONE").success();
        wait_for_shards_of(&mut client, 0);
    });
}

#[test]
fn it_goes_on_from_a_rewritten_log() {
    for preamble in ["aof-use-rdb-preamble no", "aof-use-rdb-preamble yes"] {
        let builder = with_tiny_shards().config("appendonly yes");
        let mut server = builder.config(preamble).start();
        let mut client = server.client();
        let model = create_large(&mut client, Kind::Hash, "o");
        delete_and_pause(&mut client, model.delete());
        rewrite_log(&server);
        server.kill();
        server.start_again();
        wait_for_shards_of(&mut server.client(), 0);
    }
}

#[test]
fn it_follows_its_database_through_swapdb() {
    let server = with_tiny_shards().start();
    let replica = server.replica();
    let mut client = server.client();
    let model = create_large(&mut client, Kind::Hash, "o");
    let swap = args!["SWAPDB", 0, 7];
    client.load([model.delete(), swap]);
    wait_for_shards_of(&mut client_on(&server, 7), 0);
    assert_mirrored(&server, &replica);
}

#[test]
fn it_waits_while_writes_are_paused() {
    let server = with_tiny_shards().start();
    let replica = server.replica();
    let mut client = server.client();
    let model = create_large(&mut client, Kind::Hash, "o");
    delete_and_pause(&mut client, model.delete());
    let keys = client.run("DBSIZE");
    let_timers_run(&mut client);
    assert_eq!(client.run("DBSIZE"), keys);
    client.run("CLIENT UNPAUSE").success();
    wait_for_shards_of(&mut client, 0);
    assert_mirrored(&server, &replica);
}

/// Rewrites the AOF, and waits until the new one is in place.
pub fn rewrite_log(server: &Server) {
    let mut client = server.client();
    let wait_for_rewrite = |client: &mut testkit::Client| {
        testkit::wait_until("no rewrite is under way", || {
            let states = ["aof_rewrite_in_progress", "aof_rewrite_scheduled"];
            (states.iter()).all(|state| client.info_int("persistence", state) == 0)
        });
    };
    wait_for_rewrite(&mut client);
    client.run("BGREWRITEAOF").success();
    wait_for_rewrite(&mut client);
    let status = client.info("persistence", "aof_last_bgrewrite_status");
    assert_eq!(status.as_deref(), Some("ok"));
}
