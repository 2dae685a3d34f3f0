//! What goes into each part of a brief. A record is named in the first part that it belongs to.

use super::items::{Annotate, LONG_BYTES, TITLE_BYTES, about, item, limits, lineage, reason};
use super::purpose::bounds_of;
use super::{Item, Section};
use crate::graph::{Flag, Mark, Slot};
use crate::model::Standing::{
    Abandoned, Approved, Blocked, Conflicts, Contradicts, Failed, Noted, Open, Outdated, Paused,
    Promoted, Rejected, Reported, Resolved, Running, Superseded, Supported, Suspect,
};
use crate::model::{Id, Kind, Priority, Record, Role};
use crate::ops::reasons::{headline, progress_of, unsigned_criteria};
use crate::ops::scope::Scope;
use crate::ops::{list, timestamp};
use crate::view::{Summary, View};
use crate::{Result, text};

/// Returns every section, most important first, each with more items than may fit.
pub(super) fn gather(
    view: &View<'_, '_>,
    scope: &Scope,
    top: Option<&Id>,
    focus: Option<&Summary>,
) -> Result<Vec<Section>> {
    let under = top.map(|id| view.name(id)).transpose()?.map(|name| format!(" --under {name}"));
    let mut g = Gathering {
        view,
        scope,
        under: under.unwrap_or_default(),
        sections: Vec::new(),
        named: Vec::new(),
    };
    let focus = focus.filter(|focus| focus.kind != Kind::Intent);

    let handoff = scope.ranked(view, |slot| slot.is(Kind::Handoff, Noted), 1)?.pop();
    let news = handoff.as_ref().map(|(rank, _)| g.news(Some(*rank))).transpose()?;
    focus.map_or(Ok(()), |focus| g.focus(&focus.id))?;
    g.goals(top)?;
    g.bounds(top)?;
    handoff.map_or(Ok(()), |(_, id)| g.handoff(&id, news > Some(0)))?;
    g.trouble(focus)?;
    g.feedback()?;
    // The other jobs of its intent are not the business of one job or claim.
    if focus.is_none() {
        g.jobs()?;
    }
    g.knowledge()?;
    g.bearing(top, focus)?;
    if news.is_none() && focus.is_none() {
        g.news(None)?;
    }
    g.list("Notes", &[(&|slot| slot.is(Kind::Note, Noted), 3)], "list note", about)?;
    Ok(g.sections)
}

/// Returns a test for the claims that still need attention and pass another.
fn claims(test: fn(Slot) -> bool) -> impl Fn(Slot) -> bool {
    move |slot| slot.holds(Kind::Claim) && !slot.has(Flag::Retired) && test(slot)
}

pub(super) struct Gathering<'a, 'w> {
    pub view: &'a View<'a, 'w>,
    pub scope: &'a Scope,
    /// What narrows a command to this scope.
    under: String,
    sections: Vec<Section>,
    /// The records that sections name so far.
    named: Vec<Id>,
}

impl Gathering<'_, '_> {
    pub fn push(&mut self, title: &'static str, items: Vec<Item>, total: usize, command: &str) {
        let under = if command.contains("list") || command == "drift" { &self.under } else { "" };
        let more = (!command.is_empty()).then(|| format!("warrant {command}{under}"));
        self.sections.push(Section {
            title,
            omitted: total.saturating_sub(items.len()),
            items,
            more,
        });
    }

    pub fn add(
        &mut self,
        title: &'static str,
        ids: &[Id],
        total: usize,
        command: &str,
        note: Annotate,
    ) -> Result<()> {
        let mut items = Vec::new();
        for id in ids.iter().filter(|id| !self.named.contains(id)) {
            let found = self.view.get(id)?;
            items.push(item(self.view, &found, TITLE_BYTES, note(self.view, &found)?));
        }
        self.named.extend_from_slice(ids);
        let elsewhere = ids.len() - items.len();
        self.push(title, items, total.saturating_sub(elsewhere), command);
        Ok(())
    }

    /// Adds a section from some tests, each with the most records to take for it.
    pub fn list(
        &mut self,
        title: &'static str,
        tests: &[(&dyn Fn(Slot) -> bool, usize)],
        command: &str,
        note: Annotate,
    ) -> Result<()> {
        let (mut ids, mut total) = (Vec::new(), 0);
        for (test, most) in tests {
            ids.extend(self.scope.first(self.view, test, *most)?);
            total += self.scope.count(test);
        }
        self.add(title, &ids, total, command, note)
    }

