//! Stopping `SHMIGRATE` before it has ended.

use crate::{Arg, Client, Reply, Server, args, cmd, encode, wait_until};

impl Server {
    /// Runs `SHMIGRATE key layout` for a slice or two, then drops its connection.
    ///
    /// The server itself orders the steps: the push that precedes `SHMIGRATE` wakes the client whose
    /// next command ends it. So the machine's load has no say in how far the migration gets.
    pub fn advance_migration(&self, key: &str, layout: impl Arg) {
        let (mut mover, mut stopper) = (self.client(), self.client());
        let (mover_id, stopper_id) = (mover.run("CLIENT ID").int(), stopper.run("CLIENT ID").int());
        let signal = format!("signal{{{key}}}");
        let send_together = |client: &mut Client, commands: [Vec<Vec<u8>>; 2]| {
            let mut wire = Vec::new();
            commands.iter().for_each(|command| encode(command, &mut wire));
            client.send_encoded(&wire).expect("the server takes commands");
        };
        let kill = args!["CLIENT", "KILL", "ID", mover_id];
        send_together(&mut stopper, [args!["BLPOP", signal, 0], kill]);
        wait_until("the stopper waits", || {
            cmd!(mover, "CLIENT", "LIST", "ID", stopper_id).text().contains("flags=b")
        });
        send_together(&mut mover, [args!["LPUSH", signal, 1], args!["SHMIGRATE", key, layout]]);
        stopper.read().success();
        assert_eq!(stopper.read(), Reply::Int(1));
    }

    /// Leaves a migration of `key` with at least `moved` entries moved, and more to go.
    pub fn stop_migration_midway(&self, key: &str, layout: impl Arg, moved: i64) {
        let mut client = self.client();
        wait_until("the migration is under way", || {
            self.advance_migration(key, &layout);
            assert!(client.is_migrating(key), "the migration has ended");
            cmd!(client, "SHINFO", key).get("moved").int() >= moved
        });
    }
}

impl Client {
    pub fn is_migrating(&mut self, key: &str) -> bool {
        let info = cmd!(self, "SHINFO", key);
        !info.is_error()
            && !info.is_nil()
            && info.pairs().iter().any(|(name, _)| name.text() == "migrating-to")
    }
}
