//! A process that outlives a call, and its CPU clock.

use std::io::BufReader;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result};
use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;

/// The longest wait for a process to fall idle.
const PATIENCE: Duration = Duration::from_millis(200);

/// A server or daemon. Dropping it ends it.
pub struct Service(Child);

impl Service {
    pub fn start(command: &mut Command) -> Result<Self> {
        Ok(Self(command.spawn().with_context(|| format!("cannot start {command:?}"))?))
    }

    /// Starts one that is spoken to on stdio.
    pub fn piped(command: &mut Command) -> Result<(Self, ChildStdin, BufReader<ChildStdout>)> {
        let mut service = Self::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()))?;
        let input = service.0.stdin.take().context("no pipe to the server")?;
        let output = service.0.stdout.take().context("no pipe from the server")?;
        Ok((service, input, BufReader::new(output)))
    }

    /// Returns its peak resident memory so far, in KiB.
    pub fn peak(&self) -> Result<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0.id()))?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        Ok(peak.context("the process has ended")?.trim().parse()?)
    }

    /// Returns the CPU time of its threads so far. Processes that it starts are not counted.
    ///
    /// The clock of another process lags by up to a scheduler tick while that process runs, which
    /// is longer than a fast call, so this first waits until no thread is running.
    pub fn cpu(&self) -> Result<Duration> {
        let start = Instant::now();
        while self.is_running()? && start.elapsed() < PATIENCE {
            thread::sleep(Duration::from_micros(100));
        }
        Ok(clock_getcpuclockid(Pid::from_raw(self.0.id().try_into()?))?.now()?.into())
    }

    fn is_running(&self) -> Result<bool> {
        let threads = fs::read_dir(format!("/proc/{}/task", self.0.id()))?.flatten();
        let mut stats =
            threads.filter_map(|each| fs::read_to_string(each.path().join("stat")).ok());
        Ok(stats.any(|stat| stat.rsplit_once(") ").is_some_and(|(_, rest)| rest.starts_with('R'))))
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
