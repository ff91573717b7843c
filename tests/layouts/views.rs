//! A view answers from the plain keys as they lie, and shares them with plain clients.

use testkit::fastrand::Rng;
use testkit::{Order, Reply, Server, Twin, args, cmd};

use crate::plain::{Plain, assert_holds, plain_data, plain_keys};

#[test]
fn a_script_can_hold_the_cursor_as_a_number() {
    let server = Server::start();
    let mut client = server.client();
    let script = "local cursor = 0
        for step = 1, 5000 do
            cursor = tonumber(redis.call('SHSCAN', KEYS[1], tostring(cursor))[1])
            if cursor == 0 then return 1 end
        end
        return 0";
    for plain in Plain::ALL {
        client.run("FLUSHALL");
        plain.attached(&mut client, 1000);
        assert_eq!(cmd!(client, "EVAL", script, 1, "object"), Reply::Int(1));
    }
}

#[test]
fn deleting_finds_nothing_in_a_key_of_another_type() {
    let server = Server::start();
    let mut client = server.client();
    for command in ["SET o:1 a", "LPUSH o:2 item", "SHATTACH o STRINGS"] {
        client.run(command).success();
    }
    assert_eq!(client.run("SHDEL o 2"), Reply::Int(0));
    assert_eq!(client.run("SHDEL o 1 2"), Reply::Int(1));
    assert_eq!(client.run("LLEN o:2"), Reply::Int(1));
}

#[test]
fn every_layout_reads_what_plain_commands_wrote_and_writes_the_same_keys() {
    let server = Server::start();
    let mut client = server.client();
    for plain in Plain::ALL {
        client.run("FLUSHALL");
        let model = plain.attached(&mut client, 2000);
        assert_holds(&mut client, &model);
        assert!(client.reserved_keys().is_empty());
        let written_by_hand = plain_data(&mut client);

        client.load(model.keys().map(|field| args!["SHDEL", "object", field]));
        assert_eq!(client.keys("*"), [b"object"], "an empty view stays");
        client.load(model.iter().map(|entry| args!["SHSET", "object", entry]));
        assert!(plain_data(&mut client) == written_by_hand, "{plain:?}");
    }
}

#[test]
fn commands_on_fields_answer_as_the_native_ones_do() {
    let server = Server::start();
    let replica = server.replica();
    for (seed, plain) in Plain::ALL.into_iter().enumerate() {
        let client = if seed % 2 == 0 { server.client() } else { server.client().resp3() };
        let mut twin = Twin::new(client, "object");
        twin.client.run("FLUSHALL");
        plain.attached(&mut twin.client, 0);
        let mut rng = Rng::with_seed(seed as u64);
        for _ in 0..600 {
            let (a, b) = (plain.field(rng.usize(..30)), plain.field(rng.usize(..300)));
            let value = ["", "12", "1.5", "text", "9223372036854775807"][rng.usize(..5)];
            match rng.u8(..10) {
                0 => twin.check("HSET", args![a, value, b, "b", a, value]),
                1 => twin.check("HSETNX", args![a, value]),
                2 => twin.check("HDEL", args![a, b, a]),
                3 => twin.check("HMGET", args![a, b]),
                4 => twin.check("HEXISTS", a),
                5 => twin.check("HSTRLEN", a),
                6 => twin.check("HINCRBY", args![a, 3]),
                7 => twin.check("HINCRBYFLOAT", args![a, "0.1"]),
                _ => twin.check("HGET", a),
            };
        }
        if plain.is_listed() {
            twin.check("HLEN", args![]);
            twin.check_in(Order::AnyPairs, "HGETALL", args![]);
            twin.check_in(Order::Any, "HKEYS", args![]);
            twin.check_in(Order::Any, "HVALS", args![]);
        }
        replica.wait_for_sync(&server);
        assert_eq!(replica.client().digest(), twin.client.digest());
    }
}

#[test]
fn crc32_shards_are_those_of_python_and_of_java() {
    let server = Server::start();
    let mut client = server.client();
    client.run("SHATTACH unsigned CRC32 1000").success();
    client.run("SHATTACH java CRC32 1000 ABS").success();
    for (key, shard) in [("unsigned", "unsigned:996"), ("java", "java:300")] {
        assert!(cmd!(client, "SHLOCATE", key, "test").is_nil());
        cmd!(client, "SHSET", key, "test", "val").success();
        assert_eq!(cmd!(client, "HGET", shard, "test"), Reply::bulk("val"));
        assert_eq!(cmd!(client, "SHLOCATE", key, "test"), Reply::bulk(shard));
    }
}

