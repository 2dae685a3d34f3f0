//! A PostgreSQL server that one test has to itself, and processes that end with their test.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::from_top;
use crate::sandbox::{Sandbox, succeed};
use crate::scripted::soon;

pub const PASSWORD: &str = "correct-horse-4711";

pub struct Process(pub Child);

impl Process {
    pub fn of(command: &mut Command) -> Self {
        Self(command.stdout(Stdio::null()).spawn().unwrap())
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
    }

    pub fn end(&mut self, signal: Signal) -> bool {
        self.signal(signal);
        self.0.wait().unwrap().success()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

pub struct Database {
    folder: tempfile::TempDir,
    pub port: u16,
    server: Option<Process>,
}

impl Database {
    pub fn new() -> Self {
        let (folder, port) = (
            tempfile::tempdir().unwrap(),
            TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port(),
        );
        std::fs::create_dir(folder.path().join("home")).unwrap();
        let mut database = Self { folder, port, server: None };
        database.start();
        database
    }

    pub fn start(&mut self) {
        let mut server = Command::new(from_top(".ci/postgres"));
        server.arg(self.folder.path().join("home")).args([&self.port.to_string(), PASSWORD]);
        self.server = Some(Process::of(server.stderr(Stdio::null())));
        let is_up = || self.program("pg_isready", "postgres").output().unwrap().status.success();
        assert!((0..5).any(|_| soon(is_up)));
    }

    /// To PostgreSQL, QUIT is as good as a crash.
    pub fn crash(&mut self) {
        self.server.take().map(|mut server| server.end(Signal::QUIT));
    }

    /// Signals the process that takes new connections.
    pub fn signal(&self, signal: Signal) {
        self.server.as_ref().unwrap().signal(signal);
    }

    pub fn url(&self, role: &str, name: &str) -> String {
        format!("postgres://{role}:{PASSWORD}@127.0.0.1:{}/{name}", self.port)
    }

    pub fn program(&self, program: &str, name: &str) -> Command {
        let mut command = Command::new(from_top("target/tools/servers/bin").join(program));
        command.env_clear().args(["--dbname", &self.url("warrant", name)]);
        command
    }

    #[track_caller]
    pub fn sql(&self, name: &str, sql: &str) -> String {
        succeed(self.program("psql", name).args(["-XAt", "--command", sql])).trim().into()
    }

    /// Returns a committed workspace whose silent workers are given up after so many seconds.
    pub fn workspace(&self, timeout: u32) -> Sandbox {
        let sandbox = Sandbox::with(Some(self.url("warrant", "postgres")));
        sandbox.put(
            ".warrant/store.toml",
            sandbox.get(".warrant/store.toml") + &format!("worker_timeout = {timeout}\n"),
        );
        sandbox.commit();
        sandbox
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        self.server.iter().for_each(|server| server.signal(Signal::CONT));
        self.crash();
    }
}
