use fastrand::Rng;
use serde_json::{Value, json};
use strum::VariantArray;
use warrant_aaif::Kind;
use warrant_aaif::convert::{Converted, Options, Source, Target, export, import};

use crate::documents::any;
use crate::values::{HOSTILE, assert_returned, mutate};
use crate::{desk_with, typed};

pub fn allowing() -> Options {
    Options { allow_lost_approval: true, ..Options::default() }
}

pub fn converted(definition: &Value, target: Target) -> Converted {
    export(&typed(definition.clone()), target, &allowing()).unwrap()
}

pub fn imported(text: &str, source: Source) -> (Value, Vec<String>) {
    let result = import(text, source, None, &allowing()).unwrap();
    (result.output.parse().unwrap(), result.lost)
}

fn is_lost(result: &Converted, pointer: &str) -> bool {
    let within = |outer: &str, inner: &str| format!("{inner}/").starts_with(&format!("{outer}/"));
    result.lost.iter().any(|lost| within(lost, pointer) || within(pointer, lost))
}

fn running() -> impl Iterator<Item = Target> {
    Target::VARIANTS.iter().copied().filter(|&target| target != Target::A2a)
}

#[test]
fn each_target_keeps_what_it_can_hold_and_lists_the_rest() {
    let all = "name description goal instructions constraints context/0 io/output_schema";
    let python = "model/preferred model/params tools/0/auth tools/1/endpoint tools/2 tools/3 orchestration/max_iterations";
    for target in running() {
        let own = match target {
            Target::OpenaiAssistant => {
                "version model/temperature tools/3 tools/1/parameters_schema"
            }
            Target::ClaudeCode => "tools/2/endpoint orchestration/max_iterations",
            Target::Agentspec => {
                "model/params tools/1/endpoint tools/1/parameters_schema tools/2 tools/3"
            }
            Target::DockerAgent => {
                "model/fallbacks/1 tools/0/endpoint tools/0/auth tools/1/auth tools/1/output_schema tools/2/endpoint"
            }
            _ => python,
        };
        let result = converted(&desk_with(&[]), target);
        for field in all.split(' ').chain(own.split(' ')) {
            assert!(
                !is_lost(&result, &format!("/agent/{field}")),
                "{target} {field}: {:?}",
                result.lost
            );
        }
        for field in ["memory", "orchestration/subagents", "context/1", "compliance/data_residency"]
        {
            assert!(is_lost(&result, &format!("/agent/{field}")), "{target} {field}");
        }
        assert!(result.output.contains("- Never refund more than the order cost."), "{target}");
    }
    assert!(!converted(&desk_with(&[]), Target::A2a).output.contains("refund more"));
}

#[test]
fn a_gate_is_kept_or_the_conversion_is_refused() {
    let gate = "/agent/compliance/human_in_the_loop";
    for target in running() {
        let result = |changes: &[(&str, Value)]| {
            export(&typed(desk_with(changes)), target, &Options::default())
        };
        match result(&[]) {
            Ok(result) => assert!(!is_lost(&result, &format!("{gate}/enabled")), "{target}"),
            Err(refusal) => assert!(refusal.hint.contains("--allow-lost-approval")),
        }
        // A strict agent is gated unless it says otherwise.
        let output = |changes: &[(&str, Value)]| result(changes).ok().map(|result| result.output);
        assert_eq!(output(&[(gate, Value::Null)]), output(&[]));
        let open = output(&[(gate, json!({"enabled": false}))]);
        assert!(open.is_some() && open != output(&[]), "{target}");
    }
}

#[test]
fn any_text_comes_back_as_it_went() {
    let fields = [
        "name",
        "description",
        "goal",
        "instructions",
        "constraints/1",
        "context/0/label",
        "context/0/value",
    ];
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let mut text =
            || json!((0..rng.usize(1..4)).filter_map(|_| rng.choice(HOSTILE)).collect::<String>());
        let pointers = fields.map(|field| format!("/agent/{field}"));
        let desk = desk_with(&pointers.each_ref().map(|pointer| (pointer.as_str(), text())));
        for (target, source) in running().filter_map(|target| Some((target, target.source()?))) {
            let result = converted(&desk, target);
            assert_returned(&desk, &result.lost, &imported(&result.output, source).0);
            let lost: Vec<_> = pointers.iter().filter(|at| is_lost(&result, at)).collect();
            assert!(lost.is_empty(), "{target} {lost:?}\n{}", result.output);
        }
    }
}

