//! Keys, fields and values are any bytes, of any length, and come back as they went in.

use testkit::{Entries, Reply, Server, args, cmd, lookalikes, wait_until};

use crate::data::{ids, mixed, store};

#[test]
fn lookalike_fields_are_distinct_and_lookalike_values_come_back_exactly() {
    let server = Server::start();
    let mut client = server.client();
    let strings = lookalikes();
    let mut model = ids(1000..3000);
    store(&mut client, "o", &model);
    for shift in 0..strings.len() {
        let values = strings.iter().cycle().skip(shift).cloned();
        let round: Entries = strings.iter().cloned().zip(values).collect();
        let pairs = Vec::from_iter(&round);
        let added = if shift == 0 { strings.len() } else { 0 };
        assert_eq!(cmd!(client, "SHSET", "o", pairs).int(), added as i64);
        for (field, value) in pairs {
            assert_eq!(cmd!(client, "SHGET", "o", field), Reply::bulk(value));
            assert_eq!(cmd!(client, "SHSTRLEN", "o", field).int(), value.len() as i64);
        }
        model.extend(round);
    }
    client.assert_entries("o", &model);
    assert!(client.run("SHGETALL o").entries() == model);
    for field in &strings {
        assert_eq!(cmd!(client, "SHDEL", "o", field).int(), 1, "{field:?}");
    }
    client.assert_entries("o", &ids(1000..3000));
}

#[test]
fn every_string_of_one_or_two_bytes_is_a_field_of_its_own() {
    let server = Server::start();
    let mut client = server.client();
    let short = (0..=u8::MAX).map(|byte| vec![byte]);
    let strings = short.chain((0..=u16::MAX).map(|pair| pair.to_be_bytes().to_vec()));
    let mut model: Entries = strings.map(|bytes| (bytes.clone(), bytes)).collect();
    model.extend(ids(100..5000));
    store(&mut client, "o", &model);
    client.assert_entries("o", &model);
}

#[test]
fn every_length_around_the_limits_stays_whole_and_compact() {
    let server = Server::start();
    let mut client = server.client();
    for fill in [b'x', b'a', b'1', 0xff, 0] {
        let mut model = Entries::new();
        for length in 0..=140 {
            model.insert(vec![fill; length], b"short".to_vec());
            model.insert(format!("{}", 5000 + length).into(), vec![fill; length]);
            model.insert(format!("text{length}").into(), vec![fill; length]);
        }
        store(&mut client, "o", &model);
        client.assert_entries("o", &model);
        client.assert_compact();
        client.run("DEL o");
    }
}

#[test]
fn megabytes_fit_in_a_field_and_in_a_value() {
    let server = Server::start();
    let mut client = server.client();
    let large: Vec<u8> = (0..=u8::MAX).cycle().take(3 << 20).collect();
    let mut model = ids(0..1000);
    model.insert(large.clone(), b"v".to_vec());
    model.insert(b"5".to_vec(), large.clone());
    model.insert(b"hex".to_vec(), b"0f".repeat(1 << 20));
    store(&mut client, "o", &model);
    client.assert_entries("o", &model);
    client.assert_compact();
    let shards = client.figure("o", "shards");
    assert!(shards < 100, "a few large entries made {shards} shards");
}

#[test]
fn any_bytes_name_a_collection() {
    let server = Server::start();
    let mut client = server.client();
    let keys = args![lookalikes(), ["{", "}{", "{}", "{a}b", "%s%n"], vec![b'k'; 100_000]];
    for (number, key) in keys.iter().enumerate() {
        assert_eq!(cmd!(client, "SHSET", key, "f", number).int(), 1);
    }
    client.run("DEBUG RELOAD").success();
    for (number, key) in keys.iter().enumerate() {
        assert_eq!(cmd!(client, "SHGET", key, "f").text(), number.to_string());
    }
    cmd!(client, "DEL", keys);
    wait_until("no key is left", || client.run("DBSIZE").int() == 0);
}

#[test]
fn one_command_takes_more_fields_than_a_shard_holds() {
    let server = Server::start();
    let mut client = server.client();
    let model = mixed(20_000, 3);
    let count = model.len() as i64;
    assert_eq!(cmd!(client, "SHSET", "o", Vec::from_iter(&model)).int(), count);
    client.assert_entries("o", &model);
    client.assert_compact();
    assert_eq!(cmd!(client, "SHDEL", "o", Vec::from_iter(model.keys())).int(), count);
    wait_until("no key is left", || client.run("DBSIZE").int() == 0);
}

#[test]
fn the_count_survives_overwrites_repeats_and_misses() {
    let server = Server::start();
    let mut client = server.client();
    let long = "x".repeat(100);
    let mut model = ids(100..1100);
    store(&mut client, "o", &model);
    for field in ["7", "text", &long] {
        let repeats = vec![(field, "a"); 600];
        assert_eq!(cmd!(client, "SHSET", "o", repeats, field, long, field, "b").int(), 1);
        assert_eq!(cmd!(client, "SHSET", "o", field, long, field, "c").int(), 0);
        model.insert(field.into(), "c".into());
        client.assert_entries("o", &model);

        assert_eq!(cmd!(client, "SHDEL", "o", field, "missing", field, 6).int(), 1);
        assert_eq!(cmd!(client, "SHDEL", "o", field).int(), 0);
        model.remove(field.as_bytes());
        client.assert_entries("o", &model);
    }
    client.assert_compact();
}
