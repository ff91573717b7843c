//! Setting a deadline and reclaiming an entry are changes to the user's key, and are announced so.

use testkit::{Client, Reply, Server, args, cmd, wait_until};

use crate::clock::{fields, just_after_expiry, wait_for_keys};

/// A subscription to the keyspace events of one key.
pub struct Listener(Client);

impl Listener {
    pub fn new(server: &Server, key: &str) -> Self {
        let mut client = server.client().resp3();
        client.run("CONFIG SET notify-keyspace-events KA").success();
        client.send(("SUBSCRIBE", format!("__keyspace@0__:{key}")));
        client.read();
        Self(client)
    }

    /// The events since the last call, with spaces between them.
    pub fn events(&mut self) -> String {
        self.0.run("PING");
        let pushes = self.0.take_pushes();
        Vec::from_iter(pushes.iter().map(|push| push.items()[2].text())).join(" ")
    }
}

#[test]
fn each_command_sends_the_events_of_its_counterpart() {
    let server = Server::start();
    let mut client = server.client();
    let mut listener = Listener::new(&server, "o");
    let steps = [
        ("SHSETEX o EX 0 FIELDS 1 a 1", "hset hdel del"),
        ("SHSETEX o FXX FIELDS 1 a 1", ""),
        ("SHSETEX o FIELDS 4 a 1 b 2 c 3 d 4", "hset"),
        ("SHSETEX o EX 900 FIELDS 1 a 1", "hset hexpire"),
        ("SHEXPIRE o 900 NX FIELDS 2 a z", ""),
        ("SHEXPIRE o 900 FIELDS 2 a b", "hexpire"),
        ("SHPERSIST o FIELDS 1 a", "hpersist"),
        ("SHPERSIST o FIELDS 1 a", ""),
        ("SHGETEX o FIELDS 1 b", ""),
        ("SHGETEX o PERSIST FIELDS 1 b", "hpersist"),
        ("SHGETEX o EX 900 FIELDS 1 b", "hexpire"),
        ("SHGETEX o EX 0 FIELDS 1 b", "hdel"),
        ("SHGETDEL o FIELDS 1 c", "hdel"),
        ("SHEXPIREAT o 1 FIELDS 2 a d", "hdel del"),
    ];
    for (line, events) in steps {
        client.run(line).success();
        assert_eq!(listener.events(), events, "{line}");
    }
}

#[test]
fn reclaiming_sends_hexpired_and_del_with_the_last_entry() {
    let server = Server::start();
    let mut client = server.client();
    let mut listener = Listener::new(&server, "o");
    client.load([args!["SHSET", "o", "a", 1, "b", 2], args!["SHPEXPIRE", "o", 1, fields("a")]]);
    wait_until("the entry is reclaimed", || client.run("SHLEN o").int() == 1);
    assert_eq!(listener.events(), "hset hexpire hexpired");

    client.run("SHPEXPIRE o 1 FIELDS 1 b");
    wait_for_keys(&mut client, 0);
    assert_eq!(listener.events(), "hexpire hexpired del");
}

#[test]
fn a_write_that_meets_an_expired_entry_announces_that_first() {
    let server = Server::start();
    let mut client = server.client();
    client.run("SHSET o a 1 b 2");
    let mut listener = Listener::new(&server, "o");
    just_after_expiry(&mut client, "o", "a", [args!["SHINCRBY", "o", "a", 1]]);
    assert_eq!(listener.events(), "hexpire hexpired hincrby");
}

#[test]
fn reclaiming_aborts_a_transaction_that_watches_the_key() {
    let server = Server::start();
    let mut client = server.client();
    client.run("SHSET o a 1 b 2");
    just_after_expiry(&mut client, "o", "a", [args!["WATCH", "o"]]);
    wait_until("the entry is reclaimed", || client.run("SHLEN o").int() == 1);
    assert_eq!(client.pipeline(["MULTI", "PING", "EXEC"])[2], Reply::NilArray);
}

#[test]
fn a_deadline_that_was_lifted_aborts_no_transaction() {
    let server = Server::start();
    let mut client = server.client();
    client.transaction([
        args!["SHSETEX", "o", "PX", 300, "FIELDS", 1, "a", 1],
        args!["SHSET", "o", "a", 2],
        args!["SHSETEX", "later", "PX", 400, "FIELDS", 1, "a", 1],
    ]);
    client.run("WATCH o");
    wait_until("the sweeps have run", || client.run("EXISTS later").int() == 0);
    assert_eq!(
        client.pipeline(["MULTI", "PING", "EXEC"])[2],
        Reply::Array(vec![Reply::simple("PONG")])
    );
}

#[test]
fn reclaiming_invalidates_client_caches() {
    let server = Server::start();
    let mut client = server.client().resp3();
    client.run("SHSET o a 1 b 2");
    cmd!(client, "CLIENT", "TRACKING", "ON").success();
    just_after_expiry(&mut client, "o", "a", [args!["SHGET", "o", "b"]]);
    let invalidation = Reply::Push(vec![Reply::bulk("invalidate"), Reply::bulks(["o"])]);
    assert_eq!(client.read(), invalidation);
}
