//! A shard's place in its directory, which decides what its ids are called.

use super::Form;
use crate::codec::array::{Array, Member};
use crate::codec::block::{Block, Rows};
use crate::codec::{Cell, Field, Id, MAX_BUCKET_BITS, Name};

/// One entry, still packed.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    pub field: Field<'a>,
    pub cell: Cell<'a>,
}

/// How a compact shard arranges its ids. It is chosen for them when the shard is laid out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    /// A group is cut into 2 to this power blocks, so that longer values fit.
    pub cut_bits: u8,
    /// Lone ids share 2 to this power buckets; with 0 there are none.
    pub bucket_bits: u8,
}

impl Shape {
    pub fn to_byte(self) -> u8 {
        self.cut_bits << 4 | self.bucket_bits
    }

    pub fn from_byte(byte: u8) -> Option<Self> {
        Some(Self { cut_bits: byte >> 4, bucket_bits: byte & 0xF }).filter(|shape| {
            u32::from(shape.cut_bits) <= Id::SLOT_BITS && shape.bucket_bits <= MAX_BUCKET_BITS
        })
    }

    /// The low bits of a slot that tell ids of one block apart.
    #[inline]
    pub fn key_bits(self) -> u32 {
        Id::SLOT_BITS - u32::from(self.cut_bits)
    }

    /// The key of `id` in its block.
    #[inline]
    pub fn key(self, id: Id) -> i64 {
        i64::from(id.slot) % (1 << self.key_bits())
    }

    /// The id with this key in the block of `id`.
    pub fn neighbour(self, id: Id, key: i64) -> Id {
        Id { slot: id.slot - self.key(id) as u8 + key as u8, ..id }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Position {
    pub index: u32,
    /// The shard holds the hashes whose low `depth` bits are `index`.
    pub depth: u32,
    pub shape: Shape,
}

impl Position {
    /// Shard `index` among `shards`.
    #[inline]
    pub fn new(index: u32, shards: u32, shape: Shape) -> Self {
        let level = shards.ilog2();
        let is_split = index % (1 << level) < shards - (1 << level);
        Self { index, depth: level + u32::from(is_split), shape }
    }

    pub fn owns(self, field: Field) -> bool {
        u64::from(field.placement()) % (1 << self.depth) == self.index.into()
    }

    #[inline]
    pub fn block(self, id: Id) -> Name<'static> {
        let part = u64::from(id.slot >> self.shape.key_bits());
        Name::Block {
            rest: id.hash >> self.depth << self.shape.cut_bits | part,
            negative: id.negative,
        }
    }

    /// The reverse of `block`.
    fn id_in_block(self, rest: u64, negative: bool, key: i64) -> Option<Id> {
        let Shape { cut_bits, .. } = self.shape;
        let slot = (rest as u8 % (1 << cut_bits)) << self.shape.key_bits() | key as u8;
        Id::rebuild(rest >> cut_bits, self.depth, self.index.into(), negative, slot)
            .filter(|_| key >> self.shape.key_bits() == 0)
    }

    pub fn spill(self, id: Id) -> Name<'static> {
        Name::Spill { rest: id.hash >> self.depth, negative: id.negative, slot: id.slot }
    }

    /// The bucket for `id` and its key there, if the shard has buckets. The keys of ids that
    /// would share a block differ in their `key_bits` only.
    #[inline]
    pub fn bucket(self, id: Id) -> Option<(u8, i64)> {
        let (rest, bits) = (id.hash >> self.depth, self.shape.bucket_bits);
        let key = (rest >> bits << Id::SLOT_BITS) as i64 | i64::from(id.slot);
        (bits > 0).then_some((rest as u8 % (1 << bits), if id.negative { !key } else { key }))
    }

    /// The reverse of `bucket`.
    #[inline]
    pub fn id_in_bucket(self, bucket: u8, key: i64) -> Option<Id> {
        let (stored, bits) = (if key < 0 { !key } else { key } as u64, self.shape.bucket_bits);
        let low = u64::from(bucket) << self.depth | u64::from(self.index);
        Id::rebuild(
            stored >> Id::SLOT_BITS,
            self.depth + u32::from(bits),
            low,
            key < 0,
            stored as u8 % Id::SLOTS,
        )
        .filter(|_| bits > 0 && bucket >> bits == 0)
    }

    #[inline]
    pub fn member(self, field: Field) -> Member {
        match field {
            Field::Text { packed, .. } => Member::Text(packed),
            Field::Id(Id { hash, negative, slot }) => Member::Id {
                number: hash >> self.depth << Id::SLOT_BITS | u64::from(slot),
                negative,
            },
        }
    }

    /// The reverse of `member`.
    #[inline]
    pub fn entry(self, member: Member) -> Option<Entry> {
        let field = match member {
            Member::Text(packed) => Some(Field::text(packed)).filter(|&field| self.owns(field))?,
            Member::Id { number, negative } => {
                let (rest, slot) = (number >> Id::SLOT_BITS, number as u8 % Id::SLOTS);
                Field::Id(Id::rebuild(rest, self.depth, self.index.into(), negative, slot)?)
            }
        };
        Some(Entry { field, cell: Cell::EMPTY })
    }

    /// Visits the entries in one of the parts that `Form::for_each` gives. `None` if the part is
    /// not sound.
    pub fn decode<'a>(
        self,
        form: Form,
        name: &'a [u8],
        value: &'a [u8],
        visit: &mut impl FnMut(Entry<'a>) -> Option<()>,
    ) -> Option<()> {
        if form == Form::Array {
            let mut is_sound = true;
            let is_whole = Array::read(value)?
                .for_each(|member| is_sound &= self.entry(member).and_then(&mut *visit).is_some());
            return (is_whole && is_sound).then_some(());
        }
        let mut each_row = |block: Block<'a>, id_of: &dyn Fn(i64) -> Option<Id>| {
            let mut rows = Rows::new();
            block.read_rows(&mut rows)?;
            rows.iter().try_for_each(|row| {
                visit(Entry { field: Field::Id(id_of(row.key)?), cell: row.cell })
            })
        };
        let field = if form == Form::Wide {
            Field::from_whole_name(name)
        } else {
            match Name::decode(name)? {
                Name::Text(packed) => Field::text(packed),
                Name::Spill { rest, negative, slot } => {
                    Field::Id(Id::rebuild(rest, self.depth, self.index.into(), negative, slot)?)
                }
                Name::Block { rest, negative } => {
                    return each_row(Block::read_block(value)?, &|key| {
                        self.id_in_block(rest, negative, key)
                    });
                }
                Name::Bucket(bucket) => {
                    return each_row(Block::read_bucket(value)?, &|key| {
                        self.id_in_bucket(bucket, key)
                    });
                }
            }
        };
        visit(Entry { field, cell: Cell::decode(value).filter(|_| self.owns(field))? })
    }
}

/// The number of entries in one hash field, without decoding them.
pub fn count_entries(form: Form, name: &[u8], value: &[u8]) -> Option<usize> {
    if form == Form::Wide {
        return Some(1);
    }
    Some(match Name::decode(name)? {
        Name::Block { .. } => Block::read_block(value)?.len(),
        Name::Bucket(_) => Block::read_bucket(value)?.len(),
        Name::Spill { .. } | Name::Text(_) => 1,
    })
}
