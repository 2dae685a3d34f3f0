//! `claim`, `evidence`, `result`, `note` and `handoff`.

use clap::{ArgGroup, Args, Subcommand};
use serde::Serialize;
use serde_json::{Value, json};
use warrant_core::Result;

use super::{CheckFields, Global, Revision, prose};

const CLAIM_EXAMPLES: &str = "\
Examples:
  warrant claim add \"The suite passes\" --for i-4k --check \"cargo test\"
  warrant claim add \"E0 is -1.5\" --in i-4k --input solve.py \\
      --check \"python3 solve.py\" --condition \"abs(energy + 1.5) < 1e-9\"";

#[derive(Subcommand)]
#[command(defer = true)]
pub enum ClaimCommand {
    /// Add a claim
    #[command(after_help = CLAIM_EXAMPLES)]
    Add {
        /// The statement
        #[arg(allow_hyphen_values = true, value_parser = prose)]
        text: String,
        #[command(flatten)]
        fields: ClaimFields,
    },
    /// Change a claim, saying why; a list that you give replaces the old one
    Revise {
        #[command(flatten)]
        revision: Revision,
        /// The new statement
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
        text: Option<String>,
        #[command(flatten)]
        fields: ClaimFields,
    },
}

#[derive(Args, Serialize)]
pub struct ClaimFields {
    /// File it under an intent
    #[arg(long = "in", value_name = "INTENT", conflicts_with = "criterion_of")]
    #[serde(skip)]
    filed_in: Option<String>,
    /// Make it a success criterion of an intent
    #[arg(long = "for", value_name = "INTENT")]
    #[serde(skip)]
    criterion_of: Option<String>,
    /// A claim that it falls with
    #[arg(long, value_name = "ID")]
    depends_on: Vec<String>,
    /// Where it is meant to hold
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
    scope: Option<String>,
    /// Something that it does not say, or where it fails
    #[arg(long = "limit", value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
    limits: Vec<String>,
    /// A file or URL that it mentions, and that may change freely
    #[arg(long = "cite", value_name = "PATH")]
    cites: Vec<String>,
    /// A way in which it could be wrong
    #[arg(long = "failure-mode", value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
    failure_modes: Vec<String>,
    #[command(flatten)]
    #[serde(flatten)]
    check: CheckFields,
}

impl ClaimCommand {
    pub fn run(self, global: &Global) -> Result<()> {
        let (text, revision, fields) = match self {
            Self::Add { text, fields } => (Some(text), Value::Null, fields),
            Self::Revise { revision, text, fields } => (text, json!(revision), fields),
        };
        let intent = fields.criterion_of.as_ref().or(fields.filed_in.as_ref());
        let criterion = intent.map(|_| fields.criterion_of.is_some());
        let own = json!({"kind": "claim", "text": text, "intent": intent, "criterion": criterion});
        global.write_one(&[own, revision, json!(fields)])
    }
}

#[derive(Subcommand)]
pub enum EvidenceCommand {
    /// Add evidence
    #[command(
        group = ArgGroup::new("stance").required(true),
        after_help = "Example:\n  warrant evidence add c-7k --supports \"Matches table 2\" --file out/fit.json --cite paper.tex",
    )]
    Add {
        /// The claim
        claim: String,
        /// What was found in its favour
        #[arg(long, group = "stance", value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
        supports: Option<String>,
        /// What was found against it
        #[arg(long, group = "stance", value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
        contradicts: Option<String>,
        /// A file or folder that it rests on; if that changes, the claim turns suspect
        #[arg(long = "file", value_name = "PATH")]
        files: Vec<String>,
        /// A file or URL that it mentions, and that may change freely
        #[arg(long = "cite", value_name = "PATH")]
        cites: Vec<String>,
        /// A run that it comes from
        #[arg(long = "run", value_name = "ID")]
        runs: Vec<String>,
        /// An artifact that it comes from
        #[arg(long = "artifact", value_name = "ID")]
        artifacts: Vec<String>,
        /// A failure or obligation that it ends
        #[arg(long, value_name = "ID")]
        resolves: Vec<String>,
    },
}

