//! Lossless packing of fields and values. Everything here is part of the stored format.
//!
//! Decoders take bytes that anyone may have written: they return `None`, and never panic.

pub mod array;
mod batch;
pub mod block;
mod cell;
mod column;
mod field;
mod name;
pub mod number;
pub mod pack;
#[cfg(test)]
pub mod samples;
mod tag;
#[cfg(test)]
mod tests;
pub mod wire;

pub use batch::Batch;
pub use cell::{Cell, Deadline, Value};
pub use field::{Field, Id};
pub use name::{MAX_BUCKET_BITS, Name};

/// Bytes that stay on the stack while they are as short as a compact shard's.
pub type Bytes = smallvec::SmallVec<[u8; 64]>;
