//! What a collection is, and what its commands mean beyond single entries.

pub mod glob;
mod header;
mod kind;
mod sample;
mod sorted_set;
mod unexpired;

pub use header::{Body, FORMAT_VERSION, Header, Secret};
pub use kind::Kind;
pub use sample::Sample;
pub use sorted_set::{Addition, Merged, Native, Ranking, RankingJournal, RankingSample, SortedSet};
pub use unexpired::Unexpired;