    /// Adds what was found and finished since a handoff, given by its rank, or else lately.
    /// Returns how much that is.
    fn news(&mut self, handoff: Option<i64>) -> Result<usize> {
        let is_news = |slot: Slot| match slot.kind() {
            Some(Kind::Note | Kind::Route) => slot.standing() == Failed && handoff.is_some(),
            Some(Kind::Job) => !slot.standing().is_pending(),
            Some(Kind::Decision) => true,
            kind => {
                kind.is_some_and(Kind::is_finding) && !matches!(slot.standing(), Running | Resolved)
            }
        };
        let is_current =
            |slot: Slot| is_news(slot) && !matches!(slot.standing(), Outdated | Superseded);
        let is_bad = |slot: Slot| is_news(slot) && matches!(slot.standing(), Failed | Contradicts);
        let (view, rank) = (self.view, handoff.unwrap_or(i64::MAX));
        // The latest failure is shown even if much has gone well since.
        let mut found = self.scope.ranked(view, is_bad, handoff.map_or(0, |_| 1))?;
        found.extend(self.scope.ranked(view, is_current, if handoff.is_some() { 6 } else { 4 })?);
        let mut ids = Vec::new();
        for (_, id) in found.into_iter().filter(|found| found.0 < rank) {
            // A finished job speaks for its check's result, and evidence for its run.
            let node = view.node(&id)?;
            let is_spoken_for = node.facts.parent().is_some_and(|parent| ids.contains(parent))
                || !view.graph.first(id.as_str(), Slot::link(Role::Uses), 1)?.is_empty();
            if !is_spoken_for && !ids.contains(&id) {
                ids.push(id);
            }
        }
        view.refresh(&ids)?;
        let Some(rank) = handoff else {
            return self.add("Latest", &ids, ids.len(), "", about).map(|()| 0);
        };
        let total = self.scope.count_before(view, is_news, rank)?;
        self.add("Since the last handoff", &ids, total, "log", about).map(|()| total)
    }

    fn focus(&mut self, id: &Id) -> Result<()> {
        let found = self.view.get(id)?;
        let mut about = vec![headline(self.view, &found)?];
        about.extend(limits(self.view, &found)?);
        about.extend(found.record.check().map(|check| format!("check: {}", check.command)));
        if let Record::Job(job) = &found.record {
            about.extend(job.detail.clone());
        }
        let note = Some(text::line(&about.join("; "), LONG_BYTES));
        self.push(
            "In focus",
            vec![Item { note, ..item(self.view, &found, 2 * TITLE_BYTES, None) }],
            1,
            "",
        );
        self.named.push(id.clone());
        if found.node.kind() == Kind::Claim {
            let is_current = |slot: Slot| {
                slot.kind().is_some_and(Kind::is_finding)
                    && !matches!(slot.standing(), Outdated | Superseded | Resolved)
            };
            let below = Scope::under(self.view, id)?;
            let latest = below.first(self.view, is_current, 4)?;
            let command = format!("show {}", self.view.name(id)?);
            self.add("Latest on it", &latest, below.count(is_current), &command, |_, _| Ok(None))?;
        }
        let waits: Vec<_> = found.node.facts.targets(Role::After).take(6).cloned().collect();
        let present = waits
            .into_iter()
            .filter(|id| self.view.graph.node(id).is_ok_and(|node| node.is_some()));
        let waits: Vec<_> = present.collect();
        self.view.refresh(&waits)?;
        self.add(
            "It comes after",
            &waits,
            found.node.facts.targets(Role::After).count(),
            "",
            super::items::about,
        )
    }

