//! How claims stand and fall.

use serde_json::json;
use warrant_core::model::Standing::{
    self, Contested, Open, Refuted, Reported, Supported, Suspect, Validated,
};
use warrant_core::ops::{Action, CheckHealth, List, Log, Search};
use warrant_ledger::{Change, Transaction};

use crate::world::{World, assert_has};

fn standings(world: &mut World, ids: &[&String]) -> Vec<Standing> {
    ids.iter().map(|id| world.standing(id)).collect()
}

#[test]
fn standing_climbs_with_evidence_a_report_and_a_check() {
    let mut world = World::new();
    world.put("a", "1");
    let claim = world.claim("a holds 1", json!({"check": "grep -q 1 a", "inputs": ["a"]}));
    world.write(json!({"kind": "note", "text": "surely true", "about": claim}));
    assert_eq!(world.standing(&claim), Open);
    world.support(&claim, "I looked", &[]);
    assert_eq!(world.standing(&claim), Supported);
    world.write(
        json!({"kind": "result", "subject": claim, "outcome": "passed", "text": "I ran it"}),
    );
    assert_eq!(world.standing(&claim), Reported);
    world.verify(&claim);
    assert_eq!(world.standing(&claim), Validated);
    assert_has(world.why(&claim), "check: `grep -q 1 a`, by ada");
}

#[test]
fn no_write_can_assert_standing() {
    let mut world = World::new();
    let claim = world.claim("x", json!({"check": "false"}));
    let result = world.verify(&claim).id.unwrap();
    for entry in [
        json!({"kind": "claim", "text": "y", "standing": "validated"}),
        json!({"kind": "result", "subject": claim, "outcome": "passed", "text": "t", "ran": true}),
        json!({"kind": "result", "subject": claim, "outcome": "passed", "text": "t", "supersedes": [result]}),
        json!({"kind": "run", "claim": claim, "command": "true"}),
        json!({"id": result, "text": "it passed", "why": "w"}),
    ] {
        world.refusal(entry);
    }
    assert!(world.try_act(result.as_str(), Action::Retract).is_err());
    world.write(
        json!({"kind": "result", "subject": claim, "outcome": "passed", "text": "trust me"}),
    );
    assert_eq!(world.standing(&claim), Refuted);
}

#[test]
fn t1_editing_a_cited_file_is_normal_and_editing_a_basis_is_not() {
    let mut world = World::new();
    world.put("paper.tex", "draft");
    world.put("result.json", "1");
    let citing: Vec<_> = (0..17).map(|n| {
        let claim = world.claim(&format!("claim {n}"), json!({}));
        world.write(json!({"kind": "evidence", "claim": claim, "stance": "supports", "text": "see", "cites": ["paper.tex"]}));
        claim
    }).collect();
    let resting = world.claim("rests", json!({}));
    world.support(&resting, "computed", &["result.json"]);
    let above = world.claim("above", json!({"depends_on": [resting]}));
    world.support(&above, "follows", &[]);

    world.put("paper.tex", "second draft");
    world.put("result.json", "2");
    assert!(citing.iter().all(|claim| world.standing(claim) == Supported));
    assert_eq!(standings(&mut world, &[&resting, &above]), [Suspect, Suspect]);
    assert_has(world.why(&above), "result.json changed");
    world.remove("result.json");
    assert_has(world.why(&resting), "result.json vanished");
    world.put("result.json", "1");
    assert_eq!(standings(&mut world, &[&resting, &above]), [Supported, Supported]);
}

#[test]
fn new_evidence_on_the_changed_file_takes_over_from_the_stale() {
    let mut world = World::new();
    world.put("a", "1");
    world.put("b", "1");
    let claim = world.claim("x", json!({}));
    world.support(&claim, "first", &["a", "b"]);
    world.put("a", "2");
    world.support(&claim, "mere words", &[]);
    assert_eq!(world.standing(&claim), Suspect);
    world.support(&claim, "second", &["a"]);
    assert_eq!(world.standing(&claim), Supported);
    world.put("b", "2");
    assert_eq!(world.standing(&claim), Suspect);
}