#[test]
fn any_agent_comes_back_but_for_what_is_listed() {
    for seed in 0..150 {
        let mut definition = if seed % 3 == 0 { any(Kind::Agent, seed) } else { desk_with(&[]) };
        let mut rng = Rng::with_seed(seed);
        for _ in 0..12 {
            let mut changed = definition.clone();
            mutate(&mut changed, &mut rng);
            if warrant_aaif::errors(Kind::Agent, &changed).is_empty() {
                definition = changed;
            }
        }
        let options = Options { allow_lost_approval: true, model: Some("m".into()), url: None };
        for &target in Target::VARIANTS {
            let result = match export(&typed(definition.clone()), target, &options) {
                Err(refusal)
                    if target == Target::DockerAgent && refusal.message.contains("`$`") =>
                {
                    continue;
                }
                result => result.unwrap(),
            };
            if let Some(source) = target.source() {
                assert_returned(&definition, &result.lost, &imported(&result.output, source).0);
            }
        }
    }
}

#[test]
fn no_text_becomes_a_template_or_a_grant() {
    let desk = desk_with(&[
        ("/agent/description", json!("${env.HOME} --- {{{a}}}")),
        ("/agent/constraints/0", json!("${env.HOME} {{a}}")),
        (
            "/agent/tools",
            json!([{"name": "Bash", "description": "${1}"}, {"name": "t", "description": "", "endpoint": "https://a.example/${env.HOME}"}]),
        ),
    ]);
    assert!(!converted(&desk, Target::DockerAgent).output.contains("${"));
    let leaky = typed(desk_with(&[("/agent/model/base_url", json!("https://a.example/$HOME"))]));
    assert!(export(&leaky, Target::DockerAgent, &Options::default()).is_err());
    let spec: Value = converted(&desk, Target::Agentspec).output.parse().unwrap();
    assert!(!spec["system_prompt"].as_str().unwrap().contains("{{"));
    let file = converted(&desk, Target::ClaudeCode).output;
    assert!(file.contains("\ntools: []\n") && file.matches("---").count() == 2, "{file}");
}

