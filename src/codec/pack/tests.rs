//! Packing at its edges, which random samples seldom reach.

use fastrand::Rng;

use super::{LONGEST, pack, unpack};
use crate::codec::{Bytes, tag};

/// Returns the packed length.
fn round_trip(raw: &[u8]) -> usize {
    let buffer = &mut Bytes::new();
    let packed = pack(raw, buffer);
    assert_eq!(unpack(packed, &mut Bytes::new()), Some(raw));
    packed.len()
}

#[test]
fn text_of_every_length_comes_back_with_any_number_of_patches() {
    let mut rng = Rng::with_seed(1);
    for len in 1..LONGEST + 3 {
        for symbols in [b"09af", b"09AF", b"0z~{", b"0zZ_"] {
            let mut text: Vec<_> = (0..len).map(|_| symbols[rng.usize(..4)]).collect();
            assert!(round_trip(&text) <= len);
            // From the last place on, and past the most patches that pay.
            for place in (0..len).rev().step_by(6) {
                text[place] = [b'Q', 0, 0xFF][rng.usize(..3)];
                assert!(round_trip(&text) <= len);
            }
        }
    }
}

#[test]
fn uuids_of_every_version_variant_and_start_come_back_in_either_case() {
    for digits in 0..=u16::MAX {
        let (start, version, variant) = (digits >> 8, digits >> 4 & 15, digits & 15);
        let uuid = format!("{start:02x}1e2d3c-4b5a-{version:x}978-{variant:x}796-a5b4c3d2e1f0");
        let is_usual = [4, 7].contains(&version) && (8..12).contains(&variant);
        assert_eq!(round_trip(uuid.as_bytes()), if is_usual { 16 } else { 17 });
        assert_eq!(round_trip(uuid.to_uppercase().as_bytes()), 17);
    }
}

#[test]
fn noise_of_any_length_behind_any_tag_is_unpacked_or_refused_without_a_panic() {
    let mut rng = Rng::with_seed(2);
    for tag in tag::ALL {
        for len in 0..2 * LONGEST {
            let mut packed = vec![tag; 1 + len];
            rng.fill(&mut packed[1..]);
            let unpacked = unpack(&packed, &mut Bytes::new()).map_or(0, <[u8]>::len);
            assert!(unpacked <= LONGEST.max(len));
        }
    }
}
