//! The cluster harness itself, on servers without the module.

use testkit::{Cluster, Reply, Server, cmd};

#[test]
fn a_key_follows_its_slot_through_every_kind_of_move() {
    let mut cluster = Cluster::start_with(Server::builder().without_module(), 2);
    let slot = cluster.slot("k");
    let (home, away) = (cluster.owner(slot), 1 - cluster.owner(slot));
    cmd!(cluster.client_for("k"), "SET", "k", "v").success();
    let assert_served_by = |cluster: &Cluster, node| {
        assert_eq!(cluster.owner(slot), node);
        assert_eq!(cmd!(cluster.client_for("k"), "GET", "k"), Reply::bulk("v"));
        assert_eq!(cluster.through_cli(&["GET", "k"]), "v\n");
    };

    cluster.migrate_slot(slot, away);
    assert_served_by(&cluster, away);

    match cluster.has_atomic_migration() {
        true => cluster.migrate_slot_atomically(slot, home),
        false => cluster.migrate_slot(slot, home),
    }
    assert_served_by(&cluster, home);

    let replica = cluster.add_replica(home);
    cluster.fail_over(replica);
    assert_served_by(&cluster, replica);
    cluster.manage("check", &[]);
}
