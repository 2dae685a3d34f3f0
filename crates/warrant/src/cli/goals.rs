//! `intent`, `plan`, `feedback` and `policy`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::json;
use warrant_core::Result;
use warrant_core::model::{
    AgentIntents, Author, Channel, Clash, Fields, GoalType, Horizon, Kind, Permission, Risk, Stake,
    Strength, Tie,
};
use warrant_core::ops::{Act, Action, ListFeedback, Plan, ReportIntent, ShowPolicy, Tree};

use super::jobs::{Change, Ending, WorkFields};
use super::{Global, Revision, choice, prose};

const ADD_EXAMPLES: &str = "\
Examples:
  warrant intent add \"Ship the importer\" --priority high --scope src --constraint \"No new dependencies\"
  warrant intent add \"The suite stays green\" --type maintain";

#[derive(Subcommand)]
#[command(defer = true)]
pub enum IntentCommand {
    /// Add a goal
    #[command(after_help = ADD_EXAMPLES)]
    Add {
        /// The goal, in a line
        #[arg(allow_hyphen_values = true, value_parser = prose)]
        title: String,
        #[command(flatten)]
        fields: IntentFields,
    },
    /// Change a goal, saying why; a list that you give replaces the old one
    #[command(
        after_help = "Example:\n  warrant intent revise i-4k --title \"Ship CSV only\" --feedback f-8d --why \"XML has no users\""
    )]
    Revise {
        #[command(flatten)]
        revision: Revision,
        /// The new title
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
        title: Option<String>,
        /// Feedback, a fallen claim or a failed result that this answers
        #[arg(long, value_name = "ID")]
        feedback: Vec<String>,
        #[command(flatten)]
        fields: IntentFields,
    },
    /// Say how one goal bears on another; `retract` undoes that
    #[command(
        after_help = "Example:\n  warrant intent link i-4k conflicts_with i-7p --conflict resource"
    )]
    Link(LinkArgs),
    /// Show the goals as a tree, with their criteria and open jobs
    Tree {
        /// The goal at its top [default: all]
        id: Option<String>,
        /// Also the work that has ended
        #[arg(long)]
        all: bool,
    },
    /// Show what has changed in a goal and why, and what that leaves open
    Report {
        /// The goal
        id: String,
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

#[derive(Args, Serialize)]
pub struct IntentFields {
    /// The intent that it serves
    #[arg(long, value_name = "ID")]
    parent: Option<String>,
    /// A `maintain` goal never closes, and a `perform` goal ends with its work [default: achieve]
    #[arg(long = "type", visible_alias = "goal-type", value_name = "TYPE", value_parser = choice::<GoalType>())]
    goal_type: Option<GoalType>,
    /// Who made it; from an agent's shell it is always an agent's
    #[arg(long, value_name = "WHO", value_parser = choice::<Author>())]
    source: Option<Author>,
    #[command(flatten)]
    #[serde(flatten)]
    work: WorkFields,
    /// Something that its work must respect
    #[arg(long = "constraint", value_name = "TEXT", allow_hyphen_values = true, value_parser = prose, help_heading = "Bounds")]
    constraints: Vec<String>,
    /// A file, folder or glob pattern that its work may change
    #[arg(long, value_name = "PATH", help_heading = "Bounds")]
    scope: Vec<String>,
    /// Something that its work may do; some of these raise its risk
    #[arg(long = "permission", value_name = "WHAT", value_delimiter = ',', value_parser = choice::<Permission>(), help_heading = "Bounds")]
    permissions: Vec<Permission>,
    /// How much harm pursuing it could do; from high up, its work waits for a human
    #[arg(long, value_name = "LEVEL", value_parser = choice::<Risk>(), help_heading = "Bounds")]
    risk: Option<Risk>,
    /// What of other people's it could harm; its work then waits for a human
    #[arg(long, value_name = "WHAT", value_delimiter = ',', value_parser = choice::<Stake>(), help_heading = "Bounds")]
    affects: Vec<Stake>,
    /// Have its work wait for a human, whatever its risk
    #[arg(long, help_heading = "Bounds")]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    approval_required: bool,
    /// How much it matters in the long run
    #[arg(long, value_name = "0..1", help_heading = RANKING)]
    strategic_value: Option<String>,
    /// How much is lost by delay
    #[arg(long, value_name = "0..1", help_heading = RANKING)]
    urgency: Option<String>,
    /// How much the user cares
    #[arg(long, value_name = "0..1", help_heading = RANKING)]
    user_importance: Option<String>,
    /// How closely it serves the goals above it
    #[arg(long, value_name = "0..1", help_heading = RANKING)]
    alignment_weight: Option<String>,
    /// How soon it is meant to pay off
    #[arg(long, visible_alias = "horizon", value_name = "TERM", value_parser = choice::<Horizon>(), help_heading = RANKING)]
    time_horizon: Option<Horizon>,
}

const RANKING: &str = "Ranking, beside --priority (by default as above it, or halfway)";

#[derive(Args, Serialize)]
pub struct LinkArgs {
    /// The first goal
    from: String,
    /// `depends_on` and blocks hold work back, supersedes retires, `conflicts_with` shows in briefs
    #[arg(value_parser = choice::<Tie>())]
    relation: Tie,
    /// The second goal
    to: String,
    /// How much the first contributes to the second
    #[arg(long, value_name = "LEVEL", value_parser = choice::<Strength>())]
    strength: Option<Strength>,
    /// What a conflict is over
    #[arg(long, value_name = "KIND", value_parser = choice::<Clash>())]
    conflict: Option<Clash>,
    /// The reason
    #[arg(long = "why", value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
    text: Option<String>,
}

impl IntentCommand {
    pub fn run(self, global: &Global) -> Result<()> {
        let act = |id, action, why| {
            global.act(Act { id, action, why, ttl: None, kind: Some(Kind::Intent) })
        };
        match self {
            Self::Add { title, fields } => {
                global.write_one(&[json!({"kind": "intent", "title": title}), json!(fields)])
            }
            Self::Revise { revision, title, feedback, fields } => global.write_one(&[
                json!({"kind": "intent", "title": title, "feedback": feedback}),
                json!(revision),
                json!(fields),
            ]),
            Self::Link(LinkArgs {
                from,
                relation: Tie::Contains,
                to,
                text,
                strength: None,
                conflict: None,
            }) => {
                let why = text.unwrap_or(format!("{from} contains it"));
                global.write_one(&[json!({"kind": "intent", "id": to, "parent": from, "why": why})])
            }
            Self::Link(link) => global.write_one(&[json!({"kind": "link"}), json!(link)]),
            Self::Tree { id, all } => global.answer(Tree { top: id, all }),
            Self::Report { id } => global.answer(ReportIntent { id }),
            Self::Close(Change { id, why }) => act(id, Action::Done, why),
            Self::Pause(Change { id, why }) => act(id, Action::Pause, why),
            Self::Reopen(Change { id, why }) => act(id, Action::Reopen, why),
            Self::Abandon(Ending { id, why }) => act(id, Action::Drop, Some(why)),
        }
    }
}

const PLAN_EXAMPLES: &str = r#"Finished work is always kept, and planning again adds nothing.

Examples:
  warrant plan i-4k --regenerate --dry-run
  warrant plan i-4k --from - <<'END'
  [{"title": "Parse dates", "check": "cargo test dates"},
   {"title": "Document the format", "after": ["Parse dates"]}]
  END"#;

#[derive(Args)]
#[command(after_help = PLAN_EXAMPLES)]
pub struct PlanArgs {
    /// The goal [default: all]
    intent: Option<String>,
    /// The whole plan, as JSON; jobs are matched by title, and unfinished ones that it lacks are dropped
    #[arg(long, value_name = "FILE", requires = "intent", conflicts_with = "regenerate")]
    from: Option<PathBuf>,
    /// Also drop the unfinished jobs that were made for an earlier text of their goal
    #[arg(long)]
    regenerate: bool,
    /// The reason for what is revised or dropped
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
    why: Option<String>,
    /// Only show what would change
    #[arg(long)]
    dry_run: bool,
}

impl PlanArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        let Self { intent, from, regenerate, why, dry_run } = self;
        let jobs = from.map(|file| warrant_formats::entries(&global.located(&file))).transpose()?;
        global.answer(Plan { intent, jobs, regenerate, why, dry_run })
    }
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum FeedbackCommand {
    /// Record something learned that bears on a goal
    #[command(
        after_help = "Example:\n  warrant feedback add i-4k \"No customer sends XML\" --basis c-7k --source knowledge"
    )]
    Add(FeedbackFields),
    /// List what no revision has answered, with failed checks and fallen claims; the grounded first
    List {
        /// Only that on this goal and those below it
        #[arg(long, value_name = "INTENT")]
        under: Option<String>,
    },
}

