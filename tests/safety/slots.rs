//! In a cluster a collection of any name lives in its key's slot, and moves with that slot.

use redis::cluster::{ClusterClient, ClusterConnection};
use testkit::{Args, Client, Cluster, Reply, Server, args, cmd, wait_until};

use crate::kind::{KINDS, Kind};
use crate::leftovers::{
    assert_deletable, assert_mirrored, create_large, wait_for_shards_of, with_tiny_shards,
};
use crate::model::Model;

/// A connection of the `redis` crate, which routes commands and follows redirections.
pub fn connect(cluster: &Cluster) -> ClusterConnection {
    let url = format!("redis://{}", cluster.nodes[0].address());
    let builder = ClusterClient::builder([url]).min_retry_wait(1).max_retry_wait(5);
    let client = builder.build().expect("a cluster client");
    client.get_connection().expect("a cluster connection")
}

pub fn request(command: &Args) -> redis::Cmd {
    let mut request = redis::Cmd::new();
    request.arg(command);
    request
}

/// One collection of each kind, all in the slot of `tag`.
pub fn create_in_slot(cluster: &Cluster, tag: &str, count: u32) -> Vec<Model> {
    let mut client = cluster.client_for(tag);
    let create = |kind| Model::create(&mut client, kind, format!("{{{tag}}}{kind:?}"), count);
    KINDS.map(create).into()
}

/// The collections work on their slot's owner, and deleting them leaves the cluster empty.
#[track_caller]
pub fn assert_usable_and_deletable(cluster: &Cluster, models: &mut [Model]) {
    for model in models {
        let mut client = cluster.client_for(&model.key);
        model.assert_usable(&mut client);
        client.call(model.delete()).success();
    }
    for node in &cluster.nodes {
        wait_for_shards_of(&mut node.client(), 0);
    }
}

#[test]
fn any_name_works_and_keeps_all_its_keys_in_its_slot() {
    let mut cluster = Cluster::start(2);
    let names: [&[u8]; 8] = [b"a", b"{a}b", b"a{", b"{}", b"}{", b"", b"{}{a}", b"\xff\0{\0}"];
    let mut models = Vec::new();
    for kind in KINDS {
        let mut connection = connect(&cluster);
        for model in std::mem::take(&mut models) {
            request(&Model::delete(&model)).exec(&mut connection).expect("DEL");
        }
        for name in names {
            let mut model = Model::new(kind, name);
            let (slot, before) = (cluster.slot(name), cluster.client_for(name).keys("*"));
            for command in model.add(0..1000) {
                request(&command).exec(&mut connection).expect("a write");
            }
            let in_slot = cluster.keys_in_slot(cluster.owner(slot), slot);
            let mut added = cluster.client_for(name).keys("*");
            added.retain(|key| !before.contains(key));
            assert!(added.len() > 2 && added.iter().all(|key| in_slot.contains(key)));
            if let Ok(name) = str::from_utf8(name) {
                let length = String::from_utf8(kind.len(name).remove(0)).expect("a name");
                assert_eq!(cluster.through_cli(&[&length, name]), "1000\n");
            }
            models.push(model);
        }
        for node in &mut cluster.nodes {
            node.client().run("SAVE").success();
            node.restart();
        }
        cluster.wait_until_settled();
        for model in &models {
            model.assert_whole(&mut cluster.client_for(&model.key));
        }
    }
    assert_usable_and_deletable(&cluster, &mut models);
}

#[test]
fn generic_commands_replicas_and_failover_work_within_a_slot() {
    let mut cluster = Cluster::start(1);
    let replica = cluster.add_replica(0);
    let mut client = cluster.nodes[0].client();
    let mut models = create_in_slot(&cluster, "a", 2000);
    models.extend(create_in_slot(&cluster, "b", 2000));
    for model in &mut models {
        let copy = [&model.key[..], b"-copy"].concat();
        cmd!(client, "COPY", model.key, copy).success();
        cmd!(client, "RENAME", copy, model.key).success();
    }
    // Background work on one slot must not be mistaken for work on the slot of a command.
    for (model, evicted) in create_in_slot(&cluster, "c", 2000).iter().zip([true, false, true]) {
        match evicted {
            true => crate::eviction::evict(&mut client, &[&model.key]),
            false => drop(cmd!(client, "PEXPIRE", model.key, 1).success()),
        }
    }
    wait_for_shards_of(&mut client, models.len());
    assert_mirrored(&cluster.nodes[0], &cluster.nodes[replica]);
    let mut reader = cluster.nodes[replica].client();
    reader.run("READONLY").success();
    models.iter().for_each(|model| model.assert_whole(&mut reader));

    cluster.fail_over(replica);
    cluster.nodes[replica].client().run("DEBUG RELOAD").success();
    assert_usable_and_deletable(&cluster, &mut models);
}

#[test]
fn collections_that_expire_or_are_evicted_together_all_leave_the_replica() {
    let mut cluster = Cluster::start(1);
    let replica = cluster.add_replica(0);
    let mut client = cluster.nodes[0].client();
    for evicted in [false, true] {
        let create = |n: u32| create_in_slot(&cluster, &n.to_string(), 300);
        let keys: Vec<_> = (0..20).flat_map(create).map(|model| model.key).collect();
        match evicted {
            true => crate::eviction::evict(&mut client, &keys),
            false => client.load(keys.iter().map(|key| args!["PEXPIRE", key, 1])),
        }
        wait_for_shards_of(&mut client, 0);
        assert_mirrored(&cluster.nodes[0], &cluster.nodes[replica]);
    }
}

