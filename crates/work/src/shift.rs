//! `warrant work`: working and planning until there is a reason to stop.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use serde::Serialize;
use tokio::sync::{Mutex, RwLock};
use warrant_core::model::{Id, Kind, Standing};
use warrant_core::ops::{Pending, Tree, Verify};
use warrant_core::{Error, Result, Summary};
use warrant_runtime::{Crew, Journal, Options, Report, Runtime, Spent, Start, Status};

use crate::desk::Desk;
use crate::taking::is_down;
use crate::{Books, refusal};

/// How often the planner looks at one intent.
const PLANS: usize = 2;

pub struct Work {
    /// Only work under this intent.
    pub under: Option<String>,
    /// These two are for the jobs that name no agent and no skill that an agent has.
    pub agent: Option<String>,
    pub command: Option<String>,
    /// How long a command may work on one attempt.
    pub timeout: Duration,
    /// How many at once.
    pub jobs: usize,
    pub attempts: u32,
    /// Whether the planner looks at intents that have run out of work.
    pub plan: bool,
    /// Whether it waits for jobs when none is ready.
    pub wait: bool,
    /// The name under which jobs are held. It must be the same after a restart.
    pub holder: String,
    pub options: Options,
}

/// What came of a job, or of planning an intent.
#[derive(Clone, Debug, Serialize)]
pub struct Handled {
    pub id: Id,
    pub title: String,
    pub outcome: Outcome,
    pub why: String,
    pub worker: String,
    pub attempts: u32,
    /// The run of its last attempt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Done,
    Planned,
    /// No attempt passed its checks.
    Failed,
    /// What judges it changed meanwhile.
    Distrusted,
    /// For a human, or for a tool's result.
    Waiting,
    Paused,
    Budget,
    Unassigned,
    /// Something outside the worker is wrong: a grant, a server, or a check that cannot run.
    Stuck,
}

/// Why `work` stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Interrupted,
    Budget,
    /// Jobs were left unfinished.
    Unfinished,
    Gate,
    Paused,
    NothingReady,
}

#[derive(Clone, Debug, Serialize)]
pub struct Worked {
    pub stopped: Ending,
    pub why: String,
    pub jobs: Vec<Handled>,
    /// The intents that were worked on or named, as they stand now.
    pub intents: Vec<Summary>,
    pub spent: Spent,
}

#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    Began(&'a Handled),
    Warning(&'a str),
    Failed { job: &'a Handled, why: &'a str },
    Ended(&'a Handled),
}

impl Handled {
    pub(crate) fn of(id: &Id, title: &str) -> Self {
        Self {
            id: id.clone(),
            title: title.into(),
            outcome: Outcome::Stuck,
            why: String::new(),
            worker: String::new(),
            attempts: 0,
            run: None,
        }
    }

    pub(crate) fn ended(self, outcome: Outcome, why: String) -> Self {
        Self { outcome, why, ..self }
    }
}

pub(crate) struct Shift<'a> {
    pub work: &'a Work,
    pub runtime: &'a Runtime,
    pub books: &'a Books,
    pub tell: &'a dyn Fn(Progress<'_>),
    /// Workers share it. A check that needs the files to hold still has it alone.
    pub floor: RwLock<()>,
    /// One job is judged at a time, so that the last of an intent knows that it is.
    pub bench: Mutex<()>,
    pub began: jiff::Timestamp,
    /// The jobs that are not to be taken up again.
    pub seen: RefCell<HashSet<Id>>,
    /// Whether it has said that it cannot reach the database.
    pub is_cut_off: Cell<bool>,
    crews: RefCell<HashMap<String, Rc<Crew>>>,
    spent: RefCell<Spent>,
}

