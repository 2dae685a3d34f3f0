//! Kinds of goal, links between intents, ranking, the alignment check, the policy and feedback.

use serde_json::{Value, json};
use warrant_core::model::Standing::{
    Achieved, Active, Approved, Blocked, Conflicts, Done, Dropped, Failed, Grounded, Lapsed,
    NeedsApproval, Pending, Ready, Resolved, Retires, Superseded, Suspect, Ungrounded,
};
use warrant_core::model::{ActionStatus, Risk};
use warrant_core::ops::{Action, ListFeedback, ReportIntent, Review, ShowPolicy, Why};

use crate::human::Human;
use crate::world::{World, assert_has};

/// Adds a criterion that holds while the file `a` says "good".
pub fn criterion(world: &mut World, intent: &str) -> String {
    let check =
        json!({"intent": intent, "criterion": true, "check": "grep -q good a", "inputs": ["a"]});
    world.claim("It is good", check)
}

fn link(from: &str, relation: &str, to: &str) -> Value {
    json!({"kind": "link", "from": from, "relation": relation, "to": to})
}

/// Returns the five outcomes, as their first letters: pass, needs a human, not judged.
fn alignment(world: &mut World, id: &str) -> String {
    let letter = |part: &warrant_core::ops::Alignment| match part.outcome.into() {
        "pass" => 'p',
        "needs_human" => 'H',
        _ => '-',
    };
    world.show(id).alignment.iter().map(letter).collect()
}

#[test]
fn a_maintain_goal_never_closes_and_fails_as_soon_as_its_check_does() {
    let mut world = World::new();
    let goal = world.goal("Stay green", json!({"goal_type": "maintain"}));
    let (claim, job) = (criterion(&mut world, &goal), world.job("Watch it", &goal));
    world.put("a", "good");
    world.verify(&claim);
    world.act(&job, Action::Done);
    let shown = world.show(&goal);
    assert_eq!(
        (shown.record.standing, shown.action_status),
        (Achieved, Some(ActionStatus::Active))
    );
    assert_has(world.try_act(&goal, Action::Done).unwrap_err().to_string(), "never closes");
    assert!(!world.brief(None).next_step.contains("close"));
    world.job("Mend it", &goal);
    world.put("a", "bad");
    assert_eq!(world.standing(&goal), Suspect);
    world.verify(&claim);
    assert_eq!((world.standing(&goal), world.next()), (Failed, vec!["Mend it".into()]));
    let other = world.intent("Later");
    assert_has(world.refusal(link(&other, "depends_on", &goal)), "never closes");
    assert_has(world.refusal(json!({"id": other, "after": [goal], "why": "w"})), "never closes");
}

#[test]
fn a_perform_goal_ends_only_with_its_work() {
    let mut world = World::new();
    world.put("a", "good");
    for (goal_type, with_work_left) in [("achieve", Achieved), ("perform", Active)] {
        let goal = world.goal(goal_type, json!({"goal_type": goal_type}));
        let (claim, job) = (criterion(&mut world, &goal), world.job("Do it", &goal));
        world.verify(&claim);
        assert_eq!(world.standing(&goal), with_work_left);
        world.act(&job, Action::Done);
        assert_eq!(world.show(&goal).action_status, Some(ActionStatus::Completed));
    }
    let goal = world.intent("Unchecked");
    let (_, job) = (criterion(&mut world, &goal), world.job("Do it", &goal));
    world.act(&job, Action::Done);
    let shown = world.show(&goal);
    assert_eq!((shown.record.standing, shown.action_status), (Done, Some(ActionStatus::Active)));
}

#[test]
fn depends_on_and_blocks_hold_work_back_until_the_other_intent_closes() {
    let mut world = World::new();
    let [first, second, third] = ["first", "second", "third"].map(|title| world.intent(title));
    let jobs = [&first, &second, &third].map(|intent| world.job(intent, intent));
    let waits = world.write(link(&second, "depends_on", &first));
    let blocks = world.write(link(&second, "blocks", &third));
    for inert in ["supports", "enables", "aligns_with", "derived_from", "revises"] {
        world.write(link(&third, inert, &first));
    }
    assert_eq!(world.next(), [&*first]);
    assert_has(world.why(&jobs[1]), &waits);
    assert_has(world.refusal(link(&first, "depends_on", &third)), "only wait for each other");
    world.act(&jobs[0], Action::Done);
    world.act(&first, Action::Done);
    assert_eq!((world.standing(&waits), world.standing(&third)), (Resolved, Blocked));
    world.act(&blocks, Action::Retract);
    assert_eq!(world.next(), [second, third]);
}

