//! One seeded run of writes, generic commands, reloads, kills and failovers against a model.
//!
//! `SHARDHASH_FAULT_SECONDS` makes it run that long instead of a fixed number of steps, and
//! `SHARDHASH_FAULT_SEED` chooses the sequence.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use testkit::{Args, Client, Reply, Server, args, cmd, fastrand::Rng, wait_until};

use crate::deletion::rewrite_log;
use crate::kind::{KINDS, Kind};
use crate::leftovers::{
    assert_mirrored, client_on, configure, wait_for_shards_of, with_tiny_shards,
};
use crate::model::Model;

const DEFAULT_STEPS: u64 = 525;
const STEPS_BETWEEN_AUDITS: u64 = 175;
const DATABASES: usize = 3;
const NAMES: [&str; 5] = ["a", "b", "{a}c", "", "a:1"];
/// In the year 2100, in milliseconds.
const FAR_FUTURE: i64 = 4_102_444_800_000;

#[derive(Clone)]
struct Collection {
    model: Model,
    deadlines: BTreeMap<Vec<u8>, i64>,
}

type Database = BTreeMap<&'static str, Collection>;

struct Run {
    rng: Rng,
    primary: Server,
    replica: Server,
    databases: [Database; DATABASES],
    /// The database and the name that the current step works on, and a connection to that database.
    db: usize,
    name: &'static str,
    client: Client,
}