impl Work {
    pub async fn run(
        &self,
        runtime: &Runtime,
        books: &Books,
        tell: &dyn Fn(Progress<'_>),
    ) -> Result<Worked> {
        let ((floor, bench, seen, is_cut_off, crews, spent), began) =
            (Default::default(), jiff::Timestamp::now());
        let shift = Shift {
            work: self,
            runtime,
            books,
            tell,
            floor,
            bench,
            began,
            seen,
            is_cut_off,
            crews,
            spent,
        };
        let (mut handled, mut plans, mut checked) = (Vec::new(), Vec::new(), 0);
        runtime.runs.store.iter().try_for_each(warrant_store::Store::expect_ready)?;
        for name in self
            .agent
            .iter()
            .map(String::as_str)
            .chain(self.plan.then_some(warrant_runtime::Library::PLANNER))
        {
            shift.crew(name).await?;
        }
        loop {
            shift.work_off(&mut handled).await?;
            let since = if self.wait { checked.min(handled.len()) } else { 0 };
            let review = async {
                Ok((
                    shift.recheck(&handled[since..]).await?,
                    shift.plan_one(&handled, &mut plans).await?,
                ))
            };
            let Some((intents, planned)) =
                shift.reconnecting(Box::pin(review)).await.transpose()?
            else {
                tokio::time::sleep(Duration::from_millis(500)).await;
                if shift.must_stop() {
                    return Err(Error::refused(
                        "it stopped while the database was away",
                        "run it again to go on",
                    ));
                }
                continue;
            };
            checked = handled.len();
            if let Some(planned) = planned {
                handled.extend(planned.inspect(|planned| tell(Progress::Ended(planned))));
                continue;
            }
            if self.wait && !is_down(&handled) && shift.await_work(&mut handled).await {
                continue;
            }
            let (stopped, why) = shift.ending(&handled).await?;
            return Ok(Worked { stopped, why, jobs: handled, intents, spent: shift.spent.take() });
        }
    }
}

impl Shift<'_> {
    pub fn is_interrupted(&self) -> bool {
        self.runtime.interrupt.is_cancelled()
    }

    pub fn must_stop(&self) -> bool {
        self.is_interrupted() || self.runtime.budget.exhausted().is_some()
    }

    /// Has the planner look at an intent that has run out of work, and returns `None` if none has.
    /// `plans` has each earlier look, with how many jobs had been handled by then.
    async fn plan_one(
        &self,
        handled: &[Handled],
        plans: &mut Vec<(Id, usize)>,
    ) -> Result<Option<Option<Handled>>> {
        let failed = handled.iter().filter(|job| job.outcome == Outcome::Failed);
        let given_up: Vec<_> = failed.map(|job| job.id.clone()).collect();
        let jobs =
            handled.iter().filter(|job| plans.iter().all(|(intent, _)| *intent != job.id)).count();
        for intent in if self.work.plan { self.unplanned(&given_up).await? } else { Vec::new() } {
            // It looks again only once more work has been done.
            let (mark, looks) = (
                (intent.id.clone(), jobs),
                plans.iter().filter(|(id, _)| *id == intent.id).count(),
            );
            if !(self.must_stop() || plans.contains(&mark) || looks == PLANS) {
                plans.push(mark);
                return self.plan(&intent).await.map(Some);
            }
        }
        Ok(None)
    }

    /// Runs the criteria's checks that later work has made due, and returns how the intents stand.
    async fn recheck(&self, handled: &[Handled]) -> Result<Vec<Summary>> {
        let ids: Vec<_> = handled.iter().map(|job| job.id.clone()).collect();
        let (under, may_check) = (self.work.under.clone(), !self.is_interrupted());
        self.books
            .with(move |workspace| {
                let mut intents: Vec<_> = under
                    .iter()
                    .map(|name| workspace.record(name, &[Kind::Intent]).map(|intent| intent.id))
                    .collect::<Result<_>>()?;
                for job in workspace.stored(&ids)? {
                    let intent =
                        if job.record.kind() == Kind::Intent { Some(job.id) } else { job.home };
                    intents.extend(intent.filter(|intent| !intents.contains(intent)));
                }
                let mut standing = Vec::new();
                for intent in intents {
                    let tree = || Tree { top: Some(intent.to_string()), all: false };
                    let parts = workspace.run(tree())?;
                    let has_work = parts.iter().any(|part| part.summary.kind == Kind::Job);
                    for part in parts.iter().filter(|part| {
                        may_check
                            && !ids.is_empty()
                            && part.summary.kind == Kind::Claim
                            && part.record.check().is_some()
                    }) {
                        let (claim, stands) = (&part.summary, part.summary.standing.is_proven());
                        if claim.standing == Standing::Suspect || !has_work && !stands {
                            let is_here =
                                workspace.lacked(std::slice::from_ref(&claim.id))?.is_none();
                            let verify = Verify { id: Some(claim.id.to_string()), all: false };
                            is_here.then(|| workspace.run(verify)).transpose()?;
                        }
                    }
                    standing
                        .extend(workspace.run(tree())?.into_iter().next().map(|top| top.summary));
                }
                Ok(standing)
            })
            .await
    }

