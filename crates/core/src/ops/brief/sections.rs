//! What goes into each part of a brief.

use super::{Item, Section};
use crate::graph::{Flag, Mark, Slot};
use crate::model::{Id, Kind, Record, Role, Standing};
use crate::ops::check::{Level, damage};
use crate::ops::reasons::{headline, progress_of};
use crate::ops::scope::Scope;
use crate::ops::{drift, list, timestamp};
use crate::view::{Found, Summary, View};
use crate::{Result, text};

const TITLE_BYTES: usize = 110;
const NOTE_BYTES: usize = 150;
/// For the few texts that a reader needs most of: a handoff, and the record in focus.
const LONG_BYTES: usize = 500;

pub(super) fn alerts(view: &View<'_, '_>) -> Result<Vec<String>> {
    let mut alerts = Vec::new();
    let mut damaged = damage(view)?;
    damaged.retain(|finding| finding.level == Level::Damage);
    if let Some(first) = damaged.first() {
        let (count, file) =
            (text::count(damaged.len(), "transaction"), text::line(&first.subject, 100));
        alerts.push(format!("The ledger is damaged: {count} lost or unreadable, such as {file}. What follows may be wrong."));
    }
    let absent = view.graph.tally(&Id::ALL)?.count(|slot| slot == Slot::mark(Mark::Absent));
    if absent > 0 {
        alerts.push(format!(
            "Something that is not in this checkout is referred to by {}.",
            text::count(absent, "record")
        ));
    }
    Ok(alerts)
}

pub(super) fn totals(scope: &Scope, is_scoped: bool) -> String {
    let kinds = [(Kind::Intent, "intent"), (Kind::Job, "job"), (Kind::Claim, "claim")];
    let mut counts: Vec<_> =
        kinds.iter().map(|&(kind, noun)| (scope.count(|slot| slot.holds(kind)), noun)).collect();
    counts.push((
        scope.count(|slot| slot.kind().is_some_and(|kind| kind > Kind::Claim)),
        "other record",
    ));
    let counts: Vec<_> =
        counts.into_iter().filter(|c| c.0 > 0).map(|(n, noun)| text::count(n, noun)).collect();
    match (counts.is_empty(), is_scoped) {
        (true, true) => "This scope is empty: nothing is filed under it.".into(),
        (true, false) => "The ledger is empty.".into(),
        (false, true) => format!("In this scope: {}.", counts.join(", ")),
        (false, false) => format!("In the ledger: {}.", counts.join(", ")),
    }
}

/// Returns every section, most important first, each with more items than may fit.
pub(super) fn gather(
    view: &View<'_, '_>,
    scope: &Scope,
    top: Option<&Id>,
    focus: Option<&Summary>,
) -> Result<Vec<Section>> {
    let under = top
        .map(|id| view.name(id))
        .transpose()?
        .map(|name| format!(" --under {name}"))
        .unwrap_or_default();
    let mut g = Gathering { view, scope, under, sections: Vec::new(), named: Vec::new() };
    let claim = |test: fn(Slot) -> bool| {
        move |slot: Slot| slot.holds(Kind::Claim) && !slot.has(Flag::Retired) && test(slot)
    };

    let handoff = scope.ranked(view, |slot| slot.is(Kind::Handoff, Standing::Noted), 1)?.pop();
    let news =
        handoff.as_ref().map(|(rank, _)| g.since("Since the last handoff", *rank)).transpose()?;
    if let Some(focus) = focus.filter(|focus| focus.kind != Kind::Intent) {
        g.focus(&focus.id)?;
    }
    g.goals(top)?;
    if let Some((_, id)) = handoff {
        let found = view.get(&id)?;
        let (by, when) =
            (text::line(&found.version.actor, 40), text::minute(timestamp(found.version.time)));
        let item = item(view, &found, LONG_BYTES, Some(format!("by {by}, {when}")));
        g.push(
            if news > Some(0) { "Handoff (overtaken by what came since)" } else { "Handoff" },
            vec![item],
            1,
            "",
        );
    }
    let to_settle = |slot| slot == Slot::mark(Mark::Conflict) || slot == Slot::mark(Mark::Cycle);
    g.list("Needs a decision", &[&to_settle], 4, "check", |_, found| {
        Ok(Some(
            if found.node.facts.conflict {
                "concurrent revisions conflict"
            } else {
                "a merge put it on a cycle"
            }
            .into(),
        ))
    })?;
    let fell = claim(|slot| slot.standing().has_fallen() && !slot.has(Flag::Inherited));
    g.list("Fallen", &[&fell, &claim(|slot| slot.has(Flag::Inherited))], 8, "list claim", reason)?;
    let (warnings, total) = drift::warnings(view, scope, 3)?;
    let warning = |w: drift::Warning| Ok(item(view, &view.get(&w.record.id)?, 60, Some(w.message)));
    g.push("Drift", warnings.into_iter().map(warning).collect::<Result<_>>()?, total, "drift");
    let unmet = claim(|slot| {
        slot.is_criterion() && !slot.standing().is_proven() && !slot.standing().has_fallen()
    });
    g.list("Criteria not met yet", &[&unmet], 5, "list claim", |_, found| {
        Ok((!found.node.facts.has_check()).then(|| "it has no check".into()))
    })?;
    let taken = list::taken(view, scope)?;
    g.named_list(
        "In progress",
        &taken[..taken.len().min(5)],
        taken.len(),
        "list job --standing taken",
        reason,
    )?;
    let (ready, total) = list::ready(view, scope, 6)?;
    g.named_list("Ready", &ready, total, "list job --standing ready", |view, found| {
        let lapsed =
            view.leases().0.contains_key(&found.id).then(|| headline(view, found)).transpose()?;
        Ok(Some(lapsed.unwrap_or_else(|| format!("{} priority", found.node.verdict.priority)))
            .filter(|note| note != "medium priority"))
    })?;
    let (blocked, paused) =
        (|s: Slot| s.is(Kind::Job, Standing::Blocked), |s: Slot| s.is(Kind::Job, Standing::Paused));
    g.list("Blocked", &[&blocked, &paused], 4, "list job", reason)?;
    let (proven, said) = (
        claim(|s| s.standing().is_proven()),
        claim(|s| matches!(s.standing(), Standing::Supported | Standing::Reported)),
    );
    g.list("Stands", &[&proven, &said], 8, "list claim", limits)?;
    g.premises()?;
    g.list(
        "Failed attempts",
        &[&|slot: Slot| slot.is(Kind::Note, Standing::Failed)],
        4,
        "list note --standing failed",
        about,
    )?;
    let open = claim(|slot| slot.standing() == Standing::Open && !slot.is_criterion());
    g.list("Open claims", &[&open], 3, "list claim --standing open", |_, _| Ok(None))?;
    if news.is_none() {
        g.since("Latest", i64::MAX)?;
    }
    g.list("Notes", &[&|slot: Slot| slot.is(Kind::Note, Standing::Noted)], 3, "list note", about)?;
    Ok(g.sections)
}

