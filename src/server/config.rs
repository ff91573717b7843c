//! Module configs: numbers that redis.conf and `CONFIG SET` can change.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ops::RangeInclusive;
use std::ptr;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use redis_module::raw;

use super::{Ctx, OK};

pub struct Setting {
    name: &'static CStr,
    range: RangeInclusive<u32>,
    /// Whether units such as `2kb` are accepted.
    is_bytes: bool,
    value: AtomicU32,
}

impl Setting {
    pub const fn count(name: &'static CStr, default: u32, range: RangeInclusive<u32>) -> Self {
        Self { name, range, is_bytes: false, value: AtomicU32::new(default) }
    }

    pub const fn bytes(name: &'static CStr, default: u32, range: RangeInclusive<u32>) -> Self {
        Self { is_bytes: true, ..Self::count(name, default, range) }
    }

    pub fn get(&self) -> u32 {
        self.value.load(Relaxed)
    }
}

extern "C" fn get(_name: *const c_char, setting: *mut c_void) -> i64 {
    // SAFETY: `setting` is the static that was registered.
    unsafe { &*setting.cast::<Setting>() }.get().into()
}

extern "C" fn set(
    _name: *const c_char,
    value: i64,
    setting: *mut c_void,
    _error: *mut *mut raw::RedisModuleString,
) -> c_int {
    // SAFETY: `setting` is the static that was registered. The server has checked the range.
    unsafe { &*setting.cast::<Setting>() }.value.store(value as u32, Relaxed);
    OK
}

impl Ctx {
    /// Registers all of the module's settings, and applies the values of redis.conf.
    pub fn register_settings(&self, settings: &[&'static Setting]) -> bool {
        // SAFETY: each setting is static, and is only reached through shared references.
        let register = |setting: &&'static Setting| unsafe {
            api!(RedisModule_RegisterNumericConfig)(
                self.raw,
                setting.name.as_ptr(),
                setting.get().into(),
                if setting.is_bytes { raw::REDISMODULE_CONFIG_MEMORY } else { 0 },
                (*setting.range.start()).into(),
                (*setting.range.end()).into(),
                Some(get),
                Some(set),
                None,
                ptr::from_ref(*setting).cast_mut().cast(),
            ) == OK
        };
        // SAFETY: see the module's notes.
        settings.iter().all(register) && unsafe { api!(RedisModule_LoadConfigs)(self.raw) == OK }
    }
}
