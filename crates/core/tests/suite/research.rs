//! The research records, and the views of them.

use serde_json::{Value, json};
use warrant_core::model::Standing::{Open, Reported, Resolved, Supported, Suspect};
use warrant_core::ops::{Action, CheckHealth, Compare, Inspect, Lens, Report, Search};

use crate::human::Human;
use crate::world::{World, assert_has};

/// The SHA-256 of `abc`.
const ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

fn view(world: &mut World, lens: Lens, id: &str) -> Report {
    world.run(Inspect { lens, id: Some(id.into()), state: None })
}

/// Returns a part's texts, or else its records' titles.
fn part(report: &Report, name: &str) -> Vec<String> {
    let entries = report.part(name).iter().cloned();
    entries.map(|entry| entry.text.unwrap_or_else(|| entry.record.unwrap().title)).collect()
}

#[test]
fn t9_one_result_closes_ten_failures_until_it_is_retracted() {
    let mut world = World::new();
    let claim = world.claim("It converges", json!({}));
    let failure = |n: usize| match n % 3 {
        0 => {
            json!({"kind": "note", "text": format!("stalled {n}"), "about": claim, "failure": true})
        }
        1 => {
            json!({"kind": "run", "command": format!("stalled {n}"), "subject": claim, "outcome": "failed"})
        }
        _ => {
            json!({"kind": "route", "title": format!("stalled {n}"), "about": claim, "status": "blocked"})
        }
    };
    let failures = world.try_write((0..10).map(failure).collect()).unwrap();
    let failures: Vec<_> = failures.iter().map(|receipt| receipt.id.to_string()).collect();
    let in_brief = |world: &mut World| json!(world.brief(None)).to_string().contains("stalled");
    assert!(in_brief(&mut world));

    let result = world.write(json!({"kind": "result", "subject": claim, "outcome": "passed", "text": "Mended", "resolves": failures}));
    assert!(!in_brief(&mut world));
    let hits = world.run(Search { text: "stalled".into(), kind: None, limit: Some(20) }).hits;
    assert_eq!(hits.iter().map(|hit| hit.record.standing).collect::<Vec<_>>(), [Resolved; 10]);

    world.act(&result, Action::Retract);
    assert!(in_brief(&mut world));
    assert!(failures.iter().all(|id| world.standing(id) != Resolved));
}

#[test]
fn t10_a_remote_output_is_last_seen_on_its_host_and_checks_a_copy() {
    let mut world = World::new();
    let claim = world.claim("x", json!({}));
    let artifact = world.write(json!({
        "kind": "artifact", "text": "Spectrum", "about": claim, "host": "cluster", "job": "42",
        "uri": "/scratch/out", "checksums": [format!("{ABC}  out/a.dat"), format!("{ABC} *out/b.dat")],
    }));
    world.write(json!({"kind": "evidence", "claim": claim, "stance": "supports", "text": "t", "artifacts": [artifact]}));
    assert_has(world.why(&artifact), "last seen on cluster");
    assert_eq!(world.standing(&claim), Supported);
    assert!(world.run(CheckHealth::default()).findings.is_empty());

    let compare = |world: &mut World| {
        world.workspace.run(Compare { artifact: artifact.clone(), path: "copy".into() })
    };
    world.put("copy/a.dat", "abd");
    assert_has(
        compare(&mut world).unwrap_err().to_string(),
        "copy/a.dat differs, out/b.dat is missing",
    );
    ["copy/a.dat", "copy/b.dat"].iter().for_each(|file| world.put(file, "abc"));
    compare(&mut world).unwrap();
    world.write(json!({"kind": "evidence", "claim": claim, "stance": "supports", "text": "u", "artifacts": [artifact]}));
    world.put("copy/b.dat", "edited");
    assert_eq!(world.standing(&claim), Suspect);
}

#[test]
fn i9_a_scoped_brief_shows_one_line_of_work_and_what_it_rests_on() {
    let mut world = World::new();
    let lines = ["alpha", "beta", "gamma", "empty"].map(|title| world.intent(title));
    let lemma = world.claim("shared lemma", json!({"intent": lines[1]}));
    world.claim("alpha claim", json!({"intent": lines[0], "depends_on": [lemma]}));
    for (line, name) in lines.iter().zip(["alpha", "beta", "gamma"]) {
        world.job(&format!("{name} job"), line);
        world.write(json!({"kind": "route", "title": format!("{name} route"), "about": line, "status": "blocked"}));
    }
    let session = world.write(json!({"kind": "session", "name": "today", "intent": lines[0]}));
    for scope in [&lines[0], &session] {
        let brief = json!(world.brief(Some(scope))).to_string();
        ["alpha claim", "alpha job", "alpha route", "shared lemma"]
            .iter()
            .for_each(|own| assert_has(&brief, own));
        assert!(
            !["beta job", "beta route", "gamma"].iter().any(|other| brief.contains(other)),
            "{brief}"
        );
    }
    assert_has(json!(world.brief(Some(&lines[3]))).to_string(), "is empty");
}

