//! Shards stay compact, small and even, whatever the data and the server's limits.

use testkit::{Client, Entries, Reply, Server, args, cmd, entries_of, wait_until};

use crate::data::{ids, names, store};

/// The number of hash fields in each shard on the server.
fn shard_lengths(client: &mut Client) -> Vec<i64> {
    let shards = client.reserved_keys();
    let lengths = client.pipeline(shards.iter().map(|shard| args!["HLEN", shard]));
    lengths.iter().map(Reply::int).collect()
}

/// What the server says that all its keys take.
fn bytes_of_all_keys(client: &mut Client) -> i64 {
    let keys = client.keys("*");
    let sizes = client.pipeline(keys.iter().map(|key| args!["MEMORY", "USAGE", key, "SAMPLES", 0]));
    sizes.iter().map(Reply::int).sum()
}

#[track_caller]
fn assert_all_compact(client: &mut Client) {
    client.assert_compact();
    assert_eq!(client.figure("o", "loose-shards"), 0);
}

#[test]
fn a_hundred_thousand_short_entries_take_under_half_a_mebibyte() {
    let server = Server::start();
    let mut client = server.client();
    store(&mut client, "object", &entries_of(0..100_000, |id| (id, "val")));
    let bytes = bytes_of_all_keys(&mut client);
    assert!(bytes < 512 * 1024, "{bytes} bytes");
}

#[test]
fn growth_needs_no_setting() {
    for make in [ids, names] {
        let server = Server::start();
        let mut client = server.client();
        let mut size = 0;
        for next in [1000, 3000, 10_000, 30_000, 100_000, 200_000] {
            store(&mut client, "o", &make(size..next));
            assert_all_compact(&mut client);
            size = next;
        }
        client.assert_entries("o", &make(0..size));
    }
}

#[test]
fn ten_million_entries_come_and_go() {
    const STEP: u64 = 100_000;
    // A script makes the commands, since sending them would take longer than running them.
    const SCRIPT: &str = "
        local changed = 0
        for first = tonumber(ARGV[2]), ARGV[2] + ARGV[3] - 1, 1000 do
            local args = {}
            for id = first, first + 999 do
                args[#args + 1] = id
                if ARGV[1] == 'SHSET' then args[#args + 1] = 'val' end
            end
            changed = changed + redis.call(ARGV[1], KEYS[1], unpack(args))
        end
        return changed";
    let server = Server::start();
    let mut client = server.client();
    for (command, steps, left) in [("SHSET", 0..100, 100 * STEP), ("SHDEL", 1..100, STEP)] {
        for step in steps {
            let changed = cmd!(client, "EVAL", SCRIPT, 1, "o", command, step * STEP, STEP);
            assert_eq!(changed.int(), STEP as i64);
            if step % 33 == 0 {
                assert_all_compact(&mut client);
            }
        }
        assert_eq!(client.run("SHLEN o").int(), left as i64);
    }
    let left = entries_of(0..STEP, |id| (id, "val"));
    client.assert_entries("o", &left);
    store(&mut client, "fresh", &left);
    let (bytes, fresh) = (client.figure("o", "bytes"), client.figure("fresh", "bytes"));
    assert!(bytes <= 3 * fresh, "{bytes} bytes against {fresh}");
}

#[test]
fn ids_in_strides_spread_evenly() {
    for stride in [10, 1000, 4096, 1 << 22, 1 << 40, -1000_i64] {
        let server = Server::start();
        let mut client = server.client();
        let model = entries_of(0..50_000, |step| (step as i64 * stride, "val"));
        store(&mut client, "o", &model);
        assert_all_compact(&mut client);
        let lengths = shard_lengths(&mut client);
        let mean = lengths.iter().sum::<i64>() / lengths.len() as i64;
        let fullest = lengths.into_iter().max().unwrap();
        assert!(fullest <= 4 * mean, "stride {stride}: {fullest} fields, mean {mean}");
        client.assert_entries("o", &model);
    }
}

#[test]
fn the_fullest_shard_is_compact_under_low_server_limits() {
    for limit in [128, 64] {
        let server = Server::builder().config(format!("hash-max-listpack-entries {limit}")).start();
        let mut client = server.client();
        let mut model = entries_of(0..50_000, |step| (step * 1000, 1));
        model.extend(entries_of(0..50_000, |step| (format!("k{step}"), 1)));
        store(&mut client, "o", &model);
        client.assert_compact();
        client.assert_entries("o", &model);
        assert_eq!(client.figure("o", "loose-shards"), 0, "limit {limit}");
    }
}

#[test]
fn a_high_server_limit_does_not_make_shards_large() {
    let server = Server::builder()
        .config("hash-max-listpack-entries 100000")
        .config("hash-max-listpack-value 100000")
        .start();
    let mut client = server.client();
    store(&mut client, "ids", &ids(0..100_000));
    store(&mut client, "names", &names(0..50_000));
    let fullest = shard_lengths(&mut client).into_iter().max().unwrap();
    assert!(fullest <= 512, "a lookup may walk {fullest} fields");
}

#[test]
fn one_long_value_leaves_its_neighbours_compact() {
    let server = Server::start();
    let mut client = server.client();
    let mut model = ids(0..2000);
    model.extend(names(0..2000));
    store(&mut client, "o", &model);
    for field in ["77", "user-77@example.org"] {
        for value in ["x".repeat(65), "short".into(), "y".repeat(65), "z".repeat(64)] {
            assert_eq!(cmd!(client, "SHSET", "o", field, value).int(), 0);
            model.insert(field.into(), value.into());
            client.assert_entries("o", &model);
            client.assert_compact();
            assert!(client.figure("o", "loose-shards") <= 2);
        }
    }
}

#[test]
fn one_long_field_leaves_its_neighbours_compact() {
    let server = Server::start();
    let mut client = server.client();
    let mut model = names(0..2000);
    store(&mut client, "o", &model);
    let field = "x".repeat(65);
    for value in ["short".into(), "y".repeat(65), "again".into()] {
        cmd!(client, "SHSET", "o", field, value).success();
        model.insert(field.clone().into(), value.into());
        client.assert_entries("o", &model);
        client.assert_compact();
    }
    assert_eq!(cmd!(client, "SHDEL", "o", field).int(), 1);
    assert_all_compact(&mut client);
}

#[test]
fn values_that_grow_in_place_split_their_shards() {
    let server = Server::start();
    let mut client = server.client();
    store(&mut client, "o", &entries_of(0..20_000, |id| (id, 1)));
    let before = client.figure("o", "shards");
    let model = entries_of(0..20_000, |id| (id, format!("{id:x>50}")));
    store(&mut client, "o", &model);
    assert!(client.figure("o", "shards") > 4 * before);
    assert_all_compact(&mut client);
    client.assert_entries("o", &model);
}

#[test]
fn memory_comes_back_after_mass_deletion() {
    for make in [ids, names] {
        let server = Server::start();
        let mut client = server.client();
        let all = make(0..100_000);
        let kept: Entries = all.clone().into_iter().step_by(100).collect();
        store(&mut client, "o", &kept);
        let fresh = bytes_of_all_keys(&mut client);

        store(&mut client, "o", &all);
        client.in_batches(("SHDEL", "o"), all.keys().filter(|field| !kept.contains_key(*field)));
        client.assert_entries("o", &kept);
        assert_all_compact(&mut client);
        wait_until("memory is within three times that of fresh entries", || {
            bytes_of_all_keys(&mut client) <= 3 * fresh
        });
    }
}
