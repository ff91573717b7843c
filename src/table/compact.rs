//! Reading and changing one entry of a compact shard.
//!
//! Text has a field of its own. An id lies in its group's block, or in a spill that the block
//! points to. In a shard with buckets, an id that is alone in its group may lie in a bucket
//! instead, and its group then has no block.
//!
//! `None` means that the shard is not sound. It is returned before anything is changed.

use super::Limits;
use super::position::Position;
use super::shard::Shard;
use crate::codec::block::{self, Block, Row, Rows};
use crate::codec::{Bytes, Cell, Field, Id, Name};
use crate::server::HashKey;

/// Takes a field's new value, or `None` to remove it.
pub trait Sink: FnMut(Name, Option<&[u8]>) {}
impl<F: FnMut(Name, Option<&[u8]>)> Sink for F {}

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
pub fn get<H: HashKey, R>(
    shard: &mut Shard<H>,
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
                && let Some(row) = bucket.find(key)
            {
                return read(bucket.cell(row)?).map(Some);
            }
            let Some(bytes) = shard.get(position.block(id)) else {
                return Some(None);
            };
            let block = Block::read_block(bytes)?;
            if let Some(row) = block.find(id.slot.into()) {
                return read(block.cell(row)?).map(Some);
            }
            if block.spilled >> id.slot & 1 == 0 {
                return Some(None);
            }
            position.spill(id)
        }
    };
    match shard.get(name) {
        Some(bytes) => read(Cell::decode(bytes)?).map(Some),
        None => matches!(name, Name::Text(_)).then_some(None),
    }
}

/// `None` if `set` of this field would be.
pub fn verify<H: HashKey>(shard: &mut Shard<H>, field: Field) -> Option<()> {
    if let Field::Id(id) = field {
        if let Some((bucket, _)) = shard.position.bucket(id) {
            read_bucket(
                shard.position,
                bucket,
                shard.get(Name::Bucket(bucket)),
                &mut Rows::new(),
            )?;
        }
        read_block(shard.get(shard.position.block(id)), &mut Rows::new())?;
    }
    Some(())
}

/// Stores a cell that `fits`, or with `None` removes the entry. Says whether it was there.
#[inline]
pub fn set<H: HashKey>(
    shard: &mut Shard<H>,
    field: Field,
    cell: Option<Cell>,
    limits: Limits,
) -> Option<bool> {
    let existed = match field {
        Field::Text { packed, .. } => {
            let mut buffer = Bytes::new();
            shard.set(
                Name::Text(packed),
                cell.map(|cell| cell.encode(&mut buffer)),
            )
        }
        Field::Id(id) => match shard.position.bucket(id) {
            Some((bucket, key)) => set_by_bucket(shard, id, (bucket, key), cell, limits)?,
            None => set_in_block(shard, id, cell, limits)?,
        },
    };
    shard.count_entry(existed, cell.is_some(), cell.and_then(|cell| cell.deadline));
    Some(existed)
}

fn set_by_bucket<H: HashKey>(
    shard: &mut Shard<H>,
    id: Id,
    (bucket, key): (u8, i64),
    cell: Option<Cell>,
    limits: Limits,
) -> Option<bool> {
    let position = shard.position;
    let stored = shard.get(Name::Bucket(bucket)).map(Bytes::from_slice);
    let mut rows = Rows::new();
    read_bucket(position, bucket, stored.as_deref(), &mut rows)?;
    let relative = rows
        .iter()
        .position(|row| row.key >> Id::SLOT_BITS == key >> Id::SLOT_BITS);
    let is_alone = match relative {
        Some(row) => rows[row].key == key,
        None => shard.get(position.block(id)).is_none(),
    };
    let stays_in_bucket = is_alone && cell.is_some_and(fits_bucket);
    if !stays_in_bucket && (relative.is_none() || !is_alone && cell.is_none()) {
        return set_in_block(shard, id, cell, limits);
    }

    let mut sink = |name: Name, value: Option<&[u8]>| _ = shard.set(name, value);
    let existed = is_alone && relative.is_some();
    if stays_in_bucket {
        replace(&mut rows, key, cell);
    } else if let Some(old) = relative.map(|row| rows.remove(row)) {
        // The group moves to a block, with the id that was here before.
        let mut group = Rows::new();
        replace(
            &mut group,
            position.id_in_bucket(bucket, old.key)?.slot.into(),
            Some(old.cell),
        );
        replace(&mut group, id.slot.into(), cell);
        write_block(position, id, &mut group, 0, limits, &mut sink);
    }
    write_bucket(position, bucket, &mut rows, key, limits, &mut sink);
    Some(existed)
}

