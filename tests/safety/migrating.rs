//! Eviction in mid-migration takes the entries of the evicted key, or a whole sorted set.

use std::thread;

use testkit::{Args, Client, Server, args, cmd, wait_until};

use crate::eviction::{counted_memory, evict};
use crate::kind::{Kind, each_kind, native};
use crate::leftovers::{assert_mirrored, configure};
use crate::model::Model;

const ENTRIES: u32 = 4000;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Course {
    In,
    Out,
    InPlace,
    OutInPlace,
    Repack,
}

const COURSES: [Course; 5] =
    [Course::In, Course::Out, Course::InPlace, Course::OutInPlace, Course::Repack];

impl Course {
    /// Writes the data, under `key` and `key:plain`, and returns the layout that it is to go to.
    fn prepare(self, client: &mut Client, kind: Kind, key: &str) -> (Model, Args) {
        let plain = format!("{key}:plain");
        let mut model = Model::new(kind, if self == Self::In { &plain } else { key });
        let writes = model.add(0..ENTRIES);
        match self {
            Self::In | Self::InPlace => client.load(writes.into_iter().map(native)),
            _ => client.load(writes),
        }
        if self == Self::In {
            cmd!(client, "SHATTACH", key, kind.layout(), plain).success();
        }
        let target = match self {
            Self::Out => args![kind.layout(), plain],
            Self::OutInPlace => args![kind.layout(), key],
            _ => args!["AUTO"],
        };
        (model.named(key), target)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Victim {
    Header,
    Shard,
    EveryShard,
    /// The plain key, or the old value.
    Outside,
    /// Of the collection that is being repacked.
    OldShard,
    EveryOldShard,
}

impl Victim {
    fn keys(self, client: &mut Client) -> Vec<Vec<u8>> {
        let (old, mut shards): (Vec<_>, Vec<_>) =
            client.reserved_keys().into_iter().partition(|key| key.ends_with(b":o0"));
        let stem = old.first().map_or(&[][..], |key| &key[..key.len() - 2]);
        let wants_old = matches!(self, Self::OldShard | Self::EveryOldShard);
        shards.retain(|key| key.starts_with(stem) != wants_old);
        match self {
            Self::Header => args!["o"],
            Self::Outside if old.is_empty() => args!["o:plain"],
            Self::Outside => old,
            Self::Shard | Self::OldShard => shards[..1].to_vec(),
            Self::EveryShard | Self::EveryOldShard => shards,
        }
    }
}

/// Runs the migration to its end, and deletes what it made once that has proved to be the model.
fn finish(client: &mut Client, model: &Model, target: &Args) {
    let (kind, key) = (model.kind, &model.key);
    if !model.contents.is_empty() {
        cmd!(client, "SHMIGRATE", key, target).success();
        if target.len() > 1 {
            cmd!(client, "SHMIGRATE", key, "AUTO").success();
        }
        model.assert_whole(client);
    }
    assert_eq!(client.call(kind.len(key)).int(), model.contents.len() as i64);
    cmd!(client, "DEL", key, [key, b":plain".as_slice()].concat()).success();
}

#[test]
fn each_part_of_a_migration_can_be_evicted() {
    use Victim::*;
    each_kind(|kind| {
        let server = Server::start();
        let replica = server.replica();
        let mut client = server.client();
        for course in COURSES {
            let victims = [Header, Shard, EveryShard, Outside, OldShard, EveryOldShard];
            for &victim in &victims[..if course == Course::Repack { 6 } else { 4 }] {
                println!("{course:?}, {victim:?}");
                let (mut model, target) = course.prepare(&mut client, kind, "o");
                server.stop_migration_midway("o", &target, 50);
                let keys = victim.keys(&mut client);
                evict(&mut client, &keys);

                assert!(model.accept_losses(&mut client) > 0);
                let takes_all = victim == Header || kind == Kind::SortedSet;
                assert_eq!(model.contents.is_empty(), takes_all);
                model.assert_whole(&mut client);
                assert_mirrored(&server, &replica);
                model.assert_whole(&mut replica.client());
                finish(&mut client, &model, &target);
                wait_until("no key is left", || client.run("DBSIZE").int() == 0);
            }
        }
        assert_mirrored(&server, &replica);
    });
}

#[test]
fn running_migrations_stay_right_while_writes_evict_at_random() {
    each_kind(|kind| {
        let server = Server::builder().config("repl-backlog-size 100kb").start();
        let replica = server.replica();
        let mut client = server.client();
        let key = |course| format!("{course:?}");
        let mut cases = COURSES.map(|course| course.prepare(&mut client, kind, &key(course)));
        let filler = |n| args!["SET", format!("filler:{n}"), "x".repeat(2000)];
        client.load((0..1500).map(filler));
        configure(&mut client, "maxmemory-policy", "allkeys-random");
        let limit = counted_memory(&mut client);
        configure(&mut client, "maxmemory", limit);
        thread::scope(|scope| {
            let movers = cases.each_ref().map(|(model, target)| {
                scope.spawn(|| cmd!(server.client(), "SHMIGRATE", model.key, *target))
            });
            for n in 1500.. {
                client.load([filler(n)]);
                if movers.iter().all(|mover| mover.is_finished())
                    && client.info_int("stats", "evicted_keys") > 100
                {
                    break;
                }
            }
        });
        configure(&mut client, "maxmemory", 0);
        assert_mirrored(&server, &replica);
        for (model, target) in &mut cases {
            if !["none", "shardhash"].contains(&&*cmd!(client, "TYPE", model.key).text()) {
                cmd!(client, "SHMIGRATE", model.key, "AUTO").success();
            }
            let lost = model.accept_losses(&mut client);
            assert!(kind != Kind::SortedSet || lost == 0 || model.contents.is_empty(), "{model}");
            finish(&mut client, model, target);
        }
        wait_until("no shard is left", || client.reserved_keys().is_empty());
        assert_mirrored(&server, &replica);
    });
}
