//! Why a claim stands or has fallen, and what is known of a check.

use warrant_ledger::Version;

use super::files::{broken_pins, describe_changes};
use super::{FEW, Telling};
use crate::graph::{Cause, Flag, Node, Sight, Slot, read_record};
use crate::model::Kind::{CheckResult, Evidence, Run};
use crate::model::Standing::{
    Contradicts, Failed, Open, Outdated, Passed, Reported, Retracted, Stale, Superseded, Supports,
    Void,
};
use crate::model::{Artifact, Kind, Record, Role, Standing};
use crate::ops::timestamp;
use crate::{Result, text};

fn has_fallen(premise: Option<&Node>) -> bool {
    premise.is_none_or(|node| node.standing().has_fallen())
}

impl Telling<'_, '_> {
    pub(super) fn claim(&mut self) -> Result<()> {
        self.decide()?;
        if self.has_enough() {
            return Ok(());
        }
        self.filed("", |slot| slot.is(CheckResult, Failed) || slot.standing() == Contradicts)?;
        self.linked("depends on", Role::Premise, has_fallen)?;
        self.decisions()?;
        self.support()?;
        self.check()?;
        self.basis()?;
        self.linked("assumes", Role::Premise, |premise| {
            premise.is_some_and(|p| p.standing() == Open)
        })?;
        self.linked("depends on", Role::Premise, |premise| {
            premise.is_some_and(|p| !has_fallen(Some(p)) && p.standing() != Open)
        })?;
        self.filed("still open:", |slot| {
            matches!(slot.standing(), Open | Standing::Pending | Standing::Running)
        })?;
        self.filed("", |slot| {
            slot.kind().is_some_and(|kind| !kind.is_signed())
                && slot.standing() == Standing::Rejected
        })?;
        self.filed("limited by", |slot| slot.standing() == crate::model::Standing::Mixed)?;
        self.filed("not tested by", |slot| slot.is(Evidence, Void))?;
        self.past_doubts()
    }

    /// Gives the reason of the rule that decided.
    fn decide(&mut self) -> Result<()> {
        let changes = || describe_changes(self.view, &broken_pins(self.view, &self.found.id)?);
        match self.node.verdict.cause {
            Cause::Withdrawn => {
                let why = self.found.record.retracted().unwrap_or("on another branch");
                self.say(format!("withdrawn as false: {why}"));
            }
            Cause::Failed => self.filed("", |slot| slot.is(CheckResult, Failed))?,
            Cause::Contradicted => self.filed("", |slot| slot.standing() == Contradicts)?,
            Cause::Flaky => {
                self.say("its check both passed and failed on the same inputs; a rerun settles it");
            }
            Cause::FailedElsewhere => {
                self.say("its check last failed, on files that are not on this machine");
            }
            Cause::Circular => self.say("it depends on itself, through its premises"),
            Cause::Inputs => self.say(format!("{} since its check passed", changes()?)),
            Cause::Basis => {
                self.say(format!("{} since what speaks for it was recorded", changes()?));
            }
            Cause::LostRun => {
                self.filed("a retracted run was under", |slot| slot.has(Flag::Undermined))?;
            }
            Cause::Premise => self.linked("depends on", Role::Premise, has_fallen)?,
            Cause::Plain if self.node.standing() == Standing::Accepted => self.decisions()?,
            Cause::Plain | Cause::OldCheck if self.node.standing() != Open => self.support()?,
            _ if self.node.facts.has_check() => {
                self.say("its check has no answer on the present inputs");
            }
            _ => self.say("nothing speaks for it yet"),
        }
        Ok(())
    }

    fn support(&mut self) -> Result<()> {
        self.filed("", |slot| slot.is(CheckResult, Passed))?;
        self.filed("", |slot| slot.standing() == Reported)?;
        self.filed("", |slot| slot.is(Evidence, Supports))?;
        if self.node.verdict.cause == Cause::Basis {
            self.filed("", |slot| slot.standing() == Stale)?;
        }
        if self.node.standing() == Open {
            self.filed("its inputs were revised after", |slot| slot.is(Evidence, Superseded))?;
            self.filed("nobody has said what this run shows:", |slot| {
                slot.holds(Run) && slot.has(Flag::Pinned)
            })?;
        }
        Ok(())
    }