#[test]
fn a_claim_without_a_check_rests_on_its_inputs() {
    let mut world = World::new();
    world.put("proof.tex", "1");
    let claim = world.claim("x", json!({"inputs": ["proof.tex"]}));
    world.support(&claim, "I read it", &[]);
    world.put("proof.tex", "2");
    assert_eq!(world.standing(&claim), Suspect);
}

#[test]
fn t2_a_refuted_root_flags_every_descendant_with_the_path() {
    let mut world = World::new();
    let mut chain = vec![world.claim("step 0", json!({}))];
    for step in 1..5 {
        let claim = world.claim(
            &format!("step {step}"),
            json!({"depends_on": [chain[step - 1]], "check": "true"}),
        );
        // One link has nothing for it, and must pass the fall on all the same.
        if step != 2 {
            world.verify(&claim);
        }
        chain.push(claim);
    }
    let aside = world.claim("aside", json!({"check": "true"}));
    world.verify(&aside);
    assert_has(world.why(&chain[3]), format!("assumes {}", chain[2]));

    world.act(&chain[0], Action::Retract);
    let all: Vec<_> = chain.iter().chain([&aside]).collect();
    assert_eq!(
        standings(&mut world, &all),
        [Refuted, Suspect, Suspect, Suspect, Suspect, Validated]
    );
    let path: Vec<_> = chain[..4].iter().rev().map(|id| format!("depends on {id}\n")).collect();
    assert_has(world.why(&chain[4]), path.concat() + "withdrawn as false: a reason");
    world.act(&chain[0], Action::Reopen);
    assert_eq!(world.standing(&chain[4]), Validated);
}

#[test]
fn t3_bad_evidence_is_refused_with_the_right_form() {
    let mut world = World::new();
    let claim = world.claim("x", json!({}));
    let evidence = |claim: &str, stance: &str, runs: &[&str]| json!({"kind": "evidence", "claim": claim, "stance": stance, "text": "t", "runs": runs});
    assert_has(
        world.refusal(evidence("c-none", "supports", &[])),
        "claim: no record has the id `c-none`",
    );
    assert_has(
        world.refusal(evidence(&claim, "supports", &["r-none"])),
        "runs: no record has the id `r-none`",
    );
    assert_has(world.refusal(evidence(&claim, "supports", &[&claim])), "is of kind claim, not run");
    assert_has(
        world.refusal(evidence(&claim, "suports", &[])),
        "did you mean `supports`? Use one of: supports, contradicts",
    );
}

#[test]
fn t4_support_in_the_words_of_a_contradiction_replaces_nothing() {
    let mut world = World::new();
    let claim = world.claim("x", json!({}));
    let against = world.contradict(&claim, "the gap closes");
    let pro = world.support(&claim, "the gap closes", &[]);
    assert_ne!(pro, against);
    assert_eq!(world.run(List { kind: "evidence".into(), ..List::default() }).records.len(), 2);
    assert_eq!(world.standing(&claim), Contested);
    assert_has(
        world.refusal(json!({"id": against, "stance": "supports", "why": "w"})),
        "cannot be revised",
    );

    world.act(&against, Action::Retract);
    assert_eq!(world.standing(&claim), Supported);
    assert_has(world.why(&claim), format!("contrary evidence was retracted (a reason): {against}"));
}

