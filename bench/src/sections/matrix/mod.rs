//! Every command at three sizes and in six modes, beside its native and hand-sharded counterparts.

mod cases;
mod modes;

use std::collections::HashMap;

use testkit::fastrand::Rng;
use testkit::{Args, OBJECT, Scheme, args};

use super::LARGE;
use crate::measure::cpu::spent;
use crate::measure::{cores, in_parallel, median};
use crate::options::Options;
use crate::report::{ABSENT, Report, count, nanoseconds, row};
use crate::subject::{has_command, integer_set_shards};
use cases::{Case, Draw, Reach, Step};
use modes::{Delivery, Deployment, MODES, Site};

const SIZES: [usize; 3] = [100, 100_000, 10 * LARGE];
const ROUNDS: usize = 5;
const WORST_SHOWN: usize = 10;

/// Fields count up from here, so that they have one length and sort as text as they do as numbers.
const FIRST_FIELD: u64 = 100_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    Hash,
    Set,
    SortedSet,
    Lexical,
}

impl Family {
    const ALL: [Self; 4] = [Self::Hash, Self::Set, Self::SortedSet, Self::Lexical];

    fn cases(self) -> &'static [Case] {
        match self {
            Self::Hash => cases::HASH,
            Self::Set => cases::SET,
            Self::SortedSet => cases::SORTED_SET,
            Self::Lexical => cases::LEXICAL,
        }
    }

    /// The module comes first. Sorted sets cannot be sharded by hand without losing their order.
    fn schemes(self, size: usize) -> Vec<Scheme> {
        let by_hand = match self {
            Self::Hash => Some(Scheme::crc32(size)),
            Self::Set => Some(integer_set_shards(size)),
            Self::SortedSet | Self::Lexical => None,
        };
        [Scheme::Module, Scheme::OneKey].into_iter().chain(by_hand).collect()
    }

    /// The native command that inserts, and the arguments for one entry.
    fn insert(self, field: u64, number: u32) -> (&'static str, Args) {
        match self {
            Self::Hash => ("HSET", args![field, number]),
            Self::Set => ("SADD", args![field]),
            Self::SortedSet => ("ZADD", args![number, field]),
            Self::Lexical => ("ZADD", args![0, field]),
        }
    }
}

/// The source of random operations on a collection of `size` entries.
struct Dealer {
    rng: Rng,
    size: usize,
    next_fresh: u64,
}

impl Dealer {
    fn new(seed: u64, size: usize) -> Self {
        Self { rng: Rng::with_seed(seed), size, next_fresh: FIRST_FIELD + size as u64 }
    }

    fn number(&mut self) -> u32 {
        self.rng.u32(..1_000_000)
    }

    fn draw(&mut self) -> Draw {
        self.next_fresh += 1;
        Draw {
            fields: [(); 10].map(|()| FIRST_FIELD + self.rng.u64(..self.size as u64)),
            fresh: self.next_fresh,
            rank: self.rng.usize(..self.size),
            number: self.number(),
        }
    }
}

/// One scheme's copy of a collection in one deployment.
struct Contender {
    scheme: Scheme,
    site: Site,
}

impl Contender {
    /// The collection in each deployment. A large one is written once, and then copied.
    fn deploy(options: &Options, family: Family, scheme: Scheme, size: usize) -> [Self; 3] {
        let load = |deployment| {
            Self::load(Site::start(options, deployment), options.seed, family, scheme, size)
        };
        let (first, others) =
            (load(Deployment::Standalone), [Deployment::Cluster, Deployment::Replicated]);
        let [cluster, replicated] = if size <= LARGE {
            others.map(load)
        } else {
            first.site.server.client().run("SAVE").success();
            others.map(|deployment| Self { scheme, site: first.site.copy(options, deployment) })
        };
        [first, cluster, replicated]
    }

    fn load(site: Site, seed: u64, family: Family, scheme: Scheme, size: usize) -> Self {
        const ENTRIES_PER_COMMAND: usize = 100;
        let mut client = site.server.client();
        let mut dealer = Dealer::new(seed, size);
        // Entries gather under their key, and go out whenever it has a command's worth.
        let mut pending = HashMap::<Vec<u8>, (usize, Args)>::new();
        let full = (FIRST_FIELD..FIRST_FIELD + size as u64).filter_map(|field| {
            let (key, _) = scheme.locate(field.to_string().as_bytes());
            let (native, entry) = family.insert(field, dealer.number());
            let start = |key: &Vec<u8>| (0, args![scheme.command_name(native), key]);
            let (entries, command) = pending.entry(key.clone()).or_insert_with_key(start);
            command.extend(entry);
            *entries += 1;
            (*entries == ENTRIES_PER_COMMAND).then(|| pending.remove(&key))?
        });
        client.load(full.map(|(_, command)| command));
        client.load(pending.into_values().map(|(_, command)| command));
        site.settle();
        Self { scheme, site }
    }

    fn can_do(&self, step: &Step) -> bool {
        match (self.scheme, step.reach) {
            (Scheme::Module, _) => true,
            (_, Reach::ModuleOnly) | (Scheme::Crc32 { .. }, Reach::Whole) => false,
            _ => has_command(&mut self.site.server.client(), step.native),
        }
    }

