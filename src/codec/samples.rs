//! Seeded fields and values of every shape that the codec tells apart, for tests.

use fastrand::Rng;

fn text(rng: &mut Rng, symbols: &[u8], len: usize) -> Vec<u8> {
    (0..len).map(|_| symbols[rng.usize(..symbols.len())]).collect()
}

pub fn noise(rng: &mut Rng, most: usize) -> Vec<u8> {
    (0..rng.usize(..=most)).map(|_| rng.u8(..)).collect()
}

pub const SHAPES: u32 = 12;

pub fn shaped(rng: &mut Rng, shape: u32) -> Vec<u8> {
    const LOOKALIKES: [&str; 12] = [
        "",
        "0",
        "-0",
        "007",
        "+7",
        " 7",
        "7.0",
        "-",
        "9223372036854775808",
        "-9223372036854775808",
        "18446744073709551615",
        "18446744073709551616",
    ];
    let len = rng.usize(..70);
    match shape {
        0 => rng.u32(..3000).to_string().into(),
        1 => rng.i32(-400..400).to_string().into(),
        2 => (rng.u64(..) >> rng.u32(..64)).to_string().into(),
        3 => (rng.i64(..) >> rng.u32(..64)).to_string().into(),
        4 => rng.u32(..1_000_000_000).to_string().into(),
        5 => LOOKALIKES[rng.usize(..LOOKALIKES.len())].into(),
        6 => {
            let symbols =
                [&b"0123456789abcdef"[..], b"0123456789ABCDEF", b"09afAF"][rng.usize(..3)];
            if rng.bool() {
                return text(rng, symbols, len);
            }
            let mut uuid = [8, 4, 4, 4, 12].map(|len| text(rng, symbols, len)).join(&b'-');
            uuid[14] = [b'4', b'7', uuid[14]][rng.usize(..3)];
            uuid
        }
        7 => {
            let len = if rng.u8(..8) == 0 { len + 200 } else { len };
            let mut text = text(rng, b"abcxyz019 .@~:", len);
            for _ in 0..rng.usize(..=len / 6) * rng.usize(..2) {
                text[rng.usize(..len)] = rng.u8(..);
            }
            text
        }
        8 => text(rng, b"abzABZ09-_", len),
        9 => [vec![rng.u8(0x9F..=0xC0)], noise(rng, 9)].concat(),
        10 => noise(rng, 300),
        _ => noise(rng, 3),
    }
}

pub fn any(rng: &mut Rng) -> Vec<u8> {
    let shape = rng.u32(..SHAPES);
    shaped(rng, shape)
}

/// `bytes` with one small fault.
pub fn garbled(rng: &mut Rng, bytes: &[u8]) -> Vec<u8> {
    let (mut bytes, at) = (bytes.to_vec(), rng.usize(..=bytes.len()));
    match rng.u32(..4) {
        0 => bytes.truncate(at),
        1 if at < bytes.len() => bytes[at] ^= 1 << rng.u32(..8),
        2 if at < bytes.len() => bytes[at] = rng.u8(..),
        _ => bytes.insert(at, rng.u8(..)),
    }
    bytes
}