    /// Says which files hold it up, and how far it goes.
    fn basis(&mut self) -> Result<()> {
        let (mut here, mut elsewhere) = (Vec::new(), Vec::new());
        let holds_up = |slot: Slot| {
            slot.has(Flag::Pinned)
                && matches!(slot.standing(), Passed | Reported | Supports | Failed)
        };
        for id in self.below.first(self.view, holds_up, FEW)? {
            for (watch, _) in &self.view.node(&id)?.facts.pins {
                let list = if self.view.graph.sight(watch)? == Sight::Unseen {
                    &mut elsewhere
                } else {
                    &mut here
                };
                list.push(
                    if watch.path() == "." { "the whole workspace" } else { watch.path() }
                        .to_owned(),
                );
            }
        }
        for (mut paths, ending) in
            [(here, ""), (elsewhere, ": not on this machine, so not verified here")]
        {
            paths.sort_unstable();
            paths.dedup();
            if !paths.is_empty() {
                self.say(format!("rests on {}{ending}", text::some(&paths, 4)));
            }
        }
        for id in self.below.first(self.view, |slot| slot.holds(Kind::Artifact), FEW)? {
            if let Record::Artifact(Artifact { host: Some(host), files, .. }) =
                self.view.get(&id)?.record
                && files.is_empty()
            {
                self.point(&format!("last seen on {host}, and not verified here:"), &id)?;
            }
        }
        if let Record::Claim(claim) = &self.found.record {
            claim.scope.iter().for_each(|scope| self.say(format!("scope: {scope}")));
            claim.limits.iter().take(FEW).for_each(|limit| self.say(format!("limit: {limit}")));
        }
        let last = self.below.ranked(
            self.view,
            |slot| matches!(slot.standing(), Passed | Reported | Supports),
            1,
        )?;
        let worded = self.since(|record| record.title() == self.found.record.title())?;
        if let Some(version) =
            worded.filter(|version| last.first().is_some_and(|last| version.time > -last.0))
        {
            self.say(format!(
                "reworded by {} after all that speaks for it was recorded",
                version.actor
            ));
        }
        Ok(())
    }

    /// Says what the check is, who wrote it, and what has kept it from answering.
    pub(super) fn check(&mut self) -> Result<()> {
        if self.has_enough() {
            return Ok(());
        }
        if let Some(check) = self.found.record.check() {
            let written =
                self.since(|record| record.check().map(|c| c.digest()) == Some(check.digest()))?;
            let by =
                written.map(|v| format!(", by {}, {}", v.actor, text::minute(timestamp(v.time))));
            let condition = check.condition.map(|c| format!(" with `{}`", text::line(c, 100)));
            let command = text::line(check.command, 160);
            self.say(format!(
                "check: `{command}`{}{}",
                condition.unwrap_or_default(),
                by.unwrap_or_default()
            ));
        }
        for id in self.below.first(self.view, |slot| slot.holds(CheckResult), 1)? {
            let last = self.view.node(&id)?;
            match last.standing() {
                Void => self.point("last tried:", &id)?,
                Outdated if !last.has(Flag::HeldUp) => {
                    self.point("last ran, on other inputs:", &id)?;
                }
                Superseded if last.facts.bearing == Some(true) => {
                    self.point("its check was revised after", &id)?;
                }
                _ => {}
            }
        }
        // A failure that a rerun or an easier check has put out of force should not drop from sight.
        for id in self.below.first(self.view, |slot| slot.is(CheckResult, Superseded), 4 * FEW)? {
            let old = self.view.node(&id)?;
            if old.facts.bearing == Some(false) {
                let is_revised = old.verdict.cause == Cause::OldCheck;
                return self.point(
                    if is_revised { "its check was revised after" } else { "a rerun overruled" },
                    &id,
                );
            }
        }
        Ok(())
    }

    fn past_doubts(&mut self) -> Result<()> {
        for id in self.below.first(self.view, |slot| slot.standing() == Retracted, 4 * FEW)? {
            let other = self.view.get(&id)?;
            if other.node.facts.bearing == Some(false)
                && matches!(other.node.kind(), Evidence | CheckResult)
            {
                let why = text::line(other.record.retracted().unwrap_or_default(), 120);
                self.point(&format!("contrary evidence was retracted ({why}):"), &id)?;
            }
        }
        Ok(())
    }

    /// Returns the version since which something has been true of every version.
    fn since(&self, is_so: impl Fn(&Record) -> bool) -> Result<Option<Version>> {
        let versions = self.view.graph.history().of(self.found.id.as_str())?.into_iter().rev();
        Ok(versions.take_while(|version| read_record(version).is_ok_and(|r| is_so(&r))).last())
    }
}
