//! Reads, writes and scans stay right at every stage of a migration.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use testkit::fastrand::Rng;
use testkit::{Arg, Client, Reply, Server, args, cmd};

use crate::plain::{
    Model, Plain, assert_auto, assert_holds, auto, plain_keys, scan_step, to_model,
};

pub fn advance(server: &Server, layout: impl Arg) {
    server.advance_migration("object", layout);
}

pub fn is_migrating(client: &mut Client) -> bool {
    client.is_migrating("object")
}

pub fn stop_midway(server: &Server, layout: impl Arg, moved: i64) {
    server.stop_migration_midway("object", layout, moved);
}

/// One random command on a field, checked against the model. Returns the field.
fn exercise(client: &mut Client, plain: Plain, model: &mut Model, rng: &mut Rng) -> Vec<u8> {
    let field = plain.field(rng.usize(..ENTRIES * 5 / 4));
    let old = model.get(&field).cloned();
    let value = match rng.u8(..10) {
        0 => vec![b'y'; 100],
        _ => rng.u32(..1000).to_string().into(),
    };
    let number = old.as_ref().map_or(Some(0), |old| String::from_utf8_lossy(old).parse().ok());
    match (rng.u8(..5), number) {
        (0, _) => {
            let added = cmd!(client, "SHSET", "object", field, value);
            assert_eq!(added, Reply::Int(old.is_none().into()));
            model.insert(field.clone(), value);
        }
        (1, _) => {
            let removed = cmd!(client, "SHDEL", "object", field, field);
            assert_eq!(removed, Reply::Int(model.remove(&field).is_some().into()));
        }
        (2, _) => {
            let added = cmd!(client, "SHSETNX", "object", field, value);
            assert_eq!(added, Reply::Int(old.is_none().into()));
            model.entry(field.clone()).or_insert(value);
        }
        (3, Some(number)) => {
            let sum: i64 = number + 5;
            assert_eq!(cmd!(client, "SHINCRBY", "object", field, 5), Reply::Int(sum));
            model.insert(field.clone(), sum.to_string().into());
        }
        _ => {
            assert_eq!(cmd!(client, "SHGET", "object", field), old.map_or(Reply::Nil, Reply::Bulk))
        }
    }
    field
}

const ENTRIES: usize = 6000;

/// Migrates slice by slice with commands and one long scan in between. The scan starts before the
/// migration, and must return every entry that nothing touched.
pub fn migrate_in_steps(server: &Server, plain: Plain, layout: impl Arg, model: &mut Model) {
    let (mut client, mut rng) = (server.client(), Rng::with_seed(7));
    let (mut untouched, mut found) = (model.clone(), Model::new());
    let mut cursor = scan_step(&mut client, "0", 300, &mut found);
    let mut stages = 0;
    loop {
        advance(server, &layout);
        if !is_migrating(&mut client) {
            break;
        }
        stages += 1;
        for _ in 0..20 {
            untouched.remove(&exercise(&mut client, plain, model, &mut rng));
        }
        if cursor != "0" {
            cursor = scan_step(&mut client, &cursor, 300, &mut found);
        }
        if plain.is_listed() {
            assert_eq!(client.run("SHLEN object").int(), model.len() as i64);
        }
        if stages == 2 {
            assert_holds(&mut client, model);
            if plain.is_listed() {
                let all = client.run("SHGETALL object");
                assert!(all.pairs().len() == model.len() && to_model(&all) == *model);
            }
        }
        if stages == 25 {
            cmd!(client, "SHMIGRATE", "object", layout).success();
            break;
        }
    }
    assert!(stages > 0, "the migration was never seen midway");
    while cursor != "0" {
        cursor = scan_step(&mut client, &cursor, 300, &mut found);
    }
    let missed = untouched.iter().filter(|(field, value)| found.get(*field) != Some(value));
    assert_eq!(missed.count(), 0, "{plain:?}: entries that the scan missed");
}

#[test]
fn every_layout_is_right_at_each_stage_in_and_out_and_on_a_replica() {
    let server = Server::start();
    let replica = server.replica();
    let mut client = server.client();
    for plain in Plain::ALL {
        client.run("FLUSHALL");
        let mut model = plain.attached(&mut client, ENTRIES);
        migrate_in_steps(&server, plain, "AUTO", &mut model);
        assert_auto(&mut client, &model);
        assert!(plain_keys(&mut client).is_empty());
        replica.wait_for_sync(&server);
        assert_eq!(replica.client().digest(), client.digest());

        migrate_in_steps(&server, plain, plain.words(), &mut model);
        assert_holds(&mut client, &model);
        assert!(client.reserved_keys().is_empty());
        replica.wait_for_sync(&server);
        assert_eq!(replica.client().digest(), client.digest());
    }
}

#[test]
fn a_repack_is_right_at_each_stage() {
    let server = Server::start();
    let replica = server.replica();
    let mut client = server.client();
    let mut model = auto(&mut client, ENTRIES);
    migrate_in_steps(&server, Plain::Hash, "AUTO", &mut model);
    assert_auto(&mut client, &model);
    replica.wait_for_sync(&server);
    assert_eq!(replica.client().digest(), client.digest());
}

#[test]
fn another_client_works_while_the_caller_is_blocked() {
    let server = Server::start();
    let mut client = server.client();
    for plain in [Plain::Strings, Plain::Crc32] {
        client.run("FLUSHALL");
        let mut model = plain.attached(&mut client, 30_000);
        let done = AtomicBool::new(false);
        let replies = thread::scope(|scope| {
            let mover = scope.spawn(|| {
                let layouts = [args!["AUTO"], plain.words(), args!["AUTO"]];
                let replies =
                    layouts.map(|layout| cmd!(server.client(), "SHMIGRATE", "object", layout));
                done.store(true, Ordering::Relaxed);
                replies
            });
            let mut rng = Rng::with_seed(3);
            while !done.load(Ordering::Relaxed) {
                exercise(&mut client, plain, &mut model, &mut rng);
            }
            mover.join().unwrap()
        });
        assert!(replies.iter().all(|moved| moved.int() > 20_000), "{replies:?}");
        assert_auto(&mut client, &model);
        assert!(plain_keys(&mut client).is_empty());
    }
}

#[test]
fn shinfo_shows_progress_and_the_source_shrinks() {
    let server = Server::start();
    let mut client = server.client();
    Plain::Strings.attached(&mut client, 20_000);
    stop_midway(&server, "AUTO", 100);
    let info = client.run("SHINFO object");
    assert_eq!(info.get("layout").text(), "STRINGS PREFIX object:");
    assert_eq!(info.get("migrating-to").text(), "AUTO");
    let left = 20_000 - info.get("moved").int();
    assert_eq!(plain_keys(&mut client).len() as i64, left);
    assert_eq!(client.run("SHMIGRATE object AUTO"), Reply::Int(left));
}

#[test]
fn a_late_plain_write_replaces_the_copy_that_has_moved() {
    let server = Server::start();
    let mut client = server.client();
    for plain in [Plain::Strings, Plain::Crc32, Plain::Hash] {
        client.run("FLUSHALL");
        let mut model = plain.attached(&mut client, 10_000);
        stop_midway(&server, "AUTO", 100);
        model.values_mut().for_each(|value| value.push(b'!'));
        plain.write_all(&mut client, &model);
        assert_holds(&mut client, &model);
        if plain.is_listed() {
            assert_eq!(client.run("SHKEYS object").items().len(), model.len());
        }
        client.run("SHMIGRATE object AUTO").success();
        assert_auto(&mut client, &model);
        assert!(plain_keys(&mut client).is_empty());
    }
}
