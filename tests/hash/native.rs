//! Each command gives the replies and errors of its native counterpart, however it is called.

use std::collections::BTreeSet;

use testkit::fastrand::Rng;
use testkit::{
    Args, Order, Reply, Route, Server, Twin, any_bytes, any_case, args, cmd, garble, lookalikes,
};

use crate::data::{mixed, store};

const INTEGERS: [&str; 12] = [
    "0",
    "1",
    "-1",
    "1000",
    "9223372036854775807",
    "-9223372036854775808",
    "9223372036854775808",
    "+1",
    "01",
    "1.5",
    "",
    "x",
];
const FLOATS: [&str; 18] = [
    "0.1", "0.2", "-0.3", "1", "-0", "5.0e3", "1e-17", "1e-30", "1e30", "1e4932", "1e5000", "inf",
    "-inf", "nan", "0x10", " 1", "1x", "",
];
const WORDS: [&str; 7] = ["WITHVALUES", "MATCH", "COUNT", "0", "2", "x", "1.5"];

/// Random commands for one collection and its twin.
struct Sequence {
    twin: Twin,
    rng: Rng,
    fields: Args,
}

impl Sequence {
    fn field(&mut self) -> Vec<u8> {
        self.fields[self.rng.usize(..self.fields.len())].clone()
    }

    fn some_fields(&mut self, most: usize) -> Args {
        (0..self.rng.usize(1..=most)).map(|_| self.field()).collect()
    }

    fn next_command(&mut self, growing: bool) -> (&'static str, Args) {
        match self.rng.u32(..24) {
            0..6 if growing => {
                let fields = self.some_fields(12).into_iter();
                let pairs: Vec<_> = fields.map(|field| (field, any_bytes(&mut self.rng))).collect();
                ("HSET", args![pairs])
            }
            0..6 => ("HDEL", self.some_fields(60)),
            6 | 7 => ("HSET", args![self.field(), any_bytes(&mut self.rng)]),
            8 => ("HSETNX", args![self.field(), any_bytes(&mut self.rng)]),
            9 => ("HDEL", self.some_fields(3)),
            10 | 11 => ("HGET", args![self.field()]),
            12 => ("HMGET", self.some_fields(20)),
            13 => ("HEXISTS", args![self.field()]),
            14 => ("HSTRLEN", args![self.field()]),
            15 => ("HLEN", args![]),
            16 | 17 => ("HINCRBY", args![self.field(), self.rng.choice(INTEGERS)]),
            18 | 19 => ("HINCRBYFLOAT", args![self.field(), self.rng.choice(FLOATS)]),
            20 => ("HRANDFIELD", args![]),
            21 => {
                let option = self.rng.bool().then(|| any_case(&mut self.rng, "WITHVALUES"));
                ("HRANDFIELD", args![self.rng.i32(-20..20), option])
            }
            22 => {
                let count = any_case(&mut self.rng, "COUNT");
                ("HSCAN", args![0, count, self.rng.i32(-1..5), "MATCH", "1*"])
            }
            _ => (["HGETALL", "HKEYS", "HVALS"][self.rng.usize(..3)], args![]),
        }
    }

    fn step(&mut self, growing: bool) {
        let (name, mut rest) = self.next_command(growing);
        if self.rng.u32(..8) == 0 {
            garble(&mut self.rng, &mut rest, &WORDS);
        }
        match name {
            "HGETALL" => drop(self.twin.check_in(Order::AnyPairs, name, rest)),
            "HKEYS" | "HVALS" => drop(self.twin.check_in(Order::Any, name, rest)),
            "HRANDFIELD" => {
                let (ours, theirs) = self.twin.both(name, &rest);
                assert_eq!(shape(ours), shape(theirs), "{name} {rest:?}");
            }
            "HSCAN" => {
                let (ours, theirs) = self.twin.both(name, &rest);
                let outcome = |reply: Reply| reply.is_error().then_some(reply);
                assert_eq!(outcome(ours), outcome(theirs), "{name} {rest:?}");
            }
            _ => drop(self.twin.check(name, rest)),
        }
    }
}