    /// Adds the goals in scope: the topmost first, and finished ones only if there are no others.
    fn goals(&mut self, top: Option<&Id>) -> Result<()> {
        let (view, scope) = (self.view, self.scope);
        let is_live = |s: Slot| {
            s.standing().is_pending()
                || matches!(s.standing(), Suspect | Failed)
                || s.has(Flag::Due)
        };
        let mut ids = Vec::new();
        if let Some(top) = top {
            ids.extend(
                view.graph
                    .node(top)?
                    .filter(|node| node.kind() == Kind::Intent)
                    .map(|_| top.clone()),
            );
        }
        let total = ids.len() + scope.count(|slot| slot.holds(Kind::Intent));
        for (topmost, live) in [(true, true), (false, true), (true, false)] {
            let test = |s: Slot| {
                s.holds(Kind::Intent) && s.has(Flag::Leading) == topmost && is_live(s) == live
            };
            ids.extend(scope.first(view, test, if live || ids.is_empty() { 4 } else { 0 })?);
        }
        let mut items = Vec::new();
        for id in &ids {
            let found = view.get(id)?;
            let is_held = matches!(found.node.standing(), Blocked | Paused);
            let mut about = Vec::from_iter(is_held.then(|| headline(view, &found)).transpose()?);
            about.push(progress_of(&found.node, &Scope::under(view, id)?));
            about.extend(unsigned_criteria(view, &found)?);
            let mut room = LONG_BYTES / 3;
            if let Record::Intent(intent) = &found.record {
                about.extend(bounds_of(intent));
                about.extend(intent.detail.clone().filter(|_| items.is_empty()));
                room *= if items.is_empty() && !intent.constraints.is_empty() { 2 } else { 1 };
            }
            let note = Some(text::line(&about.join("; "), room));
            items.push(Item { note, ..item(view, &found, TITLE_BYTES, None) });
        }
        self.push("Goals", items, total, "list intent");
        Ok(())
    }

    fn handoff(&mut self, id: &Id, is_overtaken: bool) -> Result<()> {
        let found = self.view.get(id)?;
        let (by, when) =
            (text::line(&found.version.actor, 40), text::minute(timestamp(found.version.time)));
        let mut item = item(self.view, &found, LONG_BYTES, None);
        let rest = if item.text.ends_with('…') {
            format!("; `warrant show {id}` has the rest")
        } else {
            String::new()
        };
        item.note = Some(format!("by {by}, {when}{rest}"));
        self.push(
            if is_overtaken { "Handoff (overtaken by what came since)" } else { "Handoff" },
            vec![item],
            1,
            "",
        );
        Ok(())
    }

    fn trouble(&mut self, focus: Option<&Summary>) -> Result<()> {
        let marked = |mark| move |slot| slot == Slot::mark(mark);
        let (conflict, cycle, awaits) =
            (marked(Mark::Conflict), marked(Mark::Cycle), marked(Mark::Awaits));
        self.list(
            "Needs a decision",
            &[(&conflict, 3), (&cycle, 2), (&awaits, 4)],
            "pending",
            |view, found| {
                Ok(Some(match (found.node.facts.conflict, found.node.is_marked(Mark::Cycle)) {
                    (true, _) => "concurrent revisions conflict".into(),
                    (_, true) => "a merge put it on a cycle".into(),
                    _ if found.node.kind() == Kind::Intent => {
                        let name = view.name(&found.id)?;
                        format!("{}; a human runs `warrant approve {name}`", headline(view, found)?)
                    }
                    _ => headline(view, found)?,
                }))
            },
        )?;
        let clashes = |slot: Slot| slot.is(Kind::Link, Conflicts);
        self.list(
            "Intents in conflict",
            &[(&clashes, 3)],
            "list link --standing conflicts",
            reason,
        )?;
        self.list(
            "Rejected by a human",
            &[(&marked(Mark::Rejected), 3)],
            "list decision",
            |view, found| {
                let rejection =
                    view.graph.filed(&found.id, |slot| slot.is(Kind::Decision, Rejected))?.pop();
                rejection.map(|id| Ok(view.summary(&id)?.title)).transpose()
            },
        )?;
        let own = claims(|slot| slot.standing().has_fallen() && !slot.has(Flag::Inherited));
        let inherited = claims(|slot| slot.has(Flag::Inherited));
        self.list(
            "Fallen",
            &[(&own, 6), (&inherited, 3)],
            "list claim --standing fallen",
            lineage,
        )?;
        let fallen_memory = |slot: Slot| slot.is(Kind::Memory, Suspect);
        self.list("Memory that has fallen", &[(&fallen_memory, 3)], "list memory", reason)?;
        self.drift(focus)?;
        let unmet =
            claims(|s| s.is_criterion() && !s.standing().is_proven() && !s.standing().has_fallen());
        self.list("Criteria not met yet", &[(&unmet, 5)], "list claim", |view, found| {
            let last = Scope::under(view, &found.id)?
                .first(view, |slot| slot.holds(Kind::CheckResult), 1)?
                .pop();
            let last = last.map(|id| view.summary(&id)).transpose()?;
            let last =
                last.map(|result| format!("last result ({}): {}", result.standing, result.title));
            Ok(if found.node.facts.has_check() { last } else { Some("it has no check".into()) })
        })
    }

