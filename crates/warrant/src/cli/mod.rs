//! The commands. Each one's arguments are beside the code that runs it.

mod agent;
mod amend;
mod any_kind;
mod decisions;
mod drift;
mod findings;
mod goals;
mod hook;
mod hosts;
mod jobs;
mod keys;
mod operator;
mod reads;
mod research;
mod runs;
mod serve;
mod store;
mod transfer;
mod upgrade;
mod validate;
mod work;

use std::path::{Path, PathBuf};
use std::str::FromStr;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, CommandFactory, Parser, Subcommand};
use serde::Serialize;
use serde_json::Value;
use strum::VariantNames;
use warrant_core::model::{Fields, Verdict};
use warrant_core::ops::{Act, Action, Operation, Write, Written};
use warrant_core::{Caller, Error, Result, Workspace};

pub use self::hook::is_hook;
use crate::keys::Memory;
use crate::render::Render;
use crate::{environment, mcp, terminal};

const EXAMPLES: &str = "\
Examples:
  warrant init
  goal=$(warrant intent add \"The parser accepts the whole corpus\")
  warrant claim add \"All corpus files parse\" --for $goal --check \"make corpus\" --input src
  warrant job add \"Handle nested comments\" --for $goal
  warrant verify
  warrant brief

An ID is a record's id, a unique start of one, or its id in the tool it was imported from.
Exit status: 0 success, 1 a refusal or a failed check, 2 bad usage.";

/// Keeps a ledger of why work is done and what has really been checked.
#[derive(Parser)]
#[command(name = "warrant", version, after_help = EXAMPLES, arg_required_else_help = true)]
pub struct Cli {
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// Run as if started in this folder
    #[arg(short = 'C', global = true, value_name = "DIR")]
    pub folder: Option<PathBuf>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Write and hold jobs under this name
    #[arg(id = "as", long = "as", global = true, value_name = "NAME", env = "WARRANT_AS", hide_env_values = true, value_parser = actor)]
    pub name: Option<String>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Make a workspace here
    Init(store::InitArgs),
    /// Show the goal, what stands, what fell and the next step, in at most 4 KB
    Brief(reads::BriefArgs),
    /// List the jobs that are ready, the highest ranked first
    Next(reads::NextArgs),
    /// Add and change goals
    #[command(subcommand)]
    Intent(goals::IntentCommand),
    /// Turn goals into jobs: for each unmet criterion and unplanned leaf, or from a whole plan
    Plan(goals::PlanArgs),
    /// Record and list what has been learned that bears on goals
    #[command(subcommand)]
    Feedback(goals::FeedbackCommand),
    /// Add, take and finish work
    #[command(subcommand)]
    Job(jobs::JobCommand),
    /// Add and revise statements that can stand or fall
    #[command(subcommand)]
    Claim(findings::ClaimCommand),
    /// Record what speaks for or against a claim
    #[command(subcommand)]
    Evidence(findings::EvidenceCommand),
    /// Report a check that you ran yourself
    #[command(subcommand)]
    Result(findings::ResultCommand),
    /// Record something worth remembering
    #[command(subcommand)]
    Note(findings::NoteCommand),
    /// Say where the work was left
    #[command(subcommand)]
    Handoff(findings::HandoffCommand),
    /// Add a record of any kind: an obligation, a source, a cluster run, a request...
    #[command(subcommand, subcommand_value_name = "KIND", subcommand_help_heading = "Kinds", after_help = any_kind::ADD_EXAMPLES)]
    Add(any_kind::Entry<false>),
    /// Change a record of any kind, saying why; a list that you give replaces the old one
    #[command(subcommand, subcommand_value_name = "KIND", subcommand_help_heading = "Kinds")]
    Revise(any_kind::Entry<true>),
    /// Add or revise many records at once, from JSON
    Record(transfer::RecordArgs),
    /// Run a command and record it, with the code state and its files
    Exec(runs::ExecArgs),
    /// Run checks and record the results
    Verify(runs::VerifyArgs),
    /// Check a copy of a remote artifact against its checksums
    Compare(research::CompareArgs),
    /// List what waits for a human's decision
    Pending,
    /// Review records, and sign that you approve
    Approve(decisions::DecideArgs),
    /// Review records, and sign that you reject them
    Reject(decisions::DecideArgs),
    /// Make, enrol, list and revoke the keys that may decide
    #[command(subcommand)]
    Key(keys::KeyCommand),
    /// Correct the text of a record; the original stays in its history
    Correct(amend::CorrectArgs),
    /// Withdraw a claim as false, or take back evidence, a run or a note
    Retract(amend::RetractArgs),
    /// Settle concurrent revisions of a record
    Resolve(amend::ResolveArgs),
    /// Erase a secret or a personal detail from the ledger
    Forget(amend::ForgetArgs),
    /// Show one record
    Show(reads::ShowArgs),
    /// Explain how a record stands, down to the cause
    Why(reads::WhyArgs),
    /// Map or audit a claim's research records
    View(research::ViewArgs),
    /// List the records of one kind
    List(reads::ListArgs),
    /// Find records by their words
    Search(reads::SearchArgs),
    /// Show what was written, by whom and why
    Log(reads::LogArgs),
    /// List signs that the work has parted from its goals, and answer them
    Drift(drift::DriftArgs),
    /// Show or change what waits for a human, and how work is ranked
    Policy(goals::PolicyArgs),
    /// Move the ledger to a PostgreSQL database or back, or copy between the two
    Sync(store::SyncArgs),
    /// Check the ledger and the pinned files; exit 1 on damage
    Check(reads::CheckArgs),
    /// Show the kinds of record, or the fields of one
    Describe(reads::DescribeArgs),
    /// Import an AIIP document, an AITP store, a beads issues.jsonl or a Warrant export
    Import(transfer::ImportArgs),
    /// Export for AIIP, AITP v5 or beads, the whole ledger, or a view of it
    Export(transfer::ExportArgs),
    /// Check documents, and show every fault with its line; needs no workspace
    Validate(validate::ValidateArgs),
    /// Give ready jobs to agents, check what they did, and file the feedback
    Work(work::WorkArgs),
    /// Run, inspect, sign and convert AAIF agents; needs no workspace
    #[command(subcommand)]
    Agent(agent::AgentCommand),
    /// Serve MCP on standard input and output
    Mcp {
        /// The tools to serve
        #[arg(long, value_enum, default_value = "warrant")]
        tools: mcp::ToolSet,
    },
    /// Serve the review page, the HTTP API and MCP over HTTP
    Serve(serve::ServeArgs),
    /// Make, list and revoke tokens for the server
    #[command(subcommand)]
    Token(serve::TokenCommand),
    /// Wire Warrant into Claude Code, Codex or Kimi Code
    Install(hosts::InstallArgs),
    /// Remove what `install` added; the ledger stays
    Uninstall(hosts::Selection),
    /// Bring every install up to this version
    Update(hosts::Selection),
    /// Install Warrant again from where it came, then update
    Upgrade(upgrade::UpgradeArgs),
    /// List the installs, and the state of each
    Status(hosts::Project),
    /// Find what keeps an install from working; exit 1 on an error
    Doctor(hosts::Project),
    /// Answer a host's hook, from JSON on standard input; always exit 0
    Hook(hook::HookArgs),
    /// Print a completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    /// Returns whether all went well, short of an error.
    pub fn run(self, global: &Global) -> Result<bool> {
        match self {
            Self::Init(args) => args.run(global),
            Self::Sync(args) => return args.run(global),
            Self::Brief(args) => args.run(global),
            Self::Next(args) => args.run(global),
            Self::Intent(command) => command.run(global),
            Self::Plan(args) => args.run(global),
            Self::Feedback(command) => command.run(global),
            Self::Policy(args) => args.run(global),
            Self::Job(command) => command.run(global),
            Self::Claim(command) => command.run(global),
            Self::Evidence(command) => command.run(global),
            Self::Result(command) => command.run(global),
            Self::Note(command) => command.run(global),
            Self::Handoff(command) => command.run(global),
            Self::Add(entry) => entry.run(global),
            Self::Revise(entry) => entry.run(global),
            Self::Record(args) => args.run(global),
            Self::Exec(args) => return args.run(global),
            Self::Verify(args) => return args.run(global),
            Self::Compare(args) => args.run(global),
            Self::Pending => decisions::pending(global),
            Self::Approve(args) => args.run(Verdict::Approve, global),
            Self::Reject(args) => args.run(Verdict::Reject, global),
            Self::Key(command) => command.run(global),
            Self::Correct(args) => args.run(global),
            Self::Retract(args) => args.run(global),
            Self::Resolve(args) => args.run(global),
            Self::Forget(args) => args.run(global),
            Self::Show(args) => args.run(global),
            Self::Why(args) => args.run(global),
            Self::View(args) => args.run(global),
            Self::List(args) => args.run(global),
            Self::Search(args) => args.run(global),
            Self::Log(args) => args.run(global),
            Self::Drift(args) => args.run(global),
            Self::Check(args) => return args.run(global),
            Self::Describe(args) => args.run(global),
            Self::Import(args) => args.run(global),
            Self::Export(args) => args.run(global),
            Self::Validate(args) => return args.run(global),
            Self::Work(args) => return args.run(global),
            Self::Agent(command) => return command.run(global),
            Self::Mcp { tools } => mcp::serve(global.start()?, global.name.clone(), tools),
            Self::Serve(args) => args.run(global),
            Self::Token(command) => command.run(global),
            Self::Install(args) => return args.run(global),
            Self::Uninstall(args) => return args.uninstall(global),
            Self::Update(args) => return args.update(global),
            Self::Upgrade(args) => return args.run(global),
            Self::Status(args) => args.status(global),
            Self::Doctor(args) => return args.doctor(global),
            Self::Hook(args) => return Ok(args.run(global)),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "warrant", &mut script);
                terminal::data(&String::from_utf8_lossy(&script))
            }
        }
        .map(|()| true)
    }
}

