//! The server's generic commands treat a collection as one key, on replicas and in the log too.

use testkit::{Client, Reply, Server, args, cmd, wait_until};

use crate::kind::{Kind, each_kind};
use crate::leftovers::{assert_deletable, assert_mirrored, client_on, wait_for_shards_of};
use crate::model::Model;

/// Runs `test` on a collection `o`, then checks that a replica and the log hold the same data.
fn replicated(test: impl Fn(&Server, &mut Client, Model)) {
    each_kind(|kind| {
        let mut server = Server::builder().config("appendonly yes").start();
        let replica = server.replica();
        let mut client = server.client();
        let model = Model::create(&mut client, kind, "o", 3000);
        test(&server, &mut client, model);
        assert_mirrored(&server, &replica);
        let digest = client.digest();
        server.restart();
        assert_eq!(server.client().digest(), digest, "after replaying the log");
    });
}

#[test]
fn exists_type_expire_and_persist_see_the_whole() {
    replicated(|_, client, model| {
        assert_eq!(client.run("EXISTS o").int(), 1);
        assert_eq!(client.run("TYPE o"), Reply::simple("shardhash"));
        assert_eq!(client.run("EXPIRE o 1000").int(), 1);
        assert!(client.run("TTL o").int() > 0);
        assert_eq!(client.run("PERSIST o").int(), 1);
        assert_eq!(client.run("TTL o").int(), -1);
        model.assert_whole(client);

        client.run("PEXPIRE o 1").success();
        wait_for_shards_of(client, 0);
        assert_eq!(client.run("DBSIZE").int(), 0);
    });
}

#[test]
fn a_write_that_meets_an_expired_collection_starts_a_new_one() {
    replicated(|_, client, model| {
        client.run("DEBUG SET-ACTIVE-EXPIRE 0").success();
        client.run("PEXPIRE o 1").success();
        client.run("DEBUG SLEEP 0.01").success();
        let fresh = Model::create(client, model.kind, "o", 10);
        fresh.assert_whole(client);
        wait_for_shards_of(client, 1);
    });
}

#[test]
fn every_way_of_replacing_the_key_frees_the_shards() {
    let ways = [
        "UNLINK o",
        "SET o 1",
        "MSET o 1 p 2",
        "EXPIRE o -1",
        "RENAME plain o",
        "COPY plain o REPLACE",
        "SUNIONSTORE o members",
        "SUNIONSTORE o nothing",
        "ZUNIONSTORE o 1 members",
        "SORT members STORE o",
        "BITOP NOT o plain",
    ];
    replicated(|_, client, model| {
        client.run("DEL o").success();
        for lazy in ["no", "yes"] {
            cmd!(client, "CONFIG", "SET", "lazyfree-lazy-server-del", lazy).success();
            for way in ways {
                println!("{way}, lazy: {lazy}");
                client.load([args!["SET", "plain", 1], args!["SADD", "members", 1]]);
                Model::create(client, model.kind, "o", 500);
                client.run(way).success();
                wait_for_shards_of(client, 0);
                client.run("DEL o").success();
            }
        }
    });
}

#[test]
fn deleting_works_in_transactions_and_scripts() {
    replicated(|_, client, model| {
        let mut fresh = Model::new(model.kind, "o");
        let body = [vec![model.delete()], fresh.add(7000..7500)].concat();
        client.load([vec![args!["MULTI"]], body, vec![args!["EXEC"]]].concat());
        fresh.assert_whole(client);
        wait_for_shards_of(client, 1);

        let script = "redis.call('DUMP', KEYS[1]) return redis.call('DEL', KEYS[1])";
        assert_eq!(cmd!(client, "EVAL", script, 1, "o").int(), 1);
        wait_for_shards_of(client, 0);
    });
}

#[test]
fn rename_carries_the_entries_and_the_ttl() {
    replicated(|_, client, model| {
        client.run("EXPIRE o 1000").success();
        client.run("RENAME o p").success();
        client.run("RENAME p p").success();
        assert_eq!(client.run("RENAMENX p q").int(), 1);
        assert!(client.run("TTL q").int() > 0);
        Model::new(model.kind, "o").assert_whole(client);
        let mut renamed = model.named("q");
        renamed.assert_usable(client);
        client.run("RENAME q r").success();
        assert_deletable(client, &renamed.named("r"));
    });
}

#[test]
fn rename_onto_another_collection_frees_that_one() {
    replicated(|_, client, model| {
        Model::create(client, Kind::Hash, "p", 5000);
        assert_eq!(client.run("RENAMENX o p").int(), 0);
        client.run("RENAME o p").success();
        wait_for_shards_of(client, 1);
        model.named("p").assert_usable(client);
    });
}

