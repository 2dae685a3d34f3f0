//! What has been learned that bears on intents: what was filed, and what fell by itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::graph::{Flag, Slot};
use crate::model::{Channel, Id, Kind, Record, Role, Standing};
use crate::ops::Operation;
use crate::ops::reasons::{cause_of, headline};
use crate::ops::scope::Scope;
use crate::view::{Summary, View};
use crate::{Result, Workspace};

/// List the feedback that no revision has answered, the grounded first.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListFeedback {
    /// Only that on this intent and those below it.
    pub under: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Heard {
    /// The feedback; or the fallen claim or failed result that is feedback by itself.
    #[serde(flatten)]
    pub record: Summary,
    pub intent: Option<Id>,
    pub source: Option<Channel>,
    pub grounded: bool,
    /// What grounds it, or why it fell.
    pub reason: String,
}

impl Operation for ListFeedback {
    type Reply = Vec<Heard>;

    fn run(self, workspace: &mut Workspace) -> Result<Vec<Heard>> {
        workspace.read(|view| {
            let top = self.under.as_deref().map(|name| view.resolve_as(name, &[Kind::Intent]));
            open_feedback(view, &Scope::refreshed(view, top.transpose()?.as_ref())?)
        })
    }
}

pub(in crate::ops) fn open_feedback(view: &View<'_, '_>, scope: &Scope) -> Result<Vec<Heard>> {
    let ranks: [fn(Slot) -> bool; 4] = [
        |slot| slot.is(Kind::Feedback, Standing::Grounded),
        |slot| slot.holds(Kind::Claim) && slot.standing().has_fallen(),
        |slot| slot.is(Kind::CheckResult, Standing::Failed),
        |slot| slot.is(Kind::Feedback, Standing::Ungrounded),
    ];
    let mut heard = Vec::new();
    for test in ranks {
        for id in scope.first(view, |slot| test(slot) && !slot.has(Flag::Retired), usize::MAX)? {
            let found = view.get(&id)?;
            let subject = found.node.facts.parent().and_then(|id| view.node(id).ok());
            let source = match &found.record {
                Record::Feedback(feedback) => feedback.source,
                Record::Claim(_) => Some(Channel::Knowledge),
                // A claim speaks for its own result, and a job that has ended has no more to say.
                _ if subject.is_some_and(|job| job.kind() == Kind::Job && !job.is_finished()) => {
                    Some(Channel::JobReport)
                }
                _ => continue,
            };
            let cause = cause_of(view, &id)?.unwrap_or(id);
            let is_answered =
                view.graph.tally(&cause)?.any(|slot| slot == Slot::link(Role::Resolves));
            if !is_answered && found.node.verdict.home.is_some() {
                heard.push(Heard {
                    record: view.sum_up(&found),
                    intent: found.node.verdict.home.clone(),
                    source,
                    grounded: found.node.standing() != Standing::Ungrounded,
                    reason: match (&found.record, found.node.facts.parent()) {
                        (Record::CheckResult(_), Some(job)) => {
                            format!("the check of {}", view.name(job)?)
                        }
                        _ => headline(view, &found)?,
                    },
                });
            }
        }
    }
    Ok(heard)
}
