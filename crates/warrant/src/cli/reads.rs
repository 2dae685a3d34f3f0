//! The commands that only read.

use clap::Args;
use warrant_core::Result;
use warrant_core::ops::{Brief, CheckHealth, Describe, List, Log, Next, Search, Show, Why};

use super::Global;
use crate::terminal;

#[derive(Args)]
pub struct BriefArgs {
    /// An intent, job or claim, to see just its line of work
    id: Option<String>,
}

impl BriefArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        global.answer(Brief { id: self.id })
    }
}

#[derive(Args)]
pub struct NextArgs {
    /// Only jobs under this intent
    #[arg(long, value_name = "INTENT")]
    under: Option<String>,
    /// How many to give [default: 5]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// Say how each score comes about; `why JOB` says that of any job
    #[arg(long)]
    explain: bool,
}

impl NextArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        let page = global.workspace()?.run(Next {
            under: self.under,
            limit: self.limit,
            explain: self.explain,
        })?;
        if page.records.is_empty() && !global.json {
            terminal::say(|text| text.line(crate::render::NOTHING_READY));
            return Ok(());
        }
        terminal::print(&page, global.json)
    }
}

#[derive(Args)]
pub struct ShowArgs {
    /// The record
    id: String,
}

impl ShowArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        global.answer(Show { id: self.id })
    }
}

#[derive(Args)]
pub struct WhyArgs {
    /// The record
    id: String,
}

impl WhyArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        global.answer(Why { id: self.id })
    }
}

#[derive(Args)]
#[command(
    after_help = "Examples:\n  warrant list claim --standing suspect\n  warrant list job --under i-4k"
)]
pub struct ListArgs {
    /// The kind of record; `warrant describe` lists them
    kind: String,
    /// Only those of this standing; `fallen` is any of refuted, contested and suspect
    #[arg(long)]
    standing: Option<String>,
    /// Only those under this intent, claim or job
    #[arg(long, value_name = "ID")]
    under: Option<String>,
    /// How many to give [default: all]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
}

impl ListArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        let Self { kind, standing, under, limit } = self;
        let page = global.workspace()?.run(List { kind, standing, under, limit, offset: None })?;
        if page.records.is_empty() && !global.json {
            terminal::say(|text| text.line("There are none."));
        }
        terminal::print(&page, global.json)
    }
}

#[derive(Args)]
#[command(
    after_help = "Examples:\n  warrant search lease expiry\n  warrant search 基态能量 --kind claim"
)]
pub struct SearchArgs {
    /// Words, or an id
    #[arg(required = true, allow_negative_numbers = true)]
    text: Vec<String>,
    /// Only records of this kind
    #[arg(long)]
    kind: Option<String>,
    /// How many to give [default: 10]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
}

impl SearchArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        global.answer(Search { text: self.text.join(" "), kind: self.kind, limit: self.limit })
    }
}

#[derive(Args)]
pub struct LogArgs {
    /// A record, to see its history and that of what is filed under it
    id: Option<String>,
    /// How many transactions to give; 0 gives all [default: 20, or all of a record's]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
}

impl LogArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        let limit = self.limit.or(self.id.is_none().then_some(20)).filter(|&limit| limit > 0);
        global.answer(Log { id: self.id, limit, own: false })
    }
}

#[derive(Args)]
pub struct CheckArgs {
    /// Give every finding, and group none
    #[arg(long)]
    all: bool,
    /// The fingerprint that the root key must have [default: the one remembered for you]
    #[arg(long, value_name = "SHA256:...")]
    root: Option<String>,
}

impl CheckArgs {
    pub fn run(self, global: &Global) -> Result<bool> {
        let mut workspace = global.workspace()?;
        let root = self.root.or(workspace.caller.root.take());
        workspace.caller.root.clone_from(&root);
        let health = workspace.run(CheckHealth { all: self.all, root })?;
        terminal::print(&health, global.json).map(|()| health.ok)
    }
}

#[derive(Args)]
pub struct DescribeArgs {
    /// A kind of record
    kind: Option<String>,
}

impl DescribeArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        terminal::print(&Describe { kind: self.kind }.answer()?, global.json)
    }
}
