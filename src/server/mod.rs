//! The module API behind safe types. All unsafe code is here.
//!
//! Two facts carry most `SAFETY` comments. The API's function pointers are written once, before
//! any other code of the module runs. And a [`Ctx`] exists only on the server's main thread,
//! inside a callback, so whatever takes one may call the API.
#![allow(unsafe_code)]

/// A function of the module API. Every supported server has those that are reached this way.
macro_rules! api {
    ($name:ident) => {
        redis_module::raw::$name.expect(concat!("the server lacks ", stringify!($name)))
    };
}

mod acl;
mod blocked;
mod call;
mod command;
mod config;
mod context;
mod datatype;
mod events;
mod float;
mod key;
mod load;
pub mod memory;
mod prefetch;
mod reply;
mod scan;
mod score;
mod shard;
mod store;
mod string;
mod uses;

pub use acl::{Caller, Right, Rights};
pub use blocked::Blocked;
pub use call::CallReply;
pub use call::Route;
pub use command::{Access, Argument, ArgumentKind, CommandSpec, Handler};
pub use config::Setting;
pub use context::{Ctx, Db, EventClass, log_warning};
pub use datatype::{DataType, Place};
pub use events::Events;
pub use float::FloatFault;
pub use key::{Key, KeyKind, Mode};
pub(crate) use load::entry_point;
pub use load::load;
pub use scan::KeyspaceScan;
pub use score::parse_range_end;
pub use store::{HashKey, ShardKey, Store, StringKey, allocated, string_capacity};
pub use string::Str;

use std::panic::{AssertUnwindSafe, catch_unwind};

const OK: std::ffi::c_int = redis_module::raw::REDISMODULE_OK as _;
const ERR: std::ffi::c_int = redis_module::raw::REDISMODULE_ERR as _;

/// Runs the body of a callback. A panic is logged and goes no further.
fn guard<R>(body: impl FnOnce() -> R) -> Option<R> {
    catch_unwind(AssertUnwindSafe(body))
        .inspect_err(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied());
            log_warning(format_args!("internal error: {}", text.unwrap_or("panic")));
        })
        .ok()
}
