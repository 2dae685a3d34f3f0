//! What a crew has here, and what it still needs.

use std::collections::BTreeSet;

use serde::Serialize;
use warrant_document::quote;

use crate::tools::Effect;
use crate::{Crew, Error, Result, Runtime};

/// What one agent will use. Its tools are known once it has been probed.
#[derive(Clone, Debug, Serialize)]
pub struct Overview {
    pub name: String,
    pub source: String,
    pub models: Vec<String>,
    pub reads: Vec<String>,
    pub writes: Vec<String>,
}

/// What keeps a crew from running, and what it will do without.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Needs {
    pub missing: Vec<Need>,
    pub warnings: Vec<Need>,
    #[serde(skip)]
    pub(crate) about: (String, String),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Need {
    pub agent: String,
    #[serde(skip)]
    pub source: String,
    pub message: String,
    /// What to do. If it starts with `--`, it is options for `agent run` or `agent grant`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub fix: String,
}

impl Needs {
    pub(crate) fn lacks(&mut self, error: Error) {
        let need = self.need(error);
        self.missing.extend((!self.missing.contains(&need)).then_some(need));
    }

    pub(crate) fn warn(&mut self, message: String) {
        let need = self.need(Error::new(message, ""));
        self.warnings.extend((!self.warnings.contains(&need)).then_some(need));
    }

    /// Notes a refusal that is about one part of a definition.
    pub(crate) fn expect<T>(&mut self, part: &str, outcome: Result<T>) -> Option<T> {
        outcome.map_err(|error| self.lacks(within(part, error))).ok()
    }

    fn need(&self, error: Error) -> Need {
        let (agent, source) = self.about.clone();
        Need { agent, source, message: error.message, fix: error.hint }
    }
}

pub(crate) fn within(part: &str, error: Error) -> Error {
    Error { message: format!("{part}: {}", error.message), ..error }
}

impl Crew {
    pub fn name(&self) -> &str {
        &self.agents[0].name
    }

    pub fn overview(&self) -> Vec<Overview> {
        let of = |agent: &crate::crew::Agent| {
            let tools = |reads: bool| {
                let all = agent
                    .toolbox
                    .get()
                    .into_iter()
                    .flatten()
                    .filter(|tool| (tool.effect == Effect::Reads) == reads);
                all.map(|tool| tool.spec.name.clone()).collect()
            };
            let models = agent.routes.iter().map(|route| route.name.clone()).collect();
            Overview {
                name: agent.name.clone(),
                source: agent.source.clone(),
                models,
                reads: tools(true),
                writes: tools(false),
            }
        };
        self.agents.iter().map(of).collect()
    }

    /// Returns the command that would give each agent the grants that it lacks.
    pub fn grant_lines(&self, runtime: &Runtime) -> Vec<String> {
        let line = |agent: &crate::crew::Agent| {
            let own = self
                .needs
                .missing
                .iter()
                .filter(|need| need.source == agent.source && need.fix.starts_with("--"));
            let options =
                Vec::from_iter(own.map(|need| need.fix.as_str()).collect::<BTreeSet<_>>());
            Some(format!(
                "{} {}",
                runtime.grant_command(&agent.source).filter(|_| !options.is_empty())?,
                options.join(" ")
            ))
        };
        self.agents.iter().filter_map(line).collect()
    }

    /// Refuses a crew that lacks anything, naming all of it.
    pub fn expect_ready(&self, runtime: &Runtime) -> Result<()> {
        let Some(first) = self.needs.missing.first() else { return Ok(()) };
        let said = |need: &Need| match self.agents.len() {
            1 => need.message.clone(),
            _ => format!("{}: {}", need.agent, need.message),
        };
        let all: Vec<_> = self.needs.missing.iter().map(said).collect();
        let mut fixes: Vec<_> = self.needs.missing.iter().map(|need| need.fix.as_str()).collect();
        fixes.retain({
            let mut seen = BTreeSet::from([""]);
            move |fix| seen.insert(*fix)
        });
        let (options, others): (Vec<_>, Vec<_>) =
            fixes.into_iter().partition(|fix| fix.starts_with("--"));
        let mut options =
            runtime.with_advice(Error::new("", options.join(" ")), &first.source).hint;
        if self.agents.len() > 1
            && let Some((once, _)) = options.split_once("`, or ")
        {
            options = format!("{once}`; `warrant agent check` shows how to grant that for good");
        }
        let hints: Vec<_> =
            others.into_iter().chain([&*options]).filter(|hint| !hint.is_empty()).collect();
        let hint = if hints.is_empty() { "mend the definition".into() } else { hints.join("; ") };
        let event =
            || serde_json::json!({"event": "refused", "agent": self.name(), "reasons": all});
        runtime.attest(self.care, None, event)?;
        Err(Error::new(format!("{} cannot run here: {}", quote(self.name()), all.join("; ")), hint))
    }
}
