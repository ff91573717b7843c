//! While a slot moves key by key, a collection's keys lie on two nodes. Nothing may be lost,
//! misread or freed because of that.

use testkit::{Args, Client, Cluster, Reply, args, cmd, wait_until};

use crate::kind::KINDS;
use crate::leftovers::{let_timers_run, wait_for_shards_of};
use crate::model::Model;
use crate::slots::{assert_usable_and_deletable, create_in_slot};

/// A slot with a collection of each kind, a third of whose shards have moved. With more than half,
/// `--cluster fix` would race the server into dropping the rest, and native keys too.
struct PartlyMoved<'a> {
    cluster: &'a Cluster,
    slot: u16,
    source: usize,
    target: usize,
    headers_moved: bool,
    models: Vec<Model>,
    /// A connection to the node that has the headers.
    client: Client,
}

impl<'a> PartlyMoved<'a> {
    fn new(cluster: &'a Cluster, headers_moved: bool) -> Self {
        println!("headers moved: {headers_moved}");
        let slot = cluster.slot("t");
        let (source, target) = (cluster.owner(slot), 1 - cluster.owner(slot));
        let models = create_in_slot(cluster, "t", 3000);
        cluster.open_slot(slot, target);
        let shards = cluster.nodes[source].client().reserved_keys();
        let mut keys: Vec<_> = shards.into_iter().step_by(3).collect();
        if headers_moved {
            keys.extend(models.iter().map(|model| model.key.clone()));
        }
        cluster.move_keys(source, target, &keys);
        let client = cluster.nodes[if headers_moved { target } else { source }].client();
        Self { cluster, slot, source, target, headers_moved, models, client }
    }

    fn ask(&mut self, command: Args) -> Reply {
        if self.headers_moved {
            self.client.run("ASKING").success();
        }
        self.client.call(command)
    }

    fn close(&self) {
        self.cluster.close_slot(self.slot, self.target);
    }
}

fn with_headers_on_either_node(test: impl Fn(PartlyMoved)) {
    let cluster = Cluster::start(2);
    for headers_moved in [false, true] {
        test(PartlyMoved::new(&cluster, headers_moved));
    }
}

#[test]
fn commands_are_right_or_ask_to_be_tried_again() {
    with_headers_on_either_node(|mut open| {
        let mut models = std::mem::take(&mut open.models);
        for model in &mut models {
            let errors = model.assert_never_wrong(|command| open.ask(command));
            assert!(!errors.is_empty());
            assert!(errors.iter().all(|error| error.starts_with("TRYAGAIN")), "{errors:?}");

            for n in (0..300).step_by(2) {
                let write = |model: &mut Model| match n % 3 {
                    0 => model.remove(n..n + 2),
                    _ => model.add(4000 + n..4002 + n),
                };
                let mut next = Model::new(model.kind, &model.key);
                match open.ask(write(&mut next).remove(0)) {
                    refusal @ Reply::Error(_) => refusal.assert_error("TRYAGAIN"),
                    _ if n % 3 == 0 => drop(write(model)),
                    _ => model.contents.extend(next.contents),
                }
            }
        }
        open.close();
        assert_usable_and_deletable(open.cluster, &mut models);
    });
}

#[test]
fn a_collection_that_is_deleted_or_expires_leaves_nothing_on_either_node() {
    for deletion in [args!["DEL"], args!["PEXPIRE", 1], args!["SET", "plain"]] {
        with_headers_on_either_node(|mut open| {
            for model in open.models.clone() {
                open.ask(args![deletion[0], model.key, deletion[1..]]).success();
            }
            let_timers_run(&mut open.client);
            open.close();
            for node in &open.cluster.nodes {
                wait_for_shards_of(&mut node.client(), 0);
            }
            open.cluster.client_for("t").run("FLUSHALL").success();
        });
    }
}

#[test]
fn neither_shgc_nor_repair_touches_the_slot() {
    with_headers_on_either_node(|mut open| {
        let digests = |cluster: &Cluster| {
            let digests = cluster.nodes.iter().map(|node| node.client().digest());
            digests.collect::<Vec<_>>()
        };
        let before = digests(open.cluster);
        for node in &open.cluster.nodes {
            assert_eq!(node.client().run("SHGC").int(), 0);
        }
        for model in open.models.clone() {
            open.ask(args!["SHCHECK", model.key]).assert_error("TRYAGAIN");
            open.ask(args!["SHCHECK", model.key, "REPAIR"]).assert_error("TRYAGAIN");
        }
        assert_eq!(digests(open.cluster), before);
        open.close();
        assert_usable_and_deletable(open.cluster, &mut open.models);
    });
}

#[test]
fn no_collection_is_created_in_the_slot() {
    let cluster = Cluster::start(2);
    let mut open = PartlyMoved::new(&cluster, true);
    for kind in KINDS {
        let command = Model::new(kind, "{t}new").add(0..100).remove(0);
        cluster.nodes[open.source].client().call(&command).assert_error("ASK");
        open.ask(command).assert_error("TRYAGAIN");
    }
    open.close();
    assert_usable_and_deletable(&cluster, &mut open.models);
}

#[test]
fn cluster_fix_repairs_an_abandoned_migration() {
    with_headers_on_either_node(|mut open| {
        open.cluster.manage("fix", &[]);
        open.cluster.wait_until_settled();
        assert_usable_and_deletable(open.cluster, &mut open.models);
    });
}

#[test]
fn cluster_fix_undoes_a_migration_that_the_source_gave_up() {
    with_headers_on_either_node(|mut open| {
        let mut source = open.cluster.nodes[open.source].client();
        cmd!(source, "CLUSTER", "SETSLOT", open.slot, "STABLE").success();
        let_timers_run(&mut source);
        open.cluster.manage("fix", &[]);
        open.cluster.wait_until_settled();
        assert_usable_and_deletable(open.cluster, &mut open.models);
    });
}

#[test]
fn a_header_that_a_broken_migrate_left_on_both_nodes_does_no_harm() {
    let cluster = Cluster::start(2);
    let slot = cluster.slot("t");
    for (deletes_copy, fixes) in [(false, true), (true, true), (true, false)] {
        println!("copy deleted: {deletes_copy}, --cluster fix: {fixes}");
        let mut models = create_in_slot(&cluster, "t", 3000);
        let (mut client, target) = (cluster.client_for("t"), 1 - cluster.owner(slot));
        cluster.open_slot(slot, target);
        let (port, mut there) = (cluster.nodes[target].port(), cluster.nodes[target].client());
        for model in &models {
            cmd!(client, "MIGRATE", "127.0.0.1", port, model.key, 0, 60_000, "COPY").success();
            // Writes are refused, so the two copies stay equal.
            wait_until("the node refuses writes", || {
                client.call(model.kind.remove(&model.key, "absent")).is_error()
            });
            if deletes_copy {
                there.load([args!["ASKING"], model.delete()]);
            }
        }
        match fixes {
            true => drop(cluster.manage("fix", &["--cluster-replace"])),
            false => cluster.close_slot(slot, target),
        }
        cluster.wait_until_settled();
        wait_for_shards_of(&mut cluster.client_for("t"), models.len());
        assert_usable_and_deletable(&cluster, &mut models);
    }
}
