//! No conversion sends a secret astray, or lets an agent do more than its original could.

use serde_json::{Value, json};
use strum::VariantArray;
use warrant_aaif::convert::{Options, Source, Target, export, import};

use crate::convert::{allowing, converted, imported};
use crate::{desk_with, typed};

fn subagent(head: &str) -> String {
    format!("---\nname: a\n{head}\n---\nWork.\n")
}

fn docker(toolset: &str) -> String {
    format!("agents:\n  root:\n    model: openai/m\n    toolsets: [{toolset}]\n")
}

fn spec(members: &str) -> String {
    format!("component_type: Agent\nname: a\n{members}")
}

fn in_docker(definition: &Value) -> Value {
    serde_saphyr::from_str(&converted(definition, Target::DockerAgent).output).unwrap()
}

#[test]
fn a_providers_key_goes_to_no_other_address() {
    for provider in ["openai", "anthropic", "google", "bedrock", "ollama", "groq"] {
        let model =
            json!({"provider": provider, "preferred": "m", "base_url": "https://a.example/v1"});
        let desk = desk_with(&[("/agent/model", model)]);
        for target in [Target::Langgraph, Target::Crewai, Target::Autogen, Target::DockerAgent] {
            let result = converted(&desk, target);
            assert_eq!(
                result.output.matches("_API_KEY").count(),
                result.output.matches("AGENT_API_KEY").count()
            );
            assert!(result.notes.contains(&"The model at a.example gets $AGENT_API_KEY.".into()));
        }
        // Only Docker Agent's client for OpenAI, which its `ollama` uses too, heeds `token_key`.
        let models = in_docker(&desk)["models"].take();
        let model = models.as_object().unwrap().values().next().unwrap();
        assert!(model["provider"] == "openai" || model["provider"] == "ollama", "{model}");
        assert_eq!(model["token_key"], "AGENT_API_KEY");
        let spec: Value = converted(&desk, Target::Agentspec).output.parse().unwrap();
        assert_eq!(spec["llm_config"]["api_key"], "no-key-was-given");
    }
}

#[test]
fn no_note_holds_a_secret_and_no_host_of_the_models_choosing_gets_one() {
    let desk = desk_with(&[
        ("/agent/tools/0/endpoint", json!("https://me:hunter2@a.example/{id}?k=hunter2")),
        ("/agent/tools/0/auth/env_var", json!(format!("ghp_{}", "hunter2".repeat(5)))),
        ("/agent/tools/1/endpoint", json!("https://{order}/refunds")),
    ]);
    for &target in Target::VARIANTS {
        let result = converted(&desk, target);
        assert!(!result.notes.concat().contains("hunter2"), "{:?}", result.notes);
        assert!(!result.output.contains("SHOP_REFUND_KEY"), "{target}");
    }
}

#[test]
fn a_required_way_to_ask_is_a_gate() {
    let desk = typed(desk_with(&[("/agent/compliance", Value::Null)]));
    assert!(export(&desk, Target::ClaudeCode, &Options::default()).is_err());
    assert_eq!(export(&desk, Target::ClaudeCode, &allowing()).unwrap().widened.len(), 1);
}

#[test]
fn an_import_that_would_drop_a_restriction_is_refused() {
    let server = "{type: mcp, ref: 'docker:a'}";
    let claude = [
        "permissionMode: plan",
        "hooks: {PreToolUse: [{matcher: Bash}]}",
        "isolation: worktree",
        "disallowedTools: Edit(a, Bash",
    ];
    let claude = claude.map(|line| (subagent(&format!("tools: Bash\n{line}")), Source::ClaudeCode));
    let others = [
        docker(server) + "    readonly: true",
        docker(server) + "    hooks: {pre_tool_use: [{matcher: a}]}",
        docker(server) + "permissions: {deny: [a]}",
        docker("{type: mcp, ref: 'docker:a', readonly: true}"),
    ];
    for (file, source) in claude.into_iter().chain(others.map(|file| (file, Source::DockerAgent))) {
        let refusal = import(&file, source, None, &Options::default()).unwrap_err();
        assert!(refusal.hint.contains("--allow-lost-approval"), "{file}");
        assert_eq!(import(&file, source, None, &allowing()).unwrap().widened.len(), 1, "{file}");
    }
    for harmless in
        [docker(server) + "    readonly: false", docker("{type: shell}") + "    readonly: true"]
    {
        assert!(import(&harmless, Source::DockerAgent, None, &Options::default()).is_ok());
    }
}

