//! What the sharded hash promises, checked on a real server. Each module is one promise.

mod bytes;
mod compact;
mod config;
mod data;
mod deletion;
mod inspection;
mod loading;
mod metadata;
mod native;
mod persistence;
mod random;
mod refusal;
mod replication;
mod scan;
