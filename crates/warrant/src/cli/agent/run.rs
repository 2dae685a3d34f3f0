//! `agent run` and `agent resume`.

use std::cell::RefCell;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use clap::Args;
use futures_util::{StreamExt, stream};
use serde_json::json;
use warrant_aaif::Kind;
use warrant_core::{Error, Result, text};
use warrant_runtime::{
    Arrival, Crew, Event, Journal, Options, Origin, Report, Runtime, Start, Status,
};
use warrant_work::refusal;

use super::{File, bytes};
use crate::cli::Global;
use crate::cli::operator::{RunOptions, Site};
use crate::render::runs::{Stopped, warnings};
use crate::render::{Render, style};
use crate::terminal;

#[derive(Args)]
#[command(after_help = "Examples:
  warrant agent run notes.json --input \"Summarise the last release\"
  git diff | warrant agent run reviewer --allow-secret GITHUB_TOKEN@api.github.com
  warrant agent run triage --inputs tickets.jsonl --jobs 50

The answer goes to stdout. The exit status is 0 only if the run completed.")]
pub struct RunArgs {
    /// A definition, or the name or id of one in agents/
    #[arg(value_name = "FILE")]
    agent: PathBuf,
    /// Text or JSON; `-` is standard input [default: standard input, unless it is a terminal]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    input: Option<String>,
    /// Start a run for each line of this file, and print a line of JSON for each, in order
    #[arg(long, value_name = "FILE", conflicts_with_all = ["input", "after", "stream"])]
    inputs: Option<PathBuf>,
    /// How many of those runs go on at once
    #[arg(long, short, value_name = "N", default_value = "8", requires = "inputs", value_parser = clap::value_parser!(u16).range(1..=10_000))]
    jobs: u16,
    /// Go on with the conversation of a completed run
    #[arg(long, value_name = "RUN")]
    after: Option<String>,
    #[command(flatten)]
    manner: Manner,
    #[command(flatten)]
    options: RunOptions,
}

#[derive(Args)]
pub struct ResumeArgs {
    /// The start of a run's id, or the file of an AAIF Agent State
    run: PathBuf,
    /// Give the result of a tool that is not bound; CALL is its step or its name
    #[arg(long, num_args = 2, value_names = ["CALL", "TEXT"], allow_hyphen_values = true)]
    result: Vec<String>,
    /// For a file: the definition that it ran on [default: the one with its id in agents/]
    #[arg(long, value_name = "FILE")]
    agent: Option<PathBuf>,
    /// For a file that has no migration token: you vouch for it, and that the run has stopped where it came from
    #[arg(long)]
    no_token: bool,
    #[command(flatten)]
    manner: Manner,
    #[command(flatten)]
    options: RunOptions,
}

#[derive(Args, Clone, Copy)]
struct Manner {
    /// Print the answer as it is written, also into a pipe
    #[arg(long)]
    stream: bool,
    /// At a gate, wait for the human's answer and go on
    #[arg(long)]
    wait: bool,
    /// Leave it to `warrant serve --agents`, and return at once
    #[arg(long, conflicts_with_all = ["stream", "wait"])]
    detach: bool,
}

impl Manner {
    fn origin(self, runtime: &Runtime, crew: Option<&Crew>) -> Origin {
        let queue = crew.filter(|_| self.detach).map(|crew| crew.queue().into());
        Origin {
            queue,
            traceparent: runtime.machine.variables.get("TRACEPARENT").cloned(),
            ..Origin::default()
        }
    }
}

/// What has been streamed since the last aside.
type Shown = Rc<RefCell<String>>;

impl Site {
    /// Shows a run's progress on stderr, and its text on stdout.
    fn watched(&mut self, is_quiet: bool) -> Shown {
        let shown = Shown::default();
        let line = shown.clone();
        let dim = |said: String| {
            terminal::say(|out| out.line(out.paint(style::DIM, text::line(&said, 1000))));
        };
        self.runtime.observer = Box::new(move |event| match event {
            Event::Text(piece) => {
                line.borrow_mut().push_str(piece);
                _ = terminal::words(piece);
            }
            Event::Aside => {
                _ = line
                    .take()
                    .chars()
                    .last()
                    .filter(|&last| last != '\n')
                    .map(|_| terminal::data("\n"));
            }
            _ if is_quiet => {}
            Event::Started { run, agent } => dim(format!("run {run} of {agent}")),
            Event::Calling { agent, tool } => dim(format!("{agent} calls {tool}")),
            Event::Notice(said) => dim(said.into()),
        });
        shown
    }
}

