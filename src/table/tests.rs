//! The table against a plain map, on an in-memory store.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::{Auto, CollectionId, Entries, EntriesMut, Form, Item, Limits, Stem, Table, Tag};
use crate::codec::wire::Reader;
use crate::codec::{Deadline, samples};
use crate::error::Error;
use crate::server::memory::Memory;

type Model = BTreeMap<Vec<u8>, Item>;

struct Fixture {
    memory: Memory,
    stem: Stem,
    table: Table,
    model: Model,
}

fn item(value: &[u8], deadline: Option<Deadline>) -> Item {
    Item { value: value.into(), deadline }
}

impl Fixture {
    fn new(limits: Limits) -> Self {
        let stem = Stem::new(Tag::of_key(b"key"), CollectionId::from_digest(&[1; 32]));
        Self { memory: Memory::default(), stem, table: Table::new(limits), model: Model::new() }
    }

    /// A hash's table for an even seed, and a set's for an odd one.
    fn either(limits: Limits, seed: u64) -> Self {
        let fixture = Self::new(limits);
        if seed.is_multiple_of(2) {
            fixture
        } else {
            Self { table: fixture.table.of_members(), ..fixture }
        }
    }

    fn is_set(&self) -> bool {
        self.table.compact.form == Form::Array
    }

    fn load(&self, header: &[u8]) -> Option<Table> {
        let table = Table::read(&mut Reader(header))?;
        Some(if self.is_set() { table.of_members() } else { table })
    }

    fn auto(&mut self) -> Auto<'_, Memory> {
        Auto::new(&self.memory, &self.stem, &mut self.table, true)
    }

    /// A set takes the field alone.
    fn put(&mut self, field: &[u8], value: &[u8], deadline: Option<Deadline>) {
        if self.is_set() {
            let is_new = self.model.insert(field.to_vec(), item(b"", None)).is_none();
            let before = (!is_new).then(|| self.header());
            assert_eq!(self.auto().add(field), Ok(is_new));
            return assert!(before.is_none_or(|before| before == self.header()));
        }
        let is_new = self.model.insert(field.to_vec(), item(value, deadline)).is_none();
        assert_eq!(self.auto().put(field, value, deadline), Ok(is_new));
    }

    fn remove(&mut self, field: &[u8]) {
        let existed = self.model.remove(field).is_some();
        assert_eq!(self.auto().remove(field), Ok(existed));
    }

    /// A field that is there, or one near `start`.
    fn field_from(&self, start: Vec<u8>) -> Vec<u8> {
        self.model.range(start.clone()..).next().map_or(start, |(field, _)| field.clone())
    }

    fn header(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.table.write(&mut bytes);
        bytes
    }

    /// Checks the entries, the header's counts and the listpack limits.
    fn check(&mut self) {
        self.table = self.load(&self.header()).unwrap();
        let (mut all, mut by_rank) = (Model::new(), Model::new());
        self.auto()
            .for_each(&mut |field, value, deadline| {
                assert!(all.insert(field.to_vec(), item(value, deadline)).is_none())
            })
            .unwrap();
        let ranks: Vec<_> = (0..self.auto().len().unwrap()).collect();
        self.auto()
            .pick(&ranks, &mut |field, value, deadline| {
                _ = by_rank.insert(field.to_vec(), item(value, deadline))
            })
            .unwrap();
        assert!(all == self.model && by_rank == self.model && ranks.len() == all.len());
        for (field, item) in all {
            assert!(
                item.deadline.is_none_or(|deadline| self.table.earliest().unwrap() <= deadline)
            );
            assert_eq!(self.auto().get(&field), Ok(Some(item)));
        }
        let (keys, limits) = (self.memory.0.borrow(), self.table.limits);
        assert_eq!(keys.len(), self.table.shards().count());
        for (shard, _) in self.table.shards() {
            let fields = &keys[&*self.stem.shard(shard)];
            if self.table.form(shard.series) == Form::Blocks {
                assert!(fields.len() <= limits.max_fields() as usize);
                assert!(
                    fields
                        .iter()
                        .all(|(name, value)| name.len().max(value.len()) <= limits.max_value())
                );
            }
        }
    }
}

fn any_limits(rng: &mut Rng) -> Limits {
    let (bytes, fields, value) = (
        rng.choice([128, 400, 1536]),
        rng.choice([0, 16, 64, 512]),
        rng.choice([8, 24, 64, 64, 1000]),
    );
    Limits::new(bytes.unwrap(), fields.unwrap(), value.unwrap())
}

/// Draws mostly from one shape, as real data does.
fn mostly(rng: &mut Rng, shape: u32) -> Vec<u8> {
    if rng.u32(..10) == 0 { samples::any(rng) } else { samples::shaped(rng, shape) }
}

