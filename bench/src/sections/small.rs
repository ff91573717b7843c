//! Many small collections, where the header and the first shard's name outweigh the packing.

use testkit::fastrand::Rng;
use testkit::{Args, Client, Entry, Reply, Scheme, Workload, args};

use super::SAMPLES;
use crate::measure::cpu::Track;
use crate::measure::memory::growth;
use crate::measure::{in_parallel, sample};
use crate::options::Options;
use crate::report::{Report, count, nanoseconds, row};

const WORKLOADS: [Workload; 4] =
    [Workload::Media, Workload::Snowflake, Workload::Uuid, Workload::Email];
const SCHEMES: [Scheme; 2] = [Scheme::OneKey, Scheme::Module];

/// A plain hash stays compact up to 512 entries.
const SIZES: [usize; 13] = [1, 3, 5, 10, 20, 30, 50, 75, 100, 200, 512, 513, 1000];
const COLLECTIONS_WEIGHED: usize = 100;

const COLLECTIONS_TIMED: usize = 10_000;
const SIZE_TIMED: usize = 20;

pub fn run(options: &Options, report: &mut Report) {
    memory(options, report);
    cpu(options, report);
}

fn command(scheme: Scheme, native: &str, collection: usize, rest: Args) -> Args {
    args![scheme.command_name(native), format!("object:{collection}"), rest]
}

fn memory(options: &Options, report: &mut Report) {
    let workloads: Vec<_> = options.workloads().filter(|one| WORKLOADS.contains(one)).collect();
    let names: Vec<_> = workloads.iter().map(|workload| workload.name()).collect();
    let mut columns = vec!["entries"];
    columns.extend(names.iter().map(String::as_str));
    let mut table = report.table("Bytes per collection, plain hash / shardhash", &columns);

    // For each workload, the size from which the module has been the smaller without a break.
    let mut smaller_from = vec![None; workloads.len()];
    for size in SIZES {
        let mut cells = row![count(size)];
        for (workload, from) in workloads.iter().zip(&mut smaller_from) {
            let entries = workload.entries(size * COLLECTIONS_WEIGHED, options.seed);
            let bytes = in_parallel(SCHEMES, |scheme| {
                let total = growth(options, &entries, |client, entries| {
                    fill(client, scheme, size, entries)
                });
                total as usize / COLLECTIONS_WEIGHED
            });
            cells.push(format!("{} / {}", count(bytes[0]), count(bytes[1])));
            *from = from.or(Some(size)).filter(|_| bytes[1] < bytes[0]);
        }
        table.row(cells);
    }
    let mut cells = row!["**shardhash is smaller from**"];
    cells.extend(smaller_from.iter().map(|from| from.map_or("none of these".to_owned(), count)));
    table.row(cells);
}

fn fill(client: &mut Client, scheme: Scheme, size: usize, entries: &[Entry]) {
    let numbered = || entries.iter().enumerate();
    client
        .load(numbered().map(|(index, entry)| command(scheme, "HSET", index / size, args![entry])));
    let reads =
        numbered().map(|(index, entry)| command(scheme, "HGET", index / size, args![entry.0]));
    let values = entries.iter().map(|entry| Reply::bulk(&entry.1));
    assert!(client.pipeline(reads).into_iter().eq(values), "{scheme:?} lost an entry");
}

fn cpu(options: &Options, report: &mut Report) {
    let entries = Workload::Media.entries(COLLECTIONS_TIMED * SIZE_TIMED, options.seed);
    let numbered: Vec<_> = entries.iter().enumerate().collect();
    let track = Track::new(SCHEMES, || options.server());
    let inserts = track.race(&numbered, |scheme, (index, entry)| {
        command(scheme, "HSET", index / SIZE_TIMED, args![entry])
    });
    let picks = sample(&numbered, SAMPLES, &mut Rng::with_seed(!options.seed));
    let reads = track.race(&picks, |scheme, (index, entry)| {
        command(scheme, "HGET", index / SIZE_TIMED, args![entry.0])
    });

    let mut table = report.table(
        format!(
            "Server CPU, {} collections of {SIZE_TIMED} media entries",
            count(COLLECTIONS_TIMED)
        ),
        &["operation", "plain hashes, ns", "shardhash, ns", "shardhash ÷ plain"],
    );
    let times = [
        ("insert", inserts.map(|timing| timing.mean())),
        ("read", reads.map(|timing| timing.typical())),
    ];
    for (operation, [theirs, ours]) in times {
        table.row(row![
            operation,
            nanoseconds(theirs),
            nanoseconds(ours),
            format!("{:.2}", ours / theirs)
        ]);
    }
}
