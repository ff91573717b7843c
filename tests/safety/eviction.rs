//! Memory pressure under each eviction policy.

use testkit::{Arg, Client, Reply, Server, args, cmd, wait_until};

use crate::kind::{Kind, each_kind};
use crate::leftovers::{
    assert_deletable, assert_mirrored, client_on, configure, create_large, one_shard_of_each_table,
    wait_for_shards_of, with_tiny_shards,
};
use crate::model::Model;

const FILLERS: u32 = 4000;
const FILLER_BYTES: usize = 1000;

/// Makes the server evict exactly `keys`, by making them its only candidates.
pub fn evict(client: &mut Client, keys: &[impl Arg]) {
    client.load(keys.iter().map(|key| args!["EXPIRE", key, 100_000]));
    let evicted = client.info_int("stats", "evicted_keys");
    configure(client, "maxmemory-policy", "volatile-random");
    configure(client, "maxmemory", 1);
    wait_until("the keys are evicted", || {
        keys.iter().all(|key| cmd!(client, "EXISTS", key).int() == 0)
    });
    configure(client, "maxmemory", 0);
    assert!(client.info_int("stats", "evicted_keys") > evicted);
}

fn add_fillers(client: &mut Client, options: impl Arg) {
    let value = "x".repeat(FILLER_BYTES);
    client.load((0..FILLERS).map(|n| args!["SET", format!("filler:{n}"), value, options]));
}

fn fillers_left(client: &mut Client) -> u32 {
    client.keys("filler:*").len() as u32
}

pub fn counted_memory(client: &mut Client) -> i64 {
    client.info_int("memory", "used_memory")
        - client.info_int("memory", "mem_not_counted_for_evict")
}

/// Lowers `maxmemory` by `bytes` until the server has evicted enough, then lifts the limit.
fn squeeze(client: &mut Client, bytes: i64) {
    let limit = counted_memory(client) - bytes;
    configure(client, "maxmemory", limit);
    wait_until("the server is within its limit", || {
        !client.run("SETRANGE probe 0 x").is_error() && counted_memory(client) < limit + 100_000
    });
    configure(client, "maxmemory", 0);
}

#[test]
fn without_eviction_writes_fail_whole_and_the_rest_goes_on() {
    each_kind(|kind| {
        let server = with_tiny_shards().start();
        let mut client = server.client();
        let mut model = Model::create(&mut client, kind, "o", 3000);
        let large = create_large(&mut client, kind, "large");
        configure(&mut client, "maxmemory", 1);
        let refusal = client.run("HSET native f v");
        let digest = client.digest();
        for key in ["o", "new"] {
            for write in model.named(key).add(2900..3300) {
                assert_eq!(client.call(write), refusal);
            }
        }
        assert_eq!(client.run("COPY o p"), refusal);
        assert_eq!(client.digest(), digest);
        model.assert_whole(&mut client);

        client.load(model.remove(100..3000));
        model.assert_whole(&mut client);
        client.call(large.delete()).success();
        assert_deletable(&mut client, &model);
    });
}

#[test]
fn an_evicted_shard_loses_its_own_entries_only() {
    each_kind(|kind| {
        let mut server = Server::builder().config("appendonly yes").start();
        let replica = server.replica();
        let mut client = client_on(&server, 1);
        for table in 0.. {
            client.run("FLUSHDB").success();
            let model = Model::create(&mut client, kind, "born", 5000);
            let Some(shard) = one_shard_of_each_table(&mut client).get(table).cloned() else {
                break;
            };
            let mut expected = model.named("o");
            if kind == Kind::SortedSet {
                expected.contents.clear();
            } else {
                let locate = |field| args!["SHLOCATE", "born", field];
                let mut homes = client.pipeline(model.contents.keys().map(locate)).into_iter();
                (expected.contents).retain(|_, _| homes.next() != Some(Reply::bulk(&shard)));
                assert!(expected.contents.len() < model.contents.len());
            }
            // The module has had no occasion to learn this name.
            client.run("RENAME born o").success();
            evict(&mut client, &[shard]);
            expected.assert_whole(&mut client);
            wait_for_shards_of(&mut client, usize::from(kind != Kind::SortedSet));
            assert_mirrored(&server, &replica);
            expected.assert_whole(&mut client_on(&replica, 1));
            expected.assert_usable(&mut client);
        }
        let digest = client.digest();
        server.restart();
        assert_eq!(server.client().digest(), digest);
    });
}

#[test]
fn an_eviction_reaches_replicas_and_watchers_without_another_command() {
    each_kind(|kind| {
        let server = Server::start();
        let replica = server.replica();
        let (mut client, mut watcher) = (server.client(), server.client());
        let model = Model::create(&mut client, kind, "born", 5000);
        client.run("RENAME born o").success();
        watcher.load([args!["WATCH", "o"], kind.len("o")]);
        let shards = one_shard_of_each_table(&mut client);
        evict(&mut client, &shards);
        let mut reader = replica.client();
        wait_until("the replica has the correction", || {
            !reader.call(kind.all("o")).is_error() && reader.call(kind.len("o")).int() < 5000
        });
        let mut model = model.named("o");
        assert!(model.accept_losses(&mut reader) > 0);
        model.assert_whole(&mut reader);
        watcher.load([args!["MULTI"], args!["PING"]]);
        assert!(watcher.run("EXEC").is_nil());
    });
}

