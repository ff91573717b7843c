//! In a cluster, a view and its keys share one slot, and travel together.

use testkit::{Client, Cluster, Reply, args, cmd};

use crate::midway::{is_migrating, stop_midway};
use crate::plain::{Model, assert_auto, assert_holds};

const LAYOUT: [&str; 3] = ["STRINGS", "PREFIX", "{object}:"];

fn tagged_strings(client: &mut Client, count: usize) -> Model {
    client.load((0..count).map(|n| args!["SET", format!("{{object}}:{n}"), n]));
    cmd!(client, "SHATTACH", "object", LAYOUT).success();
    let text = |n: usize| n.to_string().into_bytes();
    (0..count).map(|n| (text(n), text(n))).collect()
}

#[test]
fn keys_outside_the_slot_are_refused() {
    let cluster = Cluster::start(1);
    let mut client = cluster.client_for("object");
    let layouts = ["STRINGS", "CRC32 10 PREFIX {other}:", "STRINGS PREFIX {object", "HASH big"];
    for layout in layouts {
        client.run(&format!("SHATTACH object {layout}")).assert_error("hash tag");
    }
    client.run("SHSET object f v");
    for layout in layouts {
        client.run(&format!("SHMIGRATE object {layout}")).assert_error("hash tag");
    }
    assert_eq!(client.run("SHMIGRATE object HASH object"), Reply::Int(1));
    client.run("SHATTACH {user} CRC32 10").success();
    assert_eq!(client.run("SHSET {user} f v"), Reply::Int(1));
}

#[test]
fn a_view_from_a_standalone_server_opens_no_key_of_another_slot() {
    let standalone = testkit::Server::start();
    standalone.client().run("SHATTACH object STRINGS").success();
    let payload = standalone.client().run("DUMP object");
    let cluster = Cluster::start(1);
    let mut client = cluster.client_for("object");
    cmd!(client, "RESTORE", "object", 0, payload.bytes()).success();
    for command in ["SHSET object f v", "SHGET object f", "SHMIGRATE object AUTO"] {
        client.run(command).assert_error("hash tag");
    }
}

#[test]
fn a_migration_stopped_midway_moves_with_its_slot() {
    let cluster = Cluster::start(2);
    let slot = cluster.slot("object");
    let source = cluster.owner(slot);
    let mut client = cluster.client_for("object");
    let model = tagged_strings(&mut client, 8000);
    stop_midway(&cluster.nodes[source], "AUTO", 100);

    cluster.open_slot(slot, 1 - source);
    let keys = client.keys("{object}:*");
    cluster.move_keys(source, 1 - source, &keys[..10]);
    let moved_field = keys[0].strip_prefix(b"{object}:").unwrap();
    cmd!(client, "SHGET", "object", moved_field).assert_error("TRYAGAIN");
    cmd!(client, "SHSET", "object", moved_field, "v").assert_error("TRYAGAIN");
    client.run("SHSCAN object 0").assert_error("TRYAGAIN");
    client.run("SHMIGRATE object AUTO").assert_error("TRYAGAIN");
    cluster.close_slot(slot, 1 - source);
    if cluster.has_atomic_migration() {
        cluster.migrate_slot_atomically(slot, source);
    }

    let mut client = cluster.client_for("object");
    assert!(is_migrating(&mut client));
    assert_holds(&mut client, &model);
    client.run("SHMIGRATE object AUTO").success();
    assert_auto(&mut client, &model);
    assert_eq!(cmd!(client, "SHMIGRATE", "object", LAYOUT), Reply::Int(8000));
    client.run("DEBUG RELOAD").success();
    assert_holds(&mut client, &model);
}

#[test]
fn an_estimate_covers_every_slot_of_the_node() {
    let cluster = Cluster::start(1);
    let mut client = cluster.client_for("object");
    client.load((0..5000).map(|n| args!["SET", format!("object:{n}"), n]));
    let estimate = client.run("SHESTIMATE STRINGS PREFIX object:");
    assert_eq!(estimate.get("entries"), Reply::Int(5000));
    assert!(estimate.get("auto-bytes").int() < estimate.get("bytes").int() / 5);
}
