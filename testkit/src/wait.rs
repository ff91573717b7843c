//! Waiting for a condition, so that no test depends on how fast the machine is.

use std::thread::sleep;
use std::time::{Duration, Instant};

/// How long anything may take before it counts as stuck. Generous, for loaded machines.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Polls until `condition` holds, and panics with `what` if it does not within [`PATIENCE`].
#[track_caller]
pub fn wait_until(what: &str, condition: impl FnMut() -> bool) {
    wait_until_within(PATIENCE, what, condition);
}

#[track_caller]
pub fn wait_until_within(limit: Duration, what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        let waited = start.elapsed();
        assert!(waited < limit, "gave up after {limit:?} waiting until {what}");
        sleep((waited / 10).clamp(Duration::from_millis(2), Duration::from_millis(50)));
    }
}
