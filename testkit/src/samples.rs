//! Fields and values that a packed encoding could confuse, cut short or misplace.

use fastrand::Rng;

use crate::{Args, args};

/// Distinct strings that parse to the same number or the same bytes, or nearly do.
pub fn lookalikes() -> Args {
    let uuid = "3f2b8c1e-9a4d-4e7b-b1c6-0d5e8f7a2c94";
    let hex = uuid.replace('-', "");
    args![
        ["7", "007", "+7", "-7", "7.0", " 7", "7 ", "7\0", "7e0", "0x7"],
        ["0", "-0", "00", "", "-", "-1", "8", "255", "256", "65536"],
        [i128::from(i64::MIN) - 1, i64::MIN.into(), i64::MAX.into()],
        [1_u128 << 63, (1 << 64) - 1, 1 << 64],
        [b"\0", b"\xff", b"\xf8", b"\xf9", b"\x80", b"\x07"],
        [b"\0\0", b"\r\n", b"\xff\xff", b"\xf8\x07"],
        [uuid, &uuid.to_uppercase(), &uuid.replacen('f', "F", 1)],
        [&hex, &hex.to_uppercase(), &hex.replacen('f', "F", 1)],
        [&hex[1..], &format!("{{{uuid}}}"), &uuid.replace('-', "_")],
        "12345678-1234-1234-1234-123456789012",
    ]
}

/// One string of any of the shapes that the module stores in a way of its own.
pub fn any_bytes(rng: &mut Rng) -> Vec<u8> {
    let text = match rng.u32(..12) {
        0 => return rng.choice(lookalikes()).expect("some lookalikes"),
        1 => return (0..rng.usize(..12)).map(|_| rng.u8(..)).collect(),
        2 => return (0..rng.usize(52..70)).map(|_| rng.u8(0xf0..)).collect(),
        3 => "w".repeat(rng.usize(50..200)),
        4 => format!("{:032x}", rng.u128(..)),
        5 => format!("{:X}", rng.u128(..) >> rng.u32(..100)),
        6 => format!("{:08x}-0000-4000-8000-{:012x}", rng.u32(..), rng.u64(..) >> 16),
        7 => (rng.i64(..) >> rng.u32(..64)).to_string(),
        8 => (0..rng.usize(1..30)).map(|_| rng.alphanumeric()).collect(),
        _ => rng.u32(..400).to_string(),
    };
    text.into_bytes()
}

/// The word with each letter in a case of its own.
pub fn any_case(rng: &mut Rng, word: &str) -> String {
    let letter = |letter: char| match rng.bool() {
        true => letter.to_ascii_lowercase(),
        false => letter.to_ascii_uppercase(),
    };
    word.chars().map(letter).collect()
}

/// Drops, repeats, swaps or adds an argument, or puts one of `words` in its place.
pub fn garble(rng: &mut Rng, args: &mut Args, words: &[&str]) {
    let word = words[rng.usize(..words.len())].as_bytes().to_vec();
    if args.is_empty() {
        return args.push(word);
    }
    let (at, other) = (rng.usize(..args.len()), rng.usize(..args.len()));
    match rng.u32(..6) {
        0 => drop(args.remove(at)),
        1 => args.insert(other, args[at].clone()),
        2 => args.swap(at, other),
        3 => args.push(word),
        4 => args.insert(at, word),
        _ => args[at] = word,
    }
}
