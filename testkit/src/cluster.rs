//! A Redis Cluster of throwaway servers, and the ways to move a slot between its nodes.
//!
//! Nodes are named by their index in [`Cluster::nodes`]; the primaries come first.

use std::process::{Command, Stdio};

use crate::{Arg, Builder, Client, Reply, Server, args, cmd, wait_until};

const SLOTS: usize = 16_384;

pub struct Cluster {
    pub nodes: Vec<Server>,
    builder: Builder,
}

impl Cluster {
    /// `primaries` nodes with the module, which share the slots evenly.
    pub fn start(primaries: usize) -> Self {
        Self::start_with(Server::builder(), primaries)
    }

    pub fn start_with(builder: Builder, primaries: usize) -> Self {
        // Roles change only when a test says so, however slow the machine is.
        let builder = builder
            .cluster()
            .config("cluster-node-timeout 60000")
            .config("cluster-allow-replica-migration no");
        let mut cluster = Self { nodes: Vec::new(), builder };
        for index in 0..primaries {
            let node = cluster.builder.clone().start();
            let first = SLOTS * index / primaries;
            let last = SLOTS * (index + 1) / primaries - 1;
            cmd!(node.client(), "CLUSTER", "ADDSLOTSRANGE", first, last).success();
            cmd!(node.client(), "CLUSTER", "SET-CONFIG-EPOCH", index + 1).success();
            cluster.join(node);
        }
        cluster.wait_until_settled();
        cluster
    }

    /// Adds a replica of `primary`, waits until it is in sync, and returns its index.
    pub fn add_replica(&mut self, primary: usize) -> usize {
        let replica = self.join(self.builder.clone().start());
        let (id, mut client) = (self.id(primary), self.nodes[replica].client());
        wait_until("the replica knows its primary", || {
            !cmd!(client, "CLUSTER", "REPLICATE", id).is_error()
        });
        self.nodes[replica].wait_for_sync(&self.nodes[primary]);
        let line = format!("slave {id}");
        let id = self.id(replica);
        wait_until("every node knows the replica", || {
            self.nodes.iter().all(|node| {
                let view = node.client().run("CLUSTER NODES").text();
                let mut entries = view.lines();
                entries.any(|entry| entry.starts_with(&id) && entry.contains(&line))
            })
        });
        self.wait_until_settled();
        replica
    }