#[test]
fn a_table_agrees_with_a_map_as_it_grows_and_shrinks() {
    for seed in 0..96 {
        let mut rng = Rng::with_seed(seed);
        let mut fixture = Fixture::either(any_limits(&mut rng), seed);
        let (fields, values) = (seed as u32 / 2 % samples::SHAPES, rng.u32(..samples::SHAPES));
        for removals in [1, 5, 9] {
            for _ in 0..1200 {
                let field = mostly(&mut rng, fields);
                let field =
                    if rng.u32(..10) < removals { fixture.field_from(field) } else { field };
                if rng.u32(..10) < removals {
                    fixture.remove(&field);
                } else {
                    let deadline =
                        Deadline::new(rng.u64(1..5000)).filter(|_| seed % 3 == 0 && rng.bool());
                    fixture.put(&field, &mostly(&mut rng, values), deadline);
                }
            }
            fixture.check();
        }
        fixture.model.clone().keys().for_each(|field| fixture.remove(field));
        assert_eq!((fixture.table.len(), fixture.memory.0.borrow().len()), (0, 0), "seed {seed}");
    }
}

#[test]
fn many_writes_in_one_command_store_what_single_ones_do() {
    for shape in 0..samples::SHAPES {
        let mut rng = Rng::with_seed(shape.into());
        let limits = any_limits(&mut rng);
        let (mut singly, mut together) = (Fixture::new(limits), Fixture::new(limits));
        let mut auto = together.auto();
        for _ in 0..2000 {
            let (field, value) = (mostly(&mut rng, shape), mostly(&mut rng, 0));
            singly.put(&field, &value, None);
            auto.put(&field, &value, None).unwrap();
        }
        drop(auto);
        assert!(singly.memory == together.memory && singly.header() == together.header());
    }
}

#[test]
fn a_scan_returns_once_each_entry_that_stays_while_the_table_changes() {
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let (mut fixture, shape) = (Fixture::either(any_limits(&mut rng), seed), seed as u32 % 5);
        for _ in 0..1000 {
            fixture.put(&mostly(&mut rng, shape), &mostly(&mut rng, 0), None);
        }
        let mut staying: BTreeSet<_> = fixture.model.keys().cloned().collect();
        let (mut seen, mut cursor) = (BTreeSet::new(), 0);
        for step in 0.. {
            cursor = fixture
                .auto()
                .scan(cursor, 1, &mut |field, _, _| assert!(seen.insert(field.to_vec())))
                .unwrap();
            if cursor == 0 {
                break;
            }
            for _ in 0..if step < 12 { 200 } else { 0 } {
                let field = mostly(&mut rng, shape);
                if (step / 4 + seed / 2) % 2 == 0 {
                    fixture.put(&field, &samples::any(&mut rng), None);
                } else {
                    let field = fixture.field_from(field);
                    fixture.remove(&field);
                    staying.remove(&field);
                }
            }
        }
        assert!(seen.is_superset(&staying), "seed {seed}");
    }
}

#[test]
fn reclaiming_removes_the_expired_entries_and_no_others() {
    for shape in 0..samples::SHAPES {
        let mut rng = Rng::with_seed(shape.into());
        let mut fixture = Fixture::new(any_limits(&mut rng));
        for _ in 0..1500 {
            fixture.put(
                &mostly(&mut rng, shape),
                &mostly(&mut rng, 4),
                Deadline::new(rng.u64(..100)),
            );
        }
        for now in [30, 100] {
            while let Some(shard) = fixture.table.next_due(None, now) {
                fixture.auto().reclaim(shard, now).unwrap();
            }
            fixture.model.retain(|_, item| !Deadline::has_passed(item.deadline, now));
            fixture.check();
        }
        assert_eq!(fixture.table.earliest(), None);
    }
}

#[test]
fn huge_values_are_split_merged_and_reclaimed_like_any_others() {
    let mut fixture = Fixture::new(Limits::new(1536, 512, 64));
    let field = |number: u64| {
        if number.is_multiple_of(2) { number.to_string() } else { format!("f{number}") }
    };
    for number in 0..40 {
        let value = vec![number as u8; if number % 3 == 0 { 600_000 } else { 100 }];
        fixture.put(field(number).as_bytes(), &value, Deadline::new(number % 5));
    }
    assert!(fixture.table.shards().count() > 10);
    fixture.check();
    while let Some(shard) = fixture.table.next_due(None, 3) {
        fixture.auto().reclaim(shard, 3).unwrap();
    }
    fixture.model.retain(|_, item| item.deadline.is_none_or(|deadline| deadline.get() >= 3));
    (1..40).for_each(|number| fixture.remove(field(number).as_bytes()));
    fixture.check();
    assert!(fixture.table.wide.len() < 20);
}

#[test]
fn repeating_a_write_seldom_resizes_the_table() {
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let mut fixture = Fixture::new(Limits::new(1536, 512, 64));
        for group in 0..13 {
            let (ids, len) = if rng.u32(..4) == 0 { (2, 40) } else { (10, 0) };
            for id in group * 16..group * 16 + ids {
                let value: Vec<_> = (0..len).map(|_| rng.u8(..)).chain(*b"WAITING!").collect();
                fixture.put(id.to_string().as_bytes(), &value, None);
            }
        }
        let mut resizes = 0;
        for _ in 0..200 {
            let before = fixture.table.compact.merge_delay;
            fixture.put(b"hot", &[0xFF; 60], None);
            resizes += u32::from(fixture.table.compact.merge_delay > before);
        }
        assert!(resizes <= 3, "seed {seed}");
    }
}

