//! What intents, the links between them and the policy must satisfy, and what Warrant adds.

use strum::VariantNames;

use super::Draft;
use crate::error::choose_from;
use crate::graph::{Flag, Signing, Slot};
use crate::model::{
    Author, Fields, GoalType, Id, Intent, Job, Kind, Link, Permission, Policy, Record, Role, Set,
    Standing, Status, Term, Tie,
};
use crate::ops::gate::gate;
use crate::ops::reasons::cause_of;
use crate::ops::scope::Scope;
use crate::{Error, Result, text};

pub(super) fn apply(
    draft: &Draft<'_, '_>,
    record: &mut Record,
    old: Option<(&Id, &Record)>,
    entry: &Fields,
) -> Result<()> {
    if let (Record::Intent(new), Some((id, Record::Intent(old)))) = (&*record, old) {
        expect_no_wider(draft, id, old, new)?;
    }
    let old = old.map(|old| old.1);
    let left = old
        .filter(|old| old.kind().is_work() && old.served() != record.served())
        .and_then(Record::served);
    left.map_or(Ok(()), |left| expect_free_to_leave(draft, left, record.served()))?;
    if let Record::Intent(Intent { after, .. }) | Record::Job(Job { after, .. }) = &*record {
        let is_new =
            |id: &&Id| old.is_none_or(|old| !old.links().contains(&(Role::After, (*id).clone())));
        after.iter().filter(is_new).try_for_each(|id| expect_to_end(draft, id))?;
    }
    match (&mut *record, old) {
        (Record::Intent(new), Some(Record::Intent(old))) => {
            intent(draft, new, Some(old), entry.contains_key("feedback"))?;
        }
        (Record::Intent(new), _) => intent(draft, new, None, true)?,
        (Record::Link(new), _) => link(draft, new)?,
        // A fallen claim grounds nothing, and what it fell by does.
        (Record::Feedback(new), _) if entry.contains_key("basis") => {
            for cited in &mut new.basis {
                *cited = cause_of(draft.view, cited)?.unwrap_or(cited.clone());
            }
        }
        (Record::Policy(new), None) => policy(draft, new)?,
        _ => {}
    }
    // Finished work stays marked with the text that it was done for.
    let is_over = matches!(record, Record::Job(Job { status, .. }) if status.has_ended());
    if is_over { Ok(()) } else { draft.stamp(record) }
}

impl Draft<'_, '_> {
    /// Marks work or a criterion as made for the present text of its intent.
    pub(in crate::ops) fn stamp(&self, record: &mut Record) -> Result<()> {
        let mut stamp = None;
        if let Some(id) = record.served()
            && let Some(goal) = self.view.graph.node(id)?.and_then(|node| node.facts.goal.clone())
        {
            let wording = match self.records.get(id) {
                Some(Record::Intent(revised)) => revised.wording(),
                _ => goal.wording,
            };
            stamp = (wording != goal.first_wording).then(|| format!("{wording:016x}"));
        }
        record.made_for().into_iter().for_each(|own| own.clone_from(&stamp));
        Ok(())
    }

    /// Returns an intent and those above it, as this call has left them.
    fn lineage(&self, start: Option<&Id>) -> Result<Vec<(Id, Intent)>> {
        let (mut all, mut next) = (Vec::new(), start.cloned());
        let mut seen = foldhash::HashSet::default();
        while let Some(id) = next.take().filter(|id| seen.insert(id.clone())) {
            if let Some(Record::Intent(intent)) = self.record(&id)? {
                next.clone_from(&intent.parent);
                all.push((id, intent));
            }
        }
        Ok(all)
    }
}

