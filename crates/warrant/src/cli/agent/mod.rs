//! `agent`: the commands over AAIF documents, and reading one for them.

mod audit;
mod convert;
mod eval;
mod grant;
mod inspect;
mod migrate;
mod new;
mod run;
mod runs;
mod sign;

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde_json::Value;
use warrant_aaif::encode::Encoding;
use warrant_aaif::{Kind, Root, Typed};
use warrant_core::{Error, Result};
use warrant_document::{Document, Finding};
use warrant_runtime::Signal;
use warrant_work::refusal;

use super::Global;
use crate::render::Render;
use crate::render::documents::Checked;
use crate::terminal;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum AgentCommand {
    /// Run an agent, and print its answer
    Run(run::RunArgs),
    /// Go on with a run that stopped, without repeating what it did
    Resume(run::ResumeArgs),
    /// List the runs here, the latest first
    Runs(runs::RunsArgs),
    /// Show a run's steps, with their tokens and cost
    Steps(runs::Named),
    /// Stop a run, so that it can be resumed
    Pause(runs::Named),
    /// Stop a run for good
    Cancel(runs::Named),
    /// Cancel a run, and delete its journal
    Remove(runs::Named),
    /// Print a run that has stopped as an AAIF Agent State
    Export(runs::Named),
    /// Move a run to a peer, so that it goes on there and not here
    Migrate(migrate::MigrateArgs),
    /// Find out whether a peer has taken a run, and take it back if not
    Settle(migrate::SettleArgs),
    /// Print this machine's signed word on a transfer, and call it off unless it was taken
    Receipt(migrate::ReceiptArgs),
    /// Print this machine's public key, for its peers and its auditors
    Key,
    /// Verify and show the audit log
    #[command(subcommand)]
    Audit(audit::AuditCommand),
    /// Run an agent's test cases, and record the result as evidence; exit 1 unless it passes
    Eval(eval::EvalArgs),
    /// Print what Warrant offers, as an AAIF platform manifest
    Manifest,
    /// Run a corpus, and print an AAIF conformance report; exit 1 if a case fails
    Conformance(audit::ConformanceArgs),
    /// List the agents in agents/
    List,
    /// Say what an agent still needs here: keys, grants, bindings, subagents; exit 1 unless it is ready
    Check(grant::CheckArgs),
    /// Grant hosts, secrets, files and commands to an agent for good, or show the grants
    Grant(grant::GrantCommand),
    /// Take back all that was granted to a path
    Revoke(grant::RevokeArgs),
    /// Print a definition to start from
    New(new::NewArgs),
    /// Show what a definition holds, the levels that it meets, and what the next ones lack
    Info(File),
    /// Print how it runs its subagents, as a Mermaid flowchart
    Graph(File),
    /// Evaluate its conditions on an input
    Conditions(inspect::ConditionsArgs),
    /// Say whether a platform can run it; exit 1 if the platform must reject it
    Negotiate(inspect::NegotiateArgs),
    /// Print it for another tool, and list on stderr what is lost
    Convert(convert::ConvertArgs),
    /// Print another tool's agent as AAIF, and list on stderr what is lost
    Import(convert::ImportArgs),
    /// Print any AAIF document as JSON, CBOR or JSON-LD
    Encode(convert::EncodeArgs),
    /// Sign a definition or a conformance report
    Sign(sign::SignArgs),
    /// Give a state its checksum
    Seal(sign::Rewrite),
    /// Check a signature, or a state's checksum; exit 1 unless it holds
    Verify(sign::VerifyArgs),
    /// Add, list and remove the signers that you believe
    #[command(subcommand)]
    Trust(sign::TrustCommand),
    /// List the ids in AAIF's registries
    Registry(inspect::RegistryArgs),
    /// Print the JSON Schema of a kind of document, for an editor
    Schema(inspect::SchemaArgs),
}