#[inline]
fn set_in_block<H: HashKey>(
    shard: &mut Shard<H>,
    id: Id,
    cell: Option<Cell>,
    limits: Limits,
) -> Option<bool> {
    let position = shard.position;
    let stored = shard.get(position.block(id)).map(Bytes::from_slice);
    let mut rows = Rows::new();
    let spilled = read_block(stored.as_deref(), &mut rows)?;
    let was_spilled = spilled >> id.slot & 1 == 1;
    let existed = replace(&mut rows, id.slot.into(), cell) || was_spilled;
    if existed || cell.is_some() {
        let mut sink = |name: Name, value: Option<&[u8]>| _ = shard.set(name, value);
        let spilled = write_block(
            position,
            id,
            &mut rows,
            spilled & !(1 << id.slot),
            limits,
            &mut sink,
        );
        if was_spilled && spilled >> id.slot & 1 == 0 {
            sink(position.spill(id), None);
        }
    }
    Some(existed)
}

/// Returns the slots that are spilled.
#[inline]
fn read_block<'a>(stored: Option<&'a [u8]>, rows: &mut Rows<'a>) -> Option<u8> {
    let Some(stored) = stored else {
        return Some(0);
    };
    let block = Block::read_block(stored)?;
    block.read_rows(rows).map(|()| block.spilled)
}

fn read_bucket<'a>(
    position: Position,
    bucket: u8,
    stored: Option<&'a [u8]>,
    rows: &mut Rows<'a>,
) -> Option<()> {
    if let Some(stored) = stored {
        Block::read_bucket(stored)?.read_rows(rows)?;
        rows.iter()
            .try_for_each(|row| position.id_in_bucket(bucket, row.key).map(drop))?;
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
    let row = rows
        .iter()
        .position(|row| row.key == key)
        .or(rows.len().checked_sub(1))?;
    Some(rows.remove(row))
}

/// Writes the block of `id`'s group, spilling rows until it fits. Returns the spilled slots.
#[inline]
pub fn write_block(
    position: Position,
    id: Id,
    rows: &mut Rows,
    mut spilled: u8,
    limits: Limits,
    sink: &mut impl Sink,
) -> u8 {
    let mut bytes = Bytes::new();
    let mut spills = Rows::new();
    loop {
        block::write_block(rows, spilled, &mut bytes);
        let is_long = bytes.len() > limits.max_value().min(block::MAX_BYTES);
        let Some(row) = is_long.then(|| shed(rows, id.slot.into())).flatten() else {
            break;
        };
        spilled |= 1 << row.key;
        spills.push(row);
        bytes.clear();
    }
    sink(
        position.block(id),
        (!rows.is_empty() || spilled != 0).then_some(&bytes),
    );
    for row in &spills {
        let name = position.spill(Id {
            slot: row.key as u8,
            ..id
        });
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
        let is_long =
            bytes.len() > limits.max_value().min(block::MAX_BYTES) || rows.len() > block::MAX_ROWS;
        let Some(row) = is_long.then(|| shed(rows, key)).flatten() else {
            break;
        };
        let id = position
            .id_in_bucket(bucket, row.key)
            .expect("rows are checked when they are read");
        let mut alone = Rows::from_iter([Row {
            key: id.slot.into(),
            ..row
        }]);
        write_block(position, id, &mut alone, 0, limits, sink);
        bytes.clear();
    }
    sink(Name::Bucket(bucket), (!rows.is_empty()).then_some(&bytes));
}
