//! The commands. Each one's arguments are beside the code that runs it.

mod agent;
mod amend;
mod any_kind;
mod decisions;
mod drift;
mod fields;
mod findings;
mod global;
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

use clap::{CommandFactory, Parser, Subcommand};
use warrant_core::Result;
use warrant_core::model::Verdict;

use self::fields::{CheckFields, Revision, choice, entry_of, prose};
use self::global::Global;
pub use self::hook::is_hook;
use crate::{mcp, terminal};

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
