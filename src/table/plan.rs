//! Laying out a whole shard anew, for a split, a merge or a sweep of expired entries.

use super::compact::{fits, fits_bucket, write_block, write_bucket};
use super::directory::Stats;
use super::position::{Entry, Position, Shape};
use super::{Form, Limits, members};
use crate::codec::array;
use crate::codec::block::{self, MAX_ROWS, Row, Rows};
use crate::codec::{Batch, Bytes, Cell, Deadline, Field, Id, MAX_BUCKET_BITS, Name};

/// The new contents of a shard.
#[derive(Default)]
pub struct Plan<'a> {
    /// Names and values in turn.
    pub fields: Batch,
    /// In place of those, the string of an array.
    pub array: Vec<u8>,
    pub stats: Stats,
    pub earliest: Option<Deadline>,
    /// Entries that belong in a wide shard instead.
    pub overflow: Vec<Entry<'a>>,
}

/// An id with its cell.
type IdEntry<'a> = (Id, Cell<'a>);

/// Gathers the entries of a shard for its plan.
pub struct Draft<'a> {
    form: Form,
    pub position: Position,
    limits: Limits,
    plan: Plan<'a>,
    ids: Vec<IdEntry<'a>>,
    texts: Vec<Entry<'a>>,
    members: array::Writer<'a>,
}

impl<'a> Draft<'a> {
    pub fn new(form: Form, position: Position, limits: Limits) -> Self {
        let (plan, ids, texts, members) = Default::default();
        Self { form, position, limits, plan, ids, texts, members }
    }

    /// The plan does not depend on the order of a hash's entries, which differs between encodings.
    #[inline(always)]
    pub fn add(&mut self, entry: Entry<'a>) {
        let has_room = self.members.len() < array::MAX_RECORDS as usize;
        match (self.form, entry.field) {
            (Form::Array, field) if has_room && members::fits(field) => {
                self.members.push(self.position.member(field))
            }
            (Form::Blocks, field) if fits(field, entry.cell, self.limits) => match field {
                Field::Id(id) => self.ids.push((id, entry.cell)),
                Field::Text { .. } => self.texts.push(entry),
            },
            (Form::Wide, _) => self.plan.add_whole(entry),
            _ => self.plan.overflow.push(entry),
        }
    }

    pub fn finish(self) -> Plan<'a> {
        let Self { form, position, limits, mut plan, mut ids, mut texts, members } = self;
        if form == Form::Array {
            let (entries, (array, size)) = (members.len() as u32, members.finish());
            let stats = Stats { entries, fields: size.records, bytes: size.bytes, ..plan.stats };
            return Plan { array, stats, ..plan };
        }
        ids.sort_unstable_by_key(|(id, _)| *id);
        ids.dedup_by_key(|(id, _)| *id);
        plan.add_ids(position, &ids, limits);
        if !limits.has_room(plan.stats.fields.saturating_add(texts.len() as u32)) {
            texts.sort_unstable_by_key(|entry| entry.field);
        }
        for entry in texts {
            if limits.has_room(plan.stats.fields) {
                plan.add_whole(entry)
            } else {
                plan.overflow.push(entry)
            }
        }
        plan.stats.planned = plan.stats.fields.try_into().unwrap_or(u8::MAX);
        plan
    }
}

impl<'a> Plan<'a> {
    fn add_field(&mut self, name: &[u8], value: &[u8], weight: u32) {
        self.fields.push_pair(name, value);
        self.stats.fields += 1;
        self.stats.bytes = self.stats.bytes.saturating_add(weight);
    }

    fn count(&mut self, cell: Cell) {
        self.stats.entries += 1;
        self.earliest = Deadline::earlier(self.earliest, cell.deadline);
    }

    fn add_whole(&mut self, Entry { field, cell }: Entry) {
        let buffers = &mut (Bytes::new(), Bytes::new());
        let (name, value) = (field.whole_name(&mut buffers.0), cell.encode(&mut buffers.1));
        self.add_field(name, value, Stats::weight(name, value));
        self.count(cell);
    }

    fn add_packed(&mut self, name: Name, value: Option<&[u8]>) {
        if let Some(value) = value {
            self.stats.has_blocks |= matches!(name, Name::Block { .. });
            name.with_bytes(|bytes| {
                self.add_field(bytes, value, Stats::packed_weight(name, value))
            });
        }
    }