struct Gathering<'a, 'w> {
    view: &'a View<'a, 'w>,
    scope: &'a Scope,
    /// What narrows a command to this scope.
    under: String,
    sections: Vec<Section>,
    /// The records that sections name so far.
    named: Vec<Id>,
}

type Annotate = fn(&View<'_, '_>, &Found) -> Result<Option<String>>;

impl Gathering<'_, '_> {
    fn push(&mut self, title: &'static str, items: Vec<Item>, total: usize, command: &str) {
        let under =
            if command.starts_with("list") || command == "drift" { &self.under } else { "" };
        let more = (!command.is_empty()).then(|| format!("warrant {command}{under}"));
        self.sections.push(Section {
            title,
            omitted: total.saturating_sub(items.len()),
            items,
            more,
        });
    }

    fn named_list(
        &mut self,
        title: &'static str,
        ids: &[Id],
        total: usize,
        command: &str,
        note: Annotate,
    ) -> Result<()> {
        let mut items = Vec::new();
        for id in ids {
            let found = self.view.get(id)?;
            items.push(item(self.view, &found, TITLE_BYTES, note(self.view, &found)?));
        }
        self.named.extend_from_slice(ids);
        self.push(title, items, total, command);
        Ok(())
    }

    /// Adds a section of the records that pass some tests, those of the first test first.
    fn list(
        &mut self,
        title: &'static str,
        tests: &[&dyn Fn(Slot) -> bool],
        most: usize,
        command: &str,
        note: Annotate,
    ) -> Result<()> {
        let mut ids = Vec::new();
        for test in tests {
            ids.extend(self.scope.first(self.view, test, most - ids.len())?);
        }
        self.named_list(
            title,
            &ids,
            tests.iter().map(|test| self.scope.count(test)).sum(),
            command,
            note,
        )
    }

    /// Adds what was found and finished before a rank, and returns how much that is.
    fn since(&mut self, title: &'static str, rank: i64) -> Result<usize> {
        let is_news = |slot: Slot| match slot.kind() {
            Some(Kind::Evidence | Kind::Run | Kind::CheckResult) => true,
            Some(Kind::Note) => slot.standing() == Standing::Failed && rank != i64::MAX,
            Some(Kind::Job) => !slot.standing().is_pending(),
            _ => false,
        };
        let is_bad = |slot: Slot| {
            is_news(slot) && matches!(slot.standing(), Standing::Failed | Standing::Contradicts)
        };
        // The latest failure is shown even if much has gone well since.
        let mut found = self.scope.ranked(self.view, is_bad, 1)?;
        found.retain(|_| rank != i64::MAX);
        let rest = self.scope.ranked(self.view, is_news, 6)?;
        found.extend(
            rest.into_iter().filter(|other| Some(other) != found.first()).collect::<Vec<_>>(),
        );
        let ids: Vec<_> =
            found.into_iter().filter(|found| found.0 < rank).map(|found| found.1).collect();
        self.view.refresh(&ids)?;
        let total = match rank {
            i64::MAX => self.scope.count(is_news),
            rank => self.scope.count_before(self.view, is_news, rank)?,
        };
        self.named_list(title, &ids, total, "log", about)?;
        Ok(total)
    }