#[test]
fn i10_the_brief_names_the_one_cluster_job_still_in_flight() {
    let mut world = World::new();
    let claim = world.claim("x", json!({}));
    let job = |n| json!({"kind": "run", "subject": claim, "command": format!("scan {n}"), "host": "cluster", "job": format!("70{n}")});
    let runs = world.try_write((1..=9).map(job).collect()).unwrap();
    world.write(
        runs[..8]
            .iter()
            .map(|run| json!({"id": run.id, "outcome": "passed", "why": "Done"}))
            .collect(),
    );
    assert_eq!(world.transactions().len(), 3);
    let (flying, seen) = (world.section(None, "In flight"), world.show(runs[8].id.as_str()).time);
    assert_eq!(flying.matches("scan").count(), 1);
    assert_has(
        flying,
        format!("last seen on cluster, {} as job 709", warrant_core::text::minute(seen)),
    );
    assert_eq!(world.standing(&claim), Open);
}

#[test]
fn a_pass_must_keep_to_its_contract() {
    let mut world = World::new();
    let [claim, other] =
        ["x", "y"].map(|text| world.claim(text, json!({"failure_modes": ["sign", "size"]})));
    assert_eq!(view(&mut world, Lens::Contract, &claim).verdict, "incomplete");
    world.write(json!({"kind": "run", "subject": claim, "command": "ed", "outcome": "passed", "values": {"gap": 0.4, "e0": -1}}));
    let draft: Value =
        serde_json::from_str(&part(&view(&mut world, Lens::Contract, &claim), "draft")[0]).unwrap();
    let contract = world.write(draft);
    let pass = |changes: Value| {
        let mut entry = json!({"kind": "result", "subject": claim, "outcome": "passed", "text": "t", "contract": contract, "checked": ["gap", "e0"], "covered": ["sign"]});
        entry.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        entry
    };
    assert_has(world.refusal(pass(json!({"checked": ["gap"]}))), "lacks: e0");
    assert_has(world.refusal(pass(json!({"observed": ["size"]}))), "cannot have observed");
    assert_has(
        world.refusal(pass(json!({"covered": ["luck"]}))),
        "no failure mode of the contract",
    );
    assert_has(world.refusal(pass(json!({"subject": other}))), "another claim");
    world.write(pass(json!({"outcome": "partial", "checked": ["gap"]})));
    assert_eq!(world.standing(&claim), Open);
    world.write(pass(json!({})));
    assert_eq!(world.standing(&claim), Reported);
    assert_eq!(part(&view(&mut world, Lens::FailureModes, &claim), "uncovered"), ["size"]);
}

#[test]
fn a_confidence_is_held_to_the_standing_and_preflight_says_what_it_lacks() {
    let mut world = World::new();
    assert_has(
        world.refusal(json!({"kind": "claim", "text": "x", "confidence": "promoted"})),
        "needs a claim that is accepted",
    );
    let claim = world.claim("x", json!({"confidence": "hypothesis"}));
    let label = |state| json!({"id": claim, "confidence": state, "why": "w"});
    let lacks = |world: &mut World, state: &str| {
        let report = world.run(Inspect {
            lens: Lens::Preflight,
            id: Some(claim.clone()),
            state: Some(state.into()),
        });
        part(&report, "lacks").concat()
    };
    assert_has(lacks(&mut world, "locally_checked"), "report a passed result");
    world.refusal(label("locally_checked"));
    world.write(json!({"kind": "result", "subject": claim, "outcome": "passed", "text": "t"}));
    assert_eq!(lacks(&mut world, "locally_checked"), "");
    world.write(label("locally_checked"));
    world.contradict(&claim, "no");
    assert_has(lacks(&mut world, "human_accepted"), "contested");
    Human::root_of(&mut world).approve(&mut world, &claim);
    world.refusal(label("human_accepted"));
    assert_has(
        part(&view(&mut world, Lens::Trust, &claim), "review_actions").concat(),
        "does not bear out",
    );
}

