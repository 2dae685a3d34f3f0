//! Having the planner look at intents that have nothing left to work on.

use std::collections::HashMap;
use std::fmt::Write as _;

use warrant_core::model::{Id, Kind, Standing};
use warrant_core::ops::{Brief, List, ListFeedback, Tree};
use warrant_core::{Result, Summary};
use warrant_runtime::Library;

use crate::attempt::Turn;
use crate::desk::Desk;
use crate::shift::Shift;
use crate::tools::assignment;
use crate::{Handled, Outcome};

impl Shift<'_> {
    /// Returns the open intents that have no work to come: none at all, or only what was given up.
    pub async fn unplanned(&self, given_up: &[Id]) -> Result<Vec<Summary>> {
        let tree = self.books.run(Tree { top: self.work.under.clone(), all: false }).await?;
        let all: Vec<_> = tree.into_iter().map(|branch| branch.summary).collect();
        let mut below: HashMap<_, Vec<_>> = HashMap::new();
        all.iter().for_each(|part| below.entry(part.parent.as_ref()).or_default().push(part));
        let lacks_work = |intent: &&Summary| {
            let mut parts = below.get(&Some(&intent.id)).into_iter().flatten().copied();
            let is_met =
                |part: &Summary| matches!(part.standing, Standing::Achieved | Standing::Done);
            let is_open =
                matches!(intent.standing, Standing::Active | Standing::Failed | Standing::Suspect);
            is_open
                && (parts.clone().any(|part| given_up.contains(&part.id))
                    || parts.all(|part| !part.kind.is_work() || is_met(part)))
        };
        Ok(all.iter().filter(|one| one.kind == Kind::Intent).filter(lacks_work).cloned().collect())
    }

    pub async fn plan(&self, intent: &Summary) -> Result<Option<Handled>> {
        let Some(mut desk) = Desk::take(self.runtime, &intent.id)? else { return Ok(None) };
        let mut handled = Handled { attempts: 1, ..Handled::of(&intent.id, &intent.title) };
        let task = self.planning_task(intent).await?;
        let (crew, journal) = self
            .enlist(
                Library::PLANNER,
                assignment(Kind::Intent, &intent.id),
                task,
                &mut desk,
                &mut handled,
            )
            .await?;
        let (outcome, why) = match self.drive(crew, &journal, &mut handled).await?.into() {
            Turn::Stopped(outcome, why) => return Ok(Some(handled.ended(outcome, why))),
            Turn::Finished(said) => {
                let jobs = List {
                    kind: "job".into(),
                    under: Some(intent.id.to_string()),
                    limit: Some(1),
                    ..List::default()
                };
                let first = self.books.run(jobs).await?.records.pop();
                let has_work = first.is_some_and(|job| job.standing.is_pending());
                (Outcome::Planned, if has_work { said } else { format!("It added no job. {said}") })
            }
            Turn::Failed { private, .. } => (Outcome::Failed, private),
        };
        desk.clear();
        Ok(Some(handled.ended(outcome, why)))
    }

    async fn planning_task(&self, intent: &Summary) -> Result<String> {
        let id = Some(intent.id.to_string());
        let mut task = (self.books.render)(&self.books.run(Brief { id: id.clone() }).await?);
        let line = |record: &Summary| {
            format!(
                "{} {} [{}] {}",
                record.kind,
                record.id,
                record.standing,
                warrant_core::text::line(&record.title, 400)
            )
        };
        task += "\nIts criteria and work:\n";
        for branch in self
            .books
            .run(Tree { top: id.clone(), all: true })
            .await?
            .iter()
            .filter(|branch| branch.depth == 1)
            .take(100)
        {
            _ = writeln!(task, "{}", line(&branch.summary));
        }
        for heard in self.books.run(ListFeedback { under: id }).await?.iter().take(20) {
            _ = writeln!(task, "Feedback: {} ({})", line(&heard.record), heard.reason);
        }
        let skills: Vec<_> = self
            .runtime
            .library
            .all()
            .iter()
            .flat_map(|agent| agent.skills.iter().map(String::as_str))
            .collect();
        _ = writeln!(
            task,
            "The only skills that a job can ask for: [{}]\n\nPlan this intent: {}",
            skills.join(", "),
            line(intent)
        );
        Ok(task)
    }
}
