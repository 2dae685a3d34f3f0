//! What only the binary can show: processes, git, files on disk, wiring and wording.

mod agents;
mod aiip;
mod aitp;
mod aitp_tools;
mod audit;
mod beads;
mod decisions;
mod dispatch;
mod docs;
mod durability;
mod evaluation;
mod frozen;
mod grants;
mod hooks;
mod hosts;
mod ledger;
mod mcp;
mod migration;
mod pair;
mod passkeys;
mod privacy;
mod runs;
mod sandbox;
mod scripted;
mod serve;
mod served;
mod telemetry;
mod tidy;
mod tools;
mod topologies;
mod usage;
mod vaults;
mod work;

#[test]
fn every_file_here_is_a_module() {
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli")).unwrap() {
        let name = file.unwrap().path().file_stem().unwrap().display().to_string();
        assert!(
            name == "main" || include_str!("main.rs").contains(&format!("mod {name};")),
            "{name}"
        );
    }
}
