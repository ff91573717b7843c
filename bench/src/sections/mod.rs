//! The benchmarks, one file a section.

mod bulk;
mod cpu;
mod expiry;
mod footprint;
mod latency;
mod matrix;
mod memory;
mod migration;
mod sets;
mod small;

use crate::options::Options;
use crate::report::Report;

/// The size at which CPU, latency and footprint are measured.
const LARGE: usize = 1_000_000;

/// Random reads or updates in one measurement.
const SAMPLES: usize = 150_000;

pub struct Section {
    pub name: &'static str,
    pub summary: &'static str,
    pub run: fn(&Options, &mut Report),
}

const fn section(
    name: &'static str,
    summary: &'static str,
    run: fn(&Options, &mut Report),
) -> Section {
    Section { name, summary, run }
}

pub static SECTIONS: [Section; 11] = [
    section("memory", "bytes per hash entry against each peer, and the chart", memory::run),
    section("small", "many small collections, and where a plain hash is smaller", small::run),
    section("cpu", "insert, read, update and SHMGET against CRC32 sharding and Lua", cpu::run),
    section("bulk", "SHSET of 100 neighbours and a full SHSCAN", bulk::run),
    section("expiry", "entries with deadlines: memory, CPU and a mass expiry", expiry::run),
    section("sets", "memory and CPU of sets", sets::run_sets),
    section("sorted-sets", "memory and CPU of sorted sets", sets::run_sorted_sets),
    section("latency", "DEL, SHCHECK and growth, as a second client sees them", latency::run),
    section("migration", "views, and moving string keys into a collection", migration::run),
    section("footprint", "RSS after churn, RDB size, load time, replication bytes", footprint::run),
    section("matrix", "every command at three sizes, in six modes", matrix::run),
];
