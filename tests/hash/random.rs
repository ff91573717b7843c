//! `SHRANDFIELD` returns real entries, as many as asked, each as likely as any other.

use std::collections::BTreeMap;

use testkit::{Client, Entries, Reply, Server, args, cmd, entries_of};

use crate::data::{ids, mixed, names, store};

/// Entries in full blocks, alone in blocks, spilled, whole and wide, over shards of unequal size.
fn uneven() -> Entries {
    let mut entries = ids(0..400);
    entries.extend(entries_of(1..100, |id| (id * 1000, "alone")));
    entries.extend(entries_of(500..560, |id| (id, "s".repeat(40))));
    entries.extend(names(0..120));
    entries.extend(entries_of(0..20, |id| (format!("wide{id}"), "w".repeat(100))));
    entries
}

/// A chi-squared test whose bound a fair source passes all but once in about 10^9 runs.
#[track_caller]
fn assert_uniform(entries: &Entries, drawn: Vec<Vec<u8>>) {
    let expected = drawn.len() as f64 / entries.len() as f64;
    let mut counts: BTreeMap<_, _> = entries.keys().map(|field| (field, 0.0)).collect();
    for field in &drawn {
        *counts.get_mut(field).expect("a field of the collection") += 1.0;
    }
    assert!(counts.values().all(|&count| count > 0.0), "a field is never drawn");
    let deviation = |count: &f64| (count - expected).powi(2) / expected;
    let statistic: f64 = counts.values().map(deviation).sum();
    let freedom = entries.len() as f64 - 1.0;
    let bound = freedom + 7.0 * (2.0 * freedom).sqrt();
    assert!(statistic < bound, "chi-squared is {statistic:.0}, over {bound:.0}");
}

fn draw(client: &mut Client, count: i64, times: usize) -> Vec<Vec<u8>> {
    let replies = client.pipeline(vec![args!["SHRANDFIELD", "o", count]; times]);
    replies.iter().flat_map(Reply::strings).collect()
}

#[test]
fn every_entry_is_equally_likely() {
    let server = Server::start();
    let mut client = server.client();
    let entries = uneven();
    store(&mut client, "o", &entries);
    let singles = client.pipeline(vec![["SHRANDFIELD", "o"]; 40_000]);
    assert_uniform(&entries, Reply::Array(singles).strings());
    for (count, times) in [(-60_000, 1), (-10, 5000), (10, 5000), (500, 100)] {
        println!("count {count}");
        assert_uniform(&entries, draw(&mut client, count, times));
    }
}

#[test]
fn repeated_draws_come_in_random_order() {
    let server = Server::start();
    let mut client = server.client();
    let entries = uneven();
    store(&mut client, "o", &entries);
    let mut drawn = draw(&mut client, -100_000, 1);
    drawn.truncate(30_000);
    assert_uniform(&entries, drawn);
}

#[test]
fn a_positive_count_gives_distinct_entries_and_a_negative_one_exactly_that_many() {
    let server = Server::start();
    let model = mixed(3000, 1);
    let size = model.len() as i64;
    store(&mut server.client(), "o", &model);
    for mut client in [server.client(), server.client().resp3()] {
        for count in [0, 1, 2, 100, size / 2, size - 1, size, size + 1, i64::MAX / 2, -1, -2 * size]
        {
            let reply = cmd!(client, "SHRANDFIELD", "o", count, "WITHVALUES");
            let drawn = reply.entries();
            assert!(drawn.iter().all(|(field, value)| model[field] == *value));
            if count < 0 {
                assert_eq!(reply.pairs().len() as i64, -count);
            } else {
                assert_eq!(reply.pairs().len() as i64, count.min(size));
                assert_eq!(drawn.len() as i64, count.min(size));
            }
        }
        let all = cmd!(client, "SHRANDFIELD", "o", i64::MAX);
        assert_eq!(all.items().len(), model.len());
    }
}

#[test]
fn the_last_entry_of_a_drained_collection_is_found() {
    let server = Server::start();
    let mut client = server.client();
    store(&mut client, "o", &ids(0..20_000));
    client.in_batches(("SHDEL", "o"), 1..20_000);
    assert_eq!(client.run("SHRANDFIELD o"), Reply::bulk("0"));
    assert_eq!(client.run("SHRANDFIELD o -3"), Reply::bulks(["0"; 3]));
}

#[test]
fn an_absurd_negative_count_does_not_take_the_server_down() {
    let server = Server::builder().config("client-output-buffer-limit normal 1mb 0 0").start();
    let mut client = server.client();
    store(&mut client, "o", &ids(0..100));
    // The server's own command runs until the client is dropped for its output buffer.
    if let Ok(reply) = client.try_call(args!["SHRANDFIELD", "o", -i64::MAX]) {
        reply.assert_error("ERR");
    }
    assert_eq!(server.client().run("SHLEN o").int(), 100);
}