#[test]
fn a_subagent_file_need_not_be_yaml() {
    let file = "---\r\nname: tester\r\ndescription: Use it when: tests fail.\r\nuser: why?\r\ntools: Read, Bash(git:*), Edit, mcp__ci__rerun\r\ndisallowedTools: Edit\r\nmaxTurns: 4\r\ncolor: red\r\n---\r\n\r\nFind the cause.\r\n";
    let (definition, lost) = imported(file, Source::ClaudeCode);
    let agent = json!({
        "name": "tester", "description": "Use it when: tests fail.\nuser: why?", "goal": "Use it when: tests fail.\nuser: why?",
        "instructions": "Find the cause.", "orchestration": {"max_iterations": 4},
        "tools": [
            {"name": "Read", "description": "Claude Code's own Read tool.", "protocol": "function", "endpoint": "claude-code:Read"},
            {"name": "rerun", "description": "rerun", "protocol": "mcp", "endpoint": "mcp://ci/rerun"},
        ],
    });
    assert_eq!((&definition["agent"], lost.join(" ").as_str()), (&agent, "/tools /color"));
    assert!(
        converted(&definition, Target::ClaudeCode)
            .output
            .contains(r#"tools: ["Read", "mcp__ci__rerun"]"#)
    );
}

const TEAM: &str = "
agents:
  helper: {model: local, instruction: Help.}
  root:
    model: amazon-bedrock/nova
    instruction: Lead.
    sub_agents: [helper]
    toolsets:
      - {type: shell}
      - {type: mcp, command: ./server}
      - {type: mcp, ref: 'docker:search', tools: [web.find]}
models:
  local: {provider: dmr, model: small, base_url: 'http://localhost:1/v1'}
permissions: {ask: [shell], deny: ['shell:cmd=rm*']}
";

#[test]
fn a_team_is_imported_one_agent_at_a_time_with_its_gate_and_no_command() {
    let (root, lost) = imported(TEAM, Source::DockerAgent);
    assert_eq!(
        lost.join(" "),
        "/agents/helper /agents/root/toolsets/0 /agents/root/toolsets/1 /models /permissions/deny"
    );
    assert_eq!(root["agent"]["model"], json!({"provider": "bedrock", "preferred": "nova"}));
    assert_eq!(
        root["agent"]["orchestration"]["subagents"],
        json!([{"ref": "./helper.json", "alias": "helper"}])
    );
    assert_eq!(
        root["agent"]["tools"],
        json!([{"name": "web_find", "description": "web.find", "protocol": "mcp", "endpoint": "mcp://search"}])
    );
    assert!(typed(root).agent.is_gated());
    let helper = import(TEAM, Source::DockerAgent, Some("helper"), &allowing()).unwrap().output;
    assert!(helper.contains(r#""provider_id": "dmr""#), "{helper}");
    assert_eq!(
        import(TEAM, Source::DockerAgent, Some("x"), &allowing()).unwrap_err().hint,
        "use one of: root, helper"
    );
}

#[test]
fn a_damaged_or_foreign_file_is_imported_or_refused_without_a_panic() {
    let mut rng = Rng::with_seed(1);
    for (target, source) in running().filter_map(|target| Some((target, target.source()?))) {
        let output = converted(&desk_with(&[]), target).output;
        for other in Source::VARIANTS.iter().filter(|&&other| other != source) {
            assert!(import(&output, *other, None, &allowing()).is_err(), "{target} as {other}");
        }
        let head = output.strip_prefix("---").and_then(|rest| Some(rest.split_once("---")?.0));
        let value: Value = serde_saphyr::from_str(head.unwrap_or(&output)).unwrap();
        for _ in 0..150 {
            let mut damaged = value.clone();
            (0..3).for_each(|_| mutate(&mut damaged, &mut rng));
            let text =
                if head.is_some() { format!("---\n{damaged}\n---\n") } else { damaged.to_string() };
            import(&text, source, None, &allowing())
                .into_iter()
                .for_each(|result| drop(typed(result.output.parse().unwrap())));
        }
    }
}

#[test]
fn a_model_is_reached_where_its_source_meant() {
    let model = |text: &str, source| imported(text, source).0["agent"]["model"].take();
    let spec = "{component_type: Agent, name: a, llm_config: {component_type: VllmConfig, model_id: m, url: 'h:8000'}}";
    assert_eq!(model(&format!("---\n{spec}"), Source::Agentspec)["base_url"], "http://h:8000/v1");
    let proxy = "agents: {root: {model: anthropic}}\nmodels: {anthropic: {provider: openai, model: m, base_url: 'https://a.example'}}";
    assert_eq!(model(proxy, Source::DockerAgent)["provider"], "custom");
    let local = imported("agents: {root: {model: dmr/ai/qwen3}}", Source::DockerAgent).0;
    assert!(converted(&local, Target::DockerAgent).output.contains("provider: dmr"));

    let alias = typed(imported("---\nname: a\nmodel: sonnet\n---\n", Source::ClaudeCode).0);
    assert!(export(&alias, Target::Langgraph, &allowing()).unwrap_err().hint.contains("--model"));
    let options = Options { model: Some("groq/a/b".into()), ..allowing() };
    let program = export(&alias, Target::Langgraph, &options).unwrap().output;
    assert!(program.contains(r#""model": "a/b""#) && program.contains("GROQ_API_KEY"), "{program}");
}

#[test]
fn the_notes_name_what_went_and_what_cannot_run() {
    let desk = desk_with(&[
        ("/status", json!("deprecated")),
        ("/agent/tools/0/auth/type", json!("basic")),
    ]);
    for (target, expected) in [
        (Target::Crewai, "refuse a deprecated agent"),
        (Target::Crewai, "approval gate is kept"),
        (Target::Crewai, "`get_order` is called without its auth"),
        (Target::Crewai, "format is asked for in the prompt"),
        (Target::ClaudeCode, "`refund` is left out"),
        (Target::OpenaiAssistant, "deprecated its Assistants API"),
    ] {
        let notes = converted(&desk, target).notes.join("\n");
        assert!(notes.contains(expected), "{expected}: {notes}");
    }
    let options = Options { url: Some("foo".into()), ..allowing() };
    assert!(export(&typed(desk), Target::A2a, &options).is_err());
}
