//! With a shard missing or damaged, a sorted set answers rightly or names the shard, and a write
//! that fails leaves everything as it was.

use testkit::{Args, Reply, Server, Twin, args, cmd, wait_until};

use crate::twins::load;

const MEMBERS: u64 = 2000;

fn damage_each_way(is_victim: impl Fn(&str) -> bool) {
    let server = Server::start();
    for harm in ["delete", "retype", "shorten", "garble"] {
        let mut twin = Twin::new(server.client(), "o");
        load(&mut twin, "ZADD", (0..MEMBERS).map(|member| (member, member)));
        let shards = twin.client.reserved_keys();
        let mut names = shards.iter().map(|shard| str::from_utf8(shard).unwrap());
        let victim = names.find(|name| is_victim(name)).unwrap();
        match harm {
            "delete" => cmd!(twin.client, "DEL", victim),
            "retype" => {
                cmd!(twin.client, "DEL", victim);
                cmd!(twin.client, "RPUSH", victim, "text")
            }
            "shorten" => cmd!(twin.client, "SET", victim, "text"),
            _ if cmd!(twin.client, "TYPE", victim).text() == "string" => {
                let len = cmd!(twin.client, "STRLEN", victim).int() as usize;
                cmd!(twin.client, "SETRANGE", victim, 0, vec![0xff_u8; len])
            }
            _ => {
                let fields = cmd!(twin.client, "HKEYS", victim).strings();
                let garbage: Vec<_> = fields.iter().map(|field| (field, b"\xff\xff")).collect();
                cmd!(twin.client, "HSET", victim, garbage)
            }
        };

        let mut failures = 0;
        for member in (0..MEMBERS).step_by(7) {
            let (ours, theirs) = twin.both("ZRANK", member);
            failures += usize::from(ours.is_error());
            assert!(ours == theirs || ours.error().contains(victim), "{ours:?}");
        }
        assert!(failures > 0);

        let digest = twin.client.digest();
        let all: Vec<_> = (0..MEMBERS).collect();
        let rescored: Vec<_> = all.iter().map(|member| (member + 1, member)).collect();
        let writes: [Args; 4] = [
            args!["SZADD", "o", -1, "new", rescored],
            args!["SZREM", "o", all],
            args!["SZREMRANGEBYRANK", "o", 1, -2],
            args!["SZPOPMAX", "o", MEMBERS - 1],
        ];
        for write in writes {
            twin.client.call(write).assert_error(victim);
            assert_eq!(twin.client.digest(), digest);
        }
        let findings = twin.client.run("SHCHECK o");
        assert!(findings.items().iter().any(|it| it.text().contains(victim)), "{findings:?}");

        twin.client.run("SHCHECK o REPAIR").success();
        assert_eq!(twin.client.run("SHCHECK o").items(), []);
        // Either table alone holds every member and score, so the other is rebuilt from it.
        assert_eq!(twin.check("ZCARD", args![]), Reply::Int(MEMBERS as i64));
        twin.check("ZRANGE", args![0, -1, "WITHSCORES"]);
        twin.check("ZMSCORE", all);
        twin.client.run("FLUSHALL");
    }
}

#[test]
fn a_lost_range_shard_fails_commands_whole_until_it_is_repaired() {
    damage_each_way(|name| name.ends_with(":r3"));
}

#[test]
fn a_lost_score_shard_fails_commands_whole_until_it_is_repaired() {
    damage_each_way(|name| name.ends_with(":3"));
}

#[test]
fn a_repair_gives_no_wrong_answer_meanwhile_and_survives_a_reload() {
    const LARGE: i64 = 60_000;
    let server = Server::start();
    let (mut client, mut repairer) = (server.client(), server.client());
    client.in_batches(("SZADD", "o"), (0..LARGE).map(|member| (member, member)));
    let victim = client.keys("__sh:*:r5").remove(0);
    cmd!(client, "DEL", victim).success();
    repairer.send(args!["SHCHECK", "o", "REPAIR"]);
    wait_until("the repair is under way or over", || {
        match cmd!(client, "SZRANK", "o", LARGE - 1) {
            Reply::Int(rank) => assert_eq!(rank, LARGE - 1),
            refusal => return refusal.error().contains("not repaired yet"),
        }
        cmd!(client, "EXISTS", victim) == Reply::Int(1)
    });
    client.run("DEBUG RELOAD").success();
    repairer.read();
    client.run("SHCHECK o REPAIR").success();
    assert_eq!(client.run("SHCHECK o").items(), []);
    assert_eq!(client.run("SZCOUNT o 0 +inf"), Reply::Int(LARGE));
}

#[test]
fn a_write_to_an_overwritten_page_leaves_a_header_that_loads() {
    let server = Server::start();
    let mut client = server.client();
    client.in_batches(("SZADD", "o"), (1..=16).map(|member| (member, member)));
    let victim = client.keys("__sh:*:r0").remove(0);
    // The page has 16 records of 3 bytes. Now its first takes 42, and leaves too few for the rest.
    cmd!(client, "SETRANGE", victim, 0, [&[9_u8, 40][..], &[0; 46]].concat()).success();
    client.run("SZPOPMIN o").assert_error(":r0");
    client.run("DEBUG RELOAD").success();
    client.run("SHCHECK o REPAIR").success();
    assert_eq!(client.run("SZCOUNT o 1 16"), Reply::Int(16));
}
