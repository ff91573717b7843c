//! The demo and the benchmarks. `docs/benchmarks.md` explains the method.

mod demo;
mod measure;
mod options;
mod report;
mod sections;
mod subject;

use std::process::ExitCode;
use std::time::Instant;

use options::{Options, Task};
use report::{Report, page};

fn main() -> ExitCode {
    match Task::from_command_line() {
        Ok(Task::Help) => println!("{}", options::usage()),
        Ok(Task::Demo(options)) => demo::run(&options),
        Ok(Task::Bench(options)) => return bench(&options),
        Err(error) => {
            eprintln!("{error}\n\n{}", options::usage());
            return ExitCode::from(2);
        }
    }
    ExitCode::SUCCESS
}

/// Runs the chosen sections, and fails if a floor was missed.
fn bench(options: &Options) -> ExitCode {
    let setting = format!("{} on {}", options.server().version(), report::machine());
    println!("{setting}\n");
    let mut misses = Vec::new();
    for (index, section) in options.sections.iter().enumerate() {
        let (name, start) = (section.name, Instant::now());
        eprintln!("[{}/{}] {name}", index + 1, options.sections.len());
        println!("## {name}\n");
        let mut report = Report::default();
        (section.run)(options, &mut report);
        eprintln!("{name} took {:.0} s", start.elapsed().as_secs_f64());
        if options.write {
            let source = format!("Measured with {setting}, by `make bench ARGS={name}`.");
            page::rewrite(name, &format!("{}{source}", report.markdown));
        }
        misses.append(&mut report.missed_floors);
    }
    if misses.is_empty() {
        println!("Every floor that was measured holds.");
        return ExitCode::SUCCESS;
    }
    println!("Missed floors:\n- {}", misses.join("\n- "));
    ExitCode::FAILURE
}
