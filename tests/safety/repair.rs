//! Damage never crashes the server; SHCHECK names it, REPAIR mends it, and SHGC frees orphans.

use testkit::{Args, Client, Reply, Server, args, cmd, fastrand, wait_until};

use crate::kind::{Kind, each_kind};
use crate::leftovers::{
    assert_deletable, assert_mirrored, client_on, configure, one_shard_of_each_table, shards,
    wait_for_shards_of, with_tiny_shards,
};
use crate::model::Model;

const FOREIGN_FIELDS: [&str; 3] = ["one", "two", "three"];

#[track_caller]
fn assert_named(findings: &Reply, shard: &[u8]) {
    let names = |finding: &Reply| {
        let mut words = finding.bytes().split(|byte| b" ,'".contains(byte));
        words.any(|word| word == shard)
    };
    let shard = shard.escape_ascii();
    assert!(findings.items().iter().any(names), "{shard}: {findings:?}");
}

/// Damages one shard of each table in turn. SHCHECK must name it and change nothing, and REPAIR
/// must leave a working collection, the same on a replica. `judge` sees it before the repair.
fn damage_and_repair(damage: impl Fn(&[u8]) -> Vec<Args>, judge: impl Fn(&mut Client, &Model)) {
    each_kind(|kind| {
        let server = Server::start();
        let replica = server.replica();
        let mut client = server.client();
        for table in 0.. {
            let mut model = Model::create(&mut client, kind, "o", 5000);
            let Some(shard) = one_shard_of_each_table(&mut client).get(table).cloned() else {
                break;
            };
            println!("damaging {}", shard.escape_ascii());
            client.load(damage(&shard));
            let digest = client.digest();
            judge(&mut client, &model);
            assert_named(&client.run("SHCHECK o"), &shard);
            assert_eq!(client.digest(), digest);
            replica.wait_for_sync(&server);
            assert_named(&replica.client().run("SHCHECK o"), &shard);

            assert_named(&client.run("shcheck o repair"), &shard);
            // A field that happens to be a sound entry of that shard is kept.
            client.call(kind.remove("o", FOREIGN_FIELDS)).success();
            assert!(model.accept_losses(&mut client) < 1000, "{model}");
            model.assert_usable(&mut client);
            client.assert_compact();
            assert_mirrored(&server, &replica);
            assert_deletable(&mut client, &model);
        }
    });
}

fn gives_errors_that_name_the_way_out(client: &mut Client, model: &Model) {
    for error in model.assert_never_wrong(|command| client.call(command)) {
        assert!(error.contains("__sh:") && error.contains("SHCHECK"), "{error}");
    }
}

#[test]
fn a_deleted_shard_is_written_off() {
    damage_and_repair(|shard| vec![args!["DEL", shard]], gives_errors_that_name_the_way_out);
}

#[test]
fn a_shard_of_another_type_is_written_off() {
    for replacement in ["SET", "RPUSH", "SADD"] {
        damage_and_repair(
            |shard| vec![args!["DEL", shard], args![replacement, shard, "x"]],
            gives_errors_that_name_the_way_out,
        );
    }
}

/// Runs one script on a shard that is a hash, and another on one that is a string.
fn by_type(shard: &[u8], on_hash: &str, on_string: &str) -> Vec<Args> {
    let is_hash = "redis.call('TYPE', KEYS[1]).ok == 'hash'";
    let script = format!("if {is_hash} then {on_hash} else {on_string} end");
    vec![args!["EVAL", script, 1, shard, FOREIGN_FIELDS.map(|field| (field, 1))]]
}

#[test]
fn foreign_fields_are_noticed() {
    let on_hash = "redis.call('HSET', KEYS[1], unpack(ARGV))";
    let on_string = "redis.call('SETRANGE', KEYS[1], 100, string.rep(ARGV[1], 20))";
    damage_and_repair(
        |shard| by_type(shard, on_hash, on_string),
        |client, model| drop(client.pipeline(model.kind.reads("o"))),
    );
}

#[test]
fn a_count_is_corrected_after_entries_were_removed() {
    let on_hash = "redis.call('HDEL', KEYS[1], redis.call('HKEYS', KEYS[1])[1])";
    // The third byte of an array counts the records of its first lane.
    let on_string = "redis.call('BITFIELD', KEYS[1], 'INCRBY', 'u8', '#2', -1)";
    damage_and_repair(
        |shard| by_type(shard, on_hash, on_string),
        |client, model| drop(client.pipeline(model.kind.reads("o"))),
    );
}

#[test]
fn a_converted_shard_is_made_compact_again() {
    // A set's shards are strings, which have no other encoding to fall into.
    for kind in [Kind::Hash, Kind::SortedSet] {
        let server = Server::start();
        let mut client = server.client();
        let model = Model::create(&mut client, kind, "o", 5000);
        let shard = shards(&mut client).remove(0);
        cmd!(client, "HSET", shard, "long", "x".repeat(100)).success();
        cmd!(client, "HDEL", shard, "long").success();
        assert_eq!(client.loose_shards().len(), 1);
        assert_named(&client.run("SHCHECK o"), &shard);
        assert_named(&client.run("SHCHECK o REPAIR"), &shard);
        client.assert_compact();
        model.assert_whole(&mut client);
    }
}