#[test]
fn flushing_a_slot_leaves_nothing_of_its_collections() {
    let cluster = Cluster::start_with(with_tiny_shards(), 1);
    let (mut client, slot) = (cluster.nodes[0].client(), cluster.slot("t"));
    let flush = match client.version().is_valkey() {
        true => args!["CLUSTER", "FLUSHSLOT", slot],
        false => args!["SFLUSH", slot, slot],
    };
    if client.call(&flush).is_error() {
        return println!("{} cannot flush a slot", client.version());
    }
    // With a client that tracks keys, Redis drops the slot key by key.
    let mut tracker = cluster.nodes[0].client().resp3();
    for tracking in ["OFF", "ON"] {
        cmd!(tracker, "CLIENT", "TRACKING", tracking).success();
        create_in_slot(&cluster, "t", 20_000);
        client.call(&flush).success();
        wait_until("the slot is empty", || client.run("DBSIZE").int() == 0);
        assert_usable_and_deletable(&cluster, &mut create_in_slot(&cluster, "t", 100));
    }
}

#[test]
fn a_header_from_another_slot_opens_no_shard() {
    let (cluster, plain) = (Cluster::start(1), Server::start());
    let mut client = cluster.nodes[0].client();
    for kind in KINDS {
        let mut source = plain.client();
        source.run("FLUSHALL").success();
        Model::create(&mut source, kind, "born", 1000);
        source.run("RENAME born o").success();
        let payload = crate::copying::dump(&mut source, "o");
        cmd!(client, "RESTORE", "o", 0, payload).assert_error("Bad data format");
        source.run("SAVE").success();
        let [from, to] = [&plain, &cluster.nodes[0]].map(|server| server.dir().join("dump.rdb"));
        std::fs::copy(from, to).unwrap();
        client.run("DEBUG RELOAD NOSAVE").success();
        for command in [kind.all("o"), kind.writes("o").remove(0)] {
            client.call(command).assert_error("slot");
        }
        client.run("COPY o {o}copy");
        client.run("SHCHECK o REPAIR");
        client.run("DEL o {o}copy").success();
        client.run("DEBUG RELOAD").success();
        client.run("SHGC").success();
        wait_for_shards_of(&mut client, 0);
    }
}

/// Every way that the servers have of moving a slot, one after the other.
fn each_migration(cluster: &Cluster, mut test: impl FnMut(&dyn Fn(u16, usize))) {
    test(&|slot, target| cluster.migrate_slot(slot, target));
    match cluster.has_atomic_migration() {
        true => test(&|slot, target| cluster.migrate_slot_atomically(slot, target)),
        false => println!("this server has no atomic slot migration"),
    }
}

fn expire_entries(client: &mut Client, key: &str, fields: std::ops::Range<u32>, in_ms: u32) {
    let fields: Vec<_> = fields.map(|n| Kind::Hash.entry(n, 0).0).collect();
    cmd!(client, "SHPEXPIRE", key, in_ms, "FIELDS", fields.len(), fields).success();
}

#[test]
fn expired_entries_are_reclaimed_after_a_migration() {
    let cluster = Cluster::start(2);
    let slot = cluster.slot("o");
    each_migration(&cluster, |migrate| {
        let mut client = cluster.client_for("o");
        let mut model = Model::create(&mut client, Kind::Hash, "o", 3000);
        expire_entries(&mut client, "o", 0..2000, 2500);
        expire_entries(&mut client, "o", 2000..2001, 9_000_000);
        migrate(slot, 1 - cluster.owner(slot));
        let mut client = cluster.client_for("o");
        wait_until("the entries are reclaimed", || client.run("SHLEN o") == Reply::Int(1000));
        model.remove(0..2000);
        model.assert_whole(&mut client);
        assert!(client.run("SHTTL o FIELDS 1 2000").items()[0].int() > 0);
        assert_deletable(&mut client, &model);
    });
}

#[test]
fn a_deletion_goes_on_after_a_migration() {
    let cluster = Cluster::start_with(with_tiny_shards(), 2);
    let slot = cluster.slot("o");
    each_migration(&cluster, |migrate| {
        let mut client = cluster.client_for("o");
        let model = create_large(&mut client, Kind::Hash, "o");
        client.load([args!["SET", "{o}plain", 1], model.delete()]);
        migrate(slot, 1 - cluster.owner(slot));
        for node in &cluster.nodes {
            wait_for_shards_of(&mut node.client(), 0);
        }
    });
}

#[test]
fn a_slot_can_leave_and_return_with_replicas_and_logs_on_both_sides() {
    let mut cluster = Cluster::start_with(Server::builder().config("appendonly yes"), 2);
    let replicas = [cluster.add_replica(0), cluster.add_replica(1)];
    let slot = cluster.slot("t");
    let mut models = create_in_slot(&cluster, "t", 3000);
    each_migration(&cluster, |migrate| {
        for _ in 0..2 {
            migrate(slot, 1 - cluster.owner(slot));
            for model in &mut models {
                model.assert_usable(&mut cluster.client_for("t"));
            }
            for (primary, replica) in replicas.into_iter().enumerate() {
                let (primary, replica) = (&cluster.nodes[primary], &cluster.nodes[replica]);
                wait_until("the replica has as many keys", || {
                    replica.client().run("DBSIZE") == primary.client().run("DBSIZE")
                });
                assert_mirrored(primary, replica);
            }
        }
    });
    for node in &cluster.nodes[..2] {
        let digest = node.client().digest();
        node.client().run("DEBUG LOADAOF").success();
        assert_eq!(node.client().digest(), digest);
    }
    cluster.fail_over(replicas[cluster.owner(slot)]);
    assert_usable_and_deletable(&cluster, &mut models);
}