type Action = (&'static str, u32, fn(&mut Run));

/// Each action with its name and its weight.
const ACTIONS: [Action; 22] = [
    ("add", 300, Run::add),
    ("add many", 4, Run::add_many),
    ("remove", 160, Run::remove),
    ("look up", 80, Run::look_up),
    ("set deadlines", 60, Run::set_deadlines),
    ("expire entries", 20, Run::expire_entries),
    ("delete", 30, Run::delete),
    ("rename", 40, Run::rename),
    ("copy", 20, Run::copy),
    ("move", 20, Run::move_away),
    ("swap databases", 10, Run::swap_databases),
    ("flush", 2, Run::flush),
    ("restore own header", 10, Run::restore_own_header),
    ("lose a shard", 15, Run::lose_a_shard),
    ("repair", 10, Run::repair),
    ("change limits", 10, Run::change_limits),
    ("reload", 10, Run::reload),
    ("rewrite the log", 15, Run::rewrite_log),
    ("cut the link", 6, Run::cut_the_link),
    ("kill the primary", 12, Run::kill_primary),
    ("kill the replica", 6, Run::kill_replica),
    ("fail over", 8, Run::fail_over),
];

impl Run {
    fn start(seed: u64) -> Self {
        let builder = with_tiny_shards().config("appendonly yes\nappendfsync always");
        let builder = builder.config("auto-aof-rewrite-percentage 0");
        let (primary, replica) = (builder.clone().start(), builder.start());
        replica.follow(&primary);
        Self {
            rng: Rng::with_seed(seed),
            client: primary.client(),
            primary,
            replica,
            databases: Default::default(),
            db: 0,
            name: NAMES[0],
        }
    }

    /// Takes one random action, and returns its name.
    fn step(&mut self) -> &'static str {
        (self.db, self.name) = (self.rng.usize(..DATABASES), self.any_name());
        cmd!(self.client, "SELECT", self.db).success();
        let mut ticket = self.rng.u32(..ACTIONS.iter().map(|action| action.1).sum::<u32>());
        for (name, weight, action) in ACTIONS {
            if ticket < weight {
                action(self);
                self.forget_what_is_gone();
                return name;
            }
            ticket -= weight;
        }
        unreachable!("the ticket is below the sum of the weights")
    }

    fn any_name(&mut self) -> &'static str {
        NAMES[self.rng.usize(..NAMES.len())]
    }

    fn existing(&mut self) -> Option<&mut Collection> {
        self.databases[self.db].get_mut(self.name)
    }

    /// The current collection, or an empty one of a random kind.
    fn collection(&mut self) -> &mut Collection {
        let model = Model::new(KINDS[self.rng.usize(..KINDS.len())], self.name);
        let deadlines = BTreeMap::new();
        let entry = self.databases[self.db].entry(self.name);
        entry.or_insert(Collection { model, deadlines })
    }

    fn place(&mut self, db: usize, name: &'static str, mut collection: Collection) {
        collection.model.key = name.into();
        self.databases[db].insert(name, collection);
    }

    fn forget_what_is_gone(&mut self) {
        self.databases[self.db].retain(|_, Collection { model, deadlines }| {
            deadlines.retain(|field, _| model.contents.contains_key(field));
            !model.contents.is_empty()
        });
    }

    fn numbers(&mut self, most: u32) -> std::ops::Range<u32> {
        let (first, longest) = (self.rng.u32(..4000), self.rng.u32(1..=most));
        first..first + self.rng.u32(1..=longest)
    }

    /// Adds entries to the model, and returns the commands for the server.
    fn plan_add(&mut self, numbers: std::ops::Range<u32>) -> Vec<Args> {
        let Collection { model, deadlines } = self.collection();
        for n in numbers.clone() {
            deadlines.remove(&model.kind.entry(n, 0).0);
        }
        model.add(numbers)
    }

    fn add(&mut self) {
        let numbers = self.numbers(2000);
        let commands = self.plan_add(numbers);
        self.client.load(commands);
    }

    /// Enough that deleting the collection takes many slices.
    fn add_many(&mut self) {
        let commands = self.plan_add(0..50_000);
        self.client.load(commands);
    }

    fn remove(&mut self) {
        let numbers = self.numbers(4000);
        let model = &mut self.collection().model;
        let before = model.contents.len();
        let commands = model.remove(numbers);
        let expected = (before - model.contents.len()) as i64;
        let replies = self.client.pipeline(commands);
        assert_eq!(replies.iter().map(Reply::int).sum::<i64>(), expected);
    }

    fn look_up(&mut self) {
        for n in self.numbers(100) {
            let Model { kind, contents, .. } = &self.collection().model;
            let (kind, field) = (*kind, kind.entry(n, 0).0);
            let expected = contents.get(&field).cloned();
            let reply = self.client.call(kind.lookup(self.name, field));
            assert_eq!(kind.value_in(&reply), expected);
        }
    }

    /// Sends `SHPEXPIRE` or the like for some fields, and returns their numbers and the fields.
    fn expire(&mut self, command: &str, when: i64) -> Option<(std::ops::Range<u32>, Args)> {
        self.existing().filter(|found| found.model.kind == Kind::Hash)?;
        let numbers = self.numbers(400);
        let fields: Args = numbers.clone().map(|n| Kind::Hash.entry(n, 0).0).collect();
        cmd!(self.client, command, self.name, when, "FIELDS", fields.len(), fields).success();
        Some((numbers, fields))
    }

    fn set_deadlines(&mut self) {
        let when = FAR_FUTURE + self.rng.i64(0..1 << 32);
        if let Some((_, fields)) = self.expire("SHPEXPIREAT", when) {
            let deadlines = fields.into_iter().map(|field| (field, when));
            self.collection().deadlines.extend(deadlines);
        }
    }

    fn expire_entries(&mut self) {
        if let Some((numbers, _)) = self.expire("SHPEXPIRE", 1) {
            let model = &mut self.collection().model;
            model.remove(numbers);
            let left = model.contents.len() as i64;
            wait_until("the entries are reclaimed", || {
                cmd!(self.client, "SHLEN", self.name).int() == left
            });
        }
    }

    fn delete(&mut self) {
        let name = self.name;
        self.databases[self.db].remove(name);
        let command = match self.rng.u8(..4) {
            0 => args!["UNLINK", name],
            1 => args!["PEXPIRE", name, 1],
            2 => args!["SET", name, "plain", "PX", 1],
            _ => args!["DEL", name],
        };
        self.client.call(command).success();
        wait_until("the key is gone", || cmd!(self.client, "EXISTS", name).int() == 0);
    }

    fn rename(&mut self) {
        let to = self.any_name();
        if let Some(collection) = self.databases[self.db].remove(self.name) {
            cmd!(self.client, "RENAME", self.name, to).success();
            self.place(self.db, to, collection);
        }
    }

    fn copy(&mut self) {
        let (db, to) = (self.rng.usize(..DATABASES), self.any_name());
        if let Some(collection) = self.existing().cloned()
            && (db, to) != (self.db, self.name)
        {
            let reply = cmd!(self.client, "COPY", self.name, to, "DB", db, "REPLACE");
            assert_eq!(reply.int(), 1);
            self.place(db, to, collection);
        }
    }

    fn move_away(&mut self) {
        let db = (self.db + self.rng.usize(1..DATABASES)) % DATABASES;
        let moves = self.existing().is_some() && !self.databases[db].contains_key(self.name);
        assert_eq!(cmd!(self.client, "MOVE", self.name, db).int(), i64::from(moves));
        if moves && let Some(collection) = self.databases[self.db].remove(self.name) {
            self.place(db, self.name, collection);
        }
    }

    fn swap_databases(&mut self) {
        let db = self.rng.usize(..DATABASES);
        cmd!(self.client, "SWAPDB", self.db, db).success();
        self.databases.swap(self.db, db);
    }

    fn flush(&mut self) {
        let mode = if self.rng.bool() { "ASYNC" } else { "SYNC" };
        cmd!(self.client, "FLUSHDB", mode).success();
        self.databases[self.db].clear();
    }

    fn restore_own_header(&mut self) {
        if self.existing().is_some() {
            // In one script, so that no background work changes the header in between.
            let script =
                "return redis.call('RESTORE', KEYS[1], 0, redis.call('DUMP', KEYS[1]), 'REPLACE')";
            cmd!(self.client, "EVAL", script, 1, self.name).success();
        }
    }

    /// A shard is evicted, or deleted by hand and written off.
    fn lose_a_shard(&mut self) {
        let Some(found) = self.databases[self.db].get_mut(self.name) else {
            return;
        };
        let (model, client) = (&mut found.model, &mut self.client);
        let field = model.contents.keys().nth(self.rng.usize(..model.contents.len()));
        let shard = cmd!(client, "SHLOCATE", model.key, field).bytes().to_vec();
        if self.rng.bool() {
            crate::eviction::evict(client, &[shard]);
        } else {
            cmd!(client, "DEL", shard).success();
            assert_ne!(cmd!(client, "SHCHECK", model.key, "REPAIR").items(), []);
        }
        let before = model.contents.len();
        let lost = model.accept_losses(client);
        assert!(lost < 1000 || (lost == before && model.kind == Kind::SortedSet));
    }

    fn repair(&mut self) {
        assert_eq!(cmd!(self.client, "SHCHECK", self.name, "REPAIR").items(), []);
        assert_eq!(self.client.run("SHGC").int(), 0);
    }

    fn change_limits(&mut self) {
        configure(&mut self.client, "shardhash.shard-bytes", 128 << self.rng.u8(..6));
        let lazy = if self.rng.bool() { "yes" } else { "no" };
        for setting in ["server-del", "user-del", "expire", "eviction"] {
            configure(&mut self.client, &format!("lazyfree-lazy-{setting}"), lazy);
        }
    }

    fn reload(&mut self) {
        let how = if self.rng.bool() { "RELOAD" } else { "LOADAOF" };
        cmd!(self.client, "DEBUG", how).success();
    }

    fn rewrite_log(&mut self) {
        let preamble = if self.rng.bool() { "yes" } else { "no" };
        configure(&mut self.client, "aof-use-rdb-preamble", preamble);
        rewrite_log(&self.primary);
    }

    fn cut_the_link(&mut self) {
        self.client.run("CLIENT KILL TYPE replica").success();
    }

    /// With a write in flight, which must then be there whole or not at all, or just after a DEL.
    fn kill_primary(&mut self) {
        if self.rng.bool() {
            self.delete();
        }
        let before = self.collection().clone();
        let numbers = self.numbers(200);
        let command = self.plan_add(numbers).remove(0);
        self.client.send(command);
        std::thread::sleep(Duration::from_micros(self.rng.u64(..1500)));
        self.primary.kill();
        self.primary.start_again();
        self.client = client_on(&self.primary, self.db);
        if before.model.scan(&mut self.client) == before.model.contents {
            let retry = std::mem::replace(self.collection(), before);
            // Rewriting the same values cannot be told from not writing, but clears deadlines.
            if retry.model.contents == self.collection().model.contents {
                self.place(self.db, self.name, retry);
                self.delete();
            }
        }
    }

    fn kill_replica(&mut self) {
        self.replica.kill();
        self.replica.start_again();
        self.replica.follow(&self.primary);
    }

    /// The primary dies, perhaps in the middle of a deletion, and returns as a replica.
    fn fail_over(&mut self) {
        self.replica.wait_for_sync(&self.primary);
        self.delete();
        self.client.load([args!["SET", "barrier", 1], args!["DEL", "barrier"]]);
        wait_until("the replica has every write", || self.client.run("WAIT 1 1000").int() == 1);
        self.primary.kill();
        std::mem::swap(&mut self.primary, &mut self.replica);
        self.client = client_on(&self.primary, self.db);
        self.client.run("REPLICAOF NO ONE").success();
        // A full sync has the replica write its log anew, and only then is it durable.
        rewrite_log(&self.primary);
        self.replica.start_again();
        self.replica.follow(&self.primary);
    }

    /// Contents, deadlines, leftovers and digests, on both servers.
    fn audit(&mut self) {
        for (db, database) in self.databases.iter().enumerate() {
            let mut client = client_on(&self.primary, db);
            wait_for_shards_of(&mut client, database.len());
            let others = client.run("DBSIZE").int() as usize - client.reserved_keys().len();
            assert_eq!(others, database.len());
        }
        assert_mirrored(&self.primary, &self.replica);
        for server in [&self.primary, &self.replica] {
            for (db, database) in self.databases.iter().enumerate() {
                let mut client = client_on(server, db);
                database.values().for_each(|found| found.assert_whole(&mut client));
            }
        }
    }
}

