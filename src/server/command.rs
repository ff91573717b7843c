//! Registering a command, with its key spec, ACL categories and documentation.

use std::ffi::{CString, c_char, c_int};
use std::{mem, ptr, slice};

use redis_module::raw;

use super::context::c_string;
use super::{Ctx, OK, Str, guard};
use crate::error::{Error, Result};

/// A command's function, as the server calls it.
#[derive(Clone, Copy)]
pub struct Handler(raw::RedisModuleCmdFunc);

impl Handler {
    /// Wraps a function that gets the arguments after the command's name, and either replies or
    /// returns an error.
    pub const fn new<F: Fn(&Ctx, &[Str]) -> Result<()> + Copy>(_function: F) -> Self {
        const { assert!(size_of::<F>() == 0, "a handler captures nothing") };
        Self(Some(run::<F>))
    }
}

extern "C" fn run<F: Fn(&Ctx, &[Str]) -> Result<()> + Copy>(
    ctx: *mut raw::RedisModuleCtx,
    argv: *mut *mut raw::RedisModuleString,
    argc: c_int,
) -> c_int {
    // SAFETY: the server passes a live context and `argc` live strings, the name first, and `Str`
    // is one such pointer. `F` has no bytes, and `Handler::new` was given a copy of it.
    let (ctx, arguments, function) = unsafe {
        let arguments = slice::from_raw_parts(argv.add(1).cast::<Str>(), argc as usize - 1);
        (Ctx::from_raw(ctx), arguments, mem::zeroed::<F>())
    };
    if let Err(error) = guard(|| function(&ctx, arguments)).unwrap_or(Err(Error::Panic)) {
        guard(|| ctx.reply_error(&error));
    }
    OK
}

/// What a command does to its key, which is always its first argument. ACLs follow from it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// It has no key, and writes nothing.
    Survey,
    /// It has no key, and is for administrators.
    Admin,
    /// It reads counts or existence only.
    Inspect,
    Read,
    /// It reads counts, and writes only if an option says so. It checks the right to that itself.
    Audit,
    /// It adds data, and leaves what was there.
    Insert,
    /// It may add data, and does not reveal what was there.
    Write,
    /// It may add data, and reveals what was there.
    ReadWrite,
    /// It changes data without adding any, so it runs when memory is full.
    Adjust,
    /// As `Adjust`, and reveals what was there.
    ReadAdjust,
    Delete,
    /// It deletes data and reveals it.
    ReadDelete,
}

