//! What has become of evidence, a run, a result or a note.

use super::Telling;
use super::files::{changed_under, describe_changes};
use crate::Result;
use crate::graph::{Cause, Flag, Slot};
use crate::model::{Record, Role};

impl Telling<'_, '_> {
    pub(super) fn finding(&mut self) -> Result<()> {
        if let Some(why) = self.found.record.retracted() {
            self.say(format!("retracted by {}: {why}", self.found.version.actor));
        }
        let changed = changed_under(self.view, self.node)?;
        if !changed.is_empty() {
            self.say(format!("{} since it was recorded", describe_changes(self.view, &changed)?));
        }
        if self.node.has(Flag::Unseen) {
            self.say("it rests on a file that is not on this machine");
        }
        if self.node.verdict.cause == Cause::OldCheck {
            self.say("the check or the inputs that it belongs to have been revised since");
        }
        let reruns =
            self.view.graph.in_slot(self.found.id.as_str(), Slot::link(Role::Supersedes))?;
        self.point_all("settled by the rerun", &reruns, reruns.len())?;
        self.linked("comes from", Role::Uses, |_| true)?;
        match &self.found.record {
            Record::Run(run) => {
                self.say(format!(
                    "{}; a run alone is no evidence",
                    run.ending.as_deref().unwrap_or("exit 0")
                ));
            }
            Record::CheckResult(result) if !result.ran => {
                self.say("it is a report: Warrant did not run this check");
            }
            Record::Note(_) | Record::Handoff(_) => self.say("it is orientation, and no evidence"),
            _ => {}
        }
        Ok(())
    }
}
