//! DUMP, RESTORE and MIGRATE: a full copy works, and a header on its own can do no harm.

use testkit::{Args, Client, Server, args, cmd, fastrand, wait_until};

use crate::kind::{Kind, each_kind};
use crate::leftovers::{
    assert_deletable, assert_mirrored, client_on, configure, create_large, delete_and_pause,
    tombstones, wait_for_shards_of, with_tiny_shards,
};
use crate::model::Model;

pub fn dump(client: &mut Client, key: impl testkit::Arg) -> Vec<u8> {
    cmd!(client, "DUMP", key).bytes().to_vec()
}

/// The commands that recreate every key of the selected database, in a seeded random order.
fn dump_all(client: &mut Client) -> Vec<Args> {
    let mut keys = client.keys("*");
    fastrand::Rng::with_seed(1).shuffle(&mut keys);
    let payloads = client.pipeline(keys.iter().map(|key| args!["DUMP", key]));
    let restores = keys.iter().zip(payloads);
    restores.map(|(key, payload)| args!["RESTORE", key, 0, payload.bytes(), "REPLACE"]).collect()
}

fn migrate(from: &Server, to: &Server, key: &str) {
    cmd!(from.client(), "MIGRATE", "127.0.0.1", to.port(), key, 0, 60_000).success();
}

/// A server that takes payloads with any checksum, so that tests can alter them.
pub fn lenient_server() -> Server {
    let builder = Server::builder().config("rdbcompression no");
    let server = builder.config("sanitize-dump-payload yes").start();
    let skip = "DEBUG SET-SKIP-CHECKSUM-VALIDATION 1";
    server.client().run(skip).success();
    server
}

/// `payload` cut at every length, and with every byte altered in turn. The type's name at the start
/// and the version and checksum at the end stay, so that the module gets to read each one.
pub fn alterations(payload: &[u8]) -> Vec<Vec<u8>> {
    let mut rng = fastrand::Rng::with_seed(2);
    let end = payload.len() - 10;
    let mut altered = Vec::new();
    for at in 10..end {
        altered.push([&payload[..at], &payload[end..]].concat());
        for byte in [payload[at] ^ 1, 0, 0x7f, 0xff, rng.u8(..)] {
            let mut copy = payload.to_vec();
            copy[at] = byte;
            altered.push(copy);
        }
    }
    altered
}

#[test]
fn copying_every_key_gives_a_working_collection() {
    each_kind(|kind| {
        let (source, target) = (Server::start(), Server::start());
        let replica = target.replica();
        let mut model = Model::create(&mut source.client(), kind, "o", 5000);
        let restores = dump_all(&mut source.client());
        let mut client = target.client();
        // A sync tool that starts over sends every key again.
        client.load(&restores);
        client.load(&restores);
        assert_eq!(client.digest(), source.client().digest());
        model.assert_usable(&mut client);
        assert_mirrored(&target, &replica);
        assert_deletable(&mut client, &model);
    });
}

#[test]
fn a_flushed_collection_can_be_restored_at_once() {
    each_kind(|kind| {
        let server = Server::start();
        let mut client = server.client();
        let mut model = Model::create(&mut client, kind, "o", 2000);
        for flush in ["FLUSHALL ASYNC", "FLUSHDB ASYNC", "FLUSHALL SYNC", "DEL o"] {
            let restores = dump_all(&mut client);
            client.run(flush).success();
            wait_for_shards_of(&mut client, 0);
            client.load(restores);
            model.assert_usable(&mut client);
        }
        assert_deletable(&mut client, &model);
    });
}

#[test]
fn a_header_without_its_shards_says_how_to_copy_a_collection() {
    each_kind(|kind| {
        let (source, target) = (Server::start(), Server::start());
        let model = Model::create(&mut source.client(), kind, "o", 3000);
        let mut client = target.client();
        cmd!(client, "RESTORE", "o", 0, dump(&mut source.client(), "o")).success();
        let digest = client.digest();
        let mut commands = kind.reads("o").split_off(1);
        commands.push(model.clone().add(0..50).remove(0));
        commands.push(model.clone().remove(0..50).remove(0));
        for command in commands {
            client.call(command).assert_error("__sh:");
        }
        client.call(kind.all("o")).assert_error("copy");
        assert_eq!(client.digest(), digest);
        assert_deletable(&mut client, &model);
    });
}

