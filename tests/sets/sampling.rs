//! Random members are real members, distinct where they must be, and fairly drawn.

use std::collections::{BTreeMap, BTreeSet};

use testkit::{Args, Client, Reply, Server, args, cmd};

use crate::twins::Kind;

/// Dense integers, sparse ones, text and long members: each is stored in a way of its own.
fn mixed_members() -> Args {
    let member = |index: u64| match index % 4 {
        0 => (index / 4).to_string(),
        1 => (index * 1_000_003).to_string(),
        2 => format!("user{index}"),
        _ => format!("{index:w>80}"),
    };
    (0..400).map(|index| member(index).into_bytes()).collect()
}

fn draw(client: &mut Client, kind: Kind, count: i64) -> Args {
    cmd!(client, kind.command("RANDMEMBER"), "o", count).strings()
}

#[test]
fn a_positive_count_draws_distinct_members() {
    let server = Server::start();
    let mut client = server.client();
    let members = BTreeSet::from_iter(mixed_members());
    for kind in Kind::BOTH {
        kind.add(&mut client, "o", &members);
        for count in [0, 1, 2, 30, 200, 399, 400, 401, i64::MAX] {
            let drawn = draw(&mut client, kind, count);
            assert_eq!(drawn.len() as i64, count.min(400));
            let distinct = BTreeSet::from_iter(drawn);
            assert_eq!(distinct.len() as i64, count.min(400));
            assert!(distinct.is_subset(&members));
        }
        client.run("DEL o");
    }
}

#[test]
fn every_member_is_drawn_about_as_often() {
    let server = Server::start();
    let mut client = server.client();
    for (kind, count) in Kind::BOTH.into_iter().flat_map(|kind| [(kind, -100), (kind, 100)]) {
        kind.add(&mut client, "o", mixed_members());
        let mut times = BTreeMap::new();
        for member in (0..1200).flat_map(|_| draw(&mut client, kind, count)) {
            *times.entry(member).or_insert(0) += 1;
        }
        assert_eq!(times.len(), 400);
        // The mean is 300 and the deviation 17.
        assert!(times.values().all(|times| (170..450).contains(times)), "{kind:?}: {times:?}");
        client.run("DEL o");
    }
}

#[test]
fn drawn_members_come_with_their_own_scores() {
    let server = Server::start();
    let scores = (0..2000).map(|member| (member, member));
    server.client().in_batches(("SZADD", "o"), scores);
    for mut client in [server.client(), server.client().resp3()] {
        for count in [-3000_i64, 7, 1500] {
            let pairs = cmd!(client, "SZRANDMEMBER", "o", count, "WITHSCORES").pairs();
            assert_eq!(pairs.len() as i64, count.abs());
            assert!(pairs.iter().all(|pair| pair.0.float() == pair.1.float()));
        }
    }
}

#[test]
fn popping_yields_each_member_once_and_then_removes_the_key() {
    let server = Server::start();
    let mut client = server.client();
    let mut left = BTreeSet::from_iter(mixed_members());
    Kind::Set.add(&mut client, "o", &left);
    for count in [None, Some(1), Some(0), Some(40), None, Some(300), Some(1000)] {
        let reply = cmd!(client, "SSPOP", "o", count);
        let popped = count.map_or_else(|| args![reply.bytes()], |_| reply.strings());
        assert_eq!(popped.len(), count.unwrap_or(1).min(left.len()));
        assert!(popped.iter().all(|member| left.remove(member)));
        assert_eq!(BTreeSet::from_iter(client.run("SSMEMBERS o").strings()), left);
    }
    assert_eq!(client.run("DBSIZE"), Reply::Int(0));
}
