//! `correct`, `retract`, `resolve` and `forget`.

use clap::{ArgGroup, Args};
use serde_json::json;
use warrant_core::ops::{Act, Action, Forget};
use warrant_core::{Error, Result};
use warrant_runtime::Runs;

use super::{Global, Revision, prose};
use crate::{environment, terminal};

#[derive(Args)]
#[command(
    after_help = "Example:\n  warrant correct e-2p --text \"Gap is 0.41 at L=12\" --why \"It was L=12, not 16\""
)]
pub struct CorrectArgs {
    #[command(flatten)]
    revision: Revision,
    /// The right text of a claim, evidence, result, note or handoff
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
    text: Option<String>,
    /// The files that it rests on, pinned as they are now
    #[arg(long = "file", value_name = "PATH")]
    files: Vec<String>,
    /// The files or URLs that it mentions
    #[arg(long = "cite", value_name = "PATH")]
    cites: Vec<String>,
}

impl CorrectArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        global.write_one(&[
            json!(self.revision),
            json!({"text": self.text, "files": self.files, "cites": self.cites}),
        ])
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  warrant retract e-2p --why \"The script had the wrong sign\"")]
pub struct RetractArgs {
    /// The record
    id: String,
    /// The reason
    #[arg(long, value_name = "TEXT", required_unless_present = "undo", allow_hyphen_values = true, value_parser = prose)]
    why: Option<String>,
    /// Let a retracted record count again
    #[arg(long)]
    undo: bool,
}

impl RetractArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        let action = if self.undo { Action::Reopen } else { Action::Retract };
        global.act(Act { id: self.id, action, why: self.why, ttl: None, kind: None })
    }
}

#[derive(Args)]
#[command(
    after_help = "Example:\n  warrant resolve i-4k --keep 2 --why \"The narrower goal is right\""
)]
pub struct ResolveArgs {
    /// The record
    id: String,
    /// The revision that holds where they disagree, as `warrant show` numbers them
    #[arg(long, value_name = "N")]
    keep: Option<usize>,
    /// The reason
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
    why: String,
}

impl ResolveArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        global.write_one(&[json!({"id": self.id, "keep": self.keep, "why": self.why})])
    }
}

const FORGET_EXAMPLES: &str = "\
Examples:
  warrant forget n-3v --why \"It named a person\"
  printf %s \"$LEAKED\" | warrant forget --text - --why \"A token was pasted\"";

#[derive(Args)]
#[command(group = ArgGroup::new("what").required(true).multiple(true), after_help = FORGET_EXAMPLES)]
pub struct ForgetArgs {
    /// A record, to erase all of its text; or the file of a lost transaction, to give it up
    #[arg(group = "what")]
    id: Option<String>,
    /// Erase just this text, wherever it is; `-` reads it from standard input
    #[arg(long, group = "what", allow_hyphen_values = true)]
    text: Option<String>,
    /// The reason, which the tombstone keeps
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
    why: String,
}

impl ForgetArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        let text = match self.text.as_deref() {
            Some("-") => {
                let read = warrant_document::read_text("-".as_ref(), 1);
                let read = read.map_err(|e| {
                    Error::refused(format!("cannot read the text: {e}"), "give UTF-8 text")
                })?;
                Some(read.trim_end_matches(['\r', '\n']).to_owned())
            }
            _ => self.text,
        };
        let mut workspace = global.workspace()?;
        let mut forgotten =
            workspace.run(Forget { id: self.id, text: text.clone(), why: self.why })?;
        if let (Some(text), Ok(state)) = (text, environment::state()) {
            let runs = Runs::of(&state, workspace.root(), &environment::variables(), None);
            forgotten.runs.extend(runs.holding(&text));
        }
        terminal::print_written(&forgotten, &[forgotten.id.as_str()], global.json)
    }
}
