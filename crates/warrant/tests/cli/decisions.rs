//! Keys and decisions, as a human and an agent meet them.

use serde_json::json;

use crate::sandbox::{Sandbox, assert_has};

#[test]
fn the_first_approval_makes_a_key_and_one_passphrase_signs_a_sitting() {
    let sandbox = Sandbox::new();
    sandbox.put("data", "1");
    let claim =
        sandbox.id(&["--as", "bot", "claim", "add", "x", "--check", "true", "--input", "data"]);
    sandbox.id(&["evidence", "add", &claim, "--supports", "The fit"]);
    sandbox.id(&["add", "obligation", "The limit", "--claim", &claim]);
    let before = sandbox.ledger();
    assert_has(sandbox.failure(&["approve", &claim]), "their own terminal");
    for (typed, said) in [("\n", "--unprotected"), ("a\nb\n", "differ")] {
        assert_has(sandbox.typing(typed, &["approve", &claim]).unwrap_err(), said);
    }
    assert_eq!(sandbox.ledger(), before);

    let packet = sandbox.typing("secret\nsecret\n", &["approve", &claim]).unwrap();
    for part in
        ["check: true", "The fit", "data 6b86b273ff34", "by bot", "still open", "is [accepted]"]
    {
        assert_has(&packet, part);
    }
    let key = sandbox.get("../.config/warrant/key");
    assert!(ssh_key::PrivateKey::from_openssh(&key).unwrap().is_encrypted());

    let risky = sandbox.id(&["intent", "add", "Wipe", "--risk", "critical"]);
    let asked = ["Scale?", "Publish?", "Later?"].map(|text| {
        sandbox.id(&["add", "request", text, "--options", "log", "--options", "linear"])
    });
    assert_has(sandbox.typing("wrong\n", &["approve", &risky]).unwrap_err(), "passphrase is wrong");
    let said = sandbox.typing("a\na\nlin\nr\ns\nsecret\n", &["approve"]).unwrap();
    assert_eq!(said.matches("Passphrase").count(), 1);
    assert_eq!(
        [&risky, &asked[0], &asked[1]].map(|id| sandbox.standing(id)),
        ["active", "approved", "rejected"]
    );
    assert_has(sandbox.text(&["why", &asked[0]]), ": linear");
    assert_eq!(sandbox.column(&["pending"], "id"), asked[2..]);
}

#[test]
fn an_unprotected_key_is_shown_as_such_with_its_decisions() {
    let sandbox = Sandbox::new();
    assert_has(
        sandbox.failure(&["key", "create", "--unprotected", "--file", "keys/mine"]),
        "inside the workspace",
    );
    sandbox.id(&["key", "create", "--unprotected", "--name", "CI"]);
    let claim = sandbox.id(&["claim", "add", "x"]);
    assert_has(sandbox.typing("\n", &["approve", &claim]).unwrap_err(), "nothing was signed");
    let decision = sandbox.id(&["approve", &claim, "--key", "../.config/warrant/key"]);
    let views: [&[&str]; 7] = [
        &["key", "list"],
        &["show", &claim],
        &["show", &decision],
        &["why", &claim],
        &["list", "claim"],
        &["brief"],
        &["log"],
    ];
    for view in views {
        assert_has(sandbox.text(view), "unprotected key");
    }
    assert_eq!(sandbox.json(&["show", &claim])["unprotected"], true);

    let other = Sandbox::new();
    let public = sandbox.root.join("../.config/warrant/key.pub");
    assert_has(other.failure(&["key", "add", public.to_str().unwrap()]), "no passphrase");
    assert!(other.ledger().is_empty());
    let private = public.with_extension("");
    let line = std::fs::read_to_string(&public).unwrap();
    other.id(&["key", "add", line.trim(), "--key", private.to_str().unwrap(), "--unprotected"]);
}

#[test]
fn the_root_is_remembered_outside_the_workspace() {
    crate::sandbox::in_folders();
    let sandbox = Sandbox::new();
    let claim = sandbox.id(&["claim", "add", "x"]);
    sandbox.commit();
    sandbox.git("clone -q . ../other");
    sandbox.id(&["key", "create", "--unprotected"]);
    let root = sandbox.column(&["key", "list"], "fingerprint").remove(0);
    sandbox.text(&["check", "--root", &root]);

    // The enrolment is deleted, and another key's arrives with an approval.
    let other = sandbox.at("../other");
    other.id(&["key", "create", "--unprotected", "--file", "../agent"]);
    other.id(&["approve", &claim, "--key", "../agent"]);
    assert_has(other.failure(&["check", "--root", &root]), "wrong_root");
    other.commit();
    sandbox.git("clean -qf .warrant/ledger");
    sandbox.git("pull -q ../other");
    assert_eq!(sandbox.standing(&claim), "open");
    assert_has(sandbox.mcp().call("show", json!({"id": claim})), "[open]");
    assert_has(sandbox.failure(&["check"]), "wrong_root");
    assert_has(
        sandbox.failure(&["key", "add", "../agent.pub", "--unprotected"]),
        "lacks the root key",
    );
}

#[test]
fn over_mcp_an_agent_can_ask_and_look_and_cannot_decide() {
    let sandbox = Sandbox::new();
    let (claim, mut client) = (sandbox.id(&["claim", "add", "x"]), sandbox.mcp());
    let asked = client
        .call("record", json!({"records": [{"kind": "request", "text": "Go?", "about": claim}]}));
    assert_has(asked, "a human must run `warrant approve q-");
    let decision =
        json!({"records": [{"kind": "decision", "subject": claim, "verdict": "approve"}]});
    assert!(client.try_call("record", decision).is_err());
    let preflight =
        client.call("show", json!({"id": claim, "view": "preflight", "state": "accepted"}));
    assert_has(preflight, format!("warrant approve {claim}"));
}

#[test]
fn each_field_of_each_kind_is_an_option() {
    let sandbox = Sandbox::new();
    let claim = sandbox.id(&[
        "add",
        "claim",
        "-1 is odd",
        "--failure-modes",
        "a, b",
        "--failure-modes",
        "c",
    ]);
    let code = sandbox.id(&[
        "add",
        "code",
        "solver",
        "--commit",
        "abc",
        "--dirty",
        "--build",
        r#"{"opt": 2}"#,
    ]);
    sandbox.id(&[
        "revise",
        "code",
        &code,
        "--dirty=false",
        "--about",
        &claim,
        "--why",
        "It was clean",
    ]);
    assert_eq!(sandbox.json(&["show", &claim])["fields"]["failure_modes"], json!(["a, b", "c"]));
    let fields =
        json!({"repository": "solver", "about": claim, "commit": "abc", "build": {"opt": 2}});
    assert_eq!(sandbox.json(&["show", &code])["fields"], fields);
    assert_has(sandbox.failure(&["revise", "note", &code, "--text", "t", "--why", "w"]), "code");
}
