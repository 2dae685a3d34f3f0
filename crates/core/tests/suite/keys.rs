//! Whose signatures count: forged, replayed and revoked ones do not.

use serde_json::{Value, json};
use warrant_core::Transaction;
use warrant_core::model::Standing::{Accepted, Open, Rejected, Void};
use warrant_core::model::Verdict;
use warrant_core::ops::{CheckHealth, Keys};

use crate::human::Human;
use crate::world::{World, assert_has};

/// Writes a world's newest record again with some fields changed, and with sound hashes.
fn rewrite_newest(world: &World, fields: &Value) {
    let file = world.transactions().pop().unwrap();
    let old = Transaction::decode(&std::fs::read(world.root().join(&file)).unwrap()).unwrap();
    let mut changes = old.changes;
    changes[0].fields.extend(fields.as_object().unwrap().clone());
    let new = Transaction::new(old.id, old.time, old.actor, changes);
    world.put(file.to_str().unwrap(), new.encode());
}

fn faults(world: &mut World, root: Option<String>) -> String {
    let health = world.run(CheckHealth { all: true, root });
    assert!(!health.ok);
    json!(health).to_string()
}

#[test]
fn an_altered_decision_counts_for_nothing() {
    for field in ["subject", "verdict", "text", "files"] {
        let mut world = World::new();
        world.put("data", "1");
        let human = Human::root_of(&mut world);
        let [signed, other] = ["x", "y"].map(|text| world.claim(text, json!({"inputs": ["data"]})));
        let verdict = if field == "verdict" { Verdict::Reject } else { Verdict::Approve };
        human.decide(&mut world, &signed, verdict).unwrap();
        let changes = json!({
            "subject": {"subject": other, "basis": [other]}, "verdict": {"verdict": "approve"},
            "text": {"text": "another reason"}, "files": {"files": []},
        });
        rewrite_newest(&world, &changes[field]);
        let mut clone = world.fork();
        clone.put("data", "1");
        assert_eq!([clone.standing(&signed), clone.standing(&other)], [Open, Open], "{field}");
        assert_has(faults(&mut clone, None), "forged or altered");
    }
}

#[test]
fn a_decision_serves_only_the_root_that_it_names() {
    let mut ours = World::new();
    let claim = ours.claim("x", json!({}));
    let mut theirs = ours.fork();
    let (root, other_root, shared) = (Human::root_of(&mut ours), Human::new(1), Human::new(2));
    root.enrol(&mut ours, &shared).unwrap();
    other_root.enrol(&mut theirs, &other_root).unwrap();
    other_root.enrol(&mut theirs, &shared).unwrap();
    let decision = shared.approve(&mut theirs, &claim);
    ours.copy_from(&theirs, &theirs.transactions().pop().unwrap());
    assert_eq!([ours.standing(&claim), ours.standing(&decision)], [Open, Void]);
}

#[test]
fn a_second_root_has_no_authority_even_if_it_is_dated_first() {
    let mut ours = World::new();
    let claim = ours.claim("x", json!({}));
    let (mut theirs, agent) = (ours.fork(), Human::new(9));
    agent.enrol(&mut theirs, &agent).unwrap();
    agent.approve(&mut theirs, &claim);
    let human = Human::root_of(&mut ours);
    assert_has(agent.enrol(&mut ours, &agent).unwrap_err().to_string(), "not enrolled");
    assert_has(faults(&mut theirs, Some(human.fingerprint())), "wrong_root");

    ours.pull(&theirs);
    assert_has(faults(&mut ours, None), "second_root");
    assert_has(ours.brief(None).alerts.concat(), "second root");
    ours.workspace.caller.root = Some(human.fingerprint());
    assert_eq!(ours.standing(&claim), Open);
    human.approve(&mut ours, &claim);
    assert_eq!(ours.standing(&claim), Accepted);
}

#[test]
fn a_revoked_key_keeps_only_what_its_revocation_lists_and_its_rejections() {
    let mut ours = World::new();
    let (root, lost, friend) = (Human::root_of(&mut ours), Human::new(1), Human::new(2));
    root.enrol(&mut ours, &lost).unwrap();
    lost.enrol(&mut ours, &friend).unwrap();
    let claims = ["kept", "dropped", "by a friend", "later", "rejected"]
        .map(|text| ours.claim(text, json!({})));
    let kept = lost.approve(&mut ours, &claims[0]);
    lost.approve(&mut ours, &claims[1]);
    friend.approve(&mut ours, &claims[2]);
    let rejection = lost.reject(&mut ours, &claims[4]);
    // Whoever found the key works on a branch that has not seen the revocation.
    let mut theirs = ours.fork();
    lost.approve(&mut theirs, &claims[3]);
    lost.revoke(&mut theirs, &root, &[]).unwrap();

    root.revoke(&mut ours, &lost, &[&kept]).unwrap();
    assert_has(
        lost.decide(&mut ours, &claims[1], Verdict::Approve).unwrap_err().to_string(),
        "revoked",
    );
    assert_has(root.enrol(&mut ours, &lost).unwrap_err().to_string(), "revoked");
    ours.pull(&theirs);
    for world in [&mut ours.fork(), &mut ours] {
        assert_eq!(
            claims.each_ref().map(|id| world.standing(id)),
            [Accepted, Open, Open, Open, Open]
        );
        assert_eq!(world.standing(&rejection), Rejected);
        let keys = world.run(Keys).keys.into_iter().map(|key| key.record.standing.to_string());
        assert_eq!(keys.collect::<Vec<_>>(), ["enrolled", "revoked", "void"]);
    }
}

#[test]
fn a_root_can_hand_over_to_a_key_that_it_enrolled() {
    let mut world = World::new();
    let (old, new) = (Human::root_of(&mut world), Human::new(1));
    old.enrol(&mut world, &new).unwrap();
    new.revoke(&mut world, &old, &[]).unwrap();
    let claim = world.claim("x", json!({}));
    assert!(old.decide(&mut world, &claim, Verdict::Approve).is_err());
    new.approve(&mut world, &claim);
    assert_eq!(world.fork().standing(&claim), Accepted);
}

#[test]
fn a_junior_key_cannot_lock_out_the_root() {
    let mut world = World::new();
    let (root, junior, claim) =
        (Human::root_of(&mut world), Human::new(1), world.claim("x", json!({})));
    root.enrol(&mut world, &junior).unwrap();
    junior.revoke(&mut world, &root, &[]).unwrap();
    assert_has(
        root.revoke(&mut world, &junior, &[&claim]).unwrap_err().to_string(),
        "signed nothing for",
    );
    junior.approve(&mut world, &claim);
    root.revoke(&mut world, &junior, &[&claim]).unwrap();
    assert_eq!(world.standing(&claim), Accepted);
    assert!(junior.revoke(&mut world, &root, &[]).is_err());
    root.reject(&mut world, &claim);
}
