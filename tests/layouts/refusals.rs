//! A migration that would split, share or outlive a collection is refused.

use testkit::{Reply, Server, args, cmd, wait_until};

use crate::midway::{is_migrating, stop_midway};
use crate::plain::{Plain, assert_auto, assert_holds, auto, plain_keys};

#[test]
fn a_key_that_is_moved_midway_fails_until_it_is_back() {
    let server = Server::start();
    let replica = server.replica();
    let mut client = server.client();
    let model = Plain::Hash.attached(&mut client, 10_000);
    stop_midway(&server, "AUTO", 100);
    for command in ["MOVE object 1", "SELECT 1", "SWAPDB 0 2", "DEBUG RELOAD"] {
        client.run(command).success();
    }
    for command in
        ["SHMIGRATE object AUTO", "SHMIGRATE object HASH big", "SHLEN object", "SHSET object 1 x"]
    {
        client.run(command).assert_error("back to database 2");
    }
    for command in ["MOVE object 2", "SWAPDB 2 1"] {
        client.run(command).success();
    }
    assert_holds(&mut client, &model);
    replica.wait_for_sync(&server);
    assert_eq!(replica.client().digest(), client.digest());
    client.run("SHMIGRATE object AUTO").success();
    assert_auto(&mut client, &model);
}

#[test]
fn a_restored_view_does_not_drain_the_keys_of_another() {
    let server = Server::start();
    let mut client = server.client();
    let model = Plain::Strings.attached(&mut client, 100);
    let dump = client.run("DUMP object");
    client.run("DEL object");
    client.run("SHATTACH object STRINGS").success();
    wait_until("the first view is gone", || {
        cmd!(client, "RESTORE", "twin", 0, dump.bytes()) == Reply::ok()
    });
    client.run("SHMIGRATE twin AUTO").assert_error("overlaps");
    assert_holds(&mut client, &model);
}

#[test]
fn a_key_with_a_ttl_leaves_no_plain_keys_without_one() {
    let server = Server::start();
    let mut client = server.client();
    auto(&mut client, 10);
    client.run("EXPIRE object 1000");
    for layout in [args!["STRINGS"], args!["HASH", "other"]] {
        cmd!(client, "SHMIGRATE", "object", layout).assert_error("TTL");
    }
    assert!(plain_keys(&mut client).is_empty());
    client.run("PERSIST object");
    assert_eq!(client.run("SHMIGRATE object STRINGS"), Reply::Int(10));
}

#[test]
fn a_call_that_fails_at_its_first_entry_starts_nothing() {
    let server = Server::start();
    let mut client = server.client();
    client.run("SHSET object alice 1");
    client.run("SHMIGRATE object RANGE 10").assert_error("'alice'");
    assert!(!is_migrating(&mut client));
}

#[test]
fn a_half_repaired_sorted_set_does_not_migrate() {
    let server = Server::start();
    let mut client = server.client();
    let script = "local card = redis.pcall('SZCARD', KEYS[1])
        if type(card) == 'number' then return 'whole' end
        if not card.err:find('not repaired') then return 'damaged' end
        return redis.pcall('SHMIGRATE', KEYS[1], unpack(ARGV)).err";
    for layout in [args!["AUTO"], args!["ZSET", "object"]] {
        wait_until("a repair is caught halfway", || {
            client.run("FLUSHALL");
            client.load((0..10_000).map(|n| args!["SZADD", "object", n, format!("m{n}")]));
            let range = client.keys("__sh:*:r1").remove(0);
            cmd!(client, "DEL", range);
            let mut repairer = server.client();
            repairer.send(args!["SHCHECK", "object", "REPAIR"]);
            let mut is_refused = false;
            for _ in 0..200 {
                let outcome = cmd!(client, "EVAL", script, 1, "object", layout).success();
                is_refused |= outcome.text().contains("not repaired");
            }
            repairer.read().success();
            is_refused
        });
        assert!(!is_migrating(&mut client));
        assert_eq!(client.run("SZCARD object"), Reply::Int(10_000));
    }
}