#[derive(Args, Serialize)]
pub struct FeedbackFields {
    /// The goal
    intent: String,
    /// What was learned
    #[arg(allow_hyphen_values = true, value_parser = prose)]
    text: String,
    /// A record that shows it; without one that stands, it is self-reflection
    #[arg(long, value_name = "ID")]
    basis: Vec<String>,
    /// Where it comes from
    #[arg(long, value_name = "SOURCE", value_parser = choice::<Channel>())]
    source: Option<Channel>,
    /// What it suggests doing with the goal
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
    proposal: Option<String>,
    /// A file or URL that it mentions
    #[arg(long = "cite", value_name = "PATH")]
    cites: Vec<String>,
}

impl FeedbackCommand {
    pub fn run(self, global: &Global) -> Result<()> {
        match self {
            Self::Add(fields) => global.write_one(&[json!({"kind": "feedback"}), json!(fields)]),
            Self::List { under } => global.answer(ListFeedback { under }),
        }
    }
}

#[derive(Args)]
pub struct PolicyArgs {
    #[command(subcommand)]
    command: Option<PolicyCommand>,
}

#[derive(Subcommand)]
enum PolicyCommand {
    /// Change the policy; what that loosens waits for a human's approval
    #[command(
        after_help = "Example:\n  warrant policy set --weight urgency=3 --why \"The release is near\""
    )]
    Set(PolicyFields),
}