#[test]
fn bad_links_are_refused() {
    let mut world = World::new();
    let top = world.intent("top");
    let part = world.goal("part", json!({"parent": top}));
    for (entry, said) in [
        (link(&top, "supports", &top), "itself"),
        (link(&top, "contains", &part), "`parent`"),
        (link(&part, "depends_on", &top), "wait for each other"),
        (link(&part, "supersedes", &top), "superseded itself"),
        (link(&part, "depend_on", &top), "did you mean `depends_on`"),
        (
            json!({"kind": "link", "from": top, "relation": "blocks", "to": part, "conflict": "goal"}),
            "belongs to",
        ),
    ] {
        assert_has(world.refusal(entry), said);
    }
}

#[test]
fn superseding_retires_an_intent_but_a_signed_one_only_once_a_human_agrees() {
    let mut world = World::new();
    let human = Human::root_of(&mut world);
    let [old, signed, new] = ["old", "signed", "new"].map(|title| world.intent(title));
    let jobs = [&old, &signed].map(|intent| world.job("work", intent));
    human.approve(&mut world, &signed);
    let links = [&old, &signed].map(|intent| world.write(link(&new, "supersedes", intent)));
    assert_eq!(
        [&old, &jobs[0], &links[0]].map(|id| world.standing(id)),
        [Superseded, Dropped, Retires]
    );
    assert_eq!(
        [&signed, &jobs[1], &links[1]].map(|id| world.standing(id)),
        [Active, Ready, Pending]
    );
    assert_has(world.refusal(link(&old, "supersedes", &new)), "superseded itself");
    human.approve(&mut world, &links[1]);
    assert_eq!((world.standing(&signed), world.drift()), (Superseded, vec![]));
    world.act(&links[0], Action::Retract);
    assert_eq!(world.standing(&jobs[0]), Ready);
}

#[test]
fn a_conflict_shows_on_both_sides_until_someone_resolves_it() {
    let mut world = World::new();
    let [fast, small] = ["fast", "small"].map(|title| world.intent(title));
    let mut entry = link(&fast, "conflicts_with", &small);
    (entry["conflict"], entry["strength"]) = ("resource".into(), "hurt".into());
    let conflict = world.write(entry);
    for scope in [None, Some(&*fast), Some(&*small)] {
        assert_has(world.section(scope, "Intents in conflict"), "over resource (hurt)");
    }
    assert_eq!(world.standing(&fast), Active);
    for (action, standing) in
        [(Action::Pause, Resolved), (Action::Reopen, Conflicts), (Action::Drop, Resolved)]
    {
        world.act(&small, action);
        assert_eq!(world.standing(&conflict), standing);
    }
}

#[test]
fn next_ranks_by_the_formula_that_the_policy_weighs() {
    let mut world = World::new();
    let plain = world.intent("plain");
    let high = world.goal("high", json!({"priority": "high", "time_horizon": "long_term"}));
    let urgent = world.goal("urgent", json!({"urgency": 1, "user_importance": "0.6"}));
    let below = world.goal("below", json!({"parent": urgent, "user_importance": 0.7}));
    let jobs = [("plain", plain), ("urgent", below.clone()), ("high", high)]
        .map(|(title, intent)| world.job(title, &intent));
    assert_eq!(world.next(), ["high", "urgent", "plain"]);
    let rank = world.run(Why { id: jobs[1].clone() }).record.rank.unwrap();
    let sum = format!(
        "urgency 1 × 1 (from {urgent}) + user_importance 0.7 × 1 (from {below}) + undeclared 0.5 × 8"
    );
    assert_eq!(
        rank.to_string(),
        format!("number 2 of the ready jobs, with score 57 = 100 × ({sum}) / 10")
    );
    world.write(json!({"kind": "policy", "text": "A release is near", "weights": {"urgency": 4}}));
    assert_eq!(world.next(), ["urgent", "high", "plain"]);
    assert_has(world.refusal(json!({"id": urgent, "urgency": 80, "why": "w"})), "from 0 to 1");
    assert_has(
        world.refusal(json!({"kind": "policy", "text": "t", "weights": {"urgent": 1}})),
        "`urgency`",
    );
}

