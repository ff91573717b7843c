//! The server harness and workloads that the tests, the demo and the benchmarks share.
//!
//! Everything here panics with an explanation when a server misbehaves, since that is how a test
//! fails. Methods that start with `try_` return the error instead.

mod aof;
mod args;
mod client;
mod cluster;
mod hashes;
mod inspect;
mod manual;
mod midway;
mod port;
mod reply;
mod route;
mod samples;
mod scheme;
mod server;
mod text;
mod twin;
mod wait;
mod workload;

pub use args::{Arg, Args, show};
pub use client::{Client, encode};
pub use cluster::Cluster;
pub use fastrand;
pub use hashes::{Entries, entries_of};
pub use inspect::{Flavour, RESERVED_PREFIX, Version};
pub use manual::{PROMPT, code_blocks};
pub use reply::Reply;
pub use route::Route;
pub use samples::{any_bytes, any_case, garble, lookalikes};
pub use scheme::{OBJECT, Scheme};
pub use server::{Builder, Server, module_path, server_binary};
pub use twin::{Order, Twin};
pub use wait::{PATIENCE, wait_until, wait_until_within};
pub use workload::{Entry, FIRST_MEDIA_ID, Workload};
