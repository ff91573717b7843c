//! Seeded random command sequences get the replies that the native commands give.

use testkit::fastrand::Rng;
use testkit::{Args, Order, Route, Server, Twin, any_bytes, any_case, args, cmd};

use crate::twins::{Kind, cramped_server};

const STEPS: usize = 3000;

/// Draws commands from a fixed pool of members, so that they often meet ones that are there.
pub struct Script {
    rng: Rng,
    pool: Args,
    /// Ranges by member are only defined while all scores are equal.
    equal_scores: bool,
    pub growing: bool,
}

impl Script {
    pub fn new(seed: u64, equal_scores: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        let pool = (0..1500).map(|_| any_bytes(&mut rng)).collect();
        Self { rng, pool, equal_scores, growing: true }
    }

    /// A native command's name, and its arguments after the key.
    pub fn next(&mut self, kind: Kind) -> (&'static str, Args) {
        let adds = self.rng.u32(..100) < if self.growing { 40 } else { 3 };
        match (kind, adds) {
            (Kind::Set, true) => ("SADD", self.members()),
            (Kind::Set, false) => self.other_set_command(),
            (Kind::Sorted, true) => ("ZADD", self.addition()),
            (Kind::Sorted, false) if self.rng.u32(..3) == 0 => self.sorted_write(),
            (Kind::Sorted, false) => self.sorted_read(),
        }
    }

    fn other_set_command(&mut self) -> (&'static str, Args) {
        match self.rng.u32(..6) {
            0 => ("SCARD", args![]),
            1 => ("SISMEMBER", self.member()),
            2 => ("SMISMEMBER", self.members()),
            _ => ("SREM", self.members()),
        }
    }

    fn sorted_write(&mut self) -> (&'static str, Args) {
        let sweeping = !self.growing && self.rng.u32(..20) == 0;
        let first = self.rng.i64(-400..400);
        match self.rng.u32(..8) {
            0 if sweeping && self.equal_scores => ("ZREMRANGEBYLEX", self.member_range()),
            0 if sweeping => ("ZREMRANGEBYSCORE", self.score_range()),
            1 => ("ZREMRANGEBYRANK", args![first, first + self.rng.i64(-1..8)]),
            2 => ("ZPOPMIN", args![self.rng.bool().then(|| self.rng.u32(..6))]),
            3 => ("ZPOPMAX", args![self.rng.bool().then(|| self.rng.u32(..6))]),
            4 | 5 if !self.equal_scores => ("ZINCRBY", args![self.score(), self.member()]),
            _ => ("ZREM", self.members()),
        }
    }

    fn sorted_read(&mut self) -> (&'static str, Args) {
        let limit = args!["LIMIT", self.rng.u32(..40), self.rng.i32(-1..30)];
        let options = args![self.maybe("REV"), self.rng.bool().then_some(limit)];
        let first = self.rng.i64(-900..900);
        let ranks = (first, first + self.rng.i64(-3..60));
        match self.rng.u32(..11) {
            0 => ("ZCARD", args![]),
            1 => ("ZSCORE", self.member()),
            2 => ("ZMSCORE", self.members()),
            3 => ("ZRANK", self.member()),
            4 => ("ZREVRANK", self.member()),
            5 if self.equal_scores => ("ZLEXCOUNT", self.member_range()),
            6 | 7 if self.equal_scores => ("ZRANGE", args![self.member_range(), "BYLEX", options]),
            5 | 8 => ("ZCOUNT", self.score_range()),
            6 | 9 => {
                let options = args!["BYSCORE", options, self.maybe("WITHSCORES")];
                ("ZRANGE", args![self.score_range(), options])
            }
            _ => ("ZRANGE", args![ranks, self.maybe("WITHSCORES"), self.maybe("REV")]),
        }
    }

    fn addition(&mut self) -> Args {
        let conditions = ["", "", "", "", "NX", "XX", "GT", "LT", "XX GT", "LT XX"];
        let condition = conditions[self.rng.usize(..conditions.len())];
        let condition: Vec<_> = condition.split_whitespace().collect();
        if !self.equal_scores && self.rng.u32(..6) == 0 {
            return args![condition, "INCR", self.score(), self.member()];
        }
        let mut addition = args![self.maybe("CH"), condition];
        for member in self.members() {
            let score = if self.equal_scores { "5".into() } else { self.score() };
            addition.extend(args![score, member]);
        }
        addition
    }

    fn member(&mut self) -> Args {
        args![self.pool[self.rng.usize(..self.pool.len())]]
    }

    /// One member or several, at times with the first once more.
    fn members(&mut self) -> Args {
        let count = [1, 1, 2, 3, 8, 30][self.rng.usize(..6)];
        let members: Args = (0..count).flat_map(|_| self.member()).collect();
        args![members, (self.rng.u32(..8) == 0).then_some(&members[0])]
    }

    fn score(&mut self) -> String {
        let rare = ["inf", "-inf", "1e308", "5e-324", "9007199254740993", "-1e17"];
        match self.rng.u32(..10) {
            0 => rare[self.rng.usize(..rare.len())].to_owned(),
            1 => (self.rng.f64() * 200.0 - 100.0).to_string(),
            2 => (f64::from(self.rng.i32(-400..400)) / 4.0).to_string(),
            3 => (self.rng.i64(..) >> self.rng.u32(..64)).to_string(),
            4 | 5 => self.rng.u32(4..7).to_string(),
            _ => self.rng.i32(-100..100).to_string(),
        }
    }

    fn score_range(&mut self) -> Args {
        let mut end = || args![format!("{}{}", ["", "("][self.rng.usize(..2)], self.score())];
        args![end(), end()]
    }

    fn member_range(&mut self) -> Args {
        let mut end = || match self.rng.usize(..10) {
            0 => b"-".to_vec(),
            1 => b"+".to_vec(),
            other => [&[b"[("[other % 2]][..], &self.member()[0]].concat(),
        };
        args![end(), end()]
    }

    fn maybe(&mut self, word: &str) -> Option<String> {
        self.rng.bool().then(|| any_case(&mut self.rng, word))
    }
}

fn run(kind: Kind, equal_scores: bool) {
    let servers = [Server::start(), cramped_server()];
    for seed in 0..4 {
        let client = servers[seed / 2].client();
        let client = if seed % 2 == 0 { client } else { client.resp3() };
        let mut twin = Twin::new(client, "o");
        let mut script = Script::new(seed as u64, equal_scores);
        for step in 0..STEPS {
            script.growing = step % 1500 < 600;
            let (native, rest) = script.next(kind);
            twin.route = Route::ALL[if step % 5 == 0 { step / 5 % 4 } else { 0 }];
            twin.check_in(Order::Exact, native, rest);
            if step % 300 == 299 {
                twin.route = Route::Direct;
                kind.assert_same(&mut twin);
                twin.client.assert_compact();
            }
        }
        cmd!(twin.client, "DEL", twin.key, twin.native_key);
    }
}

#[test]
fn sets_answer_like_native_ones() {
    run(Kind::Set, false);
}

#[test]
fn sorted_sets_answer_like_native_ones() {
    run(Kind::Sorted, false);
}

#[test]
fn sorted_sets_with_equal_scores_answer_like_native_ones() {
    run(Kind::Sorted, true);
}
