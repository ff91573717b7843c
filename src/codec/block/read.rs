//! Reading a block or bucket, whole or one row of it.

use super::{
    DEADLINES, EQUAL_LENGTHS, FIRST, LENGTHS, LONE, MAX_ROWS, PRESENT, Row, Rows, SAME,
    SOME_DEADLINES, SPILLED,
};
use crate::codec::column::Column;
use crate::codec::wire::Reader;
use crate::codec::{Cell, Deadline, Value};

#[derive(Clone, Copy)]
pub(super) enum Keys<'a> {
    Slots(u16),
    Listed(Column<'a>),
}

#[derive(Clone, Copy)]
pub(super) enum Values<'a> {
    Integers(Column<'a>),
    Same(&'a [u8]),
    Equal(usize, &'a [u8]),
    Listed(&'a [u8], &'a [u8]),
}

/// A stored block or bucket, from which single rows can be read.
pub struct Block<'a> {
    /// The slots of a block whose entries have fields of their own.
    pub spilled: u16,
    pub(super) count: usize,
    pub(super) keys: Keys<'a>,
    /// The column, and its value for no deadline.
    pub(super) deadlines: Option<(Column<'a>, Option<i64>)>,
    pub(super) values: Values<'a>,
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
        let spilled = if reader.skip(SPILLED) { u16::from_le_bytes(reader.array()?) } else { 0 };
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
            let never = if some { (0..count).map(|index| column.get(index)).min() } else { None };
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
        Some(Self { spilled: 0, count, keys, deadlines, values })
    }

    pub fn len(&self) -> usize {
        self.count
    }

    /// The index of the row with this key, or else the index that such a row would get.
    #[inline]
    pub fn find(&self, key: i64) -> Result<usize, usize> {
        let (index, is_there) = match self.keys {
            Keys::Slots(slots) => {
                ((slots & ((1 << key) - 1)).count_ones() as usize, slots >> key & 1 == 1)
            }
            Keys::Listed(keys) => {
                let (mut low, mut high) = (0, self.count);
                while high - low > 1 {
                    let middle = low.midpoint(high);
                    (low, high) =
                        if keys.get(middle) <= key { (middle, high) } else { (low, middle) };
                }
                let nearest = keys.get(low);
                (low + usize::from(nearest < key), nearest == key)
            }
        };
        if is_there { Ok(index) } else { Err(index) }
    }

    /// Whether a bucket has a key that differs from `key` in its low `bits` at most.
    pub fn has_key_near(&self, key: i64, bits: u32) -> bool {
        let (Ok(index) | Err(index)) = self.find(key >> bits << bits);
        matches!(self.keys, Keys::Listed(keys) if index < self.count && (keys.get(index) ^ key) >> bits == 0)
    }

    #[inline]
    pub(super) fn deadline(&self, index: usize) -> Option<Option<Deadline>> {
        match self.deadlines.map(|(column, never)| (column.get(index), never)) {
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
                Value::read(lengths.get(index).map_or(Some(rest), |&len| rest.get(..len.into()))?)?
            }
        };
        Some(Cell { value, deadline: self.deadline(index)? })
    }

    /// Decodes all rows into `rows`, which must be empty.
    #[inline]
    pub fn read_rows(&self, rows: &mut Rows<'a>) -> Option<()> {
        match self.keys {
            Keys::Slots(mut slots) => {
                for index in 0..self.count {
                    rows.push(Row { key: slots.trailing_zeros().into(), cell: self.cell(index)? });
                    slots &= slots - 1;
                }
                Some(())
            }
            Keys::Listed(keys) => {
                for index in 0..self.count {
                    rows.push(Row { key: keys.get(index), cell: self.cell(index)? });
                }
                rows.is_sorted_by(|first, second| first.key < second.key).then_some(())
            }
        }
    }
}
