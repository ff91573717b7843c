//! Sets against native and hand-sharded ones, and sorted sets against native ones.

use testkit::fastrand::Rng;
use testkit::{Args, Entry, OBJECT, Scheme, Workload, args};

use super::{LARGE, SAMPLES};
use crate::measure::cpu::{Script, Track, race};
use crate::measure::memory::bytes_per_entry;
use crate::measure::sample;
use crate::options::Options;
use crate::report::{Report, Target, count, nanoseconds, row, tenths};
use crate::subject::{Kind, as_scores, integer_set_shards};

const SETS: [(&str, Workload, Target); 3] = [
    ("consecutive integers", Workload::Article, Target::at_most(3.0).aim(1.5)),
    ("random integers below 10^9", Workload::Random, Target::at_most(5.1).aim(4.5)),
    ("UUIDs", Workload::Uuid, Target::at_most(26.0).aim(21.0)),
];

fn weighed_sizes(options: &Options) -> Vec<usize> {
    options.entries.map_or(vec![200_000, LARGE], |size| vec![size])
}

fn by_hand(workload: Workload, members: usize) -> Scheme {
    match workload {
        Workload::Uuid => Scheme::crc32(members),
        _ => integer_set_shards(members),
    }
}

pub fn run_sets(options: &Options, report: &mut Report) {
    let sets = || SETS.into_iter().filter(|set| options.wants(set.1));
    let mut table = report.judged_table(
        "Bytes per member of a set",
        &["members", "count", "one set", "by hand", "shardhash"],
    );
    for (name, workload, target) in sets() {
        for size in weighed_sizes(options) {
            let schemes = [Scheme::OneKey, by_hand(workload, size), Scheme::Module];
            let subjects = schemes.map(|scheme| Kind::Set.stored_by(scheme));
            let bytes = bytes_per_entry(options, &subjects, &workload.entries(size, options.seed));
            table.judged_row(
                row![name, count(size), tenths(bytes[0]), tenths(bytes[1])],
                bytes[2],
                target,
            );
        }
    }
    drop(table);

    let size = options.entries_or(LARGE);
    let mut table = report.judged_table(
        format!("Server CPU per command, sets of {} members", count(size)),
        &["members", "command", "by hand, ns", "shardhash, ns", "shardhash ÷ by hand"],
    );
    for (name, workload, _) in sets() {
        let mut rng = Rng::with_seed(!options.seed);
        let mut members = workload.entries(size, options.seed);
        let schemes = [by_hand(workload, size), Scheme::Module];
        let track =
            Track::new(schemes.map(|scheme| Kind::Set.stored_by(scheme)), || options.server());
        let adds = track.race(&members, |subject, member| subject.write(member));
        let picks = sample(&members, SAMPLES, &mut rng);
        let lookups = track.race(&picks, |subject, member| subject.read(member));
        rng.shuffle(&mut members);
        let removals =
            track.race(&members[..SAMPLES.min(size)], |subject, member| subject.remove(member));
        for (command, [theirs, ours]) in [
            ("SSADD", adds.map(|timing| timing.mean())),
            ("SSISMEMBER", lookups.map(|timing| timing.typical())),
            ("SSREM", removals.map(|timing| timing.mean())),
        ] {
            let cells = row![name, command, nanoseconds(theirs), nanoseconds(ours)];
            table.judged_row(cells, ours / theirs, Target::at_most(1.5));
        }
    }
}