impl Global {
    /// Returns the folder that the command runs in.
    fn start(&self) -> Result<PathBuf> {
        let given = self.folder.clone().unwrap_or(".".into());
        given.canonicalize().map_err(|error| {
            Error::refused(
                format!("cannot open {}: {error}", given.display()),
                "name a folder that exists",
            )
        })
    }

    fn caller(&self) -> Result<Caller> {
        Ok(Caller {
            holder: self.name.clone(),
            folder: Some(self.start()?),
            is_agent: environment::actor() != "cli",
            database: environment::database(),
            observer: Box::new(terminal::Watcher::new(self.json)),
            ..Caller::named(self.name.as_deref().unwrap_or(environment::actor()))
        })
    }

    fn workspace(&self) -> Result<Workspace> {
        let caller = self.caller()?;
        let mut workspace = Workspace::find(&caller.folder.clone().unwrap_or_default(), caller)?;
        Memory::apply(&mut workspace)?;
        Ok(workspace)
    }

    /// Returns a path as `-C` places it. `-` is standard input.
    fn located(&self, path: &Path) -> PathBuf {
        match &self.folder {
            Some(folder) if path != Path::new("-") => folder.join(path),
            _ => path.to_owned(),
        }
    }

    /// Runs an operation and prints its reply.
    fn answer<O: Operation<Reply: Render>>(&self, request: O) -> Result<()> {
        terminal::print(&self.workspace()?.run(request)?, self.json)
    }

