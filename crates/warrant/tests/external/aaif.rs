//! AAIF against its official corpus, and against other people's implementations.

use std::collections::BTreeSet;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use strum::VariantArray;
use warrant_aaif::Kind;

use crate::from_top;
use crate::sandbox::{BINARY, Sandbox, assert_has, succeed};
use crate::values::{HOSTILE, assert_returned, mutate};

const AGENTS: [&str; 4] =
    ["code-review-swarm", "invoice-chaser", "orchestrator-pipeline", "research-summarizer"];

fn official(path: &str) -> String {
    from_top(&format!("../shared/data/aaif/{path}")).display().to_string()
}

fn example(name: &str) -> String {
    official(&format!("examples/{name}.json"))
}

fn files(folder: &str) -> Vec<PathBuf> {
    let all: BTreeSet<_> =
        fs::read_dir(official(folder)).unwrap().map(|file| file.unwrap().path()).collect();
    all.into_iter().collect()
}

fn load(path: impl Into<PathBuf>) -> Value {
    fs::read_to_string(path.into()).unwrap().parse().unwrap()
}

/// Returns the example agent with text that would be code, markup or a template if it got loose.
fn hostile_desk() -> Value {
    let mut desk = load(from_top("examples/agents/support-desk.json"));
    for field in ["name", "description", "instructions", "constraints/0", "tools/1/description"] {
        *desk.pointer_mut(&format!("/agent/{field}")).unwrap() =
            format!("<{}>", HOSTILE.concat()).into();
    }
    desk
}

fn python(sandbox: &Sandbox, environment: &str, script: &str) -> Command {
    let mut command = sandbox.program(from_top(&format!("target/tools/{environment}/bin/python")));
    command.arg(from_top(&format!("crates/warrant/tests/external/agents/{script}.py")));
    command
}

#[track_caller]
fn formats(sandbox: &Sandbox, arguments: &[&str]) -> String {
    succeed(python(sandbox, "formats", "formats").args(arguments))
}

fn verdicts(sandbox: &Sandbox, folder: &str) -> Vec<bool> {
    let report: Value =
        serde_json::from_slice(&sandbox.output(&["validate", "--json", folder]).stdout).unwrap();
    report["files"].as_array().unwrap().iter().map(|file| file["valid"] == true).collect()
}

#[test]
fn the_corpus_and_the_examples_get_the_right_verdict() {
    let sandbox = Sandbox::new();
    assert_eq!(verdicts(&sandbox, &official("conformance/valid")), [true; 7]);
    assert_eq!(verdicts(&sandbox, &official("conformance/invalid")), [false; 11]);
    assert_eq!(verdicts(&sandbox, &official("examples")), [true; 7]);
    let info = sandbox.json(&["agent", "info", &official("conformance/valid/enterprise.json")]);
    assert_eq!(info["levels"], json!(["Core", "Tooled", "Portable", "Observable"]));
    for name in AGENTS {
        let outcome = sandbox.json(&[
            "agent",
            "negotiate",
            &example(name),
            "--manifest",
            &example("platform-manifest"),
        ]);
        assert_ne!(outcome["verdict"], "rejected");
    }
}

#[test]
fn five_thousand_mutations_get_the_verdict_of_pythons_jsonschema() {
    let (sandbox, mut rng) = (Sandbox::new(), fastrand::Rng::with_seed(6));
    let all =
        ["conformance/invalid", "conformance/valid", "examples", "examples"].map(files).concat();
    let originals: Vec<_> = all.into_iter().map(load).collect();
    for n in 0..5000 {
        let mut document = originals[n % originals.len()].clone();
        let kind = Kind::of(&document).unwrap();
        (0..rng.u8(1..3)).for_each(|_| mutate(&mut document, &mut rng));
        // Which schema applies must not be left to chance.
        document["x-sc-schema"] = format!("{kind}.schema.json").into();
        sandbox.put(format!("mutants/{kind}.{n:04}.json"), document.to_string());
    }
    let theirs: Vec<bool> =
        serde_json::from_str(&formats(&sandbox, &["verdicts", &official("schema"), "mutants"]))
            .unwrap();
    let ours = verdicts(&sandbox, "mutants");
    let differing: Vec<_> = (0..5000).filter(|&n| ours[n] != theirs[n]).collect();
    let valid = ours.iter().filter(|&&valid| valid).count();
    println!("{valid} of 5000 are valid");
    assert!(
        differing.is_empty() && (1000..4000).contains(&valid),
        "{valid} valid; {differing:?} differ"
    );
}

