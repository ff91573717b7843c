//! Entries with deadlines, against `SET EX` and hand-sharded `HSETEX`.

use std::thread::sleep;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use testkit::fastrand::Rng;
use testkit::{OBJECT, Scheme, Workload, args, wait_until};

use super::{LARGE, SAMPLES};
use crate::measure::cpu::{Track, spent};
use crate::measure::latency::{Observation, observe};
use crate::measure::memory::bytes_per_entry;
use crate::measure::sample;
use crate::options::Options;
use crate::report::{ABSENT, Report, Target, count, nanoseconds, row, tenths};
use crate::subject::{Kind, has_command};

const ONE_LIFETIME: Kind = Kind::Expiring { spread: 0 };
const MIXED_LIFETIMES: Kind = Kind::Expiring { spread: 30 * 86_400 };
const IDLE_COLLECTIONS: usize = 100_000;
const IDLE_TIME: Duration = Duration::from_secs(2);

pub fn run(options: &Options, report: &mut Report) {
    let has_hsetex = has_command(&mut options.server().client(), "HSETEX");
    memory(options, report, has_hsetex);
    if has_hsetex {
        cpu(options, report);
    } else {
        report.paragraph("This server has no `HSETEX` to compare CPU with.");
    }
    mass_expiry(options, report);
    idle(options, report);
}

fn memory(options: &Options, report: &mut Report, has_hsetex: bool) {
    let size = options.entries_or(200_000);
    let mut table = report.judged_table(
        format!("Bytes per entry with a deadline, {} entries", count(size)),
        &["workload", "lifetimes", "SET EX", "HSETEX by hand", "shardhash"],
    );
    let rows = [
        (Workload::Media, "an hour", ONE_LIFETIME, Target::at_most(20.0).aim(12.0)),
        (Workload::Media, "up to 30 days", MIXED_LIFETIMES, Target::NONE),
        (Workload::Uuid, "an hour", ONE_LIFETIME, Target::NONE),
    ];
    for (workload, lifetimes, kind, target) in rows.into_iter().filter(|row| options.wants(row.0)) {
        let schemes = [Scheme::Module, Scheme::Strings].into_iter();
        let schemes = schemes.chain(has_hsetex.then_some(Scheme::crc32(size)));
        let subjects: Vec<_> = schemes.map(|scheme| kind.stored_by(scheme)).collect();
        let bytes = bytes_per_entry(options, &subjects, &workload.entries(size, options.seed));
        let by_hand = bytes.get(2).map_or(ABSENT.to_owned(), |&bytes| tenths(bytes));
        table.judged_row(
            row![workload.name(), lifetimes, tenths(bytes[1]), by_hand],
            bytes[0],
            target,
        );
    }
}

fn cpu(options: &Options, report: &mut Report) {
    let size = options.entries_or(LARGE / 2);
    let mut table = report.judged_table(
        format!("Server CPU per entry with a deadline, {} entries", count(size)),
        &[
            "workload",
            "operation",
            "strings, ns",
            "by hand, ns",
            "shardhash, ns",
            "shardhash ÷ by hand",
        ],
    );
    for workload in
        options.workloads().filter(|one| [Workload::Media, Workload::Uuid].contains(one))
    {
        let entries = workload.entries(size, options.seed);
        let picks = sample(&entries, SAMPLES, &mut Rng::with_seed(!options.seed));
        let schemes = [Scheme::Strings, Scheme::crc32(size), Scheme::Module];
        let track =
            Track::new(schemes.map(|scheme| ONE_LIFETIME.stored_by(scheme)), || options.server());
        let inserts = track.race(&entries, |subject, entry| subject.write(entry));
        let reads = track.race(&picks, |subject, entry| subject.read(entry));
        let updates = track.race(&picks, |subject, entry| subject.write(entry));
        for (operation, times) in [
            ("SHSETEX, new", inserts.map(|timing| timing.mean())),
            ("SHSETEX, existing", updates.map(|timing| timing.typical())),
            ("SHGET", reads.map(|timing| timing.typical())),
        ] {
            let mut cells = row![workload.name(), operation];
            cells.extend(times.map(nanoseconds));
            table.judged_row(cells, times[2] / times[1], Target::NONE.aim(1.3));
        }
    }
}

fn mass_expiry(options: &Options, report: &mut Report) {
    let size = options.entries_or(LARGE);
    let entries = Workload::Media.entries(size, options.seed);
    let server = options.server();
    let mut client = server.client();

    // The deadline must lie beyond the end of loading; a slow machine gets a second, longer try.
    let mut lead = Duration::from_micros(2 * size as u64);
    let deadline = loop {
        let deadline = SystemTime::now() + lead;
        let at = deadline.duration_since(UNIX_EPOCH).expect("a sane clock").as_millis();
        let write =
            |batch: &[_]| args!["SHSETEX", OBJECT, "PXAT", at, "FIELDS", batch.len(), batch];
        client.load(entries.chunks(100).map(write));
        if SystemTime::now() < deadline {
            break deadline;
        }
        lead *= 2;
    };
    sleep(deadline.duration_since(SystemTime::now()).unwrap_or_default());
    let observation = observe(&server, || {
        wait_until("every entry is reclaimed", || client.call("DBSIZE").int() == 0);
    });

    let mut table = report.judged_table(
        format!("{} entries that expire together, as a second client sees it", count(size)),
        &[&["workload"], &Observation::COLUMNS[1..], &["seconds until all are gone"]].concat(),
    );
    let cells = [row!["media"], observation.cells()[1..].to_vec()].concat();
    table.judged_row(cells, observation.duration.as_secs_f64(), Target::at_most(30.0));
}

fn idle(options: &Options, report: &mut Report) {
    let server = options.server();
    let mut client = server.client();
    let share = |client: &mut _| spent(client, |_| sleep(IDLE_TIME)) / IDLE_TIME.as_nanos() as f64;
    let empty = share(&mut client);
    let collections = 0..IDLE_COLLECTIONS;
    client.load(
        collections.map(|key| args!["SHSETEX", key, "EX", 3600, "FIELDS", 1, "field", "value"]),
    );
    let full = share(&mut client);
    report.paragraph(format!(
        "An idle server uses {:.2}% of a core when empty, and {:.2}% with {} collections whose \
         deadlines are not due.",
        empty * 100.0,
        full * 100.0,
        count(IDLE_COLLECTIONS),
    ));
}
