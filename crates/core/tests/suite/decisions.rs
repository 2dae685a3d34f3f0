//! What a signed decision gives, and when it lapses.

use serde_json::json;
use warrant_core::model::Standing::{
    Accepted, Achieved, Active, Approved, Blocked, Contested, Lapsed, NeedsApproval, Open, Pending,
    Promoted, Ready, Refuted, Rejected, Stale, Supported, Suspect,
};
use warrant_core::model::Verdict;
use warrant_core::ops::{self, Action, Decide, Forget, Review};

use crate::human::Human;
use crate::world::{World, assert_has};

fn memory(world: &mut World, claim: &str, evidence: &str) -> String {
    world.write(json!({"kind": "memory", "claim": claim, "scope": "here", "evidence": [evidence], "failure_modes": ["none known"]}))
}

#[test]
fn a_derivation_is_accepted_without_a_check_and_meets_a_criterion() {
    let mut world = World::new();
    let (human, goal) = (Human::root_of(&mut world), world.intent("goal"));
    let claim = world.claim("derived", json!({"intent": goal, "criterion": true}));
    human.approve(&mut world, &claim);
    assert_eq!([world.standing(&claim), world.standing(&goal)], [Accepted, Achieved]);
    world.contradict(&claim, "a counterexample");
    assert_eq!(world.standing(&claim), Contested);
}

#[test]
fn t2_a_refuted_root_flags_the_memory_at_the_end_of_its_chain() {
    let mut world = World::new();
    let human = Human::root_of(&mut world);
    let mut chain = vec![world.claim("step 0", json!({}))];
    for step in 1..5 {
        chain.push(world.claim(&format!("step {step}"), json!({"depends_on": [chain[step - 1]]})));
    }
    let aside = world.claim("aside", json!({}));
    let [kept, other] = [&chain[4], &aside].map(|claim| {
        let evidence = world.support(claim, "shown", &[]);
        let kept = memory(&mut world, claim, &evidence);
        assert_eq!(world.standing(&kept), Pending);
        human.approve(&mut world, &kept);
        kept
    });
    assert_eq!(world.standing(&kept), Promoted);

    world.act(&chain[0], Action::Retract);
    let now: Vec<_> =
        chain.iter().chain([&kept, &aside, &other]).map(|id| world.standing(id)).collect();
    assert_eq!(now, [Refuted, Suspect, Suspect, Suspect, Suspect, Suspect, Supported, Promoted]);
    let why = world.why(&kept);
    chain.iter().for_each(|step| assert_has(&why, step));
    assert_has(world.section(None, "Memory that has fallen"), &kept);
}

#[test]
fn t5_an_agent_gains_no_authority() {
    let mut world = World::new();
    let human = Human::root_of(&mut world);
    let claim = world.claim("1 + 1 = 3", json!({}));
    let evidence = world.support(&claim, "trust me", &[]);
    let kept = memory(&mut world, &claim, &evidence);
    let colour = world.write(json!({"kind": "request", "text": "Red plots?", "about": claim}));

    world.write(json!({"id": colour, "proposal": "approve", "why": "The human said so"}));
    assert_eq!(world.standing(&colour), Pending);
    assert_has(
        world.refusal(json!({"kind": "decision", "subject": colour, "verdict": "approve"})),
        "decision",
    );
    assert_has(world.refusal(json!({"id": colour, "history": true, "why": "w"})), "history");
    assert_has(
        world.refusal(json!({"id": claim, "confidence": "human_accepted", "why": "w"})),
        "warrant approve",
    );

    let approval = human.approve(&mut world, &colour);
    assert_eq!(
        [&colour, &claim, &kept].map(|id| world.standing(id)),
        [Approved, Supported, Pending]
    );
    world.refusal(json!({"id": approval, "subject": kept, "why": "w"}));

    let rejection = human.reject(&mut world, &kept);
    assert!(world.try_act(&rejection, Action::Retract).is_err());
    world.write(json!({"id": kept, "scope": "reworded", "why": "Second try"}));
    assert_eq!(world.standing(&kept), Rejected);
    let again = memory(&mut world, &claim, &evidence);
    assert_eq!(world.standing(&again), Pending);
    assert_has(world.section(None, "Rejected by a human"), "my reason");
    world.act(&kept, Action::Retract);
    let packet = world.run(Review { id: again });
    assert!(packet.rejections.iter().any(|earlier| earlier.id.as_str() == rejection), "{packet:?}");
}

