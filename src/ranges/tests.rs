//! Seeded property tests against a sorted list, on shards in memory.

use fastrand::Rng;

use super::*;
use crate::codec::wire::Reader;
use crate::error::Result;
use crate::server::memory::Memory;
use crate::table::{CollectionId, Stem, Tag};

type Model = Vec<(f64, Vec<u8>)>;

struct Subject {
    ranges: Ranges,
    memory: Memory,
    stem: Stem,
    limits: Limits,
}

impl Subject {
    fn new(shard_bytes: u32) -> Self {
        let limits = Limits::new(shard_bytes, 512, 64);
        Self {
            ranges: Ranges::new(limits),
            limits,
            memory: Memory::default(),
            stem: Stem::new(Tag::of_key(b"o"), CollectionId::from_digest(&[0; 32])),
        }
    }

    fn parts(&mut self) -> (&mut Ranges, Pager<'_, Memory>) {
        (&mut self.ranges, Pager::new(&self.memory, &self.stem, true))
    }

    fn edit(&mut self, leave: &Model, arrive: &Model) -> Result<()> {
        let both = leave.iter().map(|it| (it, false)).chain(arrive.iter().map(|it| (it, true)));
        let mut edits: Vec<_> =
            both.map(|(it, insert)| Edit { point: point(it), insert }).collect();
        let (ranges, mut pager) = self.parts();
        ranges.edit(&mut pager, &mut edits, || Ok(()))
    }

    fn take(&mut self, ranks: std::ops::Range<u64>) -> Result<Model> {
        let mut taken = Members::default();
        let (ranges, mut pager) = self.parts();
        ranges.take(&mut pager, ranks, &mut taken, |_| Ok(()))?;
        Ok(owned(&taken))
    }

    fn saved(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.ranges.save(&mut bytes);
        bytes
    }

    fn reload(&mut self) {
        self.ranges = Ranges::load(&mut Reader(&self.saved()), self.limits).unwrap();
    }

    fn assert_holds(&mut self, model: &Model) {
        let (ranges, mut pager) = self.parts();
        let mut all = Members::default();
        ranges.read(&mut pager, 0..ranges.len(), &mut all).unwrap();
        assert_eq!(format!("{:?}", owned(&all)), format!("{model:?}"));
        for (rank, entry) in model.iter().enumerate() {
            assert_eq!(ranges.rank(&mut pager, point(entry)).unwrap(), rank as u64);
            for after in [false, true] {
                let score = entry.0;
                let expected = model.partition_point(|it| it.0 < score || after && it.0 == score);
                let counted = ranges.count_before(&mut pager, Cut::Score { score, after });
                assert_eq!(counted.unwrap(), expected as u64);
            }
        }
        for located in ranges.spans_over(0..ranges.len()) {
            assert!(ranges.audit(&mut pager, located.start).unwrap().fault.is_none());
        }
        assert_eq!(pager.shards.store.0.borrow().len(), ranges.shard_count());
    }
}

fn point((score, member): &(f64, Vec<u8>)) -> Point<'_> {
    Point { score: *score, member }
}

fn owned(entries: &Members) -> Model {
    entries.iter().map(|it| (it.score, it.member.to_vec())).collect()
}

fn any_entry(rng: &mut Rng, step: usize) -> (f64, Vec<u8>) {
    let score = match rng.u32(..7) {
        0 => [f64::NEG_INFINITY, -0.0, 0.0, 5e-324, f64::INFINITY][rng.usize(..5)],
        1 => rng.f64() - 0.5,
        2 => (rng.i64(..) >> rng.u32(..64)) as f64,
        3 => 1e19 + 4096.0 * step as f64,
        _ => rng.i32(-3..30).into(),
    };
    let member = match rng.u32(..100) {
        0 => "~".repeat([rng.usize(..9000), rng.usize(65_520..65_540)][rng.usize(..4) / 3]),
        1..10 => "m".repeat(rng.usize(..100)),
        10..20 => format!("{:032x}", rng.u128(..)),
        _ => (rng.u64(..) >> rng.u32(..64)).to_string(),
    };
    (score, member.into_bytes())
}

/// One random write on each subject and on the model.
fn write(rng: &mut Rng, step: usize, subjects: &mut [Subject], model: &mut Model) {
    let size = [1, 1, 2, 5, 60][rng.usize(..5)];
    let growing = step % 600 < 300;
    if !growing && rng.u32(..3) == 0 {
        let start =
            [0, rng.usize(..=model.len()), model.len().saturating_sub(size)][rng.usize(..3)];
        let end = model.len().min(start + size);
        let expected: Model = model.drain(start..end).collect();
        for subject in subjects {
            assert_eq!(subject.take(start as u64..end as u64).unwrap(), expected);
        }
        return;
    }
    let (mut leave, mut arrive) = (Model::new(), Model::new());
    for _ in 0..size {
        let entry = any_entry(rng, step);
        if rng.u32(..10) >= if growing { 8 } else { 1 } {
            let rank = rng.usize(..=model.len());
            if model.get(rank).is_some_and(|entry| !arrive.contains(entry)) {
                leave.push(model.remove(rank));
            }
        } else if let Err(rank) = model.binary_search_by(|it| it.partial_cmp(&entry).unwrap())
            && !leave.contains(&entry)
        {
            model.insert(rank, entry.clone());
            arrive.push(entry);
        }
    }
    for subject in subjects {
        subject.edit(&leave, &arrive).unwrap();
    }
}