    /// Counts ids that take at most a field each and one more, or sends them to the overflow.
    fn admit(&mut self, ids: &[IdEntry<'a>], limits: Limits) -> bool {
        let has_room = limits.has_room(self.stats.fields + ids.len() as u32 - 1);
        for &(id, cell) in ids {
            if has_room {
                self.count(cell)
            } else {
                self.overflow.push(Entry { field: Field::Id(id), cell })
            }
        }
        has_room
    }

    fn add_ids(&mut self, position: Position, ids: &[IdEntry<'a>], limits: Limits) {
        let cut_bits = cut_bits(ids, limits);
        let shape = Shape { cut_bits, bucket_bits: 0 };
        let mut blocks: Vec<_> = blocks_of(ids, shape).collect();
        let is_lone = |block: &&[IdEntry]| matches!(block, [(_, cell)] if fits_bucket(*cell));
        let mut lone: Vec<_> =
            blocks.iter().copied().filter(is_lone).map(|block| block[0]).collect();
        let is_sparse = lone.len() >= 4 && lone.len() * 2 > blocks.len();
        let bucket_bits = if is_sparse { bucket_bits(position, &lone, limits) } else { 0 };
        self.stats.shape = Shape { cut_bits, bucket_bits };
        let position = Position { shape: self.stats.shape, ..position };

        if is_sparse {
            blocks.retain(|block| !is_lone(block));
            lone.sort_unstable_by_key(|(id, _)| position.bucket(*id));
            let bucket_of = |(id, _): &IdEntry| position.bucket(*id).unwrap_or_default();
            for members in lone.chunk_by(|first, second| bucket_of(first).0 == bucket_of(second).0)
            {
                let (members, surplus) = members.split_at(members.len().min(MAX_ROWS));
                blocks.extend(surplus.chunks(1));
                if self.admit(members, limits) {
                    let mut rows = members
                        .iter()
                        .map(|member| Row { key: bucket_of(member).1, cell: member.1 })
                        .collect();
                    let (bucket, key) = bucket_of(&members[0]);
                    write_bucket(
                        position,
                        bucket,
                        &mut rows,
                        key,
                        limits,
                        &mut |name: Name, value: Option<&[u8]>| {
                            self.add_packed(name, value);
                        },
                    );
                }
            }
        }
        for group in blocks {
            if let Some(&(last, _)) = group.last()
                && self.admit(group, limits)
            {
                let mut rows = rows_of(group, shape);
                write_block(
                    position,
                    last,
                    &mut rows,
                    0,
                    limits,
                    &mut |name: Name, value: Option<&[u8]>| {
                        self.add_packed(name, value);
                    },
                );
            }
        }
    }
}

/// Sorted ids, in the runs that share a block.
fn blocks_of<'a, 'b>(
    ids: &'b [IdEntry<'a>],
    shape: Shape,
) -> impl Iterator<Item = &'b [IdEntry<'a>]> {
    ids.chunk_by(move |(first, _), (second, _)| {
        shape.neighbour(*first, 0) == shape.neighbour(*second, 0)
    })
}

fn rows_of<'a>(block: &[IdEntry<'a>], shape: Shape) -> Rows<'a> {
    block.iter().map(|&(id, cell)| Row { key: shape.key(id), cell }).collect()
}

/// The number of cuts that leads to the fewest fields, going by a few groups. Of two that tie,
/// the one with fewer spills.
fn cut_bits(ids: &[IdEntry], limits: Limits) -> u8 {
    let groups = || blocks_of(ids, Shape::default()).filter(|group| group.len() > 1);
    let sample: Vec<_> = groups().step_by(groups().count().div_ceil(6).max(1)).collect();
    let (mut best, mut bytes) = ((usize::MAX, 0), Bytes::new());
    for cut_bits in 0..=Id::SLOT_BITS as u8 {
        let shape = Shape { cut_bits, bucket_bits: 0 };
        let (mut blocks, mut spills) = (0, 0);
        for block in sample.iter().flat_map(|group| blocks_of(group, shape)) {
            bytes.clear();
            block::write_block(&rows_of(block, shape), 0, &mut bytes);
            blocks += 1;
            spills += block.len().saturating_sub(block.len() * limits.max_block() / bytes.len());
        }
        if blocks + spills <= best.0 {
            best = (blocks + spills, cut_bits);
        }
        if spills == 0 {
            break;
        }
    }
    best.1
}

/// Enough buckets for twice these ids, since a shard doubles before it is laid out again.
fn bucket_bits(position: Position, lone: &[IdEntry], limits: Limits) -> u8 {
    let bytes = |(id, cell): &IdEntry| {
        let key = (id.hash >> position.depth | 1).ilog2() as usize / 8 + 1;
        (key + cell.value.len().saturating_sub(1) + cell.deadline.map_or(0, |_| 4)).max(2)
    };
    let wanted = (2 * lone.iter().map(bytes).sum::<usize>()).div_ceil(limits.max_block());
    let most = (limits.max_fields() / 4).max(2).ilog2().min(MAX_BUCKET_BITS.into());
    wanted.next_power_of_two().ilog2().clamp(1, most) as u8
}