#[test]
fn a_memory_needs_its_own_claims_evidence_and_a_pass_for_each_run() {
    let mut world = World::new();
    let [claim, other] = ["x", "y"].map(|text| world.claim(text, json!({})));
    let run =
        world.write(json!({"kind": "run", "subject": claim, "command": "ed", "outcome": "passed"}));
    let own = world.write(json!({"kind": "evidence", "claim": claim, "stance": "supports", "text": "t", "runs": [run]}));
    let foreign = world.support(&other, "t", &[]);
    let memory = |evidence: &str, results: &[&String]| json!({"kind": "memory", "claim": claim, "scope": "s", "failure_modes": ["f"], "evidence": [evidence], "results": results});
    assert_has(world.refusal(memory("e-none", &[])), "no record");
    assert_has(world.refusal(memory(&foreign, &[])), "another claim");
    assert_has(world.refusal(memory(&own, &[])), "none is a pass for the run");
    let pass = world.write(
        json!({"kind": "result", "subject": claim, "outcome": "passed", "text": "t", "run": run}),
    );
    let kept = world.write(memory(&own, &[&pass]));
    assert_eq!(view(&mut world, Lens::Memory, &claim).verdict, "gap");
    Human::root_of(&mut world).approve(&mut world, &kept);
    assert_eq!(view(&mut world, Lens::Trust, &claim).verdict, "validated_memory_backed");
}

#[test]
fn the_relation_map_goes_by_declared_fields_and_not_by_words() {
    let mut world = World::new();
    let claim = world.claim("x", json!({}));
    let evidence =
        |stance, text| json!({"kind": "evidence", "claim": claim, "stance": stance, "text": text});
    world.write(json!([
        evidence("supports", "The slurm runtime did not crash"),
        evidence("contradicts", "The executable was blocked by a sign error"),
        evidence("untested", "作业未启动"),
        evidence("mixed", "Only L=8"),
        {"kind": "result", "subject": claim, "outcome": "failed", "text": "Off by two"},
        {"kind": "route", "about": claim, "title": "Bethe ansatz", "next_action": "Read Takahashi"},
        {"kind": "request", "about": claim, "text": "Go on?"},
    ]));
    let map = view(&mut world, Lens::Relations, &claim);
    let mut against = part(&map, "contradicted_by");
    against.sort();
    assert_eq!(against, ["Off by two", "The executable was blocked by a sign error"]);
    assert_eq!(
        [
            "supported_by",
            "not_tested_by",
            "limited_by",
            "routes",
            "open_checkpoints",
            "next_valid_actions"
        ]
        .map(|name| part(&map, name).concat()),
        [
            "The slurm runtime did not crash",
            "作业未启动",
            "Only L=8",
            "Bethe ansatz",
            "Go on?",
            "Read Takahashi"
        ]
    );
}

#[test]
fn an_answer_to_another_question_is_not_the_human_decision_that_a_risky_claim_calls_for() {
    let mut world = World::new();
    let (human, goal) = (Human::root_of(&mut world), world.intent("goal"));
    let claim =
        world.claim("x", json!({"intent": goal, "criterion": true, "profile": "code_method"}));
    let colour = world.write(json!({"kind": "request", "text": "Red plots?", "about": claim}));
    human.approve(&mut world, &colour);
    let report = view(&mut world, Lens::Execution, &claim);
    assert_eq!(report.verdict, "adversarial");
    assert_has(part(&report, "missing_outputs").concat(), "human_checkpoint_decision");
}

#[test]
fn background_is_found_and_is_never_evidence() {
    let mut world = World::new();
    let claim = world.claim("x", json!({}));
    let book = world
        .write(json!({"kind": "background", "title": "Notes", "text": "On Luttinger liquids"}));
    assert_eq!(
        world.run(Search { text: "luttinger".into(), kind: None, limit: None }).hits.len(),
        1
    );
    for field in ["sources", "artifacts", "results", "runs"] {
        assert_has(world.refusal(json!({"kind": "evidence", "claim": claim, "stance": "supports", "text": "t", field: [book]})), "background");
    }
}

