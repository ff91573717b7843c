//! Sharded sets and sorted sets on a real server, mostly side by side with native ones.

mod arguments;
mod compactness;
mod damage;
mod order;
mod persistence;
mod sampling;
mod scanning;
mod sequences;
mod signals;
mod twins;
mod warmth;