    fn focus(&mut self, id: &Id) -> Result<()> {
        let found = self.view.get(id)?;
        let mut about = vec![headline(self.view, &found)?];
        about.extend(limits(self.view, &found)?);
        if let Record::Job(job) = &found.record {
            about.extend(
                job.check.iter().map(|check| format!("check: {check}")).chain(job.detail.clone()),
            );
        }
        let mut item = item(self.view, &found, 2 * TITLE_BYTES, None);
        item.note = Some(text::line(&about.join("; "), LONG_BYTES));
        self.named.push(id.clone());
        self.push("In focus", vec![item], 1, "");
        Ok(())
    }

    /// Adds the goals in scope: the topmost first, and unfinished ones before the rest.
    fn goals(&mut self, top: Option<&Id>) -> Result<()> {
        let (view, scope) = (self.view, self.scope);
        let is_live = |s: Slot| {
            s.standing().is_pending()
                || matches!(s.standing(), Standing::Suspect | Standing::Failed)
        };
        let mut ids: Vec<Id> = Vec::new();
        if let Some(top) = top {
            ids.extend(
                view.graph
                    .node(top)?
                    .filter(|node| node.kind() == Kind::Intent)
                    .map(|_| top.clone()),
            );
        }
        let mut total = ids.len();
        for (topmost, live, most) in [(true, true, 4), (false, true, 4), (true, false, 2)] {
            let test = |s: Slot| {
                s.holds(Kind::Intent) && s.has(Flag::Leading) == topmost && is_live(s) == live
            };
            ids.extend(scope.first(view, test, most)?);
        }
        total += scope.count(|slot| slot.holds(Kind::Intent));
        self.named_list("Goals", &ids, total, "list intent", |view, found| {
            let progress = progress_of(&Scope::under(view, &found.id)?);
            Ok(Some(match found.node.standing() {
                Standing::Blocked | Standing::Paused => {
                    format!("{}; {progress}", headline(view, found)?)
                }
                _ => progress,
            }))
        })
    }

    /// Adds the claims outside the scope that those named so far depend on.
    fn premises(&mut self) -> Result<()> {
        let mut outside = Vec::new();
        for id in self.named.iter().filter(|_| !self.under.is_empty()) {
            for premise in self.view.node(id)?.facts.targets(Role::Premise).take(16) {
                let node = self.view.graph.node(premise)?;
                let is_outside = node.is_some_and(|n| {
                    !n.verdict.home.is_some_and(|home| self.scope.has_intent(&home))
                });
                if is_outside && !outside.contains(premise) {
                    outside.push(premise.clone());
                }
            }
        }
        self.named_list(
            "Rests on, outside this scope",
            &outside[..outside.len().min(5)],
            outside.len(),
            "",
            limits,
        )
    }
}

fn item(view: &View<'_, '_>, found: &Found, bytes: usize, note: Option<String>) -> Item {
    let summary = view.sum_up(found);
    let corrected =
        summary.corrected.as_deref().map(|why| format!("corrected: {}", text::line(why, 60)));
    let notes: Vec<_> = corrected.into_iter().chain(note).filter(|note| !note.is_empty()).collect();
    Item {
        id: summary.name().to_owned(),
        standing: summary.standing,
        text: text::line(&summary.title, bytes),
        note: (!notes.is_empty()).then(|| text::line(&notes.join("; "), NOTE_BYTES)),
    }
}

fn reason(view: &View<'_, '_>, found: &Found) -> Result<Option<String>> {
    headline(view, found).map(Some)
}

/// Names what a finding or note is about.
fn about(view: &View<'_, '_>, found: &Found) -> Result<Option<String>> {
    match (&found.record, found.node.facts.parent()) {
        (Record::Job(job), _) => Ok(job.outcome.clone()),
        (_, Some(id)) if view.graph.node(id)?.is_some() => Ok(Some(format!(
            "on {}: {}",
            view.name(id)?,
            text::line(view.get(id)?.record.title(), 60)
        ))),
        _ => Ok(None),
    }
}

/// Says how far a claim goes: its scope, its limits, and whether its evidence was corrected.
fn limits(view: &View<'_, '_>, found: &Found) -> Result<Option<String>> {
    let Record::Claim(claim) = &found.record else { return Ok(None) };
    let mut parts: Vec<_> =
        claim.scope.iter().map(|scope| format!("scope: {}", text::line(scope, 60))).collect();
    parts
        .extend((!claim.limits.is_empty()).then(|| format!("limits: {}", claim.limits.join("; "))));
    for premise in found.node.facts.targets(Role::Premise).take(16) {
        if view.graph.node(premise)?.is_some_and(|node| node.standing() == Standing::Open) {
            parts.push(format!("assumes {premise}, which is open"));
            break;
        }
    }
    Ok((!parts.is_empty()).then(|| parts.join("; ")))
}