#[test]
fn reconstruction_and_recovery_follow_what_is_recorded() {
    let mut world = World::new();
    let topic = world.intent("topic");
    let claim = world.claim("x", json!({"intent": topic, "scope": "1D", "failure_modes": ["f"]}));
    let recovery = |world: &mut World| {
        part(&world.run(Inspect { lens: Lens::Recovery, id: None, state: None }), "topics")
    };
    assert_eq!(recovery(&mut world), ["no_session"]);
    let session = world.write(json!([
        {"kind": "session", "name": "s", "intent": topic, "claim": claim},
        {"kind": "object", "name": "H", "about": topic, "category": "hamiltonian", "definition": "d", "as": "h"},
        {"kind": "relation", "text": "r", "about": claim, "category": "c", "from": "@h", "to": "@h"},
    ]));
    assert_eq!(recovery(&mut world), [format!("recovery_ready {session} {claim}")]);
    let missing = part(&view(&mut world, Lens::Reconstruction, &session), "missing_components");
    assert_eq!(missing, ["source_locations", "reconstruction_path"]);
    assert_eq!(view(&mut world, Lens::Graph, &claim).part("edges").len(), 3);
}

#[test]
fn only_a_success_on_its_own_claim_closes_an_obligation() {
    let mut world = World::new();
    let [claim, other] = ["x", "y"].map(|text| world.claim(text, json!({})));
    let gap = world.write(json!({"kind": "obligation", "claim": claim, "text": "The limit"}));
    let result = |subject: &str, outcome| json!({"kind": "result", "subject": subject, "outcome": outcome, "text": "t", "resolves": [gap]});
    assert_has(world.refusal(result(&claim, "failed")), "only a pass");
    assert_has(world.refusal(result(&other, "passed")), "another claim");
    let mut of_failed_run = result(&claim, "passed");
    of_failed_run["run"] = world
        .write(json!({"kind": "run", "subject": claim, "command": "ed", "outcome": "failed"}))
        .into();
    assert_has(world.refusal(of_failed_run), "no pass");
    world.write(result(&claim, "passed"));
    assert_eq!(world.standing(&gap), Resolved);
}

#[test]
fn a_risky_claim_needs_more_for_a_label_or_a_memory() {
    let mut world = World::new();
    let claim = world.claim("x", json!({"profile": "code_method"}));
    let evidence = world.support(&claim, "t", &[]);
    world.write(json!({"kind": "result", "subject": claim, "outcome": "passed", "text": "t"}));
    let label = json!({"id": claim, "confidence": "stress_tested", "why": "w"});
    let mut memory = json!({"kind": "memory", "claim": claim, "scope": "s", "failure_modes": ["f"], "evidence": [evidence]});
    assert_has(world.refusal(label.clone()), "no code state");
    world.write(json!({"kind": "code", "repository": "solver", "commit": "abc", "about": claim, "dirty": true}));
    assert_has(world.refusal(label.clone()), "answers no contract");
    world.write(json!([
        {"kind": "contract", "claim": claim, "text": "c", "checks": ["c"], "failure_modes": ["f"], "outputs": ["o"], "as": "c"},
        {"kind": "result", "subject": claim, "outcome": "passed", "text": "t", "contract": "@c", "checked": ["o"]},
    ]));
    world.write(label);

    assert_has(world.refusal(memory.clone()), "its risk is rigorous");
    let review = |aspect| json!({"kind": "review", "claim": claim, "text": "t", "aspect": aspect, "status": "passed"});
    memory["review"] = world.write(review("sources")).into();
    assert_has(world.refusal(memory.clone()), "no passed review of failure modes");
    memory["review"] = world.write(review("failure_modes")).into();
    world.write(memory);
}

#[test]
fn a_copy_is_matched_by_the_end_of_its_path() {
    let empty = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";
    for copy in ["scan", ".", "scan/L8/out.dat", "scan/L16/out.dat"] {
        let mut world = World::new();
        let about = world.claim("x", json!({}));
        let checksums = [
            format!("{ABC}  /scratch/scan/L8/out.dat"),
            format!("{empty}  /scratch/scan/L16/out.dat"),
        ];
        let artifact = world.write(json!({"kind": "artifact", "text": "t", "about": about, "host": "h", "uri": "u", "checksums": checksums}));
        world.put("scan/L8/out.dat", "abc");
        world.put("scan/L16/out.dat", "");
        world.run(Compare { artifact: artifact.clone(), path: copy.into() });
        assert_has(
            world.why(&artifact),
            if copy.contains("out") { "1 file here, for 2" } else { "2 files here" },
        );
    }
}
