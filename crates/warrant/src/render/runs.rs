//! Agents' runs, what agents need and are granted, and what `work` did.

use serde::Serialize;
use serde_json::Value;
use warrant_core::ops::gate_line;
use warrant_core::text::{self, count, line};
use warrant_runtime::{Course, Grants, Listed, Needs, Overview, Report, Spent, Status, WaitKind};
use warrant_work::{Handled, Outcome, Progress, Worked};

use super::{Render, Text, style};

fn spent(spent: &Spent) -> String {
    let cost = spent.usd.map(|usd| format!(", ${usd:.4}")).unwrap_or_default();
    format!("{} tokens in, {} out{cost}", spent.input_tokens, spent.output_tokens)
}

pub(super) fn total(all: &Spent) -> String {
    format!(
        "{}, {}",
        count(usize::try_from(all.model_calls).unwrap_or(usize::MAX), "model call"),
        spent(all)
    )
}

fn short(value: &Value, bytes: usize) -> String {
    line(&value.as_str().map_or_else(|| value.to_string(), Into::into), bytes)
}

fn status(out: &Text, status: Status) -> String {
    let style = match status {
        Status::Completed => style::GOOD,
        Status::Failed => style::BAD,
        Status::Running | Status::Queued | Status::Cancelled | Status::Moved => style::PLAIN,
        _ => style::WARY,
    };
    out.paint(style, format_args!("[{status}]"))
}

/// How a run stopped, and what to do next.
pub struct Stopped<'a> {
    pub report: &'a Report,
    /// Whether this process goes on by itself.
    pub waits: bool,
}

impl Render for Stopped<'_> {
    fn render(&self, out: &mut Text) {
        let (report, name) = (self.report, self.report.name());
        out.line(format_args!(
            "run {name} {} {}",
            status(out, report.status),
            out.paint(style::DIM, total(&report.spent))
        ));
        report.error.iter().for_each(|error| {
            out.line(format_args!(
                "{} {}",
                out.paint(style::BAD, "error:"),
                line(&error.message, 2000)
            ));
        });
        for wait in &report.waits {
            out.line(format_args!(
                "  {} {} {}",
                wait.call,
                line(&wait.tool, 80),
                short(&wait.arguments, 400)
            ));
            let until =
                wait.until.map(|until| format!(", by {}", text::minute(until))).unwrap_or_default();
            out.line(match (wait.kind, &wait.request) {
                (WaitKind::Result, _) => format!("    └ is not bound; give its result with `warrant agent resume {name} --result {} TEXT`", wait.call),
                (_, None) => "    └ was sent, and its outcome is unknown; run `warrant init` here, so that a human can be asked".into(),
                (WaitKind::Approval, Some(request)) => format!("    └ has not been sent; {}{until}", gate_line(request)),
                (WaitKind::Outcome, Some(request)) => {
                    format!("    └ was sent, and its outcome is unknown; {}", gate_line(&format!("{request} --option happened|retry")))
                }
            });
        }
        match (&report.transfer, report.status) {
            (Some(to), Status::Migrating) => out.line(format_args!(
                "  {} can take it until {}, as the transfer {}\n    └ it goes on here only after `warrant agent settle {name}`",
                line(&to.peer, 60), text::minute(to.expires), to.id
            )),
            (Some(to), _) => out.line(format_args!("  it goes on at {}", line(&to.peer, 60))),
            (_, Status::Queued) => out.line("  `warrant serve --agents` runs it"),
            _ => {}
        }
        let advice = report
            .error
            .as_ref()
            .map(|error| line(&error.hint, 1000))
            .filter(|hint| !hint.is_empty());
        let can_go_on = report.status != Status::Failed
            || report.error.as_ref().is_some_and(warrant_runtime::Failure::is_outage);
        let is_idle = !(self.waits
            || report.status.is_final()
            || matches!(
                report.status,
                Status::Running | Status::Queued | Status::Migrating | Status::AwaitingToolResult
            ));
        let resume = (can_go_on && is_idle)
            .then(|| format!("`warrant agent resume {name}` goes on from there"));
        advice
            .into_iter()
            .chain(resume)
            .for_each(|hint| out.line(format_args!("{} {hint}", out.paint(style::BOLD, "hint:"))));
    }
}

#[derive(Serialize)]
#[serde(transparent)]
pub struct Listing {
    pub runs: Vec<Report>,
    #[serde(skip)]
    pub omitted: usize,
}

impl Render for Listing {
    fn render(&self, out: &mut Text) {
        for run in &self.runs {
            let work =
                run.work.as_ref().map(|work| format!(" on {}", line(work, 60))).unwrap_or_default();
            let facts = out.paint(
                style::DIM,
                format_args!("{}; {}", text::minute(run.started), total(&run.spent)),
            );
            out.line(format_args!(
                "{} {} {}{work}  {facts}",
                run.name(),
                status(out, run.status),
                line(&run.agent, 60)
            ));
        }
        match (self.runs.len(), self.omitted) {
            (0, 0) => out.line("No agent has run here. `warrant agent run FILE` starts one."),
            (_, 0) => {}
            (_, more) => out.line(format_args!("+{more} more; raise --limit")),
        }
    }
}