    fn jobs(&mut self) -> Result<()> {
        let taken = list::taken(self.view, self.scope)?;
        self.add(
            "In progress",
            &taken[..taken.len().min(5)],
            taken.len(),
            "list job --standing taken",
            reason,
        )?;
        self.list(
            "In flight",
            &[(&|slot| slot.is(Kind::Run, Running), 5)],
            "list run --standing running",
            reason,
        )?;
        let (ready, total) = list::ready(self.view, self.scope, 6)?;
        self.add("Ready", &ready, total, "list job --standing ready", |view, found| {
            let priority =
                Some(found.node.verdict.priority).filter(|&priority| priority != Priority::Medium);
            match view.leases().lapsed(&found.id) {
                Some(_) => reason(view, found),
                None => Ok(priority.map(|priority| format!("{priority} priority"))),
            }
        })?;
        let (blocked, paused) =
            (|s: Slot| s.is(Kind::Job, Blocked), |s: Slot| s.is(Kind::Job, Paused));
        self.list("Blocked", &[(&blocked, 4), (&paused, 2)], "list job", reason)
    }

    fn knowledge(&mut self) -> Result<()> {
        let proven = claims(|s| s.standing().is_proven());
        let said = claims(|s| matches!(s.standing(), Supported | Reported) && !s.is_criterion());
        self.list("Stands", &[(&proven, 6), (&said, 6)], "list claim", limits)?;

        self.list(
            "Answered by a human",
            &[(&|slot| slot.is(Kind::Request, Approved), 3)],
            "list request",
            |view, found| {
                let answer =
                    view.graph.filed(&found.id, |slot| slot.is(Kind::Decision, Approved))?.pop();
                answer.map(|id| Ok(view.summary(&id)?.title)).transpose()
            },
        )?;
        self.list(
            "Memory",
            &[(&|slot| slot.is(Kind::Memory, Promoted), 3)],
            "list memory",
            |_, _| Ok(None),
        )?;
        let gaps = |slot: Slot| slot.is(Kind::Obligation, Open) && !slot.has(Flag::Retired);
        self.list("Open obligations", &[(&gaps, 4)], "list obligation --standing open", about)?;
        let failed = |slot: Slot| {
            slot.standing() == Failed
                && matches!(slot.kind(), Some(Kind::Note | Kind::Route | Kind::Run))
        };
        let commonest = [Kind::Run, Kind::Route, Kind::Note]
            .into_iter()
            .max_by_key(|&kind| self.scope.count(|slot| slot.is(kind, Failed)));
        let command = format!("list {} --standing failed", commonest.unwrap_or(Kind::Note));
        self.list("Failed attempts", &[(&failed, 4)], &command, about)?;
        let abandoned = |slot: Slot| slot.is(Kind::Intent, Abandoned);
        let command = "list intent --standing abandoned";
        self.list("Given up", &[(&abandoned, 2)], command, |_, found| match &found.record {
            Record::Intent(intent) => Ok(intent.outcome.clone()),
            _ => Ok(None),
        })?;
        let open = claims(|slot| slot.standing() == Open && !slot.is_criterion());
        self.list("Open claims", &[(&open, 3)], "list claim --standing open", |_, _| Ok(None))?;
        self.outside_premises()
    }

    /// Adds the claims outside the scope that those named so far depend on.
    fn outside_premises(&mut self) -> Result<()> {
        let mut outside = Vec::new();
        for id in self.named.iter().filter(|_| !self.under.is_empty()) {
            for premise in self.view.node(id)?.facts.targets(Role::Premise).take(16) {
                let home = self.view.graph.node(premise)?.map(|node| node.verdict.home);
                let is_outside =
                    home.is_some_and(|home| !home.is_some_and(|home| self.scope.has_intent(&home)));
                if is_outside && !outside.contains(premise) {
                    outside.push(premise.clone());
                }
            }
        }
        self.add(
            "Rests on, outside this scope",
            &outside[..outside.len().min(5)],
            outside.len(),
            "",
            limits,
        )
    }
}