fn intent(
    draft: &Draft<'_, '_>,
    new: &mut Intent,
    old: Option<&Intent>,
    cites: bool,
) -> Result<()> {
    let is_reworded = old.is_some_and(|old| old.wording() != new.wording());
    if is_reworded && draft.file == Some(false) {
        return Err(Error::refused(
            "this rewords it, and a revision needs a reason",
            "say why with --why; --dry-run shows the change",
        ));
    }
    let (is_agent, was_agents) =
        (draft.view.caller.is_agent, old.is_some_and(|old| old.source == Some(Author::Agent)));
    if was_agents && new.source == Some(Author::User) {
        return Err(Error::refused(
            "source: an agent's intent stays marked as that",
            "a human makes it theirs with `warrant approve`",
        ));
    }
    let bounds =
        |intent: &Intent| (intent.parent.clone(), intent.scope.clone(), intent.permissions.clone());
    if was_agents || (is_agent && (is_reworded || old.is_none_or(|old| bounds(old) != bounds(new))))
    {
        new.source = Some(Author::Agent);
    }
    // A claim can fall again, so what is answered is the finding that it fell by this time.
    for cited in if cites { new.feedback.clone() } else { Vec::new() } {
        let cause = cause_of(draft.view, &cited)?.filter(|cause| !new.feedback.contains(cause));
        new.feedback.extend(cause);
    }
    if let Some(old) = old {
        let more = new.feedback.iter().filter(|id| !old.feedback.contains(id));
        new.feedback = old.feedback.iter().chain(more).cloned().collect();
        if old.status == Status::Done && (old.title != new.title || old.goal_type != new.goal_type)
        {
            let hint = "reopen it first with `warrant intent reopen`, or add a new intent";
            return Err(Error::refused(
                "a closed intent keeps the title that it was closed under",
                hint,
            ));
        }
    }
    if new.bindings.iter().any(|(name, tree)| {
        !matches!(name.as_str(), "aijp_binding" | "aikp_binding") || !tree.is_object()
    }) {
        return Err(Error::refused(
            "bindings: that is no binding",
            "give `aijp_binding` or `aikp_binding`, each an object",
        ));
    }
    if let Some(pattern) =
        new.scope.iter().find(|pattern| !crate::files::is_pattern(draft.view.root, pattern))
    {
        let message =
            format!("scope: `{}` is neither a path nor a glob pattern", text::line(pattern, 200));
        return Err(Error::refused(
            message,
            "give each on its own, such as `src`, `src/*.rs` or `**/tests`",
        ));
    }
    let asked: Set<Permission> = Set::of(&new.permissions);
    let is_changed =
        old.is_none_or(|old| (&old.permissions, &old.parent) != (&new.permissions, &new.parent));
    for (id, above) in
        draft.lineage(new.parent.as_ref().filter(|_| is_changed && !asked.is_empty()))?
    {
        let allowed = Set::of(&above.permissions);
        if !asked.beyond(allowed).is_empty() {
            let (name, excess) = (draft.view.name(&id)?, asked.beyond(allowed).names());
            let message = format!(
                "permissions: {name} above it allows {}, and not {excess}",
                allowed.names()
            );
            return Err(Error::refused(
                message,
                format!("leave {excess} out, or revise {name} first"),
            ));
        }
    }
    Ok(())
}

/// Refuses to move work out of the reach of a gate, a pause or a signature.
fn expect_free_to_leave(draft: &Draft<'_, '_>, left: &Id, joined: Option<&Id>) -> Result<()> {
    let view = draft.view;
    if let Some(hint) = gate(view, left)? {
        return Err(Error::refused(
            "work cannot be moved out from under an intent that needs approval",
            hint,
        ));
    }
    let kept: Vec<_> = draft.lineage(joined)?.into_iter().map(|(id, _)| id).collect();
    for (id, intent) in
        view.above(left)?.iter().filter(|(id, _)| view.caller.is_agent && !kept.contains(id))
    {
        let held = match (intent.aim().signing, intent.facts.status) {
            _ if intent.is_finished() => continue,
            (Signing::Signed, _) => "which a human has signed",
            (_, Status::Paused) => "which is paused",
            _ => continue,
        };
        let message =
            format!("an agent cannot move work out from under {}, {held}", view.name(id)?);
        return Err(Error::refused(message, "ask the human to move it"));
    }
    Ok(())
}

