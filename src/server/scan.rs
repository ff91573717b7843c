//! The server's scans: of one key, and of the keyspace.

use std::ffi::{c_int, c_void};
use std::panic::resume_unwind;

use redis_module::raw;

use super::string::bytes_of;
use super::{Ctx, Db, Key, Str, guard};

/// Visits each field of a hash with its value, or each member of a set.
pub(super) fn for_each(key: &Key, visit: &mut dyn FnMut(&[u8], &[u8])) {
    extern "C" fn each(
        _key: *mut raw::RedisModuleKey,
        field: *mut raw::RedisModuleString,
        value: *mut raw::RedisModuleString,
        visitor: *mut c_void,
    ) {
        // SAFETY: `visitor` is the one passed below. The strings are live for this call, and
        // only a set's members come without a value.
        unsafe {
            let value = if value.is_null() { &[] } else { bytes_of(value) };
            (*visitor.cast::<Visitor>()).visit(bytes_of(field), value);
        }
    }
    let (cursor, mut visitor) = (KeyScan::new(), Visitor::new(visit));
    // SAFETY: the cursor and the visitor outlive the scan; the server accepts a null key.
    while unsafe {
        api!(RedisModule_ScanKey)(key.raw, cursor.0, Some(each), (&raw mut visitor).cast())
    } != 0
    {}
    visitor.finish();
}

/// Carries a closure through the server's scan, and its panic around it.
struct Visitor<'a> {
    visit: &'a mut dyn FnMut(&[u8], &[u8]),
    panicked: bool,
}

impl<'a> Visitor<'a> {
    fn new(visit: &'a mut dyn FnMut(&[u8], &[u8])) -> Self {
        Self { visit, panicked: false }
    }

    fn visit(&mut self, name: &[u8], value: &[u8]) {
        self.panicked = self.panicked || guard(|| (self.visit)(name, value)).is_none();
    }

    fn finish(self) {
        if self.panicked {
            resume_unwind(Box::new("a scan was cut short"));
        }
    }
}

/// A position in a scan of one database, with the guarantee of `SCAN`.
struct KeyScan(*mut raw::RedisModuleScanCursor);

impl KeyScan {
    fn new() -> Self {
        // SAFETY: this only allocates.
        Self(unsafe { api!(RedisModule_ScanCursorCreate)() })
    }

    /// The next few key names of `ctx`'s database, and whether more may follow.
    fn next(&mut self, ctx: &Ctx, visit: &mut dyn FnMut(&[u8])) -> bool {
        extern "C" fn each(
            _ctx: *mut raw::RedisModuleCtx,
            name: *mut raw::RedisModuleString,
            _key: *mut raw::RedisModuleKey,
            visitor: *mut c_void,
        ) {
            // SAFETY: `visitor` is the one passed below, and `name` is live for this call.
            unsafe { (*visitor.cast::<Visitor>()).visit(bytes_of(name), &[]) }
        }
        let mut names_only = |name: &[u8], _: &[u8]| visit(name);
        let mut visitor = Visitor::new(&mut names_only);
        // SAFETY: the cursor and the visitor outlive the call.
        let more = unsafe {
            api!(RedisModule_Scan)(ctx.raw, self.0, Some(each), (&raw mut visitor).cast())
        };
        visitor.finish();
        more != 0
    }
}

impl Drop for KeyScan {
    fn drop(&mut self) {
        // SAFETY: the cursor is freed once.
        unsafe { api!(RedisModule_ScanCursorDestroy)(self.0) }
    }
}

/// A position in a scan of all databases.
#[derive(Default)]
pub struct KeyspaceScan {
    db: c_int,
    within: Option<KeyScan>,
}

impl KeyspaceScan {
    /// Visits the next few keys, each in its database, and says whether more may follow.
    /// `visit` may change the keyspace.
    pub fn next(&mut self, ctx: &Ctx, visit: &mut dyn FnMut(&Ctx, &Str)) -> bool {
        let scan = self.within.get_or_insert_with(KeyScan::new);
        let has_more = ctx.in_db(Db(self.db), |ctx| {
            let mut names = Vec::new();
            let has_more = scan.next(ctx, &mut |name| names.push(Str::new(name)));
            names.iter().for_each(|name| visit(ctx, name));
            has_more
        });
        if has_more == Some(false) {
            (self.db, self.within) = (self.db + 1, None);
        }
        has_more.is_some()
    }
}
