//! The one way to open a collection, and the one way to finish a write.

use std::ffi::CStr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use arrayvec::ArrayVec;
use try_lock::Locked;

use super::{Collection, cluster, departures, registry, settings, steps};
use crate::codec::Batch;
use crate::collections::{Body, Header, Kind, Secret};
use crate::error::{Error, Result};
use crate::server::{Ctx, EventClass, KeyKind, Mode, Place, Store, Str};
use crate::table::{RESERVED_PREFIX, Tag};

/// What a write did, for the server to pass on.
#[derive(Default)]
pub struct Effects {
    is_changed: bool,
    /// Entries have moved, which no client can tell.
    is_rearranged: bool,
    /// The write has replicated its own effects.
    is_replicated: bool,
    events: ArrayVec<(EventClass, &'static CStr), 2>,
    /// What to replicate in place of the running command; the key is left out.
    substitute: Option<(&'static CStr, Batch)>,
}

impl Effects {
    pub fn is_changed(&self) -> bool {
        self.is_changed || self.is_rearranged
    }

    /// The header has changed and its entries have not, so nothing is signalled.
    pub fn rearranged(&mut self) {
        self.is_rearranged = true;
    }

    /// As `rearranged`, for a change that `replicate_as` has described.
    pub fn unnoticed(&mut self) {
        (self.is_changed, self.is_rearranged) = (false, self.is_changed());
    }

    /// The header has changed, and replicas have been told how.
    pub fn replicated(&mut self) {
        (self.is_rearranged, self.is_replicated) = (true, true);
    }

    /// The collection has changed, and subscribers hear of it as `event`.
    #[inline]
    pub fn changed(&mut self, class: EventClass, event: &'static CStr) {
        self.is_changed = true;
        self.announce(class, event);
    }

    /// The collection has changed, in no way that subscribers hear of.
    pub fn changed_quietly(&mut self) {
        self.is_changed = true;
    }

    /// Subscribers hear of `event`, which by itself changed nothing.
    #[inline]
    pub fn announce(&mut self, class: EventClass, event: &'static CStr) {
        self.events.push((class, event));
    }

    /// The collection has changed as `command key arguments…` changes it. That goes to replicas,
    /// where the running command would depend on time, chance or floats.
    pub fn replicate_as<A: AsRef<[u8]>>(
        &mut self,
        command: &'static CStr,
        arguments: impl IntoIterator<Item = A>,
    ) {
        let mut batch = Batch::default();
        arguments.into_iter().for_each(|argument| batch.push(argument.as_ref()));
        self.is_changed = true;
        self.substitute = Some((command, batch));
    }
}

/// The collection under `key`, with its shards in this database and slot.
#[inline]
pub(super) fn open(ctx: &Ctx, key: &Str, mode: Mode) -> Result<Option<Arc<Collection>>> {
    let handle = ctx.open(key, mode);
    let Some(collection) = handle.value::<Collection>() else {
        return if handle.kind() == KeyKind::Absent { Ok(None) } else { Err(Error::WrongType) };
    };
    if !collection.is_placed.load(Relaxed) {
        departures::arrive(ctx, &collection, Place { db: ctx.db(), name: key })?;
    }
    Ok(Some(collection))
}

/// Runs `look` on the header under `key`, or on `None` if there is no such key.
#[inline]
pub fn inspect<R>(
    ctx: &Ctx,
    key: &Str,
    look: impl FnOnce(Option<&mut Header>) -> Result<R>,
) -> Result<R> {
    let Some(collection) = open(ctx, key, Mode::Read)? else {
        return look(None);
    };
    let mut header = collection.header()?;
    look(Some(&mut header)).map_err(|error| cluster::explain(ctx, &header.stem, error))
}

/// Runs `change` on the header under `key`, then replicates, signals and notifies as its effects
/// say, and removes the key if it is left empty.
///
/// Where there is no such key, `change` gets `None`, or with `create` a new header of that kind,
/// which becomes the key only if it is filled.
#[inline]
pub fn modify<R>(
    ctx: &Ctx,
    key: &Str,
    create: Option<Kind>,
    change: impl FnOnce(Option<&mut Header>, &mut Effects) -> Result<R>,
) -> Result<R> {
    let mut effects = Effects::default();
    let (collection, blank) = match (open(ctx, key, Mode::Write)?, create) {
        (Some(collection), _) => (collection, None),
        (None, Some(kind)) => {
            new_collection(ctx, key, kind).map(|(collection, blank)| (collection, Some(blank)))?
        }
        (None, None) => return change(None, &mut effects),
    };
    let mut header = collection.header()?;
    let result = change_header(ctx, key, &mut header, |header| change(Some(header), &mut effects))?;
    let outlook = Outlook::of(header);
    if let Some(blank) = blank {
        effects.is_changed &= !outlook.is_empty;
        if effects.is_changed {
            steps::replicate_put(ctx, key, &blank);
            install(ctx, key, &collection)?;
        }
    }
    finish(ctx, key, &collection, outlook, &effects);
    Ok(result)
}

/// As `modify`, for background work on a known collection. It is no use of the key, for eviction.
pub(super) fn tend<R>(
    ctx: &Ctx,
    key: &Str,
    collection: &Collection,
    change: impl FnOnce(&mut Header, &mut Effects) -> Result<R>,
) -> Result<Option<R>> {
    let Some(collection) =
        open(ctx, key, Mode::Tend)?.filter(|found| found.serial == collection.serial)
    else {
        return Ok(None);
    };
    let mut effects = Effects::default();
    let mut header = collection.header()?;
    let result = change(&mut header, &mut effects)?;
    finish(ctx, key, &collection, Outlook::of(header), &effects);
    Ok(Some(result))
}

/// An empty header with a new identity, for `key`.
pub(super) fn new_header(ctx: &Ctx, key: &[u8], kind: Kind) -> Result<Header> {
    if key.starts_with(RESERVED_PREFIX) {
        return Err(Error::ReservedName);
    }
    Ok(Header::new(
        Secret(ctx.random_bytes()),
        Tag::of_key(key),
        Body::new(kind, settings::limits(ctx)),
    ))
}

/// A collection that is no key yet, and the stored form that it has while it is empty.
#[cold]
fn new_collection(ctx: &Ctx, key: &[u8], kind: Kind) -> Result<(Arc<Collection>, Vec<u8>)> {
    let header = new_header(ctx, key, kind)?;
    let blank = header.to_bytes();
    Ok((Collection::new(header, !ctx.is_primary() && !ctx.is_replay()), blank))
}

#[inline]
fn change_header<R>(
    ctx: &Ctx,
    key: &Str,
    header: &mut Header,
    change: impl FnOnce(&mut Header) -> Result<R>,
) -> Result<R> {
    // Most writes have nothing to decide, and need not ask whether they may.
    let is_current = header.body.table().is_some_and(|table| settings::are_current(table.limits));
    if (ctx.is_cluster() || !is_current) && !ctx.is_replay() {
        cluster::check_writable(ctx, &header.stem)?;
        let limits = settings::limits(ctx);
        if let Some(table) = header.body.table_mut().filter(|table| table.limits != limits) {
            table.limits = limits;
            steps::replicate_limits(ctx, key, limits);
        }
    }
    change(header).map_err(|error| cluster::explain(ctx, &header.stem, error))
}

/// Makes `collection` the value of `key`.
pub(super) fn install(ctx: &Ctx, key: &Str, collection: &Arc<Collection>) -> Result<()> {
    ctx.open(key, Mode::Write).set_value(Arc::clone(collection));
    departures::arrive(ctx, collection, Place { db: ctx.db(), name: key })
}

/// What a write has left of a collection.
#[derive(Clone, Copy)]
struct Outlook {
    is_empty: bool,
    due: Option<u64>,
}

impl Outlook {
    /// Lets go of the header, which the server's callbacks may ask for from here on.
    #[inline(always)]
    fn of(header: Locked<Header>) -> Self {
        Self { is_empty: header.is_empty(), due: header.due() }
    }
}

#[inline(always)]
fn finish(ctx: &Ctx, key: &Str, collection: &Collection, outlook: Outlook, effects: &Effects) {
    let Outlook { is_empty, due } = outlook;
    if effects.is_changed() {
        match &effects.substitute {
            _ if effects.is_replicated => {}
            Some((command, arguments)) => {
                ctx.replicate(command, std::iter::once(&**key).chain(arguments.iter()))
            }
            None => ctx.replicate_verbatim(),
        }
        if is_empty {
            ctx.delete(key);
        } else if collection.earlier_turn(due).is_some() {
            registry::lock().schedule(collection, due);
        }
        if effects.is_changed || is_empty {
            ctx.signal(key);
        }
    }
    for (class, event) in &effects.events {
        ctx.notify(*class, event, key);
    }
    if is_empty && !effects.events.is_empty() {
        ctx.notify(EventClass::Generic, c"del", key);
    }
}
