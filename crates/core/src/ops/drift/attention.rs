//! Where the latest effort has gone, and what it has passed by.
//!
//! Both signals compare work with work, and not with the clock, so a holiday is no drift.

use std::collections::BTreeMap;

use super::{Patrol, Sign, Signal};
use crate::graph::{Flag, Mark, Node, Slot};
use crate::model::{Id, Kind, Standing};
use crate::ops::scope::Scope;
use crate::ops::timestamp;
use crate::{Result, text};

/// How many of the latest finished jobs tell where effort goes.
const LATELY: usize = 20;
/// How many lesser jobs make neglect, however short the time.
const MANY: usize = 10;
/// How many jobs for agents' own intents it takes to tell a trend.
const TREND: usize = 4;

impl Patrol<'_, '_> {
    pub(super) fn attention(&mut self) -> Result<()> {
        let (view, all) = (self.view, Scope::of(self.view, None)?);
        let has_agents = all.count(|slot| slot.has(Flag::Unconfirmed)) > 0;
        if !has_agents && self.scope.count(|slot| slot == Slot::mark(Mark::Important)) == 0 {
            return Ok(());
        }
        let done = all.first(view, |slot| slot.is(Kind::Job, Standing::Done), LATELY)?;
        let done =
            done.into_iter().map(|id| Ok((view.node(&id)?, id))).collect::<Result<Vec<_>>>()?;
        self.neglect(&done)?;
        self.agent_effort(&all, &done)
    }

    fn neglect(&mut self, done: &[(Node, Id)]) -> Result<()> {
        let view = self.view;
        let patience = view.graph.settings()?.neglect_after.cast_signed().saturating_mul(1_000_000);
        let mut attended = Vec::new();
        for job in view.leases().held() {
            attended.extend(view.above(job)?.into_iter().map(|(id, _)| id));
        }
        for intent in self.marked(Mark::Important)? {
            let is_lesser = |job: &&(Node, Id)| job.0.aim().score < intent.node.aim().score;
            let lesser: Vec<_> = done.iter().filter(is_lesser).collect();
            let Some(newest) = lesser.first().map(|job| job.0.facts.time) else { continue };
            // It is neglected if nothing has been done for it since this.
            let since =
                lesser.get(MANY - 1).map_or(0, |job| job.0.facts.time).max(newest - patience);
            if attended.contains(&intent.id) {
                continue;
            }
            let last = self.last_effort(&intent.id, since)?.max(intent.node.facts.created);
            if last < since {
                let passed: Vec<_> = lesser.iter().filter(|job| job.0.facts.time > last).collect();
                let message = format!(
                    "it is important, and nothing has been done for it since {}, while {} of lower rank got finished",
                    text::minute(timestamp(last)),
                    text::count(passed.len(), "job")
                );
                let evidence = passed.iter().take(3).map(|job| job.1.clone()).collect();
                let sign = Sign { evidence, state: last.to_string(), ..Sign::new(message) };
                self.raise(Signal::Neglected, &intent, sign)?;
            }
        }
        Ok(())
    }

    /// Returns when something was last done under an intent, or any such time after `enough`.
    fn last_effort(&self, intent: &Id, enough: i64) -> Result<i64> {
        let is_effort = |slot: Slot| {
            slot.is(Kind::Job, Standing::Done)
                || slot.is(Kind::Note, Standing::Failed)
                || matches!(slot.kind(), Some(Kind::Evidence | Kind::Run))
        };
        let is_started = |slot: Slot| {
            slot.is(Kind::Job, Standing::Taken) || slot.is(Kind::Run, Standing::Running)
        };
        let (mut pending, mut last) = (vec![intent.clone()], 0);
        while let Some(id) = pending.pop().filter(|_| last < enough) {
            let below = Scope::under(self.view, &id)?;
            if below.count(is_started) > 0 {
                return Ok(i64::MAX);
            }
            last =
                last.max(below.ranked(self.view, is_effort, 1)?.pop().map_or(0, |(rank, _)| -rank));
            let children = below.first(self.view, |slot| slot.holds(Kind::Intent), usize::MAX)?;
            // A merge can leave an intent with two parents, or on a cycle.
            let is_own = |child: &Node| child.cycles == 0 && child.facts.parent() == Some(&id);
            pending.extend(
                children.into_iter().filter(|c| self.view.node(c).is_ok_and(|c| is_own(&c))),
            );
        }
        Ok(last)
    }

    fn agent_effort(&mut self, all: &Scope, done: &[(Node, Id)]) -> Result<()> {
        let (view, done) = (self.view, &done[..done.len().min(MANY)]);
        let mut by_intent: BTreeMap<Id, Vec<Id>> = BTreeMap::new();
        for (_, job) in done.iter().filter(|job| job.0.has(Flag::Unconfirmed)) {
            let own =
                view.above(job)?.into_iter().take_while(|(_, node)| node.has(Flag::Unconfirmed));
            own.last()
                .into_iter()
                .for_each(|(top, _)| by_intent.entry(top).or_default().push(job.clone()));
        }
        let count: usize = by_intent.values().map(Vec::len).sum();
        let Some((intent, mut evidence)) = by_intent.into_iter().max_by_key(|(_, jobs)| jobs.len())
        else {
            return Ok(());
        };
        if count < TREND || 2 * count <= done.len() || !self.scope.has_intent(&intent) {
            return Ok(());
        }
        // Breaking the user's goal into parts is no drift, unless other work for it is passed by.
        let served: Vec<_> = view.above(&intent)?.into_iter().map(|(id, _)| id).collect();
        let is_waiting = |slot: Slot| {
            !slot.has(Flag::Unconfirmed)
                && (slot.is(Kind::Job, Standing::Ready) || slot.is(Kind::Intent, Standing::Active))
        };
        let waiting = all.first(view, is_waiting, served.len() + 1)?;
        let Some(waiting) = waiting.into_iter().find(|id| !served.contains(id)) else {
            return Ok(());
        };
        let message = format!(
            "{count} of the last {} were for intents that agents made and no human signed, while {} waits",
            text::count(done.len(), "finished job"),
            view.name(&waiting)?
        );
        evidence.truncate(3);
        evidence.insert(0, waiting);
        self.raise(
            Signal::AgentEffort,
            &view.get(&intent)?,
            Sign { evidence, ..Sign::new(message) },
        )
    }
}
