//! The user's key gets the events, WATCH signals and invalidations that a native key gets.

use testkit::{Args, Client, Reply, Server, args, cmd};

use crate::kind::{Kind, each_kind, native};
use crate::model::Model;

/// What observers of `o` and `p` notice of one command.
#[derive(Debug, PartialEq)]
struct Noticed {
    events: Vec<(String, String)>,
    watch_broken: bool,
    invalidated: bool,
}

struct Observed {
    writer: Client,
    subscriber: Client,
    watcher: Client,
    cache: Client,
    adapt: fn(Args) -> Args,
    _server: Server,
}

impl Observed {
    fn start(adapt: fn(Args) -> Args) -> Self {
        let builder = Server::builder().config("notify-keyspace-events KA");
        let server = builder.start();
        let (mut subscriber, mut cache) = (server.client().resp3(), server.client().resp3());
        subscriber.send(args!["PSUBSCRIBE", "__keyspace@*__:[op]"]);
        subscriber.read();
        cache.run("CLIENT TRACKING ON").success();
        Self {
            writer: server.client(),
            watcher: server.client(),
            subscriber,
            cache,
            adapt,
            _server: server,
        }
    }

    fn notice(&mut self, kind: Kind, command: Args) -> Noticed {
        self.watcher.run("WATCH o").success();
        self.cache.call((self.adapt)(kind.len("o")));
        self.cache.take_pushes();

        self.writer.call(command).success();

        self.watcher.load([args!["MULTI"], args!["PING"]]);
        let event = |push: Reply| (push.items()[2].text(), push.items()[3].text());
        Noticed {
            events: pushes(&mut self.subscriber).into_iter().map(event).collect(),
            watch_broken: self.watcher.run("EXEC").is_nil(),
            invalidated: !pushes(&mut self.cache).is_empty(),
        }
    }
}

fn pushes(client: &mut Client) -> Vec<Reply> {
    cmd!(client, "PING");
    client.take_pushes()
}

#[test]
fn observers_notice_what_they_would_of_a_native_key() {
    each_kind(|kind| {
        let (mut ours, mut theirs) = (Observed::start(|same| same), Observed::start(native));
        let mut noticed = 0;
        let mut compare = |command: Args, counterpart: Args| {
            let shown = testkit::show(&command);
            let expected = theirs.notice(kind, counterpart);
            noticed += expected.events.len();
            assert_eq!(ours.notice(kind, command), expected, "{shown}");
        };
        let mut model = Model::new(kind, "o");
        let rewrite = model.add(0..200);
        let steps = [
            // Growth, writes that change nothing, reads, and shrinking to nothing.
            [rewrite.clone(), rewrite, model.add(200..2000)].concat(),
            [model.remove(8000..8010), kind.reads("o")].concat(),
            [model.remove(0..2000), model.remove(0..5)].concat(),
            [model.add(0..500), kind.writes("o"), kind.writes("o")].concat(),
        ];
        for command in steps.concat() {
            compare(command.clone(), native(command));
        }
        let generic = [
            "EXPIRE o 1000",
            "PERSIST o",
            "COPY o p",
            "RENAME p o",
            "COPY o o DB 1",
            "MOVE o 2",
            "SWAPDB 0 2",
            "DEL o",
        ];
        for line in generic {
            let command = args![line.split(' ').collect::<Vec<_>>()];
            compare(command.clone(), command);
        }
        assert!(noticed > 30);
    });
}

#[test]
fn checking_a_healthy_collection_disturbs_no_observer() {
    each_kind(|kind| {
        let mut observed = Observed::start(|same| same);
        Model::create(&mut observed.writer, kind, "o", 2000);
        pushes(&mut observed.subscriber);
        for command in [args!["SHCHECK", "o", "REPAIR"], args!["SHGC"]] {
            let noticed = observed.notice(kind, command);
            let quiet = noticed.events.is_empty() && !noticed.watch_broken && !noticed.invalidated;
            assert!(quiet, "{noticed:?}");
        }
    });
}
