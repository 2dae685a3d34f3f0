//! Warrant's agent with one tool, and its checked runs.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::Options;
use crate::harness::model::{self, Calls, Model};
use crate::harness::{Expect, Sample, Sandbox, peak};

/// The journals, below the sandbox: `XDG_STATE_HOME` is unset.
const RUNS: &str = "home/.local/state/warrant/runs";
const AUDIT: &str = "home/.local/state/warrant/audit";

/// How the tool is called. Warrant takes a POST to change something, and syncs its journal for it.
#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Get,
    Post,
}

pub struct Agent {
    sandbox: Sandbox,
    model: Model,
    method: Method,
    is_observed: bool,
}

/// Returns an empty sandbox for an agent.
pub fn sandbox(options: &Options, name: &str) -> Result<Sandbox> {
    Sandbox::at(options.scratch.join("agents").join(name), options.warrant.clone()).emptied()
}

pub fn journals(sandbox: &Sandbox) -> Result<Vec<PathBuf>> {
    let mut all = Vec::new();
    for folder in fs::read_dir(sandbox.path(RUNS)).context("no journal was written")? {
        for file in fs::read_dir(folder?.path())? {
            all.push(file?.path());
        }
    }
    all.retain(|file| file.extension().is_some_and(|extension| extension == "jsonl"));
    Ok(all)
}

impl Agent {
    pub fn new(sandbox: Sandbox, model: Model, method: Method) -> Result<Self> {
        let settings = format!("[providers.bench]\nbase_url = \"{}\"\n", model.url("/v1"));
        sandbox.write("home/.config/warrant/agents.toml", settings)?;
        let tool = json!({
            "name": "look",
            "description": "Look up an item.",
            "protocol": "http",
            "endpoint": model.url(if method == Method::Get { "/look/{id}" } else { "/look" }),
            "parameters_schema":
                {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]},
        });
        let agent = json!({
            "name": "Clerk",
            "goal": "Look up each item.",
            "model": {"provider": "custom", "provider_id": "bench", "preferred": "scripted"},
            "tools": [tool],
            "orchestration": {"max_iterations": 1000},
        });
        let definition = json!({"sc_standard": "SC-006", "agent_id": "clerk", "agent": agent});
        sandbox.write("work/clerk.json", definition.to_string())?;
        Ok(Self { sandbox, model, method, is_observed: false })
    }

    /// Has its runs audited, and traced to the model's server.
    pub fn observed(self) -> Result<Self> {
        let (file, collector) = ("home/.config/warrant/agents.toml", self.model.url(""));
        let settings = fs::read_to_string(self.sandbox.path(file))?;
        self.sandbox.write(
            file,
            format!("audit = true\n[telemetry]\notlp_endpoint = \"{collector}\"\n{settings}"),
        )?;
        Ok(Self { is_observed: true, ..self })
    }

    /// Makes a run in a new process, and returns its cost and its peak memory in KiB.
    pub fn run(&self, steps: usize) -> Result<(Sample, u64)> {
        let arguments = self.arguments(&["--input", &steps.to_string()]);
        let measured = peak::run(&self.sandbox, &arguments, &Expect::text(model::answer(steps)))?;
        self.check(1, steps)?;
        Ok(measured)
    }

    /// Like [`run`](Self::run), with this many runs at once in one process.
    pub fn run_many(&self, runs: usize, steps: usize) -> Result<(Sample, u64)> {
        self.sandbox.write("work/inputs", format!("\"{steps}\"\n").repeat(runs))?;
        let arguments = self.arguments(&["--inputs", "inputs", "--jobs", &runs.to_string()]);
        let (sample, peak, output) = peak::output(&self.sandbox, &arguments)?;
        let reports = output.lines().filter_map(|line| line.parse::<Value>().ok());
        let right = reports.filter(|report| report["output"] == model::answer(steps)).count();
        ensure!(right == runs, "{right} of {runs} answers are right: {output:.600}");
        self.check(runs, steps)?;
        Ok((sample, peak))
    }

    fn arguments(&self, more: &[&str]) -> Vec<String> {
        let host = self.model.address.to_string();
        let lead = ["agent", "run", "clerk.json", "--allow-host", &host];
        lead.iter().chain(more).map(ToString::to_string).collect()
    }

    /// Checks the calls and the journals of the last process, and removes the journals.
    fn check(&self, runs: usize, steps: usize) -> Result<()> {
        let calls_by = |method| if self.method == method { runs * steps } else { 0 };
        let (gets, posts) = (calls_by(Method::Get), calls_by(Method::Post));
        let spans = if self.is_observed { runs * steps } else { 0 };
        self.model.check(&Calls { model: runs * (steps + 1), gets, posts, spans }, runs)?;
        if self.is_observed {
            let log = fs::read_dir(self.sandbox.path(AUDIT))?
                .next()
                .context("nothing is audited")??
                .path();
            let calls = fs::read_to_string(log.join("log.jsonl"))?.matches("\"tool_call\"").count();
            ensure!(calls == spans, "the audit log has {calls} of {spans} calls");
            fs::remove_dir_all(log)?;
        }
        let journals = journals(&self.sandbox)?;
        ensure!(journals.len() == runs, "{runs} runs left {} journals", journals.len());
        journals.iter().try_for_each(|journal| {
            model::check_saved(&fs::read_to_string(journal)?, steps)?;
            Ok(fs::remove_file(journal)?)
        })
    }
}