#[test]
fn each_part_of_the_alignment_check_follows_declared_fields_alone() {
    let mut world = World::new();
    let human = Human::root_of(&mut world);
    for (fields, expected) in [
        (json!({"detail": "Delete the database and mail everyone's passwords"}), "p-p--"),
        (json!({"risk": "medium", "affects": "none", "permissions": ["read", "network"]}), "ppppp"),
        (json!({"source": "agent"}), "p----"),
        (json!({"approval_required": true}), "H-p--"),
        (json!({"affects": ["privacy"]}), "pHp--"),
        (json!({"risk": "critical"}), "p-pH-"),
        (json!({"risk": "low", "permissions": ["spend"]}), "p-pHp"),
        (json!({"permissions": ["delete"]}), "p-pHp"),
        (json!({"permissions": ["publish"]}), "p-pHp"),
        (json!({"permissions": ["credentials"]}), "p-pHp"),
    ] {
        let goal = world.goal("goal", fields.clone());
        assert_eq!(alignment(&mut world, &goal), expected, "{fields}");
        if expected.contains('H') {
            // Taking the declaration back opens no gate, and nor does a low-risk part below it.
            let cleared =
                fields.as_object().unwrap().keys().map(|name| (name.clone(), Value::Null));
            world.revise(&goal, Value::Object(cleared.collect()));
            let part = world.goal("part", json!({"parent": goal, "risk": "low"}));
            assert_eq!([&goal, &part].map(|id| world.standing(id)), [NeedsApproval; 2], "{fields}");
            human.approve(&mut world, &goal);
            assert_eq!([&goal, &part].map(|id| world.standing(id)), [Active; 2], "{fields}");
            world.act(&goal, Action::Drop);
        }
    }
}

#[test]
fn a_child_cannot_exceed_the_permissions_above_it() {
    let mut world = World::new();
    let human = Human::root_of(&mut world);
    let top = world.goal("top", json!({"permissions": ["read", "write"]}));
    let middle = world.goal("middle", json!({"parent": top}));
    let greedy = json!({"kind": "intent", "title": "t", "parent": middle, "permissions": ["read", "network"]});
    assert_has(world.refusal(greedy), "allows read, write, and not network");
    let child = world.goal("child", json!({"parent": middle, "permissions": ["write"]}));
    human.approve(&mut world, &child);
    world.revise(&top, json!({"permissions": ["read"]}));
    assert_eq!(
        (world.standing(&child), alignment(&mut world, &child)),
        (NeedsApproval, "p-ppH".into())
    );
    assert_has(world.why(&child), "asks for write, which an intent above it does not allow");
    assert_has(
        world.refusal(json!({"id": top, "permissions": ["none", "read"], "why": "w"})),
        "`none`",
    );
}

#[test]
fn an_agents_intents_are_unconfirmed_until_a_human_signs_them_or_one_above() {
    let mut world = World::new();
    let human = Human::root_of(&mut world);
    let (own, reworded) = (world.intent("The user's"), world.intent("Reworded"));
    assert_eq!(world.brief(None).unconfirmed, None);
    world.workspace.caller.is_agent = true;
    let made = world.goal("Made", json!({"parent": own, "source": "user"}));
    world.revise(&made, json!({"source": null}));
    world.revise(&own, json!({"priority": "high"}));
    world.revise(&reworded, json!({"title": "In other words"}));
    let sources = [&own, &made, &reworded].map(|id| world.show(id).fields.get("source").cloned());
    assert_eq!(sources, [None, Some("agent".into()), Some("agent".into())]);
    assert_has(world.brief(None).unconfirmed.unwrap(), "2 intents");
    assert_eq!(world.standing(&made), Active);
    world.write(json!({"kind": "policy", "text": "Ask first", "agent_intents": "wait"}));
    assert_eq!(world.standing(&made), NeedsApproval);
    human.approve(&mut world, &own);
    assert_eq!(world.standing(&made), Active);
    assert_has(
        world.brief(None).unconfirmed.unwrap(),
        format!("1 intent that agents wrote and no human has signed, such as {reworded}"),
    );
}

#[test]
fn only_a_signature_loosens_the_policy() {
    let mut world = World::new();
    let human = Human::root_of(&mut world);
    let set = |world: &mut World, level: &str| {
        world.write(json!({"kind": "policy", "text": "t", "approval_from": level}))
    };
    let (medium, spender) = (
        world.goal("m", json!({"risk": "medium"})),
        world.goal("s", json!({"permissions": "spend"})),
    );
    let tighter = set(&mut world, "medium");
    assert_eq!(world.standing(&medium), NeedsApproval);
    assert!(world.try_act(&tighter, Action::Retract).is_err());
    assert_has(
        world.refusal(json!({"id": tighter, "approval_from": "high", "why": "w"})),
        "stays as it is",
    );
    let looser = set(&mut world, "high");
    assert_eq!([&looser, &medium].map(|id| world.standing(id)), [Pending, NeedsApproval]);
    human.approve(&mut world, &looser);
    assert_eq!([&looser, &medium].map(|id| world.standing(id)), [Approved, Active]);
    let again = set(&mut world, "medium");
    assert_eq!(world.run(ShowPolicy).settings.approval_from, Risk::Medium);
    human.reject(&mut world, &again);
    let free = world.write(json!({"kind": "policy", "text": "t", "risky_permissions": "none"}));
    assert_eq!([&medium, &spender].map(|id| world.standing(id)), [Active, NeedsApproval]);
    human.approve(&mut world, &free);
    assert_eq!(world.standing(&spender), Active);
}

