//! Keeps the figures in `docs/benchmarks.md` current: each section owns the text between its markers.

use std::fs;
use std::path::{Path, PathBuf};

const PAGE: &str = "benchmarks.md";

pub fn docs_file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs").join(name)
}

pub fn rewrite(section: &str, figures: &str) {
    let page = fs::read_to_string(docs_file(PAGE)).expect("the benchmarks page");
    let page = replace(&page, section, figures);
    let page = page.unwrap_or_else(|| panic!("docs/{PAGE} has no markers for {section}"));
    fs::write(docs_file(PAGE), page).expect("a writable benchmarks page");
}

fn replace(page: &str, section: &str, figures: &str) -> Option<String> {
    let (start, end) = (format!("<!-- {section} -->"), format!("<!-- end of {section} -->"));
    let (before, rest) = page.split_once(&start)?;
    let (_, after) = rest.split_once(&end)?;
    Some(format!("{before}{start}\n\n{figures}\n\n{end}{after}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sections::SECTIONS;

    #[test]
    fn the_page_has_a_place_for_every_section() {
        let page = fs::read_to_string(docs_file(PAGE)).unwrap();
        for section in &SECTIONS {
            let first = replace(&page, section.name, "stale figures").expect(section.name);
            let second = replace(&first, section.name, "fresh figures").unwrap();
            assert_eq!(second, first.replace("stale figures", "fresh figures"));
        }
    }
}
