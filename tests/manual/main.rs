//! The sessions in the manual give the replies that it shows, and its links lead somewhere.

use std::fs;
use std::path::Path;

use testkit::{PROMPT, Server, code_blocks};

/// Pages whose sessions, run in order on a fresh server, are the same every time.
const PAGES: [&str; 3] = ["README.md", "docs/configuration.md", "docs/sets.md"];

#[test]
fn sessions_give_the_replies_that_are_shown() {
    for page in PAGES {
        let server = Server::start();
        let mut sessions = code_blocks(page, "text");
        sessions.retain(|block| block.starts_with(PROMPT));
        assert!(!sessions.is_empty(), "{page} has no session");
        for session in sessions {
            let typed = session.lines().filter_map(|line| line.strip_prefix(PROMPT));
            assert_eq!(server.transcript(typed), session, "in {page}");
        }
    }
}

#[test]
fn links_between_pages_lead_to_files_that_exist() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let folders = [root.to_owned(), root.join("docs")];
    let files = folders.iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    let pages = files.map(|file| file.unwrap().path());
    let mut broken = Vec::new();
    for page in pages.filter(|path| path.extension().is_some_and(|ending| ending == "md")) {
        let text = fs::read_to_string(&page).unwrap();
        for link in text.split("](").skip(1) {
            let target = link.split([')', '#']).next().unwrap_or_default();
            if !target.contains("://") && !page.parent().unwrap().join(target).exists() {
                broken.push(format!("{target} in {}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "broken links: {broken:#?}");
}
