//! The server's clock, and ways to meet an entry between its deadline and its removal.

use std::ops::Range;

use testkit::{Arg, Args, Client, Reply, args, wait_until};

/// A deadline that no test lives to see, in the year 2096.
pub const FAR: i64 = 4_000_000_000_000;

/// The server's time in milliseconds.
pub fn now(client: &mut Client) -> i64 {
    let time = client.run("TIME");
    let part = |index: usize| time.items()[index].float() as i64;
    part(0) * 1000 + part(1) / 1000
}

pub fn wait_past(client: &mut Client, deadline: i64) {
    wait_until("the deadline has passed", || now(client) > deadline);
}

/// `FIELDS n field…`
pub fn fields(names: impl Arg) -> Args {
    let names = names.to_args();
    args!["FIELDS", names.len(), names]
}

/// Commands that store these ids in `key`, each with the value `v` and the deadline `option`.
pub fn set_ids(key: &str, ids: Range<u64>, option: impl Arg) -> Vec<Args> {
    let pairs: Vec<_> = ids.map(|id| (id, "v")).collect();
    let command = |batch: &[_]| args!["SHSETEX", key, option, "FIELDS", batch.len(), batch];
    pairs.chunks(500).map(command).collect()
}

/// Lets these fields of `key` expire, then runs `commands` before any timer can reclaim them:
/// the server reads the few bytes of the pipeline at once, and runs them without a break.
pub fn just_after_expiry(
    client: &mut Client,
    key: &str,
    names: impl Arg,
    commands: impl IntoIterator<Item = Args>,
) -> Vec<Reply> {
    let lapse = [args!["SHPEXPIRE", key, 1, fields(names)], args!["DEBUG", "SLEEP", 0.003]];
    let mut replies = client.pipeline(lapse.into_iter().chain(commands));
    assert!(!replies[0].is_error(), "{:?}", replies[0]);
    replies.split_off(2)
}

/// Waits without reading any collection, until the database holds `keys` keys.
#[track_caller]
pub fn wait_for_keys(client: &mut Client, keys: i64) {
    wait_until("expired entries are reclaimed", || client.run("DBSIZE").int() == keys);
}

/// Waits until reclaiming has nothing left to do in `o`, so that its digest stands still.
///
/// A sweep also corrects what the header knows of deadlines, which no reply shows. The first marker
/// makes one start, and the second cannot go before that one has ended.
pub fn settle(client: &mut Client) {
    for _ in 0..2 {
        client.run("SHSETEX o PX 1 FIELDS 1 marker v").success();
        wait_until("the marker is reclaimed", || {
            let live = client.run("SHKEYS o").strings();
            !live.contains(&b"marker".to_vec()) && client.run("SHLEN o").int() == live.len() as i64
        });
    }
}
