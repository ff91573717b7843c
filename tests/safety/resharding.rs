//! Slots move under a load from a real cluster client, which loses nothing and is told nothing wrong.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;

use redis::cluster::ClusterConnection;
use redis::{ErrorKind, Value};
use testkit::{Args, Cluster, Reply, args, cmd, fastrand, wait_until};

use crate::kind::KINDS;
use crate::leftovers::{configure, with_tiny_shards};
use crate::model::Model;
use crate::slots::{assert_usable_and_deletable, connect, create_in_slot, request};

/// A hash tag of slot 0, the first that `--cluster reshard` takes from a node.
const TAG: &str = "06S";
const ENTRIES: u32 = 4000;

/// Sends `command` until it is not told to try again.
fn insist(connection: &mut ClusterConnection, command: &Args) -> Reply {
    let mut reply = Reply::Nil;
    wait_until("the slot has settled", || {
        reply = match request(command).query(connection) {
            Ok(Value::Int(number)) => Reply::Int(number),
            Ok(Value::BulkString(bytes)) => Reply::Bulk(bytes),
            Ok(_) => Reply::Nil,
            // The client gives up after a few redirections; the command has not run.
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::TryAgain | ErrorKind::Moved | ErrorKind::Ask
                ) =>
            {
                return false;
            }
            Err(error) => panic!("{}: {error}", testkit::show(command)),
        };
        true
    });
    reply
}

/// One random command, whose reply must be the model's.
fn step(connection: &mut ClusterConnection, model: &mut Model, rng: &mut fastrand::Rng) {
    let (first, before) = (rng.u32(..2 * ENTRIES), model.contents.len());
    let numbers = first..first + rng.u32(1..20);
    let command = match rng.u32(..1000) {
        0 => {
            insist(connection, &model.delete());
            return model.contents.clear();
        }
        1..400 => model.add(numbers),
        400..600 => model.remove(numbers),
        600..650 => {
            let length = insist(connection, &model.kind.len(&model.key));
            return assert_eq!(length.int(), before as i64, "{model}");
        }
        _ => {
            let field = model.kind.entry(first, 0).0;
            let reply = insist(connection, &model.kind.lookup(&model.key, &field));
            let expected = model.contents.get(&field);
            return assert_eq!(model.kind.value_in(&reply).as_ref(), expected, "{model}");
        }
    };
    let changed = before.abs_diff(model.contents.len()) as i64;
    assert_eq!(insist(connection, &command[0]).int(), changed, "{model}");
}

/// Moves slot 0 there and back with `migrate`, while a client for each kind reads and writes.
fn under_load(cluster: &Cluster, migrate: impl Fn(usize, usize)) {
    assert_eq!(cluster.slot(TAG), 0);
    let mut models = create_in_slot(cluster, TAG, ENTRIES);
    let (stop, steps) = (AtomicBool::new(false), AtomicUsize::new(0));
    thread::scope(|scope| {
        let _stop = StopOnDrop(&stop);
        let mut clients = Vec::new();
        for (seed, model) in (0..).zip(&mut models) {
            let (mut connection, stop, steps) = (connect(cluster), &stop, &steps);
            clients.push(scope.spawn(move || {
                let mut rng = fastrand::Rng::with_seed(seed);
                while !stop.load(Relaxed) {
                    step(&mut connection, model, &mut rng);
                    steps.fetch_add(1, Relaxed);
                }
            }));
        }
        for (source, target) in [(0, 1), (1, 0), (0, 1)] {
            migrate(source, target);
            cluster.wait_until_settled();
            assert_eq!(cluster.owner(0), target);
            let goal = steps.load(Relaxed) + 100 * KINDS.len();
            wait_until("the clients carry on", || {
                steps.load(Relaxed) > goal || clients.iter().any(|client| client.is_finished())
            });
        }
    });
    assert_usable_and_deletable(cluster, &mut models);
}

/// Ends the clients even if the test fails.
struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

#[test]
fn reshard_loses_nothing() {
    let cluster = Cluster::start_with(with_tiny_shards(), 2);
    under_load(&cluster, |source, target| {
        let (from, to) = (cluster.id(source), cluster.id(target));
        let options = ["--cluster-from", &from, "--cluster-to", &to, "--cluster-slots", "1"];
        cluster.manage("reshard", &options);
    });
}

/// A cluster whose snapshots are slow, so that many writes follow them as a stream.
fn cluster_with_atomic_migration() -> Option<Cluster> {
    let cluster = Cluster::start_with(with_tiny_shards(), 2);
    if !cluster.has_atomic_migration() {
        println!("{} has no atomic slot migration", cluster.nodes[0].version());
        return None;
    }
    for node in &cluster.nodes {
        configure(&mut node.client(), "rdb-key-save-delay", 100);
    }
    Some(cluster)
}

#[test]
fn atomic_migration_loses_nothing() {
    if let Some(cluster) = cluster_with_atomic_migration() {
        under_load(&cluster, |_, target| cluster.migrate_slot_atomically(0, target));
    }
}

#[test]
fn atomic_migration_carries_generic_commands_and_survives_shgc() {
    let Some(cluster) = cluster_with_atomic_migration() else {
        return;
    };
    // A client that tracks keys makes Redis drop the slot key by key instead of all at once.
    let mut tracker = cluster.nodes[0].client().resp3();
    tracker.run("CLIENT TRACKING ON").success();
    let mut models = create_in_slot(&cluster, TAG, ENTRIES);
    let (mut connection, mut target) = (connect(&cluster), cluster.nodes[1].client());
    let spare = format!("{{{TAG}}}spare");
    cluster.start_atomic_migration(0, 1);
    wait_until("the slot has moved", || {
        for model in &models {
            insist(&mut connection, &args!["COPY", model.key, spare]);
            insist(&mut connection, &args!["RENAME", spare, model.key]);
        }
        assert_eq!(cmd!(target, "SHGC").int(), 0);
        cluster.owner(0) == 1
    });
    cluster.wait_for_handover(0, 0, 1);
    assert_usable_and_deletable(&cluster, &mut models);
}

#[test]
fn a_cancelled_atomic_migration_can_be_repeated() {
    let Some(cluster) = cluster_with_atomic_migration() else {
        return;
    };
    let mut models = create_in_slot(&cluster, TAG, ENTRIES);
    let (mut source, mut target) = (cluster.nodes[0].client(), cluster.nodes[1].client());
    configure(&mut source, "rdb-key-save-delay", 3000);
    cluster.start_atomic_migration(0, 1);
    wait_until("keys arrive", || {
        target.info_int("stats", "total_net_input_bytes")
            + target.info_int("stats", "total_net_repl_input_bytes")
            > 60_000
    });
    match source.version().is_valkey() {
        true => source.run("CLUSTER CANCELSLOTMIGRATIONS").success(),
        false => target.run("CLUSTER MIGRATION CANCEL ALL").success(),
    };
    wait_until("the snapshot has ended", || {
        source.info_int("persistence", "current_save_keys_total") == 0
    });
    configure(&mut source, "rdb-key-save-delay", 0);
    assert_eq!(cluster.owner(0), 0);
    for model in &mut models {
        model.assert_usable(&mut source);
    }
    cluster.migrate_slot_atomically(0, 1);
    assert_usable_and_deletable(&cluster, &mut models);
}