impl RunArgs {
    pub fn run(self, global: &Global) -> Result<bool> {
        let mut site = global.site()?;
        let options = self.options.apply(&mut site, global)?;
        let shown = site.watched(global.json || self.inputs.is_some());
        let runtime = &site.runtime;
        site.enter(async {
            let bundle = runtime
                .library
                .open(runtime, &self.agent, &options.grant)
                .await
                .map_err(refusal)?;
            let crew = runtime.prepare(bundle, options).map_err(refusal)?;
            crew.expect_ready(runtime).map_err(refusal)?;
            (!global.json).then(|| terminal::say(|out| warnings(out, &crew.needs)));
            if let Some(file) = &self.inputs {
                return batch(
                    runtime,
                    &crew,
                    &text_of(&global.located(file))?,
                    self.jobs,
                    self.manner,
                )
                .await;
            }
            let input = match self.input.as_deref() {
                None if io::stdin().is_terminal() => String::new(),
                None | Some("-") => text_of(Path::new("-"))?.trim_end().into(),
                Some(text) => text.into(),
            };
            let after =
                self.after.map(|run| runtime.runs.read(&run)).transpose().map_err(refusal)?;
            let journal = runtime
                .begin(
                    &crew,
                    Start {
                        input: crew.input_of(&input),
                        after,
                        origin: self.manner.origin(runtime, Some(&crew)),
                        ..Start::default()
                    },
                )
                .map_err(refusal)?;
            conclude(
                &self.manner.drive(runtime, &crew, journal, !global.json).await?,
                &shown,
                global,
            )
        })
    }
}

fn text_of(path: &Path) -> Result<String> {
    let refuse = |why: &str| {
        Error::refused(format!("cannot read the input: {why}"), "give text of at most 16 MiB")
    };
    let text = warrant_document::decode(&bytes(path)?).map_err(|fault| refuse(&fault.message))?;
    Ok(text.replace("\r\n", "\n"))
}

async fn batch(
    runtime: &Runtime,
    crew: &Crew,
    lines: &str,
    jobs: u16,
    manner: Manner,
) -> Result<bool> {
    let mut inputs = Vec::new();
    for (line, number) in lines.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
        let input =
            serde_json::from_str::<String>(line).map_or_else(|_| crew.input_of(line), Into::into);
        if line.trim_start().starts_with('{')
            && let Err(error) = serde_json::from_str::<serde_json::Value>(line)
        {
            let message = format!("line {number}: column {}: it is not JSON", error.column());
            return Err(Error::refused(
                message,
                "give each input one line; put text that starts with `{` in quotes",
            ));
        }
        inputs.push((
            number,
            runtime
                .admit(crew, input)
                .map_err(|error| refusal(error).within(format_args!("line {number}")))?,
        ));
    }
    let one = async |(index, (line, input))| {
        let skipped = runtime
            .budget
            .exhausted()
            .or(runtime.interrupt.is_cancelled().then(|| "it was interrupted".into()));
        let run = async {
            skipped.map_or(Ok(()), |why| Err(Error::refused(why, "")))?;
            let journal = runtime
                .begin(
                    crew,
                    Start { input, origin: manner.origin(runtime, Some(crew)), ..Start::default() },
                )
                .map_err(refusal)?;
            manner.drive(runtime, crew, journal, false).await
        };
        let mut reply = Box::pin(run).await.map_or_else(
            |error| json!({"status": "not_started", "error": {"message": error.to_string()}}),
            |report| json!(report),
        );
        reply["line"] = json!(line);
        (index, reply)
    };
    let mut replies =
        stream::iter(inputs.into_iter().enumerate()).map(one).buffer_unordered(jobs.into());
    let (mut early, mut next, mut all_well) = (std::collections::BTreeMap::new(), 0, true);
    while let Some((index, reply)) = replies.next().await {
        all_well &= reply["status"] == "completed" || reply["status"] == "queued";
        early.insert(index, format!("{reply}\n"));
        while let Some(line) = early.remove(&next) {
            terminal::data(&line)?;
            next += 1;
        }
    }
    Ok(all_well)
}

