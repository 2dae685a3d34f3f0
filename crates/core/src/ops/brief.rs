//! One screen that lets someone resume the work: most important first, within a fixed size.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warrant_ledger::Depth;

use super::Operation;
use super::audit::Level;
use super::audit::damage;
use super::scope::Scope;
use crate::graph::{Flag, Mark, Slot};
use crate::model::{Id, Kind, Standing};
use crate::view::{Summary, View};
use crate::{Result, Workspace, text};

pub(super) mod items;
mod purpose;
mod sections;
mod step;

/// The most that a brief takes, as JSON or as text.
pub const BRIEF_BYTES: usize = 4000;

/// Start here: the goal, what stands and what fell, blockers, and the next step. At most 4 KB.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Brief {
    /// An intent, job, claim or session, to see just its line of work.
    pub id: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Briefing {
    /// What is wrong with the ledger itself.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub alerts: Vec<String>,
    /// The parts that have anything in them, most important first.
    pub sections: Vec<Section>,
    /// Which intents agents have made that no human has signed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unconfirmed: Option<String>,
    pub next_step: String,
    /// What the scope holds.
    pub totals: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Section {
    pub title: &'static str,
    pub items: Vec<Item>,
    /// How many more there are.
    #[serde(skip_serializing_if = "is_zero")]
    pub omitted: usize,
    /// The command that lists them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub more: Option<String>,
}

/// A record in a line. Its texts are cut short, and safe to print.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Item {
    pub id: String,
    /// Left out for an intent above the scope, whose standing rests on more than was looked at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub standing: Option<Standing>,
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[expect(clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Operation for Brief {
    type Reply = Briefing;

    fn run(self, workspace: &mut Workspace) -> Result<Briefing> {
        workspace.visit().read(Depth::Recent, |view| {
            let focus =
                self.id.as_deref().map(|name| view.focus_of(&view.resolve(name)?)).transpose()?;
            let top = match &focus {
                Some(id) => {
                    view.refresh_below(id)?;
                    let node = view.node(id)?;
                    let home = node.verdict.home.clone().filter(|_| node.kind() != Kind::Intent);
                    home.or(focus.clone())
                }
                None => None,
            };
            let scope = Scope::refreshed(view, top.as_ref())?;
            let focus: Option<Summary> = focus.map(|id| view.summary(&id)).transpose()?;
            let alerts = alerts(view)?;
            let next_step = match alerts.is_empty() {
                true => {
                    step::Steps { view, scope: &scope, top: top.as_ref(), focus: focus.as_ref() }
                        .next()?
                }
                false => "`warrant check` says what is wrong with the ledger".into(),
            };
            let brief = Briefing {
                alerts: view.stale.iter().cloned().chain(alerts).collect(),
                sections: Vec::new(),
                unconfirmed: unconfirmed(view, &scope, top.as_ref())?,
                next_step,
                totals: totals(&scope, top.is_some()),
            };
            Ok(fit(brief, sections::gather(view, &scope, top.as_ref(), focus.as_ref())?))
        })
    }
}

pub(super) fn alerts(view: &View<'_, '_>) -> Result<Vec<String>> {
    let mut alerts = Vec::new();
    let mut damaged = damage(view)?;
    damaged.retain(|finding| finding.level == Level::Damage);
    if let Some(first) = damaged.first() {
        let (count, file) =
            (text::count(damaged.len(), "transaction"), text::line(&first.subject, 100));
        alerts.push(format!(
            "The ledger is damaged in {count}, such as {file}. What follows may be wrong."
        ));
    }
    alerts.extend(super::audit::salvaged(view).map(|_| {
        "The database has gone back in time, and lacks what this machine had seen.".into()
    }));
    if view.graph.authority()?.is_disputed {
        alerts.push(
            "The ledger has a second root key, or lacks yours. Its approvals may be no human's."
                .into(),
        );
    }
    let absent = view.graph.tally(&Id::ALL)?.count(|slot| slot == Slot::mark(Mark::Absent));
    if absent > 0 {
        alerts.push(format!(
            "This checkout lacks something that is referred to by {}.",
            text::count(absent, "record")
        ));
    }
    Ok(alerts)
}

fn unconfirmed(view: &View<'_, '_>, scope: &Scope, top: Option<&Id>) -> Result<Option<String>> {
    let is_open = |slot: Slot| {
        slot.holds(Kind::Intent) && slot.has(Flag::Unconfirmed) && slot.is_unfinished()
    };
    let is_own = |id: &&Id| {
        view.node(id).is_ok_and(|node| {
            node.kind() == Kind::Intent && node.has(Flag::Unconfirmed) && !node.is_finished()
        })
    };
    let top = top.filter(is_own);
    let count = scope.count(is_open) + usize::from(top.is_some());
    let first = top
        .cloned()
        .or(scope.first(view, |slot| is_open(slot) && slot.has(Flag::Leading), 1)?.pop());
    let Some(first) = first.or(scope.first(view, is_open, 1)?.pop()) else { return Ok(None) };
    Ok(Some(format!(
        "Unconfirmed: {} that agents wrote and no human has signed, such as {}.",
        text::count(count, "intent"),
        view.name(&first)?
    )))
}

fn totals(scope: &Scope, is_scoped: bool) -> String {
    let mut parts = Vec::new();
    let mut others = scope.count(|slot| slot.kind().is_some());
    for kind in [Kind::Intent, Kind::Job, Kind::Claim] {
        let count = scope.count(|slot| slot.holds(kind));
        let unfinished = scope.count(|slot| slot.holds(kind) && slot.is_unfinished());
        others -= count;
        parts.extend((count > 0).then(|| match (text::count(count, kind.into()), unfinished) {
            (all, _) if !kind.is_work() => all,
            (all, 0) => format!("{all} (all finished)"),
            (all, _) => format!("{all} ({unfinished} unfinished)"),
        }));
    }
    parts.extend((others > 0).then(|| text::count(others, "other record")));
    match (parts.is_empty(), is_scoped) {
        (true, true) => "This scope is empty: nothing is filed under it.".into(),
        (true, false) => "The ledger is empty.".into(),
        (false, true) => format!("In this scope: {}.", parts.join(", ")),
        (false, false) => format!("In the ledger: {}.", parts.join(", ")),
    }
}

/// Fills a brief from sections that hold all their candidates. Each section gets its first item
/// before any gets a second, so that no part of the picture is crowded out by another.
fn fit(mut brief: Briefing, mut sections: Vec<Section>) -> Briefing {
    fn size(value: &impl Serialize) -> usize {
        serde_json::to_vec(value).map_or(0, |json| json.len() + 1)
    }
    sections.retain(|section| !section.items.is_empty());
    let mut waiting: Vec<_> = sections.iter_mut().map(|s| std::mem::take(&mut s.items)).collect();
    for (section, items) in sections.iter_mut().zip(&mut waiting) {
        section.omitted += items.len();
        items.reverse();
    }
    let mut room =
        BRIEF_BYTES.saturating_sub(size(&brief) + sections.iter().map(size).sum::<usize>());
    while waiting.iter().any(|items| !items.is_empty()) {
        for (section, items) in sections.iter_mut().zip(&mut waiting) {
            let Some(item) = items.pop() else { continue };
            let whole = size(section);
            section.items.push(item);
            section.omitted -= 1;
            let more = section.more.take_if(|_| section.omitted == 0);
            if let Some(left) = (room + whole).checked_sub(size(section)) {
                room = left;
            } else {
                section.items.pop();
                section.omitted += 1;
                section.more = section.more.take().or(more);
                items.clear();
            }
        }
    }
    sections.iter_mut().filter(|section| section.omitted == 0).for_each(|s| s.more = None);
    brief.sections = sections;
    brief
}
