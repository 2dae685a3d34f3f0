//! Turning an intent into jobs: generated from what it lacks, or from a plan that is given whole.

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::commit::apply;
use super::receipt::Outcomes;
use super::scope::Scope;
use super::write::Draft;
use super::{Operation, input};
use crate::graph::{Mark, Slot};
use crate::model::{Fields, GoalType, Id, Job, Kind, Record, Role, Standing, Status};
use crate::view::{Found, View};
use crate::{Error, Result, Workspace, text};

/// How many of an intent's latest jobs and parts a generated job waits for.
const MOST_WAITS: usize = 50;

/// Plan an intent's work. Without `jobs`, add a job for each unmet criterion and unplanned leaf.
/// Finished work is always kept.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    /// The intent. Default: all.
    pub intent: Option<String>,
    /// The whole plan: each job's fields, with earlier titles in `after`. Jobs are matched by
    /// title, and unfinished ones that it lacks are dropped.
    pub jobs: Option<Vec<Fields>>,
    /// Also drop unfinished jobs made for an earlier text of their intent.
    #[serde(default)]
    pub regenerate: bool,
    /// The reason for what is revised or dropped.
    pub why: Option<String>,
    /// Only show what would change.
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Planned {
    /// The intent, or else the first job that was written.
    pub id: Option<Id>,
    #[serde(flatten)]
    pub outcomes: Outcomes,
}

impl Operation for Plan {
    type Reply = Planned;

    fn run(self, workspace: &mut Workspace) -> Result<Planned> {
        let why = self.why.as_deref().map(input::prose).transpose().map_err(|e| e.within("why"))?;
        let intent = workspace.read(|view| {
            let intent = self.intent.as_deref().map(|name| view.resolve_as(name, &[Kind::Intent]));
            let intent = intent.transpose()?;
            // Files are hashed now, before other writers are shut out.
            Scope::refreshed(view, intent.as_ref()).map(|_| intent)
        })?;
        let outcomes = apply(&mut workspace.visit(), self.dry_run, |view| {
            let mut draft = Draft::new(view);
            match (&self.jobs, &intent) {
                (Some(jobs), Some(intent)) => {
                    follow(view, &mut draft, intent, jobs, why.as_deref().unwrap_or("replanned"))?;
                }
                (Some(_), None) => {
                    return Err(Error::refused("a plan is for one intent", "give `intent`"));
                }
                (None, top) => {
                    let why =
                        why.as_deref().unwrap_or("it was made for an earlier text of its intent");
                    generate(view, &mut draft, top.as_ref(), self.regenerate.then_some(why))?;
                }
            }
            Ok(draft.changes)
        })?;
        let id =
            intent.or_else(|| outcomes.changes.first().map(|change| change.receipt.id.clone()));
        Ok(Planned { id, outcomes })
    }
}

/// Plans each open intent from `top` down. With a reason to `regenerate`, outdated jobs go first.
pub(super) fn generate(
    view: &View<'_, '_>,
    draft: &mut Draft<'_, '_>,
    top: Option<&Id>,
    regenerate: Option<&str>,
) -> Result<()> {
    let below =
        Scope::refreshed(view, top)?.first(view, |slot| slot.holds(Kind::Intent), usize::MAX)?;
    for id in top.into_iter().chain(&below) {
        let intent = view.get(id)?;
        if !intent.node.is_finished() && !intent.node.facts.is_bin {
            generate_for(view, draft, &intent, regenerate)?;
        } else if Some(id) == top {
            let message = format!("{} is {}", view.name(id)?, intent.node.standing());
            return Err(Error::refused(message, "plan another intent, or reopen this one"));
        }
    }
    Ok(())
}

fn generate_for(
    view: &View<'_, '_>,
    draft: &mut Draft<'_, '_>,
    intent: &Found,
    regenerate: Option<&str>,
) -> Result<()> {
    let below = Scope::under(view, &intent.id)?;
    let mut unmet =
        below.first(view, |s| s.is_criterion() && !s.standing().is_proven(), usize::MAX)?;
    unmet.reverse();
    let (mut planned, mut before, mut has_work) = (HashMap::default(), Vec::new(), false);
    for found in jobs(view, &intent.id)? {
        let Record::Job(job) = &found.record else { continue };
        if draft.has(&found.id) {
            continue;
        }
        let is_free =
            view.leases().running(&found.id).is_none_or(|lease| view.leases().is_mine(lease));
        let is_idle = job.generated && view.leases().running(&found.id).is_none();
        let end = match &job.meets {
            _ if job.status == Status::Done => None,
            _ if found.node.is_marked(Mark::OldText) && is_free && regenerate.is_some() => {
                regenerate
            }
            Some(criterion) if is_idle && !unmet.contains(criterion) => {
                Some("its criterion is no longer unmet")
            }
            Some(criterion) if is_idle && job.title != title_for(&view.get(criterion)?) => {
                Some("its criterion has been reworded")
            }
            None if is_idle && below.count(|s| s.is_criterion() || s.holds(Kind::Intent)) > 0 => {
                Some("its intent has since been given criteria or parts")
            }
            _ => None,
        };
        match (end, &job.meets) {
            (Some(why), _) => draft.restate(&found.id, Status::Dropped, why)?,
            // Work that was finished for an earlier text is no plan for the present one.
            _ if job.status == Status::Done => has_work |= found.node.is_for_text_of(&intent.node),
            (None, Some(criterion)) => _ = planned.insert(criterion.clone(), found.id),
            (None, None) => before.push(found.id),
        }
    }
    has_work |=
        !before.is_empty() || below.count(|s| s.is_criterion() || s.holds(Kind::Intent)) > 0;
    let job = |title: &str, detail: String| Job {
        title: title.into(),
        detail: Some(detail),
        intent: intent.id.clone(),
        generated: true,
        ..Job::default()
    };
    if !has_work {
        let detail = match intent.node.goal_type() {
            GoalType::Perform => "Carry this out.".into(),
            _ => format!(
                "Nothing says yet when this holds. Start with `warrant claim add TEXT --for {} --check COMMAND`.",
                view.name(&intent.id)?
            ),
        };
        draft.put(job(intent.record.title(), detail).into())?;
    }
    for part in below.first(view, |s| s.holds(Kind::Intent) && s.is_unfinished(), usize::MAX)? {
        before.extend((view.node(&part)?.goal_type() != GoalType::Maintain).then_some(part));
    }
    // It is enough to wait for the ends of chains, and more than a few links say nothing to a reader.
    let mut awaited = foldhash::HashSet::default();
    for id in before.iter().filter(|_| !unmet.is_empty()) {
        awaited.extend(view.node(id)?.facts.targets(Role::After).cloned());
    }
    before.retain(|id| !awaited.contains(id));
    before.drain(..before.len().saturating_sub(MOST_WAITS));
    for id in unmet {
        let criterion = view.get(&id)?;
        if planned.contains_key(&id) || criterion.node.facts.retracted {
            continue;
        }
        let name = view.name(&id)?;
        let detail = match criterion.record.check() {
            Some(_) => format!("It is met once `warrant verify {name}` passes."),
            None => format!(
                "It has no check. Give it one with `warrant claim revise {name} --check COMMAND --why TEXT`, or have a human approve it."
            ),
        };
        let premises = criterion.node.facts.targets(Role::Premise).filter_map(|id| planned.get(id));
        let after = before.iter().chain(premises).cloned().collect();
        let title = title_for(&criterion);
        let made =
            draft.put(Job { after, meets: Some(id.clone()), ..job(&title, detail) }.into())?;
        planned.insert(id, made);
    }
    Ok(())
}