#[test]
fn what_a_view_cannot_do_gets_an_error_that_points_the_way() {
    let server = Server::start();
    let mut client = server.client();
    for plain in Plain::ALL {
        client.run("FLUSHALL");
        plain.attached(&mut client, 20);
        let before = client.digest();
        for command in [
            "SHRANDFIELD object",
            "SHEXPIRE object 100 FIELDS 1 2",
            "SHTTL object FIELDS 1 2",
            "SHPERSIST object FIELDS 1 2",
            "SHSETEX object EX 100 FIELDS 1 2 v",
            "SHGETEX object EX 100 FIELDS 1 2",
        ] {
            client.run(command).assert_error("SHMIGRATE");
        }
        if !plain.is_listed() {
            for command in ["SHLEN", "SHGETALL", "SHKEYS", "SHVALS"] {
                cmd!(client, command, "object").assert_error("SHSCAN");
            }
        }
        assert_eq!(client.digest(), before);
    }
}

#[test]
fn a_write_that_one_field_fails_changes_nothing() {
    let server = Server::start();
    let mut client = server.client();
    client.run("SHATTACH object RANGE 100").success();
    client.run("LPUSH object:7 item");
    let before = client.digest();
    client.run("SHSET object 1 a 007 b").assert_error("007");
    client.run("SHGET object text").assert_error("text");
    client.run("SHSET object 1 a 700 b").assert_error("WRONGTYPE");
    assert!(client.run("SHGET object 700").is_nil());
    assert_eq!(client.run("SHDEL object 700"), Reply::Int(0));
    assert_eq!(client.digest(), before);
}

#[test]
fn answers_follow_what_plain_clients_do() {
    let server = Server::start();
    let mut client = server.client();
    Plain::Crc32.attached(&mut client, 100);
    client.call(Plain::Crc32.write(b"new", b"1"));
    assert_eq!(client.run("SHLEN object"), Reply::Int(101));
    assert_eq!(client.run("SHINFO object").get("entries"), Reply::Int(101));
    assert_eq!(client.run("SHINCRBY object new 1"), Reply::Int(2));
    let keys = plain_keys(&mut client);
    cmd!(client, "DEL", keys);
    assert_eq!(client.run("SHLEN object"), Reply::Int(0));
}

#[test]
fn writes_signal_and_notify_the_plain_key_and_the_view() {
    let server = Server::builder().config("notify-keyspace-events KA").start();
    let (mut client, mut watcher) = (server.client(), server.client());
    client.run("SHATTACH object SUFFIX 2").success();
    let mut listener = server.client();
    listener.run("PSUBSCRIBE __keyspace@0__:object*");
    for key in ["object:123", "object"] {
        cmd!(watcher, "WATCH", key);
        client.run("SHSET object 12345 v").success();
        watcher.run("MULTI");
        assert_eq!(watcher.run("EXEC"), Reply::NilArray, "{key}");
        for channel in ["__keyspace@0__:object:123", "__keyspace@0__:object"] {
            assert_eq!(listener.read().items()[2..], [Reply::bulk(channel), Reply::bulk("hset")]);
        }
    }
}

#[test]
fn a_view_survives_every_reload_and_del_removes_only_the_view() {
    for preamble in ["yes", "no"] {
        let builder = Server::builder().config("appendonly yes");
        let mut server = builder.config(format!("aof-use-rdb-preamble {preamble}")).start();
        let mut client = server.client();
        let mut model = Plain::Remainder.attached(&mut client, 300);
        client.run("SHATTACH empty STRINGS").success();
        client.run("SHSET object 5000 new").success();
        model.insert(b"5000".into(), b"new".into());
        let digest = client.digest();
        server.restart();
        client = server.client();
        assert_eq!(client.digest(), digest);
        client.run("BGREWRITEAOF").success();
        testkit::wait_until("the rewrite ends", || {
            client.info_int("persistence", "aof_rewrite_in_progress") == 0
        });
        server.restart();
        client = server.client();
        client.run("DEBUG RELOAD").success();
        assert_eq!(client.digest(), digest);
        assert_holds(&mut client, &model);

        assert_eq!(client.run("DEL empty"), Reply::Int(1));
        let data = plain_data(&mut client);
        assert_eq!(client.run("DEL object"), Reply::Int(1));
        assert!(plain_data(&mut client) == data);
    }
}

#[test]
fn a_renamed_view_keeps_its_prefix_and_a_view_is_not_copied() {
    let server = Server::start();
    let mut client = server.client();
    Plain::Strings.attached(&mut client, 10);
    client.run("RENAME object other").success();
    assert_eq!(client.run("SHGET other 2"), Reply::bulk("6"));
    assert!(client.run("COPY other second").is_error());
    assert_eq!(client.run("EXISTS second"), Reply::Int(0));
}
