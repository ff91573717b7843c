//! Several entries in one hash value: a block of neighbouring ids, or a bucket of lone ones.
//!
//! ```text
//! block   = [SPILLED bitmap] [PRESENT bitmap | FIRST + count | LONE + slot] cells
//! bucket  = count keys:column cells
//! cells   = [DEADLINES column | SOME_DEADLINES column] values         nothing for no rows
//! values  = column | SAME value | EQUAL_LENGTHS value... | LENGTHS length... value...
//! ```
//! A block without a word on its slots has all 16. With `SOME_DEADLINES` the column's least value stands for no deadline. `LENGTHS` leaves out
//! the last length.

use arrayvec::ArrayVec;

use super::column::{self, Column};
use super::wire::Reader;
use super::{Bytes, Cell, Deadline, Id, Value};

/// The longest block or bucket, whatever the server allows.
pub const MAX_BYTES: usize = 64;
pub const MAX_ROWS: usize = column::MAX_LEN - 1;

const SAME: u8 = column::BASED + 1;
const EQUAL_LENGTHS: u8 = SAME + 1;
const LENGTHS: u8 = SAME + 2;
const DEADLINES: u8 = SAME + 3;
const SOME_DEADLINES: u8 = SAME + 4;
const SPILLED: u8 = SAME + 5;
const PRESENT: u8 = SAME + 6;
const FIRST: u8 = 0xE0;
const LONE: u8 = FIRST + Id::SLOTS;

/// An entry of a block, whose key is its slot, or of a bucket.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row<'a> {
    pub key: i64,
    pub cell: Cell<'a>,
}

/// In rising order of their keys. There is room for one more than can be stored.
pub type Rows<'a> = ArrayVec<Row<'a>, { MAX_ROWS + 1 }>;

#[inline]
pub fn write_block(rows: &[Row], spilled: u16, out: &mut Bytes) {
    if spilled != 0 {
        out.push(SPILLED);
        out.extend_from_slice(&spilled.to_le_bytes());
    }
    match rows {
        [row] => out.push(LONE + row.key as u8),
        _ if rows.len() == Id::SLOTS.into() => {}
        _ if rows.last().is_none_or(|last| last.key < rows.len() as i64) => {
            out.push(FIRST + rows.len() as u8)
        }
        _ => {
            out.push(PRESENT);
            out.extend(
                rows.iter()
                    .fold(0u16, |slots, row| slots | 1 << row.key)
                    .to_le_bytes(),
            );
        }
    }
    write_cells(rows, out);
}

pub fn write_bucket(rows: &[Row], out: &mut Bytes) {
    if !rows.is_empty() {
        out.push(rows.len() as u8);
        write_column(rows, |row| Some(row.key), out);
        write_cells(rows, out);
    }
}

/// Writes a column if every row has a number for it.
#[inline]
fn write_column(rows: &[Row], number: impl Fn(&Row) -> Option<i64>, out: &mut Bytes) -> Option<()> {
    let mut numbers = ArrayVec::<_, { column::MAX_LEN }>::new();
    for row in rows {
        numbers.push(number(row)?);
    }
    column::write(&numbers, out);
    Some(())
}

#[inline]
fn write_cells(rows: &[Row], out: &mut Bytes) {
    let Some((last, others)) = rows.split_last() else {
        return;
    };
    if let Some(earliest) = rows.iter().filter_map(|row| row.cell.deadline).min() {
        let all = rows.iter().all(|row| row.cell.deadline.is_some());
        out.push(if all { DEADLINES } else { SOME_DEADLINES });
        write_column(
            rows,
            |row| Some(row.cell.deadline.map_or(earliest.get() - 1, Deadline::get) as i64),
            out,
        );
    }
    let integer = |row: &Row| match row.cell.value {
        Value::Integer(value) => Some(value),
        Value::Packed(_) => None,
    };
    if write_column(rows, integer, out).is_some() {
        return;
    }
    let last = last.cell.value;
    if others.iter().all(|row| row.cell.value == last) {
        out.push(SAME);
        return last.write(out);
    }
    if others.iter().all(|row| row.cell.value.len() == last.len()) {
        out.push(EQUAL_LENGTHS);
    } else {
        out.push(LENGTHS);
        out.extend(others.iter().map(|row| row.cell.value.len() as u8));
    }
    rows.iter().for_each(|row| row.cell.value.write(out));
}

#[derive(Clone, Copy)]
enum Keys<'a> {
    Slots(u16),
    Listed(Column<'a>),
}

