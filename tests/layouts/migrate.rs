//! SHMIGRATE moves every entry to AUTO, and back to the same keys and values.

use testkit::{Args, PROMPT, Reply, Server, args, cmd, code_blocks};

use crate::plain::{Plain, assert_auto, assert_holds, auto, plain_data, plain_keys};

#[test]
fn every_layout_goes_to_auto_and_back_to_the_same_keys() {
    let server = Server::start();
    let mut client = server.client();
    for plain in Plain::ALL {
        client.run("FLUSHALL");
        let model = plain.attached(&mut client, 5000);
        let original = plain_data(&mut client);
        assert_eq!(client.run("SHMIGRATE object auto"), Reply::Int(5000), "{plain:?}");
        assert_auto(&mut client, &model);
        assert!(plain_keys(&mut client).is_empty());
        client.assert_compact();

        assert_eq!(cmd!(client, "SHMIGRATE", "object", plain.words()), Reply::Int(5000));
        assert!(plain_data(&mut client) == original, "{plain:?}");
        assert!(client.reserved_keys().is_empty());
        assert_holds(&mut client, &model);
        assert_eq!(cmd!(client, "SHMIGRATE", "object", plain.words()), Reply::Int(0));
    }
}

#[test]
fn auto_to_auto_repacks_under_todays_limits_and_tag() {
    let server = Server::start();
    let mut client = server.client();
    let model = auto(&mut client, 10_000);
    client.run("RENAME object other");
    let old_shards = client.reserved_keys();
    client.run("PEXPIREAT other 99999999999999");
    client.run("CONFIG SET hash-max-listpack-entries 16").success();
    assert_eq!(client.run("SHMIGRATE other AUTO"), Reply::Int(10_000));
    assert_eq!(client.run("PEXPIRETIME other"), Reply::Int(99_999_999_999_999));
    let shards = client.reserved_keys();
    assert!(shards.len() > old_shards.len());
    let tag = |shard: &[u8]| shard.split(|&byte| byte == b':').nth(1).unwrap().to_vec();
    assert!(shards.iter().all(|shard| tag(shard) != tag(&old_shards[0])));
    client.assert_compact();
    client.run("RENAME other object");
    assert_auto(&mut client, &model);
}

#[test]
fn an_empty_view_migrates_to_no_key() {
    let server = Server::start();
    let mut client = server.client();
    client.run("SHATTACH object STRINGS");
    assert_eq!(client.run("SHMIGRATE object AUTO"), Reply::Int(0));
    assert_eq!(client.run("DBSIZE"), Reply::Int(0));
}

#[test]
fn it_runs_to_the_end_inside_a_transaction_or_a_script() {
    let server = Server::start();
    let replica = server.replica();
    let mut client = server.client();
    let model = Plain::Suffix.attached(&mut client, 5000);
    client.run("MULTI");
    client.run("SHMIGRATE object AUTO");
    assert_eq!(client.run("EXEC"), Reply::ints([5000]));
    let script = "return redis.call('SHMIGRATE', KEYS[1], 'STRINGS')";
    assert_eq!(cmd!(client, "EVAL", script, 1, "object"), Reply::Int(5000));
    replica.wait_for_sync(&server);
    assert_holds(&mut replica.client(), &model);
    assert_eq!(replica.client().digest(), client.digest());
}

#[test]
fn it_runs_at_maxmemory_and_stops_where_the_target_needs_more() {
    let server = Server::start();
    let mut client = server.client();
    let model = Plain::Strings.attached(&mut client, 50_000);
    let used = client.info_int("memory", "used_memory");
    cmd!(client, "CONFIG", "SET", "maxmemory", used - 200_000).success();
    client.run("SET more data").assert_error("OOM");
    assert_eq!(client.run("SHMIGRATE object AUTO"), Reply::Int(50_000));

    let used = client.info_int("memory", "used_memory");
    cmd!(client, "CONFIG", "SET", "maxmemory", used + 200_000).success();
    client.run("SHMIGRATE object STRINGS").assert_error("OOM");
    assert_holds(&mut client, &model);
    client.run("SHMIGRATE object AUTO").success();
    assert_auto(&mut client, &model);
}

#[test]
fn it_stops_soon_after_maxmemory_where_the_server_evicts_nothing() {
    let server = Server::builder().config("maxmemory-policy volatile-lru").start();
    let mut client = server.client();
    let model = auto(&mut client, 50_000);
    let limit = client.info_int("memory", "used_memory") + 200_000;
    cmd!(client, "CONFIG", "SET", "maxmemory", limit).success();
    client.run("SHMIGRATE object STRINGS").assert_error("OOM");
    client.run("SHMIGRATE object AUTO").success();
    assert_auto(&mut client, &model);
}

