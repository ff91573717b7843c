//! Finding a member of an array, and listing them.

use std::hint::select_unpredictable;
use std::iter;

use super::kind::{Kind, SLOT, bit};
use super::{Array, Lane, Listing, Member, PADDING, Size, listing_at};

/// Where a record is, or would be put.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    pub lane: Lane,
    pub at: usize,
    pub is_taken: bool,
}

#[inline]
fn lanes(bytes: &[u8]) -> Option<impl Iterator<Item = Lane>> {
    let mut start = listing_at((*bytes.first()?).into());
    let listings: &[Listing] = bytes.get(1..start)?.as_chunks().0;
    Some(listings.iter().enumerate().map(move |(index, &listing)| {
        let lane = Lane::listed(listing, index, start);
        start = lane.record(lane.count);
        lane
    }))
}

impl<B: AsRef<[u8]>> Array<B> {
    #[inline(always)]
    pub fn read(bytes: B) -> Option<Self> {
        let (mut records, mut end, mut last, mut is_sound) = (0, listing_at(0), -1, true);
        for lane in lanes(bytes.as_ref())? {
            is_sound &= lane.kind.is_known() & (last < lane.kind.0.into()) & (lane.count > 0);
            (records, end, last) =
                (records + lane.count, lane.record(lane.count), lane.kind.0.into());
        }
        let size = Size { records: records as u32, bytes: end.try_into().ok()? };
        (is_sound && end + PADDING <= bytes.as_ref().len()).then_some(Self { bytes, size })
    }

    #[inline]
    pub fn size(&self) -> Size {
        self.size
    }

    #[inline]
    pub fn contains(&self, member: Member) -> bool {
        self.holds(self.find(member), member)
    }

    /// The record of `member` or of its group; or else where its own would be.
    #[inline(always)]
    pub(super) fn find(&self, member: Member) -> Spot {
        let (number, negative) = match member {
            Member::Text(packed) => return self.find_text(packed),
            Member::Id { number, negative } => (number, negative),
        };
        let lane = self.lane(Kind::lone(number, negative));
        let groups = self.lane_from(lane.next(), lane.kind.grouped());
        match self.find_id(groups, number & !SLOT) {
            group if group.is_taken => group,
            _ => self.find_id(lane, number),
        }
    }

    /// Whether the spot that `find` gave holds the member itself, and not only its neighbours.
    #[inline]
    pub(super) fn holds(&self, spot: Spot, member: Member) -> bool {
        match member {
            Member::Id { number, .. } if spot.is_taken && spot.lane.kind.is_group() => {
                self.slots(spot.lane.kind, spot.at) & bit(number) != 0
            }
            _ => spot.is_taken,
        }
    }

    #[inline(always)]
    pub(super) fn find_id(&self, lane: Lane, number: u64) -> Spot {
        // Whatever follows a record in its word cannot change this order.
        let least = number << (64 - 8 * lane.kind.key_len());
        self.search(lane, |at| self.word(at, 8) < least, |at| self.number(lane.kind, at) == number)
    }

    fn find_text(&self, packed: &[u8]) -> Spot {
        let (head, tail) = packed.split_at(packed.len().min(8));
        let word = head.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
        let head_at = |at| self.word(at, head.len());
        let tail_at = |at| &self.bytes.as_ref()[at + head.len()..at + packed.len()];
        let is_before =
            |at| if head_at(at) == word { tail_at(at) < tail } else { head_at(at) < word };
        let is_equal = |at| head_at(at) == word && tail_at(at) == tail;
        self.search(self.lane(Kind::text(packed)), is_before, is_equal)
    }

    /// A binary search of one lane. The closures get the place of a record.
    #[inline(always)]
    fn search(
        &self,
        lane: Lane,
        is_before: impl Fn(usize) -> bool,
        is_equal: impl Fn(usize) -> bool,
    ) -> Spot {
        let (len, end) = (lane.kind.record_len(), lane.record(lane.count));
        if lane.count == 0 {
            return Spot { lane, at: end, is_taken: false };
        }
        let (mut at, mut count) = (lane.start, lane.count);
        while count > 1 {
            let middle = at + count / 2 * len;
            at = select_unpredictable(is_before(middle), middle, at);
            count -= count / 2;
        }
        let is_past = is_before(at);
        at += usize::from(is_past) * len;
        Spot { lane, at, is_taken: (at < end || !is_past) && is_equal(at) }
    }

