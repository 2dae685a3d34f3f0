//! `agent eval`.

use std::path::PathBuf;

use clap::Args;
use warrant_core::{Error, Result, text};
use warrant_runtime::{Case, Options, Verdict};

use super::{Global, refusal};
use crate::cli::operator::RunOptions;
use crate::render::evaluation::{Evaluated, junit};
use crate::render::runs::warnings;
use crate::render::style;
use crate::terminal;

#[derive(Args)]
#[command(after_help = "Example:
  warrant agent eval triage --junit report.xml

The exit status is 0 only if every case passes and every threshold is met.")]
pub struct EvalArgs {
    /// A definition, or the name or id of one in agents/
    #[arg(value_name = "FILE")]
    agent: PathBuf,
    /// Run only this test case; nothing is then recorded
    #[arg(long, value_name = "ID")]
    case: Vec<String>,
    /// Grade with this model [default: your `judge`, or else its `judge_model`]
    #[arg(long, value_name = "PROVIDER/MODEL")]
    judge: Option<String>,
    /// Send its writes, and call its hooks [default: tell its model that they were carried out]
    #[arg(long)]
    live: bool,
    /// Write a JUnit report too
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// How many cases go on at once
    #[arg(long, short, value_name = "N", default_value = "4", value_parser = clap::value_parser!(u16).range(1..=1000))]
    jobs: u16,
    /// Record the result as evidence on this claim [default: on one that says that it passes]
    #[arg(long, value_name = "ID", conflicts_with_all = ["case", "model"])]
    claim: Option<String>,
    /// Record nothing in the ledger
    #[arg(long, conflicts_with = "claim")]
    no_record: bool,
    #[command(flatten)]
    options: RunOptions,
}

impl EvalArgs {
    pub fn run(self, global: &Global) -> Result<bool> {
        // An earlier report must not stand for a run that fails to make one.
        self.junit.iter().for_each(|file| _ = std::fs::write(global.located(file), ""));
        let mut site = global.site()?;
        let options = self.options.apply(&mut site, global)?;
        let options =
            Options { judge: self.judge, is_trial: true, withholds_writes: !self.live, ..options };
        let unrecorded = match () {
            () if self.no_record => Some("--no-record is given"),
            () if site.books.is_none() => Some("this is no workspace"),
            () if !self.case.is_empty() => Some("only some cases ran"),
            () if options.model.is_some() => Some("it ran on another model than its own"),
            () => None,
        };
        // A mistyped claim is refused before any model is paid.
        self.claim.iter().try_for_each(|claim| {
            global.workspace()?.record(claim, &[warrant_core::model::Kind::Claim]).map(drop)
        })?;
        let runtime = &site.runtime;
        let progress = |case: &Case| {
            let said = format!("ran {}", text::line(&case.id, 100));
            (!global.json).then(|| terminal::say(|out| out.line(out.paint(style::DIM, said))));
        };
        let (crew, evaluation) = site.enter(async {
            let bundle = runtime
                .library
                .open(runtime, &self.agent, &options.grant)
                .await
                .map_err(refusal)?;
            let crew = runtime.prepare(bundle, options).map_err(refusal)?;
            (!global.json).then(|| terminal::say(|out| warnings(out, &crew.needs)));
            let evaluation = runtime
                .evaluate(&crew, &self.case, self.jobs.into(), progress)
                .await
                .map_err(refusal)?;
            Ok((crew, evaluation))
        })?;
        let record = || {
            warrant_work::record_evaluation(
                &mut global.workspace()?,
                &crew,
                &evaluation,
                self.claim.as_deref(),
                self.live,
            )
        };
        let recorded = unrecorded
            .map_or_else(|| record().map_err(|error| error.to_string()), |why| Err(why.into()));
        let (claim, unrecorded) =
            recorded.map_or_else(|why| (None, Some(why)), |claim| (Some(claim), None));
        terminal::print(&Evaluated { evaluation: &evaluation, claim, unrecorded }, global.json)?;
        if let Some(file) = &self.junit {
            let file = global.located(file);
            let written = std::fs::create_dir_all(file.parent().unwrap_or(&file))
                .and_then(|()| std::fs::write(&file, junit(&evaluation)));
            written.map_err(|error| {
                Error::refused(
                    format!("cannot write {}: {error}", file.display()),
                    "check that path",
                )
            })?;
        }
        Ok(evaluation.verdict == Verdict::Passed)
    }
}