impl Access {
    /// The command's flags, its ACL categories, and the flags of its key.
    fn flags(self) -> (&'static str, &'static str, u32) {
        use raw::{
            REDISMODULE_CMD_KEY_ACCESS as ACCESS, REDISMODULE_CMD_KEY_DELETE as DELETE,
            REDISMODULE_CMD_KEY_RO as RO, REDISMODULE_CMD_KEY_RW as RW,
            REDISMODULE_CMD_KEY_UPDATE as UPDATE,
        };
        match self {
            Self::Survey => ("readonly", "read", 0),
            Self::Admin => ("write admin", "write admin dangerous", 0),
            Self::Inspect => ("readonly", "read", RO),
            Self::Audit => ("may-replicate", "write", RO | ACCESS),
            Self::Read => ("readonly", "read", RO | ACCESS),
            Self::Insert => ("write deny-oom", "write", RW | raw::REDISMODULE_CMD_KEY_INSERT),
            Self::Write => ("write deny-oom", "write", RW | UPDATE),
            Self::ReadWrite => ("write deny-oom", "write", RW | ACCESS | UPDATE),
            Self::Adjust => ("write", "write", RW | UPDATE),
            Self::ReadAdjust => ("write", "write", RW | ACCESS | UPDATE),
            Self::Delete => ("write", "write", RW | DELETE),
            Self::ReadDelete => ("write", "write", RW | ACCESS | DELETE),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum ArgumentKind {
    String = raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_STRING,
    Integer = raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_INTEGER,
    Double = raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_DOUBLE,
    Key = raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_KEY,
    Pattern = raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_PATTERN,
    UnixTime = raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_UNIX_TIME,
    Token = raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_PURE_TOKEN,
    OneOf = raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_ONEOF,
    Block = raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_BLOCK,
}

/// An argument as `COMMAND DOCS` describes it.
#[derive(Debug)]
pub struct Argument {
    pub name: String,
    pub kind: ArgumentKind,
    pub token: Option<&'static str>,
    pub optional: bool,
    pub multiple: bool,
    pub parts: Vec<Argument>,
}

pub struct CommandSpec<'a> {
    pub name: &'a str,
    pub handler: Handler,
    /// As in `COMMAND INFO`: it counts the name, and a negative one is a minimum.
    pub arity: i32,
    pub access: Access,
    pub fast: bool,
    /// The ACL category of the command's data type.
    pub category: &'a str,
    pub summary: &'a str,
    pub complexity: &'a str,
    pub since: &'a str,
    pub arguments: &'a [Argument],
}

/// Keeps C strings and arrays alive until the server has copied them.
#[derive(Default)]
struct Arena {
    texts: Vec<CString>,
    lists: Vec<Vec<raw::RedisModuleCommandArg>>,
}

impl Arena {
    fn text(&mut self, text: &str) -> *const c_char {
        self.texts.push_mut(c_string(text)).as_ptr()
    }

    fn list(&mut self, arguments: &[Argument]) -> *mut raw::RedisModuleCommandArg {
        if arguments.is_empty() {
            return ptr::null_mut();
        }
        // SAFETY: all zeroes is a valid argument, and the one that ends a list.
        let blank: raw::RedisModuleCommandArg = unsafe { mem::zeroed() };
        let describe = |argument: &Argument| raw::RedisModuleCommandArg {
            name: self.text(&argument.name),
            type_: argument.kind as u32,
            key_spec_index: if argument.kind == ArgumentKind::Key { 0 } else { -1 },
            token: argument.token.map_or(ptr::null(), |token| self.text(token)),
            flags: (u32::from(argument.optional) * raw::REDISMODULE_CMD_ARG_OPTIONAL
                + u32::from(argument.multiple) * raw::REDISMODULE_CMD_ARG_MULTIPLE)
                as c_int,
            subargs: self.list(&argument.parts),
            ..blank
        };
        let list = arguments.iter().map(describe).chain([blank]).collect();
        self.lists.push_mut(list).as_mut_ptr()
    }
}

impl Ctx {
    pub fn register_command(&self, spec: &CommandSpec) -> bool {
        let mut arena = Arena::default();
        let (flags, categories, key_flags) = spec.access.flags();
        let (flag, speed) = if spec.fast { (" fast", "fast") } else { ("", "slow") };
        let key = c_int::from(key_flags != 0);
        let name = arena.text(&spec.name.to_lowercase());
        let flags = arena.text(&format!("{flags}{flag}"));
        let categories = arena.text(&format!("{categories} {speed} {}", spec.category));

        // SAFETY: all zeroes is a valid key spec, and the one that ends a list.
        let mut key_specs: [raw::RedisModuleCommandKeySpec; 2] = unsafe { mem::zeroed() };
        key_specs[0].flags = key_flags.into();
        key_specs[0].begin_search_type =
            raw::RedisModuleKeySpecBeginSearchType_REDISMODULE_KSPEC_BS_INDEX;
        key_specs[0].bs.index.pos = 1;
        let version = raw::RedisModuleCommandInfoVersion {
            version: 1,
            sizeof_historyentry: size_of::<raw::RedisModuleCommandHistoryEntry>(),
            sizeof_keyspec: size_of::<raw::RedisModuleCommandKeySpec>(),
            sizeof_arg: size_of::<raw::RedisModuleCommandArg>(),
        };
        let info = raw::RedisModuleCommandInfo {
            version: &version,
            summary: arena.text(spec.summary),
            complexity: arena.text(spec.complexity),
            since: arena.text(spec.since),
            history: ptr::null_mut(),
            tips: ptr::null(),
            arity: spec.arity,
            key_specs: if key_flags == 0 { ptr::null_mut() } else { key_specs.as_mut_ptr() },
            args: arena.list(spec.arguments),
        };
        // SAFETY: everything that is pointed to outlives these calls, which copy it.
        unsafe {
            if api!(RedisModule_CreateCommand)(self.raw, name, spec.handler.0, flags, key, key, key)
                != OK
            {
                return false;
            }
            let command = api!(RedisModule_GetCommand)(self.raw, name);
            // Redis 7.0 has no categories for module commands.
            let categorise = raw::RedisModule_SetCommandACLCategories;
            api!(RedisModule_SetCommandInfo)(command, &info) == OK
                && categorise.is_none_or(|categorise| categorise(command, categories) == OK)
        }
    }
}
