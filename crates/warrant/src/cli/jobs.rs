//! `job`, and what it shares with `intent`.

use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::json;
use warrant_core::Result;
use warrant_core::model::{Kind, Priority};
use warrant_core::ops::{Act, Action};

use super::{CheckFields, Global, Revision, choice, prose};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum JobCommand {
    /// Add a piece of work for an intent
    #[command(
        after_help = "Example:\n  warrant job add \"Parse dates\" --for i-4k --after j-9x --check \"cargo test dates\""
    )]
    Add {
        /// The work, in a line
        #[arg(allow_hyphen_values = true, value_parser = prose)]
        title: String,
        /// The intent that it serves
        #[arg(long = "for", value_name = "INTENT")]
        intent: String,
        /// The criterion that it is to meet
        #[arg(long, value_name = "CLAIM")]
        meets: Option<String>,
        #[command(flatten)]
        fields: WorkFields,
        #[command(flatten)]
        check: CheckFields,
        #[command(flatten)]
        worker: WorkerFields,
    },
    /// Change a job, saying why; a list that you give replaces the old one
    Revise {
        #[command(flatten)]
        revision: Revision,
        /// The new title
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
        title: Option<String>,
        /// The intent that it serves
        #[arg(long = "for", value_name = "INTENT")]
        intent: Option<String>,
        /// The criterion that it is to meet
        #[arg(long, value_name = "CLAIM")]
        meets: Option<String>,
        #[command(flatten)]
        fields: WorkFields,
        #[command(flatten)]
        check: CheckFields,
        #[command(flatten)]
        worker: WorkerFields,
    },
    /// Hold a job, so that nobody else in this clone takes it
    #[command(after_help = "Example:\n  warrant job take j-9x --as worker-1 --ttl 30m")]
    Take(Hold),
    /// Hold a job for longer
    Renew(Hold),
    /// Let go of a job without finishing it
    Release {
        /// The job
        id: String,
    },
    /// Finish a job; its check, if it has one, runs and must pass
    Done(Change),
    /// Put a job aside
    Pause(Change),
    /// Take up a paused, dropped or finished job again
    Reopen(Change),
    /// Give a job up
    Drop(Ending),
}

#[derive(Args, Serialize)]
pub struct WorkFields {
    /// More about it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
    detail: Option<String>,
    /// How soon [default: that of the intent above]
    #[arg(long, value_name = "LEVEL", value_parser = choice::<Priority>())]
    priority: Option<Priority>,
    /// A job to finish, or an intent to close, first
    #[arg(long, value_name = "ID")]
    after: Vec<String>,
}

#[derive(Args, Serialize)]
pub struct WorkerFields {
    /// The agent that `warrant work` is to give it to, by name or id
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// What an agent must be able to do, to be given it
    #[arg(long = "skill", value_name = "SKILL")]
    skills: Vec<String>,
}

#[derive(Args)]
pub struct Change {
    /// The job or intent
    pub id: String,
    /// The outcome, or the reason
    #[arg(long, visible_alias = "outcome", value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
    pub why: Option<String>,
}

#[derive(Args)]
pub struct Ending {
    /// The job or intent
    pub id: String,
    /// The reason
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
    pub why: String,
}

#[derive(Args)]
pub struct Hold {
    /// The job
    id: String,
    /// How long, such as 30m [default: 2h]
    #[arg(long, value_name = "TIME")]
    ttl: Option<String>,
}

impl JobCommand {
    pub fn run(self, global: &Global) -> Result<()> {
        let act =
            |id, action, why, ttl| global.act(Act { id, action, why, ttl, kind: Some(Kind::Job) });
        match self {
            Self::Add { title, intent, meets, fields, check, worker } => global.write_one(&[
                json!({"kind": "job", "title": title, "intent": intent, "meets": meets}),
                json!(fields),
                json!(check),
                json!(worker),
            ]),
            Self::Revise { revision, title, intent, meets, fields, check, worker } => {
                let own = json!({"kind": "job", "title": title, "intent": intent, "meets": meets});
                global.write_one(&[
                    own,
                    json!(revision),
                    json!(fields),
                    json!(check),
                    json!(worker),
                ])
            }
            Self::Take(Hold { id, ttl }) => act(id, Action::Take, None, ttl),
            Self::Renew(Hold { id, ttl }) => act(id, Action::Renew, None, ttl),
            Self::Release { id } => act(id, Action::Release, None, None),
            Self::Done(Change { id, why }) => act(id, Action::Done, why, None),
            Self::Pause(Change { id, why }) => act(id, Action::Pause, why, None),
            Self::Reopen(Change { id, why }) => act(id, Action::Reopen, why, None),
            Self::Drop(Ending { id, why }) => act(id, Action::Drop, Some(why), None),
        }
    }
}
