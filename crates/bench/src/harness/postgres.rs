//! A PostgreSQL server on loopback, with its default settings and fresh data.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Result, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::Sandbox;

pub struct Postgres {
    server: Child,
    pub url: String,
}

impl Postgres {
    /// `warrant` is an empty sandbox of that program, which gets the data and a workspace.
    pub fn start(warrant: &Sandbox) -> Result<Self> {
        let (home, port) =
            (warrant.path("postgres"), TcpListener::bind("127.0.0.1:0")?.local_addr()?.port());
        fs::create_dir(&home)?;
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../.ci/postgres"));
        let server =
            command.arg(home).args([&port.to_string(), "bench"]).stderr(Stdio::null()).spawn()?;
        let postgres =
            Self { server, url: format!("postgres://warrant:bench@127.0.0.1:{port}/postgres") };
        let is_up = |_| {
            thread::sleep(Duration::from_millis(200));
            postgres.named_in(warrant.clone()).run(["init"]).is_ok()
        };
        ensure!((0..100).any(is_up), "PostgreSQL did not start");
        Ok(postgres)
    }

    pub fn named_in(&self, sandbox: Sandbox) -> Sandbox {
        sandbox.with_variable("WARRANT_STORE", &self.url)
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        _ = kill(Pid::from_raw(self.server.id().cast_signed()), Signal::SIGQUIT);
        _ = self.server.wait();
    }
}
