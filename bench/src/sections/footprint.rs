//! What a collection costs beyond `used_memory`: resident memory, disk, load time and replication.

use std::fs;
use std::thread::sleep;
use std::time::Duration;

use testkit::fastrand::Rng;
use testkit::{Entry, Scheme, Server, Workload};

use super::LARGE;
use crate::measure::{in_parallel, memory};
use crate::options::Options;
use crate::report::{Report, count, mebibytes, row, tenths};
use crate::subject::{Kind, Subject};

/// Each round of churn replaces half of the entries.
const CHURN_ROUNDS: usize = 3;

/// The server samples its RSS ten times a second.
const RSS_DELAY: Duration = Duration::from_millis(300);

pub fn run(options: &Options, report: &mut Report) {
    let size = options.entries_or(LARGE / 2);
    let mut table = report.table(
        format!(
            "{} entries, after {CHURN_ROUNDS} rounds that each replace a random half",
            count(size)
        ),
        &[
            "workload",
            "stored as",
            "used_memory, MiB",
            "RSS, MiB",
            "RDB, MiB",
            "load, ms",
            "replicated bytes per insert",
        ],
    );
    for workload in
        options.workloads().filter(|one| [Workload::Media, Workload::Uuid].contains(one))
    {
        let entries = workload.entries(size + CHURN_ROUNDS * (size / 2), options.seed);
        let schemes = [Scheme::Strings, Scheme::OneKey, Scheme::crc32(size), Scheme::Module];
        let churned = in_parallel(schemes, |scheme| {
            churn(options, Kind::Hash.stored_by(scheme), &entries, size)
        });
        for (scheme, mut churned) in schemes.into_iter().zip(churned) {
            let (rdb_bytes, load_seconds) = save_and_load(&mut churned.server);
            table.row(row![
                workload.name(),
                scheme.name(),
                mebibytes(churned.used),
                mebibytes(churned.resident),
                mebibytes(rdb_bytes),
                format!("{:.0}", load_seconds * 1e3),
                tenths(churned.replicated / size as f64),
            ]);
        }
    }
}

/// A server after churn. The figures are bytes, less those of the empty server.
struct Churned {
    server: Server,
    used: f64,
    resident: f64,
    replicated: f64,
}

fn churn(options: &Options, subject: Subject, entries: &[Entry], size: usize) -> Churned {
    // A primary that has had a replica goes on counting its stream; the backlog is kept tiny.
    let server = options.builder().config("repl-backlog-size 16kb").start();
    drop(server.replica());
    let (used_before, resident_before) = (memory::used(&server), resident(&server));

    let mut client = server.client();
    let (first, later) = entries.split_at(size);
    let offset = client.info_int("replication", "master_repl_offset");
    client.load(first.iter().map(|entry| subject.write(entry)));
    let replicated = client.info_int("replication", "master_repl_offset") - offset;

    let mut rng = Rng::with_seed(!options.seed);
    let mut live = first.to_vec();
    for newcomers in later.chunks(size / 2) {
        rng.shuffle(&mut live);
        client.load(live.drain(size - newcomers.len()..).map(|entry| subject.remove(&entry)));
        client.load(newcomers.iter().map(|entry| subject.write(entry)));
        live.extend_from_slice(newcomers);
    }
    subject.verify(&mut client, &live);
    drop(client);
    Churned {
        used: memory::used(&server) - used_before,
        resident: resident(&server) - resident_before,
        replicated: replicated as f64,
        server,
    }
}

/// RSS without the free pages that the allocator would return by itself within seconds.
fn resident(server: &Server) -> f64 {
    let mut client = server.client();
    client.run("MEMORY PURGE").success();
    sleep(RSS_DELAY);
    client.info_int("memory", "used_memory_rss") as f64
}

/// The size of the RDB, and the seconds that a restart takes to load it.
fn save_and_load(server: &mut Server) -> (f64, f64) {
    server.client().call("SAVE").success();
    let bytes = fs::metadata(server.dir().join("dump.rdb")).expect("an RDB").len();
    server.restart();
    let log = server.log();
    let (_, rest) = log.rsplit_once("DB loaded from disk: ").expect("a load time in the log");
    let seconds = rest.split(' ').next().and_then(|seconds| seconds.parse().ok());
    (bytes as f64, seconds.expect("a load time in the log"))
}
