//! Writing a whole array.

use super::kind::{Kind, LEAST_GROUP, SLOT, bit};
use super::{Listing, Member, Size, listing};

/// Gathers at most `MAX_RECORDS` members. Their order makes no difference to the result.
#[derive(Default)]
pub struct Writer<'a> {
    texts: Vec<(Kind, &'a [u8])>,
    /// The numbers of ids that are not negative, and of those that are.
    ids: [Vec<u64>; 2],
}

impl<'a> Writer<'a> {
    #[inline]
    pub fn push(&mut self, member: Member<'a>) {
        match member {
            Member::Id { number, negative } => self.ids[usize::from(negative)].push(number),
            Member::Text(packed) => self.texts.push((Kind::text(packed), packed)),
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.texts.len() + self.ids[0].len() + self.ids[1].len()
    }

    /// The string, which is empty for no members.
    pub fn finish(mut self) -> (Vec<u8>, Size) {
        let mut lanes = Lanes::default();
        // Members mostly come from arrays, in a few sorted runs, which these sorts only merge.
        self.texts.sort();
        for texts in self.texts.chunk_by(|first, second| first.0 == second.0) {
            texts.iter().for_each(|(_, packed)| lanes.records.extend_from_slice(packed));
            lanes.list(texts[0].0, texts.len());
        }
        for (mut numbers, negative) in self.ids.into_iter().zip([false, true]) {
            numbers.sort();
            let mut rest = &numbers[..];
            while let Some(&first) = rest.first() {
                let kind = Kind::lone(first, negative);
                let count = rest.partition_point(|&number| Kind::lone(number, negative) == kind);
                lanes.add_ids(kind, rest.split_off(..count).unwrap_or_default());
            }
        }
        lanes.finish()
    }
}

#[derive(Default)]
struct Lanes {
    listings: Vec<u8>,
    records: Vec<u8>,
    count: usize,
}

impl Lanes {
    fn list(&mut self, kind: Kind, count: usize) {
        if count > 0 {
            self.listings.extend(listing(kind, count));
            self.count += count;
        }
    }

    /// Adds the two lanes for sorted numbers of one width.
    fn add_ids(&mut self, lone: Kind, numbers: &[u64]) {
        let (mut groups, mut alone) = (Vec::new(), 0);
        self.records.reserve((numbers.len() + 16) * lone.record_len());
        for group in numbers.chunk_by(|first, second| (first ^ second) & !SLOT == 0) {
            if group.len() < LEAST_GROUP {
                group.iter().for_each(|&number| self.push(lone, number, 0));
                alone += group.len();
            } else {
                groups.push((group[0], group.iter().fold(0, |slots, &number| slots | bit(number))));
            }
        }
        self.list(lone, alone);
        groups.iter().for_each(|&(number, slots)| self.push(lone.grouped(), number, slots));
        self.list(lone.grouped(), groups.len());
    }

    #[inline]
    fn push(&mut self, kind: Kind, number: u64, slots: u16) {
        // A copy of a fixed length is the quicker one.
        let end = self.records.len() + kind.record_len();
        self.records.extend_from_slice(&kind.record(number, slots));
        self.records.truncate(end);
    }

    fn finish(self) -> (Vec<u8>, Size) {
        if self.count == 0 {
            return Default::default();
        }
        let lanes = self.listings.len() / size_of::<Listing>();
        let mut bytes = [&[lanes as u8], &self.listings[..], &self.records].concat();
        let size = Size { records: self.count as u32, bytes: bytes.len() as u32 };
        bytes.resize(size.capacity(), 0);
        (bytes, size)
    }
}