impl AgentCommand {
    pub fn run(self, global: &Global) -> Result<bool> {
        match self {
            Self::Run(args) => return args.run(global),
            Self::Resume(args) => return args.run(global),
            Self::Runs(args) => args.run(global),
            Self::Steps(run) => run.steps(global),
            Self::Pause(run) => run.stop(Signal::Pause, false, global),
            Self::Cancel(run) => run.stop(Signal::Cancel, false, global),
            Self::Remove(run) => run.stop(Signal::Cancel, true, global),
            Self::Export(run) => run.export(global),
            Self::Migrate(args) => args.run(global),
            Self::Settle(args) => args.run(global),
            Self::Receipt(args) => args.run(global),
            Self::Key => audit::key(global),
            Self::Audit(command) => command.run(global),
            Self::Eval(args) => return args.run(global),
            Self::Manifest => terminal::data(&format!("{:#}\n", global.site()?.runtime.manifest())),
            Self::Conformance(args) => return args.run(global),
            Self::List => grant::list(global),
            Self::Check(args) => return args.run(global),
            Self::Grant(args) => args.run(global),
            Self::Revoke(args) => args.run(global),
            Self::New(args) => args.run(),
            Self::Info(file) => inspect::info(&file, global),
            Self::Graph(file) => inspect::graph(&file, global),
            Self::Conditions(args) => args.run(global),
            Self::Negotiate(args) => return args.run(global),
            Self::Convert(args) => args.run(global),
            Self::Import(args) => args.run(global),
            Self::Encode(args) => args.run(global),
            Self::Sign(args) => args.run(global),
            Self::Seal(args) => args.seal(global),
            Self::Verify(args) => args.run(global),
            Self::Trust(command) => command.run(global),
            Self::Registry(args) => args.run(global),
            Self::Schema(args) => args.run(),
        }
        .map(|()| true)
    }
}

#[derive(Args)]
pub struct File {
    /// A JSON or CBOR file, or `-` for standard input
    #[arg(value_name = "FILE")]
    path: PathBuf,
}

/// A document that has no errors.
struct Valid {
    kind: Kind,
    value: Value,
    encoding: Encoding,
}

impl File {
    fn valid(&self, global: &Global) -> Result<Valid> {
        let path = global.located(&self.path);
        let bytes = bytes(&path)?;
        let document = Document::parse(&bytes).map_err(|errors| invalid(&path, errors, global))?;
        let kind = Kind::of(&document.value).ok_or_else(|| {
            let hint = "for another tool's agent, use `warrant agent import`";
            Error::refused(format!("{} is no AAIF document", path.display()), hint)
        })?;
        let errors = document.locate(warrant_aaif::errors(kind, &document.value));
        if !errors.is_empty() {
            return Err(invalid(&path, errors, global));
        }
        let encoding = if Document::is_cbor(&bytes) { Encoding::Cbor } else { Encoding::Json };
        Ok(Valid { kind, value: document.value, encoding })
    }

    fn typed<T: Root>(&self, global: &Global) -> Result<Typed<T>> {
        let Valid { kind, value, .. } = self.valid(global)?;
        Typed::new(value).map_err(|_| {
            let message = format!(
                "this command takes a document of the kind `{}`, and {} is `{kind}`",
                T::KIND,
                self.path.display()
            );
            Error::refused(message, "name another file; `warrant validate` takes every kind")
        })
    }
}

fn bytes(path: &Path) -> Result<Vec<u8>> {
    warrant_document::read(path).map_err(|error| {
        Error::refused(format!("cannot read {}: {error}", path.display()), "check the path")
    })
}

/// Shows a file's errors, and returns the refusal that follows from them.
fn invalid(path: &Path, errors: Vec<Finding>, global: &Global) -> Error {
    let message = format!("{} is not valid", path.display());
    if global.json {
        return Error::refused(
            format!("{message}: {}", errors[0].message),
            "`warrant validate` lists every error",
        );
    }
    terminal::say(|text| Checked::new(path, None, errors).render(text));
    Error::refused(message, "mend the errors above, then try again")
}

fn print_bytes(bytes: &[u8]) -> Result<()> {
    if Document::is_cbor(bytes) && io::stdout().is_terminal() {
        return Err(Error::refused("CBOR is not for a terminal", "send it to a file with `>`"));
    }
    terminal::Pipe.write_all(bytes).map_err(|error| {
        Error::refused(
            format!("cannot write the output: {error}"),
            "free some space, then try again",
        )
    })
}