impl Collection {
    fn assert_whole(&self, client: &mut Client) {
        self.model.assert_whole(client);
        if self.model.kind == Kind::Hash {
            let fields: Vec<_> = self.model.contents.keys().collect();
            let found =
                cmd!(client, "SHPEXPIRETIME", self.model.key, "FIELDS", fields.len(), fields);
            let expected = fields.iter().map(|&field| *self.deadlines.get(field).unwrap_or(&-1));
            assert!(found == Reply::ints(expected), "deadlines of {}", self.model);
        }
    }
}

fn setting(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

#[test]
fn a_seeded_mix_of_writes_and_faults_matches_the_model() {
    let seed = setting("SHARDHASH_FAULT_SEED").unwrap_or(1);
    let duration = setting("SHARDHASH_FAULT_SECONDS").map(Duration::from_secs);
    let (mut run, start) = (Run::start(seed), Instant::now());
    println!("seed {seed} on {}", run.primary.version());
    let (mut steps, mut tally) = (0, BTreeMap::<_, u64>::new());
    while duration.map_or(steps < DEFAULT_STEPS, |limit| start.elapsed() < limit) {
        let mut recent = Vec::new();
        let round = std::panic::AssertUnwindSafe(|| {
            (0..STEPS_BETWEEN_AUDITS).for_each(|_| recent.push((run.step(), run.db, run.name)));
            run.audit();
        });
        if let Err(failure) = std::panic::catch_unwind(round) {
            println!("after {steps} steps, and then {recent:?}");
            std::panic::resume_unwind(failure);
        }
        steps += STEPS_BETWEEN_AUDITS;
        recent.iter().for_each(|step| *tally.entry(step.0).or_default() += 1);
    }
    for (db, database) in std::mem::take(&mut run.databases).iter().enumerate() {
        let deletions = database.values().map(|found| found.model.delete());
        client_on(&run.primary, db).load(deletions);
    }
    run.audit();
    println!("{steps} steps in {:.0?}: {tally:?}", start.elapsed());
}