/// Refuses to let an agent loosen the bounds that a signed intent inherits. Where a human has signed
/// the loosened intent itself, the revision waits for them in any case.
fn expect_no_wider(draft: &Draft<'_, '_>, id: &Id, old: &Intent, new: &Intent) -> Result<()> {
    fn widens<T: PartialEq>(old: &[T], new: &[T]) -> bool {
        !old.is_empty() && (new.is_empty() || new.iter().any(|part| !old.contains(part)))
    }
    let view = draft.view;
    let is_looser = widens(&old.scope, &new.scope)
        || widens(&old.permissions, &new.permissions)
        || old.constraints.iter().any(|constraint| !new.constraints.contains(constraint));
    if !view.caller.is_agent || !is_looser || view.node(id)?.aim().signing != Signing::Unsigned {
        return Ok(());
    }
    let is_approval =
        |slot: Slot| slot.is(Kind::Decision, Standing::Approved) && slot.has(Flag::Leading);
    if Scope::of(view, Some(id))?.count(is_approval) == 0 {
        return Ok(());
    }
    let message = format!(
        "an agent cannot loosen the bounds of {}, as a human has signed an intent under it",
        view.name(id)?
    );
    Err(Error::refused(message, "ask the human to revise it"))
}

fn expect_to_end(draft: &Draft<'_, '_>, id: &Id) -> Result<()> {
    let goal_type = match draft.records.get(id) {
        Some(Record::Intent(intent)) => intent.goal_type,
        _ => draft.view.graph.node(id)?.map(|node| node.goal_type()),
    };
    if goal_type == Some(GoalType::Maintain) {
        let message = format!(
            "{} is a `maintain` goal and never closes, so nothing can wait for it",
            draft.view.name(id)?
        );
        return Err(Error::refused(
            message,
            "wait for one of its jobs, or link the two with `enables`",
        ));
    }
    Ok(())
}

fn link(draft: &Draft<'_, '_>, link: &Link) -> Result<()> {
    let refuse = |message: &str, hint: &str| Err(Error::refused(message, hint));
    match link.relation {
        _ if link.from == link.to => {
            refuse("an intent cannot be linked to itself", "name two intents")
        }
        Some(Tie::Contains) => {
            refuse("`contains` is the tree itself", "set the second intent's `parent` to the first")
        }
        relation if link.conflict.is_some() && relation != Some(Tie::ConflictsWith) => {
            refuse("`conflict` belongs to the relation `conflicts_with`", "leave it out")
        }
        Some(Tie::DependsOn) => expect_to_end(draft, &link.to),
        Some(Tie::Blocks) => expect_to_end(draft, &link.from),
        Some(Tie::Supersedes) => {
            let is_drafted = |id: &Id| {
                let retires = |record: &Record| matches!(record, Record::Link(other) if other.relation == link.relation && other.to == *id);
                draft.records.values().any(retires)
            };
            for (id, _) in draft.lineage(Some(&link.from))? {
                let is_retired = draft
                    .view
                    .graph
                    .tally(&id)?
                    .any(|slot: Slot| slot.is(Kind::Link, Standing::Retires));
                if id == link.to || is_retired || is_drafted(&id) {
                    let message = format!(
                        "{} would be superseded itself, with {}",
                        draft.view.name(&link.from)?,
                        draft.view.name(&id)?
                    );
                    return refuse(
                        &message,
                        "name an intent that goes on, outside the one that it replaces",
                    );
                }
            }
            Ok(())
        }
        _ => Ok(()),
    }
}

fn policy(draft: &Draft<'_, '_>, policy: &mut Policy) -> Result<()> {
    for (name, weight) in &policy.weights {
        if !Term::VARIANTS.contains(&name.as_str()) {
            let message =
                format!("weights: `{}` is not a term of the ranking", text::line(name, 40));
            return Err(Error::refused(message, choose_from(name, Term::VARIANTS.iter().copied())));
        }
        if !weight.as_f64().is_some_and(|weight| (0.0..=1000.0).contains(&weight)) {
            return Err(Error::refused(
                format!("weights: that of {name} is not a number from 0 to 1000"),
                "give one such as 2",
            ));
        }
    }
    if *policy == (Policy { text: policy.text.clone(), ..Policy::default() }) {
        return Err(Error::refused(
            "this policy sets nothing",
            "`warrant policy` shows what can be set",
        ));
    }
    let now = draft.view.graph.settings()?;
    if now.after(policy, true).weights.iter().sum::<f64>() == 0.0 {
        return Err(Error::refused("weights: all of them would be 0", "leave one above 0"));
    }
    policy.loosens = now.after(policy, true) != now.after(policy, false);
    Ok(())
}