#[derive(Args, Serialize)]
struct PolicyFields {
    /// The reason
    #[arg(long = "why", value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
    text: String,
    /// The risk from which a goal's work waits for a human
    #[arg(long, value_name = "LEVEL", value_parser = choice::<Risk>())]
    approval_from: Option<Risk>,
    /// The permissions that raise a goal's risk to high
    #[arg(long, value_name = "WHAT", value_delimiter = ',', value_parser = choice::<Permission>())]
    risky_permissions: Vec<Permission>,
    /// Whether work goes on for an agent's goal that no human has signed
    #[arg(long, value_name = "RULE", value_parser = choice::<AgentIntents>())]
    agent_intents: Option<AgentIntents>,
    /// How long an important goal may lie while lesser work is done
    #[arg(long, value_name = "TIME")]
    neglect_after: Option<String>,
    /// The weight of one term in the ranking of work
    #[arg(long = "weight", value_name = "TERM=NUMBER", value_parser = weight)]
    #[serde(skip)]
    weights: Vec<(String, f64)>,
}

fn weight(given: &str) -> Result<(String, f64), &'static str> {
    let parsed = given
        .split_once('=')
        .and_then(|(term, weight)| Some((term.replace('-', "_"), weight.parse().ok()?)));
    parsed.ok_or("write it as urgency=3")
}

impl PolicyArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        let Some(PolicyCommand::Set(fields)) = self.command else {
            return global.answer(ShowPolicy);
        };
        let weights: Fields =
            fields.weights.iter().map(|(term, weight)| (term.clone(), json!(weight))).collect();
        global.write_one(&[json!({"kind": "policy", "weights": weights}), json!(fields)])
    }
}
