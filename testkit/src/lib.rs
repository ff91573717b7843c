//! The server harness and workloads that the tests, the demo and the benchmarks share.
