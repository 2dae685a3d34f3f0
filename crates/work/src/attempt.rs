//! One job: a worker tries it, its checks judge that, and a failure is filed and tried again.

use std::fmt::Write as _;
use std::time::Duration;

use serde_json::json;
use warrant_core::model::{self, Id, Job, Kind, Record, Standing};
use warrant_core::ops::{Act, Action, Brief, Checked, Drift, FindJudges, Signal, Verify, Write};
use warrant_core::{Error, Result, Workspace, text};
use warrant_runtime::{Report, Status, shell};

use crate::assign::{Worker, choose};
use crate::books::act;
use crate::desk::Desk;
use crate::shift::Shift;
use crate::tools::{assignment, entry};
use crate::{Handled, Outcome, Progress};

/// A lease is short, so that it soon ends if `work` is killed, and is renewed as work goes on.
const LEASE: &str = "3m";
const RENEWALS: u32 = 60;
/// How often a job in hand is looked at, to see whether someone has paused it.
const WATCH: Duration = Duration::from_secs(1);

/// How a worker's turn at a job ended.
pub(crate) enum Turn {
    /// With what it said.
    Finished(String),
    /// By a fault of its own, which another attempt may not have.
    Failed {
        public: String,
        private: String,
    },
    Stopped(Outcome, String),
}

pub(crate) fn run_checks(workspace: &mut Workspace, job: &Id) -> Result<Vec<Checked>> {
    let mut all = Vec::new();
    for id in workspace.run(FindJudges { job: job.clone() })?.checks {
        all.extend(workspace.run(Verify { id: Some(id.to_string()), all: false })?.checks);
    }
    Ok(all)
}

pub(crate) fn said(check: &Checked) -> String {
    let output = check.output.as_ref().map(|output| format!("\n{output}")).unwrap_or_default();
    format!("{} \"{}\": {}{output}", check.subject.name(), check.subject.title, check.said())
}

fn hold(id: &Id, action: Action) -> Act {
    Act { ttl: Some(LEASE.into()), ..act(id, action, None) }
}

