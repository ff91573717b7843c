//! Changing one row of a block or bucket without decoding the others, where its values allow.

use super::read::{Block, Keys, Values};
use super::{DEADLINES, MAX_ROWS, SAME, write_slots};
use crate::codec::{Bytes, Cell, Value};

impl Block<'_> {
    /// Writes what `stored`, which this was read from, becomes when the row with this key is set
    /// or removed. Says whether the row was there; `None` if this takes decoding all rows.
    #[inline]
    pub fn edit(
        &self,
        stored: &[u8],
        key: i64,
        cell: Option<Cell>,
        out: &mut Bytes,
    ) -> Option<bool> {
        match (self.find(key), cell) {
            (Ok(index), Some(cell)) => {
                out.extend_from_slice(stored);
                self.patch(index, cell, out).map(|()| true)
            }
            (Ok(index), None) if self.count > 1 => {
                self.splice(index, key, None, out).map(|()| true)
            }
            (Err(index), Some(_)) if (1..MAX_ROWS).contains(&self.count) => {
                self.splice(index, key, cell, out).map(|()| false)
            }
            _ => None,
        }
    }

    /// Overwrites a row in a copy of the stored bytes, if the new cell takes the old one's space.
    #[inline]
    fn patch(&self, index: usize, cell: Cell, copy: &mut [u8]) -> Option<()> {
        (self.deadline(index)? == cell.deadline).then_some(())?;
        match (self.values, cell.value) {
            (Values::Integers(column), Value::Integer(value)) => column.patch(index, value, copy),
            (Values::Same(old), Value::Packed(value)) => (old == value).then_some(()),
            (Values::Equal(len, values), Value::Packed(value)) if value.len() == len => {
                let start = copy.len() - values.len() + index * len;
                copy[start..start + len].copy_from_slice(value);
                Some(())
            }
            _ => None,
        }
    }

    /// Inserts a row at `index`, or with `None` removes the one there.
    #[inline]
    fn splice(&self, index: usize, key: i64, cell: Option<Cell>, out: &mut Bytes) -> Option<()> {
        match self.keys {
            Keys::Slots(_) if self.spilled >> key & 1 == 1 => return None,
            Keys::Slots(slots) => write_slots(slots ^ 1 << key, self.spilled, out),
            Keys::Listed(keys) => {
                out.push(if cell.is_some() { self.count + 1 } else { self.count - 1 } as u8);
                keys.splice(self.count, index, cell.map(|_| key), out);
            }
        }
        match (self.deadlines, cell.map(|cell| cell.deadline)) {
            (None, None | Some(None)) => {}
            (Some((deadlines, None)), new @ (None | Some(Some(_)))) => {
                out.push(DEADLINES);
                deadlines.splice(self.count, index, new.flatten().map(|new| new.get() as i64), out);
            }
            _ => return None,
        }
        match (self.values, cell.map(|cell| cell.value)) {
            (Values::Integers(column), None) => column.splice(self.count, index, None, out),
            (Values::Integers(column), Some(Value::Integer(new))) => {
                column.splice(self.count, index, Some(new), out)
            }
            (Values::Same(old), new) if new.is_none_or(|new| new == Value::Packed(old)) => {
                out.push(SAME);
                out.extend_from_slice(old);
            }
            _ => return None,
        }
        Some(())
    }
}