/// The reply with its strings blanked, for replies that chance decides.
fn shape(reply: Reply) -> Reply {
    match reply {
        Reply::Bulk(_) => Reply::bulk(""),
        Reply::Array(items) => Reply::Array(items.into_iter().map(shape).collect()),
        other => other,
    }
}

/// Lets a collection grow and shrink twice, over `pool` fields.
fn compare(twin: Twin, seed: u64, pool: usize, steps: usize) {
    println!("seed {seed}, {pool} fields, {:?}", twin.route);
    let mut rng = Rng::with_seed(seed);
    let fields = (0..pool).map(|_| any_bytes(&mut rng)).collect();
    let mut sequence = Sequence { twin, rng, fields };
    for growing in [true, false, true, false] {
        for _ in 0..steps / 4 {
            sequence.step(growing);
        }
        let twin = &mut sequence.twin;
        let expected = cmd!(twin.client, "HGETALL", twin.native_key).entries();
        twin.client.assert_entries(&twin.key, &expected);
        let exists = cmd!(twin.client, "EXISTS", twin.key).int() == 1;
        assert_eq!(exists, !expected.is_empty());
        twin.client.assert_compact();
    }
}

/// A twin for each protocol and route, each with a key of its own.
fn twins(server: &Server) -> Vec<Twin> {
    let mut twins = Vec::new();
    for route in Route::ALL {
        for client in [server.client(), server.client().resp3()] {
            let mut twin = Twin::new(client, format!("key{}", twins.len()));
            twin.route = route;
            twins.push(twin);
        }
    }
    twins
}

#[test]
fn random_sequences_get_the_native_replies() {
    let server = Server::start();
    for (seed, twin) in (100..).zip(twins(&server)) {
        compare(twin, seed, 1200, 1600);
    }
}

#[test]
fn random_sequences_on_a_few_fields_create_and_remove_the_key_alike() {
    let server = Server::start();
    for (seed, twin) in (200..).zip(twins(&server)) {
        compare(twin, seed, 4, 600);
    }
}

#[test]
fn random_sequences_get_the_native_replies_under_tight_limits() {
    for (seed, (entries, value)) in (300..).zip([(16, 64), (512, 16), (4, 8), (512, 250)]) {
        let server = Server::builder()
            .config(format!("hash-max-listpack-entries {entries}"))
            .config(format!("hash-max-listpack-value {value}"))
            .start();
        compare(Twin::new(server.client(), "o"), seed, 800, 2000);
    }
}

#[test]
fn a_key_of_another_type_gets_the_native_errors_and_stays() {
    let server = Server::start();
    for (seed, mut twin) in (400..).zip(twins(&server)) {
        cmd!(twin.client, "MSET", twin.key, "text", twin.native_key, "text");
        let before = twin.client.digest();
        twin.check("HGET", "f").assert_error("WRONGTYPE");
        let (rng, fields) = (Rng::with_seed(seed), lookalikes());
        let mut sequence = Sequence { twin, rng, fields };
        (0..300).for_each(|step| sequence.step(step % 2 == 0));
        assert_eq!(sequence.twin.client.digest(), before);
    }
}

#[test]
fn native_and_sharded_hashes_are_different_types() {
    let server = Server::start();
    let mut client = server.client();
    client.load([["HSET", "plain", "f", "v"], ["SHSET", "o", "f", "v"]]);
    for line in ["SHGET plain f", "SHSET plain f v", "HGET o f", "HSET o f v", "GET o"] {
        client.run(line).assert_error("WRONGTYPE");
    }
}

