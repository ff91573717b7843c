//! Odd and bad arguments get the native reply or error, and an error changes nothing.

use testkit::fastrand::Rng;
use testkit::{Args, Order, Reply, Server, Twin, args, cmd, garble};

use crate::twins::Kind;

#[rustfmt::skip]
const WORDS: [&str; 31] = [
    "0", "1", "2", "-1", "-3", "1.5", "01", "+1", "", "x", "nan", "inf", "-inf", "(2", "(", "[b",
    "(d", "-", "+", "9223372036854775808", "-9223372036854775808", "nx", "XX", "gt", "LT", "incr",
    "rev", "limit", "byscore", "bylex", "withscores",
];

const SET_COMMANDS: [&str; 10] = [
    "SADD a x",
    "SREM a x",
    "SISMEMBER a",
    "SMISMEMBER a x",
    "SCARD",
    "SMEMBERS",
    "SPOP",
    "SPOP 2",
    "SRANDMEMBER",
    "SRANDMEMBER 2",
];

const SORTED_COMMANDS: [&str; 21] = [
    "ZADD 1 x 2 a",
    "ZADD XX CH GT 7 a",
    "ZADD INCR -inf e",
    "ZINCRBY -inf e",
    "ZSCORE a",
    "ZMSCORE a x",
    "ZREM a x",
    "ZCARD",
    "ZCOUNT 1 (3",
    "ZLEXCOUNT [a +",
    "ZRANK b",
    "ZREVRANK b",
    "ZRANGE 0 -1 WITHSCORES",
    "ZRANGE 4 (1 BYSCORE REV LIMIT 1 2",
    "ZRANGE - [c BYLEX LIMIT 0 2",
    "ZREMRANGEBYRANK 1 -2",
    "ZREMRANGEBYSCORE (1 3",
    "ZREMRANGEBYLEX (a [c",
    "ZPOPMIN 2",
    "ZPOPMAX",
    "ZRANDMEMBER 2 WITHSCORES",
];

fn reset(twin: &mut Twin, kind: Kind) {
    cmd!(twin.client, "DEL", twin.key, twin.native_key);
    let members = match kind {
        Kind::Set => "a b c d e",
        Kind::Sorted => "1 a 2 b 3 c 4 d inf e",
    };
    twin.check(&kind.native("ADD"), words(members));
}

fn words(line: &str) -> Args {
    line.split(' ').map(Vec::from).collect()
}

/// A reply with the members that chance picked left out.
fn outline(reply: Reply) -> Reply {
    match reply {
        Reply::Bulk(_) | Reply::Double(_) => Reply::bulk(""),
        Reply::Array(items) => Reply::Array(items.into_iter().map(outline).collect()),
        Reply::Set(items) => Reply::Set(items.into_iter().map(outline).collect()),
        other => other,
    }
}

fn garbled_commands_match(kind: Kind, commands: &[&str]) {
    let server = Server::start();
    let mut rng = Rng::with_seed(6);
    for client in [server.client(), server.client().resp3()] {
        let mut twin = Twin::new(client, "o");
        let ranks_take_options = server.version().at_least(7, 2);
        for line in commands.iter().cycle().take(commands.len() * 120) {
            let mut rest = words(line);
            let native = String::from_utf8(rest.remove(0)).unwrap();
            for _ in 0..rng.u32(..3) {
                garble(&mut rng, &mut rest, &WORDS);
            }
            if matches!(&*native, "ZRANK" | "ZREVRANK") && !ranks_take_options {
                rest.truncate(1);
            }
            reset(&mut twin, kind);
            let state = rng.u32(..5);
            for key in [twin.key.clone(), twin.native_key.clone()] {
                match state {
                    0 => drop(cmd!(twin.client, "DEL", key)),
                    1 => drop(cmd!(twin.client, "SET", key, "text")),
                    _ => {}
                }
            }
            if native == "SPOP" || native.ends_with("RANDMEMBER") {
                let (ours, theirs) = twin.both(&native, &rest);
                assert_eq!(outline(ours), outline(theirs), "{native} {}", testkit::show(&rest));
                twin.check(&kind.native("CARD"), args![]);
                continue;
            }
            let order = if native == "SMEMBERS" { Order::Any } else { Order::Exact };
            twin.check_in(order, &native, rest);
            if state != 1 {
                kind.assert_same(&mut twin);
            }
        }
    }
}

#[test]
fn garbled_set_commands_get_the_native_reply() {
    garbled_commands_match(Kind::Set, &SET_COMMANDS);
}

#[test]
fn garbled_sorted_set_commands_get_the_native_reply() {
    garbled_commands_match(Kind::Sorted, &SORTED_COMMANDS);
}

#[test]
fn scores_are_read_and_printed_as_the_server_does() {
    let server = Server::start();
    let mut twin = Twin::new(server.client(), "o");
    let spellings = args![
        words("1 +1 01 1. .5 1e3 1E+2 0.1 0.30000000000000004 1e15 1e16 1e17 1e21 1e22 1e-7 1e"),
        words("9007199254740992 9007199254740993 -9007199254740993 18446744073709551616 -5 - ."),
        words("inf +inf -inf INF infinity nan -nan 1e400 -1e400 1e-400 5e-324 0x10 0x1p-2 1,5"),
        ["", " 1", "1 ", "1\0", "1\0x", "\t1"],
        "1".repeat(400),
    ];
    for (index, score) in spellings.iter().enumerate() {
        twin.check("ZADD", (score, index));
        twin.check("ZSCORE", index);
        twin.check("ZINCRBY", (score, index));
    }
    for score in &spellings {
        twin.check("ZCOUNT", (score, "inf"));
        twin.check("ZCOUNT", ("-inf", [b"(", &score[..]].concat()));
    }
    Kind::Sorted.assert_same(&mut twin);
}

#[test]
fn ranks_come_with_scores_on_every_server() {
    let server = Server::start();
    let mut twin = Twin::new(server.client(), "o");
    reset(&mut twin, Kind::Sorted);
    let found = |rank, score| Reply::Array(vec![Reply::Int(rank), score]);
    let client = &mut twin.client;
    assert_eq!(client.run("SZRANK o b withscore"), found(1, Reply::bulk("2")));
    assert_eq!(client.run("SZRANK o x WITHSCORE"), Reply::NilArray);
    assert_eq!(client.run("SZREVRANK none x WITHSCORE"), Reply::NilArray);
    client.run("SZRANK o b WITHSCORES").assert_error("syntax error");
    let reply = server.client().resp3().run("SZREVRANK o b WITHSCORE");
    assert_eq!(reply, found(3, Reply::Double("2".into())));
}

#[test]
fn each_kind_refuses_the_commands_of_the_others() {
    let server = Server::start();
    let mut client = server.client();
    let commands = ["SHSET {} 1 1", "SSADD {} 1", "SZADD {} 1 1"];
    for (own, first) in commands.iter().enumerate() {
        client.run(&first.replace("{}", &own.to_string())).success();
        for (other, second) in commands.iter().enumerate() {
            let reply = client.run(&second.replace("{}", &own.to_string()));
            match own == other {
                true => assert_eq!(reply, Reply::Int(0)),
                false => reply.assert_error("WRONGTYPE"),
            }
        }
    }
}
