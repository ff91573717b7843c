//! Memory: the growth of `used_memory` on a fresh server, with no client buffer in the difference.

use testkit::{Client, Entry, Server, wait_until};

use super::in_parallel;
use crate::options::Options;
use crate::subject::Subject;

/// Enough entries for a server to have run every command that a full load runs.
const WARM_UP_ENTRIES: usize = 1000;

/// `used_memory` as a new connection sees it, once it is the only one and the keyspace has settled.
pub fn used(server: &Server) -> f64 {
    // Reads do not advance the table of deadlines on every server; its timer does.
    wait_until("the keyspace is rehashed", || {
        let tables = server.client().run("DEBUG HTSTATS 0").text();
        !tables.contains("rehashing target")
    });
    let mut client = server.client();
    // A reply buffer that the server shrinks at a moment of its choosing would blur the figure.
    client.run("DEBUG REPLYBUFFER RESIZING 0").success();
    wait_until("the other clients are gone", || {
        client.info_int("clients", "connected_clients") == 1
    });
    client.run("SLOWLOG RESET").success();
    client.info_int("memory", "used_memory") as f64
}

/// The bytes that `fill` adds to an empty server.
///
/// A server allocates statistics for each command at its first use, so a rehearsal on a few entries
/// comes first. `fill` must read back what it wrote, which also completes the rehashing inside a key.
pub fn growth(options: &Options, entries: &[Entry], fill: impl Fn(&mut Client, &[Entry])) -> f64 {
    let server = options.server();
    fill(&mut server.client(), &entries[..entries.len().min(WARM_UP_ENTRIES)]);
    server.client().run("FLUSHALL SYNC").success();
    used(&server);
    let before = used(&server);
    fill(&mut server.client(), entries);
    used(&server) - before
}

/// What each subject needs for these entries, each on a server of its own.
pub fn bytes_per_entry(options: &Options, subjects: &[Subject], entries: &[Entry]) -> Vec<f64> {
    in_parallel(subjects, |subject| {
        let fill =
            |client: &mut Client, entries: &[Entry]| subject.store_and_verify(client, entries);
        growth(options, entries, fill) / entries.len() as f64
    })
}
