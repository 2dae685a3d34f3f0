//! Secrets from vaults, with a script in place of each maker's command.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::sandbox::assert_has;
use crate::scripted::{Stage, answer, http, once, report};

const SECRET: &str = "s3cr3t-from-a-vault";

fn echoing() -> Stage {
    Stage::new(|request| match request.is_chat() {
        true => once(request, &[("t", json!({})), ("t", json!({"n": 2}))]),
        false => http(200, &request.headers["authorization"]),
    })
}

/// Gives the agent a secret in a vault, and returns a command in which `program` prints this.
fn with(
    stage: &Stage,
    place: &Value,
    program: &str,
    prints: &str,
    arguments: &[&str],
) -> std::process::Command {
    let mut tool = stage.server.tool("/t");
    tool["auth"] = json!({"type": "bearer", "env_var": "OTHER", "vault_ref": place});
    stage.agent("a", json!({"tools": [tool], "compliance": {"audit_log": true}}));
    let file = stage.root.join("../bin").join(program);
    stage.put(&file, format!("#!/bin/sh\necho \"$@\" >>../asked\n{prints}\n"));
    std::fs::set_permissions(&file, std::fs::Permissions::from_mode(0o755)).unwrap();
    stage.put("../asked", "");
    let mut command = stage.command(&[&["--json", "agent"], arguments].concat());
    command
        .env("OTHER", "the-variable-loses")
        .env("PATH", format!("{}:/usr/bin:/bin", file.parent().unwrap().display()));
    command
}

fn grant(stage: &Stage, place: &Value) -> String {
    let key = place["key"].as_str().map(|key| format!("#{key}")).unwrap_or_default();
    format!(
        "--allow-secret={}:{}{key}@{}",
        place["provider"].as_str().unwrap(),
        place["path"].as_str().unwrap(),
        stage.server.host
    )
}

#[test]
fn each_vault_is_read_once_by_its_own_command_and_its_secret_is_kept_nowhere() {
    let stage = echoing();
    let arn = "arn:aws:secretsmanager:eu-west-1:1:secret:a@b";
    let in_json = json!({"k": SECRET}).to_string();
    for (place, program, prints, asked) in [
        (json!({"provider": "hashicorp_vault", "path": "secret/data/x", "key": "k", "version": "2"}), "vault",
            json!({"data": {"data": {"k": SECRET, "j": "x"}, "metadata": {}}}).to_string(), "read -format=json secret/data/x version=2".into()),
        (json!({"provider": "aws_secretsmanager", "path": arn, "key": "k", "version": "AWSPREVIOUS"}), "aws", json!(in_json).to_string(),
            format!("secretsmanager get-secret-value --output=json --query=SecretString --secret-id={arn} --version-stage=AWSPREVIOUS --region=eu-west-1")),
        (json!({"provider": "azure_keyvault", "path": "https://v.vault.azure.net/secrets/x", "version": "ab12"}), "az", json!(SECRET).to_string(),
            "keyvault secret show --output=json --query=value --id=https://v.vault.azure.net/secrets/x/ab12".into()),
        (json!({"provider": "gcp_secretmanager", "path": "projects/p/secrets/x", "key": "k"}), "gcloud", in_json.clone(),
            "secrets versions access projects/p/secrets/x/versions/latest".into()),
        (json!({"provider": "1password", "path": "op://My vault/$(x)", "key": "token"}), "op", SECRET.into(), "read --no-newline op://My vault/$(x)/token".into()),
        (json!({"provider": "custom", "path": "x"}), "own", SECRET.into(), "x".into()),
    ] {
        let arguments = ["run", "a", "--input", "Go", &grant(&stage, &place), "--bind", "vault:custom=own $(cut -d'\"' -f8)"];
        let run = report(&mut with(&stage, &place, program, &format!("echo '{prints}'"), &arguments));
        assert_has(answer(&run), "Bearer ${");
        assert_eq!(stage.get("../asked"), asked + "\n");
        assert_eq!(stage.server.got("/t").last().unwrap().headers["authorization"], format!("Bearer {SECRET}"));
    }
    assert!(
        stage
            .kept()
            .into_values()
            .chain(stage.server.chats().into_iter().map(|chat| chat.body))
            .all(|text| !text.contains(SECRET))
    );
}

#[test]
fn no_vault_is_asked_without_a_grant_for_that_secret_or_with_a_path_that_means_more() {
    let stage = echoing();
    let refusal = |place: Value, granted: Option<&Value>| {
        let grant = grant(&stage, granted.unwrap_or(&place));
        let output = with(&stage, &place, "vault", "", &["run", "a", "--input", "Go", &grant])
            .output()
            .unwrap();
        assert_eq!((output.status.code(), &*stage.get("../asked")), (Some(1), ""));
        String::from_utf8(output.stderr).unwrap()
    };
    let other = json!({"provider": "hashicorp_vault", "path": "secret/data/x", "key": "j"});
    assert_has(
        refusal(
            json!({"provider": "hashicorp_vault", "path": "secret/data/x", "key": "k"}),
            Some(&other),
        ),
        "hashicorp_vault:secret/data/x#k@",
    );
    for (provider, path) in [
        ("hashicorp_vault", "-address=x"),
        ("aws_secretsmanager", "file://x"),
        ("azure_keyvault", "https://vault.azure.net.example/secrets/x"),
    ] {
        assert_has(
            refusal(json!({"provider": provider, "path": path}), None),
            "is not of the form",
        );
    }
    assert_has(
        refusal(json!({"provider": "hashicorp_vault", "path": "x", "version": "@file"}), None),
        "no plain name",
    );
    assert!(stage.server.got("/").is_empty());
}

#[test]
fn a_vault_that_fails_sends_nothing_not_even_the_variable_and_the_run_resumes() {
    let (stage, place) =
        (echoing(), json!({"provider": "gcp_secretmanager", "path": "projects/p/secrets/x"}));
    let (fails, grant) = ("echo not signed in >&2; exit 1", grant(&stage, &place));
    let checked = with(&stage, &place, "gcloud", fails, &["check", "a", &grant]).output().unwrap();
    assert_has(String::from_utf8(checked.stdout).unwrap(), "not signed in");
    let run =
        report(&mut with(&stage, &place, "gcloud", fails, &["run", "a", "--input", "Go", &grant]));
    assert_has(run["error"]["message"].as_str().unwrap(), "not signed in");
    assert!(stage.server.got("/t").is_empty());
    let resumed = report(&mut with(
        &stage,
        &place,
        "gcloud",
        &format!("echo {SECRET}"),
        &["resume", run["id"].as_str().unwrap()],
    ));
    assert_eq!((&resumed["status"], stage.server.got("/t").len()), (&json!("completed"), 2));
}