fn title_for(criterion: &Found) -> String {
    format!("Meet: {}", text::clip(criterion.record.title(), 1000))
}

/// Returns an intent's jobs that have not been dropped, oldest first.
fn jobs(view: &View<'_, '_>, intent: &Id) -> Result<Vec<Found>> {
    let is_live = |slot: Slot| slot.holds(Kind::Job) && slot.standing() != Standing::Dropped;
    let mut jobs = view
        .graph
        .filed(intent, is_live)?
        .iter()
        .map(|id| view.get(id))
        .collect::<Result<Vec<_>>>()?;
    jobs.sort_by_key(|job| job.node.facts.created);
    Ok(jobs)
}

/// Makes an intent's unfinished jobs those of a plan.
fn follow(
    view: &View<'_, '_>,
    draft: &mut Draft<'_, '_>,
    intent: &Id,
    plan: &[Fields],
    why: &str,
) -> Result<()> {
    let old = jobs(view, intent)?;
    let by_title: HashMap<_, _> = old.iter().map(|job| (job.record.title(), job)).collect();
    let mut planned: HashMap<&str, Id> = HashMap::default();
    for (number, given) in (1..).zip(plan) {
        let refuse = |message, hint| Error::refused(format!("job {number}: {message}"), hint);
        let Some(title) = given.get("title").and_then(Value::as_str) else {
            return Err(refuse("it lacks `title`", "give each job a title, as text"));
        };
        if ["id", "kind", "intent", "why", "origin"].iter().any(|name| given.contains_key(*name)) {
            return Err(refuse(
                "a plan names its jobs by title alone",
                "leave out `id`, `kind`, `intent` and `why`",
            ));
        }
        let mut entry = given.clone();
        let waits = entry.get_mut("after").map(|after| match after {
            Value::Array(all) => &mut all[..],
            one => std::slice::from_mut(one),
        });
        for name in waits.into_iter().flatten() {
            let known = name
                .as_str()
                .and_then(|title| planned.get(title).or(by_title.get(title).map(|job| &job.id)));
            match known {
                Some(id) => *name = json!(id),
                None if plan.iter().any(|later| later.get("title") == Some(name)) => {
                    return Err(refuse(
                        "`after` names a job that comes later",
                        "list each job after those that it waits for",
                    ));
                }
                None => {}
            }
        }
        let own = match by_title.get(title) {
            Some(job) if job.node.standing() == Standing::Done => {
                entry.retain(|name, _| name == "as");
                json!({"id": job.id, "why": why})
            }
            Some(job) => {
                for field in
                    ["detail", "priority", "after", "check", "condition", "inputs", "timeout"]
                {
                    entry.entry(field).or_insert(Value::Null);
                }
                json!({"id": job.id, "why": why})
            }
            None => json!({"kind": "job", "intent": intent}),
        };
        entry.extend(own.as_object().cloned().unwrap_or_default());
        if planned.contains_key(title) {
            return Err(refuse(
                "an earlier job has the same title",
                "give each job a title of its own",
            ));
        }
        planned.insert(
            title,
            draft.enter(&entry).map_err(|e| e.within(format_args!("job {number}")))?,
        );
    }
    for job in old.iter().filter(|job| job.node.standing().is_pending()) {
        if planned.get(job.record.title()) != Some(&job.id) {
            if let Some(lease) =
                view.leases().running(&job.id).filter(|l| !view.leases().is_mine(l))
            {
                let message = format!(
                    "the plan lacks {}, which {} holds",
                    view.name(&job.id)?,
                    lease.holder()
                );
                return Err(Error::refused(
                    message,
                    "keep that job in the plan, or wait for its holder",
                ));
            }
            draft.restate(&job.id, Status::Dropped, why)?;
        }
    }
    Ok(())
}