impl Manner {
    async fn drive(
        self,
        runtime: &Runtime,
        crew: &Crew,
        mut journal: Journal,
        may_stream: bool,
    ) -> Result<Report> {
        if self.detach {
            return runtime.enqueue(&mut journal).await.map(|()| journal.report()).map_err(refusal);
        }
        let streams =
            may_stream && (self.stream || crew.streams().unwrap_or(io::stdout().is_terminal()));
        loop {
            let report = runtime.drive(crew, &journal, streams).await.map_err(refusal)?;
            drop(journal);
            if !self.wait || report.status != Status::AwaitingApproval {
                return Ok(report);
            }
            terminal::say(|out| Stopped { report: &report, waits: true }.render(out));
            while runtime.is_unanswered(&report).await {
                if runtime
                    .interrupt
                    .run_until_cancelled(tokio::time::sleep(Duration::from_millis(500)))
                    .await
                    .is_none()
                {
                    return Ok(report);
                }
            }
            journal = runtime.runs.hold(&report.id).map_err(refusal)?;
            if journal.report().status.is_final() || journal.report().transfer.is_some() {
                return Ok(journal.report());
            }
            runtime.reopen(&mut journal, Options::default(), &[]).map_err(refusal)?;
        }
    }
}

fn conclude(report: &Report, shown: &Shown, global: &Global) -> Result<bool> {
    if global.json {
        terminal::data(&format!("{}\n", json!(report)))?;
    } else {
        let shown = shown.take();
        let answer = report
            .output
            .as_ref()
            .map(|output| output.as_str().map_or_else(|| format!("{output:#}"), Into::into));
        let rest = answer.filter(|_| shown.is_empty()).unwrap_or_default();
        let is_open = (shown + &rest).chars().last().is_some_and(|last| last != '\n');
        terminal::words(&(rest + if is_open { "\n" } else { "" }))?;
        terminal::say(|out| Stopped { report, waits: false }.render(out));
    }
    Ok(matches!(report.status, Status::Completed | Status::Queued))
}

impl ResumeArgs {
    pub fn run(self, global: &Global) -> Result<bool> {
        let (mut site, name) = (global.site()?, self.run.to_string_lossy());
        let is_state = global.located(&self.run).is_file() || name == "-";
        let mut options = self.options;
        if !is_state {
            site = global.site_of_run(&name)?.0;
            options = options.after(&site.runtime.runs.read(&name).map_err(refusal)?.options());
        }
        let options = options.apply(&mut site, global)?;
        let (shown, runtime) = (site.watched(global.json), &site.runtime);
        site.enter(async {
            let mut id = name.to_string();
            if is_state {
                let state = File { path: self.run.clone() }.valid(global)?;
                if state.kind != Kind::AgentState {
                    return Err(Error::refused(
                        format!("{name} is no agent state"),
                        "start an agent with `warrant agent run`",
                    ));
                }
                let open = async |own: &str| {
                    let file = self
                        .agent
                        .as_ref()
                        .map_or_else(|| runtime.library.find(own).map(|found| &found.file), Ok)?;
                    runtime.library.open(runtime, file, &options.grant).await
                };
                let arrival = Arrival {
                    options: options.clone(),
                    origin: self.manner.origin(runtime, None),
                    is_queued: self.manner.detach,
                    is_vouched_for: self.no_token,
                };
                id = Box::pin(runtime.restore(&state.value, open, arrival))
                    .await
                    .map_err(refusal)?;
                if self.manner.detach && self.result.is_empty() {
                    return conclude(
                        &runtime.runs.read(&id).map_err(refusal)?.report(),
                        &shown,
                        global,
                    );
                }
            }
            let mut journal = runtime.runs.hold(&id).map_err(refusal)?;
            if journal.report().status == Status::Completed {
                return conclude(&journal.report(), &shown, global);
            }
            let results: Vec<_> = self
                .result
                .chunks_exact(2)
                .map(|pair| (pair[0].clone(), pair[1].clone()))
                .collect();
            let crew = runtime.reopen(&mut journal, options, &results).map_err(refusal)?;
            conclude(
                &self.manner.drive(runtime, &crew, journal, !global.json).await?,
                &shown,
                global,
            )
        })
    }
}
