use fastrand::Rng;

use super::block::{self, Block, Row, Rows};
use super::{Bytes, Cell, Deadline, Field, Name, Value, samples};

fn any_deadline(rng: &mut Rng) -> Option<Deadline> {
    Deadline::new([0, 1, Deadline::LAST, 1_800_000_000_000 + rng.u64(..100_000)][rng.usize(..4)])
}

#[test]
fn fields_and_values_come_back_byte_for_byte() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..50_000 {
        let raw = samples::any(&mut rng);
        let [a, b, c, d, e, f] = &mut std::array::from_fn(|_| Bytes::new());
        let field = Field::new(&raw, a);
        assert_eq!(field.unpack(b), Some(&raw[..]));
        assert_eq!(Field::from_whole_name(field.whole_name(c)), field);
        if let Field::Text { packed, .. } = field {
            assert_eq!(Name::decode(packed), Some(Name::Text(packed)));
        }
        let cell = Cell { value: Value::new(&raw, d), deadline: any_deadline(&mut rng) };
        let stored = cell.encode(e);
        assert_eq!((Cell::decode(stored), stored.len()), (Some(cell), cell.len()));
        assert_eq!(cell.value.unpack(f), Some(&raw[..]));
    }
}

#[test]
fn a_decimal_with_any_other_byte_in_any_place_is_no_id() {
    for (place, byte) in (1..20).flat_map(|place| (0..=u8::MAX).map(move |byte| (place, byte))) {
        let mut raw = *b"10293847561029384756";
        raw[place] = byte;
        let is_id = matches!(Field::new(&raw, &mut Bytes::new()), Field::Id(_));
        let parsed = str::from_utf8(&raw).is_ok_and(|text| text.parse::<u64>().is_ok());
        assert_eq!(is_id, parsed, "{raw:?}");
    }
}

#[test]
fn hex_uuids_and_plain_text_get_shorter() {
    for (raw, len) in [
        ("0123456789abcdef0123456789abcdef", 17),
        ("0F1E2D3C-4B5A-6978-8796-A5B4C3D2E1F0", 17),
        ("0f1e2d3c-4b5a-4978-8796-a5b4c3d2e1f0", 16),
        ("ff1e2d3c-4b5a-7978-b796-a5b4c3d2e1f0", 16),
        ("jo.doe@example.org", 15),
        (r#"{"name":"Jo Doe","plan":"free","visits":4711}"#, 40),
    ] {
        assert_eq!(Value::new(raw.as_bytes(), &mut Bytes::new()).len(), len, "{raw}");
    }
}

#[test]
fn names_come_back_and_never_clash() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..20_000 {
        let (rest, negative, slot) = (rng.u64(..) >> rng.u32(4..64), rng.bool(), rng.u8(..16));
        for name in [
            Name::Bucket(rng.u8(..32)),
            Name::Block { rest, negative },
            Name::Spill { rest, negative, slot },
        ] {
            name.with_bytes(|bytes| assert_eq!(Name::decode(bytes), Some(name)));
        }
    }
}

/// Reads everything that can be read, which must not panic.
fn read_all(bytes: &[u8]) {
    for block in [Block::read_block(bytes), Block::read_bucket(bytes)].into_iter().flatten() {
        block.read_rows(&mut Rows::new());
        (0..8)
            .filter_map(|key| block.cell(block.find(key).ok()?))
            .for_each(|cell| _ = cell.value.unpack(&mut Bytes::new()));
    }
    Name::decode(bytes);
    Cell::decode(bytes).map(|cell| cell.value.unpack(&mut Bytes::new()).is_some());
    Field::from_whole_name(bytes).unpack(&mut Bytes::new());
}

#[test]
fn blocks_and_buckets_come_back_and_garbage_is_refused_without_a_panic() {
    let mut rng = Rng::with_seed(3);
    for round in 0..20_000 {
        let is_bucket = round % 2 == 0;
        let mut keys: Vec<i64> = if is_bucket {
            (0..rng.usize(1..=32)).map(|_| rng.i64(..) >> rng.u32(..64)).collect()
        } else {
            (0..rng.i64(..=16)).filter(|_| round % 3 == 0 || rng.bool()).collect()
        };
        keys.sort_unstable();
        keys.dedup();
        let (shape, has_deadlines) = (rng.u32(..samples::SHAPES * 2), rng.bool());
        let mut value = || {
            if shape < samples::SHAPES {
                samples::shaped(&mut rng, shape)
            } else {
                samples::any(&mut rng)
            }
        };
        let mut values: Vec<_> = keys.iter().map(|_| (value(), Bytes::new())).collect();
        values.iter_mut().for_each(|(raw, _)| raw.truncate(200));
        let rows: Rows = (keys.iter().zip(&mut values))
            .map(|(&key, (raw, buffer))| {
                let deadline = any_deadline(&mut rng).filter(|_| has_deadlines);
                Row { key, cell: Cell { value: Value::new(raw, buffer), deadline } }
            })
            .collect();

        let (mut bytes, mut read) = (Bytes::new(), Rows::new());
        let spilled = if is_bucket {
            0
        } else {
            keys.iter().fold(rng.u16(..), |slots, key| slots & !(1 << key))
        };
        let block = if is_bucket {
            block::write_bucket(&rows, &mut bytes);
            Block::read_bucket(&bytes).unwrap()
        } else {
            block::write_block(&rows, spilled, &mut bytes);
            Block::read_block(&bytes).unwrap()
        };
        block.read_rows(&mut read).unwrap();
        assert_eq!(read, rows);
        assert_eq!(block.spilled, spilled);
        assert!(rows.iter().enumerate().all(|(index, row)| block.find(row.key) == Ok(index)));

        let key = if is_bucket && rng.bool() {
            rng.i64(-9..9)
        } else {
            rng.choice(&keys).map_or(0, |key| key ^ rng.i64(0..2))
        };
        let (cell, mut copy) =
            (rng.choice(&rows).map(|row| row.cell).filter(|_| rng.bool()), Bytes::new());
        if let Some(existed) = block.edit(&bytes, key, cell, &mut copy) {
            assert_eq!(existed, keys.contains(&key));
            let mut changed: Rows = rows.iter().copied().filter(|row| row.key != key).collect();
            changed.extend(cell.map(|cell| Row { key, cell }));
            changed.sort_by_key(|row| row.key);
            let block =
                if is_bucket { Block::read_bucket(&copy) } else { Block::read_block(&copy) };
            let mut read = Rows::new();
            block.unwrap().read_rows(&mut read).unwrap();
            assert_eq!(read, changed);
        }

        read_all(&samples::garbled(&mut rng, &bytes));
        read_all(&samples::noise(&mut rng, 70));
    }
}