#[test]
fn bad_arguments_get_the_native_error_and_change_nothing() {
    let lines = [
        "HSET a",
        "HSET a 1 b",
        "HSETNX a 1 b 2",
        "HINCRBY text 1",
        "HINCRBY most 1",
        "HINCRBY least -1",
        "HINCRBY new -0",
        "HINCRBYFLOAT text 1",
        "HINCRBYFLOAT new inf",
        "HINCRBYFLOAT new nan",
        "HINCRBYFLOAT huge 1e4932",
        "HINCRBYFLOAT endless 1",
        "HRANDFIELD x x",
        "HRANDFIELD 1 x",
        "HRANDFIELD 1 WITHVALUES x",
        "HRANDFIELD -9223372036854775808",
        "HRANDFIELD -4611686018427387904 WITHVALUES",
        "HRANDFIELD 4611686018427387904 WITHVALUES",
        "HSCAN x",
        "HSCAN 18446744073709551616",
        "HSCAN 0 COUNT 0",
        "HSCAN 0 COUNT x",
        "HSCAN 0 COUNT",
        "HSCAN 0 MATCH",
        "HSCAN 0 TYPE hash",
    ];
    let server = Server::start();
    for mut twin in twins(&server) {
        let numbers = args!["most", i64::MAX, "least", i64::MIN, "huge", "1e4932"];
        twin.check("HSET", args![numbers, "text", "t", "endless", "inf"]);
        let before = twin.client.digest();
        for line in lines {
            let words: Vec<_> = line.split(' ').collect();
            assert!(twin.check(words[0], &words[1..]).is_error(), "{line}");
        }
        assert_eq!(twin.client.digest(), before);
    }
}

#[test]
fn a_failed_or_empty_write_creates_no_key() {
    let server = Server::start();
    let mut twin = Twin::new(server.client(), "o");
    twin.check("HINCRBY", ["f", "x"]);
    twin.check("HINCRBYFLOAT", ["f", "inf"]);
    twin.check("HSET", ["a", "1", "b"]);
    twin.check("HDEL", "f");
    twin.check("HSCAN", ["0", "nonsense"]);
    assert_eq!(twin.client.run("DBSIZE").int(), 0);
}

#[test]
fn float_sums_have_the_digits_of_the_server() {
    let server = Server::start();
    let mut twin = Twin::new(server.client(), "o");
    twin.check("HINCRBYFLOAT", ["f", "0.1"]);
    assert_eq!(twin.check("HINCRBYFLOAT", ["f", "0.2"]), Reply::bulk("0.3"));
    let mut rng = Rng::with_seed(1);
    for _ in 0..2000 {
        let step = format!("{}e{}", rng.f64() - 0.5, rng.i32(-20..25));
        twin.check("HINCRBYFLOAT", (rng.u32(..20), step)).success();
    }
    twin.check_in(Order::AnyPairs, "HGETALL", args![]);
}

#[test]
fn a_transaction_sees_its_own_splits_and_merges() {
    let server = Server::start();
    let entries = mixed(3000, 1);
    let commands = |prefix: &str| {
        let command = |name: &str, rest: Args| args![format!("{prefix}{name}"), prefix, rest];
        let sets = entries.iter().map(|entry| command("SET", args![entry]));
        let drains = entries.keys().flat_map(|field| {
            let get = command("GET", args![field]);
            [get, command("DEL", args![field]), command("LEN", args![])]
        });
        sets.chain(drains).collect::<Vec<_>>()
    };
    let mut client = server.client();
    assert!(client.transaction(commands("SH")) == client.transaction(commands("H")));
    assert_eq!(client.run("DBSIZE").int(), 0);
}

#[test]
fn reads_work_from_read_only_scripts_and_writes_do_not() {
    let server = Server::start();
    let mut client = server.client();
    let entries = mixed(500, 2);
    store(&mut client, "o", &entries);
    let script = "return redis.call(ARGV[1], KEYS[1], unpack(ARGV, 2))";
    let fields = cmd!(client, "EVAL_RO", script, 1, "o", "SHKEYS").strings();
    assert!(BTreeSet::from_iter(&fields).into_iter().eq(entries.keys()));
    cmd!(client, "EVAL_RO", script, 1, "o", "SHSET", "f", "v").assert_error("not allowed");
}
