//! What a journal says of its run, for people.

use std::collections::HashMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::{Ending, Fact, Failure, Journal, Spent, Status, Transfer, Wait};

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Run")]
pub struct Report {
    pub id: String,
    pub agent: String,
    pub status: Status,
    /// The job or intent that it works on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work: Option<String>,
    #[schemars(with = "String")]
    pub started: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waits: Vec<Wait>,
    pub spent: Spent,
    /// The trigger or the token that started it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transfer: Option<Transfer>,
}

/// A call of a model, tool or hook.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Step {
    pub key: String,
    pub agent: String,
    /// `model`, `judge`, `embedding`, `hook NAME` or `tool NAME`.
    pub what: String,
    #[schemars(with = "String")]
    pub began: Timestamp,
    /// It is absent while the step has no known end.
    pub millis: Option<i64>,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub arguments: Value,
    /// Whether it is a write to something outside Warrant.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub writes: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Value>,
    /// Why it had no effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undone: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spent: Option<Spent>,
}

/// A run from its input to where it is now.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Course {
    #[serde(flatten)]
    pub report: Report,
    pub input: Value,
    pub steps: Vec<Step>,
}

impl Report {
    /// Returns the start of its id, which is enough to name it.
    pub fn name(&self) -> &str {
        self.id.get(..8).unwrap_or(&self.id)
    }

    pub(crate) fn ended(self, Ending { status, output, error, waits, transfer }: Ending) -> Self {
        Self { status, output, error, waits, transfer, ..self }
    }
}

impl Journal {
    pub fn report(&self) -> Report {
        let mut spent = Spent::default();
        for entry in &self.past {
            if let Fact::Done { spent: Some(more), .. } = &entry.fact {
                spent.add(more);
            }
        }
        let report = Report {
            id: self.opening.id.clone(),
            agent: self.opening.bundle.0[0].name().into(),
            status: match () {
                () if self.is_live => Status::Running,
                () if self.is_served() => Status::Queued,
                () => Status::Interrupted,
            },
            work: self.opening.work.clone(),
            started: self.past.first().map_or_else(Timestamp::now, |entry| entry.at),
            output: None,
            error: None,
            waits: Vec::new(),
            spent,
            by: self.opening.origin.by.clone(),
            queue: self.opening.origin.queue.clone(),
            transfer: None,
        };
        match self.past.last().map(|entry| &entry.fact) {
            Some(Fact::Stopped(ending)) => report.ended((**ending).clone()),
            _ => report,
        }
    }

    pub fn course(&self) -> Course {
        Course { report: self.report(), input: self.input().clone(), steps: self.steps() }
    }

    pub fn origin(&self) -> &super::Origin {
        &self.opening.origin
    }

    pub fn input(&self) -> &Value {
        &self.opening.input
    }

    /// Returns every attempt at a step, in the order that they began.
    pub fn steps(&self) -> Vec<Step> {
        let (mut steps, mut open) = (Vec::new(), HashMap::new());
        for entry in &self.past {
            if let Fact::Began { key, agent, what, arguments, to } = &entry.fact {
                let (agent, what, arguments) = (agent.clone(), what.clone(), arguments.clone());
                open.insert(key.as_str(), steps.len());
                steps.push(Step {
                    key: key.clone(),
                    agent,
                    what,
                    began: entry.at,
                    millis: None,
                    arguments,
                    writes: to.is_some(),
                    outcome: None,
                    undone: None,
                    spent: None,
                });
            } else if let Some(index) = entry.fact.key().and_then(|key| open.remove(key)) {
                let step: &mut Step = &mut steps[index];
                step.millis = Some(entry.at.as_millisecond() - step.began.as_millisecond());
                match entry.fact.clone() {
                    Fact::Done { value, spent, .. } => {
                        (step.outcome, step.spent) = (Some(value), spent);
                    }
                    Fact::Undone { why, .. } => step.undone = Some(why),
                    _ => {}
                }
            }
        }
        steps
    }
}
