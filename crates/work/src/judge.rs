//! Judging an attempt, by the terms that its job had when the worker began.

use std::collections::HashSet;

use warrant_core::model::{self, Id, Job, Kind, Record, Standing};
use warrant_core::ops::{Branch, Checked, FindJudges, Tree, Verify};
use warrant_core::{Result, Workspace, text};

use crate::attempt::Turn;
use crate::desk::{Desk, Terms};
use crate::shift::Shift;
use crate::{Outcome, refusal};

pub(crate) enum Verdict {
    /// With this many checks.
    Passed(usize),
    Missed(Miss),
    Distrusted(&'static str),
    Left(Outcome, String),
}

pub(crate) struct Miss {
    /// What the ledger is told, and what only the next attempt is.
    pub public: String,
    pub private: String,
    /// The failed results.
    pub basis: Vec<Id>,
}

fn wording(job: &Job) -> String {
    format!("{}\n{}", job.title, job.detail.as_deref().unwrap_or_default())
}

/// Runs the checks that judge a job now, and those that did when its worker began.
pub(crate) fn run_checks(
    workspace: &mut Workspace,
    job: &Id,
    earlier: &[Id],
) -> Result<Vec<Checked>> {
    let (mut all, mut ids) = (Vec::new(), workspace.run(FindJudges { job: job.clone() })?.checks);
    ids.retain(|id| !earlier.contains(id));
    for id in earlier.iter().chain(&ids) {
        all.extend(workspace.run(Verify { id: Some(id.to_string()), all: false })?.checks);
    }
    Ok(all)
}

/// Runs the unchecked criteria of intents whose jobs are all done. On two machines, each of an
/// intent's last two jobs can take the other for the last, and both workers may die before they rest.
pub(crate) fn check_overlooked(workspace: &mut Workspace, under: Option<String>) -> Result<()> {
    let tree = workspace.run(Tree { top: under, all: false })?;
    let work = tree.iter().map(|part| &part.summary).filter(|part| part.kind.is_work());
    let busy: HashSet<_> = work.filter_map(|part| part.parent.as_ref()).collect();
    for Branch { summary: claim, record, .. } in &tree {
        let is_unchecked = claim.kind == Kind::Claim
            && claim.standing == Standing::Open
            && record.check().is_some();
        let Some(intent) = claim.parent.as_ref().filter(|id| is_unchecked && !busy.contains(id))
        else {
            continue;
        };
        let parts = workspace.run(Tree { top: Some(intent.to_string()), all: true })?;
        if parts.iter().any(|part| part.summary.standing == Standing::Done)
            && workspace.lacked(std::slice::from_ref(&claim.id))?.is_none()
        {
            workspace.run(Verify { id: Some(claim.id.to_string()), all: false })?;
        }
    }
    Ok(())
}

pub(crate) fn said(check: &Checked) -> String {
    let output = check.output.as_ref().map(|output| format!("\n{output}")).unwrap_or_default();
    format!("{} \"{}\": {}{output}", check.subject.name(), check.subject.title, check.said())
}

impl Shift<'_> {
    /// Returns the terms of the attempt that an earlier process left, or else the present ones.
    pub async fn terms(&self, id: &Id, job: &Job, desk: &mut Desk) -> Result<Terms> {
        let judges = self.books.run(FindJudges { job: id.clone() }).await?;
        let now = Terms {
            text: wording(job),
            digest: judges.digest,
            checks: judges.checks,
            is_due: false,
        };
        if desk.papers.eased.is_none() && self.runtime.budget.exhausted().is_none() {
            desk.papers.eased = Some(self.eased(job).await?);
            self.leased(id, self.baseline(id)).await?;
        }
        let Some(earlier) = desk.papers.terms.clone() else { return Ok(now) };
        if let Some(journal) =
            (earlier.text != now.text).then(|| self.run_on(desk)).transpose()?.flatten()
        {
            self.runtime.cancel(&journal).await.map_err(refusal)?;
            drop(journal);
            self.learn(
                desk,
                format!("It was stopped, as the job was revised. It had said: {}", earlier.text),
            )?;
        }
        Ok(if earlier.is_due || earlier.digest == now.digest {
            Terms { text: now.text, ..earlier }
        } else {
            now
        })
    }

