//! Every header in this process by its id: where it is, and when it has work due.
//!
//! The server frees values on other threads too, hence the lock. Nothing calls the server while
//! holding it, and a forked child never takes it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::collection::{Collection, Serial};
use crate::codec::Bytes;
use crate::collections::{Header, Kind};
use crate::server::{Db, Place};
use crate::table::{CollectionId, Stem};

#[derive(Clone)]
pub struct Record {
    pub collection: Arc<Collection>,
    /// The database of its shards. A replica does not learn it after `RENAME` or `MOVE`.
    pub home: Option<Db>,
    /// Unknown after `RENAME`, until a command or a search meets the header.
    pub name: Option<Box<[u8]>>,
}

/// A header that has left its key, and whose shards have yet to follow.
pub struct Departure {
    pub collection: Arc<Collection>,
    /// The database of its shards.
    pub home: Db,
    /// The key that it left last.
    pub db: Db,
    pub name: Box<[u8]>,
    /// It went to another server, from which it may come back.
    pub is_migrated: bool,
    /// It left in a primary's transaction, which may replicate even if it has paused writes.
    pub is_in_transaction: bool,
}

/// A move of shards that replicas have got, and this server has yet to make.
pub struct Move {
    pub owner: CollectionId,
    pub names: Vec<Bytes>,
    pub from: Db,
    pub to: Db,
}

pub struct Registry {
    records: BTreeMap<Serial, Record>,
    tombstones: usize,
    pub departures: BTreeMap<Serial, Departure>,
    pub moves: Vec<Move>,
    /// The sorted sets that are migrating from or to a plain key.
    tied: BTreeSet<CollectionId>,
    schedule: BTreeSet<(u64, Serial)>,
    /// Headers with work due that must be searched for first.
    pub wanted: BTreeSet<Serial>,
    /// The header that the server has just read from an RDB file or a payload.
    pub last_loaded: Option<Serial>,
}

pub fn lock() -> MutexGuard<'static, Registry> {
    static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
        records: BTreeMap::new(),
        tombstones: 0,
        departures: BTreeMap::new(),
        moves: Vec::new(),
        tied: BTreeSet::new(),
        schedule: BTreeSet::new(),
        wanted: BTreeSet::new(),
        last_loaded: None,
    });
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

fn serials(id: CollectionId) -> RangeInclusive<Serial> {
    (id, [0; _])..=(id, [u8::MAX; _])
}

impl Registry {
    /// Records where a header and its shards are, and when it has work due.
    pub fn place(&mut self, collection: &Arc<Collection>, place: Place, header: &Header) {
        let record = Record {
            collection: Arc::clone(collection),
            home: Some(place.db),
            name: Some(place.name.into()),
        };
        if self.records.insert(collection.serial, record).is_none() {
            self.tombstones += usize::from(collection.is_tombstone);
        }
        self.wanted.remove(&collection.serial);
        self.schedule(collection, header.due());
        if !collection.is_tombstone {
            self.note_link(header);
        }
    }

    /// Call it whenever the link of a sorted set may have changed.
    pub fn note_link(&mut self, header: &Header) {
        let is_tied = header.link.as_ref().is_some_and(|link| link.is_tied());
        if is_tied && header.kind() == Some(Kind::SortedSet) {
            self.tied.insert(header.stem.id());
        } else {
            self.tied.remove(&header.stem.id());
        }
    }

    /// The sorted set that is migrating from or to this plain key.
    pub fn sorted_set_tied_to(&self, db: Db, name: &[u8]) -> Option<Stem> {
        self.tied.iter().find_map(|&id| {
            let record = self.find(id)?;
            let header = record.collection.header().ok()?;
            let link = header.link.as_ref()?;
            (link.db == db && link.layout()?.only_key() == Some(name)).then_some(header.stem)
        })
    }

    pub fn remove(&mut self, serial: Serial) -> Option<Record> {
        let record = self.records.remove(&serial)?;
        self.tombstones -= usize::from(record.collection.is_tombstone);
        self.wanted.remove(&serial);
        if !self.is_live(serial.0) {
            self.tied.remove(&serial.0);
        }
        self.unschedule(&record.collection);
        Some(record)
    }