impl EvidenceCommand {
    pub fn run(self, global: &Global) -> Result<()> {
        let Self::Add { claim, supports, contradicts, files, cites, runs, artifacts, resolves } =
            self;
        let stance = if supports.is_some() { "supports" } else { "contradicts" };
        global.write_one(&[json!({
            "kind": "evidence", "claim": claim, "stance": stance, "text": supports.or(contradicts),
            "files": files, "cites": cites, "runs": runs,
            "artifacts": artifacts, "resolves": resolves,
        })])
    }
}

#[derive(Subcommand)]
pub enum ResultCommand {
    /// Report how a check ended; a pass makes a claim `reported`, and only `verify` validates it
    #[command(
        group = ArgGroup::new("outcome").required(true),
        after_help = "Example:\n  warrant result add c-7k --passed \"Converged on the cluster\" --file runs/42",
    )]
    Add {
        /// The claim or job
        subject: String,
        /// What passed
        #[arg(long, group = "outcome", value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
        passed: Option<String>,
        /// What failed
        #[arg(long, group = "outcome", value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
        failed: Option<String>,
        /// Why it could not run, which counts neither way
        #[arg(long, group = "outcome", value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
        void: Option<String>,
        /// A file or folder that it rests on
        #[arg(long = "file", value_name = "PATH")]
        files: Vec<String>,
        /// A failure or obligation that it ends
        #[arg(long, value_name = "ID")]
        resolves: Vec<String>,
    },
}

impl ResultCommand {
    pub fn run(self, global: &Global) -> Result<()> {
        let Self::Add { subject, passed, failed, void, files, resolves } = self;
        let given = [("passed", passed), ("failed", failed), ("void", void)]
            .into_iter()
            .find(|one| one.1.is_some());
        let (outcome, text) = given.unwrap_or_default();
        global.write_one(&[json!({
            "kind": "result", "subject": subject, "outcome": outcome, "text": text,
            "files": files, "resolves": resolves,
        })])
    }
}

#[derive(Subcommand)]
pub enum NoteCommand {
    /// Add a note; it is orientation, and never evidence
    #[command(
        after_help = "Example:\n  warrant note add \"Lanczos stalls at L=20\" --about i-4k --failure"
    )]
    Add {
        /// The note
        #[arg(allow_hyphen_values = true, value_parser = prose)]
        text: String,
        /// The intent, job or claim that it is about
        #[arg(long, value_name = "ID")]
        about: Option<String>,
        /// It tells of an attempt that failed; briefs show it until it is resolved
        #[arg(long)]
        failure: bool,
        /// A file or URL that it mentions
        #[arg(long = "cite", value_name = "PATH")]
        cites: Vec<String>,
    },
}

impl NoteCommand {
    pub fn run(self, global: &Global) -> Result<()> {
        let Self::Add { text, about, failure, cites } = self;
        global.write_one(&[json!({"kind": "note", "text": text, "about": about, "failure": failure, "cites": cites})])
    }
}

#[derive(Subcommand)]
pub enum HandoffCommand {
    /// Add a handoff; briefs show the latest, and whether later results have overtaken it
    #[command(
        after_help = "Example:\n  warrant handoff add \"L=16 done; try L=20 with more memory\" --for i-4k"
    )]
    Add {
        /// What was under way, and what to do next
        #[arg(allow_hyphen_values = true, value_parser = prose)]
        text: String,
        /// The line of work that it is about
        #[arg(long = "for", value_name = "INTENT")]
        intent: Option<String>,
    },
}

impl HandoffCommand {
    pub fn run(self, global: &Global) -> Result<()> {
        let Self::Add { text, intent } = self;
        global.write_one(&[json!({"kind": "handoff", "text": text, "intent": intent})])
    }
}