impl Render for Course {
    fn render(&self, out: &mut Text) {
        out.line(format_args!(
            "{}, {}",
            out.paint(style::BOLD, line(&self.report.agent, 80)),
            text::minute(self.report.started)
        ));
        out.line(format_args!("input: {}", short(&self.input, 200)));
        for step in &self.steps {
            let whose = if step.agent == self.report.agent {
                String::new()
            } else {
                format!("{}: ", line(&step.agent, 40))
            };
            let arguments = if step.arguments.is_null() {
                String::new()
            } else {
                format!(" {}", short(&step.arguments, 100))
            };
            let cost =
                step.spent.iter().map(|own| format!("{}, {}", line(&own.model, 80), spent(own)));
            let facts: Vec<_> = cost
                .chain([step.millis.map_or("no known end".into(), |millis| format!("{millis} ms"))])
                .collect();
            out.line(format_args!(
                "{} {whose}{}{arguments}  {}",
                line(&step.key, 200),
                line(&step.what, 80),
                out.paint(style::DIM, facts.join(", "))
            ));
            let said = step
                .outcome
                .as_ref()
                .and_then(|outcome| outcome.get("text").unwrap_or(outcome).as_str());
            let said = step
                .undone
                .as_ref()
                .map(|why| format!("no effect: {why}"))
                .or(said.map(Into::into));
            said.iter().for_each(|said| out.line(format_args!("  └ {}", line(said, 160))));
        }
        Stopped { report: &self.report, waits: false }.render(out);
    }
}

pub fn warnings(out: &mut Text, needs: &Needs) {
    for need in &needs.warnings {
        out.line(format_args!(
            "{} {}: {}",
            out.paint(style::WARY, "warning:"),
            line(&need.agent, 60),
            line(&need.message, 600)
        ));
    }
}

#[derive(Serialize)]
pub struct Readiness {
    pub ready: bool,
    pub agents: Vec<Overview>,
    #[serde(flatten)]
    pub needs: Needs,
    /// The commands that would grant what is missing.
    pub grants: Vec<String>,
}

impl Render for Readiness {
    fn render(&self, out: &mut Text) {
        for agent in &self.agents {
            out.line(out.paint(style::BOLD, line(&agent.name, 80)));
            for (label, names) in [
                ("models", &agent.models),
                ("reads with", &agent.reads),
                ("writes with", &agent.writes),
            ] {
                (!names.is_empty())
                    .then(|| out.line(format_args!("  {label} {}", line(&names.join(", "), 600))));
            }
            for need in self.needs.missing.iter().filter(|need| need.source == agent.source) {
                out.line(format_args!(
                    "  {} {}",
                    out.paint(style::BAD, "missing:"),
                    line(&need.message, 1000)
                ));
                (!need.fix.is_empty())
                    .then(|| out.line(format_args!("    └ {}", line(&need.fix, 600))));
            }
            for need in self.needs.warnings.iter().filter(|need| need.source == agent.source) {
                out.line(format_args!(
                    "  {} {}",
                    out.paint(style::WARY, "warning:"),
                    line(&need.message, 600)
                ));
            }
        }
        if !self.grants.is_empty() {
            out.heading("If you trust it, grant that for good");
            self.grants
                .iter()
                .for_each(|command| out.line(format_args!("  {}", text::escape(command))));
        }
        out.line(if self.ready { "It is ready to run." } else { "\nIt cannot run yet." });
    }
}

impl Render for Vec<Listed> {
    fn render(&self, out: &mut Text) {
        for agent in self {
            let skills = if agent.skills.is_empty() {
                String::new()
            } else {
                format!("; skills: {}", agent.skills.join(", "))
            };
            let file = agent.file.file_name().unwrap_or_default().display();
            out.line(format_args!(
                "{}  {}",
                out.paint(style::BOLD, line(&agent.name, 80)),
                out.paint(style::DIM, line(&format!("{file}{skills}"), 300))
            ));
            out.line(format_args!("  {}", line(&agent.goal, 140)));
        }
        self.is_empty().then(|| {
            out.line(
                "There is no agent in agents/. `warrant agent new NAME` prints one to start from.",
            );
        });
    }
}

impl Render for Grants {
    fn render(&self, out: &mut Text) {
        for (path, grant) in &self.0 {
            out.line(out.paint(style::BOLD, line(&path.to_string_lossy(), 400)));
            grant
                .options()
                .iter()
                .for_each(|option| out.line(format_args!("  {}", line(option, 2000))));
        }
        self.0.is_empty().then(|| out.line("Nothing is granted."));
    }
}

fn handled(out: &Text, job: &Handled) -> String {
    let style = match job.outcome {
        Outcome::Done | Outcome::Planned => style::GOOD,
        Outcome::Waiting | Outcome::Paused | Outcome::Budget => style::WARY,
        _ => style::BAD,
    };
    format!(
        "{} {} {}\n  └ {}",
        job.id,
        out.paint(style, format_args!("[{}]", job.outcome)),
        line(&job.title, 140),
        line(&job.why, 1500)
    )
}

impl Render for Progress<'_> {
    fn render(&self, out: &mut Text) {
        let said = match self {
            Self::Began(job) => {
                let run = job.run.as_ref().map(|run| format!(", run {run:.8}")).unwrap_or_default();
                format!(
                    "{} goes to {} (attempt {}{run}): {}",
                    job.id, job.worker, job.attempts, job.title
                )
            }
            Self::Warning(said) => format!("warning: {said}"),
            Self::Failed { job, why } => {
                format!("{} attempt {} failed: {why}", job.id, job.attempts)
            }
            Self::Ended(job) => format!("{} ended: {}", job.id, job.outcome),
        };
        out.line(out.paint(style::DIM, line(&said, 600)));
    }
}

impl Render for Worked {
    fn render(&self, out: &mut Text) {
        self.jobs.iter().for_each(|job| out.line(handled(out, job)));
        self.intents.iter().for_each(|intent| out.line(out.summary(intent)));
        out.line(format_args!("Stopped, as {}.", line(&self.why, 1000)));
        (self.spent.model_calls > 0).then(|| out.line(out.paint(style::DIM, total(&self.spent))));
    }
}
