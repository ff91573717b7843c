//! Alphabets, and text in 4 or 6 bits a symbol.

use super::LONGEST;
use crate::codec::number::read_binary;

/// In order of preference. The first two are the hex digits of either case.
const ALPHABETS: [&[u8]; 4] = [
    b"0123456789abcdef",
    b"0123456789ABCDEF",
    b"0123456789abcdefghijklmnopqrstuvwxyz .,:;@_-+/=#|()[]{}\"'!?&%*$~",
    b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_",
];

/// For each byte: a bit for each alphabet that has it, and its code in each.
static SYMBOLS: ([u8; 256], [[u8; 256]; 4]) = {
    let (mut members, mut codes) = ([0; 256], [[0; 256]; 4]);
    let mut alphabet = 0;
    while alphabet < ALPHABETS.len() {
        let mut code = 0;
        while code < ALPHABETS[alphabet].len() {
            let byte = ALPHABETS[alphabet][code] as usize;
            members[byte] |= 1 << alphabet;
            codes[alphabet][byte] = code as u8;
            code += 1;
        }
        alphabet += 1;
    }
    (members, codes)
};

/// For each alphabet, the two symbols that two codes stand for.
static PAIRS: [[[u8; 2]; 4096]; 4] = {
    let (mut pairs, mut index) = ([[[0; 2]; 4096]; 4], 0);
    while index < 4 * 4096 {
        let (symbols, codes) = (ALPHABETS[index / 4096], index % 4096);
        let (first, second) = (codes % symbols.len(), codes / symbols.len() % symbols.len());
        pairs[index / 4096][codes] = [symbols[first], symbols[second]];
        index += 1;
    }
    pairs
};

/// The alphabet of most text.
pub const LOWER_CASE: usize = 2;

/// Holds any packed or unpacked text, and one more word.
pub type Scratch = [u8; LONGEST + 16];

#[inline]
pub fn bits(alphabet: usize) -> usize {
    if alphabet < LOWER_CASE { 4 } else { 6 }
}

#[inline]
pub fn is_in(alphabet: usize, byte: u8) -> bool {
    SYMBOLS.0[usize::from(byte)] >> alphabet & 1 == 1
}

/// The first alphabet that has all of these bytes.
#[inline]
pub fn alphabet_of(raw: &[u8]) -> Option<usize> {
    let shared = raw.chunks(16).try_fold(u8::MAX, |shared, chunk| {
        let shared = chunk.iter().fold(shared, |shared, &byte| shared & SYMBOLS.0[byte as usize]);
        (shared != 0).then_some(shared)
    })?;
    Some(shared.trailing_zeros() as usize)
}

/// Returns the length of what it wrote; a word more is overwritten. A byte that the alphabet
/// lacks becomes its first symbol.
#[inline]
pub fn squeeze(raw: &[u8], alphabet: usize, out: &mut [u8]) -> usize {
    /// Eight symbols of `BITS` bits make `BITS` bytes.
    fn squeeze<const BITS: usize>(raw: &[u8], codes: &[u8; 256], out: &mut [u8]) {
        let mut write = |index: usize, symbols: &[u8]| {
            let code =
                |(place, &byte): (usize, &u8)| u64::from(codes[byte as usize]) << (place * BITS);
            let word = symbols.iter().enumerate().map(code).fold(0, |word, code| word | code);
            out[index * BITS..][..8].copy_from_slice(&word.to_le_bytes());
        };
        let (whole, rest) = raw.as_chunks::<8>();
        whole.iter().enumerate().for_each(|(index, symbols)| write(index, symbols));
        write(whole.len(), rest);
    }
    match bits(alphabet) {
        4 => squeeze::<4>(raw, &SYMBOLS.1[alphabet], out),
        _ => squeeze::<6>(raw, &SYMBOLS.1[alphabet], out),
    }
    (raw.len() * bits(alphabet)).div_ceil(8)
}

/// The symbols in `packed`, unless they are more than were ever packed.
#[inline]
pub fn expand<'a>(packed: &[u8], alphabet: usize, out: &'a mut Scratch) -> Option<&'a mut [u8]> {
    fn expand<const BITS: usize>(packed: &[u8], pairs: &[[u8; 2]; 4096], out: &mut Scratch) {
        let mut rest = packed;
        for eight in out.as_chunks_mut::<2>().0.as_chunks_mut::<4>().0 {
            let word = match rest.first_chunk() {
                Some(word) => u64::from_le_bytes(*word),
                None if rest.is_empty() => return,
                None => read_binary(rest).unwrap_or(0),
            };
            for (place, pair) in eight.iter_mut().enumerate() {
                *pair = pairs[(word >> (place * 2 * BITS)) as usize % (1 << (2 * BITS))];
            }
            rest = rest.get(BITS..).unwrap_or_default();
        }
    }
    match bits(alphabet) {
        4 => expand::<4>(packed, &PAIRS[alphabet], out),
        _ => expand::<6>(packed, &PAIRS[alphabet], out),
    }
    out[..LONGEST].get_mut(..packed.len() * 8 / bits(alphabet))
}
