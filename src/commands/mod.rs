//! The commands. Each handler parses its arguments, calls a collection, and replies.
//!
//! A handler gets the arguments after the command's name; the server has checked their number
//! against the table. It replies only once nothing can fail any more.

mod arguments;
mod entries;
mod expiry;
mod hash;
mod info;
mod layouts;
mod listing;
mod options;
mod set;
mod sorted_set;
mod syntax;
mod table;
mod values;

pub use table::register;
