//! `agent audit`, `agent key` and `agent conformance`: what this machine vouches for.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::json;
use warrant_aaif::corpus::Corpus;
use warrant_core::{Error, Result, text};
use warrant_runtime::{Audit, Head, Runtime, Trusted};

use super::{Global, bytes, refusal};
use crate::terminal;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum AuditCommand {
    /// Check every hash, and the signed head; exit 1 unless they hold
    Verify(Which),
    /// Verify it, and print its signed head, to keep elsewhere
    Head(Which),
    /// Verify it, and print its entries as lines of JSON
    Show {
        /// Only those of the run whose id starts so
        run: Option<String>,
        #[command(flatten)]
        which: Which,
    },
}

#[derive(Args)]
pub struct Which {
    /// A head that was printed earlier, which the log must still reach
    #[arg(long, value_name = "FILE")]
    head: Vec<PathBuf>,
    /// The folder of a log [default: that of this workspace]
    #[arg(long, value_name = "FOLDER")]
    log: Option<PathBuf>,
    /// The file of what `agent key` prints where it was written [default: this machine's]
    #[arg(long, value_name = "PUBLIC_KEY")]
    key: Option<PathBuf>,
}

impl Which {
    fn verify(
        &self,
        runtime: &Runtime,
        global: &Global,
        visit: impl FnMut(&str),
    ) -> Result<(Head, u64)> {
        let named = self
            .key
            .as_ref()
            .map(|file| Trusted::open(&global.located(file)).map(|signer| signer.key));
        let key = named.unwrap_or_else(|| runtime.public_key()).map_err(refusal)?;
        let read = |file: &PathBuf| {
            let value = warrant_document::Document::strict(&bytes(&global.located(file))?).ok();
            value.and_then(|value| serde_json::from_value(value).ok()).ok_or_else(|| {
                Error::refused(
                    format!("{} is no head", file.display()),
                    "give what `warrant agent audit head` printed",
                )
            })
        };
        let earlier = self.head.iter().map(read).collect::<Result<Vec<Head>>>()?;
        let other = self.log.as_ref().map(|folder| Audit::at(global.located(folder)));
        other.as_ref().unwrap_or(&runtime.audit).verify(&key, &earlier, visit).map_err(refusal)
    }
}

impl AuditCommand {
    pub fn run(self, global: &Global) -> Result<()> {
        let runtime = &global.site()?.runtime;
        match self {
            Self::Verify(which) => {
                let (head, entries) = which.verify(runtime, global, |_| ())?;
                let folder = which.log.as_ref().unwrap_or(&runtime.audit.folder).display();
                terminal::data(&match global.json {
                    true => format!(
                        "{}\n",
                        json!({"verified": true, "entries": entries, "head": head, "log": folder.to_string()})
                    ),
                    false => format!(
                        "The log in {} verifies. Its last entry is number {entries}.\n",
                        text::line(&folder.to_string(), 400)
                    ),
                })
            }
            Self::Head(which) => {
                terminal::data(&format!("{}\n", json!(which.verify(runtime, global, |_| ())?.0)))
            }
            Self::Show { run, which } => {
                // Nothing is printed of a log that does not verify.
                which.verify(runtime, global, |_| ())?;
                let (mut printed, mut is_known) = (Ok(()), run.is_none());
                which.verify(runtime, global, |line| {
                    let is_wanted =
                        run.as_ref().is_none_or(|run| line.contains(&format!("\"run\":\"{run}")));
                    let entry = Some(line)
                        .filter(|_| is_wanted && printed.is_ok())
                        .map(|line| runtime.audit_entry(line));
                    let is_of_run = |entry: &serde_json::Value| {
                        run.as_ref().is_none_or(|run| {
                            entry["run"].as_str().is_some_and(|id| id.starts_with(run))
                        })
                    };
                    if let Some(entry) = entry.filter(is_of_run) {
                        (printed, is_known) = (terminal::data(&format!("{entry}\n")), true);
                    }
                })?;
                let unknown =
                    || Error::refused("the log has no such run", "leave the id out, to see all");
                if is_known { printed } else { Err(unknown()) }
            }
        }
    }
}

pub fn key(global: &Global) -> Result<()> {
    let key = global.site()?.runtime.public_key().map_err(refusal)?;
    let json = json!({"key": key.to_string(), "fingerprint": key.fingerprint()});
    terminal::data(&if global.json { format!("{json}\n") } else { format!("{key}\n") })
}

#[derive(Args)]
pub struct ConformanceArgs {
    /// A folder with documents in valid/ and invalid/, such as AAIF's own [default: Warrant's]
    corpus: Option<PathBuf>,
}

impl ConformanceArgs {
    pub fn run(self, global: &Global) -> Result<bool> {
        let named = self
            .corpus
            .map(|folder| Corpus::read(&global.located(&folder)))
            .transpose()
            .map_err(refusal)?;
        let corpus = named.unwrap_or_else(Corpus::built_in);
        let (report, failed) = warrant_runtime::conformance(&corpus);
        terminal::say(|out| {
            failed
                .iter()
                .for_each(|name| out.line(format_args!("failed: {}", text::line(name, 200))))
        });
        terminal::data(&format!("{report:#}\n")).map(|()| failed.is_empty())
    }
}