#[test]
fn t8_a_correction_keeps_the_original_and_shows_everywhere() {
    let mut world = World::new();
    world.put("gap.json", "0.41");
    let claim = world.claim("The gap is open", json!({}));
    let evidence = world.support(&claim, "gap 0.41 at L=16", &["gap.json"]);
    world.write(json!({"id": evidence, "text": "gap 0.41 at L=12", "why": "wrong size"}));
    assert_eq!(world.standing(&claim), Supported);

    let log = json!(world.run(Log { id: Some(evidence.clone()), ..Log::default() })).to_string();
    assert_has(&log, r#""from":"gap 0.41 at L=16","to":"gap 0.41 at L=12""#);
    let views = [
        json!(world.show(&evidence)),
        json!(world.show(&claim)),
        json!(world.brief(None)),
        json!(world.run(List { kind: "evidence".into(), ..List::default() })),
        json!(world.run(Search { text: "gap".into(), ..Search::default() })),
    ];
    for view in views.map(|view| view.to_string()) {
        assert!(
            view.contains("L=12") && view.contains("wrong size") && !view.contains("L=16"),
            "{view}"
        );
    }
}

#[test]
fn t11_a_new_loss_leads_among_known_findings() {
    let mut world = World::new();
    let mut entries = Vec::new();
    for n in 0..=200 {
        world.put(&format!("results/{n}.json"), "1");
        entries.push(json!({"kind": "claim", "text": format!("claim {n}"), "as": format!("c{n}")}));
        entries.push(json!({"kind": "evidence", "claim": format!("@c{n}"), "stance": "supports", "text": "t", "files": [format!("results/{n}.json")]}));
    }
    world.write(entries.into());
    (0..100).for_each(|n| world.put(&format!("results/{n}.json"), "2"));
    assert!(world.run(CheckHealth::default()).ok, "a change is no damage");
    (100..200).for_each(|n| world.remove(&format!("results/{n}.json")));
    assert_eq!(world.run(CheckHealth { all: true, root: None }).findings.len(), 200);

    world.remove("results/200.json");
    let health = world.run(CheckHealth::default());
    assert!(!health.ok);
    assert_eq!(
        health.findings.iter().map(|f| (f.code, &*f.subject, f.new)).collect::<Vec<_>>(),
        [("missing_file", "results/200.json", true)]
    );
    assert_eq!(
        health.groups.iter().map(|g| (g.code, g.count)).collect::<Vec<_>>(),
        [("missing_file", 100), ("changed_file", 100)]
    );
    assert!(json!(health).to_string().len() < 2000);
}

#[test]
fn t12_one_call_records_a_result_with_eighteen_files() {
    let mut world = World::new();
    let claim = world.claim("x", json!({}));
    let files: Vec<_> = (0..18).map(|n| format!("out/{n}.dat")).collect();
    files.iter().for_each(|file| world.put(file, "abc"));
    let reply = world.try_write(json!({"kind": "result", "subject": claim, "outcome": "passed", "text": "t", "files": files})).unwrap();
    assert!(json!(reply).to_string().len() < 500);
    assert_eq!(reply[0].subject_standing, Some(Reported));
    let sha256_of_abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!(world.text_below(".warrant/ledger").matches(sha256_of_abc).count(), 18);
    world.put("out/17.dat", "abd");
    assert_eq!(world.standing(&claim), Suspect);
}

#[test]
fn a_conflict_never_raises_standing() {
    let mut ours = World::new();
    let claim = ours.claim("x", json!({"check": "true"}));
    let contested = ours.claim("y", json!({}));
    let against = ours.contradict(&contested, "no");
    let mut theirs = ours.fork();
    theirs.write(json!({"id": claim, "check": "false", "why": "stricter"}));
    theirs.write(json!({"id": against, "text": "really, no", "why": "clearer"}));
    ours.write(json!({"id": claim, "scope": "small", "why": "narrower"}));
    ours.verify(&claim);
    ours.act(&against, Action::Retract);
    assert_eq!(standings(&mut ours, &[&claim, &contested]), [Validated, Open]);

    ours.pull(&theirs);
    assert_eq!(standings(&mut ours, &[&claim, &contested]), [Open, Contested]);
    assert_eq!(ours.show(&claim).alternatives.len(), 2);
    // The sides changed different fields, so resolving keeps both changes.
    ours.write(json!({"id": claim, "why": "merged"}));
    let shown = ours.show(&claim);
    assert_eq!(
        (shown.record.conflict, &shown.fields["check"], &shown.fields["scope"]),
        (false, &json!("false"), &json!("small"))
    );
}

#[test]
fn a_disputed_field_must_be_chosen() {
    let mut ours = World::new();
    let goal = ours.intent("first");
    let mut theirs = ours.fork();
    theirs.write(json!({"id": goal, "title": "theirs", "why": "w"}));
    ours.write(json!({"id": goal, "title": "ours", "why": "w"}));
    ours.pull(&theirs);
    assert_has(
        ours.refusal(json!({"id": goal, "priority": "high", "why": "w"})),
        "disagree on: title",
    );
    assert_has(ours.refusal(json!({"id": goal, "keep": 3, "why": "w"})), "from 1 to 2");
    ours.write(json!({"id": goal, "keep": 1, "why": "w"}));
    assert_eq!(ours.show(&goal).record.title, "theirs");
}

#[test]
fn an_absent_transaction_is_a_warning_and_raises_nothing() {
    let mut ours = World::new();
    let premise = ours.claim("premise", json!({}));
    let claim = ours.claim("x", json!({"depends_on": [premise]}));
    ours.support(&claim, "yes", &[]);
    ours.act(&premise, Action::Retract);
    let mut partial = World::new();
    ours.transactions()[1..3].iter().for_each(|file| partial.copy_from(&ours, file));
    assert_eq!(partial.standing(&claim), Suspect);
    let health = partial.run(CheckHealth::default());
    assert_eq!((health.ok, health.findings[0].code), (true, "absent_reference"));
}

#[test]
fn a_cycle_from_a_merge_is_suspect_until_it_is_broken() {
    let mut ours = World::new();
    let (a, b) = (ours.claim("a", json!({})), ours.claim("b", json!({})));
    let mut theirs = ours.fork();
    ours.write(json!({"id": a, "depends_on": [b], "why": "w"}));
    theirs.write(json!({"id": b, "depends_on": [a], "why": "w"}));
    ours.pull(&theirs);
    assert_eq!(standings(&mut ours, &[&a, &b]), [Suspect, Suspect]);
    assert_has(ours.why(&a), "it depends on itself");
    ours.write(json!({"id": b, "depends_on": null, "why": "w"}));
    assert_eq!(standings(&mut ours, &[&a, &b]), [Open, Open]);
}

#[test]
fn support_counts_only_while_it_pins_the_inputs_of_a_claim_without_a_check() {
    let mut world = World::new();
    let claim = world.claim("x", json!({}));
    world.support(&claim, "before", &[]);
    world.write(json!({"id": claim, "inputs": ["proof.tex"], "why": "w"}));
    assert_eq!(world.standing(&claim), Open);
    let after = json!({"kind": "evidence", "claim": claim, "stance": "supports", "text": "after"});
    assert_has(world.refusal(after.clone()), "the claim's inputs: proof.tex does not exist");
    world.put("proof.tex", "1");
    world.write(after);
    world.write(json!({"id": claim, "text": "something else", "why": "w"}));
    assert_eq!(world.standing(&claim), Supported);
    assert_has(world.why(&claim), "reworded by ada after all that speaks for it");
}

#[test]
fn a_record_that_this_version_cannot_read_changes_no_standing_unseen() {
    crate::world::in_folders();
    let mut world = World::new();
    let claim = world.claim("x", json!({}));
    let against = world.contradict(&claim, "no");
    let replaced = world.run(Log::default()).remove(0).id;
    for (field, value) in [("stance", "doubts"), ("weight", "slight")] {
        let mut fields = world.show(&against).fields;
        fields.insert(field.into(), value.into());
        let mut change = Change::new(against.clone(), "evidence".into(), fields);
        change.revises.push(replaced.clone());
        let id = format!("2030-01/0000/{field}");
        let newer = Transaction::new(
            id.clone(),
            jiff::Timestamp::UNIX_EPOCH,
            "future".into(),
            vec![change],
        );
        world.put(&format!(".warrant/ledger/{id}.json"), newer.encode());
        assert_eq!(world.standing(&claim), Contested);
        assert_has(&world.brief(None).alerts[0], "damaged");
        assert_has(
            &world.run(CheckHealth::default()).findings[0].message,
            "a newer one may have written",
        );
    }
}
