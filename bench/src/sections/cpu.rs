//! Server CPU per hash entry, against CRC32 sharding in the client and in Lua.

use testkit::fastrand::Rng;
use testkit::{Entry, OBJECT, Reply, Scheme, Server, Workload, args, cmd};

use super::{LARGE, SAMPLES};
use crate::measure::cpu::{Script, Track, race};
use crate::measure::sample;
use crate::options::Options;
use crate::report::{Report, Table, Target, count, nanoseconds, row};

const FIELDS_PER_SHMGET: usize = 100;

/// The workloads without targets are measured smaller, to keep the whole run short.
const OTHERS_SHARE: usize = 4;

#[derive(Clone, Copy)]
enum Operation {
    Insert,
    Read,
    Update,
    ReadMany,
}

impl Operation {
    fn name(self) -> &'static str {
        match self {
            Self::Insert => "insert",
            Self::Read => "read",
            Self::Update => "update",
            Self::ReadMany => "SHMGET of 100",
        }
    }

    fn target(self, workload: Workload) -> Target {
        let (media, other) = match self {
            Self::Insert => ((1.6, 1.1), (2.6, 1.6)),
            Self::Read => ((1.2, 0.9), (1.45, 1.1)),
            Self::Update => ((1.45, 1.1), (1.75, 1.2)),
            Self::ReadMany => ((0.6, 0.4), (0.8, 0.5)),
        };
        let (floor, aim) = if workload == Workload::Media { media } else { other };
        Target::at_most(floor).aim(aim)
    }
}

pub fn run(options: &Options, report: &mut Report) {
    let sets = [
        (&Workload::TARGETS[..], options.entries_or(LARGE)),
        (&Workload::OTHERS[..], options.entries_or(LARGE / OTHERS_SHARE)),
    ];
    for (workloads, size) in sets {
        let wanted: Vec<_> = options.workloads().filter(|one| workloads.contains(one)).collect();
        if wanted.is_empty() {
            continue;
        }
        let mut table = report.judged_table(
            format!("Server CPU per entry, {} entries", count(size)),
            &["workload", "operation", "peer", "peer, ns", "shardhash, ns", "shardhash ÷ peer"],
        );
        for workload in wanted {
            measure(options, &mut table, workload, size);
        }
    }
}

fn measure(options: &Options, table: &mut Table, workload: Workload, size: usize) {
    let mut rng = Rng::with_seed(!options.seed);
    let entries = workload.entries(size, options.seed);
    let by_hand = Scheme::crc32(size);
    let track = Track::new([by_hand, Scheme::Module], || options.server());
    let [(_, peer_server), (_, our_server)] = &track.lanes;
    let mut record = |operation: &str, peer: &str, [theirs, ours]: [f64; 2], target| {
        let cells = row![workload.name(), operation, peer, nanoseconds(theirs), nanoseconds(ours)];
        table.judged_row(cells, ours / theirs, target);
    };
    let mut judge = |operation: Operation, times| {
        record(operation.name(), by_hand.name(), times, operation.target(workload));
    };

    let inserts = track.race(&entries, |scheme, (field, value)| scheme.set(field, value));
    judge(Operation::Insert, inserts.map(|timing| timing.mean()));

    let picks = sample(&entries, SAMPLES, &mut rng);
    let reads = track.race(&picks, |scheme, (field, _)| scheme.get(field));
    judge(Operation::Read, reads.map(|timing| timing.typical()));

    let picks = sample(&entries, SAMPLES, &mut rng);
    let gets = |scheme: Scheme| Script::pipelined(picks.iter().map(|entry| scheme.get(&entry.0)));
    let shmgets = picks.chunks(FIELDS_PER_SHMGET).map(|entries| {
        let fields: Vec<_> = entries.iter().map(|entry| &entry.0).collect();
        args!["SHMGET", OBJECT, fields]
    });
    let [theirs, ours] =
        race([(peer_server, gets(by_hand)), (our_server, Script::pipelined(shmgets))]);
    judge(Operation::ReadMany, [theirs.typical(), ours.typical() / FIELDS_PER_SHMGET as f64]);

    let changed = sample(&entries, SAMPLES, &mut rng).into_iter();
    let changed: Vec<_> = changed.map(|(field, _)| (field, workload.value(&mut rng))).collect();
    let updates = track.race(&changed, |scheme, (field, value)| scheme.set(field, value));
    judge(Operation::Update, updates.map(|timing| timing.typical()));

    if workload == Workload::Media {
        let lua = lua_reads(peer_server, by_hand, &picks);
        let times = race([(peer_server, lua), (our_server, gets(Scheme::Module))]);
        record("read", "Lua", times.map(|timing| timing.typical()), Target::at_most(0.4));
    }
}

/// Reads of CRC32 shards through a server-side function, which is first shown to find them.
fn lua_reads(server: &Server, by_hand: Scheme, picks: &[&Entry]) -> Script {
    let shards = by_hand.shards();
    let read = |field: &[u8]| args!["FCALL_RO", "sharded_get", 1, OBJECT, field, shards];
    let mut client = server.client();
    cmd!(client, "FUNCTION", "LOAD", include_str!("crc32.lua")).success();
    let found = client.call(read(&picks[0].0));
    assert_eq!(found, Reply::bulk(client.call(by_hand.get(&picks[0].0)).bytes()));
    Script::pipelined(picks.iter().map(|entry| read(&entry.0)))
}
