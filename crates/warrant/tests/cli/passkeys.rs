//! Signing through the server, with an authenticator that can be made to misbehave.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use p256::ecdsa::signature::Signer;
use p256::ecdsa::{Signature, SigningKey};
use p256::pkcs8::EncodePublicKey;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::sandbox::{Sandbox, assert_has};
use crate::served::Served;

#[derive(Clone, Copy)]
struct Device {
    seed: u8,
    flags: u8,
    kind: &'static str,
    origin: &'static str,
    site: &'static str,
}

const OWN: Device = Device {
    seed: 1,
    flags: 0b101,
    kind: "webauthn.get",
    origin: "http://localhost:9277",
    site: "localhost",
};
const OTHER: Device = Device { seed: 2, ..OWN };

fn encoded(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

impl Device {
    fn key(self) -> SigningKey {
        SigningKey::from_slice(&[self.seed; 32]).unwrap()
    }

    fn creation(self) -> Value {
        let der = self.key().verifying_key().to_public_key_der().unwrap();
        json!({"create": {"name": "Ada's phone", "credential": encoded([self.seed]), "der": encoded(der)}})
    }

    fn answer(self, step: &Value) -> Value {
        let client = json!({"type": self.kind, "challenge": step["challenge"], "origin": self.origin, "crossOrigin": false}).to_string();
        let data = [&Sha256::digest(self.site)[..], &[self.flags, 0, 0, 0, 7]].concat();
        let signature: Signature = self.key().sign(&[&data[..], &Sha256::digest(&client)].concat());
        json!({"salt": step["salt"], "credential": encoded([self.seed]), "authenticator_data": encoded(data), "client_data": encoded(client), "signature": encoded(signature.to_der())})
    }

    fn sign(self, served: &Served, act: &Value) -> Value {
        let step = served.post("/api/sign", &json!({"act": act})).json();
        served.post("/api/sign", &json!({"act": act, "answer": self.answer(&step)})).json()
    }
}

fn decision(served: &Served, id: &str, verdict: &str) -> Value {
    let page = served.get(&format!("/review/{id}")).body;
    let seen = page.split("data-seen=\"").nth(1).unwrap().split('"').next();
    json!({"decide": {"id": id, "seen": seen, "verdict": verdict, "why": "I read it"}})
}

#[test]
fn only_an_enrolled_passkey_with_its_user_verified_at_its_own_site_decides() {
    let sandbox = Sandbox::new();
    let (served, claim) = (Served::start(&sandbox, &[]), sandbox.id(&["claim", "add", "x"]));
    assert_eq!(
        served.post("/api/sign", &json!({"act": decision(&served, &claim, "approve")})).status,
        422
    );
    let named = format!("Bearer {}", sandbox.text(&["token", "create", "bot", "--write"]).trim());
    assert_has(
        served
            .send(
                "POST /api/sign",
                &[("authorization", &named)],
                &json!({"act": OWN.creation()}).to_string(),
            )
            .body,
        "cannot enrol the first key",
    );
    assert_eq!(OWN.sign(&served, &OWN.creation())["signed"]["standing"], "enrolled");
    let (act, before) = (decision(&served, &claim, "approve"), sandbox.ledger());
    for wrong in [
        OTHER,
        Device { flags: 0b001, ..OWN },
        Device { flags: 0b100, ..OWN },
        Device { kind: "webauthn.create", ..OWN },
        Device { origin: "https://localhost.example", ..OWN },
        Device { site: "example.com", ..OWN },
    ] {
        assert!(wrong.sign(&served, &act)["error"].is_string());
    }
    assert!(
        OTHER.sign(&served, &OTHER.creation())["error"].is_string(),
        "only the first key enrols itself"
    );
    let rejection = OWN.answer(
        &served.post("/api/sign", &json!({"act": decision(&served, &claim, "reject")})).json(),
    );
    assert!(
        served.post("/api/sign", &json!({"act": act, "answer": rejection})).json()["signed"]
            .is_null()
    );
    assert_eq!(sandbox.ledger(), before);

    let whole = json!({"act": act, "answer": OWN.answer(&served.post("/api/sign", &json!({"act": act})).json())});
    assert_eq!(served.post("/api/sign", &whole).json()["signed"]["subject_standing"], "accepted");
    OWN.sign(&served, &decision(&served, &claim, "reject"));
    assert_eq!(
        (served.post("/api/sign", &whole).status, sandbox.standing(&claim)),
        (422, "open".into()),
        "it cannot be replayed"
    );
}

#[test]
fn nothing_is_signed_if_the_subject_changed_after_the_page_was_drawn() {
    let sandbox = Sandbox::new();
    let (served, claim) = (Served::start(&sandbox, &[]), sandbox.id(&["claim", "add", "x"]));
    OWN.sign(&served, &OWN.creation());
    let act = decision(&served, &claim, "approve");
    let answer = OWN.answer(&served.post("/api/sign", &json!({"act": act})).json());
    sandbox.text(&["claim", "revise", &claim, "--scope", "everywhere", "--why", "wider"]);
    assert_has(
        served.post("/api/sign", &json!({"act": act, "answer": answer})).body,
        "changed while you were reviewing",
    );
    let act = decision(&served, &claim, "approve");
    assert!(
        served.post("/api/sign", &json!({"act": act, "answer": answer})).json()["signed"].is_null()
    );
    assert_eq!(sandbox.standing(&claim), "open");
}

#[test]
fn an_ssh_key_enrols_a_passkey_which_can_then_enrol_and_revoke() {
    let sandbox = Sandbox::new();
    sandbox.text(&["key", "create", "--unprotected"]);
    let served = Served::start(&sandbox, &[]);
    let step = served.post("/api/sign", &json!({"act": OWN.creation()})).json();
    assert!(step["challenge"].is_null());
    let words = shlex::split(step["command"].as_str().unwrap()).unwrap();
    sandbox.text(&words[1..].iter().map(String::as_str).collect::<Vec<_>>());
    assert_has(sandbox.text(&["key", "list"]), "a passkey for localhost");

    let other = OWN.sign(&served, &OTHER.creation())["signed"]["id"].take();
    let claim = sandbox.id(&["claim", "add", "x"]);
    assert_eq!(
        OTHER.sign(&served, &decision(&served, &claim, "approve"))["signed"]["subject_standing"],
        "accepted"
    );
    assert_eq!(
        OWN.sign(&served, &json!({"revoke": {"key": other, "why": "lost"}}))["signed"]["kind"],
        "revocation"
    );
    assert_eq!(sandbox.standing(&claim), "open");
    assert!(OTHER.sign(&served, &decision(&served, &claim, "approve"))["error"].is_string());
}
