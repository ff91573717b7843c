//! A shard's place in its directory, which decides what its ids are called.

use super::Series;
use crate::codec::block::{Block, Rows};
use crate::codec::{Cell, Field, Id, Name};

/// One entry, still packed.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    pub field: Field<'a>,
    pub cell: Cell<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct Position {
    pub index: u32,
    /// The shard holds the hashes whose low `depth` bits are `index`.
    pub depth: u32,
    pub bucket_bits: u8,
}

impl Position {
    /// Shard `index` among `shards`.
    #[inline]
    pub fn new(index: u32, shards: u32, bucket_bits: u8) -> Self {
        let level = shards.ilog2();
        let is_split = index % (1 << level) < shards - (1 << level);
        Self {
            index,
            depth: level + u32::from(is_split),
            bucket_bits,
        }
    }

    pub fn owns(self, field: Field) -> bool {
        u64::from(field.placement()) % (1 << self.depth) == self.index.into()
    }

    #[inline]
    pub fn block(self, id: Id) -> Name<'static> {
        Name::Block {
            rest: id.hash >> self.depth,
            negative: id.negative,
        }
    }

    pub fn spill(self, id: Id) -> Name<'static> {
        Name::Spill {
            rest: id.hash >> self.depth,
            negative: id.negative,
            slot: id.slot,
        }
    }

    /// The bucket for `id` and its key there, if the shard has buckets. Keys of one group differ
    /// in their slot bits only.
    #[inline]
    pub fn bucket(self, id: Id) -> Option<(u8, i64)> {
        let rest = id.hash >> self.depth;
        let key = (rest >> self.bucket_bits << Id::SLOT_BITS) as i64 | i64::from(id.slot);
        let bucket = rest as u8 % (1 << self.bucket_bits);
        (self.bucket_bits > 0).then_some((bucket, if id.negative { !key } else { key }))
    }

    /// The reverse of `bucket`.
    pub fn id_in_bucket(self, bucket: u8, key: i64) -> Option<Id> {
        let bits = if key < 0 { !key } else { key } as u64;
        let low = u64::from(bucket) << self.depth | u64::from(self.index);
        let depth = self.depth + u32::from(self.bucket_bits);
        Id::rebuild(
            bits >> Id::SLOT_BITS,
            depth,
            low,
            key < 0,
            bits as u8 % Id::SLOTS,
        )
        .filter(|_| self.bucket_bits > 0 && bucket >> self.bucket_bits == 0)
    }

    /// Visits the entries in one hash field of this shard. `None` if the field is not sound.
    pub fn decode<'a>(
        self,
        series: Series,
        name: &'a [u8],
        value: &'a [u8],
        visit: &mut impl FnMut(Entry<'a>) -> Option<()>,
    ) -> Option<()> {
        let id =
            |rest, negative, slot| Id::rebuild(rest, self.depth, self.index.into(), negative, slot);
        let mut each_row = |block: Block<'a>, id_of: &dyn Fn(i64) -> Option<Id>| {
            let mut rows = Rows::new();
            block.read_rows(&mut rows)?;
            rows.iter().try_for_each(|row| {
                visit(Entry {
                    field: Field::Id(id_of(row.key)?),
                    cell: row.cell,
                })
            })
        };
        let field = if series == Series::Wide {
            Field::from_whole_name(name)
        } else {
            match Name::decode(name)? {
                Name::Text(packed) => Field::text(packed),
                Name::Spill {
                    rest,
                    negative,
                    slot,
                } => Field::Id(id(rest, negative, slot)?),
                Name::Block { rest, negative } => {
                    return each_row(Block::read_block(value)?, &|slot| {
                        id(rest, negative, slot as u8)
                    });
                }
                Name::Bucket(bucket) => {
                    return each_row(Block::read_bucket(value)?, &|key| {
                        self.id_in_bucket(bucket, key)
                    });
                }
            }
        };
        visit(Entry {
            field,
            cell: Cell::decode(value).filter(|_| self.owns(field))?,
        })
    }
}

/// The number of entries in one hash field, without decoding them.
pub fn count_entries(series: Series, name: &[u8], value: &[u8]) -> Option<usize> {
    if series == Series::Wide {
        return Some(1);
    }
    Some(match Name::decode(name)? {
        Name::Block { .. } => Block::read_block(value)?.len(),
        Name::Bucket(_) => Block::read_bucket(value)?.len(),
        Name::Spill { .. } | Name::Text(_) => 1,
    })
}
