//! A key's count of uses, by which the LFU policies evict.

use super::{Ctx, Key, KeyKind};

impl Ctx {
    /// Gives this count to each hash that is opened for writing from now on, as it is closed.
    pub fn pass_on_uses(&self, uses: Option<u8>) {
        self.uses.set(uses);
    }
}

impl Key<'_> {
    /// `None` for an absent key, and under other policies.
    pub fn uses(&self) -> Option<u8> {
        let mut uses = -1;
        if self.kind() != KeyKind::Absent {
            // SAFETY: the key exists, and `uses` is writable.
            unsafe { api!(RedisModule_GetLFU)(self.raw, &mut uses) };
        }
        uses.try_into().ok()
    }

    #[inline]
    pub fn set_uses(&self, uses: Option<u8>) {
        if let Some(uses) = uses.filter(|_| !self.raw.is_null()) {
            // SAFETY: the key is open; the server ignores an empty one.
            unsafe { api!(RedisModule_SetLFU)(self.raw, uses.into()) };
        }
    }
}
