//! The columns of the matrix: how commands reach the server, and how the server is deployed.

use std::fs;

use testkit::{Args, Client, Cluster, Server, args, cmd};

use crate::measure::cpu::Script;
use crate::measure::in_parallel;
use crate::options::Options;

const COMMANDS_PER_TRANSACTION: usize = 16;
const DUMP_FILE: &str = "dump.rdb";
const RELAY: &str = "return redis.call(ARGV[1], KEYS[1], unpack(ARGV, 2))";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Deployment {
    Standalone,
    Cluster,
    Replicated,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    Pipelined,
    Alone,
    Transaction,
    Script,
}

#[derive(Clone, Copy)]
pub struct Mode {
    pub name: &'static str,
    pub deployment: Deployment,
    pub delivery: Delivery,
}

const fn mode(name: &'static str, deployment: Deployment, delivery: Delivery) -> Mode {
    Mode { name, deployment, delivery }
}

pub const MODES: [Mode; 6] = [
    mode("pipelined", Deployment::Standalone, Delivery::Pipelined),
    mode("alone", Deployment::Standalone, Delivery::Alone),
    mode("MULTI", Deployment::Standalone, Delivery::Transaction),
    mode("script", Deployment::Standalone, Delivery::Script),
    mode("cluster", Deployment::Cluster, Delivery::Pipelined),
    mode("replica, AOF", Deployment::Replicated, Delivery::Pipelined),
];

/// A running deployment.
pub struct Site {
    pub deployment: Deployment,
    pub server: Server,
    replica: Option<Server>,
}

impl Site {
    pub fn start(options: &Options, deployment: Deployment) -> Self {
        let builder = options.builder();
        let server = match deployment {
            Deployment::Standalone => builder.start(),
            Deployment::Cluster => Cluster::start_with(builder, 1).nodes.remove(0),
            Deployment::Replicated => {
                builder.config("appendonly yes").config("auto-aof-rewrite-percentage 0").start()
            }
        };
        let replica = (deployment == Deployment::Replicated).then(|| server.replica());
        Self { deployment, server, replica }
    }

    /// Another deployment with the data that this one has saved, which is much quicker than
    /// writing it again. The replica reads it too, so only what follows is logged and replicated.
    pub fn copy(&self, options: &Options, deployment: Deployment) -> Self {
        let copy = Self::start(options, deployment);
        let keys = self.server.client().run("DBSIZE");
        in_parallel([&copy.server].into_iter().chain(&copy.replica), |server| {
            let dump = server.dir().join(DUMP_FILE);
            // A full sync may have left one.
            _ = fs::remove_file(&dump);
            fs::hard_link(self.server.dir().join(DUMP_FILE), dump).expect("a saved dump");
            let mut client = server.client();
            client.run("DEBUG RELOAD NOSAVE").success();
            assert_eq!(client.run("DBSIZE"), keys);
        });
        copy
    }

    /// Waits for the replica, so that its work does not run into the next measurement.
    pub fn settle(&self) {
        if let Some(replica) = &self.replica {
            replica.wait_for_sync(&self.server);
        }
    }
}

impl Delivery {
    pub fn script(self, client: &mut Client, commands: Vec<Args>) -> Script {
        match self {
            Self::Pipelined => Script::pipelined(commands),
            Self::Alone => Script::batched(1, commands),
            Self::Transaction => {
                let transactions = commands.chunks(COMMANDS_PER_TRANSACTION);
                let wrap = |body: &[Args]| [&[args!["MULTI"]], body, &[args!["EXEC"]]].concat();
                Script::pipelined(transactions.flat_map(wrap))
            }
            Self::Script => {
                let sha = cmd!(client, "SCRIPT", "LOAD", RELAY).text();
                let relay =
                    |command: &Args| args!["EVALSHA", sha, 1, command[1], command[0], command[2..]];
                Script::pipelined(commands.iter().map(relay))
            }
        }
    }
}
