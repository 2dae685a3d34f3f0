//! The tables that are written by hand agree with the source.

use regex::Regex;

use super::{files, read};

/// Returns all the Rust below a folder.
fn source(folder: &str) -> String {
    files(folder, "rs").iter().map(|file| read(file)).collect()
}

/// Returns what a constant such as `48 << 20` or `Duration::from_mins(2)` comes to, with times in seconds.
fn value(expression: &str) -> Option<u64> {
    if let Some((_, time)) = expression.split_once("::from_") {
        let (unit, count) = time.trim_end_matches(')').split_once('(')?;
        let seconds = [("secs", 1), ("mins", 60), ("hours", 3600)];
        return Some(seconds.iter().find(|one| one.0 == unit)?.1 * value(count)?);
    }
    if let Some((left, right)) = expression.split_once("<<") {
        return Some(value(left)? << value(right)?);
    }
    expression.split('*').map(|factor| factor.trim().replace('_', "").parse::<u64>().ok()).product()
}

#[test]
fn the_limits_are_those_of_the_source() {
    let page = read("docs/reference/limits.md");
    let figure = Regex::new(r"(\d[\d,]*)(?: ([A-Za-z]+))?<!-- (\w+) (\w+) -->").unwrap();
    assert_eq!(figure.find_iter(&page).count(), page.matches("<!--").count() - 1);
    let mut wrong = Vec::new();
    for found in figure.captures_iter(&page) {
        let unit = match found.get(2).map_or("", |unit| unit.as_str().trim_end_matches('s')) {
            "" | "byte" | "second" => 1,
            "minute" => 60,
            "day" => 24 * 3600,
            "KiB" => 1 << 10,
            "MiB" => 1 << 20,
            "GiB" => 1 << 30,
            other => panic!("no such unit: {other}"),
        };
        let stated = found[1].replace(',', "").parse::<u64>().unwrap() * unit;
        let source = source(&format!("crates/{}/src", &found[3]));
        let start = format!("const {}: ", &found[4]);
        let mut defined = source
            .split(&start)
            .skip(1)
            .filter_map(|rest| value(rest.split_once(';')?.0.split_once('=')?.1.trim()));
        let scale = if found[4].ends_with("MEBIBYTES") { 1 << 20 } else { 1 };
        if !defined.any(|one| one * scale == stated) {
            wrong.push(found[0].to_owned());
        }
    }
    assert!(wrong.is_empty(), "docs/reference/limits.md differs from the source in {wrong:#?}");
}

#[test]
fn every_environment_variable_is_in_the_table() {
    let page = read("docs/reference/environment.md");
    let product: String = files("crates", "rs")
        .iter()
        .filter(|file| file.contains("/src/") && !file.starts_with("crates/bench/"))
        .map(|file| read(file))
        .collect();
    // Names in capitals that are placeholders, codes, or read by cargo or git.
    let other = Regex::new("^(CARGO_|GIT_|AIIP_DRIFT_WARNING$|PRIVATE_KEY$|PUBLIC_KEY$)").unwrap();
    let literal = Regex::new(r#""([A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+)"|var(?:_os)?\("(\w+)""#).unwrap();
    for (_, [name]) in literal.captures_iter(&product).map(|found| found.extract()) {
        assert!(other.is_match(name) || page.contains(&format!("`{name}`")), "{name}");
    }
    let all = [source("crates"), read("bench/run"), read(".ci/services")].concat();
    for name in Regex::new(r"WARRANT_\w+").unwrap().find_iter(&page) {
        assert!(all.contains(name.as_str()), "{} is no longer read", name.as_str());
    }
}

#[test]
fn every_test_that_the_conformance_table_names_exists() {
    let page = read("docs/agents/compliance.md");
    let tests = source("crates/aaif/tests") + &source("crates/warrant/tests");
    let names: Vec<_> = page
        .split('`')
        .skip(1)
        .step_by(2)
        .filter(|name| name.matches('_').count() > 4 && !name.contains(' '))
        .collect();
    assert!(names.len() > 50);
    for name in names {
        assert!(tests.contains(&format!("#[test]\nfn {name}(")), "{name}");
    }
}
