//! What has become of evidence, a run, a result or a note.

use super::Telling;
use super::files::{changed_under, describe_changes};
use crate::graph::{Cause, Flag, Slot};
use crate::model::{Record, Role};
use crate::ops::timestamp;
use crate::{Result, text};

impl Telling<'_, '_> {
    pub(super) fn finding(&mut self) -> Result<()> {
        if let Some(why) = self.found.record.retracted() {
            self.say(format!("retracted by {}: {why}", self.found.version.actor));
        }
        self.signature();
        let changed = changed_under(self.view, self.node)?;
        // The files of a decision that has ended otherwise are no longer looked at.
        let has_ended = self.node.kind().is_signed() && !self.node.has(Flag::Pinned);
        if !changed.is_empty() && !has_ended {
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
        self.view.refresh(&reruns)?;
        self.point_all("overruled by", &reruns, reruns.len())?;
        let ends = self.view.graph.in_slot(self.found.id.as_str(), Slot::link(Role::Resolves))?;
        self.view.refresh(&ends)?;
        self.point_all("resolved by", &ends, ends.len())?;
        self.linked("comes from", Role::Uses, |_| true)?;
        match &self.found.record {
            Record::Run(run) if run.outcome.is_none() => {
                let job = run
                    .job
                    .iter()
                    .map(|job| format!(" as job {job}"))
                    .chain(run.ending.iter().map(|state| format!(": {state}")));
                self.say(format!(
                    "in flight; {}{}",
                    self.last_seen(run.host.as_deref()),
                    job.collect::<String>()
                ));
            }
            Record::Run(run) => {
                let ending = run
                    .ending
                    .iter()
                    .map(|ending| format!("{ending}; "))
                    .collect::<Vec<_>>()
                    .concat();
                self.say(format!("{ending}a run alone is no evidence"));
            }
            Record::Artifact(artifact) if artifact.host.is_some() => {
                let state = match (artifact.files.len(), artifact.checksums.len()) {
                    (0, _) => "neither missing nor verified".into(),
                    (here, all) => format!(
                        "{} here, for {}",
                        text::count(here, "file"),
                        text::count(all, "checksum")
                    ),
                };
                self.say(format!("{}; {state}", self.last_seen(artifact.host.as_deref())));
            }
            Record::CheckResult(result) if !result.ran => {
                self.say("it is a report: Warrant did not run this check");
            }
            Record::Note(_) | Record::Handoff(_) | Record::Background(_) => {
                self.say("it is orientation, and no evidence");
            }
            _ => {}
        }
        Ok(())
    }

    fn last_seen(&self, host: Option<&str>) -> String {
        let host = host.map(|host| format!(" on {host}")).unwrap_or_default();
        format!("last seen{host}, {}", text::minute(timestamp(self.node.facts.time)))
    }
}
