//! Lists of records, and the jobs to do next.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantNames;

use super::Operation;
use super::goal::rank_of;
use super::scope::Scope;
use crate::error::choose_from;
use crate::graph::Slot;
use crate::model::parse_kind;
use crate::model::{Id, Kind, Standing};
use crate::view::{Summary, View};
use crate::{Error, Result, Workspace, text};

/// The first records of a longer list. As JSON it is the array of them.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Page {
    pub records: Vec<Summary>,
    /// How many come after these.
    #[serde(skip)]
    pub omitted: usize,
}

/// List records of one kind: pending work by priority, all else newest first.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {
    /// A kind of record, such as claim or job.
    pub kind: String,
    /// Only those of this standing, such as blocked; fallen is any of refuted, contested, suspect.
    pub standing: Option<String>,
    /// Only those under this intent, claim or job.
    pub under: Option<String>,
    /// How many to give.
    pub limit: Option<usize>,
    /// How many to skip.
    pub offset: Option<usize>,
}

impl Operation for List {
    type Reply = Page;

    fn run(self, workspace: &mut Workspace) -> Result<Page> {
        let kind = parse_kind(&self.kind)?;
        let fallen = self.standing.as_deref() == Some("fallen");
        let standing = self.standing.as_deref().filter(|_| !fallen).map(|word| {
            word.parse::<Standing>().map_err(|_| {
                let message = format!("`{}` is not a standing", text::line(word, 40));
                Error::refused(message, choose_from(word, Standing::VARIANTS.iter().copied()))
            })
        });
        let (standing, offset) = (standing.transpose()?, self.offset.unwrap_or(0));
        workspace.read(|view| {
            let top = self.under.as_deref().map(|name| view.resolve(name)).transpose()?;
            let scope = match kind {
                Kind::Job => Scope::of(view, top.as_ref())?,
                _ => Scope::refreshed(view, top.as_ref())?,
            };
            let end = offset.saturating_add(self.limit.unwrap_or(usize::MAX));
            let (ids, total) = match standing {
                Some(Standing::Ready) if kind == Kind::Job => ready(view, &scope, end)?,
                Some(Standing::Taken) if kind == Kind::Job => {
                    let ids = taken(view, &scope)?;
                    (ids.iter().take(end).cloned().collect(), ids.len())
                }
                _ => {
                    let wanted = |slot: Slot| {
                        slot.holds(kind)
                            && standing.is_none_or(|s| s == slot.standing())
                            && (!fallen || slot.standing().has_fallen())
                    };
                    let mut ids =
                        scope.first(view, |s| wanted(s) && s.standing().is_pending(), end)?;
                    ids.extend(scope.first(
                        view,
                        |s| wanted(s) && !s.standing().is_pending(),
                        end - ids.len(),
                    )?);
                    (ids, scope.count(wanted))
                }
            };
            let page = ids.get(offset..).unwrap_or_default();
            if kind == Kind::CheckResult {
                view.refresh(page)?;
            }
            let omitted = if ids.len() < end { 0 } else { total.saturating_sub(ids.len()) };
            Ok(Page { records: view.summaries(page)?, omitted })
        })
    }
}

/// The jobs that are ready and that nobody holds, most urgent first.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Next {
    /// Only jobs under this intent.
    pub under: Option<String>,
    /// How many to give. Default 5.
    pub limit: Option<usize>,
    /// Say how each score comes about.
    #[serde(default)]
    pub explain: bool,
}

impl Operation for Next {
    type Reply = Page;

    fn run(self, workspace: &mut Workspace) -> Result<Page> {
        workspace.read(|view| {
            let top = self
                .under
                .as_deref()
                .map(|name| view.resolve_as(name, &[Kind::Intent]))
                .transpose()?;
            let (ids, total) =
                ready(view, &Scope::of(view, top.as_ref())?, self.limit.unwrap_or(5).max(1))?;
            let mut records = view.summaries(&ids)?;
            for job in records.iter_mut().filter(|_| self.explain) {
                job.rank = rank_of(view, &job.id, &view.node(&job.id)?)?.map(Box::new);
            }
            Ok(Page { omitted: total.saturating_sub(ids.len()), records })
        })
    }
}

/// Returns the first jobs that can be taken, and how many there are.
pub(super) fn ready(view: &View<'_, '_>, scope: &Scope, limit: usize) -> Result<(Vec<Id>, usize)> {
    let is_ready = |slot: Slot| slot.is(Kind::Job, Standing::Ready);
    let held = leased(view, scope)?;
    let mut ids = scope.first(view, is_ready, limit.saturating_add(held.len()))?;
    ids.retain(|id| held.binary_search(id).is_err());
    ids.truncate(limit);
    Ok((ids, scope.count(is_ready).saturating_sub(held.len())))
}

/// Returns the jobs that someone holds here, or had started in the tool that they came from.
pub(super) fn taken(view: &View<'_, '_>, scope: &Scope) -> Result<Vec<Id>> {
    let mut ids = leased(view, scope)?;
    ids.extend(scope.first(view, |slot| slot.is(Kind::Job, Standing::Taken), usize::MAX)?);
    Ok(ids)
}

/// Returns, sorted, the jobs that would be ready but for a lease.
fn leased(view: &View<'_, '_>, scope: &Scope) -> Result<Vec<Id>> {
    let mut ids = Vec::new();
    for id in view.leases().held() {
        let node = view.graph.node(id)?.filter(|node| node.standing() == Standing::Ready);
        if node.is_some_and(|node| node.verdict.home.is_some_and(|home| scope.has_intent(&home))) {
            ids.push(id.clone());
        }
    }
    Ok(ids)
}
