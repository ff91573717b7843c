//! Deadlines move with their entries, keep shards compact, and cost nothing where there are none.

use testkit::{Reply, Server, args, cmd, entries_of};

use crate::clock::{FAR, fields, set_ids};

#[test]
fn each_entry_keeps_its_deadline_through_growth_and_shrinkage() {
    let server = Server::start();
    let mut client = server.client();
    let entry = |id: u64| match id % 10 {
        0 => (format!("name{id}"), "x".repeat(50 + id as usize / 10 % 20)),
        1 => (format!("{id:032x}"), "v".to_owned()),
        2 => (id.to_string(), "x".repeat(50 + id as usize / 10 % 20)),
        _ => (id.to_string(), id.to_string()),
    };
    let first = entries_of(0..5000, entry);
    let deadline = |index: usize| {
        if index.is_multiple_of(3) { -1 } else { FAR + index as i64 * 977 }
    };
    client.in_batches(("SHSET", "o"), &first);
    let timed = first.keys().enumerate().filter(|(index, _)| deadline(*index) > 0);
    client.load(
        timed.map(|(index, field)| args!["SHPEXPIREAT", "o", deadline(index), fields(field)]),
    );

    let later = entries_of(5000..50_000, entry);
    for growing in [true, false] {
        match growing {
            true => client.in_batches(("SHSET", "o"), &later),
            false => client.in_batches(("SHDEL", "o"), later.keys()),
        }
        let found = cmd!(client, "SHPEXPIRETIME", "o", fields(Vec::from_iter(first.keys())));
        assert!(found == Reply::ints((0..first.len()).map(deadline)));
        client.assert_compact();
    }
    client.assert_entries("o", &first);
}

#[test]
fn a_deadline_takes_a_few_bytes() {
    let server = Server::start();
    let mut client = server.client();
    let store = |id: i64| {
        args!["SHSETEX", "o", "EX", 3600 + id % 600, "FIELDS", 1, 1_155_315 + id, id * 997]
    };
    client.load((0..50_000).map(store));
    assert_eq!(client.figure("o", "loose-shards"), 0);
    let bytes = client.figure("o", "bytes");
    assert!(bytes <= 20 * 50_000, "{bytes} bytes");
}

#[test]
fn entries_without_a_deadline_do_not_pay_for_those_with_one() {
    let server = Server::start();
    let mut client = server.client();
    client.load(set_ids("plain", 0..50_000, args![]));
    client.load(set_ids("mixed", 0..10, ("PXAT", FAR)));
    client.load(set_ids("mixed", 10..50_000, args![]));
    let (plain, mixed) = (client.figure("plain", "bytes"), client.figure("mixed", "bytes"));
    assert!(mixed <= plain + plain / 20, "{mixed} bytes against {plain}");
}