#[test]
fn a_second_or_stale_header_is_refused() {
    each_kind(|kind| {
        let server = Server::start();
        let mut client = server.client();
        let mut model = Model::create(&mut client, kind, "o", 2000);
        let stale = dump(&mut client, "o");
        client.load(model.add(2000..4000));
        let current = dump(&mut client, "o");
        let other = Model::create(&mut client, kind, "other", 100);
        let digest = client.digest();

        let attempts = [
            (0, "o", &stale),
            (0, "p", &stale),
            (0, "p", &current),
            (0, "other", &current),
            (1, "o", &current),
        ];
        for (db, key, payload) in attempts {
            let reply = cmd!(client_on(&server, db), "RESTORE", key, 0, payload, "REPLACE");
            assert!(reply.is_error(), "RESTORE onto {key} in database {db}");
            assert_eq!(client.digest(), digest);
        }
        client.run("RENAME o renamed").success();
        assert!(cmd!(client, "RESTORE", "o", 0, current).is_error());
        model.named("renamed").assert_usable(&mut client);
        other.assert_whole(&mut client);
    });
}

#[test]
fn restoring_its_own_header_keeps_the_collection() {
    each_kind(|kind| {
        let server = Server::start();
        let replica = server.replica();
        let mut client = server.client();
        let mut model = Model::create(&mut client, kind, "o", 2000);
        let payload = dump(&mut client, "o");
        cmd!(client, "RESTORE", "o", 0, payload).assert_error("BUSYKEY");
        cmd!(client, "RESTORE", "o", 900_000, payload, "REPLACE").success();
        client.run("RENAME o p").success();
        cmd!(client, "RESTORE", "p", 0, payload, "REPLACE").success();
        model.key = "p".into();
        model.assert_usable(&mut client);
        assert_mirrored(&server, &replica);

        // A deadline in the past makes RESTORE a deletion.
        let payload = dump(&mut client, "p");
        cmd!(client, "RESTORE", "p", 1, payload, "REPLACE", "ABSTTL").success();
        wait_for_shards_of(&mut client, 0);
        assert_mirrored(&server, &replica);
    });
}

#[test]
fn a_header_is_refused_while_its_shards_are_being_freed() {
    each_kind(|kind| {
        let server = with_tiny_shards().start();
        let mut client = server.client();
        let model = create_large(&mut client, kind, "o");
        let restore = args!["RESTORE", "o", 0, dump(&mut client, "o")];
        // The server holds the long payload back, and runs it as soon as the pause ends.
        delete_and_pause(&mut client, model.delete());
        let mut restorer = server.client();
        restorer.send(restore);
        wait_until("it is held back", || client.info_int("clients", "blocked_clients") == 1);
        client.run("CLIENT UNPAUSE").success();
        assert!(restorer.read().is_error());
        wait_for_shards_of(&mut client, 0);
    });
}

#[test]
fn a_copy_taken_during_a_deletion_finishes_it() {
    let (source, target) = (with_tiny_shards().start(), Server::start());
    let mut client = source.client();
    let model = create_large(&mut client, Kind::Hash, "o");
    delete_and_pause(&mut client, model.delete());
    let tombstone = tombstones(&mut client).remove(0);
    let mut restores = dump_all(&mut client);
    restores.sort_by_key(|restore| restore[1] == tombstone);
    target.client().load(restores);
    wait_for_shards_of(&mut target.client(), 0);
}

#[test]
fn migrating_the_header_alone_and_back_loses_nothing() {
    each_kind(|kind| {
        let mut home = Server::builder().config("appendonly yes").start();
        let (replica, away) = (home.replica(), Server::start());
        let mut model = Model::create(&mut home.client(), kind, "o", 3000);
        migrate(&home, &away, "o");
        assert_eq!(home.client().run("EXISTS o").int(), 0);
        away.client().call(kind.all("o")).assert_error("__sh:");
        assert_mirrored(&home, &replica);
        home.restart();
        migrate(&away, &home, "o");
        assert_eq!(away.client().run("DBSIZE").int(), 0);
        model.assert_usable(&mut home.client());
        assert_mirrored(&home, &replica);
        assert_deletable(&mut home.client(), &model);
    });
}

#[test]
fn migrate_frees_nothing_inside_a_transaction_or_a_script() {
    each_kind(|kind| {
        let (home, away) = (Server::start(), Server::start());
        let mut client = home.client();
        let mut model = Model::create(&mut client, kind, "o", 1000);
        let command = args!["MIGRATE", "127.0.0.1", away.port(), "o", 0, 60_000];
        client.transaction([args!["DUMP", "o"], command.clone()]);
        migrate(&away, &home, "o");
        cmd!(client, "EVAL", "return redis.call(unpack(ARGV))", 0, command).success();
        migrate(&away, &home, "o");
        model.assert_usable(&mut client);
    });
}