    async fn ending(&self, handled: &[Handled]) -> Result<(Ending, String)> {
        let with = |outcomes: &[Outcome]| {
            handled.iter().filter(|job| outcomes.contains(&job.outcome)).collect::<Vec<_>>()
        };
        let names = |jobs: &[&Handled]| {
            warrant_core::text::some(&jobs.iter().map(|job| job.id.as_str()).collect::<Vec<_>>(), 5)
        };
        let tree = self.books.run(Tree { top: self.work.under.clone(), all: false }).await?;
        let standing = |wanted| {
            tree.iter()
                .map(|branch| &branch.summary)
                .filter(move |one| one.standing == wanted && one.kind.is_work())
        };
        let unfinished =
            with(&[Outcome::Failed, Outcome::Distrusted, Outcome::Unassigned, Outcome::Stuck]);
        let budget = self.runtime.budget.exhausted().filter(|_| {
            !with(&[Outcome::Budget]).is_empty()
                || standing(Standing::Ready).count() > unfinished.len()
        });
        let pending = self.books.run(Pending).await?;
        let gated = standing(Standing::NeedsApproval)
            .find(|one| pending.iter().any(|asked| asked.id == one.id));
        Ok(if self.is_interrupted() {
            (Ending::Interrupted, "it was interrupted; run it again to go on".into())
        } else if let Some(why) = budget {
            (Ending::Budget, format!("{why}; run it again to go on"))
        } else if !unfinished.is_empty() {
            (Ending::Unfinished, format!("it could not finish {}", names(&unfinished)))
        } else if let Some(job) = with(&[Outcome::Waiting]).first() {
            (Ending::Gate, format!("{}; then run it again", job.why))
        } else if let Some(intent) = gated {
            (Ending::Gate, warrant_core::ops::gate_line(intent.name()))
        } else if let Some(paused) =
            standing(Standing::Paused)
                .next()
                .map(Summary::name)
                .or(with(&[Outcome::Paused]).first().map(|job| job.id.as_str()))
        {
            (Ending::Paused, format!("{paused} is paused, and no other job is ready"))
        } else if let Some(failed) = standing(Standing::Failed).next().map(Summary::name) {
            let why =
                format!("no job is ready, and {failed} has failed; see `warrant why {failed}`");
            (if handled.is_empty() { Ending::NothingReady } else { Ending::Unfinished }, why)
        } else {
            (Ending::NothingReady, "no job is ready".into())
        })
    }

    async fn crew(&self, name: &str) -> Result<Rc<Crew>> {
        if let Some(crew) = self.crews.borrow().get(name) {
            return Ok(crew.clone());
        }
        let (runtime, options) = (self.runtime, &self.work.options);
        let bundle = runtime
            .library
            .open(runtime, Path::new(name), &options.grant)
            .await
            .map_err(refusal)?;
        let crew = Rc::new(runtime.prepare(bundle, options.clone()).map_err(refusal)?);
        crew.expect_ready(runtime).map_err(refusal)?;
        crew.needs.warnings.iter().for_each(|need| {
            (self.tell)(Progress::Warning(&format!("{}: {}", need.agent, need.message)));
        });
        self.crews.borrow_mut().insert(name.into(), crew.clone());
        Ok(crew)
    }

    /// Holds the run that a desk names, unless it has been removed.
    pub fn run_on(&self, desk: &Desk) -> Result<Option<Journal>> {
        let held = desk.papers.run.as_ref().map(|run| self.runtime.runs.hold_any(run));
        Ok(held.transpose().map_err(refusal)?.flatten())
    }

    /// Takes up the run that the desk names, or else starts one. One that has completed has no crew.
    pub async fn enlist(
        &self,
        agent: &str,
        work: String,
        task: String,
        desk: &mut Desk,
        handled: &mut Handled,
    ) -> Result<(Option<Rc<Crew>>, Journal)> {
        let earlier = self.run_on(desk)?;
        let (crew, journal) = match earlier.map(|journal| (journal.report().status, journal)) {
            Some((Status::Completed, journal)) => (None, journal),
            Some((status, mut journal)) if status != Status::Cancelled => (
                Some(Rc::new(
                    self.runtime
                        .reopen(&mut journal, self.work.options.clone(), &[])
                        .map_err(refusal)?,
                )),
                journal,
            ),
            _ => {
                desk.papers.run = None;
                desk.save()?;
                let crew = self.crew(agent).await?;
                let journal = self
                    .runtime
                    .begin(
                        &crew,
                        Start { input: task.into(), work: Some(work), ..Start::default() },
                    )
                    .map_err(refusal)?;
                desk.papers.run = Some(journal.id().into());
                desk.save()?;
                (Some(crew), journal)
            }
        };
        (handled.worker, handled.run) = (journal.report().agent, Some(journal.id().into()));
        Ok((crew, journal))
    }

    pub async fn drive(
        &self,
        crew: Option<Rc<Crew>>,
        journal: &Journal,
        handled: &mut Handled,
    ) -> Result<Report> {
        (self.tell)(Progress::Began(handled));
        let Some(crew) = crew else { return Ok(journal.report()) };
        let report = self.runtime.drive(&crew, journal, false).await.map_err(refusal)?;
        self.spent.borrow_mut().add(&report.spent.since(&journal.report().spent));
        Ok(report)
    }
}
