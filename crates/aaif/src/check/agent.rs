//! Warnings about a definition's model, conditions, triggers and evaluation.

use std::sync::LazyLock;

use serde_json::Value;
use strum::VariantArray;
use warrant_document::quote;

use super::{Warnings, suggestion, tools, topology};
use crate::model::{
    Agent, Condition, Definition, Language, MetricName, Model, Provider, ResponseFormat, Safety,
    Status, Topology, Trigger, TriggerType, each,
};
use crate::registry::CAPABILITIES;
use crate::{Kind, model::Orchestration};

pub(super) fn check(definition: &Definition, out: &mut Warnings) {
    let agent = &definition.agent;
    if definition.status == Some(Status::Deprecated) {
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
    agent.model.iter().for_each(|found| model(found, agent, out));
    tools::check(agent, out);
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

fn model(model: &Model, agent: &Agent, out: &mut Warnings) {
    if model.provider == Some(Provider::Custom) && model.base_url.is_none() {
        let why = "a custom provider needs `base_url`, unless the runtime knows it by name";
        out.unready("missing-endpoint", "/agent/model/provider", why);
    }
    let has_schema = agent.io.as_ref().is_some_and(|io| io.output_schema.is_some());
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
    let has_test =
        structured.expr.as_ref().and_then(Value::as_str).is_some_and(|e| e.contains('?'));
    match structured.compile() {
        Err(why) => {
            out.unready("bad-expression", at(), format!("this is not {}: {why}", structured.lang));
        }
        Ok(compiled) if compiled.filters_root() => {
            let why = "`$[?…]` tests the payload's members and not the payload, so other runtimes may never match it; use cel";
            out.unwise("root-filter", at(), why);
        }
        Ok(_) if structured.lang == Language::Jsonpath && !has_test => {
            let why = "this holds whenever the field exists, even if it is false; use cel to test its value";
            out.unwise("presence-test", at(), why);
        }
        Ok(_) => {}
    }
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
