//! An array against a plain set.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::{Addition, Array, MAX_TEXT, Member, Writer};
use crate::codec::samples;

/// Every length, with heads and tails that tie and that look like padding.
fn texts(rng: &mut Rng) -> Vec<Vec<u8>> {
    let lengths = (0..=MAX_TEXT).chain((0..60).map(|index| index % 12));
    let text = |len: usize| {
        let mut text = vec![[0, 0xFF][rng.usize(..2)]; len];
        text.iter_mut().rev().take(2).for_each(|byte| *byte = rng.u8(..2));
        text
    };
    lengths.map(text).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Runs of 1 to 16 neighbours of either sign, at both ends of every width.
fn ids(rng: &mut Rng) -> Vec<Member<'static>> {
    let ends = (0..8).flat_map(|width| [1 << (8 * width) & !15, u64::MAX >> (8 * width) & !15]);
    let mut ids = Vec::new();
    for group in ends.collect::<BTreeSet<u64>>() {
        for negative in [false, true] {
            let (first, count) = (rng.u64(..16), [1, 2, 3, 4, 16][rng.usize(..5)]);
            let number = |step| group | ((first + step) % 16);
            ids.extend((0..count).map(|step| Member::Id { number: number(step), negative }));
        }
    }
    ids
}

fn written<'a>(members: impl Iterator<Item = Member<'a>>) -> Vec<u8> {
    let mut writer = Writer::default();
    members.for_each(|member| writer.push(member));
    writer.finish().0
}

/// Adds or removes `member`, and says whether that changed the array.
fn edit(bytes: &mut Vec<u8>, member: Member, adds: bool) -> Option<bool> {
    let mut array = Array::read(&mut bytes[..])?;
    let is_changed = match adds.then(|| array.add(member)) {
        None => array.remove(member),
        Some(Addition::Made) => true,
        Some(Addition::WasThere) => false,
        Some(Addition::Needs(size)) => {
            // Not a byte to spare, so that the next member finds the array full again.
            bytes.resize(size.bytes as usize + super::PADDING, 0);
            return edit(bytes, member, adds);
        }
    };
    assert_eq!(Some(array.size()), Array::read(&bytes[..]).map(|array| array.size()));
    Some(is_changed)
}

fn assert_holds(bytes: &[u8], pool: &[Member], model: &BTreeSet<usize>) {
    let (array, mut listed) = (Array::read(bytes).unwrap(), Vec::new());
    assert!(array.for_each(|member| listed.push(member)));
    assert_eq!(listed.len(), model.len());
    assert!((0..=listed.len()).all(|rank| array.nth(rank) == listed.get(rank).copied()));
    assert!(model.iter().all(|&index| listed.contains(&pool[index])));
    assert!((0..pool.len()).all(|index| array.contains(pool[index]) == model.contains(&index)));
    assert!(bytes[array.size().bytes as usize..].iter().all(|&byte| byte == 0));
}

#[test]
fn an_array_agrees_with_a_set_in_every_kind_of_lane() {
    for seed in 0..12 {
        let mut rng = Rng::with_seed(seed);
        let texts = texts(&mut rng);
        let mut pool = ids(&mut rng);
        pool.extend(texts.iter().map(|text| Member::Text(text)));
        let (mut bytes, mut model) = (written(pool[..1].iter().copied()), BTreeSet::from([0]));
        for additions in [9, 5, 1] {
            for _ in 0..1000 {
                let (index, adds) = (rng.usize(1..pool.len()), rng.u32(..10) < additions);
                let is_changed = if adds { model.insert(index) } else { model.remove(&index) };
                assert_eq!(edit(&mut bytes, pool[index], adds), Some(is_changed), "seed {seed}");
            }
            assert_holds(&bytes, &pool, &model);
            let anew = written(model.iter().map(|&index| pool[index]));
            assert_eq!(anew, written(model.iter().rev().map(|&index| pool[index])));
            assert_holds(&anew, &pool, &model);
            if rng.bool() {
                bytes = anew;
            }
        }
    }
}

#[test]
fn a_garbled_array_is_refused_or_used_without_a_panic() {
    let mut rng = Rng::with_seed(1);
    let texts = texts(&mut rng);
    let mut pool = ids(&mut rng);
    pool.extend(texts.iter().filter(|text| text.len() < 12).map(|text| Member::Text(text)));
    for _ in 0..5000 {
        let first = rng.usize(..pool.len() - 8);
        let members = &pool[first..first + 8];
        let mut bytes = samples::garbled(&mut rng, &written(members[..6].iter().copied()));
        if let Some(array) = Array::read(&bytes[..]) {
            array.for_each(drop);
            (0..8).for_each(|rank| _ = array.nth(rank));
        }
        members.iter().for_each(|&member| _ = edit(&mut bytes, member, rng.bool()));
    }
}