/// Returns a schema's rules alone, with its references followed and one spelling for each rule.
fn rules(schema: &Value, root: &Value) -> Value {
    if let Some(target) = schema["$ref"].as_str() {
        return rules(root.pointer(&target[1..]).unwrap(), root);
    }
    let Some(keywords) = schema.as_object() else { return schema.clone() };
    let mut kept = serde_json::Map::new();
    for (keyword, value) in keywords {
        let each = || value.as_array().unwrap().iter().map(|inner| rules(inner, root));
        let (keyword, value) = match keyword.as_str() {
            "description" | "title" | "default" | "examples" | "$id" | "$defs"
            | "x-sc-standard" | "x-sc-version" => continue,
            "additionalProperties" if value == true => continue,
            "minItems" if value == 0 => continue,
            "type" if keywords.contains_key("enum") => continue,
            "allOf" => {
                kept.extend(each().flat_map(|inner| inner.as_object().cloned().unwrap()));
                continue;
            }
            "const" => ("enum", json!([value])),
            "oneOf" | "anyOf" => ("anyOf", each().collect()),
            "required" => (
                "required",
                json!(serde_json::from_value::<BTreeSet<String>>(value.clone()).unwrap()),
            ),
            name @ ("properties" | "patternProperties") => (
                name,
                value
                    .as_object()
                    .unwrap()
                    .iter()
                    .map(|(key, inner)| (key, rules(inner, root)))
                    .collect(),
            ),
            name => (name, rules(value, root)),
        };
        kept.insert(keyword.into(), value);
    }
    if kept.is_empty() { true.into() } else { kept.into() }
}

#[test]
fn our_schemas_and_registries_say_what_the_official_ones_do() {
    for kind in Kind::VARIANTS {
        let (ours, theirs) =
            (kind.schema().source(), &load(official(&format!("schema/{kind}.schema.json"))));
        let (ours, theirs) = (rules(ours, ours), rules(theirs, theirs));
        let differs = |at: &&String| ours.pointer(at) != theirs.pointer(at);
        let places = [&ours, &theirs].map(crate::values::pointers).concat();
        assert_eq!(places.iter().rfind(differs), None, "{kind}");
    }
    let registries = Sandbox::new().json(&["agent", "registry"]);
    assert_eq!(registries.as_array().unwrap().len(), 6);
    for listing in registries.as_array().unwrap() {
        let theirs =
            load(official(&format!("registries/{}.json", listing["registry"].as_str().unwrap())));
        let entry = |entry: &Value| json!({"id": entry["id"], "status": entry["status"]});
        assert_eq!(
            listing["entries"],
            theirs["entries"].as_array().unwrap().iter().map(entry).collect::<Value>()
        );
    }
}

#[test]
fn cbor2_and_pyld_read_our_encodings() {
    let sandbox = Sandbox::new();
    let mut desk = hostile_desk();
    desk["x-a:b/c"] = json!({"@id": [1.5, -0.1, 1e300, u64::MAX, i64::MIN]});
    sandbox.put("desk.json", desk.to_string());
    for file in files("examples").iter().map(|path| path.to_str().unwrap()).chain(["desk.json"]) {
        for format in ["cbor", "jsonld"] {
            sandbox
                .put(format, sandbox.output(&["agent", "encode", file, "--format", format]).stdout);
        }
        formats(&sandbox, &["cbor", "cbor", file, "theirs"]);
        assert_eq!(sandbox.json(&["agent", "encode", "theirs"]), load(sandbox.root.join(file)));
        formats(&sandbox, &["jsonld", "jsonld", file, &official("context.jsonld")]);
    }
}

