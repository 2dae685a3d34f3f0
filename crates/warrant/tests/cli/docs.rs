//! The example runs, and the generated reference is current.

use std::fmt::Write;
use std::path::Path;

use crate::sandbox::{BINARY, Sandbox};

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
