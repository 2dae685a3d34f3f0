//! Warnings about a definition's model, conditions, triggers and evaluation.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::LazyLock;

use serde_json::Value;
use strum::VariantArray;
use warrant_document::quote;

use super::{Warnings, suggestion, tools, topology, typed_without};
use crate::Kind;
use crate::model::{
    Agent, Condition, Language, MetricName, Model, Orchestration, Provider, ResponseFormat, Safety,
    Structured, Topology, Trigger, TriggerType, each, is_cleartext,
};
use crate::registry::CAPABILITIES;

pub(super) fn check(definition: &Value, out: &mut Warnings) {
    let unread = ["description", "instructions", "context", "io", "tools"];
    let agent: &Agent = &typed_without(&definition["agent"], &unread);
    if definition["status"] == "deprecated" {
        out.unready(
            "deprecated",
            "/status",
            "runtimes refuse a deprecated agent unless told not to",
        );
    }
    if agent.goal.trim().is_empty() {
        out.unwise("incomplete", "/agent/goal", "the goal is empty; say what counts as success");
    }
    capabilities(agent, out);
    agent.model.iter().for_each(|found| model(found, &definition["agent"]["io"], out));
    tools::check(&definition["agent"], out);
    agent.orchestration.iter().for_each(|found| topology::check(found, agent, out));
    for (path, found) in agent.conditions() {
        condition(found, &path, agent, out);
    }
    for (n, found) in agent.events.iter().flat_map(|events| each(&events.triggers)).enumerate() {
        trigger(found, n, out);
    }
    out.repeated(("/agent/memory", "key"), each(&agent.memory).map(|m| (m.scope, m.key.as_ref())));
    if let Some(evaluation) = &agent.evaluation {
        let ids = each(&evaluation.test_cases).map(|case| ((), Some(&case.id)));
        out.repeated(("/agent/evaluation/test_cases", "id"), ids);
        for (n, metric) in each(&evaluation.metrics).enumerate() {
            if metric.name == MetricName::Custom && metric.custom_name.is_none() {
                let path = format!("/agent/evaluation/metrics/{n}/name");
                out.unready("incomplete", path, "a custom metric needs `custom_name`");
            }
        }
    }
    if agent.approval().is_some_and(|gate| gate.trigger.is_some()) && !agent.is_gated() {
        let why = r#"no one will be asked; add "enabled": true, or remove the trigger"#;
        out.unwise("idle-gate", "/agent/compliance/human_in_the_loop/trigger", why);
    }
}

/// The registered capabilities, and those that are named after a manifest's fields.
static KNOWN: LazyLock<Vec<String>> = LazyLock::new(|| {
    fn members(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
        schema["properties"].as_object().into_iter().flatten()
    }
    let platform = &Kind::PlatformManifest.schema().source()["properties"]["platform"];
    let fields = members(&platform["properties"]["capabilities"]).flat_map(|(group, schema)| {
        members(schema).map(move |(name, _)| format!("{group}.{name}"))
    });
    CAPABILITIES.iter().map(|(name, _)| (*name).into()).chain(fields).collect()
});

fn capabilities(agent: &Agent, out: &mut Warnings) {
    for (n, name) in each(&agent.required_capabilities).enumerate() {
        if !CAPABILITIES.iter().any(|(known, _)| known == name) && !KNOWN.contains(name) {
            let near = suggestion(name, KNOWN.iter().map(String::as_str));
            let why = format!("{} is no registered capability{near}", quote(name));
            out.unwise("unknown-capability", format!("/agent/required_capabilities/{n}"), why);
        }
    }
}

