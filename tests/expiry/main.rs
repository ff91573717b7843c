//! What deadlines on single entries promise, checked on a real server. Each module is one promise.

mod arguments;
mod clock;
mod compact;
mod durability;
mod events;
mod hidden;
mod model;
mod native;
mod reclaim;
