//! Adding and removing a member in place. Bytes that fall free are zeroed.

use super::kind::{LEAST_GROUP, SLOT, bit};
use super::read::Spot;
use super::{Array, Lane, Listing, Member, PADDING, Size, listing, listing_at};

pub enum Addition {
    Made,
    WasThere,
    /// Nothing has changed. The string needs the capacity for this size first.
    Needs(Size),
}

impl Array<&mut [u8]> {
    #[inline(always)]
    pub fn add(&mut self, member: Member) -> Addition {
        let spot = self.find(member);
        let kind = spot.lane.kind;
        if self.holds(spot, member) {
            return Addition::WasThere;
        }
        if let Member::Id { number, .. } = member
            && kind.is_group()
        {
            self.set_slots(spot, self.slots(kind, spot.at) | bit(number));
            return Addition::Made;
        }
        // The most that it can take: a new lane, and a record or a bitmap.
        let growth = size_of::<Listing>() + kind.record_len().max(size_of::<u16>());
        let grown = Size { bytes: self.size.bytes + growth as u32, ..self.size };
        if grown.bytes as usize + PADDING > self.bytes.len() {
            return Addition::Needs(grown);
        }
        match member {
            Member::Text(packed) => self.insert(spot, packed),
            Member::Id { number, .. } => self.add_id(spot, number),
        }
        Addition::Made
    }

    /// Gives an id a record of its own, or with enough neighbours one for their group.
    #[inline(always)]
    fn add_id(&mut self, spot: Spot, number: u64) {
        let Spot { lane, at, .. } = spot;
        let (len, mut run) = (lane.kind.record_len(), at..at);
        let is_neighbour = |at| (self.number(lane.kind, at) ^ number) & !SLOT == 0;
        while run.start > lane.start && is_neighbour(run.start - len) {
            run.start -= len;
        }
        while run.end < lane.record(lane.count) && is_neighbour(run.end) {
            run.end += len;
        }
        if run.len() < (LEAST_GROUP - 1) * len {
            return self.insert_id(spot, number, 0);
        }
        let slots = run
            .clone()
            .step_by(len)
            .fold(bit(number), |slots, at| slots | self.slots(lane.kind, at));
        self.delete(Spot { at: run.start, ..spot }, run.len() / len);
        self.insert_id(self.find_id(self.lane(lane.kind.grouped()), number & !SLOT), number, slots);
    }

    /// Says whether it was there.
    #[inline(always)]
    pub fn remove(&mut self, member: Member) -> bool {
        let spot = self.find(member);
        if !self.holds(spot, member) {
            return false;
        }
        let others = match member {
            Member::Id { number, .. } => self.slots(spot.lane.kind, spot.at) & !bit(number),
            Member::Text(_) => 0,
        };
        if others == 0 {
            self.delete(spot, 1)
        } else {
            self.set_slots(spot, others)
        }
        true
    }

    #[inline]
    fn set_slots(&mut self, Spot { lane, at, .. }: Spot, slots: u16) {
        self.bytes[at + lane.kind.key_len()..][..2].copy_from_slice(&slots.to_be_bytes());
    }

    #[inline]
    fn insert_id(&mut self, spot: Spot, number: u64, slots: u16) {
        let kind = spot.lane.kind;
        self.insert(spot, &kind.record(number, slots)[..kind.record_len()]);
    }

    #[inline(always)]
    fn insert(&mut self, Spot { lane, at, .. }: Spot, record: &[u8]) {
        self.open_gap(at, record.len()).copy_from_slice(record);
        if lane.count == 0 {
            self.open_gap(listing_at(lane.index), size_of::<Listing>());
            self.bytes[0] += 1;
        }
        self.relist(Lane { count: lane.count + 1, ..lane });
        self.size.records += 1;
    }

    #[inline]
    fn delete(&mut self, Spot { lane, at, .. }: Spot, records: usize) {
        self.close_gap(at, records * lane.kind.record_len());
        self.relist(Lane { count: lane.count - records, ..lane });
        if lane.count == records {
            self.close_gap(listing_at(lane.index), size_of::<Listing>());
            self.bytes[0] -= 1;
        }
        self.size.records -= records as u32;
    }

    #[inline]
    fn relist(&mut self, lane: Lane) {
        self.bytes[listing_at(lane.index)..][..size_of::<Listing>()]
            .copy_from_slice(&listing(lane.kind, lane.count));
    }

    #[inline]
    fn open_gap(&mut self, at: usize, len: usize) -> &mut [u8] {
        self.bytes.copy_within(at..self.size.bytes as usize, at + len);
        self.size.bytes += len as u32;
        &mut self.bytes[at..at + len]
    }

    #[inline]
    fn close_gap(&mut self, at: usize, len: usize) {
        let end = self.size.bytes as usize;
        self.bytes.copy_within(at + len..end, at);
        self.bytes[end - len..end].fill(0);
        self.size.bytes -= len as u32;
    }
}
