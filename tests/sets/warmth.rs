//! Under eviction a sorted set is whole or gone, and one in use outlasts colder keys.

use testkit::{Client, Reply, Server, args, cmd, wait_until};

use crate::twins::{Kind, assert_sound};

const MEMBERS: i64 = 20_000;

/// Fills a sorted set, and limits memory to a little more than is in use then.
fn leaderboard_under(server: &Server, policy: &str) -> Client {
    let mut client = server.client();
    cmd!(client, "CONFIG", "SET", "maxmemory-policy", policy).success();
    Kind::Sorted.add(&mut client, "o", 0..MEMBERS);
    let limit = client.info_int("memory", "used_memory") + (4 << 20);
    cmd!(client, "CONFIG", "SET", "maxmemory", limit).success();
    client
}

fn add_cold_keys(client: &mut Client, next: &mut u64, count: u64) {
    let value = "v".repeat(400);
    client.load((*next..*next + count).map(|key| args!["SET", key, value]));
    *next += count;
}

#[test]
fn a_sorted_set_in_use_outlasts_colder_keys() {
    for policy in ["allkeys-lru", "allkeys-lfu"] {
        let server = Server::start();
        let mut client = leaderboard_under(&server, policy);
        let mut next = 0;
        let mut churn = |client: &mut Client| {
            // Only the top is read, so most shards are never needed for a reply.
            client.load((0..20).map(|_| args!["SZRANGE", "o", 0, 9, "REV"]));
            add_cold_keys(client, &mut next, 20);
        };
        // The LRU clock counts seconds: keys can only be colder if they are seconds older.
        for _ in 0..300 {
            churn(&mut client);
        }
        let started = client.info_int("server", "uptime_in_seconds");
        wait_until("seconds have passed and keys were evicted", || {
            if client.info_int("server", "uptime_in_seconds") < started + 3 {
                client.run("SZCARD o");
                return false;
            }
            (0..10).for_each(|_| churn(&mut client));
            client.info_int("stats", "evicted_keys") > 3000
        });
        assert_eq!(client.run("SZCARD o"), Reply::Int(MEMBERS), "{policy}");
        assert_sound(&mut client, "o");
    }
}

#[test]
fn an_evicted_shard_takes_the_whole_sorted_set_on_replicas_too() {
    let primary = Server::start();
    let replica = primary.replica();
    let mut client = leaderboard_under(&primary, "allkeys-random");
    let mut next = 0;
    wait_until("the sorted set is evicted", || {
        add_cold_keys(&mut client, &mut next, 200);
        let members = client.run("SZRANGE o 0 -1").items().len() as i64;
        assert!(members == 0 || members == MEMBERS, "{members} members");
        members == 0
    });
    wait_until("its shards are gone", || client.reserved_keys().is_empty());
    client.run("CONFIG SET maxmemory 0");
    replica.wait_for_sync(&primary);
    assert_eq!(replica.client().digest(), client.digest());
}

#[test]
fn the_old_shards_of_a_repack_are_kept_warm_too() {
    let server = Server::builder().config("lfu-log-factor 0").start();
    let mut client = leaderboard_under(&server, "allkeys-lfu");
    server.stop_migration_midway("o", "AUTO", 1);
    let shards = client.reserved_keys();
    wait_until("every shard has its header's count of uses", || {
        client.load((0..300).map(|_| args!["SZRANGE", "o", 0, 0]));
        shards.iter().all(|shard| cmd!(client, "OBJECT", "FREQ", shard).int() > 250)
    });
}