    /// The lane of this kind. One that does not exist has no records, and the place it would get.
    #[inline]
    pub(super) fn lane(&self, kind: Kind) -> Lane {
        self.lane_from((0, listing_at(self.bytes.as_ref()[0].into())), kind)
    }

    /// As `lane`, given the index and the start of a lane that is not past it.
    #[inline]
    fn lane_from(&self, (mut index, mut start): (usize, usize), kind: Kind) -> Lane {
        let bytes = self.bytes.as_ref();
        while index < bytes[0].into() {
            let listing = bytes[listing_at(index)..].first_chunk().expect("the lanes were checked");
            let lane = Lane::listed(*listing, index, start);
            if lane.kind >= kind {
                return Lane {
                    kind,
                    count: if lane.kind == kind { lane.count } else { 0 },
                    ..lane
                };
            }
            (index, start) = lane.next();
        }
        Lane { kind, index, start, count: 0 }
    }

    #[inline]
    fn lanes(&self) -> impl Iterator<Item = Lane> {
        lanes(self.bytes.as_ref()).expect("the lanes were checked")
    }

    /// Up to 8 bytes as a big-endian number.
    #[inline]
    fn word(&self, at: usize, len: usize) -> u64 {
        let bytes = self.bytes.as_ref()[at..at + 8].try_into().expect("8 bytes");
        u64::from_be_bytes(bytes).unbounded_shr(64 - 8 * len as u32)
    }

    #[inline]
    pub(super) fn number(&self, kind: Kind, at: usize) -> u64 {
        self.word(at, kind.key_len())
    }

    /// The slots of its group that a record of ids holds.
    #[inline]
    pub(super) fn slots(&self, kind: Kind, at: usize) -> u16 {
        match kind.is_group() {
            true => self.word(at + kind.key_len(), size_of::<u16>()) as u16,
            false => bit(self.number(kind, at)),
        }
    }
}

impl<'a> Array<&'a [u8]> {
    /// The members of one record.
    #[inline]
    fn members_at(&self, kind: Kind, at: usize) -> impl Iterator<Item = Member<'a>> {
        let mut slots = if kind.is_id() { self.slots(kind, at) } else { 1 };
        let group = if kind.is_id() { self.number(kind, at) & !SLOT } else { 0 };
        iter::from_fn(move || {
            let number = group | u64::from(slots.trailing_zeros());
            slots &= slots.checked_sub(1)?;
            Some(match kind.is_id() {
                true => Member::Id { number, negative: kind.is_negative() },
                false => Member::Text(self.text(kind, at)),
            })
        })
    }

    /// Visits the members, and says whether that was all. Any bytes would read as ids, so it leaves
    /// out a lane that is out of order, and all of an array that does not end where it says.
    #[inline]
    pub fn for_each(&self, mut visit: impl FnMut(Member<'a>)) -> bool {
        if self.word(self.size.bytes as usize, PADDING) != 0 {
            return false;
        }
        let mut is_whole = true;
        for lane in self.lanes() {
            let records = (0..lane.count).map(|index| lane.record(index));
            let is_sorted = match lane.kind.is_id() {
                true => {
                    records.clone().map(|at| self.number(lane.kind, at)).is_sorted_by(|a, b| a < b)
                }
                false => {
                    (records.clone().map(|at| self.text(lane.kind, at))).is_sorted_by(|a, b| a < b)
                }
            };
            if is_sorted {
                records.for_each(|at| self.members_at(lane.kind, at).for_each(&mut visit));
            }
            is_whole &= is_sorted;
        }
        is_whole
    }

    #[inline]
    fn text(&self, kind: Kind, at: usize) -> &'a [u8] {
        &self.bytes[at..at + kind.key_len()]
    }

    /// The member that `for_each` visits after `rank` others.
    pub fn nth(&self, mut rank: usize) -> Option<Member<'a>> {
        for lane in self.lanes() {
            let skipped = if lane.kind.is_group() { 0 } else { rank.min(lane.count) };
            rank -= skipped;
            for at in (skipped..lane.count).map(|index| lane.record(index)) {
                let count =
                    if lane.kind.is_id() { self.slots(lane.kind, at).count_ones() } else { 1 };
                match rank.checked_sub(count as usize) {
                    Some(rest) => rank = rest,
                    None => return self.members_at(lane.kind, at).nth(rank),
                }
            }
        }
        None
    }
}