#[test]
fn the_key_goes_with_its_last_shard() {
    each_kind(|kind| {
        let server = Server::start();
        let replica = server.replica();
        let mut client = server.client();
        Model::create(&mut client, kind, "o", 1000);
        let shards = client.reserved_keys();
        evict(&mut client, &shards);
        assert_eq!(client.run("DBSIZE").int(), 0);
        assert_mirrored(&server, &replica);
    });
}

#[test]
fn counts_stay_right_while_writes_evict_at_random() {
    each_kind(|kind| {
        // A larger backlog would come to fill all of the memory.
        let server = Server::builder().config("repl-backlog-size 100kb").start();
        let replica = server.replica();
        let mut client = server.client();
        let mut models: Vec<_> = (0..8).map(|n| Model::new(kind, format!("o{n}"))).collect();
        add_fillers(&mut client, args![]);
        configure(&mut client, "maxmemory-policy", "allkeys-random");
        let limit = counted_memory(&mut client);
        configure(&mut client, "maxmemory", limit);
        for round in 0..60 {
            for model in &mut models {
                client.load(model.add(round * 300..(round + 1) * 300));
            }
            if round % 10 == 0 {
                add_fillers(&mut client, args![]);
            }
        }
        configure(&mut client, "maxmemory", 0);
        let lost = models.iter_mut().map(|model| model.accept_losses(&mut client));
        assert!(lost.sum::<usize>() > 0);
        let alive = models.iter().filter(|model| !model.contents.is_empty());
        wait_for_shards_of(&mut client, alive.count());
        assert_mirrored(&server, &replica);
        for model in &models {
            model.assert_whole(&mut client);
            model.assert_whole(&mut replica.client());
        }
    });
}

#[test]
fn a_collection_in_use_outlasts_colder_keys() {
    for policy in ["allkeys-lru", "allkeys-lfu"] {
        let server = Server::builder().config("maxmemory-samples 64").start();
        let mut client = server.client();
        configure(&mut client, "maxmemory-policy", policy);
        configure(&mut client, "maxmemory", "1gb");
        let create = |kind| Model::create(&mut client, kind, format!("{kind:?}"), 10_000);
        let mut models = crate::kind::KINDS.map(create);
        // The fillers are younger than every shard, and then one entry is read again and again.
        let age = |client: &mut Client, key: &str| {
            let older =
                || policy == "allkeys-lfu" || cmd!(client, "OBJECT", "IDLETIME", key).int() > 1;
            wait_until("the key has aged", older);
        };
        client.run("SET mark 1").success();
        age(&mut client, "mark");
        add_fillers(&mut client, args![]);
        age(&mut client, &format!("filler:{}", FILLERS - 1));
        for model in &models {
            let read = model.kind.lookup(&model.key, model.kind.entry(1, 0).0);
            client.load(std::iter::repeat_n(read, 20_000));
        }
        squeeze(&mut client, i64::from(FILLERS) * FILLER_BYTES as i64 / 2);
        assert!(fillers_left(&mut client) < FILLERS * 3 / 4);
        for model in &mut models {
            let lost = model.accept_losses(&mut client);
            assert!(lost == 0 || model.kind != Kind::SortedSet, "{policy}");
            let hot = model.kind.entry(1, 0).0;
            assert!(model.contents.contains_key(&hot), "{model}, {policy}");
            model.assert_whole(&mut client);
        }
    }
}

#[test]
fn an_evicted_header_frees_its_shards_at_once() {
    each_kind(|kind| {
        for lazy in ["lazyfree-lazy-eviction no", "lazyfree-lazy-eviction yes"] {
            let builder = with_tiny_shards().config("maxmemory-samples 64");
            let server = builder.config(lazy).start();
            let mut client = server.client();
            let empty = counted_memory(&mut client);
            create_large(&mut client, kind, "o");
            let size = counted_memory(&mut client) - empty;
            // Few and small, so the header is found early and evicting them frees next to nothing.
            client.load((0..400).map(|n| args!["SET", format!("filler:{n}"), n, "EX", 9000]));
            client.run("EXPIRE o 1000").success();
            configure(&mut client, "maxmemory-policy", "volatile-ttl");
            squeeze(&mut client, size / 2);
            assert_eq!(client.run("EXISTS o").int(), 0);
            assert_eq!(client.reserved_keys().len(), 0);
            // The server checks its progress once in 16 evictions.
            let lost = 400 - fillers_left(&mut client);
            println!("{lazy}: {lost} unrelated keys went too");
            assert!(lost <= 200);
        }
    });
}

#[test]
fn volatile_policies_spare_a_collection_without_a_ttl() {
    each_kind(|kind| {
        let server = Server::start();
        let mut client = server.client();
        let model = Model::create(&mut client, kind, "o", 5000);
        if kind == Kind::Hash {
            client.run("SHEXPIRE o 9000 FIELDS 2 1 2").success();
        }
        for policy in ["lru", "lfu", "random", "ttl"] {
            println!("volatile-{policy}");
            add_fillers(&mut client, args!["EX", 9000]);
            configure(&mut client, "maxmemory-policy", format!("volatile-{policy}"));
            configure(&mut client, "maxmemory", 1);
            wait_until("the server has evicted", || fillers_left(&mut client) < FILLERS / 2);
            model.assert_whole(&mut client);
            configure(&mut client, "maxmemory", 0);
        }
    });
}