#[test]
fn entries_in_the_wrong_shard_are_found() {
    each_kind(|kind| {
        let server = Server::start();
        let mut client = server.client();
        let mut model = Model::create(&mut client, kind, "o", 5000);
        let all = shards(&mut client);
        cmd!(client, "COPY", all[0], all[1], "REPLACE").success();
        assert_named(&client.run("SHCHECK o"), &all[1]);
        client.run("SHCHECK o REPAIR").success();
        model.contents = model.scan(&mut client);
        model.assert_usable(&mut client);
    });
}

/// Spoils `bytes` three times in `odds`, and says whether it did.
fn garble(bytes: &mut Vec<u8>, odds: u8, rng: &mut fastrand::Rng) -> bool {
    let at = rng.usize(..=bytes.len());
    match rng.u8(..odds) {
        0 => bytes.truncate(at),
        1 => bytes.insert(at, rng.u8(..)),
        2 => bytes.iter_mut().for_each(|byte| *byte = rng.u8(..)),
        _ => return false,
    }
    true
}

fn garble_shard(client: &mut Client, shard: &[u8], rng: &mut fastrand::Rng) {
    if cmd!(client, "TYPE", shard).text() == "string" {
        let mut bytes = cmd!(client, "GET", shard).bytes().to_vec();
        garble(&mut bytes, 5, rng);
        cmd!(client, "SET", shard, bytes).success();
        return;
    }
    for (field, value) in cmd!(client, "HGETALL", shard).pairs() {
        let mut pair = [field.bytes().to_vec(), value.bytes().to_vec()];
        if garble(&mut pair[rng.usize(..2)], 60, rng) {
            cmd!(client, "HSET", shard, pair).success();
        }
    }
}

#[test]
fn garbage_in_shards_never_crashes_the_server() {
    each_kind(|kind| {
        let server = Server::start();
        let replica = server.replica();
        let mut client = server.client();
        let mut rng = fastrand::Rng::with_seed(5);
        for round in 0..40 {
            let mut model = Model::create(&mut client, kind, "o", 600);
            shards(&mut client).iter().for_each(|shard| garble_shard(&mut client, shard, &mut rng));

            client.pipeline(kind.reads("o"));
            if round >= 20 {
                client.pipeline(kind.writes("o"));
                client.pipeline((0..900).flat_map(|n| model.add([n])));
                client.pipeline((0..500).flat_map(|n| model.remove([n])));
            }
            assert_mirrored(&server, &replica);
            client.run("SHCHECK o REPAIR").success();
            assert_eq!(client.run("SHCHECK o").items(), []);
            let found = model.scan(&mut client).len() as i64;
            assert_eq!(client.call(kind.len("o")).int(), found);
            assert_mirrored(&server, &replica);
            client.call(model.delete()).success();
            wait_for_shards_of(&mut client, 0);
        }
    });
}

#[test]
fn repairing_a_header_without_shards_removes_the_key() {
    each_kind(|kind| {
        let server = Server::start();
        let replica = server.replica();
        let mut client = server.client();
        Model::create(&mut client, kind, "o", 2000);
        let all = shards(&mut client);
        cmd!(client, "DEL", all).success();
        assert!(!client.run("SHCHECK o REPAIR").items().is_empty());
        assert_eq!(client.run("DBSIZE").int(), 0);
        assert_mirrored(&server, &replica);
    });
}

#[test]
fn bad_requests_get_errors() {
    let server = Server::start();
    let replica = server.replica();
    let mut client = server.client();
    Model::create(&mut client, Kind::Hash, "o", 100);
    client.run("SET plain 1").success();
    assert_eq!(client.run("SHCHECK nothing").items(), []);
    client.run("SHCHECK plain").assert_error("WRONGTYPE");
    client.run("SHCHECK o MEND").assert_error("syntax");
    client.run("SHCHECK o REPAIR NOW").assert_error("ERR");
    client.run("SHGC now").assert_error("wrong number");
    replica.wait_for_sync(&server);
    for write in ["SHCHECK o REPAIR", "SHGC"] {
        replica.client().run(write).assert_error("READONLY");
    }
}

#[test]
fn a_check_blocks_only_its_caller_and_is_not_fooled_by_writes() {
    each_kind(|kind| {
        let server = with_tiny_shards().start();
        let (mut client, mut checker) = (server.client(), server.client());
        let mut model = Model::create(&mut client, kind, "o", 30_000);
        for command in [args!["SHCHECK", "o"], args!["SHCHECK", "o", "REPAIR"]] {
            checker.send(command);
            wait_until("the caller is blocked", || blocked(&mut client));
            let mut n = 0;
            while blocked(&mut client) {
                client.load(model.remove(n..n + 200));
                client.load(model.add(200_000 + n..200_100 + n));
                n += 200;
            }
            assert_eq!(checker.read().items(), []);
        }
        model.assert_whole(&mut client);

        // Where a caller cannot be blocked, a check is done in one go.
        client.load([args!["MULTI"], args!["SHCHECK", "o"], args!["SHGC"]]);
        let replies = client.run("EXEC");
        assert_eq!(replies.items()[0].items(), []);
        replies.items()[1].assert_error("MULTI");
    });
}

