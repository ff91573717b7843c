//! Crashes, cut logs, failovers and pauses keep every write that a native key would keep.

use std::fs;

use testkit::{Args, Builder, Client, Server, args, cmd, fastrand, wait_until};

use crate::kind::{Kind, each_kind};
use crate::leftovers::{
    assert_deletable, assert_mirrored, create_large, let_timers_run, wait_for_shards_of,
    with_tiny_shards,
};
use crate::model::Model;

fn durable() -> Builder {
    let builder = with_tiny_shards().config("appendonly yes");
    builder.config("appendfsync always")
}

/// Commands that grow a collection and shrink it to nothing, each with the state that follows it.
fn history(kind: Kind, steps: u32) -> Vec<(Args, Model)> {
    let mut model = Model::new(kind, "o");
    let step = |n: u32| {
        let first = n % steps * 50;
        let mut commands = match n < steps {
            true => model.add(first..first + 50),
            false => model.remove(first..first + 50),
        };
        (commands.remove(0), model.clone())
    };
    (0..2 * steps).map(step).collect()
}

/// The number of steps of `history` whose result the server holds; at least `acknowledged`.
#[track_caller]
fn assert_holds_a_prefix(
    client: &mut Client,
    history: &[(Args, Model)],
    acknowledged: usize,
) -> usize {
    let found = history[0].1.scan(client);
    let steps = (acknowledged..=history.len()).find(|&n| history[n - 1].1.contents == found);
    let steps = steps.expect("the state after an acknowledged command or a later one");
    history[steps - 1].1.assert_whole(client);
    wait_for_shards_of(client, usize::from(!found.is_empty()));
    steps
}

#[test]
fn a_kill_during_growth_or_shrinking_keeps_acknowledged_writes() {
    each_kind(|kind| {
        let history = history(kind, 60);
        let mut server = durable().start();
        let mut rng = fastrand::Rng::with_seed(3);
        let mut done = 0;
        while done < history.len() {
            let mut client = server.client();
            let sent = &history[done..history.len().min(done + 16)];
            sent.iter().for_each(|(command, _)| client.send(command));
            let acknowledged = rng.usize(1..=sent.len());
            (0..acknowledged).for_each(|_| drop(client.read().success()));
            server.kill();
            server.start_again();
            done = assert_holds_a_prefix(&mut server.client(), &history, done + acknowledged);
        }
    });
}

#[test]
fn a_kill_during_a_deletion_leaves_no_shards() {
    each_kind(|kind| {
        let mut server = durable().start();
        let mut client = server.client();
        let kept = Model::create(&mut client, kind, "kept", 1000);
        let model = create_large(&mut client, kind, "o");
        client.call(model.delete()).success();
        for _ in 0..2 {
            server.kill();
            server.start_again();
        }
        let mut client = server.client();
        assert_eq!(client.run("EXISTS o").int(), 0);
        wait_for_shards_of(&mut client, 1);
        kept.assert_whole(&mut client);
    });
}

#[test]
fn a_log_cut_anywhere_loads_as_a_prefix_of_the_writes() {
    each_kind(|kind| {
        let mut server = durable().start();
        let mut client = server.client();
        let log = server.dir().join("appendonlydir/appendonly.aof.1.incr.aof");
        let mut history = history(kind, 12);
        history.truncate(20);
        history.push((args!["DEL", "o"], Model::new(kind, "o")));
        let apply = |(command, _): &(Args, Model)| {
            client.call(command).success();
            fs::metadata(&log).expect("the log").len() as usize
        };
        let ends: Vec<_> = history.iter().map(apply).collect();
        server.stop();

        let whole = fs::read(&log).expect("the log");
        let mut rng = fastrand::Rng::with_seed(4);
        let anywhere = (0..12).map(|_| rng.usize(ends[0]..whole.len()));
        // Also at the start of each command that the deletion was logged as.
        let in_deletion = (ends[19]..whole.len()).filter(|&at| whole[..=at].ends_with(b"\r\n*"));
        for cut in anywhere.chain(in_deletion) {
            fs::write(&log, &whole[..cut]).expect("a shorter log");
            server.start_again();
            let complete = ends.iter().filter(|&&end| end <= cut).count();
            assert_holds_a_prefix(&mut server.client(), &history, complete);
            server.kill();
        }
    });
}

