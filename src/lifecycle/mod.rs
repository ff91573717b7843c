//! A collection as a key of the server: opening it, finishing a write, and following it through
//! deletion, renaming, copying, eviction and restarts.
//!
//! The server does not know that a header and its shards belong together. Whatever a primary does
//! to keep them together it also replicates; a replica does nothing of its own accord.

mod access;
mod attach;
mod background;
mod budget;
mod burial;
mod check;
mod claim;
mod cluster;
mod collection;
mod departures;
mod edit;
mod entries;
mod eviction;
mod hooks;
mod jobs;
mod last_save;
mod linked;
mod migration;
mod moves;
mod old_value;
mod orphans;
mod reclaim;
mod registry;
pub mod settings;
mod sorted;
mod steps;
mod transfer;
mod warmth;

pub use access::{Effects, inspect, modify};
pub use attach::attach;
pub use budget::Budget;
pub use check::check;
pub use check::shards::is_loose;
pub use collection::Collection;
pub use entries::{Target, check_kind, read, write};
pub use hooks::Hooks;
pub use jobs::{Job, run_or_start, start};
pub use linked::Opening;
pub use migration::migrate;
pub use orphans::collect_orphans;
pub use sorted::{read_sorted, write_sorted};
pub use steps::apply;
