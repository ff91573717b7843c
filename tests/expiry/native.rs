//! On Redis 8.8, each deadline command gives the replies, errors and events of its counterpart.

use testkit::fastrand::Rng;
use testkit::{Args, Order, Route, Server, Twin, any_bytes, any_case, args, cmd, garble, show};

use crate::arguments::REFUSALS;
use crate::clock::{FAR, fields};
use crate::events::Listener;

const WORDS: [&str; 16] = [
    "FIELDS",
    "NX",
    "XX",
    "GT",
    "LT",
    "FNX",
    "FXX",
    "KEEPTTL",
    "PERSIST",
    "EXAT",
    "PXAT",
    "0",
    "1",
    "-1",
    "70368744177664",
    "x",
];

/// A server whose own field expiry is the reference, if the one under test is.
fn reference_server() -> Option<Server> {
    let server = Server::start();
    let version = server.version();
    if version.is_valkey() || !version.at_least(8, 8) {
        println!("{version} is not the reference for field expiry; the model tests cover it");
        return None;
    }
    Some(server)
}

/// A command whose times are absolute, and long past or far off, so that no reply depends on when
/// it runs.
fn random_command(rng: &mut Rng, pool: &Args) -> (&'static str, Args) {
    let names: Args = (0..rng.usize(1..6)).map(|_| pool[rng.usize(..pool.len())].clone()).collect();
    let pairs: Vec<_> = names.iter().map(|name| (name, any_bytes(rng))).collect();
    let millis = if rng.u32(..6) == 0 { rng.i64(0..2000) } else { FAR + rng.i64(0..5) * 500 };
    let mut maybe = |words: &[&str]| {
        let word = words.get(rng.usize(..=words.len()));
        word.map(|word| any_case(rng, word))
    };
    let (condition, presence) = (maybe(&["NX", "XX", "GT", "LT"]), maybe(&["FNX", "FXX"]));
    let mut option = |keep| match rng.u32(..5) {
        0 => args![],
        1 => args![keep],
        2 => args!["EXAT", millis / 1000],
        _ => args!["PXAT", millis],
    };
    let (set_option, get_option) = (option("KEEPTTL"), option("PERSIST"));
    match rng.u32(..20) {
        0..5 => ("HSETEX", args![presence, set_option, "FIELDS", pairs.len(), pairs]),
        5 | 6 => ("HSET", args![pairs]),
        7 | 8 => ("HPEXPIREAT", args![millis, condition, fields(&names)]),
        9 => ("HEXPIREAT", args![millis / 1000, fields(&names), condition]),
        10 | 11 => ("HGETEX", args![get_option, fields(&names)]),
        12 => ("HGETDEL", fields(&names)),
        13 => ("HPERSIST", fields(&names)),
        14 => ("HEXPIRETIME", fields(&names)),
        15 => ("HINCRBY", args![names[0], 1]),
        16 => ("HINCRBYFLOAT", args![names[0], 0.5]),
        17 => ("HSETNX", args![pairs[0]]),
        18 => ("HDEL", names),
        _ => ("HPEXPIRETIME", fields(&names)),
    }
}

#[test]
fn random_sequences_get_the_native_replies() {
    let Some(server) = reference_server() else {
        return;
    };
    let routes = Route::ALL.into_iter().flat_map(|route| [(route, 3), (route, 600)]);
    for (seed, (route, size)) in (0..).zip(routes) {
        for client in [server.client(), server.client().resp3()] {
            println!("seed {seed}, {size} fields, {route:?}");
            let mut rng = Rng::with_seed(seed);
            let pool: Args = (0..size).map(|_| any_bytes(&mut rng)).collect();
            let mut twin = Twin::new(client, "o");
            twin.route = route;
            for _ in 0..1200 {
                let (name, mut rest) = random_command(&mut rng, &pool);
                // Only text is garbled, since the server cuts a keyword short at a NUL byte.
                if rng.u32(..4) == 0 && rest.iter().all(|arg| arg.iter().all(u8::is_ascii_graphic))
                {
                    garble(&mut rng, &mut rest, &WORDS);
                }
                twin.check(name, rest);
            }
            twin.check("HPEXPIRETIME", fields(&pool));
            twin.check_in(Order::AnyPairs, "HGETALL", args![]);
            twin.check("HLEN", args![]);
            twin.client.assert_compact();
            twin.client.run("FLUSHALL");
        }
    }
}

#[test]
fn relative_times_agree_to_the_millisecond_within_a_transaction() {
    let Some(server) = reference_server() else {
        return;
    };
    let mut client = server.client();
    let mut rng = Rng::with_seed(1);
    for _ in 0..300 {
        let (field, time) = (rng.u32(..10), rng.i64(1_000_000..1_000_003));
        let condition = rng.choice(["NX", "XX", "GT", "LT"]);
        let (name, rest) = match rng.u32(..6) {
            0 => ("HEXPIRE", args![time / 1000, condition, fields(field)]),
            1 => ("HPEXPIRE", args![time, condition, fields(field)]),
            2 => ("HSETEX", args!["EX", time / 1000, "FIELDS", 1, field, "v"]),
            3 => ("HSETEX", args!["PX", time, "FIELDS", 1, field, "v"]),
            4 => ("HGETEX", args!["PX", time, fields(field)]),
            _ => ("HGETEX", args!["EX", 0, fields(field)]),
        };
        let reads = ["HTTL", "HPTTL", "HPEXPIRETIME"].map(|name| (name, fields(field)));
        let steps = args![name, "native", rest];
        let native =
            [steps].into_iter().chain(reads.iter().map(|(name, rest)| args![name, "native", rest]));
        let native: Vec<_> = native.collect();
        let ours =
            native.iter().map(|command| args![[b"S", &command[0][..]].concat(), "o", command[2..]]);
        let pause = args!["DEBUG", "SLEEP", 0.001];
        let replies = client.transaction(ours.chain([pause]).chain(native.clone()));
        assert_eq!(replies[..4], replies[5..], "{name}");
    }
}

#[test]
fn errors_come_in_the_native_order() {
    let Some(server) = reference_server() else {
        return;
    };
    let mut twin = Twin::new(server.client(), "o");
    for other_type in [false, true] {
        if other_type {
            cmd!(twin.client, "MSET", twin.key, "text", twin.native_key, "text");
        }
        for (line, _) in REFUSALS {
            let words: Vec<_> = line.split(' ').collect();
            assert!(twin.check(words[0], &words[1..]).is_error());
        }
    }
}

#[test]
fn random_sequences_send_the_native_events() {
    let Some(server) = reference_server() else {
        return;
    };
    let mut twin = Twin::new(server.client(), "o");
    let mut ours = Listener::new(&server, "o");
    let mut theirs = Listener::new(&server, "native:o");
    let mut rng = Rng::with_seed(2);
    let pool = args![1, 2, "a", "b"];
    for _ in 0..1500 {
        let (name, rest) = random_command(&mut rng, &pool);
        twin.check(name, &rest);
        assert_eq!(ours.events(), theirs.events(), "{name} {}", show(&rest));
    }
}
