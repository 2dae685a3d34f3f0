//! beads-rs, an issue tracker whose command asks a daemon.

use std::fmt::Write;
use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;

use super::{CREATED, Peer, SIZE};
use crate::data::records;
use crate::harness::{Expect, Probe, Sample, Sandbox, Service};

pub const PEER: Peer = Peer { name: "beads-rs", program: Some("beads/bin/bd") };

/// Returns a probe that counts the CPU time of both the command and the daemon.
pub fn next(sandbox: Sandbox) -> Result<Probe> {
    // The socket's folder is relative, as a socket's path is limited to about 100 bytes.
    let sandbox =
        sandbox.with_variable("BD_NO_AUTO_UPGRADE", "1").with_variable("XDG_RUNTIME_DIR", "../run");
    let daemon = start_daemon(&sandbox)?;
    seed(&sandbox)?;
    let mut ready = sandbox.probe(|| ["ready", "--limit", "5"], Expect::text("1. [P"));
    Ok(Box::new(move || {
        let before = daemon.cpu()?;
        let sample = ready()?;
        Ok(Sample { cpu: sample.cpu + daemon.cpu()?.saturating_sub(before), ..sample })
    }))
}

/// Starts the daemon. Left to the command, it would be out of reach of our clock, and outlive us.
fn start_daemon(sandbox: &Sandbox) -> Result<Service> {
    let mut command = sandbox.command(["daemon", "run"]);
    let daemon = Service::start(command.stdout(Stdio::null()).stderr(Stdio::null()))?;
    let start = Instant::now();
    while !sandbox.path("run/beads/daemon.meta.json").exists() {
        ensure!(start.elapsed() < Duration::from_secs(10), "the daemon did not start");
        thread::sleep(Duration::from_millis(10));
    }
    Ok(daemon)
}

fn seed(sandbox: &Sandbox) -> Result<()> {
    let (git, remote) = (sandbox.with_program("git"), sandbox.path("remote.git"));
    git.run(["init", "--quiet", "--bare", &remote.to_string_lossy()])?;
    git.run(["remote", "add", "origin", &remote.to_string_lossy()])?;
    let mut lines = String::new();
    for record in records::all(SIZE) {
        let id = format!("bd-{}", record.number);
        let link = |blocker| {
            let blocker = format!("bd-{blocker}");
            json!({
                "issue_id": id, "depends_on_id": blocker, "type": "blocks", "created_at": CREATED,
            })
        };
        let issue = json!({
            "id": id,
            "title": record.title,
            "description": record.detail,
            "status": if record.is_open() { "open" } else { "closed" },
            "priority": record.priority,
            "issue_type": "task",
            "created_at": CREATED,
            "updated_at": CREATED,
            "dependencies": record.blockers().iter().map(link).collect::<Vec<_>>(),
        });
        writeln!(lines, "{issue}")?;
    }
    sandbox.write("issues.jsonl", lines)?;
    sandbox.run(["migrate", "from-go", "--input", "../issues.jsonl"]).map(drop)
}
