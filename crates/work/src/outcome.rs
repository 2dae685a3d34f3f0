//! What `warrant work` reports: of each job, and of the whole.

use serde::Serialize;
use warrant_core::Summary;
use warrant_core::model::Id;
use warrant_runtime::Spent;

/// What came of a job, or of planning an intent.
#[derive(Clone, Debug, Serialize)]
pub struct Handled {
    pub id: Id,
    pub title: String,
    pub outcome: Outcome,
    pub why: String,
    pub worker: String,
    pub attempts: u32,
    /// The run of its last attempt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Done,
    Planned,
    /// No attempt passed its checks.
    Failed,
    /// What judges it changed meanwhile.
    Distrusted,
    /// For a human, or for a tool's result.
    Waiting,
    Paused,
    Budget,
    Unassigned,
    /// Something outside the worker is wrong: a grant, a server, or a check that cannot run.
    Stuck,
}

/// Why `work` stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Interrupted,
    Budget,
    /// Jobs were left unfinished.
    Unfinished,
    Gate,
    Paused,
    NothingReady,
}

#[derive(Clone, Debug, Serialize)]
pub struct Worked {
    pub stopped: Ending,
    pub why: String,
    pub jobs: Vec<Handled>,
    /// The intents that were worked on or named, as they stand now.
    pub intents: Vec<Summary>,
    pub spent: Spent,
}

#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    Began(&'a Handled),
    Warning(&'a str),
    Failed { job: &'a Handled, why: &'a str },
    Ended(&'a Handled),
}

impl Handled {
    pub(crate) fn of(id: &Id, title: &str) -> Self {
        Self {
            id: id.clone(),
            title: title.into(),
            outcome: Outcome::Stuck,
            why: String::new(),
            worker: String::new(),
            attempts: 0,
            run: None,
        }
    }

    pub(crate) fn ended(self, outcome: Outcome, why: String) -> Self {
        Self { outcome, why, ..self }
    }
}