#[test]
fn bad_requests_change_nothing() {
    let server = Server::start();
    let mut client = server.client();
    auto(&mut client, 10);
    client.load([
        args!["SET", "string", "v"],
        args!["HSET", "hash", "f", "v"],
        args!["SHATTACH", "view", "STRINGS"],
    ]);
    let before = client.digest();
    for (command, error) in [
        ("SHMIGRATE missing AUTO", "no such key"),
        ("SHMIGRATE string AUTO", "WRONGTYPE"),
        ("SHMIGRATE hash STRINGS", "AUTO"),
        ("SHMIGRATE view SUFFIX 2", "AUTO"),
        ("SHMIGRATE object SET s", "WRONGTYPE"),
        ("SHMIGRATE object STRINGS PREFIX view:x", "overlaps"),
        ("SHMIGRATE object STRINGS PREFIX __", "reserved"),
        ("SHMIGRATE object AUTO NOW", "layout"),
    ] {
        client.run(command).assert_error(error);
    }
    assert_eq!(client.digest(), before);
}

#[test]
fn after_leaving_the_rdb_loads_without_the_module() {
    let mut server = Server::start();
    let mut client = server.client();
    auto(&mut client, 3000);
    client.run("SHSET second f v");
    client.run("SHMIGRATE object CRC32 30").success();
    client.run("DEL object");
    client.run("SHMIGRATE second HASH second").success();
    let digest = client.digest();
    client.run("SAVE").success();
    server.reconfigure(|builder| builder.without_module());
    server.restart();
    assert_eq!(server.client().digest(), digest);
    assert_eq!(server.client().run("HGET second f"), Reply::bulk("v"));
}

#[test]
fn shards_that_share_the_tables_own_checksum_still_fill_it_evenly() {
    let server = Server::start();
    let mut client = server.client();
    for shards in [16, 128] {
        client.run("FLUSHALL");
        client.load((0..50_000).map(|n| {
            let field = format!("User {n}!");
            let key = format!("object:{}", crc32fast::hash(field.as_bytes()) % shards);
            args!["HSET", key, field, n]
        }));
        cmd!(client, "SHATTACH", "object", "CRC32", shards).success();
        for _ in ["from the shards", "a repack"] {
            assert_eq!(client.run("SHMIGRATE object AUTO"), Reply::Int(50_000));
            assert!(client.keys("__sh:{???}:??????????:w*").is_empty());
            client.assert_compact();
        }
    }
}

#[test]
fn the_guides_examples_give_the_replies_that_it_shows() {
    let server = Server::start();
    let sessions = code_blocks("docs/migration.md", "text");
    assert!(sessions.len() >= 7);
    for session in sessions {
        let typed = session.lines().filter_map(|line| line.strip_prefix(PROMPT));
        assert_eq!(server.transcript(typed), session);
    }
}

/// Fails unless `object` goes through `layouts` with spare memory for a few of its entries.
fn assert_little_spare_memory(
    server: &Server,
    write: impl Fn(i64, &[u8]) -> Args,
    copies: i64,
    layouts: &[&str],
) {
    const BYTES: i64 = 200_000;
    const ENTRIES: i64 = 200;
    let mut client = server.client();
    for n in 0..ENTRIES {
        client
            .call(write(n, format!("{n}{}", " ".repeat(BYTES as usize - 3)).as_bytes()))
            .success();
    }
    let mut before = client.info_int("memory", "used_memory");
    before += (copies - 1) * (before - client.info_int("memory", "used_memory_startup"));
    for layout in layouts {
        assert_eq!(client.run(&format!("SHMIGRATE object {layout}")), Reply::Int(ENTRIES));
        let growth = client.info_int("memory", "used_memory_peak") - before;
        assert!(growth < 25 * BYTES, "{growth} more bytes on the way to {layout}");
    }
}

#[test]
fn long_values_need_little_spare_memory() {
    let server = Server::start();
    server.client().run("SHATTACH object STRINGS").success();
    let layouts = ["AUTO", "AUTO", "HASH big", "AUTO", "CRC32 3", "AUTO", "SUFFIX 2", "AUTO"];
    assert_little_spare_memory(&server, |n, long| args!["SHSET", "object", n, long], 1, &layouts);
}

#[test]
fn long_members_need_little_spare_memory() {
    let add = |_, long: &[u8]| args!["SADD", "object", long];
    assert_little_spare_memory(&Server::start(), add, 1, &["AUTO", "SET object"]);
    // A sorted set in AUTO holds each member twice.
    let add = |n, long: &[u8]| args!["ZADD", "object", n, long];
    assert_little_spare_memory(&Server::start(), add, 2, &["AUTO", "ZSET object"]);
}

#[test]
fn attaching_and_estimating_read_few_long_values_at_once() {
    const BYTES: i64 = 1_000_000;
    let server = Server::start();
    let mut client = server.client();
    for n in 0..40 {
        client
            .call(Plain::Suffix.write(format!("k{n:02}").as_bytes(), &[b' '; BYTES as usize]))
            .success();
    }
    let before = client.info_int("memory", "used_memory");
    client.run("SHATTACH object SUFFIX 2").success();
    assert_eq!(client.run("SHESTIMATE SUFFIX 2 PREFIX object:").get("entries").int(), 40);
    let growth = client.info_int("memory", "used_memory_peak") - before;
    assert!(growth < 30 * BYTES, "{growth} more bytes");
}
