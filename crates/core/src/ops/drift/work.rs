//! Work that has ended without its goal, or has gone on after it.

use super::{Patrol, Sign, Signal};
use crate::Result;
use crate::graph::{Mark, Slot};
use crate::model::{Kind, Standing};
use crate::ops::reasons::progress_of;
use crate::ops::scope::Scope;

impl Patrol<'_, '_> {
    pub(super) fn late_finishes(&mut self) -> Result<()> {
        let message = "it was finished after its holder's lease ran out";
        self.marked(Mark::Late)?
            .iter()
            .try_for_each(|job| self.raise(Signal::LateFinish, job, Sign::new(message)))
    }

    pub(super) fn unmet_criteria(&mut self) -> Result<()> {
        for intent in self.marked(Mark::Unmet)? {
            let below = Scope::under(self.view, &intent.id)?;
            let is_unmet = |slot: Slot| slot.is_criterion() && !slot.standing().is_proven();
            let progress = progress_of(&intent.node, &below);
            let mut evidence = below.first(self.view, is_unmet, 20)?;
            evidence.sort_unstable();
            let state =
                evidence.iter().fold(progress.clone(), |state, id| state + " " + id.as_str());
            let message = format!("all work is finished, but it is not achieved: {progress}");
            let sign = Sign { evidence, state, ..Sign::new(message) };
            self.raise(Signal::CriteriaUnmet, &intent, sign)?;
        }
        Ok(())
    }

    /// Finds work that was done, or is held, for an intent that had been given up.
    pub(super) fn dead_intents(&mut self) -> Result<()> {
        let (view, mut all) = (self.view, self.marked(Mark::Orphan)?);
        for id in view.leases().held() {
            let is_orphan = view.graph.node(id)?.is_some_and(|job| {
                job.kind() == Kind::Job
                    && job.verdict.ended != 0
                    && !job.facts.status.has_ended()
                    && job.verdict.home.is_some_and(|home| self.scope.has_intent(&home))
            });
            all.extend(is_orphan.then(|| view.get(id)).transpose()?);
        }
        for found in all {
            let Some(home) = &found.node.verdict.home else { continue };
            let did = match found.node.standing() {
                Standing::Dropped => "it is still held, though",
                _ => "it was done after",
            };
            let (name, end) = (view.name(home)?, view.node(home)?.verdict.gate);
            let end = format!("{end:?}").to_lowercase();
            let sign = Sign::new(format!("{did} {name} was {end}"));
            self.raise(Signal::IntentDead, &found, Sign { evidence: vec![home.clone()], ..sign })?;
        }
        Ok(())
    }
}
