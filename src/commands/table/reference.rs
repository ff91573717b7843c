//! Writes the command reference from the table, and fails if docs/commands.md is not that.
//!
//! The examples run on a real server. `make reference` brings the page up to date.

use std::{env, fs};

use testkit::{PROMPT, Server};

use super::{Command, FAMILIES};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/commands.md");
/// The page is written by hand up to this line.
const MARK: &str = "<!-- `make reference` writes what follows from src/commands/table/. -->\n";

fn index() -> String {
    let rows = FAMILIES.iter().map(|family| {
        let link =
            |command: &Command| format!("[{}](#{})", command.name, command.name.to_lowercase());
        let links: Vec<_> = family.commands.iter().map(link).collect();
        format!("| {} | {} |\n", family.title, links.join(", "))
    });
    format!("\n## Index\n\n| group | commands |\n|---|---|\n{}", String::from_iter(rows))
}

fn section(server: &Server, command: &Command) -> String {
    let Command { name, syntax, summary, complexity, example, .. } = command;
    server.client().run("FLUSHALL").success();
    let session = server.transcript(example.iter().copied());
    let is_shown = example.iter().any(|line| line.split(' ').next() == Some(name));
    assert!(is_shown, "the example of {name} does not call it");
    let is_internal = summary.starts_with("Internal");
    assert_eq!(session.contains("(error)"), is_internal, "{session}");
    let usage = format!("{name} {syntax}");
    format!(
        "\n### {name}\n\n`{}`\n\n{summary} Complexity: {complexity}.\n\n```text\n{session}```\n",
        usage.trim_end()
    )
}

/// The page without what differs from run to run: the numbers and strings in replies.
fn steady_lines(page: &str) -> Vec<String> {
    let mut in_example = false;
    let steady = |line: &str| {
        in_example ^= line.starts_with("```");
        if !in_example || line.starts_with(PROMPT) {
            return line.to_owned();
        }
        let unquoted = line.split('"').next().unwrap_or_default();
        unquoted.replace(|letter: char| letter.is_ascii_digit(), "")
    };
    page.lines().map(steady).collect()
}

#[test]
fn the_command_reference_is_up_to_date_and_its_examples_work() {
    let stored = fs::read_to_string(PAGE).unwrap();
    let (introduction, _) = stored.split_once(MARK).expect("the mark is on the page");
    let server = Server::start();
    let mut page = format!("{introduction}{MARK}{}", index());
    for family in FAMILIES {
        page += &format!("\n## {}\n", family.title);
        page.extend(family.commands.iter().map(|command| section(&server, command)));
    }
    if env::var_os("SHARDHASH_WRITE_REFERENCE").is_some() {
        return fs::write(PAGE, page).unwrap();
    }
    const STALE: &str = "docs/commands.md is stale; run `make reference`";
    let (stored, fresh) = (steady_lines(&stored), steady_lines(&page));
    for (stored, fresh) in stored.iter().zip(&fresh) {
        assert_eq!(stored, fresh, "{STALE}");
    }
    assert_eq!(stored.len(), fresh.len(), "{STALE}");
}
