//! One job: a worker tries it, and a failure is filed and tried again.

use std::fmt::Write as _;
use std::io::ErrorKind;
use std::time::Duration;

use serde_json::json;
use warrant_core::model::{Id, Job, Kind, Record, Standing};
use warrant_core::ops::{Act, Action, Brief, FindJudges, Write};
use warrant_core::{Error, Result, text};
use warrant_runtime::{Journal, Report, Status};

use crate::assign::{Worker, choose};
use crate::books::act;
use crate::desk::{Desk, Terms};
use crate::judge::{Miss, Verdict};
use crate::shift::Shift;
use crate::tools::{assignment, entry};
use crate::{Handled, Outcome, Progress};

/// A lease is short, so that it soon ends if `work` is killed, and is renewed as work goes on.
const LEASE: &str = "3m";
/// The lease on a job whose run waits for a human.
const WAIT: &str = "7d";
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

fn hold(id: &Id, action: Action) -> Act {
    Act { ttl: Some(LEASE.into()), ..act(id, action, None) }
}

impl Shift<'_> {
    /// Works on a job until it is done or has to be left. It is `None` if someone else has the job.
    pub async fn handle(&self, id: Id) -> Result<Option<Handled>> {
        let Some(mut desk) = Desk::take(self.runtime, &id)? else { return Ok(self.pass(&id)) };
        if desk.papers.given_up > Some(self.began) {
            return Ok(None);
        }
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
        if let Some(why) = self.lacked(&id).await? {
            return Ok(Some(handled.ended(Outcome::Unassigned, why)));
        }
        // A lease under this name is one that a killed process left, as the desk was free.
        let mut held = self.books.run(hold(&id, Action::Take)).await;
        if matches!(held, Err(Error::Refused { .. })) {
            held = self.books.run(hold(&id, Action::Renew)).await;
        }
        if matches!(held, Err(Error::Refused { .. })) {
            tokio::time::sleep(Duration::from_millis(5)).await;
            return Ok(self.pass(&id));
        }
        held?;
        let ended = self.attempts(&id, &job, &worker, &mut desk, &mut handled).await;
        match ended {
            Ok((Outcome::Done, _)) => {}
            // Half of it may be done, so it is not for another to start afresh.
            Ok((Outcome::Waiting, _)) => {
                _ = self
                    .books
                    .run(Act { ttl: Some(WAIT.into()), ..act(&id, Action::Renew, None) })
                    .await;
            }
            _ => _ = self.books.run(act(&id, Action::Release, None)).await,
        }
        let (outcome, why) = match ended {
            Err(Error::Refused { message, hint }) => (Outcome::Stuck, format!("{message}; {hint}")),
            ended => ended?,
        };
        Ok(Some(handled.ended(outcome, why)))
    }

    /// Says which file a job's checks need that only other machines have.
    async fn lacked(&self, id: &Id) -> Result<Option<String>> {
        let judges = FindJudges { job: id.clone() };
        let find = move |workspace: &mut warrant_core::Workspace| {
            workspace.run(judges).and_then(|found| workspace.lacked(&found.checks))
        };
        if self.store().is_some() { self.books.with(find).await } else { Ok(None) }
    }

    /// Leaves a job to whoever has it. In a fleet, it is tried again if that one lets it go.
    fn pass(&self, id: &Id) -> Option<Handled> {
        self.store().inspect(|_| _ = self.seen.borrow_mut().remove(id));
        None
    }

    async fn attempts(
        &self,
        id: &Id,
        job: &Job,
        worker: &Worker,
        desk: &mut Desk,
        handled: &mut Handled,
    ) -> Result<(Outcome, String)> {
        let terms = self.terms(id, job, desk).await?;
        let mut last = String::new();
        while handled.attempts < self.work.attempts {
            if let Some(why) = self.runtime.budget.exhausted().filter(|_| desk.papers.run.is_none())
            {
                return Ok((Outcome::Budget, why));
            }
            handled.attempts += 1;
            desk.papers.terms = Some(Terms { is_due: true, ..terms.clone() });
            desk.save()?;
            let turn = {
                let _working = self.floor.read().await;
                self.turn(id, job, worker, desk, handled).await?
            };
            let _judging = self.bench.lock().await;
            let Miss { public, private, basis } =
                match self.judge(id, job, turn, &terms, desk).await? {
                    Verdict::Passed(checks) => return self.finish(id, desk, handled, checks).await,
                    Verdict::Distrusted(why) => return self.distrust(id, job, desk, why).await,
                    Verdict::Left(outcome, why) => return Ok(self.leave(desk, outcome, why)),
                    Verdict::Missed(miss) => miss,
                };
            let text = format!(
                "Attempt {} at {id} by {} failed: {public}",
                desk.papers.lessons.len() + 1,
                handled.worker
            );
            let source = if basis.is_empty() { "runtime" } else { "job_report" };
            desk.papers.feedback.push(self.feedback(job, &text, source, &basis).await?);
            // Where no check explains it, the terminal is the only place for the worker's own words.
            last = if basis.is_empty() { text::line(&private, 400) } else { public };
            self.learn(desk, private)?;
            (self.tell)(Progress::Failed { job: handled, why: &last });
        }
        desk.papers.given_up = Some(jiff::Timestamp::now());
        desk.save().map(|()| (Outcome::Failed, last))
    }

    /// Returns the writes that the run on a desk has sent.
    fn writes(&self, desk: &Desk) -> Vec<String> {
        let journal = desk.papers.run.as_ref().and_then(|run| self.runtime.runs.read(run).ok());
        let steps = journal
            .iter()
            .flat_map(Journal::steps)
            .filter(|step| step.writes && step.undone.is_none());
        steps.map(|step| text::line(&format!("{} {}", step.what, step.arguments), 300)).collect()
    }

    /// Ends an attempt, and keeps what the next one should know.
    pub fn learn(&self, desk: &mut Desk, mut lesson: String) -> Result<()> {
        let writes = self.writes(desk);
        if !writes.is_empty() {
            _ = write!(
                lesson,
                "\nIt made these calls, whose effects remain: {}",
                text::some(&writes, 20)
            );
        }
        desk.papers.lessons.push(self.runtime.scrubbed(lesson));
        (desk.papers.run, desk.papers.terms) = (None, None);
        desk.save()
    }

    /// Leaves a job for later. A stuck run that has written nothing is dropped, so that the next
    /// starts from the definitions as they are then.
    fn leave(&self, desk: &mut Desk, outcome: Outcome, mut why: String) -> (Outcome, String) {
        if let Some(run) = desk.papers.run.clone().filter(|_| outcome == Outcome::Stuck) {
            if self.writes(desk).is_empty() {
                desk.papers.run = None;
            } else {
                _ = write!(
                    why,
                    "; it will be resumed, unless you `warrant agent cancel {}`",
                    &run[..8]
                );
            }
        }
        _ = desk.save();
        (outcome, why)
    }

    /// Keeps a job's lease for as long as some work takes.
    pub async fn leased<T>(&self, id: &Id, work: impl Future<Output = T>) -> T {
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
            if self.store().is_some_and(warrant_store::Store::is_lost) {
                return Standing::Taken;
            }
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
        // Unless the job comes first and last, a small model looks up the brief's ids instead.
        let mut task = format!(
            "Your job: {}\n\nBackground from the ledger, which you need not look up again:\n\n{}",
            job.title,
            (self.books.render)(&brief)
        );
        for (lesson, n) in lessons.iter().zip(1..).skip(lessons.len().saturating_sub(3)) {
            _ = write!(task, "\nAttempt {n} at your job failed:\n{lesson}\n");
        }
        let detail =
            job.detail.as_ref().filter(|_| !job.generated).map(|detail| format!("\n{detail}"));
        _ = write!(task, "\nNow do your job: {}{}\n", job.title, detail.unwrap_or_default());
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
        let run = self.runtime.shell(line, &variables, &task, self.work.timeout);
        let ended = tokio::select! {
            ended = self.leased(id, run) => ended,
            standing = self.withdrawn(id) => return Ok(left(standing)),
            () = self.runtime.interrupt.cancelled() => return Ok(Turn::Stopped(Outcome::Paused, "it was interrupted".into())),
        };
        let failed = |public: String, private| Turn::Failed {
            private: format!("{public} ({private})"),
            public,
        };
        Ok(match ended {
            Ok(ended) if ended.code == Some(0) => Turn::Finished(ended.stdout),
            Ok(ended) if matches!(ended.code, Some(126 | 127)) => {
                Turn::Stopped(Outcome::Stuck, ended.said())
            }
            Ok(ended) => failed(
                ended.code.map_or("a signal ended the worker".into(), |code| {
                    format!("the worker exited with {code}")
                }),
                ended.said(),
            ),
            Err(error) if error.kind() == ErrorKind::TimedOut => failed(
                "the worker timed out".into(),
                format!("it had {} s", self.work.timeout.as_secs()),
            ),
            Err(error) => {
                Turn::Stopped(Outcome::Stuck, format!("the command did not start: {error}"))
            }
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