fn blocked(client: &mut Client) -> bool {
    client.info_int("clients", "blocked_clients") > 0
}

#[test]
fn a_check_survives_losing_its_collection_or_its_caller() {
    let server = with_tiny_shards().start();
    let mut client = server.client();
    for interruption in ["RENAME o p", "SWAPDB 0 1", "FLUSHALL", "CLIENT KILL TYPE normal"] {
        Model::create(&mut client, Kind::Hash, "o", 30_000);
        let mut checker = server.client();
        checker.send(args!["SHCHECK", "o", "REPAIR"]);
        wait_until("the caller is blocked", || blocked(&mut client));
        client.run(interruption).success();
        match checker.try_read() {
            Ok(Reply::Array(findings)) => assert_eq!(findings, []),
            Ok(other) => other.assert_error("SHCHECK"),
            Err(_) => assert!(interruption.starts_with("CLIENT")),
        }
        wait_until("nobody is blocked", || !blocked(&mut client));
        client.run("FLUSHALL").success();
    }
}

#[test]
fn shgc_frees_exactly_the_shards_without_a_header() {
    each_kind(|kind| {
        let (server, away) = (with_tiny_shards().start(), Server::start());
        let replica = server.replica();
        let (mut orphans, mut kept) = (0, Vec::new());
        for db in [0, 6] {
            let mut client = client_on(&server, db);
            Model::create(&mut client, kind, "gone", 10_000);
            orphans += shards(&mut client).len() as i64;
            cmd!(client, "MIGRATE", "127.0.0.1", away.port(), "gone", db, 60_000).success();
            kept.push((db, Model::create(&mut client, kind, "born", 3000).named("o")));
            client.run("RENAME born o").success();
            client.run("HSET __sh:not-a-shard f v").success();
        }
        let mut client = server.client();
        configure(&mut client, "maxmemory", 1);
        assert_eq!(client.run("SHGC").int(), orphans);
        assert_eq!(client.run("SHGC").int(), 0);
        for (db, model) in kept {
            let mut client = client_on(&server, db);
            assert_eq!(client.run("DEL __sh:not-a-shard").int(), 1);
            wait_for_shards_of(&mut client, 1);
            model.assert_whole(&mut client);
        }
        assert_mirrored(&server, &replica);
    });
}

#[test]
fn a_repair_is_refused_while_the_server_takes_no_writes() {
    let server = Server::start();
    let mut client = server.client();
    Model::create(&mut client, Kind::Hash, "o", 1000);
    let shard = shards(&mut client).remove(0);
    cmd!(client, "DEL", shard).success();
    configure(&mut client, "min-replicas-to-write", 1);
    let refusal = client.run("SET plain 1");
    refusal.assert_error("NOREPLICAS");
    assert_eq!(client.run("SHCHECK o REPAIR"), refusal);
    assert_named(&client.run("SHCHECK o"), &shard);
    let _replica = server.replica();
    wait_until("the replica counts", || !client.run("SET plain 1").is_error());
    assert_named(&client.run("SHCHECK o REPAIR"), &shard);

    configure(&mut client, "save", "9000 1");
    std::fs::create_dir(server.dir().join("dump.rdb")).unwrap();
    wait_until("a save starts", || !client.run("BGSAVE").is_error());
    wait_until("the save has failed", || client.run("SET plain 1").is_error());
    client.run("SHCHECK o REPAIR").assert_error("MISCONF");
}

#[test]
fn keys_at_the_unused_range_numbers_of_a_sorted_set_are_strays() {
    let server = Server::start();
    let replica = server.replica();
    let mut client = server.client();
    let mut model = Model::create(&mut client, Kind::SortedSet, "o", 5000);
    client.run("SZREMRANGEBYRANK o 1000 3000").success();
    model.accept_losses(&mut client);
    let ranges = client.keys("__sh:{???}:??????????:r*");
    let stem = ranges[0].iter().rposition(|&byte| byte == b'r').map(|at| &ranges[0][..=at]);
    let name = |number: usize| [stem.unwrap(), number.to_string().as_bytes()].concat();
    let highest = (0..1000).rfind(|&number| ranges.contains(&name(number))).unwrap();
    let strays: Vec<_> = (0..=highest + 1).map(name).filter(|key| !ranges.contains(key)).collect();
    assert!(strays.len() > 1, "no number is free");
    client.load(strays.iter().map(|key| args!["SET", key, "x"]));

    for command in ["SHCHECK o", "SHCHECK o REPAIR"] {
        let findings = client.run(command);
        assert_eq!(findings.items().len(), strays.len());
        strays.iter().for_each(|key| assert_named(&findings, key));
    }
    assert_eq!(cmd!(client, "EXISTS", strays).int(), 0);
    model.assert_whole(&mut client);
    assert_mirrored(&server, &replica);
}
