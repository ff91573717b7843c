//! Replicas, RDB files and append-only files end up with the very same shards and headers.

use testkit::{Client, Server, Twin, args, cmd};

use crate::sequences::Script;
use crate::twins::Kind;

/// Grows a collection of each kind and its native twin, and shrinks them part of the way.
fn churn(client: &mut Client, seed: u64) {
    for kind in Kind::BOTH {
        let mut script = Script::new(seed, false);
        let key = kind.native("");
        client.pipeline((0..2500).flat_map(|step| {
            script.growing = step < 2000;
            let (native, rest) = script.next(kind);
            [args![format!("S{native}"), key, rest], args![native, format!("native:{key}"), rest]]
        }));
    }
    for count in [None, Some(25)] {
        let popped = cmd!(client, "SSPOP", "S", count);
        let members = count.map_or_else(|| args![popped.bytes()], |_| popped.strings());
        cmd!(client, "SREM", "native:S", members);
    }
}

fn assert_whole(server: &Server) {
    for kind in Kind::BOTH {
        kind.assert_same(&mut Twin::new(server.client(), kind.native("")));
    }
}

#[test]
fn a_replica_with_other_limits_stays_identical() {
    let primary = Server::start();
    let mut client = primary.client();
    churn(&mut client, 1);
    let replica = Server::builder()
        .config("hash-max-listpack-entries 10")
        .config("hash-max-listpack-value 20")
        .replica_of(&primary)
        .start();
    for seed in [2, 3] {
        replica.wait_for_sync(&primary);
        churn(&mut client, seed);
    }
    replica.wait_for_sync(&primary);
    assert_eq!(replica.client().digest(), client.digest());
    assert_whole(&primary);
    replica.client().run("REPLICAOF NO ONE");
    let ranks = |server: &Server| server.client().run("SZRANGE Z 0 -1 WITHSCORES");
    assert_eq!(ranks(&replica), ranks(&primary));
}

#[test]
fn a_reload_changes_nothing() {
    let server = Server::start();
    let mut client = server.client();
    for seed in [4, 5] {
        churn(&mut client, seed);
        let digest = client.digest();
        client.run("DEBUG RELOAD").success();
        assert_eq!(client.digest(), digest);
    }
    assert_whole(&server);
}

#[test]
fn an_append_only_file_replays_to_the_same_digest() {
    for preamble in ["yes", "no"] {
        let mut server = Server::builder()
            .config("appendonly yes")
            .config(format!("aof-use-rdb-preamble {preamble}"))
            .start();
        for (seed, rewrite) in [(6, false), (7, true)] {
            let mut client = server.client();
            if rewrite {
                client.rewrite_aof();
            }
            churn(&mut client, seed);
            let digest = client.digest();
            server.restart();
            assert_eq!(server.client().digest(), digest);
        }
        assert_whole(&server);
    }
}
