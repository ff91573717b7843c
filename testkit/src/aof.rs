//! Driving the append-only file.

use crate::{Client, wait_until};

impl Client {
    /// Rewrites the append-only file, and waits until the new one is in place.
    #[track_caller]
    pub fn rewrite_aof(&mut self) {
        self.run("BGREWRITEAOF").success();
        wait_until("the AOF is rewritten", || {
            let mut idle = |field| self.info_int("persistence", field) == 0;
            idle("aof_rewrite_scheduled") && idle("aof_rewrite_in_progress")
        });
        let status = self.info("persistence", "aof_last_bgrewrite_status");
        assert_eq!(status.as_deref(), Some("ok"));
    }
}
