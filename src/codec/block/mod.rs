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

mod edit;
mod read;

pub use read::Block;

use arrayvec::ArrayVec;

use super::{Bytes, Cell, Deadline, Id, Value, column};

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
    write_slots(rows.iter().fold(0, |slots, row| slots | 1 << row.key), spilled, out);
    write_cells(rows, out);
}

#[inline]
fn write_slots(slots: u16, spilled: u16, out: &mut Bytes) {
    let mut write_bitmap =
        |marker, bitmap: u16| out.extend_from_slice(&[marker, bitmap as u8, (bitmap >> 8) as u8]);
    if spilled != 0 {
        write_bitmap(SPILLED, spilled);
    }
    match slots {
        u16::MAX => {}
        _ if slots.is_power_of_two() => out.push(LONE + slots.trailing_zeros() as u8),
        _ if (slots + 1).is_power_of_two() => out.push(FIRST + slots.trailing_ones() as u8),
        _ => write_bitmap(PRESENT, slots),
    }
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
