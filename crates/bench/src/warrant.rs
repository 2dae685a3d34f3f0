//! Warrant's calls, each on the command line and over MCP.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::Options;
use crate::data::ledger::{self, Shape};
use crate::data::records::{CLAIMS, JOBS, LEAF, TOPIC, id};
use crate::data::words;
use crate::harness::mcp::Server;
use crate::harness::{Expect, Probe, Sample, Sandbox, peak};

#[derive(Clone, Copy)]
pub enum Call {
    Brief,
    /// A brief of one intent, which has the same 100 records at any size.
    ScopedBrief,
    Drift,
    ShowJob,
    ShowClaim,
    Next,
    SearchRare,
    SearchCommon,
    SearchPair,
    /// Adds a job, outside the scoped brief's intent.
    Write,
}

/// One call, spelled both ways.
struct Request {
    command: Vec<String>,
    tool: &'static str,
    arguments: Value,
    expect: Expect,
}

impl Call {
    fn request(self) -> Request {
        let request = |command: &[&str], tool, arguments, expect| {
            let command = command.iter().map(ToString::to_string).collect();
            Request { command, tool, arguments, expect }
        };
        let about = |tool, place, expect: &str| {
            let id = id(LEAF * TOPIC + place);
            request(&[tool, &id], tool, json!({"id": id}), Expect::text(expect))
        };
        let search = |words: &[String]| {
            let text = words.join(" ");
            let expect = Expect::text(&words[0]).but_not(&["No record has all"]);
            request(&["search", &text], "search", json!({"text": text}), expect)
        };
        match self {
            Self::Brief => request(&["brief"], "brief", json!({}), Expect::text("[ready]")),
            Self::ScopedBrief => about("brief", 0, "[ready]"),
            Self::Drift => request(
                &["drift"],
                "show",
                json!({"view": "drift"}),
                Expect::text("warrant drift ack"),
            ),
            Self::ShowJob => about("show", JOBS.end - 1, &id(LEAF * TOPIC)),
            Self::ShowClaim => about("show", CLAIMS.end - 1, &id(LEAF * TOPIC)),
            Self::Next => request(&["next"], "next", json!({}), Expect::text("[ready]")),
            Self::SearchRare => search(&[words::rare()]),
            Self::SearchCommon => search(&[words::common()]),
            Self::SearchPair => search(&words::pair()),
            Self::Write => {
                let ((title, detail), intent) = (words::fresh(), id((LEAF + 1) * TOPIC));
                let command =
                    ["job", "add", &title, "--detail", &detail, "--for", &intent, "--json"];
                let job =
                    json!({"kind": "job", "title": title, "detail": detail, "intent": intent});
                let expect =
                    Expect::text("ready").but_not(&["nothing to change", "\"written\":false"]);
                request(&command, "record", json!({"records": [job]}), expect)
            }
        }
    }
}

/// A seeded workspace, and the binary to run in it.
pub struct Workspace(pub Sandbox);

impl Workspace {
    /// Returns a workspace as it was seeded, with no index.
    pub fn cold(options: &Options, size: usize, shape: Shape) -> Result<Self> {
        let folder = options.scratch.join(format!("warrant-{size}-{shape:?}").to_lowercase());
        let sandbox = Sandbox::at(folder, options.warrant.clone());
        ledger::seed(&sandbox, size, shape)?;
        Ok(Self(sandbox))
    }

    /// Returns a workspace whose indexes are built, and whose ledger Warrant finds sound.
    pub fn warm(options: &Options, size: usize) -> Result<Self> {
        let workspace = Self::cold(options, size, Shape::Single)?;
        workspace.process(Call::SearchRare)()?;
        let brief: Value = serde_json::from_str(&workspace.0.run(["brief", "--json"])?)?;
        ensure!(brief["alerts"].is_null(), "the seeded ledger is unsound: {}", brief["alerts"]);
        Ok(workspace)
    }

    pub fn process(&self, call: Call) -> Probe {
        self.0.probe(move || call.request().command, call.request().expect)
    }

    pub fn mcp(&self, call: Call) -> Result<Probe> {
        let Request { tool, expect, .. } = call.request();
        self.server().tool_probe(tool, move || call.request().arguments, expect)
    }

    pub fn server(&self) -> Server {
        Server::new(self.0.clone(), &["mcp"])
    }

    /// Deletes the index, and returns the cost of a call and its peak memory in KiB.
    pub fn rebuild(&self, call: Call) -> Result<(Sample, u64)> {
        ledger::remove_index(&self.0)?;
        let Request { command, expect, .. } = call.request();
        peak::run(&self.0, &command, &expect)
    }
}