    fn join(&mut self, node: Server) -> usize {
        for other in &self.nodes {
            cmd!(node.client(), "CLUSTER", "MEET", "127.0.0.1", other.port()).success();
        }
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// Waits until every node is up and gives each slot the same owner.
    pub fn wait_until_settled(&self) {
        let mut clients: Vec<_> = self.nodes.iter().map(Server::client).collect();
        wait_until("the cluster agrees on its slots", || {
            let mut views = clients.iter_mut().map(|client| {
                let info = client.run("CLUSTER INFO").text();
                info.contains("cluster_state:ok").then(|| owners(client))
            });
            let first = views.next().flatten();
            first.is_some() && views.all(|view| view == first)
        });
    }

    pub fn id(&self, node: usize) -> String {
        self.nodes[node].client().run("CLUSTER MYID").text()
    }

    pub fn slot(&self, key: impl Arg) -> u16 {
        cmd!(self.nodes[0].client(), "CLUSTER", "KEYSLOT", key).int() as u16
    }

    /// The node that serves `slot`, as the first node sees it.
    pub fn owner(&self, slot: u16) -> usize {
        let ranges = owners(&mut self.nodes[0].client());
        let range = ranges.iter().find(|range| range.1 >= slot);
        let port = range.expect("an owner for every slot").2;
        let owner = self.nodes.iter().position(|node| node.port() == port);
        owner.expect("a node of this cluster")
    }

    /// A connection to the node that serves `key` now. It follows no redirection.
    pub fn client_for(&self, key: impl Arg) -> Client {
        self.nodes[self.owner(self.slot(key))].client()
    }

    /// The keys that `node` holds in `slot`, in order.
    pub fn keys_in_slot(&self, node: usize, slot: u16) -> Vec<Vec<u8>> {
        let mut client = self.nodes[node].client();
        let mut keys = cmd!(client, "CLUSTER", "GETKEYSINSLOT", slot, i32::MAX).strings();
        keys.sort();
        keys
    }

    /// Begins a key-by-key migration of `slot` from its owner to `target`.
    pub fn open_slot(&self, slot: u16, target: usize) {
        let source = self.owner(slot);
        self.set_slot(target, slot, "IMPORTING", source);
        self.set_slot(source, slot, "MIGRATING", target);
    }

    /// Sends `keys` of an open slot from `source` to `target`.
    pub fn move_keys(&self, source: usize, target: usize, keys: &[Vec<u8>]) {
        let port = self.nodes[target].port();
        let commands = keys
            .chunks(100)
            .map(|keys| args!["MIGRATE", "127.0.0.1", port, "", 0, 60_000, "KEYS", keys]);
        self.nodes[source].client().load(commands);
    }

    /// Moves what is left in an open slot, and hands the slot to `target`.
    pub fn close_slot(&self, slot: u16, target: usize) {
        let source = self.owner(slot);
        loop {
            let keys = self.keys_in_slot(source, slot);
            if keys.is_empty() {
                break;
            }
            self.move_keys(source, target, &keys);
        }
        self.set_slot(target, slot, "NODE", target);
        self.set_slot(source, slot, "NODE", target);
        self.wait_until_settled();
    }

    /// A whole key-by-key migration.
    pub fn migrate_slot(&self, slot: u16, target: usize) {
        self.open_slot(slot, target);
        self.close_slot(slot, target);
    }

    fn set_slot(&self, node: usize, slot: u16, state: &str, peer: usize) {
        let mut client = self.nodes[node].client();
        cmd!(client, "CLUSTER", "SETSLOT", slot, state, self.id(peer)).success();
    }

    pub fn has_atomic_migration(&self) -> bool {
        let version = self.nodes[0].version();
        match version.is_valkey() {
            true => version.at_least(9, 0),
            false => version.at_least(8, 4),
        }
    }

    /// Starts an atomic migration of `slot`; [`Self::wait_for_handover`] waits for its end.
    pub fn start_atomic_migration(&self, slot: u16, target: usize) {
        let (node, command) = if self.nodes[0].version().is_valkey() {
            let range = args!["SLOTSRANGE", slot, slot, "NODE", self.id(target)];
            (self.owner(slot), args!["CLUSTER", "MIGRATESLOTS", range])
        } else {
            (target, args!["CLUSTER", "MIGRATION", "IMPORT", slot, slot])
        };
        self.nodes[node].client().call(command).success();
    }

    /// Waits until `target` serves `slot` and `source` has dropped its copy.
    pub fn wait_for_handover(&self, slot: u16, source: usize, target: usize) {
        wait_until("the slot has a new owner", || self.owner(slot) == target);
        self.wait_until_settled();
        wait_until("the old owner has dropped the slot", || {
            self.keys_in_slot(source, slot).is_empty()
        });
    }

    pub fn migrate_slot_atomically(&self, slot: u16, target: usize) {
        let source = self.owner(slot);
        self.start_atomic_migration(slot, target);
        self.wait_for_handover(slot, source, target);
    }

    /// Has `replica` take over from its primary, which is alive and loses no write.
    pub fn fail_over(&self, replica: usize) {
        let mut client = self.nodes[replica].client();
        client.run("CLUSTER FAILOVER").success();
        wait_until("the replica is a primary", || {
            client.info("replication", "role").as_deref() == Some("master")
        });
        self.wait_until_settled();
    }

    /// Runs `redis-cli --cluster <action> <first node> <options>`, which must succeed.
    #[track_caller]
    pub fn manage(&self, action: &str, options: &[&str]) -> String {
        let address = self.nodes[0].address();
        self.cli(&[&["--cluster", action, &address, "--cluster-yes"], options].concat())
    }

    /// What `redis-cli -c` prints for `command`, sent to the first node.
    #[track_caller]
    pub fn through_cli(&self, command: &[&str]) -> String {
        let port = self.nodes[0].port().to_string();
        self.cli(&[&["-c", "-h", "127.0.0.1", "-p", &port], command].concat())
    }

    #[track_caller]
    fn cli(&self, args: &[&str]) -> String {
        let mut cli = Command::new(self.nodes[0].cli_path());
        let output = cli.args(args).stdin(Stdio::null()).output();
        let output = output.expect("redis-cli beside the server");
        let printed = [output.stdout, output.stderr].concat();
        let printed = String::from_utf8_lossy(&printed).into_owned();
        assert!(output.status.success(), "redis-cli {args:?}:\n{printed}");
        printed
    }
}

/// First slot, last slot and the primary's port of each range, in order.
fn owners(client: &mut Client) -> Vec<(u16, u16, u16)> {
    let number = |reply: &Reply| reply.int() as u16;
    let range = |range: &Reply| match range.items() {
        [first, last, primary, ..] => (number(first), number(last), number(&primary.items()[1])),
        _ => panic!("CLUSTER SLOTS gave {range:?}"),
    };
    let slots = client.run("CLUSTER SLOTS");
    let mut ranges: Vec<_> = slots.items().iter().map(range).collect();
    ranges.sort_unstable();
    ranges
}
