//! Reading and changing one entry of a compact shard that is a listpack.
//!
//! Text has a field of its own. An id lies in the block of its neighbours, or in a spill that the block
//! points to. In a shard with buckets, an id without a neighbour may lie in a bucket instead,
//! and its block then does not exist.
//!
//! `None` means that the shard is not sound. It is returned before anything is changed.

use super::Limits;
use super::position::Position;
use super::shard::Shard;
use crate::codec::block::{self, Block, Row, Rows};
use crate::codec::{Bytes, Cell, Field, Id, Name};
use crate::server::ShardKey;

/// Takes a field's new value, or `None` to remove it.
pub trait Sink: FnMut(Name<'static>, Option<&[u8]>) {}
impl<F: FnMut(Name<'static>, Option<&[u8]>)> Sink for F {}

/// Whether a compact shard can hold this entry in a field of its own.
#[inline]
pub fn fits(field: Field, cell: Cell, limits: Limits) -> bool {
    /// Enough for any name or decimal, and for a block of one value that `fits_bucket`.
    const ROOM_FOR_IDS: usize = 24;
    let name = match field {
        Field::Id(_) => ROOM_FOR_IDS,
        Field::Text { packed, .. } => packed.len(),
    };
    name.max(cell.len()) <= limits.max_value()
}

pub fn fits_bucket(cell: Cell) -> bool {
    cell.value.len() <= 12
}

/// Passes `field`'s cell to `read`; the inner `None` if there is none.
#[inline]
pub fn get<K: ShardKey, R>(
    shard: &mut Shard<K>,
    field: Field,
    read: impl FnOnce(Cell) -> Option<R>,
) -> Option<Option<R>> {
    let position = shard.position;
    let name = match field {
        Field::Text { packed, .. } => Name::Text(packed),
        Field::Id(id) => {
            if let Some((bucket, key)) = position.bucket(id)
                && let Some(bytes) = shard.get(Name::Bucket(bucket))
                && let bucket = Block::read_bucket(bytes)?
                && let Ok(row) = bucket.find(key)
            {
                return read(bucket.cell(row)?).map(Some);
            }
            let Some(bytes) = shard.block(id) else {
                return Some(None);
            };
            let (block, key) = (Block::read_block(bytes)?, position.shape.key(id));
            if let Ok(row) = block.find(key) {
                return read(block.cell(row)?).map(Some);
            }
            if block.spilled >> key & 1 == 0 {
                return Some(None);
            }
            position.spill(id)
        }
    };
    match name.with_bytes(|name| shard.get_whole(name)) {
        Some(bytes) => read(Cell::skim(&bytes)?).map(Some),
        None => matches!(name, Name::Text(_)).then_some(None),
    }
}

/// `None` if `set` of this field would be.
pub fn verify<K: ShardKey>(shard: &mut Shard<K>, field: Field) -> Option<()> {
    if let Field::Id(id) = field {
        if let Some((bucket, _)) = shard.position.bucket(id) {
            read_bucket(shard.position, bucket, shard.get(Name::Bucket(bucket)), &mut Rows::new())?;
        }
        read_block(shard.position, shard.block(id), &mut Rows::new())?;
    }
    Some(())
}

/// Stores a cell that `fits`, or with `None` removes the entry. Says whether it was there.
#[inline]
pub fn set<K: ShardKey>(
    shard: &mut Shard<K>,
    field: Field,
    cell: Option<Cell>,
    limits: Limits,
) -> Option<bool> {
    let existed = match field {
        Field::Text { packed, .. } => {
            let mut buffer = Bytes::new();
            shard.set_whole(packed, cell.map(|cell| cell.encode(&mut buffer)))
        }
        Field::Id(id) => match shard.position.bucket(id) {
            Some((bucket, key)) => set_by_bucket(shard, id, (bucket, key), cell, limits)?,
            None => set_in_block(shard, id, cell, limits)?,
        },
    };
    shard.count_entry(existed, cell.is_some(), cell.and_then(|cell| cell.deadline));
    Some(existed)
}

fn set_by_bucket<K: ShardKey>(
    shard: &mut Shard<K>,
    id: Id,
    (bucket, key): (u8, i64),
    cell: Option<Cell>,
    limits: Limits,
) -> Option<bool> {
    let (position, name) = (shard.position, Name::Bucket(bucket));
    let stored = shard.get(name).map(Bytes::from_slice);
    if let Some(stored) = &stored {
        let old = Block::read_bucket(stored)?;
        let belongs = || {
            old.find(key).is_ok()
                || !old.has_key_near(key, position.shape.key_bits()) && !shard.has_block(id)
        };
        if cell.is_none_or(|cell| fits_bucket(cell) && belongs())
            && let Some(existed) = edit(shard, name, (stored, old), (key, cell), limits)
        {
            return Some(existed);
        }
    }
    let mut rows = Rows::new();
    read_bucket(position, bucket, stored.as_deref(), &mut rows)?;
    let relative = rows.iter().position(|row| (row.key ^ key) >> position.shape.key_bits() == 0);
    let is_alone = match relative {
        Some(row) => rows[row].key == key,
        None => !shard.has_block(id),
    };
    let stays_in_bucket = is_alone && cell.is_some_and(fits_bucket);
    if !stays_in_bucket && (relative.is_none() || !is_alone && cell.is_none()) {
        return set_in_block(shard, id, cell, limits);
    }

    let mut sink = |name, value: Option<&[u8]>| shard.set(name, value);
    let existed = is_alone && relative.is_some();
    if stays_in_bucket {
        replace(&mut rows, key, cell);
    } else if let Some(old) = relative.map(|row| rows.remove(row)) {
        // The id that was in the bucket moves to the block too.
        let mut block = Rows::new();
        replace(
            &mut block,
            position.shape.key(position.id_in_bucket(bucket, old.key)?),
            Some(old.cell),
        );
        replace(&mut block, position.shape.key(id), cell);
        if !block.is_empty() {
            write_block(position, id, &mut block, 0, limits, &mut sink);
        }
    }
    write_bucket(position, bucket, &mut rows, key, limits, &mut sink);
    Some(existed)
}

#[inline]
fn set_in_block<K: ShardKey>(
    shard: &mut Shard<K>,
    id: Id,
    cell: Option<Cell>,
    limits: Limits,
) -> Option<bool> {
    let (position, key) = (shard.position, shard.position.shape.key(id));
    let stored = shard.block(id).map(Bytes::from_slice);
    if let Some(stored) = &stored
        && let Some(existed) = edit(
            shard,
            position.block(id),
            (stored, Block::read_block(stored)?),
            (key, cell),
            limits,
        )
    {
        return Some(existed);
    }
    let mut rows = Rows::new();
    let spilled = read_block(position, stored.as_deref(), &mut rows)?;
    let was_spilled = spilled >> key & 1 == 1;
    let existed = replace(&mut rows, key, cell) || was_spilled;
    if existed || cell.is_some() {
        let mut sink = |name, value: Option<&[u8]>| shard.set(name, value);
        let spilled =
            write_block(position, id, &mut rows, spilled & !(1 << key), limits, &mut sink);
        if was_spilled && spilled >> key & 1 == 0 {
            sink(position.spill(id), None);
        }
    }
    Some(existed)
}

/// Sets or removes a row the quick way, if there is one, and says whether it was there.
#[inline]
fn edit<K: ShardKey>(
    shard: &mut Shard<K>,
    name: Name<'static>,
    (stored, old): (&[u8], Block),
    (key, cell): (i64, Option<Cell>),
    limits: Limits,
) -> Option<bool> {
    let mut new = Bytes::new();
    let existed =
        old.edit(stored, key, cell, &mut new).filter(|_| new.len() <= limits.max_block())?;
    shard.set(name, Some(&new));
    Some(existed)
}

/// Returns the keys that are spilled.
#[inline]
fn read_block<'a>(
    position: Position,
    stored: Option<&'a [u8]>,
    rows: &mut Rows<'a>,
) -> Option<u16> {
    let Some(stored) = stored else {
        return Some(0);
    };
    let block = Block::read_block(stored)?;
    block.read_rows(rows)?;
    rows.last()
        .is_none_or(|last| last.key >> position.shape.key_bits() == 0)
        .then_some(block.spilled)
}

fn read_bucket<'a>(
    position: Position,
    bucket: u8,
    stored: Option<&'a [u8]>,
    rows: &mut Rows<'a>,
) -> Option<()> {
    if let Some(stored) = stored {
        Block::read_bucket(stored)?.read_rows(rows)?;
        // Keys are sorted, so the ends are the longest; minus zero is the one gap between them.
        let suspects = rows
            .first()
            .into_iter()
            .chain(rows.last())
            .chain(rows.iter().find(|row| row.key == -1));
        for row in suspects {
            position.id_in_bucket(bucket, row.key)?;
        }
    }
    Some(())
}

