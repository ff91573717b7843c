//! The command line, and the servers that it asks for.

use lexopt::prelude::*;
use testkit::{Builder, Server, Workload};

use crate::sections::{SECTIONS, Section};

const OPTIONS: &str = "\
options:
  --workload A,B   only these workloads
  --command A,B    only these rows of the matrix, by the module's command name
  --entries N      this size in place of each section's own
  --config LINE    one more line of redis.conf; may be repeated
  --seed N         other random data
  --write          put the figures in docs/benchmarks.md, as a run without arguments does

SHARDHASH_SERVER names the server to run, and SHARDHASH_MODULE the library.";

pub enum Task {
    Help,
    Demo(Options),
    Bench(Options),
}

#[derive(Default)]
pub struct Options {
    pub sections: Vec<&'static Section>,
    pub entries: Option<usize>,
    pub commands: Vec<String>,
    pub seed: u64,
    pub write: bool,
    workloads: Vec<Workload>,
    config: Vec<String>,
}

pub fn usage() -> String {
    let mut text = "usage: make bench ARGS=\"[section…] [option…]\"\n\nsections:\n".to_owned();
    for section in &SECTIONS {
        text += &format!("  {:<16} {}\n", section.name, section.summary);
    }
    let workloads: Vec<_> = Workload::all().map(Workload::name).collect();
    format!("{text}\nworkloads: {}\n\n{OPTIONS}", workloads.join(", "))
}

impl Task {
    pub fn from_command_line() -> Result<Self, lexopt::Error> {
        let mut options = Options { write: std::env::args_os().len() == 1, ..Options::default() };
        let mut is_demo = false;
        let mut parser = lexopt::Parser::from_env();
        while let Some(arg) = parser.next()? {
            match arg {
                Short('h') | Long("help") => return Ok(Self::Help),
                Long("workload") => {
                    for name in parser.value()?.string()?.split(',') {
                        let workload = Workload::all().find(|workload| workload.name() == name);
                        options.workloads.push(workload.ok_or(format!("no workload {name}"))?);
                    }
                }
                Long("command") => {
                    let names = parser.value()?.string()?.to_uppercase();
                    options.commands.extend(names.split(',').map(str::to_owned));
                }
                Long("entries") => match parser.value()?.parse()? {
                    ..100 => return Err("--entries must be 100 or more".into()),
                    entries => options.entries = Some(entries),
                },
                Long("config") => options.config.push(parser.value()?.string()?),
                Long("seed") => options.seed = parser.value()?.parse()?,
                Long("write") => options.write = true,
                Value(name) if name == "demo" => is_demo = true,
                Value(name) => {
                    let section = SECTIONS.iter().find(|section| name == section.name);
                    options.sections.push(section.ok_or(format!("no section {}", name.display()))?);
                }
                other => return Err(other.unexpected()),
            }
        }
        if options.sections.is_empty() {
            options.sections.extend(&SECTIONS);
        }
        Ok(if is_demo { Self::Demo(options) } else { Self::Bench(options) })
    }
}

impl Options {
    pub fn entries_or(&self, default: usize) -> usize {
        self.entries.unwrap_or(default)
    }

    pub fn wants(&self, workload: Workload) -> bool {
        self.workloads.is_empty() || self.workloads.contains(&workload)
    }

    pub fn workloads(&self) -> impl Iterator<Item = Workload> {
        Workload::all().filter(|&workload| self.wants(workload))
    }

    pub fn builder(&self) -> Builder {
        self.config.iter().fold(Server::builder(), Builder::config)
    }

    pub fn server(&self) -> Server {
        self.builder().start()
    }
}
