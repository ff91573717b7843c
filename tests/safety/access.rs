//! ACL rights to a collection are rights to its one name, and reach no other collection.

use testkit::{Client, Reply, Server, args, cmd};

use crate::copying::{alterations, dump, lenient_server};
use crate::kind::{Kind, each_kind};
use crate::leftovers::{
    configure, create_large, delete_and_pause, let_timers_run, tombstones, wait_for_shards_of,
    with_tiny_shards,
};
use crate::model::Model;

fn user(server: &Server, rules: &str) -> Client {
    let mut client = server.client();
    let definition = format!("ACL SETUSER someone reset on nopass {rules}");
    client.run(&definition).success();
    client.run("AUTH someone anything").success();
    client
}

/// The names of the module's commands.
fn module_commands(client: &mut Client) -> Vec<String> {
    let names = client.run("COMMAND LIST FILTERBY MODULE shardhash");
    names.items().iter().map(Reply::text).collect()
}

#[test]
fn rights_to_the_key_are_enough() {
    each_kind(|kind| {
        let server = with_tiny_shards().start();
        let mut client = user(&server, "~object ~copy +@all -@admin");
        let mut model = Model::create(&mut client, kind, "object", 10_000);
        client.run("SHINFO object FULL").success();
        assert_eq!(client.run("SHCHECK object REPAIR").items(), []);
        client.load(model.remove(0..100));
        client.run("COPY object copy").success();
        client.run("MOVE copy 1").success();
        model.assert_usable(&mut client);
        client.load(kind.writes("object"));
        client.run("DEL object").success();
        wait_for_shards_of(&mut server.client(), 0);
        assert_eq!(server.client().run("ACL LOG").items(), []);
    });
}

#[test]
fn the_commands_need_no_rights_to_native_ones() {
    each_kind(|kind| {
        let server = Server::start();
        let commands = module_commands(&mut server.client()).join(" +");
        let mut client = user(&server, &format!("~object +{commands}"));
        Model::create(&mut client, kind, "object", 2000).assert_usable(&mut client);
        client.run("SHINFO object FULL").success();
    });
}

#[test]
fn no_command_reaches_a_collection_outside_the_pattern() {
    each_kind(|kind| {
        let server = Server::start();
        let mut admin = server.client();
        Model::create(&mut admin, kind, "secret", 1000);
        let shard = admin.reserved_keys().remove(0);
        let mut client = user(&server, "~app:* +@all -@admin");
        Model::create(&mut client, kind, "app:own", 100);
        let digest = admin.digest();

        let mut refused = 0;
        for name in module_commands(&mut admin) {
            let keys = cmd!(admin, "COMMAND", "INFO", name).items()[0].items()[3].int();
            for (key, extra) in (0..6).flat_map(|n| [(&b"secret"[..], n), (&shard, n)]) {
                let reply = cmd!(client, name, key, vec!["1"; extra]);
                assert!(reply.is_error(), "{name} gave {reply:?}");
                let stopped = ["NOPERM", "wrong number"].map(|why| reply.error().contains(why));
                assert!(keys == 0 || stopped.contains(&true), "{name}: {reply:?}");
                refused += usize::from(stopped[0]);
            }
        }
        assert!(refused > 100);
        for generic in ["COPY secret app:copy", "RENAME app:own secret", "DUMP secret"] {
            client.run(generic).assert_error("NOPERM");
        }
        client.run("SHGC").assert_error("NOPERM");
        assert_eq!(admin.digest(), digest);
    });
}

#[test]
fn internal_commands_are_refused_from_every_client() {
    each_kind(|kind| {
        let server = Server::builder().config("appendonly yes\nappendfsync always").start();
        let mut admin = server.client();
        let model = Model::create(&mut admin, kind, "app:o", 1000);
        admin.run("COPY app:o app:p").success();
        admin.run("DEL app:p").success();
        let digest = admin.digest();
        let log = server.dir().join("appendonlydir/appendonly.aof.1.incr.aof");
        let log = std::fs::read(log).expect("the log");
        let marker = b"$7\r\nSHAPPLY\r\n";
        let starts = (0..log.len()).filter(|&at| log[at..].starts_with(marker));
        let mut replayed = 0;
        for start in starts {
            // Each logged command is sent again as it stands, by a client with every right.
            let start = log[..start].iter().rposition(|&byte| byte == b'*');
            let mut client = server.client();
            let rest = &log[start.expect("the start of a command")..];
            client.send_encoded(&rest[..command_length(rest)]).expect("a connection");
            assert!(client.read().is_error());
            replayed += 1;
        }
        assert!(replayed >= 2);
        let script = "return redis.call('SHAPPLY', KEYS[1], 'x', 'y')";
        assert!(cmd!(admin, "EVAL", script, 1, "app:o").is_error());
        assert_eq!(admin.digest(), digest);
        model.assert_whole(&mut admin);
    });
}

