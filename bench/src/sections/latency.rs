//! How long deletion, checking and growth hold the server.

use std::thread::sleep;
use std::time::{Duration, Instant};

use testkit::{OBJECT, Scheme, Server, Workload, args, cmd, wait_until};

use super::LARGE;
use crate::measure::cpu::Script;
use crate::measure::latency::{Observation, observe};
use crate::measure::median;
use crate::options::Options;
use crate::report::{Report, Target, count, row, tenths};

const DELETIONS: usize = 3;

pub fn run(options: &Options, report: &mut Report) {
    let size = options.entries_or(LARGE);
    let entries = Workload::Media.entries(size, options.seed);
    let fill = |server: &Server, scheme: Scheme| {
        let write = |batch| args![scheme.command_name("HSET"), OBJECT, batch];
        server.client().load(entries.chunks(100).map(write));
    };
    let wait_until_empty = |server: &Server| {
        let mut client = server.client();
        wait_until("every shard is freed", || client.call("DBSIZE").int() == 0);
    };

    // Valkey frees a large hash on another thread by default, which Redis does not.
    let server = options.builder().config("lazyfree-lazy-user-del no").start();
    let mut client = server.client();
    let [theirs, ours] = [Scheme::OneKey, Scheme::Module].map(|scheme| {
        let delete = |_| {
            fill(&server, scheme);
            let start = Instant::now();
            assert_eq!(cmd!(client, "DEL", OBJECT).int(), 1);
            let held = start.elapsed();
            wait_until_empty(&server);
            held.as_secs_f64() * 1e3
        };
        median((0..DELETIONS).map(delete).collect())
    });
    report
        .judged_table(
            format!("The time that deleting {} entries holds the server", count(size)),
            &["command", "one hash, ms", "shardhash, ms", "shardhash ÷ one hash"],
        )
        .judged_row(row!["DEL", tenths(theirs), tenths(ours)], ours / theirs, Target::at_most(0.1));

    let columns = [&["meanwhile"], &Observation::COLUMNS[..]].concat();
    let mut table = report.table("What a second client sees", &columns);
    let mut watch = |label: String, work: &mut (dyn FnMut() + Send)| {
        table.row([row![label], observe(&server, work).cells().to_vec()].concat());
    };
    watch("nothing".to_owned(), &mut || sleep(Duration::from_secs(1)));
    fill(&server, Scheme::Module);
    watch(format!("SHCHECK of {} entries", count(size)), &mut || {
        assert_eq!(cmd!(client, "SHCHECK", OBJECT).items(), []);
    });
    watch(format!("SHGC beside {} entries", count(size)), &mut || {
        assert_eq!(client.call("SHGC").int(), 0);
    });
    cmd!(client, "DEL", OBJECT);
    wait_until_empty(&server);

    let size = options.entries_or(10 * LARGE);
    let entries = Workload::Media.stream(options.seed).take(size);
    let inserts =
        Script::pipelined(entries.map(|(field, value)| Scheme::Module.set(&field, &value)));
    watch(format!("pipelined growth to {} entries", count(size)), &mut || {
        inserts.play(&mut client)
    });
    watch(format!("DEL of {} entries, until all is freed", count(size)), &mut || {
        cmd!(client, "DEL", OBJECT);
        wait_until_empty(&server);
    });
}
