//! The rules, tested through the library. Scenario names such as `t1` group tests by the kind of
//! fault that they guard against: `l` the ledger, `t` trust, `i` intents and work.

mod brief;
mod checks;
mod decisions;
mod drift;
mod forget;
mod goals;
mod human;
mod incremental;
mod input;
mod keys;
mod pins;
mod plan;
mod remedies;
mod research;
mod search;
mod trust;
mod work;
mod world;

#[test]
fn every_file_here_is_a_module() {
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite")).unwrap() {
        let name = file.unwrap().path().file_stem().unwrap().display().to_string();
        assert!(
            name == "main" || include_str!("main.rs").contains(&format!("mod {name};")),
            "{name}"
        );
    }
}