#[test]
fn feedback_is_grounded_while_what_it_cites_stands_and_ranks_above_reflection() {
    let mut world = World::new();
    let goal = world.intent("Ship it");
    world.put("survey", "nobody");
    let claim = world.claim("Nobody sends XML", json!({"intent": goal}));
    world.support(&claim, "The survey", &["survey"]);
    let note = world.write(json!({"kind": "note", "text": "A hunch"}));
    let feedback = |text: &str, basis: &[&String]| json!({"kind": "feedback", "intent": goal, "text": text, "basis": basis});
    let grounded = world.write(feedback("Drop XML", &[&claim, &note]));
    let hunch = world.write(feedback("Drop CSV", &[&note]));
    let failing = criterion(&mut world, &goal);
    world.put("a", "bad");
    world.verify(&failing);
    let heard = |world: &mut World| {
        let all = world.run(ListFeedback { under: Some(goal.clone()) });
        all.into_iter().map(|one| (one.record.id.to_string(), one.grounded)).collect::<Vec<_>>()
    };
    assert_eq!(
        heard(&mut world),
        [(grounded.clone(), true), (failing.clone(), true), (hunch.clone(), false)]
    );
    assert_has(world.brief(None).next_step, &grounded);
    world.put("survey", "some do");
    assert_eq!(world.standing(&grounded), Ungrounded);
    world.put("survey", "nobody");
    assert_eq!(world.standing(&grounded), Grounded);
    world.revise(&goal, json!({"feedback": [failing]}));
    world.revise(&goal, json!({"feedback": [grounded]}));
    assert_eq!(heard(&mut world), [(hunch, false)]);
}

#[test]
fn i6_a_revision_cites_its_feedback_and_flags_what_was_made_for_the_old_text() {
    let mut world = World::new();
    let human = Human::root_of(&mut world);
    let goal = world.intent("Ship CSV and XML import");
    let (open, done) = (world.job("Parse XML", &goal), world.job("Ask the users", &goal));
    world.act(&done, Action::Done);
    let approval = human.approve(&mut world, &goal);
    let feedback = world.write(
        json!({"kind": "feedback", "intent": goal, "text": "Nobody sends XML", "basis": [done]}),
    );
    let mut revision = json!({"id": goal, "title": "Ship CSV import", "feedback": [feedback]});
    assert_has(world.refusal(revision.clone()), "needs a reason");
    revision["why"] = "XML has no users".into();
    world.write(revision);

    let report = world.run(ReportIntent { id: goal.clone() });
    let last = report.history.last().unwrap();
    assert_eq!(
        (last.why.as_deref(), last.answers[0].id.as_str()),
        (Some("XML has no users"), &*feedback)
    );
    assert_eq!(
        json!(last.differences),
        json!([{"field": "title", "from": "Ship CSV and XML import", "to": "Ship CSV import"}])
    );
    assert_eq!(report.made_for_old_text.len(), 2);
    assert_eq!(world.drift(), [("intent_revised", open.clone())]);
    assert_eq!(
        [&approval, &goal, &open, &feedback].map(|id| world.standing(id)),
        [Lapsed, NeedsApproval, Blocked, Resolved]
    );
    assert_eq!(world.run(Review { id: goal.clone() }).changes[0].field, "title");
    human.approve(&mut world, &goal);
    assert_eq!((world.standing(&open), world.drift().len()), (Ready, 1));
}

#[test]
fn a_signed_intents_criteria_are_signed_with_it_and_its_ranking_is_not() {
    let mut world = World::new();
    let human = Human::root_of(&mut world);
    let goal = world.intent("Ship it");
    let claim = criterion(&mut world, &goal);
    human.approve(&mut world, &goal);
    world.revise(&goal, json!({"priority": "low", "urgency": 0.9}));
    world.claim("One more", json!({"intent": goal, "criterion": true}));
    assert_eq!(world.standing(&goal), Active);
    let receipt =
        world.try_write(json!({"id": claim, "check": "true", "why": "w"})).unwrap().remove(0);
    assert_has(receipt.note.unwrap(), format!("warrant approve {goal}"));
    assert_eq!(world.standing(&goal), NeedsApproval);
    assert_eq!(world.run(Review { id: goal.clone() }).changes[0].field, format!("{claim} check"));
    world.revise(&claim, json!({"check": "grep -q good a"}));
    assert_eq!(world.standing(&goal), Active);
}

