//! Adopting existing data: reads through a view, and a migration of string keys.

use testkit::fastrand::Rng;
use testkit::{Args, Entry, OBJECT, Scheme, Server, Workload, args, cmd};

use super::{LARGE, SAMPLES};
use crate::measure::cpu::{Script, race, spent};
use crate::measure::latency::{Observation, observe};
use crate::measure::{memory, sample};
use crate::options::Options;
use crate::report::{Report, Target, count, mebibytes, nanoseconds, row};
use crate::subject::Kind;

pub fn run(options: &Options, report: &mut Report) {
    let entries = Workload::Media.entries(options.entries_or(LARGE), options.seed);
    view(options, report, &entries);
    migration(options, report, &entries);
}

fn holding(options: &Options, scheme: Scheme, entries: &[Entry]) -> Server {
    let server = options.server();
    let writes = entries.iter().map(|entry| scheme.set(&entry.0, &entry.1));
    server.client().load(writes);
    server
}

fn view(options: &Options, report: &mut Report, entries: &[Entry]) {
    let size = entries.len();
    let by_hand = Scheme::crc32(size);
    let server = holding(options, by_hand, entries);
    let mut client = server.client();
    cmd!(client, "SHATTACH", OBJECT, "CRC32", by_hand.shards()).success();
    Kind::Hash.stored_by(Scheme::Module).verify(&mut client, &entries[..100]);
    // The two share a server, so each has its own fields: neither warms the cache for the other.
    let mut rng = Rng::with_seed(!options.seed);
    let mut reads = |scheme: Scheme| {
        let picks = sample(entries, SAMPLES, &mut rng);
        Script::pipelined(picks.iter().map(|entry| scheme.get(&entry.0)))
    };
    let timings = race([(&server, reads(by_hand)), (&server, reads(Scheme::Module))]);
    let [theirs, ours] = timings.map(|timing| timing.typical());
    report
        .judged_table(
            format!("Server CPU per read of {} entries in CRC32 shards", count(size)),
            &["workload", "HGET by hand, ns", "SHGET on a view, ns", "view ÷ by hand"],
        )
        .judged_row(
            row!["media", nanoseconds(theirs), nanoseconds(ours)],
            ours / theirs,
            Target::NONE.aim(1.15),
        );
}

fn migration(options: &Options, report: &mut Report, entries: &[Entry]) {
    let size = entries.len();
    let server = holding(options, Scheme::Strings, entries);
    let milliseconds =
        |command: Args| spent(&mut server.client(), |client| client.load([command])) / 1e6;
    let estimating = milliseconds(args!["SHESTIMATE", "STRINGS", "PREFIX", format!("{OBJECT}:")]);
    let attaching = milliseconds(args!["SHATTACH", OBJECT, "STRINGS"]);
    report.paragraph(format!(
        "On {} string keys, `SHESTIMATE` takes {estimating:.1} ms of server CPU, and `SHATTACH` \
         {attaching:.1} ms.",
        count(size),
    ));

    let before = memory::used(&server);
    let mut cpu = 0.0;
    let observation = observe(&server, || {
        cpu = spent(&mut server.client(), |client| {
            assert_eq!(cmd!(client, "SHMIGRATE", OBJECT, "AUTO").int(), size as i64);
        });
    });
    let after = memory::used(&server);
    Kind::Hash.stored_by(Scheme::Module).verify(&mut server.client(), entries);

    let memory_columns = ["MiB before", "MiB at the peak", "MiB after", "server CPU, s"];
    let mut table = report.judged_table(
        format!("`SHMIGRATE` of {} string keys to `AUTO`", count(size)),
        &[&["workload"], &Observation::COLUMNS[..], &memory_columns].concat(),
    );
    let mut cells = row!["media"];
    cells.extend(observation.cells());
    cells.extend([before, observation.peak_memory, after].map(mebibytes));
    table.judged_row(cells, cpu / 1e9, Target::NONE.aim(3.0));
}