#[test]
fn a_deletion_after_dump_save_or_migrate_copy_is_still_a_deletion() {
    each_kind(|kind| {
        let (home, away) = (Server::start(), Server::start());
        let mut client = home.client();
        let copy = args!["MIGRATE", "127.0.0.1", away.port(), "o", 0, 60_000];
        let deletions = [
            vec![args!["MULTI"], args!["DUMP", "o"], args!["DEL", "o"], args!["EXEC"]],
            vec![args![copy, "COPY"], args!["DEL", "o"]],
            // From here on a connection to the other server is open.
            vec![args!["MULTI"], args!["DUMP", "o"], args!["DEL", "o"], args!["EXEC"]],
            vec![args!["EVAL", "redis.call('DUMP', 'o') redis.call('DEL', 'o')", 0]],
            vec![args!["DUMP", "o"], args!["DEL", "o"]],
            vec![args!["SAVE"], args!["DEL", "o"]],
        ];
        for commands in deletions {
            Model::create(&mut client, kind, "o", 1000);
            client.load(commands);
            wait_for_shards_of(&mut client, 0);
        }
    });
}

#[test]
fn cut_and_altered_headers_never_crash_the_server() {
    each_kind(|kind| {
        let server = lenient_server();
        let mut client = server.client();
        configure(&mut client, "loglevel", "warning");
        Model::create(&mut client, kind, "o", 300);
        let header = dump(&mut client, "o");
        let mut shards = dump_all(&mut client);
        shards.retain(|restore| restore[1] != b"o");

        let mut accepted = 0;
        for payload in alterations(&header) {
            client.run("FLUSHALL SYNC").success();
            if cmd!(client, "RESTORE", "o", 0, payload).is_error() {
                assert_eq!(client.run("DBSIZE").int(), 0);
                continue;
            }
            accepted += 1;
            client.load(&shards);
            client.pipeline([kind.reads("o"), kind.writes("o")].concat());
            for command in ["SHINFO o FULL", "SHCHECK o", "COPY o p", "SHCHECK o REPAIR"] {
                client.run(command);
            }
            client.pipeline(Model::new(kind, "o").add(0..600));
            client.run("DEL o p").success();
        }
        println!("{accepted} altered headers were well-formed");
        client.run("FLUSHALL").success();
        Model::create(&mut client, kind, "o", 300).assert_whole(&mut client);
    });
}

#[test]
fn cut_and_altered_views_never_crash_the_server() {
    for layout in ["CRC32 8 ABS", "SUFFIX 2", "RANGE 10 REMAINDER", "STRINGS", "HASH plain"] {
        let server = lenient_server();
        let mut client = server.client();
        client.run(&format!("SHATTACH o {layout}")).success();
        for payload in alterations(&dump(&mut client, "o")) {
            client.run("FLUSHALL SYNC").success();
            if !cmd!(client, "RESTORE", "o", 0, payload).is_error() {
                client.pipeline([Kind::Hash.writes("o"), Kind::Hash.reads("o")].concat());
                client.pipeline([args!["SHINFO", "o", "FULL"], args!["SHCHECK", "o", "REPAIR"]]);
                assert!(client.run("DEL o").int() <= 1);
            }
        }
    }
}

#[test]
fn a_move_does_not_adopt_the_shards_of_a_failed_copy() {
    each_kind(|kind| {
        let server = Server::start();
        let replica = server.replica();
        let (mut client, mut other) = (server.client(), client_on(&server, 1));
        let mut model = Model::create(&mut client, kind, "o", 1000);
        other.pipeline(dump_all(&mut client));
        client.load(model.remove(0..5));
        client.run("MOVE o 1").success();
        model.assert_whole(&mut other);
        assert_eq!(client.run("DBSIZE").int(), 0);
        assert_mirrored(&server, &replica);
    });
}

#[test]
fn a_header_deleted_and_restored_in_one_transaction_is_whole() {
    each_kind(|kind| {
        let server = Server::start();
        let replica = server.replica();
        let mut client = server.client();
        let model = Model::create(&mut client, kind, "o", 100);
        let payload = dump(&mut client, "o");
        client.transaction([args!["DEL", "o"], args!["RESTORE", "o", 0, payload]]);
        if server.version().at_least(7, 2) {
            model.assert_whole(&mut client);
        } else {
            client.call(kind.all("o")).assert_error("missing");
        }
        assert_mirrored(&server, &replica);
    });
}