impl Shift<'_> {
    /// Works on a job until it is done or has to be left. It is `None` if someone else has the job.
    pub async fn handle(&self, id: Id) -> Result<Option<Handled>> {
        let Some(mut desk) = Desk::take(self.runtime, &id)? else { return Ok(None) };
        let stored = self
            .books
            .with({
                let id = id.clone();
                move |workspace| workspace.record(id.as_str(), &[Kind::Job])
            })
            .await?;
        let Record::Job(job) = stored.record else { return Ok(None) };
        let mut handled = Handled::of(&id, &job.title);
        let worker = match choose(&job, self.work, &self.runtime.library) {
            Ok(worker) => worker,
            Err(why) => return Ok(Some(handled.ended(Outcome::Unassigned, why))),
        };
        // A lease under this name is one that a killed process left, as the desk was free.
        if self.books.run(hold(&id, Action::Take)).await.is_err()
            && self.books.run(hold(&id, Action::Renew)).await.is_err()
        {
            return Ok(None);
        }
        let ended = self.attempts(&id, &job, &worker, &mut desk, &mut handled).await;
        _ = self.books.run(act(&id, Action::Release, None)).await;
        let (outcome, why) = match ended {
            Err(Error::Refused { message, hint }) => (Outcome::Stuck, format!("{message}; {hint}")),
            ended => ended?,
        };
        Ok(Some(handled.ended(outcome, why)))
    }

    async fn attempts(
        &self,
        id: &Id,
        job: &Job,
        worker: &Worker,
        desk: &mut Desk,
        handled: &mut Handled,
    ) -> Result<(Outcome, String)> {
        let terms = self.books.run(FindJudges { job: id.clone() }).await?.digest;
        let eased = self.eased(job).await?;
        if desk.papers.run.is_none() && self.runtime.budget.exhausted().is_none() {
            self.leased(id, self.baseline(id)).await?;
        }
        let mut last = String::new();
        while handled.attempts < self.work.attempts {
            if let Some(why) = self.runtime.budget.exhausted().filter(|_| desk.papers.run.is_none())
            {
                return Ok((Outcome::Budget, why));
            }
            handled.attempts += 1;
            let turn = {
                let _working = self.floor.read().await;
                self.turn(id, job, worker, desk, handled).await?
            };
            if self.books.run(FindJudges { job: id.clone() }).await?.digest != terms {
                return self
                    .distrust(id, job, desk, "what judges it was changed while a worker had it")
                    .await;
            }
            let (public, private, basis) = match turn {
                Turn::Stopped(outcome, why) => return Ok((outcome, why)),
                Turn::Failed { public, private } => (public, private, Vec::new()),
                Turn::Finished(answer) => {
                    let _judging = self.bench.lock().await;
                    let checks = self.checks(id).await?;
                    if let Some(void) =
                        checks.iter().find(|check| check.outcome == model::Outcome::Void)
                    {
                        return Ok((
                            if self.is_interrupted() { Outcome::Paused } else { Outcome::Stuck },
                            format!("{}: {}", void.subject.name(), void.said()),
                        ));
                    }
                    let failed: Vec<_> = checks
                        .iter()
                        .filter(|check| check.outcome == model::Outcome::Failed)
                        .collect();
                    if failed.is_empty()
                        && self.eased(job).await?.iter().any(|id| !eased.contains(id))
                    {
                        return self
                            .distrust(
                                id,
                                job,
                                desk,
                                "its check passes only since the tests were changed",
                            )
                            .await;
                    }
                    if failed.is_empty() {
                        return self.finish(id, desk, handled, checks.len()).await;
                    }
                    let public: Vec<_> = failed
                        .iter()
                        .map(|check| format!("{}: {}", check.subject.name(), check.text))
                        .collect();
                    let seen: Vec<_> = failed.iter().map(|check| said(check)).collect();
                    let private = format!(
                        "{}\nThe worker had said: {}",
                        seen.join("\n"),
                        text::clip(&answer, 1500)
                    );
                    (
                        public.join("; "),
                        private,
                        failed.iter().map(|check| check.id.clone()).collect(),
                    )
                }
            };
            let text = format!(
                "Attempt {} at {id} by {} failed: {public}",
                desk.papers.lessons.len() + 1,
                handled.worker
            );
            let source = if basis.is_empty() { "runtime" } else { "job_report" };
            desk.papers.feedback.push(self.feedback(job, &text, source, &basis).await?);
            desk.papers.lessons.push(self.runtime.scrubbed(private));
            desk.papers.run = None;
            desk.save()?;
            (self.tell)(Progress::Failed { job: handled, why: &public });
            last = public;
        }
        Ok((Outcome::Failed, last))
    }

    /// Runs each criterion's check that has never run, so that a pass can be traced to what changed.
    async fn baseline(&self, id: &Id) -> Result<()> {
        let job = id.clone();
        self.books
            .with(move |workspace| {
                let checks = workspace.run(FindJudges { job })?.checks;
                for claim in workspace.stored(&checks)?.iter().filter(|one| {
                    matches!(
                        one.standing,
                        Standing::Open | Standing::Supported | Standing::Reported
                    )
                }) {
                    workspace.run(Verify { id: Some(claim.id.to_string()), all: false })?;
                }
                Ok(())
            })
            .await
    }

    /// Runs a job's checks. One that says nothing is run again with no worker at the files.
    async fn checks(&self, id: &Id) -> Result<Vec<Checked>> {
        let run = || {
            self.books.with({
                let id = id.clone();
                move |workspace| run_checks(workspace, &id)
            })
        };
        let is_alone = self.work.jobs == 1;
        let checks = self.leased(id, run()).await?;
        if is_alone
            || self.is_interrupted()
            || checks.iter().all(|check| check.outcome != model::Outcome::Void)
        {
            return Ok(checks);
        }
        self.leased(id, async {
            let _alone = self.floor.write().await;
            run().await
        })
        .await
    }

    /// Keeps a job's lease for as long as some work takes.
    async fn leased<T>(&self, id: &Id, work: impl Future<Output = T>) -> T {
        let renew = async {
            loop {
                tokio::time::sleep(WATCH * RENEWALS).await;
                _ = self.books.run(hold(id, Action::Renew)).await;
            }
        };
        tokio::select! { outcome = work => outcome, never = renew => never }
    }

    /// Returns once a job is no longer one to work on, with how it stands.
    async fn withdrawn(&self, id: &Id) -> Standing {
        loop {
            tokio::time::sleep(WATCH).await;
            let now = self
                .books
                .with({
                    let id = id.clone();
                    move |workspace| workspace.record(id.as_str(), &[Kind::Job])
                })
                .await;
            if let Some(standing) = now
                .ok()
                .map(|job| job.standing)
                .filter(|now| !matches!(now, Standing::Ready | Standing::Taken))
            {
                return standing;
            }
        }
    }

    async fn eased(&self, job: &Job) -> Result<Vec<Id>> {
        let drift =
            self.books.run(Drift { under: Some(job.intent.to_string()), all: false }).await?;
        Ok(drift
            .warnings
            .into_iter()
            .filter(|warning| warning.signal == Signal::CheckWeakened)
            .map(|warning| warning.record.id)
            .collect())
    }

    async fn feedback(&self, job: &Job, text: &str, source: &str, basis: &[Id]) -> Result<Id> {
        let record = entry(
            &json!({"kind": "feedback", "intent": job.intent, "text": text}),
            &json!({"source": source, "basis": basis}),
        );
        Ok(self.books.run(Write { records: vec![record] }).await?.first.id)
    }

    /// Puts a job aside for a human, as its checks no longer show what they were to show.
    async fn distrust(
        &self,
        id: &Id,
        job: &Job,
        desk: &mut Desk,
        why: &str,
    ) -> Result<(Outcome, String)> {
        self.feedback(job, &format!("{id} was not accepted: {why}"), "runtime", &[]).await?;
        self.books.run(act(id, Action::Pause, Some(why.into()))).await?;
        desk.clear();
        Ok((
            Outcome::Distrusted,
            format!("{why}; see `warrant drift` and `warrant log`, then `warrant job reopen {id}`"),
        ))
    }

    async fn finish(
        &self,
        id: &Id,
        desk: &mut Desk,
        handled: &Handled,
        checks: usize,
    ) -> Result<(Outcome, String)> {
        let judged = if checks == 0 {
            "nothing checks it".into()
        } else {
            format!("{} passed", text::count(checks, "check"))
        };
        let run =
            handled.run.as_ref().map(|run| format!(" in run {}", &run[..8])).unwrap_or_default();
        let receipt = self
            .books
            .run(act(id, Action::Done, Some(format!("by {}{run}; {judged}", handled.worker))))
            .await?;
        for feedback in &desk.papers.feedback {
            _ = self
                .books
                .run(act(
                    feedback,
                    Action::Retract,
                    Some(format!("a later attempt at {id} succeeded")),
                ))
                .await;
        }
        desk.clear();
        Ok((Outcome::Done, [judged].into_iter().chain(receipt.note).collect::<Vec<_>>().join("; ")))
    }

    async fn task(&self, id: &Id, job: &Job, lessons: &[String]) -> Result<String> {
        let mut brief = self.books.run(Brief { id: Some(id.to_string()) }).await?;
        let judges = self.books.run(FindJudges { job: id.clone() }).await?.checks;
        let judges = self.books.with(move |workspace| workspace.stored(&judges)).await?;
        // A brief tells its reader to take and finish the job, which a worker leaves to `work`.
        brief.next_step =
            format!("{id} is taken for you. When you have finished, Warrant closes it");
        for check in judges.iter().filter_map(|judge| judge.record.check()) {
            let condition = check.condition.map(|condition| format!(" with {condition}"));
            _ = write!(
                brief.next_step,
                ", if `{}` passes{}",
                check.command,
                condition.unwrap_or_default()
            );
        }
        let mut task = format!("The state of the work:\n\n{}", (self.books.render)(&brief));
        for (lesson, n) in lessons.iter().zip(1..).skip(lessons.len().saturating_sub(3)) {
            _ = write!(task, "\nAttempt {n} at your job failed:\n{lesson}\n");
        }
        let detail =
            job.detail.as_ref().filter(|_| !job.generated).map(|detail| format!("\n{detail}"));
        _ = write!(task, "\nYour job: {}{}\n", job.title, detail.unwrap_or_default());
        Ok(task)
    }

    async fn turn(
        &self,
        id: &Id,
        job: &Job,
        worker: &Worker,
        desk: &mut Desk,
        handled: &mut Handled,
    ) -> Result<Turn> {
        let task = self.task(id, job, &desk.papers.lessons).await?;
        let left =
            |standing| Turn::Stopped(Outcome::Paused, format!("it became {standing} meanwhile"));
        let line = match worker {
            Worker::Command(line) if desk.papers.run.is_none() => line,
            _ => {
                let name = if let Worker::Agent(name) = worker { name } else { "" };
                let (crew, journal) =
                    self.enlist(name, assignment(Kind::Job, id), task, desk, handled).await?;
                let withdraw = async {
                    self.withdrawn(id).await;
                    _ = journal.signal(warrant_runtime::Signal::Pause);
                    std::future::pending().await
                };
                let work = async {
                    tokio::select! { report = self.drive(crew, &journal, handled) => report, never = withdraw => never }
                };
                return self.leased(id, work).await.map(Turn::from);
            }
        };
        if let Err(why) = self.runtime.budget.take_step() {
            return Ok(Turn::Stopped(Outcome::Budget, why));
        }
        handled.worker = "the command".into();
        (self.tell)(Progress::Began(handled));
        let variables = [("WARRANT_JOB", id.as_str())];
        let run = tokio::time::timeout(
            self.work.timeout,
            shell::run(line, &self.runtime.machine.root, &variables, &task),
        );
        let ended = tokio::select! {
            ended = self.leased(id, run) => ended,
            standing = self.withdrawn(id) => return Ok(left(standing)),
            () = self.runtime.interrupt.cancelled() => return Ok(Turn::Stopped(Outcome::Paused, "it was interrupted".into())),
        };
        let failed = |public: String, private| Turn::Failed {
            private: format!("{public}: {private}"),
            public,
        };
        Ok(match ended {
            Ok(Ok(ended)) if ended.code == Some(0) => Turn::Finished(ended.stdout),
            Ok(Ok(ended)) if matches!(ended.code, Some(126 | 127)) => {
                Turn::Stopped(Outcome::Stuck, self.runtime.scrubbed(ended.said()))
            }
            Ok(Ok(ended)) => failed(
                ended.code.map_or("a signal ended the worker".into(), |code| {
                    format!("the worker exited with {code}")
                }),
                ended.said(),
            ),
            Ok(Err(error)) => {
                Turn::Stopped(Outcome::Stuck, format!("the command did not start: {error}"))
            }
            Err(_) => failed(
                "the worker timed out".into(),
                format!("it had {} s", self.work.timeout.as_secs()),
            ),
        })
    }
}

