//! The part of a header that says where entries lie outside its table.

use super::Layout;
use crate::codec::wire::{Reader, write_bytes, write_varint};
use crate::server::Db;
use crate::table::{Series, ShardId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// All entries lie outside, and stay there.
    View,
    /// Entries are moving into the table.
    Inward,
    /// Entries are moving out of it.
    Outward,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outside {
    /// In keys that other clients can reach too.
    Shared(Layout),
    /// In what the user's key held before, or will hold again, under a reserved name.
    Old(Old),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Old {
    /// It is a collection that is being repacked, and not a native value.
    pub is_sharded: bool,
    /// It had entries after the last write, so its absence is a loss.
    pub exists: bool,
    /// Some entries had deadlines, so it may have gone with the last of them.
    pub may_expire: bool,
}

impl Old {
    /// Naming it as a shard has it deleted, moved and written off with the real ones.
    pub const SHARD: ShardId = ShardId { series: Series::Old, index: 0 };
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    pub outside: Outside,
    pub flow: Flow,
    /// Entries moved since the flow last changed.
    pub moved: u64,
    /// Changes whenever a scan under way could miss an entry, which makes it start over.
    pub epoch: u16,
    /// The database of the shared keys in mid-migration, which `MOVE` leaves there. Otherwise 0.
    pub db: Db,
}

impl Link {
    const SHARED: u8 = 8;
    /// As `SHARED`, followed by a database other than 0.
    const SHARED_IN: u8 = 9;

    pub fn new(outside: Outside, flow: Flow, epoch: u16) -> Self {
        Self { outside, flow, moved: 0, epoch, db: Db(0) }
    }

    pub fn turn(&mut self, flow: Flow) {
        (self.flow, self.moved) = (flow, 0);
        if flow == Flow::View {
            self.db = Db(0);
        }
        self.restart_scans();
    }

    /// Whether entries are moving from or to shared keys, which ties it to their database.
    pub fn is_tied(&self) -> bool {
        self.flow != Flow::View && self.layout().is_some()
    }

    pub fn restart_scans(&mut self) {
        self.epoch = self.epoch.wrapping_add(1);
    }

    pub fn layout(&self) -> Option<&Layout> {
        match &self.outside {
            Outside::Shared(layout) => Some(layout),
            Outside::Old(_) => None,
        }
    }

    pub fn old(&self) -> Option<Old> {
        match self.outside {
            Outside::Old(old) => Some(old),
            Outside::Shared(_) => None,
        }
    }

    pub fn old_mut(&mut self) -> Option<&mut Old> {
        match &mut self.outside {
            Outside::Old(old) => Some(old),
            Outside::Shared(_) => None,
        }
    }

    /// Whether the key stays although its table is empty.
    pub fn keeps_key(&self) -> bool {
        self.old().is_none_or(|old| old.exists)
    }

    /// Accepts that the old value is gone.
    pub fn write_off_old(&mut self) {
        if let Some(old) = self.old_mut() {
            old.exists = false;
        }
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        out.push(self.flow as u8);
        write_varint(self.moved, out);
        write_varint(self.epoch, out);
        match &self.outside {
            Outside::Old(old) => {
                out.push(
                    u8::from(old.is_sharded)
                        | u8::from(old.exists) << 1
                        | u8::from(old.may_expire) << 2,
                );
            }
            Outside::Shared(layout) => {
                let words = layout.words();
                if self.db == Db(0) {
                    out.push(Self::SHARED);
                } else {
                    out.push(Self::SHARED_IN);
                    write_varint(self.db.0.unsigned_abs(), out);
                }
                write_varint(words.len() as u64, out);
                words.iter().for_each(|word| write_bytes(word, out));
            }
        }
    }

    pub fn read(reader: &mut Reader) -> Option<Self> {
        let flow = *[Flow::View, Flow::Inward, Flow::Outward].get(usize::from(reader.byte()?))?;
        let (moved, epoch) = (reader.varint()?, reader.varint()?);
        let form = reader.byte()?;
        let db = Db(if form == Self::SHARED_IN { reader.varint()? } else { 0 });
        let outside = match form {
            Self::SHARED | Self::SHARED_IN => {
                let layout = Layout::parse(&reader.list(Reader::bytes)?, None).ok()??;
                layout.check_not_reserved().ok()?;
                Outside::Shared(layout)
            }
            bits @ ..Self::SHARED => {
                let old = Old {
                    is_sharded: bits & 1 != 0,
                    exists: bits & 2 != 0,
                    may_expire: bits & 4 != 0,
                };
                let is_possible = flow == Flow::Inward || flow == Flow::Outward && !old.is_sharded;
                is_possible.then_some(Outside::Old(old))?
            }
            _ => return None,
        };
        Some(Self { outside, flow, moved, epoch, db })
    }
}

#[cfg(test)]
mod tests {
    use super::super::grammar::tests::layout;
    use super::*;

    fn bytes(link: &Link) -> Vec<u8> {
        let mut bytes = Vec::new();
        link.write(&mut bytes);
        bytes
    }

    #[test]
    fn a_link_reads_back_and_no_damage_to_it_panics() {
        let old = Old { is_sharded: true, exists: true, may_expire: false };
        for outside in [Outside::Old(old), Outside::Shared(layout("CRC32 10 ABS"))] {
            let link = Link {
                moved: 300,
                db: Db(if matches!(outside, Outside::Old(_)) { 0 } else { 3 }),
                ..Link::new(outside, Flow::Inward, 9)
            };
            let stored = bytes(&link);
            assert_eq!(Link::read(&mut Reader(&stored)), Some(link));
            for at in 0..stored.len() {
                assert_eq!(Link::read(&mut Reader(&stored[..at])), None);
                for byte in 0..=u8::MAX {
                    Link::read(&mut Reader(&[&stored[..at], &[byte], &stored[at + 1..]].concat()));
                }
            }
        }
    }

    #[test]
    fn a_stored_link_cannot_reach_reserved_names() {
        for line in ["STRINGS PREFIX _", "HASH __sh:{abc}:0123456789:0"] {
            let link = Link::new(Outside::Shared(layout(line)), Flow::View, 0);
            assert_eq!(Link::read(&mut Reader(&bytes(&link))), None);
        }
    }
}
