//! The harness itself, on a server without the module: other tests are only as good as it is.

use std::panic::{AssertUnwindSafe, catch_unwind};

use testkit::{Builder, Reply, Server, args, cmd};

fn plain() -> Builder {
    Server::builder().without_module()
}

#[test]
fn replies_keep_their_wire_type() {
    let server = plain().start();
    let (mut resp2, mut resp3) = (server.client(), server.client().resp3());
    let pairs = vec![(b"\xff\r\n", 1)];
    assert_eq!(cmd!(resp2, "HSET", "h", pairs), Reply::Int(1));
    let (field, value) = (Reply::bulk(b"\xff\r\n"), Reply::bulk("1"));
    let flat = Reply::Array(vec![field.clone(), value.clone()]);
    assert_eq!(resp2.run("HGETALL h"), flat);
    assert_eq!(resp3.run("HGETALL h"), Reply::Map(vec![(field, value)]));
    assert_eq!(resp2.run("GET none"), Reply::Nil);
    assert_eq!(resp2.run("LPOP none 1"), Reply::NilArray);
    assert_eq!(resp3.run("ZINCRBY z 1.5 m"), Reply::Double("1.5".into()));
    resp2.run("GET h").assert_error("WRONGTYPE");
}

#[test]
fn data_outlives_a_kill_and_reaches_a_replica() {
    let mut server = plain().config("appendonly yes").start();
    server.client().load((0..5000).map(|n| args!["SET", n, n]));
    let digest = server.client().digest();
    server.kill();
    server.start_again();
    server.restart();
    let replica = plain().replica_of(&server).start();
    replica.wait_for_sync(&server);
    assert_eq!(replica.client().digest(), digest);
}

#[test]
fn a_refused_start_gives_the_log() {
    let log = plain().config("no-such-setting 1").try_start().err();
    assert!(log.expect("a refusal").contains("no-such-setting"));
}

#[test]
fn a_crash_fails_the_test() {
    let server = plain().start();
    assert!(server.client().try_call(["DEBUG", "PANIC"]).is_err());
    assert!(catch_unwind(AssertUnwindSafe(|| drop(server))).is_err());
}

#[test]
fn a_loose_shard_is_noticed_unless_it_is_wide() {
    let server = plain().start();
    let mut client = server.client();
    cmd!(client, "HSET", "__sh:{a}:id:0", "f", "short");
    cmd!(client, "HSET", "__sh:{a}:id:w0", "f", "long".repeat(20));
    client.assert_compact();
    cmd!(client, "HSET", "__sh:{a}:id:0", "f", "long".repeat(20));
    assert_eq!(client.loose_shards().len(), 1);
}