    fn commands(&self, step: &Step) -> Vec<Args> {
        let scheme = self.scheme;
        let to = |key: &[u8]| args![scheme.command_name(step.native), key, step.arguments];
        match (scheme, step.reach) {
            (Scheme::Crc32 { .. }, Reach::Field(field)) => {
                vec![to(&scheme.locate(field.to_string().as_bytes()).0)]
            }
            (Scheme::Crc32 { .. }, Reach::Fields) => {
                let fields = step.arguments.iter();
                fields.map(|field| scheme.command(step.native, (), field, ())).collect()
            }
            (Scheme::Crc32 { shards }, _) => {
                (0..shards).map(|shard| to(format!("{OBJECT}:{shard}").as_bytes())).collect()
            }
            _ => vec![to(OBJECT.as_bytes())],
        }
    }

    /// Nanoseconds an operation.
    fn time(&self, delivery: Delivery, operations: &[Vec<Step>]) -> f64 {
        let mut client = self.site.server.client();
        let steps = operations.iter().flatten();
        let commands = steps.flat_map(|step| self.commands(step)).collect();
        let script = delivery.script(&mut client, commands);
        let time =
            cores::apart(&self.site.server, || spent(&mut client, |client| script.play(client)));
        self.site.settle();
        time / operations.len() as f64
    }
}

pub fn run(options: &Options, report: &mut Report) {
    let mut ratios = Vec::new();
    for size in options.entries.map_or(SIZES.to_vec(), |size| vec![size]) {
        let mut columns = vec!["operation", "shardhash, ns"];
        columns.extend(MODES.map(|mode| mode.name));
        let mut table = report.table(
            format!("{} entries; shardhash ÷ native / shardhash ÷ by hand", count(size)),
            &columns,
        );
        for family in Family::ALL {
            measure(options, family, size, |label, times| {
                let mut cells = row![label, nanoseconds(times[0][0].expect("the module's time"))];
                cells.extend(times.iter().map(|times| ratio_cell(times)));
                table.row(cells);
                if let [Some(ours), peers @ ..] = &times[0][..]
                    && let Some(peer) = peers.iter().flatten().last()
                {
                    ratios.push((ours / peer, label, size));
                }
            });
        }
    }

    ratios.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut table = report.table(
        "The highest pipelined ratios, against hand sharding where it can do the operation",
        &["operation", "entries", "shardhash ÷ peer"],
    );
    for (ratio, label, size) in ratios.into_iter().take(WORST_SHOWN) {
        table.row(row![label, count(size), format!("{ratio:.2}")]);
    }
}

/// For each scheme, nanoseconds an operation, if it can do the operation.
type Times = Vec<Option<f64>>;

fn ratio_cell(times: &[Option<f64>]) -> String {
    let ratio = |peer: &Option<f64>| match times[0].zip(*peer) {
        Some((ours, theirs)) => format!("{:.2}", ours / theirs),
        None => ABSENT.to_owned(),
    };
    match times {
        [_, peers @ ..] if peers.iter().any(Option::is_some) => {
            peers.iter().map(ratio).collect::<Vec<_>>().join(" / ")
        }
        [Some(ours), ..] => format!("{} ns", nanoseconds(*ours)),
        _ => ABSENT.to_owned(),
    }
}

/// Loads one family's collections, and reports each case's times, mode by mode.
fn measure(
    options: &Options,
    family: Family,
    size: usize,
    mut record: impl FnMut(String, Vec<Times>),
) {
    let mut dealer = Dealer::new(!options.seed, size);
    let example = dealer.draw();
    let names = |case: &Case| -> Vec<_> {
        case(&example).iter().map(|step| Scheme::Module.command_name(step.native)).collect()
    };
    let wanted = |case: &&Case| {
        options.commands.is_empty()
            || names(case).iter().any(|name| options.commands.contains(name))
    };
    let cases: Vec<_> = family.cases().iter().filter(wanted).collect();
    if cases.is_empty() {
        return;
    }

    let deploy = |scheme| Contender::deploy(options, family, scheme, size);
    let contenders = in_parallel(family.schemes(size), deploy).into_flattened();

    for case in cases {
        let times = MODES.iter().map(|mode| {
            let here =
                contenders.iter().filter(|contender| contender.site.deployment == mode.deployment);
            time_case(*case, mode.delivery, &here.collect::<Vec<_>>(), &mut dealer)
        });
        record(names(case).join(" + "), times.collect());
    }
}

/// Each contender's median round, with all of them given the same operations in turn.
fn time_case(
    case: Case,
    delivery: Delivery,
    contenders: &[&Contender],
    dealer: &mut Dealer,
) -> Times {
    let example = case(&dealer.draw());
    let returns_everything = example[0].reach == Reach::Everything;
    let is_scan = example[0].native.ends_with("SCAN");
    let (rounds, operations) = match delivery {
        // A reply with millions of entries takes seconds, however it is asked for.
        Delivery::Pipelined if returns_everything && dealer.size > LARGE => (1, 1),
        _ if returns_everything && dealer.size > LARGE => (0, 0),
        _ if returns_everything => (ROUNDS, (10_000 / dealer.size).max(1)),
        Delivery::Alone => (ROUNDS, 64),
        _ if is_scan => (ROUNDS, 128),
        _ => (ROUNDS, 1024),
    };
    let able: Vec<_> = contenders
        .iter()
        .map(|contender| example.iter().all(|step| contender.can_do(step)))
        .collect();
    let mut times = vec![Vec::new(); contenders.len()];
    for _ in 0..rounds {
        let operations: Vec<_> = (0..operations).map(|_| case(&dealer.draw())).collect();
        for (index, contender) in contenders.iter().enumerate().filter(|(index, _)| able[*index]) {
            times[index].push(contender.time(delivery, &operations));
        }
    }
    let typical = |rounds: Vec<f64>| (!rounds.is_empty()).then(|| median(rounds));
    times.into_iter().map(typical).collect()
}
