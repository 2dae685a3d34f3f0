//! Peak memory of one run.
//!
//! `getrusage` gives only the largest of all children so far, and a child starts with its parent's
//! peak. So a new copy of this program runs the command as its only child, and reports.

use std::env;
use std::ffi::OsStr;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use nix::sys::resource::{UsageWho, getrusage};

use super::{Expect, Sample, Sandbox, sandbox};

const FLAG: &str = "--report-peak";

/// Runs the sandbox's program, and returns its cost and its peak resident memory in KiB.
pub fn run(sandbox: &Sandbox, arguments: &[String], expect: &Expect) -> Result<(Sample, u64)> {
    let (sample, peak, output) = output(sandbox, arguments)?;
    expect.check(&output)?;
    Ok((sample, peak))
}

/// Like [`run`], and returns the output for the caller to check.
pub fn output(sandbox: &Sandbox, arguments: &[String]) -> Result<(Sample, u64, String)> {
    let lead = [OsStr::new(FLAG), sandbox.program().as_os_str()];
    let arguments = lead.into_iter().chain(arguments.iter().map(OsStr::new));
    let report = sandbox.with_program(env::current_exe()?).run(arguments)?;
    let (cpu, wall, peak, output): (Duration, Duration, u64, String) =
        serde_json::from_str(&report)?;
    Ok((Sample { cpu, wall, bytes: output.len() }, peak, output))
}

/// Does the copy's part, if this process is one.
pub fn report_if_asked() -> Option<Result<()>> {
    let mut arguments = env::args_os().skip(1);
    arguments.next().filter(|first| first == FLAG)?;
    Some(report(Command::new(arguments.next()?).args(arguments)))
}

fn report(command: &mut Command) -> Result<()> {
    let (sample, output) = sandbox::time(command)?;
    let peak = getrusage(UsageWho::RUSAGE_CHILDREN)?.max_rss();
    println!("{}", serde_json::to_string(&(sample.cpu, sample.wall, peak, output))?);
    Ok(())
}