#[test]
fn ranks_reach_every_entry_of_a_table_with_many_shards() {
    let mut fixture = Fixture::new(Limits::new(128, 512, 64));
    (0..5000).for_each(|number| fixture.put(format!("f{number}").as_bytes(), b"value", None));
    assert!(fixture.table.shards().count() > 600);
    fixture.check();
}

#[test]
fn members_that_collide_overflow_their_array_and_stay_members() {
    let mut fixture = Fixture::either(Limits::new(128, 512, 64), 1);
    let members = (0u32..)
        .map(|number| format!("MEMBER #{number} OF THE LARGEST SET OF THEM ALL").into_bytes());
    let collides = |member: &Vec<u8>| crc32fast::hash(member).is_multiple_of(256);
    let members: Vec<_> = members.filter(collides).take(100).collect();
    for round in [&members[..], &members[..], &members[50..]] {
        round.iter().for_each(|member| fixture.put(member, b"", None));
        fixture.check();
        assert!(fixture.table.wide.total().entries > 0);
        members[..20].iter().for_each(|member| fixture.remove(member));
    }
}

#[test]
fn a_missing_shard_is_an_error_until_it_is_written_off() {
    let mut fixture = Fixture::new(Limits::new(128, 512, 64));
    (0..500).for_each(|id| fixture.put(id.to_string().as_bytes(), b"value", None));
    let (shard, _) = fixture.auto().locate(b"7").unwrap().unwrap();
    fixture.memory.0.borrow_mut().remove(&*fixture.stem.shard(shard));
    assert!(matches!(fixture.auto().get(b"7"), Err(Error::MissingShard(_))));
    assert!(matches!(fixture.auto().put(b"7", b"new", None), Err(Error::MissingShard(_))));

    let mut kept = fixture.model.clone();
    kept.retain(|field, _| fixture.auto().get(field).is_ok());
    fixture.model = kept;
    fixture.table.write_off(shard);
    fixture.check();
}

#[test]
fn a_removal_of_many_changes_nothing_if_the_block_written_last_is_garbled() {
    let mut fixture = Fixture::new(Limits::new(128, 512, 64));
    let fields: Vec<_> = (0..100).map(|id| id.to_string().into_bytes()).collect();
    fields[..99].iter().for_each(|field| fixture.put(field, b"1", None));
    let earlier = fixture.memory.0.borrow().clone();
    fixture.put(&fields[99], b"1", None);
    for (shard, blocks) in fixture.memory.0.borrow_mut().iter_mut() {
        let written = blocks.iter_mut().filter(|(name, block)| earlier[shard][*name] != **block);
        written.for_each(|(_, block)| block.truncate(1));
    }
    let before = (fixture.header(), fixture.memory.0.borrow().clone());
    let removal = fixture.auto().remove_all(&mut [&fields[0], &fields[99]]);
    assert!(matches!(removal, Err(Error::DamagedShard(_))));
    assert!(before == (fixture.header(), fixture.memory.0.borrow().clone()));
}

#[test]
fn garbage_in_shards_or_the_header_never_panics_and_a_failed_write_changes_nothing() {
    for seed in 0..240 {
        let mut rng = Rng::with_seed(seed);
        let (mut fixture, shape) =
            (Fixture::either(Limits::new(400, 64, 64), seed), seed as u32 / 2 % samples::SHAPES);
        for _ in 0..200 {
            fixture.put(
                &mostly(&mut rng, shape),
                &mostly(&mut rng, 0),
                Deadline::new(rng.u64(..3)),
            );
        }
        let is_set = fixture.is_set();
        for fields in fixture.memory.0.borrow_mut().values_mut() {
            let (name, value) = rng.choice(fields.clone()).unwrap();
            if is_set || rng.bool() {
                fields.insert(name, samples::garbled(&mut rng, &value));
            } else if fields.insert(samples::garbled(&mut rng, &name), value).is_none() {
                fields.remove(&name);
            }
        }
        if let Some(table) = fixture.load(&samples::garbled(&mut rng, &fixture.header())) {
            fixture.table = table;
        }
        _ = fixture.auto().scan(0, 1000, &mut |_, _, _| {});
        _ = fixture.auto().pick(&[0, 50, 100], &mut |_, _, _| {});
        for field in fixture.model.clone().keys() {
            _ = fixture.auto().get(field);
            let before = (fixture.header(), fixture.memory.0.borrow().clone());
            let is_prepared = fixture.auto().prepare(field).is_ok();
            let result = if rng.bool() {
                fixture.auto().remove(field)
            } else {
                fixture.auto().put(field, &samples::any(&mut rng), None)
            };
            assert!(
                result.is_ok()
                    || !is_prepared
                        && before == (fixture.header(), fixture.memory.0.borrow().clone())
            );
            assert!(Table::read(&mut Reader(&fixture.header())).is_some(), "seed {seed}");
        }
    }
}
