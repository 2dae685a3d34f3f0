use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ed25519_dalek::{Signer, SigningKey};
use serde_json::json;
use warrant_aaif::Kind;
use warrant_aaif::integrity::{Checksum, PublicKey, attach, checksum_of, seal, to_sign, verify};

use crate::desk_with;
use crate::values::{pointers, set};

#[test]
fn a_signature_covers_every_value_and_no_layout() {
    let keys = [1, 2].map(|seed| SigningKey::from_bytes(&[seed; 32]));
    let trusted = keys
        .each_ref()
        .map(|key| BASE64_STANDARD.encode(key.verifying_key()).parse::<PublicKey>().unwrap());
    let mut desk = desk_with(&[("/x-note", json!("kept"))]);
    let signature = keys[1].sign(&to_sign(Kind::Agent, &desk).unwrap());
    attach(Kind::Agent, &mut desk, &signature.to_bytes()).unwrap();
    assert!(verify(Kind::Agent, &desk, &trusted[..1]).is_err());
    let mut rng = fastrand::Rng::with_seed(1);
    for pointer in rng.choose_multiple(pointers(&desk), 40).into_iter().chain(["/x-note".into()]) {
        let mut changed = desk.clone();
        set(&mut changed, &pointer, None);
        assert!(verify(Kind::Agent, &changed, &trusted[1..]).is_err(), "{pointer}");
    }
    desk["agent"]["model"]["min_context_tokens"] = json!(32000.0);
    desk.sort_all_objects();
    assert_eq!(verify(Kind::Agent, &desk, &trusted).unwrap(), 1);
}

#[test]
fn the_covered_bytes_keep_the_parent_and_refuse_what_would_be_rounded() {
    let covered =
        to_sign(Kind::ConformanceReport, &json!({"b": 1.0, "attestation": {"signature": "x"}}));
    assert_eq!(covered.unwrap(), br#"{"attestation":{},"b":1}"#);
    assert_eq!(to_sign(Kind::Agent, &json!({"b": 1})).unwrap(), br#"{"b":1,"provenance":{}}"#);
    for seed in [json!(1_u64 << 53), json!(-1e21)] {
        let refusal =
            to_sign(Kind::Agent, &desk_with(&[("/agent/model/params/seed", seed)])).unwrap_err();
        assert!(refusal.message.contains("too large"));
    }
}

#[test]
fn a_checksum_notices_a_change() {
    let mut state = json!({"status": "paused"});
    assert_eq!(checksum_of(&state).unwrap(), Checksum::Absent);
    seal(&mut state).unwrap();
    assert_eq!(checksum_of(&state).unwrap(), Checksum::Matches);
    state["provenance"]["migration_token"] = json!("added later");
    assert_eq!(checksum_of(&state).unwrap(), Checksum::Differs);
}