#[test]
fn t6_an_approval_lapses_when_the_claim_its_check_or_its_basis_changes() {
    let changes = [
        ("claim", json!({"text": "stronger"})),
        ("claim", json!({"check": "true || false"})),
        ("claim", json!({"scope": "everywhere"})),
        ("claim", json!({"depends_on": null})),
        ("premise", json!({"text": "weaker"})),
        ("evidence", json!({"text": "other figures"})),
    ];
    for (target, mut change) in changes {
        let mut world = World::new();
        world.put("data", "1");
        let (human, premise) = (Human::root_of(&mut world), world.claim("premise", json!({})));
        let claim =
            world.claim("x", json!({"check": "true", "inputs": ["data"], "depends_on": [premise]}));
        let evidence = world.support(&claim, "figures", &[]);
        let approval = human.approve(&mut world, &claim);
        world.write(json!({"id": claim, "timeout": "1h", "why": "It is slow"}));
        world.write(json!({"id": claim, "confidence": "human_accepted", "why": "It was signed"}));
        world.support(&claim, "more for it", &[]);
        assert_eq!(world.standing(&claim), Accepted);

        world.put("data", "2");
        assert_eq!([world.standing(&claim), world.standing(&approval)], [Suspect, Stale]);
        world.put("data", "1");
        assert_eq!(world.standing(&claim), Accepted);

        change["id"] =
            json!({"claim": claim, "premise": premise, "evidence": evidence})[target].clone();
        change["why"] = "w".into();
        world.write(change.clone());
        assert_eq!(
            [world.standing(&claim), world.standing(&approval)],
            [Supported, Lapsed],
            "{change}"
        );
    }
}

#[test]
fn what_changes_during_a_review_is_not_approved() {
    let mut world = World::new();
    world.put("data", "1");
    let (signer, claim) =
        (&Human::root_of(&mut world), world.claim("x", json!({"inputs": ["data"]})));
    let changes: [&dyn Fn(&mut World); 3] = [
        &|world| world.put("data", "2"),
        &|world| drop(world.write(json!({"id": claim, "text": "y", "why": "w"}))),
        &|world| drop(world.contradict(&claim, "no")),
    ];
    for change in changes {
        let packet = &world.run(Review { id: claim.clone() });
        change(&mut world);
        let decide = Decide { packet, verdict: Verdict::Approve, option: None, why: None, signer };
        assert_has(
            world.workspace.run(decide).unwrap_err().to_string(),
            "changed while you were reviewing",
        );
    }
}

#[test]
fn a_risky_intent_holds_its_work_until_it_is_signed() {
    let mut world = World::new();
    let human = Human::root_of(&mut world);
    let goal = world.write(json!({"kind": "intent", "title": "Drop the table", "risk": "high"}));
    let part = world.write(json!({"kind": "intent", "title": "Part", "parent": goal}));
    let job = world.job("do it", &part);
    world.write(json!({"id": goal, "risk": "low", "why": "It is fine really"}));
    assert_eq!(
        [&goal, &part, &job].map(|id| world.standing(id)),
        [NeedsApproval, NeedsApproval, Blocked]
    );
    for action in [Action::Take, Action::Done] {
        assert_has(
            world.try_act(&job, action).unwrap_err().hint(),
            format!("warrant approve {goal}"),
        );
    }
    assert_eq!(
        world.run(ops::Pending).iter().map(|record| record.id.as_str()).collect::<Vec<_>>(),
        [&goal]
    );

    human.approve(&mut world, &goal);
    world.write(json!({"id": goal, "priority": "high", "why": "Soon"}));
    assert_eq!([&goal, &job].map(|id| world.standing(id)), [Active, Ready]);
    world.write(json!({"id": goal, "title": "Drop every table", "why": "While at it"}));
    assert_eq!([&goal, &job].map(|id| world.standing(id)), [NeedsApproval, Blocked]);
}

#[test]
fn a_rejection_beats_a_concurrent_approval_until_it_is_overruled() {
    let mut ours = World::new();
    let (human, claim) = (Human::root_of(&mut ours), ours.claim("x", json!({})));
    let mut theirs = ours.fork();
    human.reject(&mut theirs, &claim);
    human.approve(&mut ours, &claim);
    ours.pull(&theirs);
    assert_eq!(ours.standing(&claim), Open);
    human.approve(&mut ours, &claim);
    assert_eq!(ours.standing(&claim), Accepted);
}

#[test]
fn a_request_is_answered_with_one_of_its_options() {
    let mut world = World::new();
    let signer = &Human::root_of(&mut world);
    let request =
        world.write(json!({"kind": "request", "text": "Scale?", "options": ["log", "linear"]}));
    let packet = &world.run(Review { id: request.clone() });
    let mut answer = |option: Option<&str>| {
        let option = option.map(Into::into);
        world.workspace.run(Decide { packet, verdict: Verdict::Approve, option, why: None, signer })
    };
    assert_has(answer(None).unwrap_err().hint(), "log, linear");
    assert!(answer(Some("cubic")).is_err());
    let decision = answer(Some("log")).unwrap().id;
    assert_has(world.show(decision.as_str()).statement.unwrap(), "option: \"log\"");
}

