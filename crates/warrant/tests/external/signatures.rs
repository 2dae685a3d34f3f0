//! Keys that OpenSSH made sign decisions that OpenSSH verifies.

use std::process::Stdio;

use crate::sandbox::{Sandbox, assert_has, succeed};

fn make_key(sandbox: &Sandbox, kind: &str, passphrase: &str) -> String {
    let file = format!("../{kind}");
    succeed(sandbox.program("ssh-keygen").args(["-q", "-t", kind, "-N", passphrase, "-f", &file]));
    file
}

pub fn assert_openssh_verifies(sandbox: &Sandbox, public: &str) {
    let decision = sandbox.json(&["show", &sandbox.column(&["list", "decision"], "id")[0]]);
    let statement = decision["statement"].as_str().unwrap();
    sandbox.put("../signature", decision["fields"]["seal"]["signature"].as_str().unwrap());
    sandbox.put("../signers", format!("me {}", sandbox.get(public)));
    let verifies = |text: &str| {
        sandbox.put("../statement", text);
        let mut verify = sandbox.program("ssh-keygen");
        verify.args("-Y verify -f ../signers -I me -n warrant -s ../signature".split(' '));
        verify.stdin(std::fs::File::open(sandbox.root.join("../statement")).unwrap());
        verify.output().unwrap().status.success()
    };
    assert!(verifies(statement));
    assert!(!verifies(&statement.replace("approve", "reject")));
}

#[test]
fn each_type_of_key_signs_what_ssh_keygen_verifies() {
    for kind in ["ed25519", "ecdsa", "rsa"] {
        let sandbox = Sandbox::new();
        let (key, claim) =
            (make_key(&sandbox, kind, "pass phrase"), sandbox.id(&["claim", "add", "x"]));
        let public = format!("{key}.pub");
        sandbox.typing("pass phrase\n", &["key", "add", &public]).unwrap();
        sandbox.typing("pass phrase\r\n", &["approve", &claim]).unwrap();
        assert_openssh_verifies(&sandbox, &public);
        let listed = succeed(sandbox.program("ssh-keygen").args(["-l", "-f", &public]));
        assert_has(listed, &sandbox.column(&["key", "list"], "fingerprint")[0]);
    }
}

#[test]
fn ssh_keygen_opens_a_key_that_warrant_made() {
    let sandbox = Sandbox::new();
    sandbox.typing("secret\nsecret\n", &["key", "create", "--file", "../own"]).unwrap();
    let public =
        succeed(sandbox.program("ssh-keygen").args(["-y", "-P", "secret", "-f", "../own"]));
    assert_eq!(public.trim(), sandbox.get("../own.pub").trim());
}

/// Hardware keys take the same way, through `ssh-keygen -Y sign`.
#[test]
fn a_key_that_only_ssh_agent_holds_signs_as_an_unprotected_one() {
    let sandbox = Sandbox::new();
    let (key, socket) = (make_key(&sandbox, "ed25519", ""), sandbox.root.join("../socket"));
    let claim = sandbox.id(&["claim", "add", "x"]);
    // The agent ends with the command that it is given.
    let script = format!(
        "ssh-add {key} && rm {key} && ! \"$0\" key add {key}.pub && \
         \"$0\" key add {key}.pub --unprotected && \"$0\" approve {claim} --key {key}.pub"
    );
    let mut agent = sandbox.program("ssh-agent");
    agent.arg("-a").arg(socket).args(["sh", "-c", &script, crate::sandbox::BINARY]);
    assert!(agent.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().success());
    assert_has(sandbox.text(&["list", "claim"]), "[accepted] x  (unprotected key)");
    assert_openssh_verifies(&sandbox, &format!("{key}.pub"));
}
