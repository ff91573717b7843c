//! SHATTACH refuses a layout that does not match the data, or whose keys are spoken for.

use testkit::{Reply, Server, cmd, wait_until};

use crate::plain::Plain;

#[test]
fn a_layout_that_does_not_match_is_refused_with_an_example() {
    let server = Server::start();
    let mut client = server.client();
    for (plain, wrong) in [
        (Plain::Crc32, "CRC32 101"),
        (Plain::Crc32, "CRC32 1000"),
        (Plain::Crc32, "CRC32 50"),
        (Plain::Crc32, "CRC32 100 ABS"),
        (Plain::JavaCrc32, "CRC32 100"),
        (Plain::Suffix, "SUFFIX 3"),
        (Plain::Suffix, "CRC32 100"),
        (Plain::Range, "RANGE 100 REMAINDER"),
        (Plain::Range, "RANGE 1000"),
        (Plain::Remainder, "RANGE 100"),
    ] {
        client.run("FLUSHALL");
        plain.fill(&mut client, 3000);
        let reply = client.run(&format!("SHATTACH object {wrong}"));
        reply.assert_error("not where the layout puts it");
        reply.assert_error("'object:");
        assert_eq!(client.run("EXISTS object"), Reply::Int(0));
    }
}

#[test]
fn strings_are_not_taken_for_hashes_nor_hashes_for_strings() {
    let server = Server::start();
    let mut client = server.client();
    Plain::Strings.fill(&mut client, 100);
    client.run("SHATTACH object CRC32 100").assert_error("string");
    client.run("SHATTACH object HASH object:2").assert_error("WRONGTYPE");
    client.run("FLUSHALL");
    Plain::Crc32.fill(&mut client, 100);
    client.run("SHATTACH object STRINGS").assert_error("hash");
}

#[test]
fn overlapping_and_reserved_prefixes_are_refused() {
    let server = Server::start();
    let mut client = server.client();
    client.run("SHATTACH first STRINGS PREFIX app:a:").success();
    client.run("RENAME first renamed").success();
    client.run("DEBUG RELOAD").success();
    for layout in ["STRINGS PREFIX app:", "CRC32 5 PREFIX app:a:b", "HASH app:a:1"] {
        client.run(&format!("SHATTACH second {layout}")).assert_error("overlaps");
    }
    for prefix in ["", "_", "__sh:", "__sh:{abc}"] {
        cmd!(client, "SHATTACH", "second", "STRINGS", "PREFIX", prefix).assert_error("reserved");
    }
    client.run("SHATTACH second HASH __sh:x").assert_error("reserved");
    client.run("SHATTACH __sh:x STRINGS PREFIX free:").assert_error("reserved");
    client.run("SHATTACH second STRINGS PREFIX app:b:").success();

    client.run("SELECT 1");
    client.run("SHATTACH elsewhere STRINGS PREFIX app:").success();
    client.run("SWAPDB 0 1");
    client.run("SHATTACH third STRINGS PREFIX app:c:").success();
    client.run("SELECT 0");
    client.run("SHATTACH third STRINGS PREFIX app:c:").assert_error("overlaps");
}

#[test]
fn a_prefix_is_free_again_once_its_view_is_gone() {
    let server = Server::start();
    let mut client = server.client();
    client.run("SHATTACH object STRINGS").success();
    for removal in
        ["DEL object", "UNLINK object", "FLUSHALL ASYNC", "MOVE object 1", "PEXPIRE object 1"]
    {
        client.run(removal).success();
        wait_until("the view is gone", || client.run("EXISTS object") == Reply::Int(0));
        assert_eq!(client.run("SHATTACH object STRINGS"), Reply::ok(), "{removal}");
    }
}

#[test]
fn a_key_that_exists_is_left_alone() {
    let server = Server::start();
    let mut client = server.client();
    client.run("SHSET collection f v");
    client.run("HSET hash f v");
    client.run("SHATTACH view STRINGS");
    let before = client.digest();
    assert_eq!(client.run("SHATTACH view STRINGS"), Reply::ok(), "the same view again");
    client.run("SHATTACH view SUFFIX 2").assert_error("exists");
    client.run("SHATTACH collection STRINGS").assert_error("exists");
    client.run("SHATTACH hash STRINGS").assert_error("WRONGTYPE");
    client.run("SHATTACH hash HASH hash").assert_error("SHMIGRATE");
    client.run("SHATTACH new HASH new").assert_error("SHMIGRATE");
    client.run("SHATTACH new CRC32 0").assert_error("number of shards");
    client.run("SHATTACH new STRINGS ABS").assert_error("layout");
    assert_eq!(client.digest(), before);
}
