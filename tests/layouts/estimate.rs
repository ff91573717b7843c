//! SHESTIMATE is within a fifth of what the data takes, before and after its migration.

use testkit::{Args, Client, Reply, Server, Workload, args, cmd};

use crate::plain::Plain;

/// The memory that the data takes: what one transaction frees by flushing it. It is then loaded
/// again. The first reload ends any rehashing.
fn weigh(client: &mut Client) -> i64 {
    client.run("DEBUG RELOAD").success();
    for command in ["MULTI", "MEMORY STATS", "FLUSHDB SYNC", "MEMORY STATS"] {
        client.run(command).success();
    }
    let replies = client.run("EXEC");
    client.run("DEBUG RELOAD NOSAVE").success();
    let allocated = |index: usize| replies.items()[index].get("total.allocated").int();
    allocated(0) - allocated(2)
}

fn estimate(client: &mut Client, plain: Plain) -> Reply {
    let prefix: Args = if plain == Plain::Hash { args![] } else { args!["PREFIX", "object:"] };
    cmd!(client, "SHESTIMATE", plain.words(), prefix).success()
}

fn check(plain: Plain, workloads: &[Workload]) {
    const ENTRIES: usize = 60_000;
    let mut misses = Vec::new();
    let server = Server::start();
    let mut client = server.client();
    for workload in workloads {
        client.run("FLUSHALL");
        let entries = workload.entries(ENTRIES, 1);
        client.load(entries.iter().map(|(field, value)| plain.write(field, value)));
        let bytes = weigh(&mut client);
        let estimate = estimate(&mut client, plain);
        cmd!(client, "SHATTACH", "object", plain.words()).success();
        client.run("SHMIGRATE object AUTO").success();
        client.assert_compact();
        let auto_bytes = weigh(&mut client);
        for (name, actual) in
            [("entries", ENTRIES as i64), ("bytes", bytes), ("auto-bytes", auto_bytes)]
        {
            let ratio = estimate.get(name).int() as f64 / actual as f64;
            let line = format!("{plain:?} {} {name}: {ratio:.2} of {actual}", workload.name());
            println!("{line}");
            misses.extend((!(0.8..=1.2).contains(&ratio)).then_some(line));
        }
    }
    assert!(misses.is_empty(), "{misses:#?}");
}

#[test]
fn strings_of_every_workload() {
    check(Plain::Strings, &Workload::TARGETS);
}

#[test]
fn one_hash_of_every_workload() {
    check(Plain::Hash, &Workload::TARGETS);
}

#[test]
fn hashes_sharded_by_hand() {
    check(Plain::Crc32, &[Workload::Media, Workload::Email, Workload::Longtail]);
    check(Plain::Suffix, &[Workload::Article, Workload::Snowflake, Workload::Longtail]);
}

#[test]
fn it_changes_nothing_and_counts_only_the_layouts_keys() {
    let server = Server::start();
    let mut client = server.client().resp3();
    assert_eq!(estimate(&mut client, Plain::Strings).get("auto-bytes"), Reply::Int(0));
    Plain::Strings.fill(&mut client, 500);
    client.load((0..3000).map(|n| args!["SET", format!("other:{n}"), n]));
    client.run("LPUSH object:list item");
    let before = client.digest();
    assert_eq!(estimate(&mut client, Plain::Strings).get("entries"), Reply::Int(500));
    assert_eq!(
        estimate(&mut server.replica().client(), Plain::Strings).get("entries"),
        Reply::Int(500)
    );
    assert_eq!(client.digest(), before);
    client.run("SHESTIMATE STRINGS").assert_error("PREFIX");
    client.run("SHESTIMATE AUTO").assert_error("fixed layout");
}