fn model(model: &Model, io: &Value, out: &mut Warnings) {
    if model.provider == Some(Provider::Custom) && model.base_url.is_none() {
        let why = "a custom provider needs `base_url`, unless the runtime knows it by name";
        out.unready("missing-endpoint", "/agent/model/provider", why);
    }
    if model.provider != Some(Provider::Ollama)
        && model.base_url.as_ref().is_some_and(|url| is_cleartext(&url.0))
    {
        out.unwise("cleartext-secret", "/agent/model/base_url", tools::CLEARTEXT);
    }
    let has_schema = io["output_schema"].is_object();
    if model.response_format == Some(ResponseFormat::JsonSchema) && !has_schema {
        let why = "`json_schema` needs `io.output_schema`";
        out.unready("incomplete", "/agent/model/response_format", why);
    }
    for (n, fallback) in each(&model.fallbacks).enumerate() {
        if fallback.provider.parse::<Provider>().is_err() {
            let names: Vec<_> = Provider::VARIANTS.iter().map(Provider::to_string).collect();
            let near = suggestion(&fallback.provider, names.iter().map(String::as_str));
            let why = format!("{} is no standard provider{near}", quote(&fallback.provider));
            out.unwise("unknown-provider", format!("/agent/model/fallbacks/{n}/provider"), why);
        }
    }
}

fn condition(condition: &Condition, path: &str, agent: &Agent, out: &mut Warnings) {
    const INSTEAD: &str = r#"write {"lang": "cel", "expr": …}"#;
    let Condition::Structured(structured) = condition else {
        let topology = agent.orchestration.as_ref().and_then(Orchestration::topology);
        let is_fixed = matches!(topology, Some(Topology::Pipeline | Topology::Parallel));
        let decides = !(path.ends_with("/trigger") || path.ends_with("/when") && is_fixed);
        return match (decides, agent.safety_level()) {
            (false, _) => {
                let why = format!("words here are only a note; to make them count, {INSTEAD}");
                out.unwise("prose-condition", path, why);
            }
            (true, level @ (Safety::Strict | Safety::Regulated)) => {
                let why = format!("a {level} agent may not route on words; {INSTEAD}");
                out.unready("prose-condition", path, why);
            }
            (true, _) => {
                let why = format!("each runtime reads words in its own way; {INSTEAD}");
                out.unwise("prose-condition", path, why);
            }
        };
    };
    let at = || format!("{path}/expr");
    let query = structured
        .expr
        .as_ref()
        .and_then(Value::as_str)
        .filter(|_| structured.lang == Language::Jsonpath);
    match compiles(structured) {
        Err(why) => {
            out.unready("bad-expression", at(), format!("this is not {}: {why}", structured.lang));
        }
        Ok(()) if query.is_some_and(|query| query.starts_with("$[?")) => {
            let why = "`$[?…]` tests the payload's members and not the payload, so other runtimes may never match it; use cel";
            out.unwise("root-filter", at(), why);
        }
        Ok(()) if query.is_some_and(|query| !query.contains('?')) => {
            let why = "this holds whenever the field exists, even if it is false; use cel to test its value";
            out.unwise("presence-test", at(), why);
        }
        Ok(()) => {}
    }
}

/// The agents of one fleet share most of their conditions, and parsing one in CEL takes as long as
/// reading a whole definition, so the answers are remembered.
fn compiles(condition: &Structured) -> Result<(), String> {
    type Answers = HashMap<(Language, Option<Value>), Result<(), String>>;
    thread_local!(static ANSWERS: RefCell<Answers> = RefCell::default());
    ANSWERS.with_borrow_mut(|answers| {
        if answers.len() > 1000 {
            answers.clear();
        }
        let answer = answers.entry((condition.lang, condition.expr.clone()));
        answer.or_insert_with(|| condition.compile().map(drop)).clone()
    })
}

fn trigger(trigger: &Trigger, n: usize, out: &mut Warnings) {
    let at = |field| format!("/agent/events/triggers/{n}/{field}");
    let (field, given) = match trigger.r#type {
        TriggerType::Schedule => ("schedule", &trigger.schedule),
        TriggerType::Webhook => ("webhook_path", &trigger.webhook_path),
        TriggerType::Event => ("event_name", &trigger.event_name),
        _ => return,
    };
    match given {
        None => out.unready("incomplete", at("type"), format!("this trigger needs `{field}`")),
        Some(cron) if trigger.r#type == TriggerType::Schedule => {
            if let Err(why) = cron.parse::<croner::Cron>() {
                let why = format!("this is no cron expression, such as `0 9 * * 1-5`: {why}");
                out.unready("bad-cron", at(field), why);
            }
        }
        Some(_) => {}
    }
}
