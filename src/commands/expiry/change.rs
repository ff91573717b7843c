//! A change to the deadlines of entries, and what replicas and the log get for it: absolute
//! deadlines for the fields that changed, or their deletion if the deadline had passed.

use crate::codec::Deadline;
use crate::codec::number::decimal;
use crate::error::Result;
use crate::lifecycle::Effects;
use crate::server::{Ctx, EventClass};
use crate::table::{EntriesMut, Item};

/// The deadline at `time`, or `None` if that has come. On replay, none has.
pub fn deadline_at(ctx: &Ctx, time: u64) -> Option<Deadline> {
    Deadline::new(time).filter(|_| time > ctx.now() || ctx.is_replay())
}

/// One change to the deadlines of several entries.
#[derive(Clone, Copy)]
pub enum Change {
    Persist,
    Expire(Deadline),
    Delete,
}

impl Change {
    pub fn until(ctx: &Ctx, time: u64) -> Self {
        deadline_at(ctx, time).map_or(Self::Delete, Self::Expire)
    }

    /// Says whether there was anything to change.
    pub fn apply(self, hash: &mut dyn EntriesMut, field: &[u8], item: &Item) -> Result<bool> {
        match self {
            Self::Persist if item.deadline.is_none() => return Ok(false),
            Self::Persist => hash.put(field, &item.value, None)?,
            Self::Expire(deadline) => hash.put(field, &item.value, Some(deadline))?,
            Self::Delete => hash.remove(field)?,
        };
        Ok(true)
    }

    pub fn finish(self, changed: &[&[u8]], effects: &mut Effects) {
        if changed.is_empty() {
            return;
        }
        let count = decimal(changed.len());
        let fields = [b"FIELDS", &*count].into_iter().chain(changed.iter().copied());
        let event = match self {
            Self::Persist => {
                effects.replicate_as(c"SHPERSIST", fields);
                c"hpersist"
            }
            Self::Expire(deadline) => {
                effects.replicate_as(
                    c"SHPEXPIREAT",
                    [&*decimal(deadline.get())].into_iter().chain(fields),
                );
                c"hexpire"
            }
            Self::Delete => {
                effects.replicate_as(c"SHDEL", changed);
                c"hdel"
            }
        };
        effects.changed(EventClass::Hash, event);
    }
}
