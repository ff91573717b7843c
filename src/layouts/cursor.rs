//! The cursor of a scan of a linked collection.
//!
//! A scan covers the source, then the target. Entries move that way only, so none slips past.

use super::{Flow, Link};

/// Its number holds the position, the epoch and the side, from high to low.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    pub in_target: bool,
    pub position: u64,
}

impl Cursor {
    /// A table's own cursors are below this.
    const FIRST: u64 = 1 << 32;
    const MARKS: u64 = 1 << 10;
    /// Positions below this give numbers of up to 14 digits, which Lua prints in full.
    pub const POSITIONS: u64 = (10u64.pow(14) - Self::FIRST) / (2 * Self::MARKS);

    fn mark(epoch: u16) -> u64 {
        u64::from(epoch) % Self::MARKS
    }

    /// A cursor from another epoch, or from a table, starts over.
    pub fn read(cursor: u64, epoch: u16) -> Self {
        match cursor.checked_sub(Self::FIRST) {
            Some(number) if number / 2 % Self::MARKS == Self::mark(epoch) => {
                Self { in_target: number % 2 == 1, position: number / 2 / Self::MARKS }
            }
            _ => Self::default(),
        }
    }

    pub fn number(self, epoch: u16) -> u64 {
        let low = Self::mark(epoch) * 2 + u64::from(self.in_target);
        self.position.saturating_mul(2 * Self::MARKS).saturating_add(Self::FIRST + low)
    }

    /// Takes one step of a scan. `step` scans one side from a position, and returns the next.
    pub fn advance<E>(
        cursor: u64,
        link: &Link,
        step: impl FnOnce(Self) -> Result<u64, E>,
    ) -> Result<u64, E> {
        let at = Self::read(cursor, link.epoch);
        Ok(match step(at)? {
            0 if at.in_target || link.flow == Flow::View => 0,
            0 => Self { in_target: true, position: 0 }.number(link.epoch),
            position => Self { position, ..at }.number(link.epoch),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cursor_of_another_epoch_starts_over() {
        let cursor = Cursor { in_target: true, position: Cursor::POSITIONS - 1 };
        for epoch in 0..=u16::MAX {
            let number = cursor.number(epoch);
            assert!(number < 10u64.pow(14));
            assert_eq!(Cursor::read(number, epoch), cursor);
            assert_eq!(Cursor::read(number, epoch.wrapping_add(1)), Cursor::default());
            assert_eq!(Cursor::read(12345, epoch), Cursor::default());
        }
    }
}
