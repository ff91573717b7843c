//! A view gives its caller no rights to the keys behind it.

use testkit::{Client, Reply, Server, args, cmd};

use crate::midway::stop_midway;
use crate::plain::{Plain, assert_auto, assert_holds, auto};

fn user(server: &Server, rules: &str) -> Client {
    let mut client = server.client();
    client.run(&format!("ACL SETUSER app reset on nopass +@all {rules}")).success();
    client.run("AUTH app any").success();
    client
}

#[test]
fn commands_need_rights_to_each_key_that_they_touch() {
    let server = Server::start();
    let mut admin = server.client();
    Plain::Range.attached(&mut admin, 300);
    let before = admin.digest();
    let mut client = user(&server, "~object ~object:0 %R~object:1");
    assert_eq!(client.run("SHMGET object 2 102"), Reply::bulks(["6", "306"]));
    for command in [
        "SHGET object 200",
        "SHEXISTS object 900",
        "SHLOCATE object 200",
        "SHSET object 2 x 102 x",
        "SHDEL object 2 102",
        "SHINCRBY object 102 1",
        "SHSCAN object 0 COUNT 1000",
    ] {
        client.run(command).assert_error("NOPERM");
    }
    let script = "return redis.call('SHGET', KEYS[1], ARGV[1])";
    assert_eq!(cmd!(client, "EVAL", script, 1, "object", 2), Reply::bulk("6"));
    cmd!(client, "EVAL", script, 1, "object", 200).assert_error("NOPERM");
    assert_eq!(admin.digest(), before);
    assert_eq!(client.run("SHSET object 2 x"), Reply::Int(0));
}

#[test]
fn rights_to_the_native_commands_are_not_needed() {
    let server = Server::start();
    let model = Plain::Crc32.fill(&mut server.client(), 300);
    let commands = "-@all +shattach +shmigrate +shget +shscan +shinfo +shlen";
    let mut client = user(&server, &format!("~object ~object:* {commands}"));
    client.run("SHATTACH object CRC32 100").success();
    assert_holds(&mut client, &model);
    assert_eq!(client.run("SHMIGRATE object AUTO"), Reply::Int(300));
    assert_auto(&mut client, &model);
}

#[test]
fn attaching_shows_nothing_of_keys_that_the_caller_may_not_read() {
    let server = Server::start();
    Plain::Crc32.fill(&mut server.client(), 300);
    let mut client = user(&server, "~app:*");
    client.run("SHATTACH app:view CRC32 7 PREFIX object:").assert_error("NOPERM");
    client.run("SHATTACH app:view HASH object:1").assert_error("NOPERM");
    let estimate = client.run("SHESTIMATE CRC32 100 PREFIX object:");
    assert_eq!(estimate.get("entries"), Reply::Int(0));
}

#[test]
fn a_migration_has_its_callers_rights_in_every_slice() {
    let server = Server::start();
    let mut admin = server.client();
    let model = Plain::Strings.attached(&mut admin, 10_000);
    admin.call(args!["SET", "object:secret", "s"]);
    let mut client = user(&server, "~object %R~object:* ~object:[^s]* ~object:");
    client.run("SHMIGRATE object AUTO").assert_error("NOPERM");
    assert_eq!(admin.run("GETDEL object:secret"), Reply::bulk("s"));
    client.run("SHMIGRATE object AUTO").success();
    assert_auto(&mut admin, &model);

    client.run("SHMIGRATE object HASH theirs").assert_error("NOPERM");
    client.run("SHMIGRATE object STRINGS PREFIX theirs:").assert_error("NOPERM");
    assert!(admin.keys("theirs*").is_empty());
    assert_auto(&mut admin, &model);
}

#[test]
fn a_refused_migration_does_not_turn_the_collection() {
    let server = Server::start();
    let mut admin = server.client();
    Plain::Strings.attached(&mut admin, 10_000);
    let mut client = user(&server, "~object");
    for layout in ["AUTO", "STRINGS"] {
        let before = admin.digest();
        cmd!(client, "SHMIGRATE", "object", layout).assert_error("NOPERM");
        assert_eq!(admin.digest(), before);
        stop_midway(&server, "AUTO", 100);
    }
}

#[test]
fn work_in_place_needs_rights_to_the_key_alone() {
    let server = Server::start();
    let model = auto(&mut server.client(), 5000);
    let mut client = user(&server, "~object");
    for layout in ["AUTO", "HASH object", "AUTO"] {
        assert_eq!(client.run(&format!("SHMIGRATE object {layout}")), Reply::Int(5000));
    }
    assert_auto(&mut client, &model);
    user(&server, "%R~object").run("SHMIGRATE object AUTO").assert_error("NOPERM");
}