#[test]
fn a_promoted_replica_carries_on_and_its_old_primary_follows() {
    each_kind(|kind| {
        let (first, mut model) = (with_tiny_shards().start(), Model::new(kind, "o"));
        let second = with_tiny_shards().start();
        second.follow(&first);
        first.client().load(model.add(0..3000));
        for (old, new) in [(&first, &second), (&second, &first)] {
            new.wait_for_sync(old);
            old.client().run("FAILOVER").success();
            wait_until("the roles have changed", || {
                let state = old.client().info("replication", "master_failover_state");
                let role = new.client().info("replication", "role");
                (state.as_deref(), role.as_deref()) == (Some("no-failover"), Some("master"))
            });
            model.assert_usable(&mut new.client());
            assert_mirrored(new, old);
        }
        assert_deletable(&mut first.client(), &model);
        assert_mirrored(&first, &second);
    });
}

#[test]
fn a_chained_replica_holds_the_same_data() {
    each_kind(|kind| {
        let primary = with_tiny_shards().start();
        let mut client = primary.client();
        let mut model = Model::create(&mut client, kind, "o", 2000);
        let middle = primary.replica();
        let last = middle.replica();
        client.load(model.add(1000..6000));
        client.load(model.remove(0..4000));
        for command in ["COPY o p", "COPY o q", "MOVE q 1", "RENAME p o"] {
            client.run(command).success();
        }
        wait_for_shards_of(&mut client, 1);
        assert_mirrored(&primary, &middle);
        assert_mirrored(&primary, &last);
        model.assert_whole(&mut last.client());
    });
}

#[test]
fn a_replica_keeps_its_collections_through_each_kind_of_full_sync() {
    each_kind(|kind| {
        for load in ["disabled", "swapdb"] {
            let primary = Server::start();
            let builder = Server::builder().config(format!("repl-diskless-load {load}"));
            let replica = builder.replica_of(&primary).start();
            let mut client = primary.client();
            let mut model = Model::create(&mut client, kind, "o", 2000);
            replica.wait_for_sync(&primary);
            client.run("DEBUG CHANGE-REPL-ID").success();
            client.run("CLIENT KILL TYPE replica").success();
            client.load(model.add(2000..3000));
            assert_mirrored(&primary, &replica);

            let mut client = replica.client();
            client.run("REPLICAOF NO ONE").success();
            let header = crate::copying::dump(&mut client, "o");
            assert!(cmd!(client, "RESTORE", "p", 0, header).is_error());
            assert_eq!(client.run("SHGC").int(), 0);
            model.assert_usable(&mut client);
            assert_deletable(&mut client, &model);
        }
    });
}

#[test]
fn reads_go_on_and_nothing_is_written_while_writes_are_paused() {
    each_kind(|kind| {
        let server = Server::start();
        let replica = server.replica();
        let (mut client, mut writer) = (server.client(), server.client());
        let mut model = Model::create(&mut client, kind, "o", 3000);
        Model::create(&mut client, kind, "due", 3000);
        client.run("SHSET entries due 1").success();
        client.load([
            args!["MULTI"],
            args!["PEXPIRE", "due", 50],
            args!["SHPEXPIRE", "entries", 50, "FIELDS", 1, "due"],
            args!["CLIENT", "PAUSE", 600_000, "WRITE"],
            args!["EXEC"],
        ]);
        let keys = client.run("DBSIZE");
        let before = model.clone();
        writer.send(&model.add(3000..3200)[0]);
        wait_until("the key is due", || client.call(kind.len("due")).int() == 0);
        let_timers_run(&mut client);
        assert!(client.run("SHGET entries due").is_nil());
        before.assert_readable(&mut client);
        assert_eq!(client.run("DBSIZE"), keys);

        client.run("CLIENT UNPAUSE").success();
        writer.read().success();
        wait_for_shards_of(&mut client, 1);
        model.assert_whole(&mut client);
        assert_mirrored(&server, &replica);
    });
}
