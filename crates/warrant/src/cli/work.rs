//! `intent` and `job`.

use clap::builder::PossibleValuesParser;
use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::json;
use strum::VariantNames;
use warrant_core::Result;
use warrant_core::model::{Kind, Priority, Risk};
use warrant_core::ops::{Act, Action};

use super::{CheckFields, Global, Revision, prose};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum IntentCommand {
    /// Add a goal
    #[command(after_help = "Example:\n  warrant intent add \"Ship the importer\" --priority high")]
    Add {
        /// The goal, in a line
        #[arg(allow_hyphen_values = true, value_parser = prose)]
        title: String,
        #[command(flatten)]
        fields: IntentFields,
    },
    /// Change a goal, saying why
    #[command(
        after_help = "Example:\n  warrant intent revise i-4k --title \"Ship CSV only\" --why \"XML has no users\""
    )]
    Revise {
        #[command(flatten)]
        revision: Revision,
        /// The new title
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
        title: Option<String>,
        #[command(flatten)]
        fields: IntentFields,
    },
    /// Close a finished goal, so that later edits leave it alone
    Close(Change),
    /// Hold back all work under a goal
    Pause(Change),
    /// Take up a paused, closed or abandoned goal again
    Reopen(Change),
    /// Give a goal up
    Abandon(Ending),
}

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
        #[command(flatten)]
        fields: WorkFields,
        #[command(flatten)]
        check: CheckFields,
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
        #[command(flatten)]
        fields: WorkFields,
        #[command(flatten)]
        check: CheckFields,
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
    #[arg(long, value_name = "LEVEL", value_parser = PossibleValuesParser::new(Priority::VARIANTS))]
    priority: Option<String>,
    /// A job to finish, or an intent to close, first
    #[arg(long, value_name = "ID")]
    after: Vec<String>,
}

#[derive(Args, Serialize)]
pub struct IntentFields {
    /// The intent that it serves
    #[arg(long, value_name = "ID")]
    parent: Option<String>,
    /// How much harm pursuing it could do
    #[arg(long, value_name = "LEVEL", value_parser = PossibleValuesParser::new(Risk::VARIANTS))]
    risk: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    work: WorkFields,
}

#[derive(Args)]
pub struct Change {
    /// The job or intent
    id: String,
    /// The outcome, or the reason
    #[arg(long, visible_alias = "outcome", value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
    why: Option<String>,
}

#[derive(Args)]
pub struct Ending {
    /// The job or intent
    id: String,
    /// The reason
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
    why: String,
}

#[derive(Args)]
pub struct Hold {
    /// The job
    id: String,
    /// How long, such as 30m [default: 2h]
    #[arg(long, value_name = "TIME")]
    ttl: Option<String>,
}

impl IntentCommand {
    pub fn run(self, global: &Global) -> Result<()> {
        let act = |id, action, why, ttl| {
            global.act(Act { id, action, why, ttl, kind: Some(Kind::Intent) })
        };
        match self {
            Self::Add { title, fields } => {
                global.write_one(&[json!({"kind": "intent", "title": title}), json!(fields)])
            }
            Self::Revise { revision, title, fields } => global.write_one(&[
                json!({"kind": "intent", "title": title}),
                json!(revision),
                json!(fields),
            ]),
            Self::Close(Change { id, why }) => act(id, Action::Done, why, None),
            Self::Pause(Change { id, why }) => act(id, Action::Pause, why, None),
            Self::Reopen(Change { id, why }) => act(id, Action::Reopen, why, None),
            Self::Abandon(Ending { id, why }) => act(id, Action::Drop, Some(why), None),
        }
    }
}

impl JobCommand {
    pub fn run(self, global: &Global) -> Result<()> {
        let act =
            |id, action, why, ttl| global.act(Act { id, action, why, ttl, kind: Some(Kind::Job) });
        match self {
            Self::Add { title, intent, fields, check } => global.write_one(&[
                json!({"kind": "job", "title": title, "intent": intent}),
                json!(fields),
                json!(check),
            ]),
            Self::Revise { revision, title, intent, fields, check } => {
                let own = json!({"kind": "job", "title": title, "intent": intent});
                global.write_one(&[own, json!(revision), json!(fields), json!(check)])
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
