//! `drift`, and answering its warnings.

use clap::{Args, Subcommand};
use serde_json::json;
use warrant_core::Result;
use warrant_core::ops::{Drift, Handle, Remedy, Signal};

use super::{Global, choice, entry_of, prose};

const HANDLE: &str = "\
Remedies:
  request_user_confirmation  asks a human to sign whether the work may go on so
  revise_intent              revises the intent, citing the warning; with no field, widens its scope
  regenerate_jobs            drops the job at fault and the outdated ones, and plans what is lacking
  pause_execution            pauses the job at fault, or else its intent

Example:
  warrant drift handle j-9x revise_intent --title \"Ship CSV and TSV\" --why \"Users send both\"";

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct DriftArgs {
    /// Only warnings under this intent
    #[arg(long, value_name = "INTENT")]
    under: Option<String>,
    /// Also those that were acknowledged or put to a human
    #[arg(long)]
    all: bool,
    #[command(subcommand)]
    command: Option<DriftCommand>,
}

#[derive(Subcommand)]
enum DriftCommand {
    /// Keep a record's warnings quiet until it, or their evidence, changes
    #[command(visible_alias = "ack")]
    Acknowledge {
        /// The record at fault
        id: String,
        /// Why it is no drift
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
        why: String,
        /// Only this warning
        #[arg(long, value_parser = choice::<Signal>())]
        signal: Option<Signal>,
    },
    /// Act on a record's warnings
    #[command(after_help = HANDLE)]
    Handle {
        /// The record at fault
        id: String,
        /// One of the remedies below
        #[arg(hide_possible_values = true, value_parser = choice::<Remedy>())]
        remedy: Remedy,
        /// The reason
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
        why: Option<String>,
        /// Only this warning
        #[arg(long, value_parser = choice::<Signal>())]
        signal: Option<Signal>,
        /// For `revise_intent`: the new title
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
        title: Option<String>,
        /// For `revise_intent`: the new detail
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
        detail: Option<String>,
        /// For `revise_intent`: the new scope
        #[arg(long, value_name = "PATH")]
        scope: Vec<String>,
    },
}

impl DriftArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        let (id, remedy, why, signal, fields) = match self.command {
            None => return global.answer(Drift { under: self.under, all: self.all }),
            Some(DriftCommand::Acknowledge { id, why, signal }) => {
                (id, Remedy::Acknowledge, Some(why), signal, json!({}))
            }
            Some(DriftCommand::Handle { id, remedy, why, signal, title, detail, scope }) => {
                (id, remedy, why, signal, json!({"title": title, "detail": detail, "scope": scope}))
            }
        };
        global.written(&global.workspace()?.run(Handle {
            id,
            remedy,
            signal,
            why,
            fields: entry_of(&[fields]),
        })?)
    }
}
