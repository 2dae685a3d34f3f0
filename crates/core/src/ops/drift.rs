//! Signs that the work has parted from its goals. They warn, and block nothing.

use serde::Serialize;

use super::Operation;
use super::reasons::progress_of;
use super::scope::Scope;
use crate::graph::{Mark, Slot};
use crate::model::Id;
use crate::view::{Summary, View};
use crate::{Result, Workspace};

/// List every drift warning.
#[derive(Clone, Debug, Default)]
pub struct Drift {
    /// Only those under this intent.
    pub under: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Warning {
    pub code: &'static str,
    pub signal: &'static str,
    /// The record at fault.
    #[serde(flatten)]
    pub record: Summary,
    pub message: String,
}

impl Operation for Drift {
    type Reply = Vec<Warning>;

    fn run(self, workspace: &mut Workspace) -> Result<Vec<Warning>> {
        workspace.read(|view| {
            let top = self.under.as_deref().map(|name| view.resolve(name)).transpose()?;
            Ok(warnings(view, &Scope::refreshed(view, top.as_ref())?, usize::MAX)?.0)
        })
    }
}

/// Returns the first warnings of each signal in a scope, and how many there are in all.
pub(super) fn warnings(
    view: &View<'_, '_>,
    scope: &Scope,
    limit: usize,
) -> Result<(Vec<Warning>, usize)> {
    type Explain = fn(&View<'_, '_>, &Id) -> Result<String>;
    let signals: [(Mark, &str, Explain); 2] = [
        (Mark::Unmet, "criteria_unmet", |view, id| {
            Ok(format!(
                "all work is finished, but it is not achieved: {}",
                progress_of(&view.node(id)?, &Scope::under(view, id)?)
            ))
        }),
        (Mark::Late, "late_finish", |_, _| {
            Ok("it was finished after its holder's lease ran out".into())
        }),
    ];
    let (mut warnings, mut total) = (Vec::new(), 0);
    for (mark, signal, explain) in signals {
        total += scope.count(|slot| slot == Slot::mark(mark));
        for id in scope.first(view, |slot| slot == Slot::mark(mark), limit)? {
            let (record, message) = (view.summary(&id)?, explain(view, &id)?);
            warnings.push(Warning { code: "AIIP_DRIFT_WARNING", signal, record, message });
        }
    }
    Ok((warnings, total))
}