/// The length of the first command in `wire`.
fn command_length(wire: &[u8]) -> usize {
    let number = |at: &mut usize| {
        let digits = wire[*at + 1..].iter().take_while(|byte| byte.is_ascii_digit());
        *at += digits.clone().count() + "*\r\n".len();
        digits.fold(0, |number, digit| number * 10 + usize::from(digit - b'0'))
    };
    let mut at = 0;
    for _ in 0..number(&mut at) {
        at += number(&mut at) + "\r\n".len();
    }
    at
}

#[test]
fn no_payload_gives_access_to_another_collection() {
    each_kind(|kind| {
        let server = lenient_server();
        let mut admin = server.client();
        let mut secret = Model::create(&mut admin, kind, "secret", 300);
        let stolen = dump(&mut admin, "secret");
        let name = admin.reserved_keys().remove(0);
        let digest = admin.digest();
        let mut client = user(&server, "~app:* +@all -@admin");
        client.load(Model::new(kind, "app:o").add(1000..1300));
        let own = dump(&mut client, "app:o");
        client.run("DEL app:o").success();

        // A header of one's own with the other's shard name written over each place in turn, and
        // the other's very header, whole or altered.
        let id = &name["__sh:{tag}:".len()..][..10];
        let spliced = (10..own.len() - 20).map(|at| [&own[..at], id, &own[at + 10..]].concat());
        for payload in spliced.chain(alterations(&stolen)).chain([stolen.clone()]) {
            if !cmd!(client, "RESTORE", "app:o", 0, payload).is_error() {
                let read = client.call(kind.lookup("app:o", kind.entry(1, 0).0));
                assert!(read.is_error() || kind.value_in(&read).is_none(), "{read:?}");
                client.pipeline(kind.writes("app:o"));
                client.run("SHCHECK app:o REPAIR");
                client.run("DEL app:o").success();
            }
        }
        wait_for_shards_of(&mut admin, 1);
        assert_eq!(admin.digest(), digest);
        secret.assert_usable(&mut admin);
    });
}

#[test]
fn a_tombstone_under_another_name_deletes_nothing() {
    let (source, server) = (with_tiny_shards().start(), Server::start());
    let mut client = source.client();
    let secret = create_large(&mut client, Kind::Hash, "secret");
    server.follow(&source);
    server.client().run("REPLICAOF NO ONE").success();
    delete_and_pause(&mut client, secret.delete());
    let tombstone = tombstones(&mut client).remove(0);
    let payload = dump(&mut client, &tombstone);

    let mut admin = server.client();
    cmd!(user(&server, "~app:* +@all"), "RESTORE", "app:o", 0, payload);
    let_timers_run(&mut admin);
    admin.run("DEL app:o").success();
    // Even under its own name it must not take the shards of a live collection.
    cmd!(admin, "RESTORE", tombstone, 0, payload);
    let_timers_run(&mut admin);
    secret.assert_whole(&mut admin);
}

#[test]
fn a_read_only_pattern_allows_every_read_and_no_write() {
    each_kind(|kind| {
        let server = Server::start();
        let model = Model::create(&mut server.client(), kind, "o", 1000);
        let mut client = user(&server, "%R~o +@all");
        for write in [kind.writes("o"), vec![args!["SHCHECK", "o", "REPAIR"]]].concat() {
            client.call(write).assert_error("NOPERM");
        }
        client.load(kind.reads("o"));
        model.assert_whole(&mut client);
    });
}

#[test]
fn categories_cover_the_commands_from_7_2_on() {
    each_kind(|kind| {
        let server = Server::start();
        let mut admin = server.client();
        configure(&mut admin, "acllog-max-len", 0);
        Model::create(&mut admin, kind, "o", 100);
        let categorised = server.version().at_least(7, 2);
        let own = format!("+@{}", kind.category());
        let rules = [
            ("+@read", categorised, false),
            ("+@write", false, categorised),
            (&own, categorised, categorised),
            ("+@all -@write", true, !categorised),
            ("+@string", false, false),
        ];
        for (rule, reads, writes) in rules {
            let mut client = user(&server, &format!("~o {rule}"));
            for (commands, allowed) in [(kind.reads("o"), reads), (kind.writes("o"), writes)] {
                for command in commands {
                    let reply = client.call(&command);
                    let shown = testkit::show(&command);
                    assert_eq!(!reply.is_error(), allowed, "{rule}: {shown}: {reply:?}");
                }
            }
        }
    });
}
