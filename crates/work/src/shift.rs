//! `warrant work`: working and planning until there is a reason to stop.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::{Mutex, RwLock};
use warrant_core::model::{Id, Kind, Standing};
use warrant_core::ops::{Pending, Tree, Verify};
use warrant_core::{Error, Result, Summary};
use warrant_runtime::{Crew, Options, Runtime, Spent};

use crate::judge::check_overlooked;
use crate::taking::is_down;
use crate::{Books, Ending, Handled, Outcome, Progress, Worked};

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
    pub crews: RefCell<HashMap<String, Rc<Crew>>>,
    pub spent: RefCell<Spent>,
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
        let is_fleet = self.runtime.runs.store.is_some();
        self.books
            .with(move |workspace| {
                if is_fleet && may_check && !ids.is_empty() {
                    check_overlooked(workspace, under.clone())?;
                }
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
        let is_own = |job: &&Summary| job.holder.as_ref() == Some(&self.work.holder);
        let budget = self.runtime.budget.exhausted().filter(|_| {
            !with(&[Outcome::Budget]).is_empty()
                || standing(Standing::Ready).count() > unfinished.len()
                || standing(Standing::Taken).filter(is_own).count()
                    > with(&[Outcome::Waiting]).len()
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
}
