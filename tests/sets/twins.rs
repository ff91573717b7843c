//! What the tests of both kinds do with a collection and its native twin.

use testkit::{Arg, Args, Client, Order, Reply, Server, Twin, args, cmd};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Set,
    Sorted,
}

impl Kind {
    pub const BOTH: [Self; 2] = [Self::Set, Self::Sorted];

    /// The native command: `ADD` is `SADD` or `ZADD`.
    pub fn native(self, verb: &str) -> String {
        match self {
            Self::Set => format!("S{verb}"),
            Self::Sorted => format!("Z{verb}"),
        }
    }

    pub fn command(self, verb: &str) -> String {
        format!("S{}", self.native(verb))
    }

    /// The arguments that add `member`, with a score made from its bytes if the kind has scores.
    pub fn addition(self, member: impl Arg) -> Args {
        let fold = |sum: u32, &byte: &u8| (sum * 131 + u32::from(byte)) % 100_003;
        let score = member.to_args()[0].iter().fold(0, fold);
        args![(self == Self::Sorted).then_some(score), member]
    }

    pub fn add(self, client: &mut Client, key: &str, members: impl IntoIterator<Item = impl Arg>) {
        let additions = members.into_iter().map(|member| self.addition(member));
        client.in_batches((self.command("ADD"), key), additions);
    }

    /// The members in one page of a scan.
    pub fn members_of(self, page: &Reply) -> Args {
        let step = if self == Self::Sorted { 2 } else { 1 };
        page.strings().into_iter().step_by(step).collect()
    }

    /// Compares all that the twins hold.
    #[track_caller]
    pub fn assert_same(self, twin: &mut Twin) {
        twin.check(&self.native("CARD"), args![]);
        if self == Self::Set {
            twin.check_in(Order::Any, "SMEMBERS", args![]);
        } else {
            let members = twin.check("ZRANGE", (0, -1)).strings();
            twin.check("ZRANGE", args![0, -1, "WITHSCORES"]);
            for batch in members.chunks(500) {
                twin.check("ZMSCORE", batch);
            }
        }
        assert_sound(&mut twin.client, &twin.key);
    }
}

#[track_caller]
pub fn assert_sound(client: &mut Client, key: impl Arg) {
    assert_eq!(cmd!(client, "SHCHECK", key).items(), []);
}

/// Runs a command with many items, in batches, on both twins.
pub fn load(twin: &mut Twin, native: &str, items: impl IntoIterator<Item = impl Arg>) {
    let items: Vec<_> = items.into_iter().collect();
    for batch in items.chunks(500) {
        twin.check(native, batch).success();
    }
}

/// A server whose shards are so small that a few hundred members split and merge them often.
pub fn cramped_server() -> Server {
    Server::builder()
        .config("hash-max-listpack-entries 8")
        .config("hash-max-listpack-value 40")
        .config("shardhash.shard-bytes 128")
        .start()
}