#[test]
fn move_takes_the_shards_along() {
    replicated(|server, client, mut model| {
        assert_eq!(client.run("MOVE o 3").int(), 1);
        client.run("SET stayed here").success();
        assert_eq!(client_on(server, 0).keys("*"), [b"stayed"]);
        let mut there = client_on(server, 3);
        model.assert_usable(&mut there);

        assert_eq!(there.run("MOVE o 4").int(), 1);
        assert_deletable(&mut client_on(server, 4), &model);
        assert_eq!(there.run("DBSIZE").int(), 0);
    });
}

#[test]
fn a_moved_collection_is_whole_within_the_same_transaction() {
    replicated(|server, client, mut model| {
        let mut commands = vec![args!["MULTI"], args!["MOVE", "o", 3], args!["SELECT", 3]];
        commands.extend(model.add(0..10));
        commands.extend([args!["RENAME", "o", "p"], args!["MOVE", "p", 4]]);
        commands.extend([args!["SWAPDB", 4, 5], args!["FLUSHDB"]]);
        client.load(commands);
        let replies = client.run("EXEC");
        assert!(!replies.items().iter().any(Reply::is_error), "{replies:?}");
        model.named("p").assert_usable(&mut client_on(server, 5));
        assert_eq!(client_on(server, 0).run("DBSIZE").int(), 0);
    });
}

#[test]
fn a_refused_move_changes_nothing() {
    replicated(|server, client, model| {
        client_on(server, 3).run("SET o taken").success();
        assert_eq!(client.run("MOVE o 3").int(), 0);
        model.assert_whole(client);
        assert_eq!(client_on(server, 3).run("DBSIZE").int(), 1);
    });
}

#[test]
fn swapdb_swaps_whole_collections() {
    replicated(|server, client, mut model| {
        let mut there = client_on(server, 1);
        let mut other = Model::create(&mut there, model.kind, "o", 700);
        client.run("SWAPDB 0 1").success();
        model.assert_usable(&mut there);
        other.assert_usable(client);
        client.run("SWAPDB 1 2").success();
        assert_deletable(&mut client_on(server, 2), &model);
        other.assert_whole(client);
    });
}

#[test]
fn copy_makes_an_independent_collection() {
    replicated(|_, client, mut model| {
        Model::create(client, model.kind, "p", 100);
        assert_eq!(client.run("COPY o p").int(), 0);
        assert_eq!(client.run("COPY o p REPLACE").int(), 1);
        assert_eq!(client.run("COPY o q").int(), 1);
        wait_for_shards_of(client, 3);
        let (mut first, mut second) = (model.named("p"), model.named("q"));
        client.load(model.add(1000..6000));
        client.load(first.remove(0..2500));
        model.assert_whole(client);
        first.assert_usable(client);
        client.run("DEL o p").success();
        wait_for_shards_of(client, 1);
        second.assert_usable(client);
    });
}

#[test]
fn copy_reaches_another_database_and_leaves_the_caller_in_its_own() {
    replicated(|server, client, model| {
        assert_eq!(client.run("COPY o o DB 2").int(), 1);
        assert_deletable(client, &model);
        model.clone().assert_usable(&mut client_on(server, 2));
    });
}

#[test]
fn copies_under_a_name_that_was_used_before_share_no_shards() {
    replicated(|_, client, model| {
        for command in ["COPY o p", "RENAME p q", "COPY o p", "COPY p r"] {
            client.run(command).success();
        }
        wait_for_shards_of(client, 4);
        client.run("DEL o p r").success();
        wait_for_shards_of(client, 1);
        model.named("q").assert_usable(client);
    });
}

#[test]
fn a_key_that_expired_while_the_server_was_down_leaves_no_shards() {
    each_kind(|kind| {
        for log in ["appendonly no", "appendonly yes"] {
            let mut server = Server::builder().config(log).start();
            let mut client = client_on(&server, 2);
            Model::create(&mut client, kind, "o", 3000);
            let kept = Model::create(&mut client, kind, "kept", 500);
            client.run("DEBUG SET-ACTIVE-EXPIRE 0").success();
            client.load([args!["MULTI"], args!["PEXPIRE", "o", 20], args!["EXEC"]]);
            let deadline = std::time::Instant::now() + std::time::Duration::from_millis(25);
            client.run("SAVE").success();
            server.stop();
            wait_until("the key is due", || std::time::Instant::now() > deadline);
            server.start_again();
            let mut client = client_on(&server, 2);
            wait_for_shards_of(&mut client, 1);
            kept.assert_whole(&mut client);
        }
    });
}

#[test]
fn a_flush_forgets_only_its_own_database() {
    replicated(|server, client, model| {
        let mut there = client_on(server, 1);
        let mut other = Model::create(&mut there, model.kind, "o", 700);
        for flush in ["FLUSHDB SYNC", "FLUSHDB ASYNC"] {
            client.run(flush).success();
            Model::create(client, model.kind, "o", 500).assert_whole(client);
        }
        other.assert_usable(&mut there);
        assert_deletable(&mut there, &other);
    });
}