fn filled(rng: &mut Rng) -> (Subject, Model) {
    let (mut subjects, mut model) = ([Subject::new(128)], Model::new());
    (0..30).for_each(|step| write(rng, step, &mut subjects, &mut model));
    let [subject] = subjects;
    (subject, model)
}

#[test]
fn ranges_agree_with_a_sorted_list_and_with_a_copy_that_is_reloaded() {
    for (seed, shard_bytes) in (0..).zip([1024, 1024, 128, 65536]) {
        let (mut rng, mut model) = (Rng::with_seed(seed), Model::new());
        let mut subjects = [Subject::new(shard_bytes), Subject::new(shard_bytes)];
        for step in 0..1200 {
            write(&mut rng, step, &mut subjects, &mut model);
            if step % 100 == 99 {
                subjects[0].assert_holds(&model);
                assert_eq!(subjects[0].saved(), subjects[1].saved());
                assert_eq!(subjects[0].memory, subjects[1].memory);
                subjects[1].reload();
            }
        }
    }
}

#[test]
fn rising_scores_fill_shards_and_thinning_out_merges_them() {
    let mut subject = Subject::new(1024);
    let mut model: Model = (0..20_000).map(|id| (id.into(), id.to_string().into())).collect();
    for entry in &model {
        subject.edit(&vec![], &vec![entry.clone()]).unwrap();
    }
    assert!(subject.ranges.shard_count() <= 20_000 / 230);
    let mut rng = Rng::with_seed(1);
    while model.len() > 1000 {
        let entry = model.remove(rng.usize(..model.len()));
        subject.edit(&vec![entry], &vec![]).unwrap();
    }
    subject.assert_holds(&model);
    assert!(subject.ranges.shard_count() <= 20, "{}", subject.ranges.shard_count());
}

#[test]
fn an_audit_notices_a_misplaced_fence_and_a_rewrite_mends_it() {
    let mut subject = Subject::new(1024);
    let model: Model = (0..100).map(|id| (id.into(), id.to_string().into())).collect();
    subject.edit(&vec![], &model).unwrap();
    subject.ranges.tree.modify(0, |span| span.pages[2].fence = span.pages[4].fence);
    let (ranges, mut pager) = subject.parts();
    let audit = ranges.audit(&mut pager, 0).unwrap();
    assert!(audit.fault.is_some());
    ranges.rewrite(&mut pager, &audit, |_| true);
    drop(pager);
    subject.assert_holds(&model);
}

#[test]
fn a_corrupt_header_is_refused_or_safe_to_use() {
    let mut rng = Rng::with_seed(2);
    let (mut subject, _) = filled(&mut rng);
    let (saved, limits) = (subject.saved(), subject.limits);
    assert!((0..saved.len()).all(|len| Ranges::load(&mut Reader(&saved[..len]), limits).is_none()));
    for _ in 0..3000 {
        let mut altered = saved.clone();
        altered[rng.usize(..saved.len())] = rng.u8(..) >> rng.u32(..8);
        if let Some(ranges) = Ranges::load(&mut Reader(&altered), limits) {
            let _ = ranges.read(&mut subject.parts().1, 0..ranges.len(), &mut Members::default());
            let _ = ranges.rank(&mut subject.parts().1, point(&any_entry(&mut rng, 0)));
        }
    }
}

#[test]
fn garbage_in_a_shard_fails_a_write_whole_and_never_spoils_the_header() {
    let mut rng = Rng::with_seed(3);
    let mut failures = 0;
    for _ in 0..100 {
        let (mut subject, mut model) = filled(&mut rng);
        for hash in subject.memory.0.borrow_mut().values_mut() {
            for value in hash.values_mut() {
                let at = rng.usize(..value.len());
                value.get_mut(at).into_iter().for_each(|byte| *byte = rng.u8(..));
            }
        }
        rng.shuffle(&mut model);
        for (step, entry) in model.into_iter().take(60).enumerate() {
            let before = subject.saved();
            if subject.edit(&vec![entry], &vec![any_entry(&mut rng, step)]).is_err() {
                assert_eq!(subject.saved(), before);
                failures += 1;
            }
        }
        subject.reload();
    }
    assert!(failures > 100);
}