impl From<Report> for Turn {
    fn from(report: Report) -> Self {
        let name = report.name().to_owned();
        match (report.status, report.error, report.output) {
            (_, _, Some(output)) => {
                Self::Finished(output.as_str().map_or_else(|| output.to_string(), Into::into))
            }
            (Status::Paused, Some(budget), _) => Self::Stopped(Outcome::Budget, budget.message),
            (_, Some(error), _) if error.is_outage() => {
                Self::Stopped(Outcome::Stuck, format!("run {name} failed: {}", error.message))
            }
            // A message may quote a server or an answer, and the ledger is shared.
            (_, Some(error), _) => Self::Failed {
                public: format!("run {name} ended with `{}`", error.code),
                private: error.message,
            },
            (Status::AwaitingApproval | Status::AwaitingToolResult, ..) => {
                let requests: Vec<_> =
                    report.waits.iter().filter_map(|wait| wait.request.as_deref()).collect();
                Self::Stopped(
                    Outcome::Waiting,
                    match requests[..] {
                        [] => format!(
                            "run {name} waits for a tool's result; see `warrant agent steps {name}`"
                        ),
                        _ => warrant_core::ops::gate_line(&requests.join(" ")),
                    },
                )
            }
            (status, ..) => Self::Stopped(Outcome::Paused, format!("run {name} is {status}")),
        }
    }
}
