//! What the module cannot read it refuses with a message, and a refused command changes nothing.

use std::fs;

use testkit::{Server, args, cmd};

use crate::data::{names, store};

/// A dumped module value starts with its type, a length marker and the module's 64-bit id, whose
/// last bits are the format version. The header follows as one string.
const VERSION_BYTE: usize = 9;
/// After the value come an end mark, the RDB version and a checksum.
const TRAILER: usize = 11;

/// The server's snapshot with the stored header of `o` changed, and its checksum turned off.
fn snapshot_with(change: fn(&mut [u8])) -> Vec<u8> {
    let server = Server::builder().config("rdbcompression no").start();
    let mut client = server.client();
    store(&mut client, "o", &names(0..500));
    client.run("SAVE").success();
    let mut file = fs::read(server.dir().join("dump.rdb")).unwrap();
    let payload = client.run("DUMP o").bytes().to_vec();
    // In a snapshot, the key's name lies between the type and the rest.
    let value = &payload[1..payload.len() - TRAILER];
    let start = file.windows(value.len()).position(|window| window == value);
    change(&mut file[start.expect("the header is in the file") - 1..][..=value.len()]);
    let checksum = file.len() - 8;
    file[checksum..].fill(0);
    file
}

#[track_caller]
fn assert_refused(change: fn(&mut [u8]), message: &str) {
    let builder = Server::builder().file("dump.rdb", snapshot_with(change));
    let log = builder.try_start().err().expect("a refusal");
    assert!(log.contains(message), "{log}");
    assert!(!log.contains("BUG REPORT") && !log.contains("panicked"), "{log}");
}

#[test]
fn a_header_of_a_newer_format_is_refused_with_a_message() {
    assert_refused(|value| value[VERSION_BYTE] += 1, "newer shardhash");
}

#[test]
fn a_corrupt_header_is_refused_with_a_message() {
    let spoil_the_end =
        |value: &mut [u8]| value.iter_mut().rev().take(12).for_each(|byte| *byte = 0xff);
    assert_refused(spoil_the_end, "header is corrupt");
}

#[test]
fn a_write_to_many_fields_that_meets_a_lost_shard_changes_nothing() {
    let server = Server::start();
    let mut client = server.client();
    let entries = names(0..2000);
    store(&mut client, "o", &entries);
    let lost = cmd!(client, "SHLOCATE", "o", entries.keys().last());
    let fields = Vec::from_iter(entries.keys());
    let places = client.pipeline(fields.iter().map(|field| args!["SHLOCATE", "o", field]));
    // The fields of the lost shard come last, so that the others would be written first.
    let mut ordered = Vec::from_iter(places.iter().map(|place| *place == lost).zip(fields));
    ordered.sort();
    let fields = Vec::from_iter(ordered.into_iter().map(|(_, field)| field));
    let pairs = Vec::from_iter(fields.iter().map(|field| (field, "new")));
    cmd!(client, "DEL", lost.bytes());

    let before = client.digest();
    for command in [
        args!["SHSET", "o", pairs],
        args!["SHSETEX", "o", "EX", 900, "FIELDS", fields.len(), pairs],
        args!["SHDEL", "o", fields],
        args!["SHGETDEL", "o", "FIELDS", fields.len(), fields],
        args!["SHGETEX", "o", "EX", 900, "FIELDS", fields.len(), fields],
        args!["SHEXPIRE", "o", 0, "FIELDS", fields.len(), fields],
    ] {
        client.call(command).assert_error(&lost.text());
        assert_eq!(client.digest(), before);
    }
}