    pub fn get_mut(&mut self, serial: Serial) -> Option<&mut Record> {
        self.records.get_mut(&serial)
    }

    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.records.values()
    }

    /// The newest header with this id, or else the newest tombstone.
    pub fn find(&self, id: CollectionId) -> Option<Record> {
        let records = self.records.range(serials(id)).map(|(_, record)| record);
        records.max_by_key(|record| !record.collection.is_tombstone).cloned()
    }

    /// Whether some header owns the shards of this id, or is about to free them.
    pub fn is_claimed(&self, id: CollectionId) -> bool {
        self.records.range(serials(id)).next().is_some()
            || self.departures.range(serials(id)).any(|(_, departure)| !departure.is_migrated)
    }

    /// As `is_claimed`, for shards that lie in `db`.
    pub fn is_claimed_in(&self, id: CollectionId, db: Db) -> bool {
        let mut records = self.records.range(serials(id));
        records.any(|(_, record)| record.home.is_none_or(|home| home == db))
            || self.departures.range(serials(id)).next().is_some()
    }

    /// Whether a header that is no tombstone has this id.
    pub fn is_live(&self, id: CollectionId) -> bool {
        let mut records = self.records.range(serials(id));
        records.any(|(_, record)| !record.collection.is_tombstone)
    }

    /// Takes the headers that a whole search has not met off the wanted list, until `turn`.
    pub fn defer_wanted(&mut self, turn: u64) {
        for serial in std::mem::take(&mut self.wanted) {
            if let Some(record) = self.records.get(&serial).cloned() {
                self.postpone(&record.collection, Some(turn), turn);
            }
        }
    }

    /// Brings a header's turn forward to `due`.
    pub fn schedule(&mut self, collection: &Collection, due: Option<u64>) {
        if let Some(due) = collection.earlier_turn(due)
            && self.records.contains_key(&collection.serial)
        {
            self.unschedule(collection);
            collection.scheduled.store(due, Relaxed);
            self.schedule.insert((due, collection.serial));
        }
    }

    /// Ends a header's turn. Its next comes when it is `due`, but not before `earliest`.
    pub fn postpone(&mut self, collection: &Collection, due: Option<u64>, earliest: u64) {
        self.unschedule(collection);
        collection.resting_until.store(earliest, Relaxed);
        self.schedule(collection, due);
    }

    pub fn unschedule(&mut self, collection: &Collection) {
        self.schedule.remove(&(collection.scheduled.swap(u64::MAX, Relaxed), collection.serial));
    }

    /// The header whose turn it is. It stays in the schedule.
    pub fn next_due(&self, now: u64) -> Option<Record> {
        let (_, serial) = self.schedule.first().filter(|(due, _)| *due <= now)?;
        self.records.get(serial).cloned()
    }

    /// Forgets the headers of a database that is being flushed, or of all.
    pub fn flush(&mut self, db: Option<Db>) {
        let is_hit = |home| db.is_none() || db == home;
        let hit = self.records.iter().filter(|(_, record)| is_hit(record.home));
        for serial in hit.map(|(serial, _)| *serial).collect::<Vec<_>>() {
            self.remove(serial);
        }
        self.departures.retain(|_, departure| !is_hit(Some(departure.home)));
    }

    /// Follows `SWAPDB`.
    pub fn swap(&mut self, first: Db, second: Db) {
        let swap = |db: &mut Db| {
            if [first, second].contains(db) {
                *db = if *db == first { second } else { first };
            }
        };
        for record in self.records.values_mut() {
            record.home.iter_mut().for_each(swap);
            if let Ok(mut header) = record.collection.header()
                && let Some(link) = header.link.as_mut().filter(|link| link.is_tied())
            {
                swap(&mut link.db);
            }
        }
        let departures =
            self.departures.values_mut().flat_map(|left| [&mut left.home, &mut left.db]);
        let moves = self.moves.iter_mut().flat_map(|late| [&mut late.from, &mut late.to]);
        departures.chain(moves).for_each(swap);
    }

    pub fn collections(&self) -> u64 {
        (self.records.len() - self.tombstones) as u64
    }

    pub fn pending_deletions(&self) -> u64 {
        self.tombstones as u64
    }
}