    fn write(&self, records: Vec<Fields>) -> Result<()> {
        self.written(&self.workspace()?.run(Write { records })?)
    }

    fn written(&self, written: &Written) -> Result<()> {
        let ids: Vec<_> = written.records.iter().map(|receipt| receipt.id.as_str()).collect();
        terminal::print_written(written, &ids, self.json)
    }

    fn write_one(&self, parts: &[Value]) -> Result<()> {
        self.write(vec![entry_of(parts)])
    }

    fn act(&self, act: Act) -> Result<()> {
        let mut workspace = self.workspace()?;
        if act.action == Action::Done {
            workspace.caller.private = environment::private();
            environment::catch_interrupts(&workspace.caller.cancel);
        }
        let receipt = workspace.run(act)?;
        terminal::print_written(&receipt, &[receipt.id.as_str()], self.json)
    }
}

/// Returns a record's entry from its parts, leaving out options that were not given.
fn entry_of(parts: &[Value]) -> Fields {
    let mut entry = Fields::new();
    for (name, value) in parts.iter().filter_map(Value::as_object).flatten() {
        match (name.as_str(), value) {
            ("clear", Value::Array(names)) => {
                let names = names.iter().filter_map(Value::as_str);
                entry.extend(names.map(|name| (name.replace('-', "_"), Value::Null)));
            }
            (_, Value::Null) => {}
            (_, Value::Array(items)) if items.is_empty() => {}
            _ => drop(entry.insert(name.clone(), value.clone())),
        }
    }
    entry
}

/// Takes one of a closed set of words, with `-` or `_` between their parts.
fn choice<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    let words =
        T::VARIANTS.iter().map(|word| PossibleValue::new(word).alias(word.replace('_', "-")));
    PossibleValuesParser::new(words).try_map(|word| word.replace('-', "_").parse::<T>())
}

// What every revision takes. A doc comment here would replace the help of each command.
#[derive(Args, Serialize)]
pub struct Revision {
    /// The record
    id: String,
    /// The reason, which views show beside the record
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
    why: String,
    /// Remove a field, by its name in `warrant describe`
    #[arg(long, value_name = "FIELD")]
    clear: Vec<String>,
}

// The check of a claim or a job.
#[derive(Args, Serialize)]
pub struct CheckFields {
    /// A shell command, run at the workspace's root, that exits 0 when all is well
    #[arg(long, value_name = "COMMAND")]
    check: Option<String>,
    /// CEL that must also hold over the JSON that the check prints
    #[arg(long, value_name = "CEL", allow_hyphen_values = true, value_parser = prose)]
    condition: Option<String>,
    /// A file or folder that it rests on [default: all that git does not ignore]
    #[arg(long = "input", value_name = "PATH")]
    inputs: Vec<String>,
    /// The check's time limit [default: 10m]
    #[arg(long, value_name = "TIME")]
    timeout: Option<String>,
}

/// Takes any text, such as `---` or `-1.5`, except what is plainly a misplaced option.
fn prose(text: &str) -> Result<String, &'static str> {
    let name =
        text.strip_prefix("--").filter(|name| name.starts_with(|c: char| c.is_ascii_lowercase()));
    match name
        .is_some_and(|name| name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-'))
    {
        true => Err("this looks like an option, and text belongs here"),
        false => Ok(text.to_owned()),
    }
}

fn actor(name: &str) -> Result<String, &'static str> {
    let is_name = !name.trim().is_empty() && name.len() <= 100 && !name.contains(char::is_control);
    is_name.then(|| name.to_owned()).ok_or("a name is one line of 1 to 100 bytes")
}
