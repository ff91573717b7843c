//! The demo and the benchmarks.

fn main() {}
