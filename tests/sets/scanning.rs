//! A scan finds every member that stays, in small steps, whatever else comes and goes.

use std::collections::BTreeSet;

use testkit::{Reply, Server, Twin, args, cmd, lookalikes};

use crate::twins::{Kind, load};

#[test]
fn a_scan_survives_growth_and_shrinking() {
    let server = Server::start();
    let mut client = server.client();
    for kind in Kind::BOTH {
        let stayers = args![(0..3000).map(|id| id * 3).collect::<Vec<_>>(), lookalikes()];
        let visitors = |wave: u64| (0..2000).map(move |id| 1_000_000 + (wave * 2000 + id) * 5);
        kind.add(&mut client, "o", &stayers);
        let (mut cursor, mut seen) = ("0".to_owned(), BTreeSet::new());
        for step in 0.. {
            let reply = cmd!(client, kind.command("SCAN"), "o", cursor, "COUNT", 10);
            let members = kind.members_of(&reply.items()[1]);
            assert!(members.len() < 5000, "{} members in one step", members.len());
            seen.extend(members);
            cursor = reply.items()[0].text();
            match step {
                _ if cursor == "0" => break,
                0..8 => kind.add(&mut client, "o", visitors(step)),
                8..16 => client.in_batches((kind.command("REM"), "o"), visitors(step - 8)),
                _ => {}
            }
        }
        assert!(stayers.iter().all(|member| seen.contains(member)));
        client.run("DEL o");
    }
}

#[test]
fn patterns_and_scores_come_out_as_in_a_native_scan() {
    let server = Server::start();
    for (kind, client) in [
        (Kind::Set, server.client()),
        (Kind::Sorted, server.client()),
        (Kind::Sorted, server.client().resp3()),
    ] {
        let mut twin = Twin::new(client, "o");
        let scores = ["-inf", "-2.5", "0", "12", "1234567890123", "inf"];
        let score = |id: usize| (kind == Kind::Sorted).then_some(scores[id % scores.len()]);
        load(&mut twin, &kind.native("ADD"), (0..3000).map(|id| (score(id), id)));
        for pattern in ["*", "1*", "?7", "[2-4]*5", "none"] {
            let scans =
                [(kind.command("SCAN"), &twin.key), (kind.native("SCAN"), &twin.native_key)];
            let [ours, theirs] = scans.map(|scan| {
                let pages = twin.client.scan_pages(scan, ("MATCH", pattern));
                let items: Vec<_> = pages.iter().flat_map(Reply::items).cloned().collect();
                let width = if kind == Kind::Sorted { 2 } else { 1 };
                BTreeSet::from_iter(items.chunks(width).map(<[Reply]>::to_vec))
            });
            assert_eq!(ours, theirs);
        }
        for bad in ["x", "0 COUNT 0", "0 COUNT x", "0 MATCH", "0 TYPE set"] {
            let bad: Vec<_> = bad.split(' ').collect();
            assert!(twin.check(&kind.native("SCAN"), bad).is_error());
        }
        cmd!(twin.client, kind.command("SCAN"), "o", 0, "NOVALUES").assert_error("ERR");
        twin.client.run("FLUSHALL");
        twin.check(&kind.native("SCAN"), 0);
    }
}
