//! Bytes per hash entry, against every way of doing without the module.

use testkit::{Scheme, Workload};

use super::LARGE;
use crate::measure::memory::bytes_per_entry;
use crate::options::Options;
use crate::report::{Report, Target, chart, count, row, tenths};
use crate::subject::Kind;

const RATIO: &str = "best peer ÷ shardhash";

fn target(workload: Workload) -> Target {
    let (floor, aim) = match workload {
        Workload::Article | Workload::Longtail => (1.7, 2.0),
        Workload::Media => (1.55, 2.0),
        Workload::Snowflake => (0.88, 1.1),
        Workload::Digest => (1.45, 1.7),
        Workload::Uuid => (1.85, 2.0),
        Workload::Email => (0.92, 1.0),
        Workload::Documents => (0.92, 1.1),
        _ => return Target::NONE,
    };
    Target::at_least(floor).aim(aim)
}

pub fn run(options: &Options, report: &mut Report) {
    let size = options.entries_or(100_000);
    let mut table = report.judged_table(
        format!("Bytes per entry, {} entries", count(size)),
        &["workload", "strings", "one hash", "crc32", "suffix", "shardhash", RATIO],
    );
    let (mut groups, mut best_peers) = (Vec::new(), Vec::new());
    for workload in options.workloads() {
        let peers = weigh(options, workload, size, &Scheme::peers(size));
        let ours = weigh(options, workload, size, &[Scheme::Module])[0];
        let best = (0..peers.len()).min_by(|&a, &b| peers[a].total_cmp(&peers[b]));
        let best = best.expect("a peer");
        let mut cells = row![workload.name()];
        cells.extend(peers.iter().copied().chain([ours]).map(tenths));
        table.judged_row(cells, peers[best] / ours, target(workload));
        if Workload::TARGETS.contains(&workload) {
            groups.push((workload.name(), [peers[0], peers[1], peers[2].min(peers[3]), ours]));
            best_peers.push((workload, best));
        }
    }
    drop(table);

    if options.write && !groups.is_empty() {
        let version = options.server().version();
        let title = format!("Bytes per entry: {} entries on {version}", count(size));
        chart::draw(&title, &groups).expect("a chart in docs/");
    }
    if options.entries.is_none() {
        at_scale(options, report, &best_peers);
    }
}

fn at_scale(options: &Options, report: &mut Report, best_peers: &[(Workload, usize)]) {
    let mut table = report.judged_table(
        "Bytes per entry, larger collections",
        &["workload", "entries", "best peer", "its bytes", "shardhash", RATIO],
    );
    for &(workload, best) in best_peers {
        // The targets for documents were set at 200,000 entries.
        let also = (workload == Workload::Documents).then_some(200_000);
        for size in also.into_iter().chain([LARGE]) {
            let peer = Scheme::peers(size)[best];
            let bytes = weigh(options, workload, size, &[peer, Scheme::Module]);
            let cells =
                row![workload.name(), count(size), peer.name(), tenths(bytes[0]), tenths(bytes[1])];
            table.judged_row(cells, bytes[0] / bytes[1], target(workload));
        }
    }
}

fn weigh(options: &Options, workload: Workload, size: usize, schemes: &[Scheme]) -> Vec<f64> {
    let subjects: Vec<_> = schemes.iter().map(|&scheme| Kind::Hash.stored_by(scheme)).collect();
    bytes_per_entry(options, &subjects, &workload.entries(size, options.seed))
}
