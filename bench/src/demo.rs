//! `make demo`: the same data stored every way, read back, and weighed side by side.

use testkit::{Entry, Scheme, Workload};

use crate::measure::memory::bytes_per_entry;
use crate::options::Options;
use crate::report::{count, mebibytes};
use crate::subject::{Kind, as_scores, integer_set_shards};

const BAR_WIDTH: f64 = 30.0;

pub fn run(options: &Options) {
    let size = options.entries_or(100_000);
    let version = options.server().version();
    println!(
        "Each line is measured on a throwaway {version} server, after reading every entry back."
    );

    let articles = Workload::Article.entries(size, options.seed);
    println!("\nobject:0 to object:{}, each with the value \"val\"", size - 1);
    let ways = [
        ("SET, a string key each", Scheme::Strings),
        ("HSET, one hash", Scheme::OneKey),
        ("HSET, sharded by CRC32", Scheme::crc32(size)),
        ("HSET, sharded by id suffix", Scheme::Suffix),
        ("SHSET", Scheme::Module),
    ];
    compare(options, Kind::Hash, &ways, &articles);

    println!("\nA set of {} consecutive ids", count(size));
    let ways = [
        ("SADD, one set", Scheme::OneKey),
        ("SADD, sharded by CRC32", integer_set_shards(size)),
        ("SSADD", Scheme::Module),
    ];
    compare(options, Kind::Set, &ways, &articles);

    println!("\nA leaderboard of {} ids with scores", count(size));
    let scores: Vec<_> = as_scores(Workload::Media.stream(options.seed)).take(size).collect();
    let ways = [("ZADD, one sorted set", Scheme::OneKey), ("SZADD", Scheme::Module)];
    compare(options, Kind::SortedSet, &ways, &scores);
}

fn compare(options: &Options, kind: Kind, ways: &[(&str, Scheme)], entries: &[Entry]) {
    let subjects: Vec<_> = ways.iter().map(|way| kind.stored_by(way.1)).collect();
    let figures = bytes_per_entry(options, &subjects, entries);
    let largest = figures.iter().copied().fold(0.0, f64::max);
    for ((label, _), bytes) in ways.iter().zip(figures) {
        let total = mebibytes(bytes * entries.len() as f64);
        let bar = "#".repeat((bytes / largest * BAR_WIDTH).ceil() as usize);
        println!("  {label:<27}{total:>6} MiB {bytes:>6.1} bytes each  {bar}");
    }
}