#[test]
fn pythons_cryptography_and_we_verify_each_others_signatures() {
    let sandbox = Sandbox::new();
    succeed(sandbox.program("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f", "key"]));
    let mut desk = hostile_desk();
    desk["x-keys"] = json!({"\u{fb33}": 1e-7, "😀": 30.0, "€": -0.0, "\r": 333_333_333.333_333_3});
    sandbox.put("desk.json", desk.to_string());
    let agents = AGENTS
        .map(example)
        .into_iter()
        .chain([official("conformance/valid/core-minimal.json"), "desk.json".into()]);
    for (file, parent) in agents
        .map(|file| (file, "provenance"))
        .chain([(example("conformance-report"), "attestation")])
    {
        sandbox.put("signed", sandbox.text(&["agent", "sign", &file, "--key", "key"]));
        formats(&sandbox, &["signature", "signed", parent, "key.pub", "resigned", "theirs.pem"]);
        assert_has(
            sandbox.text(&["agent", "verify", "resigned", "--key", "theirs.pem"]),
            "Signed by theirs",
        );
        assert_has(
            sandbox.failure(&["agent", "verify", "resigned", "--key", "key.pub"]),
            "no trusted key",
        );
    }
    let state = example("invoice-chaser-checkpoint");
    assert_has(sandbox.failure(&["agent", "verify", &state]), "does not match");
    sandbox.put("sealed", sandbox.text(&["agent", "seal", &state]));
    formats(&sandbox, &["checksum", "sealed"]);
}

/// Each format's own library loads our output and writes it again, and that is what we import.
#[test]
fn other_tools_load_our_exports_and_what_was_not_lost_comes_back() {
    let sandbox = Sandbox::new();
    let mut agents = AGENTS.map(|name| load(example(name))).to_vec();
    agents.extend(
        files("conformance/valid").into_iter().map(load).filter(|found| found["agent"].is_object()),
    );
    agents.push(hostile_desk());
    for target in ["openai_assistant", "claude_code", "agentspec", "docker_agent", "a2a"] {
        let convert = |(n, agent): (usize, &Value)| {
            sandbox.put("agent.json", agent.to_string());
            let result = sandbox.json(&[
                "agent",
                "convert",
                "agent.json",
                "--target",
                target,
                "--allow-lost-approval",
            ]);
            sandbox.put(format!("{target}/{n}"), result["output"].as_str().unwrap());
            serde_json::from_value::<Vec<String>>(result["lost"].clone()).unwrap()
        };
        let losses: Vec<_> = agents.iter().enumerate().map(convert).collect();
        formats(&sandbox, &[target, target]);
        for (n, (agent, lost)) in agents.iter().zip(losses).enumerate().filter(|_| target != "a2a")
        {
            let returned =
                sandbox.text(&["agent", "import", &format!("{target}/{n}"), "--source", target]);
            assert_returned(agent, &lost, &returned.parse().unwrap());
            let needed =
                ["/agent/goal", "/agent/constraints", "/agent/instructions", "/agent/name"];
            assert!(
                !lost.iter().any(|at| needed.iter().any(|field| at.starts_with(field))),
                "{target} {lost:?}"
            );
        }
    }
}

#[test]
fn agent_specs_adapter_sends_another_host_no_key_of_openais() {
    let (sandbox, mut desk) = (Sandbox::new(), hostile_desk());
    desk["agent"]["model"] = json!({"provider": "groq", "preferred": "m"});
    sandbox.put("desk.json", desk.to_string());
    sandbox.put("spec", sandbox.text(&["agent", "convert", "desk.json", "--target", "agentspec"]));
    let place = ["-c", "import site; print(*site.getsitepackages())"];
    let packages =
        succeed(sandbox.program(from_top("target/tools/formats/bin/python")).args(place));
    let mut check = python(&sandbox, "langgraph", "formats");
    let client = succeed(
        check.args(["agentspec_client", "spec", packages.trim()]).env("OPENAI_API_KEY", "mine"),
    );
    assert_eq!(client.trim(), "https://api.groq.com/openai/v1/ no-key-was-given");
}

fn agents_run_in(framework: &str) {
    let sandbox = Sandbox::new();
    sandbox.put("desk.json", hostile_desk().to_string());
    let mut server = python(&sandbox, "formats", "manual").stdout(Stdio::piped()).spawn().unwrap();
    let port = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let mut driver = python(&sandbox, framework, "frameworks");
    driver.args([BINARY, framework, &format!("http://127.0.0.1:{port}/mcp"), "desk.json"]);
    let output = driver.args(AGENTS.map(example)).output().unwrap();
    server.kill().unwrap();
    server.wait().unwrap();
    assert_has(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()), "5 agents ran");
}

#[test]
fn exported_agents_call_tools_in_langgraph() {
    agents_run_in("langgraph");
}

#[test]
fn exported_agents_call_tools_in_crewai() {
    agents_run_in("crewai");
}

#[test]
fn exported_agents_call_tools_in_autogen() {
    agents_run_in("autogen");
}
