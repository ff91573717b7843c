//! The rows of the matrix: for each command, one operation in native terms.
//!
//! An operation leaves its collection at the same size, so one that removes is paired with an
//! insert. Operations that make a collection drift from its first members come last in their list.

use testkit::{Args, args};

/// What an operation may use, drawn at random.
pub struct Draw {
    /// Fields of the collection as it was loaded.
    pub fields: [u64; 10],
    /// A field that has never been used, above all others.
    pub fresh: u64,
    pub rank: usize,
    /// A value or a score.
    pub number: u32,
}

impl Draw {
    fn field(&self) -> u64 {
        self.fields[0]
    }

    /// A step on one field, which hand sharding can route.
    fn on_field(&self, native: &'static str, arguments: Args) -> Step {
        Step { native, arguments, reach: Reach::Field(self.field()) }
    }

    /// `native key field`
    fn plain(&self, native: &'static str) -> Step {
        self.on_field(native, args![self.field()])
    }

    /// `native key options… FIELDS 1 field`
    fn listed(&self, native: &'static str, options: Args) -> Step {
        self.on_field(native, args![options, "FIELDS", 1, self.field()])
    }

    fn set(&self, native: &'static str) -> Step {
        self.on_field(native, args![self.field(), self.number])
    }

    fn add_scored(&self) -> Step {
        self.on_field("ZADD", args![self.number, self.field()])
    }

    fn add_fresh(&self, score: f64) -> Step {
        whole("ZADD", args![score, self.fresh])
    }

    fn many(&self, native: &'static str) -> Step {
        Step { native, arguments: args![self.fields], reach: Reach::Fields }
    }

    fn scan(&self, native: &'static str) -> Step {
        // Any number is a valid cursor, so this starts somewhere in the collection.
        self.on_field(native, args![self.rank, "COUNT", 100])
    }

    fn lexical_range(&self, length: u64) -> Args {
        args![format!("[{}", self.field()), format!("[{}", self.field() + length - 1)]
    }
}

/// One command, without its key.
pub struct Step {
    pub native: &'static str,
    pub arguments: Args,
    pub reach: Reach,
}

/// Which hand-made shards a step has to go to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// The shard of this field.
    Field(u64),
    /// The shard of each argument.
    Fields,
    /// Every shard; it returns every entry.
    Everything,
    /// It concerns the collection as a whole, so hand sharding has no counterpart.
    Whole,
    /// Only the module has it.
    ModuleOnly,
}

fn whole(native: &'static str, arguments: Args) -> Step {
    Step { native, arguments, reach: Reach::Whole }
}

fn everything(native: &'static str) -> Step {
    Step { native, arguments: args![], reach: Reach::Everything }
}

fn module_only(native: &'static str, arguments: Args) -> Step {
    Step { native, arguments, reach: Reach::ModuleOnly }
}

pub type Case = fn(&Draw) -> Vec<Step>;

const HOUR: u64 = 3600;

/// The first second of the year 2100.
const FAR_AWAY: u64 = 4_102_444_800;

pub const HASH: &[Case] = &[
    |draw| vec![draw.plain("HGET")],
    |draw| vec![draw.many("HMGET")],
    |draw| vec![draw.plain("HEXISTS")],
    |draw| vec![draw.plain("HSTRLEN")],
    |_| vec![whole("HLEN", args![])],
    |_| vec![whole("HRANDFIELD", args![])],
    |draw| vec![draw.scan("HSCAN")],
    |_| vec![everything("HGETALL")],
    |_| vec![everything("HKEYS")],
    |_| vec![everything("HVALS")],
    |_| vec![module_only("HINFO", args![])],
    |draw| vec![module_only("HLOCATE", args![draw.field()])],
    |draw| vec![draw.set("HSET")],
    |draw| vec![draw.set("HSETNX")],
    |draw| vec![draw.on_field("HINCRBY", args![draw.field(), 1])],
    |draw| vec![draw.plain("HDEL"), draw.set("HSET")],
    |draw| vec![draw.listed("HGETDEL", args![]), draw.set("HSET")],
    |draw| vec![draw.on_field("HINCRBYFLOAT", args![draw.field(), 0.5])],
    |draw| vec![draw.on_field("HSETEX", args!["EX", HOUR, "FIELDS", 1, draw.field(), draw.number])],
    |draw| vec![draw.listed("HGETEX", args!["EX", HOUR])],
    |draw| vec![draw.listed("HEXPIRE", args![HOUR])],
    |draw| vec![draw.listed("HPEXPIRE", args![HOUR * 1000])],
    |draw| vec![draw.listed("HEXPIREAT", args![FAR_AWAY + u64::from(draw.number)])],
    |draw| vec![draw.listed("HPEXPIREAT", args![FAR_AWAY * 1000 + u64::from(draw.number)])],
    |draw| vec![draw.listed("HTTL", args![])],
    |draw| vec![draw.listed("HPTTL", args![])],
    |draw| vec![draw.listed("HEXPIRETIME", args![])],
    |draw| vec![draw.listed("HPEXPIRETIME", args![])],
    |draw| vec![draw.listed("HEXPIRE", args![HOUR]), draw.listed("HPERSIST", args![])],
];

pub const SET: &[Case] = &[
    |draw| vec![draw.plain("SISMEMBER")],
    |draw| vec![draw.many("SMISMEMBER")],
    |_| vec![whole("SCARD", args![])],
    |_| vec![whole("SRANDMEMBER", args![])],
    |draw| vec![draw.scan("SSCAN")],
    |_| vec![everything("SMEMBERS")],
    |draw| vec![draw.plain("SADD")],
    |draw| vec![draw.plain("SREM"), draw.plain("SADD")],
    |draw| vec![whole("SPOP", args![]), whole("SADD", args![draw.fresh])],
];

pub const SORTED_SET: &[Case] = &[
    |draw| vec![draw.plain("ZSCORE")],
    |draw| vec![draw.many("ZMSCORE")],
    |_| vec![whole("ZCARD", args![])],
    |draw| vec![draw.plain("ZRANK")],
    |draw| vec![draw.plain("ZREVRANK")],
    |draw| vec![whole("ZCOUNT", args![draw.number / 2, draw.number])],
    |draw| vec![whole("ZRANGE", args![draw.rank, draw.rank + 9, "WITHSCORES"])],
    |_| vec![whole("ZRANDMEMBER", args![])],
    |draw| vec![draw.scan("ZSCAN")],
    |draw| vec![draw.add_scored()],
    |draw| vec![draw.on_field("ZINCRBY", args![draw.number % 100 + 1, draw.field()])],
    |draw| vec![draw.plain("ZREM"), draw.add_scored()],
    |draw| {
        let score = f64::from(draw.number) + 0.5;
        vec![draw.add_fresh(score), whole("ZREMRANGEBYSCORE", args![score, score])]
    },
    |draw| {
        vec![
            whole("ZREMRANGEBYRANK", args![draw.rank, draw.rank]),
            draw.add_fresh(draw.number.into()),
        ]
    },
    |draw| vec![whole("ZPOPMIN", args![]), draw.add_fresh(draw.number.into())],
    |draw| vec![whole("ZPOPMAX", args![]), draw.add_fresh(draw.number.into())],
];

/// These need a sorted set whose scores are all equal.
pub const LEXICAL: &[Case] = &[
    |draw| vec![whole("ZLEXCOUNT", draw.lexical_range(50))],
    |draw| {
        vec![whole("ZREMRANGEBYLEX", draw.lexical_range(1)), whole("ZADD", args![0, draw.field()])]
    },
];
