//! A write sends the native command's keyspace events, and aborts a watcher exactly when it would.

use testkit::{Client, Reply, Server, args, cmd};

const WRITES: [&str; 27] = [
    "SADD a b c",
    "SADD a",
    "SREM x",
    "SREM a",
    "SPOP 0",
    "SPOP",
    "SPOP 5",
    "SADD a",
    "SREM a",
    "ZADD XX 1 a",
    "ZADD 1 a 1 b 1 c 1 d 1 e 1 f",
    "ZADD 1 a",
    "ZREMRANGEBYLEX [a [a",
    "ZADD INCR 1 b",
    "ZINCRBY 0 b",
    "ZINCRBY 2 c",
    "ZADD GT 0 c",
    "ZREM x",
    "ZREM d",
    "ZPOPMIN 0",
    "ZPOPMIN",
    "ZREMRANGEBYSCORE 7 8",
    "ZREMRANGEBYSCORE 2 2",
    "ZREMRANGEBYRANK 0 0",
    "ZPOPMAX 3",
    "ZADD 1 a",
    "ZREM a",
];

/// The events on `key` that `command` causes, and whether it aborts a transaction that watches.
fn effects(
    server: &Server,
    writer: &mut Client,
    key: &str,
    command: &[&str],
) -> (Vec<Reply>, bool) {
    let mut watcher = server.client().resp3();
    watcher.send(args!["SUBSCRIBE", format!("__keyspace@0__:{key}")]);
    watcher.read();
    cmd!(watcher, "WATCH", key);
    cmd!(writer, command[0], key, command[1..]).success();
    watcher.run("MULTI");
    let aborted = watcher.run("EXEC").is_nil();
    let event = |push: &Reply| push.items()[2].clone();
    (watcher.take_pushes().iter().map(event).collect(), aborted)
}

#[test]
fn writes_notify_and_signal_like_native_ones() {
    let server = Server::builder().config("notify-keyspace-events KA").start();
    let mut writer = server.client();
    for line in WRITES {
        let (native, ours) = (line.to_owned(), format!("S{line}"));
        let [theirs, ours] = [("native", native), ("o", ours)].map(|(key, line)| {
            effects(&server, &mut writer, key, &line.split(' ').collect::<Vec<_>>())
        });
        assert_eq!(ours, theirs, "{line}");
    }
}
