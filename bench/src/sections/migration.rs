//! Adopting existing data: reads through a view, and a migration of string keys.

use testkit::fastrand::Rng;
use testkit::{OBJECT, Scheme, Workload, cmd};

use super::{LARGE, SAMPLES};
use crate::measure::cpu::{Script, race, spent};
use crate::measure::latency::{Observation, observe};
use crate::measure::{memory, sample};
use crate::options::Options;
use crate::report::{Report, Target, count, mebibytes, nanoseconds, row};
use crate::subject::Kind;

pub fn run(options: &Options, report: &mut Report) {
    let size = options.entries_or(LARGE);
    let entries = Workload::Media.entries(size, options.seed);
    let picks = sample(&entries, SAMPLES, &mut Rng::with_seed(!options.seed));
    let holding = |scheme: Scheme| {
        let server = options.server();
        server.client().load(
            entries
                .iter()
                .map(|(field, value)| scheme.set(field, value)),
        );
        server
    };

    let by_hand = Scheme::crc32(size);
    let server = holding(by_hand);
    cmd!(
        server.client(),
        "SHATTACH",
        OBJECT,
        "CRC32",
        by_hand.shards()
    )
    .success();
    Kind::Hash
        .stored_by(Scheme::Module)
        .verify(&mut server.client(), &entries[..100]);
    let reads = |scheme: Scheme| Script::pipelined(picks.iter().map(|entry| scheme.get(&entry.0)));
    let timings = race([(&server, reads(by_hand)), (&server, reads(Scheme::Module))]);
    let [theirs, ours] = timings.map(|timing| timing.typical());
    report
        .judged_table(
            format!(
                "Server CPU per read of {} entries in CRC32 shards",
                count(size)
            ),
            &[
                "workload",
                "HGET by hand, ns",
                "SHGET on a view, ns",
                "view ÷ by hand",
            ],
        )
        .judged_row(
            row!["media", nanoseconds(theirs), nanoseconds(ours)],
            ours / theirs,
            Target::NONE.aim(1.15),
        );

    let server = holding(Scheme::Strings);
    cmd!(server.client(), "SHATTACH", OBJECT, "STRINGS").success();
    let before = memory::used(&server);
    let mut cpu = 0.0;
    let observation = observe(&server, || {
        cpu = spent(&mut server.client(), |client| {
            assert_eq!(cmd!(client, "SHMIGRATE", OBJECT, "AUTO").int(), size as i64);
        });
    });
    let after = memory::used(&server);
    Kind::Hash
        .stored_by(Scheme::Module)
        .verify(&mut server.client(), &entries);

    let memory_columns = [
        "MiB before",
        "MiB at the peak",
        "MiB after",
        "server CPU, s",
    ];
    let mut table = report.judged_table(
        format!("`SHMIGRATE` of {} string keys to `AUTO`", count(size)),
        &[&["workload"], &Observation::COLUMNS[..], &memory_columns].concat(),
    );
    let mut cells = row!["media"];
    cells.extend(observation.cells());
    cells.extend([before, observation.peak_memory, after].map(mebibytes));
    table.judged_row(cells, cpu / 1e9, Target::NONE.aim(3.0));
}
