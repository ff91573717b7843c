//! A replica holds the very keys of its primary, whatever its own settings.

use testkit::{Entries, Server, cmd, wait_until};

use crate::data::{churn, mixed, store};

#[track_caller]
fn assert_mirrors(replica: &Server, primary: &Server, model: &Entries) {
    replica.wait_for_sync(primary);
    assert_eq!(replica.client().digest(), primary.client().digest());
    replica.client().assert_entries("o", model);
}

#[test]
fn a_full_sync_and_the_stream_after_it_give_equal_data_under_any_limits() {
    let settings = [
        "",
        "hash-max-listpack-entries 8\nhash-max-listpack-value 8\nshardhash.shard-bytes 256",
        "hash-max-listpack-entries 5000\nhash-max-listpack-value 500\nshardhash.shard-bytes 8192",
        "repl-diskless-load swapdb",
    ];
    let primary = Server::start();
    let mut client = primary.client();
    let mut model = Entries::new();
    churn(&mut client, "o", &mut model, 1);
    let replicas = settings.map(|lines| Server::builder().config(lines).start());
    for replica in &replicas {
        store(&mut replica.client(), "o", &mixed(500, 9));
        replica.follow(&primary);
        assert_mirrors(replica, &primary, &model);
    }

    churn(&mut client, "o", &mut model, 2);
    churn(&mut client, "born-in-the-stream", &mut Entries::new(), 3);
    client.run("CONFIG SET shardhash.shard-bytes 400 hash-max-listpack-value 40").success();
    churn(&mut client, "o", &mut model, 4);
    for replica in &replicas {
        assert_mirrors(replica, &primary, &model);
    }
}

#[test]
fn a_partial_resync_catches_up() {
    let primary = Server::builder().config("repl-backlog-size 32mb").start();
    let mut replica = primary.replica();
    let mut client = primary.client();
    let mut model = Entries::new();
    churn(&mut client, "o", &mut model, 1);
    assert_mirrors(&replica, &primary, &model);

    client.run("CLIENT KILL TYPE replica").success();
    churn(&mut client, "o", &mut model, 2);
    assert_mirrors(&replica, &primary, &model);

    replica.client().run("SAVE").success();
    replica.stop();
    churn(&mut client, "o", &mut model, 3);
    replica.start_again();
    assert_mirrors(&replica, &primary, &model);
    assert_eq!(client.info_int("stats", "sync_partial_ok"), 2);
    assert_eq!(client.info_int("stats", "sync_full"), 1);
}

#[test]
fn writes_from_transactions_and_scripts_replicate() {
    let primary = Server::start();
    let replica = primary.replica();
    let mut client = primary.client();
    let script = "
        for id = 1, 3000 do redis.call('SHSET', KEYS[1], 'f' .. id, id) end
        for _ = 1, 2500 do redis.call('SHDEL', KEYS[1], redis.call('SHRANDFIELD', KEYS[1])) end
        redis.call('SHINCRBYFLOAT', KEYS[1], 'sum', '0.1')";
    cmd!(client, "EVAL", script, 1, "o").success();
    client.transaction(mixed(1000, 1).iter().map(|entry| (["SHSET", "o"], entry)));
    assert_mirrors(&replica, &primary, &client.run("SHGETALL o").entries());
}

#[test]
fn a_replica_refuses_writes_until_it_is_promoted() {
    let primary = Server::start();
    let replica = primary.replica();
    let mut model = Entries::new();
    churn(&mut primary.client(), "o", &mut model, 1);
    replica.wait_for_sync(&primary);
    let mut client = replica.client();
    client.run("SHSET o f v").assert_error("READONLY");

    client.run("REPLICAOF NO ONE").success();
    churn(&mut client, "o", &mut model, 2);
    primary.follow(&replica);
    assert_mirrors(&primary, &replica, &model);
    client.run("DEL o");
    wait_until("no shard is left", || primary.client().run("DBSIZE").int() == 0);
}

/// A cluster refuses the call too, for an empty shard whose slot has just begun to migrate.
#[test]
fn wide_shards_split_and_merge_alike_where_one_server_refuses_to_list_their_fields() {
    let primary = Server::builder().config("rename-command HKEYS \"\"").start();
    let replica = Server::start();
    replica.follow(&primary);
    replica.wait_for_sync(&primary);
    let mut client = primary.client();
    let mut model: Entries =
        (0..600).map(|id| (id.to_string().into_bytes(), vec![0xFF; 1000])).collect();
    store(&mut client, "o", &model);
    assert!(client.keys("__sh:*:w*").len() > 4);
    assert_mirrors(&replica, &primary, &model);

    let removed: Vec<_> = model.split_off(&b"2"[..]).into_keys().collect();
    cmd!(client, "SHDEL", "o", removed).success();
    assert!(client.keys("__sh:*:w*").len() <= 4);
    assert_mirrors(&replica, &primary, &model);
}
