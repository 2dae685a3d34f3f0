//! Agno, LangGraph and OpenAI Agents, each with one tool and its own SQLite persistence.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, OpenFlags};

use super::Peer;
use crate::harness::model::{self, Calls, Model};
use crate::harness::{Expect, Sample, Sandbox, Service};

pub struct Framework {
    pub peer: Peer,
    source: &'static str,
    /// A query for all that it saved of one session.
    saved: &'static str,
}

pub const FRAMEWORKS: &[Framework] = &[
    Framework {
        peer: Peer { name: "Agno", program: Some("agno/bin/python") },
        source: include_str!("with_agno.py"),
        saved: "SELECT run_data FROM agno_runs WHERE session_id = ?",
    },
    Framework {
        peer: Peer { name: "LangGraph", program: Some("langgraph/bin/python") },
        source: include_str!("with_langgraph.py"),
        saved: "SELECT value FROM writes WHERE thread_id = ? AND channel = 'messages'",
    },
    Framework {
        peer: Peer { name: "OpenAI Agents", program: Some("openai-agents/bin/python") },
        source: include_str!("with_openai_agents.py"),
        saved: "SELECT message_data FROM agent_messages WHERE session_id = ?",
    },
];

/// A framework's agent, in a process that makes a run whenever it is asked.
pub struct Process {
    framework: &'static Framework,
    sandbox: Sandbox,
    /// `None` if its model is a fake in its own process.
    model: Option<Model>,
    service: Service,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    /// Its CPU time when it last answered.
    spent: Duration,
}

impl Framework {
    pub fn start(&'static self, sandbox: &Sandbox, model: Option<Model>) -> Result<Process> {
        sandbox.write("work/script.py", include_str!("script.py"))?;
        sandbox.write("work/main.py", self.source)?;
        let mut command = sandbox.command(["main.py"]);
        command.args(model.as_ref().map(|model| model.url("/v1")));
        command.envs([("AGNO_TELEMETRY", "false"), ("LANGSMITH_TRACING", "false")]);
        command.stderr(File::create(sandbox.path("agent.log"))?);
        let (service, input, output) = Service::piped(&mut command)?;
        let (sandbox, spent) = (sandbox.clone(), Duration::ZERO);
        Ok(Process { framework: self, sandbox, model, service, input, output, spent })
    }
}

impl Process {
    /// Makes a run in a new session, and returns its cost. The first includes the process's start.
    pub fn run(&mut self, steps: usize) -> Result<Sample> {
        let (name, log) = (self.framework.peer.name, self.sandbox.path("agent.log"));
        self.try_run(steps).with_context(|| format!("{name} failed; see {}", log.display()))
    }

    /// Returns its peak resident memory so far, in KiB.
    pub fn peak(&self) -> Result<u64> {
        self.service.peak()
    }

    fn try_run(&mut self, steps: usize) -> Result<Sample> {
        let (session, start) = (format!("{:016x}", fastrand::u64(..)), Instant::now());
        self.input.write_all(format!("{session} {steps}\n").as_bytes())?;
        let mut line = String::new();
        let bytes = self.output.read_line(&mut line)?;
        let (wall, spent) = (start.elapsed(), self.service.cpu()?);
        let cpu = spent.saturating_sub(std::mem::replace(&mut self.spent, spent));

        let (answer, fake_calls, tool_calls): (String, usize, usize) =
            serde_json::from_str(&line).with_context(|| format!("it printed {line:?}"))?;
        Expect::text(model::answer(steps)).check(&answer)?;
        ensure!(tool_calls == steps, "it called the tool {tool_calls} times in {steps} steps");
        match &self.model {
            Some(model) => model.check(&Calls { model: steps + 1, ..Calls::default() }, 1)?,
            None => ensure!(fake_calls == steps + 1, "it called the model {fake_calls} times"),
        }
        model::check_saved(&self.saved(&session)?, steps)?;
        Ok(Sample { cpu, wall, bytes })
    }

    fn saved(&self, session: &str) -> Result<String> {
        let file = self.sandbox.path("work/state.db");
        let database = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        let mut query = database.prepare(self.framework.saved)?;
        let (mut rows, mut text) = (query.query([session])?, String::new());
        while let Some(row) = rows.next()? {
            text += &String::from_utf8_lossy(row.get_ref(0)?.as_bytes()?);
        }
        Ok(text)
    }
}
