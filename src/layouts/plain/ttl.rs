//! The TTLs of plain keys and their fields, as the deadlines of entries.

use std::ffi::CString;
use std::sync::OnceLock;

use super::Plain;
use crate::codec::Deadline;
use crate::codec::number::decimal;
use crate::error::Result;
use crate::server::{Ctx, Key, KeyKind};

/// What the keys are opened for, which decides the deadlines that their entries show.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// None: no command that reads a view shows one.
    Read,
    /// An entry's own TTL, which a write may have to put back.
    Write,
    /// Its shard's TTL too, which the entry must take along when it moves.
    Drain,
}

pub(super) fn has_field_ttls(ctx: &Ctx) -> bool {
    static ANSWER: OnceLock<bool> = OnceLock::new();
    *ANSWER.get_or_init(|| ctx.has_command(&[b"HPEXPIRETIME", b"k", b"FIELDS", b"1", b"f"]))
}

/// Whether any hash of this database may have fields with TTLs. No quick command tells it of one.
pub fn may_hold_field_ttls(ctx: &Ctx) -> bool {
    let counts_none = || {
        let counts = ctx.info(c"keyspace", &CString::new(format!("db{}", ctx.db().0)).ok()?)?;
        let mut counts = counts.split(',');
        Some(counts.any(|count| ["subexpiry=0", "keys_with_volatile_items=0"].contains(&count)))
    };
    has_field_ttls(ctx) && counts_none() != Some(true)
}

fn deadline_at(time: u64) -> Option<Deadline> {
    Deadline::new(time.clamp(1, Deadline::LAST))
}

impl Plain<'_> {
    /// The TTL of an open key, where it counts as the deadline of its entries.
    pub(super) fn key_deadline(&self, key: &Key) -> Option<Deadline> {
        let counts = match self.layout.key_kind() {
            KeyKind::String => self.purpose != Purpose::Read,
            kind => kind == KeyKind::Hash && self.purpose == Purpose::Drain,
        };
        deadline_at(counts.then(|| key.expiry())??)
    }

    /// Whether entries show their fields' own TTLs.
    #[inline]
    pub(super) fn shows_field_ttls(&self) -> bool {
        self.purpose != Purpose::Read
            && self.layout.key_kind() == KeyKind::Hash
            && has_field_ttls(self.ctx)
    }

    /// Brings the deadlines of these fields of one hash forward to their own TTLs.
    pub(super) fn add_field_ttls(
        &self,
        key: &[u8],
        fields: &mut [(&[u8], &mut Option<Deadline>)],
    ) -> Result<()> {
        let count = decimal(fields.len());
        let names = fields.iter().map(|(name, _)| *name);
        let arguments: Vec<_> = [key, b"FIELDS", &count].into_iter().chain(names).collect();
        let times = self.ctx.call(c"HPEXPIRETIME", &arguments)?;
        for ((_, deadline), time) in fields.iter_mut().zip(times.elements()) {
            // -1 is no TTL; -2 is a field that has just expired.
            let own = time.integer().filter(|&time| time != -1);
            let own = own.and_then(|time| deadline_at(time.max(0) as u64));
            **deadline = Deadline::earlier(**deadline, own);
        }
        Ok(())
    }
}
