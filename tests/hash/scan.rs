//! `SHSCAN` keeps the guarantee of `HSCAN`, in small replies, and matches patterns as it does.

use testkit::fastrand::Rng;
use testkit::{Client, Entries, Reply, Server, args, cmd, entries_of};

use crate::data::{ids, mixed, names, store};

/// Scans `o`, calls `meanwhile` between pages, and checks that every `steady` field turned up.
fn scan_while(client: &mut Client, steady: &Entries, mut meanwhile: impl FnMut(&mut Client, u64)) {
    let mut missing = steady.clone();
    let mut cursor = "0".to_owned();
    for page in 0.. {
        assert!(page < 100_000, "the scan does not end");
        let reply = cmd!(client, "SHSCAN", "o", cursor, "COUNT", 10);
        for field in reply.items()[1].entries().keys() {
            missing.remove(field);
        }
        cursor = reply.items()[0].text();
        if cursor == "0" {
            assert!(page > 1, "the scan ended before anything changed");
            break;
        }
        meanwhile(client, page);
    }
    assert!(missing.is_empty(), "the scan missed {} entries", missing.len());
}

/// Entries, some of them long, that share no field with `mixed` or with another batch.
fn batch(number: u64) -> Entries {
    entries_of(number * 1000..(number + 1) * 1000, |id| match id % 8 {
        0 => (format!("long-{id}"), "x".repeat(80)),
        1 | 2 => (format!("name-{id}"), "v".to_owned()),
        _ => (format!("{}", 50_000_000 + id), "v".to_owned()),
    })
}

fn remove(client: &mut Client, entries: &Entries) {
    client.in_batches(("SHDEL", "o"), entries.keys());
}

#[test]
fn a_scan_finds_every_entry_while_the_collection_grows() {
    let server = Server::start();
    let mut client = server.client();
    let steady = mixed(2000, 1);
    store(&mut client, "o", &steady);
    scan_while(&mut client, &steady, |client, page| {
        if page < 40 {
            store(client, "o", &batch(page));
        }
    });
}

#[test]
fn a_scan_finds_every_entry_while_the_collection_shrinks() {
    let server = Server::start();
    let mut client = server.client();
    let steady = mixed(1000, 2);
    store(&mut client, "o", &steady);
    for pace in [1, 7] {
        (0..30).for_each(|number| store(&mut client, "o", &batch(number)));
        let before = client.figure("o", "shards");
        scan_while(&mut client, &steady, |client, page| {
            if page % pace == 0 && page / pace < 30 {
                remove(client, &batch(page / pace));
            }
        });
        assert!(client.figure("o", "shards") < before, "nothing merged");
    }
}

#[test]
fn a_scan_finds_every_entry_while_the_collection_swells_and_collapses() {
    let server = Server::start();
    let mut client = server.client();
    for seed in 0..6 {
        let mut rng = Rng::with_seed(seed);
        let steady = mixed(rng.u64(400..900), seed);
        store(&mut client, "o", &steady);
        let mut present = 0;
        scan_while(&mut client, &steady, |client, page| {
            if page < 20 {
                let wanted = rng.u64(..3) * rng.u64(..4);
                (present..wanted).for_each(|number| store(client, "o", &batch(number)));
                (wanted..present).for_each(|number| remove(client, &batch(number)));
                present = wanted;
            }
        });
        client.run("FLUSHALL");
    }
}

#[test]
fn a_scan_finds_entries_whose_values_change_size() {
    let server = Server::start();
    let mut client = server.client();
    let mut steady = ids(0..1500);
    steady.extend(names(0..500));
    store(&mut client, "o", &steady);
    let mut rng = Rng::with_seed(3);
    scan_while(&mut client, &steady, |client, _| {
        let value = "x".repeat([1, 1, 40, 100][rng.usize(..4)]);
        let chosen = steady.keys().filter(|_| rng.bool());
        client.in_batches(("SHSET", "o"), chosen.map(|field| (field, &value)));
    });
}