#[test]
fn a_subagent_gets_no_tool_that_its_file_denies_or_narrows() {
    for (granted, denied, expected) in [
        ("Read, Bash(git add:*, Write, git commit:*), Task(a, Bash, b)", "", r#""Read""#),
        ("[Agent(a, Bash, b), Read]", "", r#""Read""#),
        ("Bash (git:*), Read", "", r#""Read""#),
        ("mcp__hub, mcp__hubs", "mcp__hub__delete", r#""mcp__hubs__*""#),
        ("mcp__hub__delete, mcp__hubs__get", "mcp__hub", r#""mcp__hubs__get""#),
        ("mcp__hub__delete, mcp__hub__get", "mcp__hub__del*", r#""mcp__hub__get""#),
        ("Bash, Agent, Read", "[Bash(rm *), Task]", r#""Read""#),
        ("mcp__hub__get_*", "", ""),
    ] {
        let file = subagent(&format!("tools: {granted}\ndisallowedTools: {denied}"));
        let output = converted(&imported(&file, Source::ClaudeCode).0, Target::ClaudeCode).output;
        assert!(output.contains(&format!("\ntools: [{expected}]\n")), "{file}{output}");
    }
    let slipped = subagent("tools: Bash, Read\n disallowedTools: Bash");
    let output = converted(&imported(&slipped, Source::ClaudeCode).0, Target::ClaudeCode).output;
    assert!(output.contains("\ntools: [\"Read\"]\n"), "{output}");
    let shell = imported(&subagent("tools: Bash"), Source::ClaudeCode).0;
    assert_eq!(
        converted(&shell, Target::ClaudeCode).notes,
        ["It is granted Claude Code's own Bash."]
    );
}

#[test]
fn a_list_of_tools_stays_one_and_a_whole_server_stays_whole() {
    let toolsets = "{type: openapi, url: 'https://a.example', tools: [listPets]}, {type: openapi, url: 'https://b.example'}, \
        {type: mcp, name: hub, remote: {url: 'https://c.example'}}";
    let definition = imported(&docker(toolsets), Source::DockerAgent).0;
    let toolsets = in_docker(&definition)["agents"]["root"]["toolsets"].take();
    let each = |key: &str| (0..3).map(|n| toolsets[n][key].clone()).collect::<Value>();
    assert_eq!(
        (each("tools"), each("name")),
        (json!([["listPets"], null, null]), json!([null, null, "hub"]))
    );
    assert_eq!(toolsets[1]["url"], "https://b.example");
    assert!(
        converted(&definition, Target::ClaudeCode).output.contains(r#"tools: ["mcp__hub__*"]"#)
    );
    for target in [Target::Langgraph, Target::Agentspec, Target::OpenaiAssistant] {
        assert!(
            converted(&definition, target).notes.concat().contains("`hub` is left out"),
            "{target}"
        );
    }

    let boxed = |filter: &str| {
        let members = format!(
            "toolboxes: [{{component_type: MCPToolBox, name: hub, client_transport: {{url: 'https://c.example'}}, tool_filter: {filter}}}]\n\
            $referenced_components: {{x: {{name: get, requires_confirmation: true}}}}"
        );
        typed(imported(&spec(&members), Source::Agentspec).0).agent.clone()
    };
    assert!(boxed("null").tools.unwrap()[0].is_whole_server() && boxed("[]").tools.is_none());
    let filtered = boxed("[{$component_ref: x}]");
    assert!(filtered.is_gated() && filtered.tools.unwrap()[0].name == "get");
}

#[test]
fn a_request_comes_back_the_same_or_is_lost() {
    let api = |method: &str, url: &str| {
        docker(&format!(
            "{{type: api, api_config: {{name: t, method: {method}, endpoint: '{url}'}}}}"
        ))
    };
    for method in ["GET", "POST"] {
        let definition = imported(&api(method, "https://a.example"), Source::DockerAgent).0;
        assert_eq!(
            in_docker(&definition)["agents"]["root"]["toolsets"][0]["api_config"]["method"],
            method
        );
    }
    let remote = "tools: [{component_type: RemoteTool, name: t, url: 'https://a.example', http_method: PUT}]";
    for (file, source, place) in [
        (api("DELETE", "https://a.example"), Source::DockerAgent, "/agents/root/toolsets"),
        (api("GET", "https://${env.HOST}"), Source::DockerAgent, "/agents/root/toolsets"),
        (
            docker("") + "    instruction: Help ${env.USER}",
            Source::DockerAgent,
            "/agents/root/instruction",
        ),
        (spec(remote), Source::Agentspec, "/tools"),
        (spec("system_prompt: Help {{user}}"), Source::Agentspec, "/system_prompt"),
    ] {
        let (definition, lost) = imported(&file, source);
        assert!(definition["agent"]["tools"].is_null() && lost == [place], "{file}: {lost:?}");
    }
}
