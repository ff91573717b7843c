//! What the data in a layout takes now, and what it would take in a table.
//!
//! Keys are counted until their share of the keyspace is clear. A sample of the entries goes into
//! a real table in the module's own memory. Neighbouring ids share a block there, so ids are
//! sampled with their neighbours.

use std::collections::VecDeque;

use super::walk::scan_keyspace;
use super::{KeyWalk, Layout, Plain, Purpose, Ration, footprint};
use crate::codec::number::{decimal, parse_signed};
use crate::codec::{Bytes, Id};
use crate::error::Result;
use crate::server::memory::Memory;
use crate::server::{Ctx, HashKey, KeyKind, Right, Rights};
use crate::table::{Auto, CollectionId, Entries, EntriesMut, Item, Limits, Stem, Table, Tag};

const STEP: u64 = 32;
const ENOUGH_KEYS: u64 = 20_000;
const MEASURED_KEYS: u64 = 5_000;
const SAMPLED_ENTRIES: u64 = 30_000;
const SAMPLED_BYTES: usize = 4 << 20;

pub struct Estimate {
    pub entries: u64,
    pub bytes: u64,
    pub auto_bytes: u64,
}

/// Keys, and the entries in them.
#[derive(Default)]
struct Tally {
    keys: u64,
    entries: u64,
}

pub struct Estimator {
    layout: Layout,
    walk: KeyWalk,
    /// Names looked at, and those that there were in all when the walk stopped short.
    looked_at: u64,
    names: Option<u64>,
    counted: Tally,
    measured: Tally,
    measured_bytes: u64,
    /// Keys yet to be sampled, each with its scan cursor.
    pending: VecDeque<(Bytes, u64)>,
    ration: Ration,
    table: Table,
    shards: Memory,
    sampled_bytes: usize,
}

impl Estimator {
    pub fn new(layout: Layout, limits: Limits) -> Self {
        Self {
            layout,
            walk: KeyWalk::default(),
            looked_at: 0,
            names: None,
            counted: Tally::default(),
            measured: Tally::default(),
            measured_bytes: 0,
            pending: VecDeque::new(),
            ration: Ration::default(),
            table: Table::new(limits),
            shards: Memory::default(),
            sampled_bytes: 0,
        }
    }

    /// Does a little of the work, and says whether the estimate is ready.
    pub fn step(&mut self, ctx: &Ctx, rights: &Rights) -> Result<bool> {
        let layout = self.layout.clone();
        let mut plain = Plain::new(ctx, &layout, rights, Purpose::Drain);
        if !self.walk.is_done {
            self.count(&plain)?;
        } else if let Some((key, cursor)) = self.pending.pop_front() {
            self.sample(&mut plain, key, cursor);
        }
        let has_sample = self.table.len() >= SAMPLED_ENTRIES || self.sampled_bytes >= SAMPLED_BYTES;
        Ok(self.walk.is_done && (has_sample || self.pending.is_empty()))
    }

    fn count(&mut self, plain: &Plain) -> Result<()> {
        let (ctx, listed) = (plain.ctx, self.layout.listed_keys());
        let names = if listed.is_some() {
            self.walk.names(ctx, &self.layout, STEP)?
        } else {
            let (names, next) = scan_keyspace(ctx, self.walk.position, STEP, None)?;
            self.walk = KeyWalk { position: next, is_done: next == 0 };
            names
        };
        self.looked_at += names.len() as u64;
        for name in names.into_iter().filter(|name| plain.layout.names(name)) {
            let Ok(Some(key)) = plain.open(&name, Right::Read) else {
                continue;
            };
            let entries = if key.kind() == KeyKind::String { 1 } else { key.len() as u64 };
            drop(key);
            self.counted.add(entries);
            if self.measured.keys < MEASURED_KEYS
                && let Some(bytes) = footprint::of_key(ctx, &name, self.layout.key_kind(), entries)
            {
                self.measured.add(entries);
                self.measured_bytes += bytes;
            }
            if self.counted.keys <= ENOUGH_KEYS {
                self.pending.push_back((name, 0));
            }
        }
        // A cluster scans slot by slot, so the keys that come first say nothing about the rest.
        if !self.walk.is_done
            && self.counted.keys >= ENOUGH_KEYS
            && (listed.is_some() || !ctx.is_cluster())
        {
            self.names = listed.or(ctx.call(c"DBSIZE", &[])?.integer().map(|keys| keys as u64));
            self.walk.is_done = true;
        }
        Ok(())
    }

    /// An entry that cannot be read, as on another node, is left out of the sample.
    fn sample(&mut self, plain: &mut Plain, key: Bytes, cursor: u64) {
        self.ration.start_slice();
        let (found, next) =
            plain.read(&key, cursor, self.ration.start_batch().min(STEP)).unwrap_or_default();
        let found = found.into_iter().take(128).take_while(|one| self.ration.take(one.size()));
        let stem = Stem::new(Tag::of_key(b""), CollectionId::from_digest(&[0; 32]));
        let mut table = Auto::new(&self.shards, &stem, &mut self.table, true);
        for (field, item) in found.filter_map(|one| Some((one.field?, one.item))) {
            for (field, item) in group_led_by(plain, field, item) {
                self.sampled_bytes += field.len() + item.value.len();
                _ = table.put(&field, &item.value, item.deadline);
            }
        }
        if next != 0 {
            self.pending.push_back((key, next));
        }
    }

    pub fn estimate(&self) -> Estimate {
        let scale = |value: u64, to: u64, from: u64| {
            (value as f64 * to as f64 / from.max(1) as f64).round() as u64
        };
        let entries = self.names.map_or(self.counted.entries, |names| {
            scale(self.counted.entries, names, self.looked_at)
        });
        Estimate {
            entries,
            bytes: scale(self.measured_bytes, entries, self.measured.entries),
            auto_bytes: scale(
                footprint::of_shards(&self.shards, self.table.limits),
                entries,
                self.table.len(),
            ),
        }
    }
}

impl Tally {
    fn add(&mut self, entries: u64) {
        self.keys += 1;
        self.entries += entries;
    }
}

/// The entries that would share a block with this one, if it is the first of them. Only a first
/// counts, or full groups would be sampled more often than sparse ones.
fn group_led_by(plain: &mut Plain, field: Bytes, item: Item) -> Vec<(Bytes, Item)> {
    let Some((false, id)) = parse_signed(&field) else {
        return vec![(field, item)];
    };
    let slots = u64::from(Id::SLOTS);
    let mut entry = |id: u64| Some((decimal(id), plain.get(&decimal(id)).ok()??));
    if (id / slots * slots..id).rev().any(|before| entry(before).is_some()) {
        return Vec::new();
    }
    let rest = (id..=id | (slots - 1)).skip(1).filter_map(entry);
    [(field, item)].into_iter().chain(rest).collect()
}
