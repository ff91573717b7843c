//! Commands that handle many entries at once, against pipelined hand sharding.

use testkit::{Client, OBJECT, Scheme, Workload, args, cmd};

use super::{LARGE, SAMPLES};
use crate::measure::cpu::{Script, race, spent};
use crate::measure::median;
use crate::options::Options;
use crate::report::{Report, Target, count, nanoseconds, row};

const ENTRIES_PER_COMMAND: usize = 100;
const SCAN_COUNT: usize = 1000;
const SCANS: usize = 3;
const TARGET: Target = Target::NONE.aim(0.5);

pub fn run(options: &Options, report: &mut Report) {
    let size = options.entries_or(LARGE);
    let by_hand = Scheme::crc32(size);
    let (peer_server, our_server) = (options.server(), options.server());
    let mut table = report.judged_table(
        format!("Server CPU per entry, media, {} entries", count(size)),
        &["operation", "by hand, pipelined", "by hand, ns", "shardhash, ns", "shardhash ÷ by hand"],
    );
    let mut record = |operation: &str, peer: &str, theirs: f64, ours: f64| {
        let cells = row![operation, peer, nanoseconds(theirs), nanoseconds(ours)];
        table.judged_row(cells, ours / theirs, TARGET);
    };

    // Another seed gives the same ids other values.
    for (operation, seed) in [
        ("SHSET of 100 new neighbours", options.seed),
        ("SHSET of 100 existing neighbours", !options.seed),
    ] {
        let entries = Workload::Media.entries(size, seed);
        let singles = entries.iter().map(|(field, value)| by_hand.set(field, value));
        let batches =
            entries.chunks(ENTRIES_PER_COMMAND).map(|batch| args!["SHSET", OBJECT, batch]);
        let [theirs, ours] = race([
            (&peer_server, Script::pipelined(singles)),
            (&our_server, Script::pipelined(batches)),
        ]);
        record(operation, "HSET", theirs.mean(), ours.mean() / ENTRIES_PER_COMMAND as f64);
    }

    let (mut peer, mut module) = (peer_server.client(), our_server.client());
    let shards = peer.keys("*").into_iter();
    let scans =
        Script::pipelined(shards.map(|shard| args!["HSCAN", shard, 0, "COUNT", SCAN_COUNT]));
    let (theirs, ours) = (0..SCANS)
        .map(|_| {
            let theirs = spent(&mut peer, |client| scans.play(client));
            let ours = spent(&mut module, |client| assert_eq!(scan_all(client), size));
            (theirs / size as f64, ours / size as f64)
        })
        .unzip();
    let (operation, ours) = ("full SHSCAN, COUNT 1000", median(ours));
    record(operation, "HSCAN of each shard", median(theirs), ours);

    let entries = Workload::Media.stream(options.seed).take(size.min(SAMPLES));
    let gets = Script::pipelined(entries.map(|(field, _)| by_hand.get(&field)));
    let [gets] = race([(&peer_server, gets)]);
    record(operation, "HGET of each field", gets.typical(), ours);
}

/// The number of entries that a whole scan returns.
fn scan_all(client: &mut Client) -> usize {
    let (mut cursor, mut found) = ("0".to_owned(), 0);
    loop {
        let reply = cmd!(client, "SHSCAN", OBJECT, cursor, "COUNT", SCAN_COUNT);
        cursor = reply.items()[0].text();
        found += reply.items()[1].items().len() / 2;
        if cursor == "0" {
            return found;
        }
    }
}
