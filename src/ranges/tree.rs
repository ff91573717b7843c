//! A counted B-tree of spans: finds the span that holds a rank or a point in O(log n).
//!
//! Every span holds at least one member, so a rank names exactly one span. The shape of the tree
//! depends on its history and is not saved; nothing that it returns depends on the shape.

use super::record::Point;
use super::span::{Bound, Span};

const MAX_FANOUT: usize = if cfg!(test) { 4 } else { 32 };
const MIN_FANOUT: usize = MAX_FANOUT / 2;

#[derive(Clone, Debug, Default)]
pub struct Tree {
    root: Node,
    len: u64,
}

/// A span and the rank of its first member.
#[derive(Clone, Copy)]
pub struct Located<'t> {
    pub start: u64,
    pub span: &'t Span,
    next: Option<&'t Branch>,
}

#[derive(Clone, Debug, Default)]
struct Node(Vec<Branch>);

/// A subtree, with its member count and the start of its lower bound at hand so that a search rarely enters it.
#[derive(Clone, Debug)]
struct Branch {
    lowest: Key,
    len: u64,
    child: Child,
}

/// A score and the first bytes of a member. Points are in the order of their keys, where those differ.
#[derive(Clone, Copy, Debug)]
struct Key {
    score_bits: u64,
    prefix: u64,
}

#[derive(Clone, Debug)]
enum Child {
    Span(Box<Span>),
    Node(Box<Node>),
}

impl Tree {
    /// The number of members in all spans.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// The span that holds `rank`.
    pub fn at(&self, rank: u64) -> Option<Located<'_>> {
        (rank < self.len).then(|| self.descend(|node, start| node.holding(rank - start)))
    }

    /// The last span whose lower bound is not above `point`, or else the first.
    pub fn find(&self, point: Point) -> Option<Located<'_>> {
        let key = Key::of(point);
        (self.len > 0).then(|| {
            self.descend(|Node(branches), _| {
                let index = branches[1..].partition_point(|branch| branch.starts_by(key, point));
                (index, branches[..index].iter().map(|it| it.len).sum())
            })
        })
    }

    /// The lower bound of the last span.
    pub fn last_lower(&self) -> Option<&Bound> {
        (self.len > 0).then(|| &self.descend(|node, _| (node.0.len() - 1, 0)).span.lower)
    }

    /// Changes the span that holds `rank`. It must keep its bound, and at least one member.
    pub fn modify(&mut self, rank: u64, change: impl FnOnce(&mut Span)) {
        self.len = self.len.wrapping_add(self.root.modify(rank, change));
    }

    /// Inserts `span` so that it starts at `rank`, which is the start of a span or the end of all.
    pub fn insert(&mut self, rank: u64, span: Span) {
        self.len += span.len();
        self.root.insert(rank, span);
        if self.root.0.len() > MAX_FANOUT {
            let whole = std::mem::take(&mut self.root);
            self.root.0.push(Branch::new(Child::Node(Box::new(whole))));
            self.root.rebalance(0);
        }
    }

    /// Removes the span that holds `rank`.
    pub fn remove(&mut self, rank: u64) -> Span {
        let span = self.root.remove(rank);
        self.len -= span.len();
        if let [only] = &mut self.root.0[..]
            && let Child::Node(node) = &mut only.child
        {
            self.root = std::mem::take(node);
        }
        span
    }

    pub fn heap_bytes(&self) -> usize {
        self.root.heap_bytes()
    }

    /// Walks down by `choose`, which gives a branch and the members in the branches before it.
    fn descend(&self, choose: impl Fn(&Node, u64) -> (usize, u64)) -> Located<'_> {
        let (mut node, mut start, mut next) = (&self.root, 0, None);
        loop {
            let (index, before) = choose(node, start);
            start += before;
            next = node.0.get(index + 1).or(next);
            match &node.0[index].child {
                Child::Span(span) => return Located { start, span, next },
                Child::Node(inner) => node = inner,
            }
        }
    }
}

impl<'t> Located<'t> {
    /// The rank after the span's last member.
    pub fn end(&self) -> u64 {
        self.start + self.span.len()
    }

    pub fn is_last(&self) -> bool {
        self.next.is_none()
    }

    /// Whether `point` sorts before the next span.
    pub fn reaches(&self, point: Point) -> bool {
        !self.next.is_some_and(|branch| branch.starts_by(Key::of(point), point))
    }
}

impl Node {
    /// The branch that holds `rank`, or else the last, and the members before that branch.
    fn holding(&self, rank: u64) -> (usize, u64) {
        let (mut index, mut before) = (0, 0);
        while index + 1 < self.0.len() && before + self.0[index].len <= rank {
            before += self.0[index].len;
            index += 1;
        }
        (index, before)
    }

    /// Returns the growth in members, in wrapping arithmetic.
    fn modify(&mut self, rank: u64, change: impl FnOnce(&mut Span)) -> u64 {
        let (index, before) = self.holding(rank);
        let branch = &mut self.0[index];
        let growth = match &mut branch.child {
            Child::Span(span) => {
                change(span);
                span.len().wrapping_sub(branch.len)
            }
            Child::Node(node) => node.modify(rank - before, change),
        };
        branch.len = branch.len.wrapping_add(growth);
        growth
    }

    fn insert(&mut self, rank: u64, span: Span) {
        let (index, before) = self.holding(rank);
        if let Some(Child::Node(node)) = self.0.get_mut(index).map(|branch| &mut branch.child) {
            node.insert(rank - before, span);
            self.rebalance(index);
        } else {
            let branch = Branch::new(Child::Span(Box::new(span)));
            self.0.insert(index + usize::from(rank > before), branch);
        }
    }