    pub async fn judge(
        &self,
        id: &Id,
        job: &Job,
        turn: Turn,
        terms: &Terms,
        desk: &mut Desk,
    ) -> Result<Verdict> {
        if self.books.run(FindJudges { job: id.clone() }).await?.digest != terms.digest {
            return Ok(Verdict::Distrusted("what judges it was changed while a worker had it"));
        }
        desk.papers.terms = Some(Terms { is_due: false, ..terms.clone() });
        let answer = match turn {
            Turn::Stopped(outcome, why) => return Ok(Verdict::Left(outcome, why)),
            Turn::Failed { public, private } => {
                return Ok(Verdict::Missed(Miss { public, private, basis: Vec::new() }));
            }
            Turn::Finished(answer) => answer,
        };
        let name = id.to_string();
        let stored =
            self.books.with(move |workspace| workspace.record(&name, &[Kind::Job])).await?;
        if !matches!(&stored.record, Record::Job(now) if wording(now) == terms.text) {
            return Ok(Verdict::Left(
                Outcome::Paused,
                "it was revised while a worker had it; run `work` again".into(),
            ));
        }
        let checks = self.checks(id, terms).await?;
        let with = |outcome| checks.iter().filter(move |check| check.outcome == outcome);
        if let Some(void) = with(model::Outcome::Void).next() {
            let outcome = if self.is_interrupted() { Outcome::Paused } else { Outcome::Stuck };
            return Ok(Verdict::Left(outcome, format!("{}: {}", void.subject.name(), void.said())));
        }
        let failed: Vec<_> = with(model::Outcome::Failed).collect();
        if failed.is_empty() {
            let before = desk.papers.eased.as_deref().unwrap_or_default();
            return Ok(match self.eased(job).await?.iter().all(|id| before.contains(id)) {
                true => Verdict::Passed(checks.len()),
                false => Verdict::Distrusted("its check passes only since the tests were changed"),
            });
        }
        let public: Vec<_> = failed
            .iter()
            .map(|check| format!("{}: {}", check.subject.name(), check.text))
            .collect();
        let seen: Vec<_> = failed.iter().map(|check| said(check)).collect();
        Ok(Verdict::Missed(Miss {
            public: public.join("; "),
            private: format!(
                "{}\nThe worker had said: {}",
                seen.join("\n"),
                text::clip(&answer, 1500)
            ),
            basis: failed.iter().map(|check| check.id.clone()).collect(),
        }))
    }

    /// Runs each check that has never run, so that a pass can be traced to what changed.
    async fn baseline(&self, id: &Id) -> Result<()> {
        let job = id.clone();
        self.books
            .with(move |workspace| {
                let checks = workspace.run(FindJudges { job })?.checks;
                for claim in workspace.stored(&checks)?.iter().filter(|one| {
                    matches!(
                        one.standing,
                        Standing::Open | Standing::Supported | Standing::Reported | Standing::Ready
                    )
                }) {
                    workspace.run(Verify { id: Some(claim.id.to_string()), all: false })?;
                }
                Ok(())
            })
            .await
    }

    /// Runs a job's checks. One that says nothing is run again with no worker at the files.
    async fn checks(&self, id: &Id, terms: &Terms) -> Result<Vec<Checked>> {
        let run = || {
            self.books.with({
                let (id, earlier) = (id.clone(), terms.checks.clone());
                move |workspace| run_checks(workspace, &id, &earlier)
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

    async fn eased(&self, job: &Job) -> Result<Vec<Id>> {
        let intent = job.intent.clone();
        self.books.with(move |workspace| workspace.weakened(&intent)).await
    }
}
