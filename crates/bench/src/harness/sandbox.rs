//! A folder and an environment of its own for each program, and whole-process timing in it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use super::{Expect, Probe, Sample};

/// Runs one program in `work/`, with `home/` as its home and no variable inherited but `PATH`.
#[derive(Clone)]
pub struct Sandbox {
    folder: PathBuf,
    program: PathBuf,
    variables: Vec<(&'static str, String)>,
}

impl Sandbox {
    /// Returns a sandbox that keeps what the folder holds.
    pub fn at(folder: PathBuf, program: PathBuf) -> Self {
        Self { folder, program, variables: Vec::new() }
    }

    /// Empties the sandbox, leaving a new git repository, which also ends any program's walk up
    /// the folders in search of its project.
    pub fn emptied(self) -> Result<Self> {
        if self.folder.exists() {
            fs::remove_dir_all(&self.folder)?;
        }
        fs::create_dir_all(self.path("home"))?;
        fs::create_dir_all(self.path("work"))?;
        self.with_program("git").run(["init", "--quiet"])?;
        Ok(self)
    }

    pub fn with_program(&self, program: impl Into<PathBuf>) -> Self {
        Self { program: program.into(), ..self.clone() }
    }

    pub fn with_variable(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    pub fn program(&self) -> &Path {
        &self.program
    }

    pub fn path(&self, below: &str) -> PathBuf {
        self.folder.join(below)
    }

    /// Writes a file, making its folders.
    pub fn write(&self, below: &str, content: impl AsRef<[u8]>) -> Result<()> {
        let path = self.path(below);
        path.parent().map(fs::create_dir_all).transpose()?;
        fs::write(&path, content).with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn command(&self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Command {
        let mut command = Command::new(&self.program);
        command.args(arguments).current_dir(self.path("work")).env_clear();
        command.env("HOME", self.path("home")).envs(env::var_os("PATH").map(|path| ("PATH", path)));
        command.envs(self.variables.iter().cloned());
        command
    }

    /// Runs the program, and returns its output if it exits 0.
    pub fn run(&self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<String> {
        Ok(time(&mut self.command(arguments))?.1)
    }

    /// Returns a probe that runs the program once a call, with the arguments made for that call.
    pub fn probe<A: IntoIterator<Item: AsRef<OsStr>>>(
        &self,
        mut arguments: impl FnMut() -> A + 'static,
        expect: Expect,
    ) -> Probe {
        let sandbox = self.clone();
        Box::new(move || {
            let (sample, output) = time(&mut sandbox.command(arguments()))?;
            expect.check(&output)?;
            Ok(sample)
        })
    }
}

/// Runs a command to its end, and returns its cost, with its children's, and its output.
pub(super) fn time(command: &mut Command) -> Result<(Sample, String)> {
    let (before, start) = (cpu_of_children()?, Instant::now());
    let output = command.output();
    let (wall, cpu) = (start.elapsed(), cpu_of_children()?.saturating_sub(before));
    let output = output.with_context(|| format!("cannot run {command:?}"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} ended with {}: {complaint}", output.status);
    Ok((Sample { cpu, wall, bytes: output.stdout.len() }, String::from_utf8(output.stdout)?))
}

/// Returns the CPU time of all children that have been waited for.
fn cpu_of_children() -> Result<Duration> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    let micros = (usage.user_time() + usage.system_time()).num_microseconds();
    Ok(Duration::from_micros(micros.try_into()?))
}