#[test]
fn a_small_count_gives_about_one_shard_a_reply_and_each_entry_once() {
    for make in [ids, names] {
        let server = Server::start();
        let mut client = server.client();
        store(&mut client, "o", &make(0..100_000));
        let mean = 100_000 / client.figure("o", "shards") as usize;
        let pages = client.scan_pages(("SHSCAN", "o"), ("COUNT", 10));
        let sizes: Vec<_> = pages.iter().map(|page| page.items().len() / 2).collect();
        assert_eq!(sizes.iter().sum::<usize>(), 100_000);
        let largest = sizes.into_iter().max().unwrap();
        assert!(largest <= 4 * mean, "{largest} entries in a reply, {mean} in a shard");
    }
}

#[test]
fn a_pattern_that_matches_nothing_still_scans_in_steps() {
    let server = Server::start();
    let mut client = server.client();
    store(&mut client, "o", &names(0..20_000));
    let pages = client.scan_pages(("SHSCAN", "o"), ["MATCH", "nothing"]);
    assert!(pages.len() > 20, "{} pages", pages.len());
    assert!(pages.iter().all(|page| page.items().is_empty()));
}

#[test]
fn novalues_leaves_the_values_out_on_every_server() {
    let server = Server::start();
    let model = mixed(2000, 4);
    store(&mut server.client(), "o", &model);
    for mut client in [server.client(), server.client().resp3()] {
        let pages = client.scan_pages(("SHSCAN", "o"), args!["noValues", "count", i64::MAX]);
        let mut fields: Vec<_> = pages.iter().flat_map(Reply::strings).collect();
        fields.sort();
        assert!(fields.iter().eq(model.keys()));
    }
}

#[test]
fn a_made_up_cursor_gives_real_entries_and_an_end() {
    let server = Server::start();
    let mut client = server.client();
    let model = mixed(1000, 5);
    store(&mut client, "o", &model);
    let mut rng = Rng::with_seed(5);
    let random = (0..64).map(|shift| rng.u64(..) >> shift);
    for mut cursor in random.chain([u64::MAX, 1 << 63, 1 << 32]) {
        for page in 0.. {
            assert!(page < 1000, "the scan does not end");
            let reply = cmd!(client, "SHSCAN", "o", cursor, "COUNT", 200);
            for (field, value) in reply.items()[1].entries() {
                assert_eq!(model.get(&field), Some(&value));
            }
            cursor = reply.items()[0].text().parse().unwrap();
            if cursor == 0 {
                break;
            }
        }
    }
}

#[test]
fn patterns_match_as_the_server_matches_them() {
    let server = Server::start();
    let mut client = server.client();
    let mut rng = Rng::with_seed(6);
    let mut word = |alphabet: &[u8], longest| -> Vec<u8> {
        let letters = 0..rng.usize(..=longest);
        letters.map(|_| alphabet[rng.usize(..alphabet.len())]).collect()
    };
    let mut model = entries_of(0..300, |_| (word(b"aabbc12-]^[\\*?\0", 3), "v"));
    model.extend(ids(0..30));
    store(&mut client, "o", &model);
    client.in_batches(("HSET", "native"), &model);

    let chosen = ["", "*", "**", "[]", "[^]", "[", "[^", "[a-]", "[c-a]*", "\\", "1?", "[!a]"];
    let random: Vec<_> = (0..1500).map(|_| word(b"abc12**??[[]]^-\\", 7)).collect();
    for pattern in args![chosen, random] {
        let mut matches = |command| -> Entries {
            let pages = client.scan_pages(command, args!["MATCH", pattern, "COUNT", 1000]);
            pages.iter().flat_map(Reply::entries).collect()
        };
        let (ours, theirs) = (matches(["SHSCAN", "o"]), matches(["HSCAN", "native"]));
        assert_eq!(ours, theirs, "pattern {}", pattern.escape_ascii());
    }
}

#[test]
fn a_pattern_of_many_stars_neither_hangs_nor_overflows_the_stack() {
    let server = Server::start();
    let mut client = server.client();
    cmd!(client, "SHSET", "o", "a".repeat(100_000), "v");
    for stars in [50, 50_000] {
        let pattern = "*a".repeat(stars) + "b";
        let pages = client.scan_pages(("SHSCAN", "o"), ("MATCH", pattern));
        assert!(pages.iter().all(|page| page.items().is_empty()));
    }
}