#[derive(Clone, Copy)]
enum Values<'a> {
    Integers(Column<'a>),
    Same(&'a [u8]),
    Equal(usize, &'a [u8]),
    Listed(&'a [u8], &'a [u8]),
}

/// A stored block or bucket, from which single rows can be read.
pub struct Block<'a> {
    /// The slots of a block whose entries have fields of their own.
    pub spilled: u16,
    count: usize,
    keys: Keys<'a>,
    /// The column, and its value for no deadline.
    deadlines: Option<(Column<'a>, Option<i64>)>,
    values: Values<'a>,
}

impl<'a> Block<'a> {
    const EMPTY: Self = Self {
        spilled: 0,
        count: 0,
        keys: Keys::Slots(0),
        deadlines: None,
        values: Values::Same(&[]),
    };

    #[inline]
    pub fn read_block(bytes: &'a [u8]) -> Option<Self> {
        let mut reader = Reader(bytes);
        let spilled = if reader.skip(SPILLED) {
            u16::from_le_bytes(reader.array()?)
        } else {
            0
        };
        let slots = match *reader.0.first()? {
            LONE.. => 1 << (reader.byte()? - LONE),
            FIRST.. => (1 << (reader.byte()? - FIRST)) - 1,
            _ if reader.skip(PRESENT) => u16::from_le_bytes(reader.array()?),
            _ => u16::MAX,
        };
        let block = Self::read_cells(reader, Keys::Slots(slots), slots.count_ones() as usize)?;
        (slots & spilled == 0).then_some(Self { spilled, ..block })
    }

    #[inline]
    pub fn read_bucket(bytes: &'a [u8]) -> Option<Self> {
        let mut reader = Reader(bytes);
        let count = Some(reader.byte()?.into()).filter(|count| (1..=MAX_ROWS).contains(count))?;
        let keys = Keys::Listed(Column::read(&mut reader, count)?);
        Self::read_cells(reader, keys, count)
    }

    #[inline]
    fn read_cells(mut reader: Reader<'a>, keys: Keys<'a>, count: usize) -> Option<Self> {
        if count == 0 {
            return reader.0.is_empty().then_some(Self::EMPTY);
        }
        let some = reader.skip(SOME_DEADLINES);
        let deadlines = if some || reader.skip(DEADLINES) {
            let column = Column::read(&mut reader, count)?;
            let never = if some {
                (0..count).map(|index| column.get(index)).min()
            } else {
                None
            };
            Some((column, never))
        } else {
            None
        };
        let values = if reader.skip(SAME) {
            Values::Same(reader.0)
        } else if reader.skip(EQUAL_LENGTHS) {
            let len = reader.0.len() / count;
            (len * count == reader.0.len()).then_some(Values::Equal(len, reader.0))?
        } else if reader.skip(LENGTHS) {
            Values::Listed(reader.take(count - 1)?, reader.0)
        } else {
            let column = Column::read(&mut reader, count)?;
            reader.0.is_empty().then_some(Values::Integers(column))?
        };
        Some(Self {
            spilled: 0,
            count,
            keys,
            deadlines,
            values,
        })
    }

    pub fn len(&self) -> usize {
        self.count
    }

    /// The index of the row with this key.
    #[inline]
    pub fn find(&self, key: i64) -> Option<usize> {
        match self.keys {
            Keys::Slots(slots) => {
                (slots >> key & 1 == 1).then(|| (slots & ((1 << key) - 1)).count_ones() as usize)
            }
            Keys::Listed(keys) => {
                let (mut low, mut high) = (0, self.count);
                while high - low > 1 {
                    let middle = low.midpoint(high);
                    (low, high) = if keys.get(middle) <= key {
                        (middle, high)
                    } else {
                        (low, middle)
                    };
                }
                (keys.get(low) == key).then_some(low)
            }
        }
    }

    #[inline]
    fn deadline(&self, index: usize) -> Option<Option<Deadline>> {
        match self
            .deadlines
            .map(|(column, never)| (column.get(index), never))
        {
            Some((stored, never)) if Some(stored) != never => {
                Deadline::new(stored as u64).map(Some)
            }
            _ => Some(None),
        }
    }

    #[inline(always)]
    pub fn cell(&self, index: usize) -> Option<Cell<'a>> {
        let value = match self.values {
            Values::Integers(column) => Value::Integer(column.get(index)),
            Values::Same(value) => Value::read(value)?,
            Values::Equal(len, values) => Value::read(&values[index * len..][..len])?,
            Values::Listed(lengths, values) => {
                let rest =
                    values.get(lengths[..index].iter().map(|&len| usize::from(len)).sum()..)?;
                Value::read(
                    lengths
                        .get(index)
                        .map_or(Some(rest), |&len| rest.get(..len.into()))?,
                )?
            }
        };
        Some(Cell {
            value,
            deadline: self.deadline(index)?,
        })
    }

    /// Changes one row in `copy`, a copy of the stored bytes, if the new cell takes the old one's
    /// space. That saves decoding the other rows.
    #[inline]
    pub fn patch(&self, index: usize, cell: Cell, copy: &mut [u8]) -> Option<()> {
        (self.deadline(index)? == cell.deadline).then_some(())?;
        match (self.values, cell.value) {
            (Values::Integers(column), Value::Integer(value)) => column.patch(index, value, copy),
            (Values::Equal(len, values), Value::Packed(value)) if value.len() == len => {
                let start = copy.len() - values.len() + index * len;
                copy[start..start + len].copy_from_slice(value);
                Some(())
            }
            _ => None,
        }
    }

    /// Decodes all rows into `rows`, which must be empty.
    #[inline]
    pub fn read_rows(&self, rows: &mut Rows<'a>) -> Option<()> {
        match self.keys {
            Keys::Slots(mut slots) => {
                for index in 0..self.count {
                    rows.push(Row {
                        key: slots.trailing_zeros().into(),
                        cell: self.cell(index)?,
                    });
                    slots &= slots - 1;
                }
                Some(())
            }
            Keys::Listed(keys) => {
                for index in 0..self.count {
                    rows.push(Row {
                        key: keys.get(index),
                        cell: self.cell(index)?,
                    });
                }
                rows.is_sorted_by(|first, second| first.key < second.key)
                    .then_some(())
            }
        }
    }
}
