//! Snapshots and logs give back exactly the data that the server had.

use testkit::{Client, Entries, Server, wait_until};

use crate::data::{churn, mixed, store};

/// Writes in every way, in two databases, and leaves `o` in the first as `model` has it.
fn write(client: &mut Client, model: &mut Entries, seed: u64) {
    client.run("SELECT 5");
    store(client, "other", &mixed(500, seed));
    client.run("SELECT 0");
    store(client, "doomed", &mixed(2000, seed));
    churn(client, "o", model, seed);
    client.transaction([["SHSET", "brief", "a", "1"], ["SHDEL", "brief", "a", "b"]]);
    client.run("DEL doomed");
    wait_until("deletion is done", || client.keys("__sh:*:dead").is_empty());
}

/// Restarts, checks the data, and checks that the loaded collection takes writes.
fn restart_and_check(server: &mut Server, model: &mut Entries, seed: u64) {
    let digest = server.client().digest();
    server.restart();
    let mut client = server.client();
    assert_eq!(client.digest(), digest);
    client.assert_entries("o", model);
    write(&mut client, model, seed);
    client.assert_entries("o", model);
    client.assert_compact();
}

fn assert_deletion_leaves_nothing(server: &Server) {
    let mut client = server.client();
    client.run("DEL o");
    wait_until("no shard is left", || client.run("DBSIZE").int() == 0);
}

#[test]
fn a_snapshot_holds_everything() {
    let mut server = Server::start();
    let mut model = Entries::new();
    write(&mut server.client(), &mut model, 1);
    server.client().run("SAVE").success();
    restart_and_check(&mut server, &mut model, 2);

    let mut client = server.client();
    let digest = client.digest();
    client.run("DEBUG RELOAD").success();
    assert_eq!(client.digest(), digest);
    client.assert_entries("o", &model);
    assert_deletion_leaves_nothing(&server);
}

#[test]
fn the_log_holds_everything_before_and_after_a_rewrite() {
    for preamble in ["yes", "no"] {
        println!("preamble: {preamble}");
        let mut server = Server::builder()
            .config("appendonly yes")
            .config(format!("aof-use-rdb-preamble {preamble}"))
            .start();
        let mut model = Entries::new();
        write(&mut server.client(), &mut model, 1);
        restart_and_check(&mut server, &mut model, 2);

        server.client().rewrite_aof();
        restart_and_check(&mut server, &mut model, 3);
        restart_and_check(&mut server, &mut model, 4);

        let mut client = server.client();
        let digest = client.digest();
        client.run("DEBUG LOADAOF").success();
        assert_eq!(client.digest(), digest);
        assert_deletion_leaves_nothing(&server);
    }
}

#[test]
fn writes_count_towards_the_save_rules_and_reads_do_not() {
    let server = Server::start();
    let mut client = server.client();
    let steps = [
        ("SHSET o 1 1 2 2", true),
        ("SHSET o 1 2", true),
        ("SHINCRBY o 1 1", true),
        ("SHINCRBYFLOAT o 1 1", true),
        ("SHDEL o 1", true),
        ("SHDEL o 1", false),
        ("SHSETNX o 2 3", false),
        ("SHGETALL o", false),
        ("SHINFO o FULL", false),
    ];
    for (line, counts) in steps {
        let before = client.info_int("persistence", "rdb_changes_since_last_save");
        client.run(line).success();
        let after = client.info_int("persistence", "rdb_changes_since_last_save");
        assert_eq!(after > before, counts, "{line}");
    }
}
