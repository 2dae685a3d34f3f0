//! Every relative link and anchor resolves, and every page can be reached.

use std::fs;
use std::path::Path;

use regex::Regex;

use super::{files, from_top, pages, read};

/// Returns a page without its fenced blocks.
fn prose(page: &str) -> String {
    page.split("```").step_by(2).collect()
}

/// Returns the anchors that GitHub gives a page's headings.
fn anchors(page: &str) -> Vec<String> {
    let anchor = |line: &str| {
        let title = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        title.chars().filter(|c| c.is_alphanumeric() || matches!(c, '-' | '_')).collect()
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_relative_link_and_anchor_resolves() {
    let link = Regex::new(r"\]\(([^)#\s]*)(?:#([^)\s]*))?\)").unwrap();
    let mut broken = Vec::new();
    for page in pages() {
        let own = from_top(&page);
        for found in link.captures_iter(&prose(&read(&page))) {
            let target = match &found[1] {
                "" => own.clone(),
                address if address.starts_with("https://") => continue,
                path => own.with_file_name(path),
            };
            let resolves = match found.get(2) {
                Some(anchor) => fs::read_to_string(target)
                    .is_ok_and(|text| anchors(&text).iter().any(|one| one == anchor.as_str())),
                None => target.exists(),
            };
            broken.extend((!resolves).then(|| format!("{page}: {}", &found[0])));
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_leads_to_every_page() {
    let readme = read("README.md");
    for page in files("docs", "md") {
        assert!(readme.contains(&format!("]({page})")), "{page}");
    }
}

#[test]
fn every_page_that_the_product_names_exists() {
    let named = Regex::new(r"docs/[a-z/-]+\.md").unwrap();
    let is_source =
        |file: &&String| Path::new(file).iter().nth(2).is_some_and(|part| part == "src");
    for file in files("crates", "rs").iter().filter(is_source) {
        // A plain comment may speak of a user's docs.
        let source = read(file);
        let lines = source.lines().filter(|line| !line.trim_start().starts_with("// "));
        for page in lines.flat_map(|line| named.find_iter(line)) {
            assert!(from_top(page.as_str()).exists(), "{file}: {}", page.as_str());
        }
    }
}