    fn remove(&mut self, rank: u64) -> Span {
        let (index, before) = self.holding(rank);
        let mut branch = self.0.remove(index);
        match branch.child {
            Child::Span(span) => *span,
            Child::Node(ref mut node) => {
                let span = node.remove(rank - before);
                self.0.insert(index, branch);
                self.rebalance(index);
                span
            }
        }
    }

    /// Brings the inner node at `index` back within the fanout, and its branch up to date.
    fn rebalance(&mut self, mut index: usize) {
        let mut pool = self.0.remove(index).into_branches();
        if pool.len() < MIN_FANOUT && index < self.0.len() {
            pool.append(&mut self.0.remove(index).into_branches());
        } else if pool.len() < MIN_FANOUT && index > 0 {
            index -= 1;
            pool.splice(..0, self.0.remove(index).into_branches());
        }
        let upper = (pool.len() > MAX_FANOUT).then(|| pool.split_off(pool.len() / 2));
        let halves = [pool].into_iter().chain(upper).map(|mut branches| {
            branches.shrink_to_fit();
            Branch::new(Child::Node(Box::new(Node(branches))))
        });
        self.0.splice(index..index, halves);
    }

    fn heap_bytes(&self) -> usize {
        let children = self.0.iter().map(|branch| match &branch.child {
            Child::Span(span) => size_of::<Span>() + span.lower.member.len(),
            Child::Node(node) => size_of::<Node>() + node.heap_bytes(),
        });
        self.0.capacity() * size_of::<Branch>() + children.sum::<usize>()
    }
}

impl Branch {
    fn new(child: Child) -> Self {
        let len = match &child {
            Child::Span(span) => span.len(),
            Child::Node(node) => node.0.iter().map(|branch| branch.len).sum(),
        };
        let lowest = child.key();
        Self { lowest, len, child }
    }

    /// Whether the subtree's lower bound is at or below `point`.
    #[inline]
    fn starts_by(&self, key: Key, point: Point) -> bool {
        let (lowest, number) = (self.lowest.number(), key.number());
        if lowest != number { lowest < number } else { self.lower().point() <= point }
    }

    fn lower(&self) -> &Bound {
        match &self.child {
            Child::Span(span) => &span.lower,
            Child::Node(node) => node.0[0].lower(),
        }
    }

    fn into_branches(self) -> Vec<Branch> {
        match self.child {
            Child::Span(_) => vec![self],
            Child::Node(node) => node.0,
        }
    }
}

impl Key {
    #[inline]
    fn of(point: Point) -> Self {
        let bytes = point.member.iter().zip((0..8).rev());
        let prefix = match point.member.first_chunk() {
            Some(bytes) => u64::from_be_bytes(*bytes),
            None => bytes.map(|(&byte, place)| u64::from(byte) << (8 * place)).sum(),
        };
        Self { score_bits: point.score_bits(), prefix }
    }

    /// Compares without a branch.
    #[inline]
    fn number(self) -> u128 {
        u128::from(self.score_bits) << 64 | u128::from(self.prefix)
    }
}

impl Child {
    fn key(&self) -> Key {
        match self {
            Self::Span(span) => Key::of(span.lower.point()),
            Self::Node(node) => node.0[0].lowest,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::span::Page;
    use super::*;

    fn span(key: u16, count: u8) -> Span {
        let lower = Bound { score: f64::from(key / 50), member: key.to_be_bytes().into() };
        let page = Page::new(count, 1);
        Span { lower, shard: key.into(), pages: [page].into_iter().collect() }
    }

    fn depth(node: &Node) -> usize {
        assert!(node.0.len() <= MAX_FANOUT);
        let depths = node.0.iter().map(|branch| match &branch.child {
            Child::Span(_) => 1,
            Child::Node(inner) => {
                assert!(inner.0.len() >= MIN_FANOUT);
                1 + depth(inner)
            }
        });
        let same = |a, b| if a == b { a } else { panic!("uneven depth") };
        depths.reduce(same).unwrap_or(0)
    }

    #[test]
    fn it_stays_balanced_and_agrees_with_a_sorted_list() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut tree, mut list) = (Tree::default(), Vec::<(u16, u8)>::new());
        for step in 0..12_000 {
            let growing = step % 4000 < 1000;
            let (key, count) = (rng.u16(..400), rng.u8(1..9));
            let place = list.binary_search_by_key(&key, |item| item.0);
            let (Ok(index) | Err(index)) = place;
            let rank = list[..index].iter().map(|item| u64::from(item.1)).sum();
            match (place.is_ok(), growing) {
                (false, true) => {
                    tree.insert(rank, span(key, count));
                    list.insert(index, (key, count));
                }
                (true, true) => {
                    tree.modify(rank, |it| *it = span(key, count));
                    list[index].1 = count;
                }
                (true, false) => assert_eq!(tree.remove(rank).shard, list.remove(index).0.into()),
                (false, false) => continue,
            }
            depth(&tree.root);
            let mut start = 0;
            for &(key, count) in &list {
                let by_rank = tree.at(start + rng.u64(..u64::from(count))).unwrap();
                let by_point = tree.find(span(key, 1).lower.point()).unwrap();
                assert_eq!((by_rank.start, by_rank.span.shard), (start, key.into()));
                assert_eq!((by_point.start, by_point.span.shard), (start, key.into()));
                start += u64::from(count);
            }
            assert_eq!(tree.len(), start);
            assert!(tree.at(start).is_none());
        }
    }
}
