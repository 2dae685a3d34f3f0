//! The example and the guide run, and the generated reference is current.

use std::fmt::Write;
use std::path::Path;

use crate::sandbox::{BINARY, Sandbox, succeed};

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

#[test]
fn the_example_shows_done_then_achieved_then_suspect() {
    let script = Path::new(REPOSITORY).join("examples/ground-state/run");
    let output = Sandbox::new().program(script).env("WARRANT", BINARY).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let mut rest = &printed[..];
    for part in [
        "[failed] Get the",
        "1 of 1 job finished",
        "[achieved] Get the",
        "[suspect] Get the",
        "settings changed",
        "[achieved]",
    ] {
        rest =
            rest.split_once(part).unwrap_or_else(|| panic!("no {part} in order in:\n{printed}")).1;
    }
}

/// Returns a line with its ids and times blanked out.
fn blanked(line: &str) -> String {
    let varying = regex::Regex::new(r"\b[a-z]-[0-9a-z]{10}\b|\d{4}-\d\d-\d\d \d\d:\d\dZ").unwrap();
    varying.replace_all(line, "_").into_owned()
}

#[test]
fn the_guide_runs_and_prints_what_it_shows() {
    let guide = std::fs::read_to_string(Path::new(REPOSITORY).join("docs/guide.md")).unwrap();
    let blocks = |language: &'static str| {
        guide.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language))
    };
    // The reader types a passphrase wherever one is asked for.
    let prelude = r#"exec 2>&1; warrant() { yes "a long passphrase" | "$WARRANT" "$@"; }"#;
    let script = format!("{prelude}\n{}", blocks("sh\n").collect::<String>());
    let sandbox = Sandbox::new();
    sandbox.put("../empty/.keep", "");
    let printed =
        succeed(sandbox.at("../empty").program("sh").args(["-ec", &script]).env("WARRANT", BINARY));
    let printed = blanked(&printed);
    let mut lines = printed.lines();
    for shown in blocks("text\n").flat_map(str::lines).map(blanked) {
        assert!(lines.any(|line| line.starts_with(&shown)), "no {shown:?} in order in:\n{printed}");
    }
}

#[test]
fn the_reference_of_records_is_current() {
    let sandbox = Sandbox::new();
    let mut page = "# Records\n\nGenerated from their definitions; `warrant describe KIND` prints the same. A fixed field cannot be\nrevised. To update this page, run the tests with `WARRANT_UPDATE_DOCS=1`.\n".to_owned();
    for kind in sandbox.column(&["describe"], "kind") {
        let described = sandbox.json(&["describe", &kind])[0].take();
        _ = write!(
            page,
            "\n## {kind}\n\n{}\n\n| Field | Set | Takes | Meaning |\n|---|---|---|---|\n",
            described["doc"].as_str().unwrap()
        );
        for field in described["fields"].as_array().unwrap() {
            let [name, mode, takes, doc] =
                ["name", "mode", "takes", "doc"].map(|key| field[key].as_str().unwrap());
            _ = writeln!(page, "| `{name}` | {mode} | {takes} | {doc} |");
        }
    }
    let file = Path::new(REPOSITORY).join("docs/records.md");
    if std::env::var_os("WARRANT_UPDATE_DOCS").is_some() {
        std::fs::write(&file, &page).unwrap();
    }
    assert!(
        std::fs::read_to_string(file).unwrap() == page,
        "run the tests with WARRANT_UPDATE_DOCS=1"
    );
}

#[test]
fn every_test_that_the_conformance_page_names_exists() {
    let page = std::fs::read_to_string(Path::new(REPOSITORY).join("docs/conformance.md")).unwrap();
    let folders = ["aaif/tests/suite", "warrant/tests/cli", "warrant/tests/external"];
    let files = folders.iter().flat_map(|folder| {
        std::fs::read_dir(Path::new(REPOSITORY).join("crates").join(folder)).unwrap()
    });
    let sources: String =
        files.filter_map(|file| std::fs::read_to_string(file.unwrap().path()).ok()).collect();
    let names: Vec<_> =
        page.split('`').skip(1).step_by(2).filter(|name| name.matches('_').count() > 4).collect();
    assert!(names.len() > 50);
    for name in names {
        assert!(sources.contains(&format!("#[test]\nfn {name}(")), "{name}");
    }
}