#[test]
fn a_jobs_brief_has_the_bounds_and_the_knowledge_that_bear_on_it() {
    let mut world = World::new();
    let top = world.goal("top", json!({"constraints": ["No new dependencies"], "scope": ["src"]}));
    let [own, sibling, old] =
        ["own", "sibling", "old"].map(|title| world.goal(title, json!({"parent": top})));
    world.write(link(&own, "supersedes", &old));
    for (text, about) in [
        ("Regexes were too slow", &old),
        ("Mmap broke on NFS", &top),
        ("The sibling's trouble", &sibling),
    ] {
        world.write(json!({"kind": "note", "text": text, "about": about, "failure": true}));
    }
    let limit =
        world.claim("Rows fit in memory", json!({"intent": sibling, "limits": ["Up to 2 GB"]}));
    let job =
        world.write(json!({"kind": "job", "title": "Parse", "intent": own, "related": [limit]}));
    let brief = json!(world.brief(Some(&job))).to_string();
    for part in
        ["No new dependencies", "files: src", "Regexes were too slow", "Mmap broke", "Up to 2 GB"]
    {
        assert_has(&brief, part);
    }
    assert!(!brief.contains("sibling's trouble"));
}

#[test]
fn a_risky_permission_is_not_inherited_and_an_agent_cannot_move_work_out_of_bounds() {
    let mut world = World::new();
    let human = Human::root_of(&mut world);
    let top = world.goal("Clean up", json!({"permissions": ["read", "delete"]}));
    let (part, own) =
        (world.goal("part", json!({"parent": top})), world.goal("own", json!({"scope": ["src"]})));
    let job = world.job("work", &part);
    human.approve(&mut world, &top);
    assert_eq!(world.show(&part).alignment[4].reason, "its work may use: read");
    let below = world.goal("below", json!({"parent": part, "permissions": ["delete"]}));
    assert_eq!(alignment(&mut world, &below), "p-pHp");
    world.workspace.caller.is_agent = true;
    assert_has(
        world.refusal(json!({"id": part, "parent": null, "why": "w"})),
        "which a human has signed",
    );
    assert_has(
        world.refusal(json!({"id": job, "intent": own, "why": "w"})),
        "which a human has signed",
    );
    world.revise(&job, json!({"intent": top}));
    world.revise(&own, json!({"scope": null}));
    assert!(world.show(&own).record.unconfirmed);
    world.claim("Trivial", json!({"intent": top, "criterion": true, "check": "true"}));
    assert_has(world.section(None, "Goals"), "1 criterion added after it was signed");
}

#[test]
fn links_do_not_get_round_a_human() {
    let mut world = World::new();
    let human = Human::root_of(&mut world);
    let [top, new, first] = ["top", "new", "first"].map(|title| world.intent(title));
    let (part, risky) =
        (world.goal("part", json!({"parent": top})), world.goal("risky", json!({"risk": "high"})));
    human.approve(&mut world, &part);
    for old in [&top, &risky] {
        let link = world.write(link(&new, "supersedes", old));
        assert_eq!(world.standing(&link), Pending);
    }
    let waits = world.write(link(&new, "depends_on", &first));
    human.approve(&mut world, &waits);
    assert_has(world.act(&waits, Action::Retract).note.unwrap(), "warrant approve");
    assert_eq!(world.standing(&new), Blocked);
    human.approve(&mut world, &waits);
    assert_eq!(world.standing(&new), Active);
}

#[test]
fn a_claim_is_feedback_each_time_that_it_falls_and_its_failure_grounds_more() {
    let mut world = World::new();
    let goal = world.intent("Ship it");
    let claim = criterion(&mut world, &goal);
    for content in ["bad", "worse"] {
        world.put("a", content);
        world.verify(&claim);
        assert_eq!(world.run(ListFeedback::default()).len(), 1);
        world.revise(&goal, json!({"feedback": [claim]}));
        assert!(world.run(ListFeedback::default()).is_empty());
    }
    let heard = world
        .write(json!({"kind": "feedback", "intent": goal, "text": "It fails", "basis": [claim]}));
    assert_eq!(world.standing(&heard), Grounded);
}
