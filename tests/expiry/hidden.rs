//! No command returns an entry after its deadline, though it may not be reclaimed yet.

use testkit::{Args, Reply, Server, args, cmd, wait_until};

use crate::clock::{fields, just_after_expiry, now, set_ids, wait_for_keys, wait_past};

/// Reads of `o`, with their replies if `field` has expired and `kept` = `v` is the only other entry.
fn reads(field: &str) -> Vec<(Args, Reply)> {
    let entry = Reply::bulks(["kept", "v"]);
    let page = Reply::Array(vec![Reply::bulk("0"), entry.clone()]);
    let mut reads = vec![
        (args!["SHGET", "o", field], Reply::Nil),
        (args!["SHMGET", "o", field], Reply::Array(vec![Reply::Nil])),
        (args!["SHEXISTS", "o", field], Reply::Int(0)),
        (args!["SHSTRLEN", "o", field], Reply::Int(0)),
        (args!["SHLOCATE", "o", field], Reply::Nil),
        (args!["SHGETALL", "o"], entry.clone()),
        (args!["SHKEYS", "o"], Reply::bulks(["kept"])),
        (args!["SHVALS", "o"], Reply::bulks(["v"])),
        (args!["SHSCAN", "o", 0, "COUNT", 100_000], page),
        (args!["SHRANDFIELD", "o"], Reply::bulk("kept")),
        (args!["SHRANDFIELD", "o", 1], Reply::bulks(["kept"])),
        (args!["SHRANDFIELD", "o", 9, "WITHVALUES"], entry),
        (args!["SHRANDFIELD", "o", -20], Reply::bulks(["kept"; 20])),
    ];
    let times = ["SHTTL", "SHPTTL", "SHEXPIRETIME", "SHPEXPIRETIME"];
    reads.extend(times.map(|name| (args![name, "o", fields(field)], Reply::ints([-2]))));
    reads
}

#[test]
fn reads_hide_an_expired_entry_wherever_it_lies() {
    let server = Server::start();
    let mut client = server.client();
    let long = "x".repeat(100);
    for (field, value) in
        [("7", "v"), ("7", &long[..58]), ("7", &long), ("text", "v"), (&long, "v")]
    {
        cmd!(client, "SHSET", "o", "kept", "v", field, value);
        let (commands, expected): (Vec<_>, Vec<_>) = reads(field).into_iter().unzip();
        assert_eq!(just_after_expiry(&mut client, "o", field, commands), expected);
    }
}

#[test]
fn a_collection_of_expired_entries_reads_as_empty() {
    let server = Server::start();
    let mut client = server.client();
    client.run("SHSET o 1 v a v");
    let commands = [
        args!["SHRANDFIELD", "o"],
        args!["SHRANDFIELD", "o", -5],
        args!["SHRANDFIELD", "o", 5],
        args!["SHGETALL", "o"],
    ];
    let replies = just_after_expiry(&mut client, "o", ["1", "a"], commands);
    assert_eq!(replies[0], Reply::Nil);
    assert!(replies[1..].iter().all(|reply| reply.items().is_empty()), "{replies:?}");
}

#[test]
fn writes_treat_an_expired_entry_as_absent() {
    let server = Server::start();
    let mut client = server.client();
    let nil = || Reply::Array(vec![Reply::Nil]);
    let writes = [
        ("SHSET o 7 new", Reply::Int(1), -1),
        ("SHSETNX o 7 new", Reply::Int(1), -1),
        ("SHINCRBY o 7 1", Reply::Int(1), -1),
        ("SHINCRBYFLOAT o 7 1.5", Reply::bulk("1.5"), -1),
        ("SHSETEX o FNX FIELDS 1 7 new", Reply::Int(1), -1),
        ("SHSETEX o KEEPTTL FIELDS 1 7 new", Reply::Int(1), -1),
        ("SHSETEX o FXX FIELDS 1 7 new", Reply::Int(0), -2),
        ("SHDEL o 7", Reply::Int(0), -2),
        ("SHEXPIRE o 100 FIELDS 1 7", Reply::ints([-2]), -2),
        ("SHPERSIST o FIELDS 1 7", Reply::ints([-2]), -2),
        ("SHGETEX o PERSIST FIELDS 1 7", nil(), -2),
        ("SHGETDEL o FIELDS 1 7", nil(), -2),
    ];
    for others in [args![], args!["kept", "v"]] {
        for (line, reply, time) in &writes {
            cmd!(client, "SHSET", "o", 7, 100, others);
            let commands = [args![Vec::from_iter(line.split(' '))], args!["SHTTL", "o", fields(7)]];
            let replies = just_after_expiry(&mut client, "o", 7, commands);
            assert_eq!(replies, [reply.clone(), Reply::ints([*time])], "{line}");
            client.run("DEL o");
        }
    }
    wait_for_keys(&mut client, 0);
}

#[test]
fn a_replica_hides_expired_entries_and_waits_for_its_primary_to_reclaim_them() {
    let primary = Server::start();
    let replica = primary.replica();
    let (mut client, mut reader) = (primary.client(), replica.client());
    client.run("SHSET o kept v");
    let mut commands = set_ids("o", 0..3000, ("PX", 500));
    commands.push(args!["CLIENT", "PAUSE", 600_000, "WRITE"]);
    client.transaction(commands);
    let deadline = now(&mut client) + 500;
    replica.wait_for_sync(&primary);
    let digest = reader.digest();

    wait_past(&mut reader, deadline + 300);
    for node in [&mut reader, &mut client] {
        for (command, expected) in reads("7") {
            assert_eq!(node.call(command), expected);
        }
        assert_eq!(node.run("SHLEN o").int(), 3001);
        assert_eq!(node.digest(), digest);
    }

    client.run("CLIENT UNPAUSE").success();
    wait_for_keys(&mut reader, 2);
    wait_until("the replica counts one entry", || reader.run("SHLEN o").int() == 1);
    assert_eq!(reader.digest(), client.digest());
}
