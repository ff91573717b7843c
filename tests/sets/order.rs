//! A sorted set's order is exactly the native one, wherever packing or splitting could upset it.

use testkit::fastrand::Rng;
use testkit::{Reply, Server, Twin, args, lookalikes};

use crate::twins::{Kind, cramped_server, load};

#[test]
fn a_million_equal_scores_sort_by_their_bytes() {
    const MEMBERS: u64 = 1_000_000;
    let server = Server::start();
    let mut twin = Twin::new(server.client(), "o");
    load(&mut twin, "ZADD", (0..MEMBERS).map(|member| (0, member)));
    let mut rng = Rng::with_seed(1);
    for _ in 0..300 {
        let (member, other) = (rng.u64(..MEMBERS), rng.u64(..MEMBERS * 2));
        twin.check("ZRANK", member);
        twin.check("ZRANGE", (member, member + 200));
        twin.check("ZLEXCOUNT", (format!("({member}"), format!("[{other}")));
        twin.check("ZRANGE", args![format!("[{other}"), "-", "BYLEX", "REV", "LIMIT", 3, 20]);
    }
    assert_eq!(twin.check("ZCOUNT", (0, 0)).int(), MEMBERS as i64);
    twin.check("ZREMRANGEBYLEX", ("[12", "(13"));
    twin.check("ZRANGE", args!["[1199", "(1301", "BYLEX"]);
    twin.client.assert_compact();
}

#[test]
fn members_that_look_alike_keep_the_order_of_their_bytes() {
    let server = cramped_server();
    let mut twin = Twin::new(server.client(), "o");
    for member in lookalikes() {
        assert_eq!(twin.check("ZADD", (1, member)), Reply::Int(1));
    }
    for member in lookalikes() {
        twin.check("ZRANK", &member);
        twin.check("ZLEXCOUNT", ("-", [b"(", &member[..]].concat()));
    }
    Kind::Sorted.assert_same(&mut twin);
}

#[test]
fn infinities_and_both_zeros_take_their_native_places() {
    let server = Server::start();
    let scores = ["-inf", "-5e-324", "-0", "0", "5e-324", "1.7976931348623157e308", "inf"];
    for client in [server.client(), server.client().resp3()] {
        let mut twin = Twin::new(client, "o");
        // The server drops the sign of zero while a sorted set is small, and keeps it afterwards.
        for member in 0..3000 {
            twin.check("ZADD", (scores[member % scores.len()], member));
        }
        for (min, max) in scores.iter().flat_map(|min| scores.map(|max| (min, max))) {
            twin.check("ZCOUNT", (min, max));
            twin.check("ZCOUNT", (format!("({min}"), format!("({max}")));
        }
        assert_eq!(twin.check("ZADD", args!["CH", "-0", 3, 0, 2998]), Reply::Int(0));
        twin.check("ZINCRBY", ("inf", 0)).assert_error("NaN");
        Kind::Sorted.assert_same(&mut twin);
        twin.check("ZREMRANGEBYSCORE", ("-0", "0"));
        Kind::Sorted.assert_same(&mut twin);
        twin.client.run("FLUSHALL");
    }
}

#[test]
fn a_window_of_rising_timestamps_stays_in_order_and_in_size() {
    let server = Server::start();
    let mut twin = Twin::new(server.client(), "o");
    let time = |event: u64| 1_800_000_000_000 + event / 3 * 7;
    let mut keys = Vec::new();
    for first in (0..60_000).step_by(100) {
        load(&mut twin, "ZADD", (first..first + 100).map(|event| (time(event), event)));
        twin.check("ZREMRANGEBYSCORE", ("-inf", time(first) - 12_000));
        twin.check("ZRANGE", (0, 2));
        keys.push(twin.client.run("DBSIZE").int());
    }
    assert!(keys[599] <= keys[99] * 5 / 4, "{} keys after {}", keys[599], keys[99]);
    Kind::Sorted.assert_same(&mut twin);
    twin.client.assert_compact();
}

#[test]
fn long_members_sort_among_short_ones_and_leave_no_loose_shard() {
    let server = Server::start();
    let mut twin = Twin::new(server.client(), "o");
    let mut rng = Rng::with_seed(2);
    let lengths = [1, 9, 60, 63, 64, 65, 66, 200, 257, 1000];
    let members = (0..3000).map(|index| {
        let prefix = "m".repeat(lengths[rng.usize(..lengths.len())] - 1);
        (index % 3, format!("{prefix}{index}"))
    });
    load(&mut twin, "ZADD", members);
    twin.client.assert_compact();
    let giants = [9000, 65_535, 300_000].map(|length| "m".repeat(length));
    for giant in &giants {
        twin.check("ZADD", (1, giant));
        twin.check("ZADD", (1, format!("m{}", giant.len())));
        twin.check("ZRANK", giant);
    }
    twin.client.run("DEBUG RELOAD").success();
    assert_eq!(twin.client.run("SHCHECK o").items(), []);
    Kind::Sorted.assert_same(&mut twin);
    twin.check("ZREM", &giants);
    twin.client.assert_compact();
    Kind::Sorted.assert_same(&mut twin);
}

#[test]
fn a_range_by_member_works_where_rising_scores_agree_with_it() {
    let server = Server::start();
    let mut twin = Twin::new(server.client(), "o");
    load(&mut twin, "ZADD", (1000..4000).map(|member| (member / 10, member)));
    for min in (900..4100).step_by(37) {
        twin.check("ZRANGE", args![format!("({min}"), format!("[{}", min + 50), "BYLEX"]);
    }
}
