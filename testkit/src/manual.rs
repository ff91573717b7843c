//! The examples of the manual, so that tests can run the very text that readers see.

use std::fs;
use std::path::Path;

/// The text of each block fenced as `language` in `page`, a path from the workspace's root.
pub fn code_blocks(page: &str, language: &str) -> Vec<String> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(page);
    let text = fs::read_to_string(path).expect("a page of the manual");
    let blocks = text.split("```").skip(1).step_by(2);
    let code = blocks.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'));
    code.map(str::to_owned).collect()
}