pub fn run_sorted_sets(options: &Options, report: &mut Report) {
    let leaderboard =
        |size| -> Vec<_> { as_scores(Workload::Media.stream(options.seed)).take(size).collect() };
    let mut table = report.judged_table(
        "Bytes per member of a sorted set",
        &["members", "count", "one sorted set", "shardhash"],
    );
    for size in weighed_sizes(options) {
        let subjects =
            [Scheme::OneKey, Scheme::Module].map(|scheme| Kind::SortedSet.stored_by(scheme));
        let bytes = bytes_per_entry(options, &subjects, &leaderboard(size));
        let cells = row!["media ids, scores below 10^6", count(size), tenths(bytes[0])];
        table.judged_row(cells, bytes[1], Target::at_most(24.0).aim(18.0));
    }
    drop(table);

    let size = options.entries_or(LARGE);
    let times = time_sorted_sets(options, &leaderboard(size));
    let mut table = report.judged_table(
        format!("Server CPU per command, sorted sets of {} members", count(size)),
        &["command", "native, ns", "shardhash, ns", "shardhash ÷ native"],
    );
    for (command, [native, ours, _]) in &times {
        let cells = row![command, nanoseconds(*native), nanoseconds(*ours)];
        table.judged_row(cells, ours / native, Target::at_most(2.0).aim(1.2));
    }
    drop(table);

    let columns = [size / 10, size].map(|size| format!("{}, ns", count(size)));
    let mut table = report.judged_table(
        "Server CPU per command, with ten times the members",
        &["command", &columns[0], &columns[1], "larger ÷ smaller"],
    );
    for (command, [_, large, small]) in times {
        let cells = row![command, nanoseconds(small), nanoseconds(large)];
        table.judged_row(cells, large / small, Target::at_most(2.0));
    }
}

/// What a sorted-set command is given: a member, a rank and a score, each drawn at random.
struct Draw<'a> {
    member: &'a [u8],
    rank: usize,
    score: usize,
}

/// The label, the native command and its arguments after the key.
type SortedSetCase = (&'static str, &'static str, fn(&Draw) -> Args);

/// Those that remove members come last.
const SORTED_SET_CASES: [SortedSetCase; 9] = [
    ("SZSCORE", "ZSCORE", |draw| args![draw.member]),
    ("SZRANK", "ZRANK", |draw| args![draw.member]),
    ("SZCOUNT", "ZCOUNT", |draw| args![draw.score / 2, draw.score]),
    ("SZRANGE, 10 by rank", "ZRANGE", |draw| args![draw.rank, draw.rank + 9, "WITHSCORES"]),
    ("SZRANGE, 10 by score", "ZRANGE", |draw| args![draw.score, "+inf", "BYSCORE", "LIMIT", 0, 10]),
    ("SZADD, new score", "ZADD", |draw| args![draw.score, draw.member]),
    ("SZINCRBY", "ZINCRBY", |draw| args![draw.score % 100 + 1, draw.member]),
    ("SZREM", "ZREM", |draw| args![draw.member]),
    ("SZPOPMIN", "ZPOPMIN", |_| args![]),
];

/// Each command's CPU on a native set, on ours, and on ours with a tenth of the members.
fn time_sorted_sets(options: &Options, members: &[Entry]) -> Vec<(&'static str, [f64; 3])> {
    let size = members.len();
    let contenders = [(Scheme::OneKey, size), (Scheme::Module, size), (Scheme::Module, size / 10)];
    let track = Track::new(contenders, || options.server());
    let adds = race(track.lanes.each_ref().map(|&((scheme, size), ref server)| {
        let subject = Kind::SortedSet.stored_by(scheme);
        (server, Script::pipelined(members[..size].iter().map(|member| subject.write(member))))
    }));
    let mut times = vec![("SZADD, new member", adds.map(|timing| timing.mean()))];

    let mut rng = Rng::with_seed(!options.seed);
    for (label, native, arguments) in SORTED_SET_CASES {
        let operations = match native {
            // Few enough to leave most of even the small set in place.
            "ZREM" | "ZPOPMIN" => size / 50,
            _ => SAMPLES / 2,
        };
        let seeds: Vec<_> = (0..operations).map(|_| rng.u64(..)).collect();
        let timings = track.race(&seeds, |(scheme, size), &seed| {
            let mut rng = Rng::with_seed(seed);
            let draw = Draw {
                member: &members[rng.usize(..size)].0,
                rank: rng.usize(..size),
                score: rng.usize(..1_000_000),
            };
            args![scheme.command_name(native), OBJECT, arguments(&draw)]
        });
        times.push((label, timings.map(|timing| timing.typical())));
    }
    times
}