#[test]
fn forgetting_a_reason_keeps_its_decision() {
    let mut world = World::new();
    let (human, claim) = (Human::root_of(&mut world), world.claim("x", json!({})));
    human.approve(&mut world, &claim);
    world.run(Forget { id: None, text: Some("my reas".into()), why: "private".into() });
    assert!(!world.text_below(".warrant/ledger").contains("my reas"));
    assert_eq!(world.fork().standing(&claim), Accepted);
}

#[test]
fn work_under_an_unapproved_intent_is_neither_moved_out_nor_checked() {
    let mut world = World::new();
    let (human, safe) = (Human::root_of(&mut world), world.intent("safe"));
    let risky = world.write(json!({"kind": "intent", "title": "Wipe", "risk": "high"}));
    let part = world.write(json!({"kind": "intent", "title": "Part", "parent": risky}));
    let job =
        world.write(json!({"kind": "job", "title": "rm", "intent": part, "check": "touch ran"}));
    let moves = [
        json!({"id": job, "intent": safe, "why": "w"}),
        json!({"id": part, "parent": null, "why": "w"}),
    ];
    human.reject(&mut world, &risky);
    assert!(world.workspace.run(ops::Verify { id: Some(job.clone()), all: false }).is_err());
    assert!(!world.root().join("ran").exists());
    world.act(&risky, Action::Drop);
    for entry in &moves {
        assert_has(world.refusal(entry.clone()), format!("warrant approve {risky}"));
    }
    let again = world.write(json!({"kind": "intent", "title": "Wipe", "risk": "high"}));
    assert_eq!(world.run(Review { id: again }).rejections[0].id.as_str(), risky);
    assert_has(world.section(None, "Rejected by a human"), &risky);
}

#[test]
fn the_runs_behind_evidence_are_signed_and_doubts_are_shown() {
    let mut world = World::new();
    let (human, claim) = (Human::root_of(&mut world), world.claim("x", json!({})));
    let run = world.write(json!([
        {"kind": "run", "subject": claim, "command": "scan 64", "outcome": "passed", "as": "run"},
        {"kind": "evidence", "claim": claim, "stance": "supports", "text": "t", "runs": ["@run"]},
        {"kind": "run", "subject": claim, "command": "scan 128", "outcome": "failed"},
        {"kind": "review", "claim": claim, "text": "Thin", "aspect": "sources", "status": "needs_revision"},
        {"kind": "assessment", "claim": claim, "text": "Nearly", "gaps": ["the limit"]},
    ]));
    let packet = json!(world.run(Review { id: claim.clone() })).to_string();
    for part in ["scan 64", "scan 128", "needs_revision: Thin", "gaps: the limit"] {
        assert_has(&packet, part);
    }
    human.approve(&mut world, &claim);
    world.write(json!({"id": run, "command": "scan 4", "why": "w"}));
    assert_eq!(world.standing(&claim), Supported);
}

#[test]
fn a_rejected_claim_is_marked_and_takes_its_memory_down() {
    let mut world = World::new();
    let (human, claim) = (Human::root_of(&mut world), world.claim("x", json!({})));
    let evidence = world.support(&claim, "shown", &[]);
    let kept = memory(&mut world, &claim, &evidence);
    human.approve(&mut world, &kept);
    human.reject(&mut world, &claim);
    assert!(world.show(&claim).record.rejected);
    assert_eq!([world.standing(&claim), world.standing(&kept)], [Supported, Suspect]);
}

#[test]
fn no_check_runs_under_an_intent_that_a_human_has_rejected() {
    let mut world = World::new();
    let (human, goal) = (Human::root_of(&mut world), world.intent("goal"));
    let claim = world.claim("x", json!({"intent": goal, "criterion": true, "check": "touch ran"}));
    human.reject(&mut world, &goal);
    assert!(world.run(ops::Verify::default()).checks.is_empty());
    let named = world.workspace.run(ops::Verify { id: Some(claim.clone()), all: false });
    assert_has(named.unwrap_err().to_string(), "which a human has rejected");
    assert!(!world.root().join("ran").exists());
    human.approve(&mut world, &goal);
    assert_eq!(world.verify(&claim).checks.len(), 1);
}

#[test]
fn an_agent_cannot_loosen_the_bounds_that_a_signed_intent_inherits() {
    let mut world = World::new();
    let bounds =
        json!({"scope": ["src", "docs"], "permissions": ["read"], "constraints": ["Be brief"]});
    let (human, top) = (Human::root_of(&mut world), world.goal("top", bounds));
    let middle = world.goal("middle", json!({"parent": top}));
    let signed = world.goal("signed", json!({"parent": middle}));
    human.approve(&mut world, &signed);
    world.workspace.caller.is_agent = true;
    for (field, value) in [
        ("scope", json!(null)),
        ("permissions", json!(["read", "write"])),
        ("constraints", json!(null)),
    ] {
        assert_has(world.refusal(json!({"id": top, "why": "w", field: value})), "cannot loosen");
    }
    world.revise(&top, json!({"scope": ["src"]}));
    world.workspace.caller.is_agent = false;
    world.revise(&top, json!({"scope": null}));
}