/// Sets or removes the row with this key, and says whether it was there.
#[inline]
fn replace<'a>(rows: &mut Rows<'a>, key: i64, cell: Option<Cell<'a>>) -> bool {
    let found = rows.binary_search_by_key(&key, |row| row.key);
    match (found, cell) {
        (Ok(row), Some(cell)) => rows[row].cell = cell,
        (Ok(row), None) => _ = rows.remove(row),
        (Err(row), Some(cell)) => rows.insert(row, Row { key, cell }),
        (Err(_), None) => {}
    }
    found.is_ok()
}

/// Takes out the row with this key, so that a write disturbs no other entry; or else the last.
fn shed<'a>(rows: &mut Rows<'a>, key: i64) -> Option<Row<'a>> {
    let row = rows.iter().position(|row| row.key == key).or(rows.len().checked_sub(1))?;
    Some(rows.remove(row))
}

/// Writes the block of `id`, spilling rows until it fits. Returns the spilled keys.
#[inline]
pub fn write_block(
    position: Position,
    id: Id,
    rows: &mut Rows,
    mut spilled: u16,
    limits: Limits,
    sink: &mut impl Sink,
) -> u16 {
    let mut bytes = Bytes::new();
    let mut spills = Rows::new();
    loop {
        block::write_block(rows, spilled, &mut bytes);
        let is_long = bytes.len() > limits.max_block();
        let Some(row) = is_long.then(|| shed(rows, position.shape.key(id))).flatten() else {
            break;
        };
        spilled |= 1 << row.key;
        spills.push(row);
        bytes.clear();
    }
    sink(position.block(id), (!rows.is_empty() || spilled != 0).then_some(&bytes));
    for row in &spills {
        let name = position.spill(position.shape.neighbour(id, row.key));
        sink(name, Some(row.cell.encode(&mut Bytes::new())));
    }
    spilled
}

/// Writes a bucket, giving rows blocks of their own until it fits.
pub fn write_bucket(
    position: Position,
    bucket: u8,
    rows: &mut Rows,
    key: i64,
    limits: Limits,
    sink: &mut impl Sink,
) {
    let mut bytes = Bytes::new();
    loop {
        block::write_bucket(rows, &mut bytes);
        let is_long = bytes.len() > limits.max_block() || rows.len() > block::MAX_ROWS;
        let Some(row) = is_long.then(|| shed(rows, key)).flatten() else {
            break;
        };
        let id =
            position.id_in_bucket(bucket, row.key).expect("rows are checked when they are read");
        let mut alone = Rows::from_iter([Row { key: position.shape.key(id), ..row }]);
        write_block(position, id, &mut alone, 0, limits, sink);
        bytes.clear();
    }
    sink(Name::Bucket(bucket), (!rows.is_empty()).then_some(&bytes));
}
