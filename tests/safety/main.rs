//! A collection is as safe as a native key: a right answer or a clear error, and never a wrong
//! answer, a crash, a lost acknowledged write or a leaked shard. Every promise is checked for every
//! kind of collection.

mod kind;
mod leftovers;
mod model;

mod access;
mod copying;
mod crashes;
mod deletion;
mod eviction;
mod faults;
mod generic;
mod migrating;
mod open_slots;
mod pauses;
mod repair;
mod resharding;
mod signals;
mod slots;
