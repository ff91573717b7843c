//! The commands read their arguments and times as Redis 8.8 does, on every server.

use testkit::{Reply, Route, Server, args, cmd};

use crate::clock::{FAR, now};

const NOT_AN_INTEGER: &str = "value is not an integer or out of range";
const MISPLACED: &str = "Mandatory argument FIELDS is missing or not at the right position";
const NEGATIVE: &str = "invalid expire time, must be >= 0";
const TOO_FEW: &str = "wrong number of arguments";
const TWICE: &str = "FIELDS keyword specified multiple times";

/// Native commands without their key, and the error of each after `ERR`.
pub const REFUSALS: &[(&str, &str)] = &[
    ("HTTL x 1 a", MISPLACED),
    ("HPERSIST x 1 a", MISPLACED),
    ("HGETDEL x 1 a", MISPLACED),
    ("HPTTL FIELDS 0 a", "Number of fields must be a positive integer"),
    ("HEXPIRETIME FIELDS 2 a", "The `numfields` parameter must match the number of arguments"),
    ("HEXPIRE x FIELDS 1 a", NOT_AN_INTEGER),
    ("HEXPIRE -1 FIELDS 1 a", NEGATIVE),
    ("HEXPIRE 70368744177 FIELDS 1 a", "invalid expire time in 'shexpire' command"),
    ("HEXPIREAT 70368744178 FIELDS 1 a", "invalid expire time in 'shexpireat' command"),
    ("HPEXPIRE 9223372036854775807 FIELDS 1 a", "invalid expire time in 'shpexpire' command"),
    ("HPEXPIREAT 70368744177664 FIELDS 1 a", "invalid expire time in 'shpexpireat' command"),
    ("HEXPIRE 9 NX XX FIELDS 1 a", "Multiple condition flags specified"),
    ("HEXPIRE 9 NX XX GT", "missing FIELDS argument"),
    ("HEXPIRE 9 NX FIELDS 1", "FIELDS requires at least numfields and one field argument"),
    ("HEXPIRE 9 FIELDS 0 a", "Parameter `numFields` should be greater than 0"),
    ("HEXPIRE 9 FIELDS 2147483648 a", "Parameter `numFields` should be greater than 0"),
    ("HEXPIRE 9 FIELDS 2 a", TOO_FEW),
    ("HEXPIRE 9 FIELDS 1 a b", "unknown argument: b"),
    ("HEXPIRE 9 FIELDS 1 a FIELDS 1 b", TWICE),
    ("HSETEX FIELDS 0 a 1", "invalid number of fields"),
    ("HSETEX FIELDS 2 a 1 b", TOO_FEW),
    ("HSETEX FIELDS 1 a 1 FIELDS", TWICE),
    ("HSETEX FIELDS 1 a 1 EX", "missing expire time"),
    ("HSETEX EX 9 FNX FIELDS", "wrong number of arguments for 'shsetex' command"),
    ("HSETEX EX -1 FIELDS 1 a 1", NEGATIVE),
    ("HSETEX PERSIST FIELDS 1 a 1", "unknown argument: PERSIST"),
    ("HSETEX FNX FNX FIELDS 1 a 1", "Only one of FXX or FNX arguments can be specified"),
    (
        "HSETEX EX 9 KEEPTTL FIELDS 1 a 1",
        "Only one of EX, PX, EXAT, PXAT or KEEPTTL arguments can be specified",
    ),
    ("HGETEX PX x FIELDS 1 a", NOT_AN_INTEGER),
    ("HGETEX KEEPTTL FIELDS 1 a", "unknown argument: KEEPTTL"),
    (
        "HGETEX PERSIST EX 9 FIELDS 1 a",
        "Only one of EX, PX, EXAT, PXAT or PERSIST arguments can be specified",
    ),
];

#[test]
fn bad_arguments_get_their_error_and_change_nothing() {
    let server = Server::start();
    let mut client = server.client();
    client.run("SHSET o a 1 b 2");
    let before = client.digest();
    for (line, message) in REFUSALS {
        let words: Vec<_> = line.split(' ').collect();
        for key in ["o", "missing"] {
            let reply = cmd!(client, format!("S{}", words[0]), key, words[1..]);
            assert_eq!(reply.error(), format!("ERR {message}"), "{line}");
        }
    }
    assert_eq!(client.digest(), before);
}

#[test]
fn options_come_in_any_case_and_on_either_side_of_the_fields() {
    let server = Server::start();
    let mut client = server.client();
    assert_eq!(client.run("shsetex o fields 1 FIELDS NX exAt 4000000000 fnx").int(), 1);
    assert_eq!(client.run("shexpireat o 4000000001 Fields 1 FIELDS gt GT"), Reply::ints([1]));
    assert_eq!(client.run("shexpiretime o fields 1 FIELDS"), Reply::ints([FAR / 1000 + 1]));
    assert_eq!(client.run("shgetex o fields 1 FIELDS persist"), Reply::bulks(["NX"]));
    assert_eq!(client.run("shttl o fields 1 FIELDS"), Reply::ints([-1]));
}

#[test]
fn relative_times_count_from_the_clock_of_the_server() {
    let server = Server::start();
    let mut client = server.client();
    let commands = [
        args!["SHEXPIRE", "o", 5000, "FIELDS", 1, "a"],
        args!["SHPEXPIRE", "o", 5_000_000, "FIELDS", 1, "a"],
        args!["SHSETEX", "o", "EX", 5000, "FIELDS", 1, "a", 1],
        args!["SHSETEX", "o", "PX", 5_000_000, "FIELDS", 1, "a", 1],
        args!["SHGETEX", "o", "EX", 5000, "FIELDS", 1, "a"],
        args!["SHGETEX", "o", "PX", 5_000_000, "FIELDS", 1, "a"],
    ];
    for (command, route) in
        commands.iter().flat_map(|command| Route::ALL.map(|route| (command, route)))
    {
        client.run("SHSET o a 1");
        let start = now(&mut client);
        route.call(&mut client, command).success();
        let [deadline, millis, seconds] = ["SHPEXPIRETIME", "SHPTTL", "SHTTL"]
            .map(|name| cmd!(client, name, "o", "FIELDS", 1, "a").items()[0].int());
        let passed = now(&mut client) - start;
        assert!((0..=passed).contains(&(deadline - start - 5_000_000)));
        assert!((0..=passed).contains(&(5_000_000 - millis)));
        assert!((0..=passed / 1000).contains(&(5000 - seconds)), "seconds round up");
    }
}

#[test]
fn deadlines_keep_every_millisecond_up_to_the_latest() {
    let server = Server::start();
    let mut client = server.client();
    let start = now(&mut client) + 1_000_000;
    let deadlines = (0..46).map(|bit| start + (1 << bit) - 1).chain([(1 << 46) - 1]);
    let deadlines: Vec<_> = deadlines.enumerate().collect();
    for (id, deadline) in &deadlines {
        cmd!(client, "SHSETEX", "o", "PXAT", deadline, "FIELDS", 1, id, "v").success();
    }
    for (id, deadline) in deadlines {
        assert_eq!(cmd!(client, "SHPEXPIRETIME", "o", "FIELDS", 1, id), Reply::ints([deadline]));
        let seconds = Reply::ints([(deadline + 999) / 1000]);
        assert_eq!(cmd!(client, "SHEXPIRETIME", "o", "FIELDS", 1, id), seconds);
    }
}
