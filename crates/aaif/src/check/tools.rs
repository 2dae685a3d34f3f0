//! Warnings about tools, and about the schemas that a definition holds.

use serde_json::Value;
use warrant_document::{Schema, child, quote};

use super::{Warnings, suggestion, typed_without};
use crate::model::{Auth, AuthType, Protocol, Tool, is_cleartext, is_identifier};

pub(super) const CLEARTEXT: &str = "the secret would travel unencrypted; use https";

pub(super) fn check(agent: &Value, out: &mut Warnings) {
    const SCHEMAS: [&str; 2] = ["parameters_schema", "output_schema"];
    let values = agent["tools"].as_array().map_or(&[][..], Vec::as_slice);
    let typed = |tool: &Value| {
        // Only an endpoint with a placeholder is compared with the parameters.
        let is_template = tool["endpoint"].as_str().is_some_and(|url| url.contains('{'));
        typed_without(tool, &SCHEMAS[usize::from(is_template)..])
    };
    let tools: Vec<Tool> = values.iter().map(typed).collect();
    out.repeated(("/agent/tools", "name"), tools.iter().map(|tool| ((), Some(&tool.name))));
    for (n, (tool, value)) in tools.iter().zip(values).enumerate() {
        let at = |field: &str| format!("/agent/tools/{n}/{field}");
        endpoint(tool, &at, out);
        tool.auth.iter().for_each(|found| auth(found, tool, &at, out));
        SCHEMAS.iter().for_each(|field| schema(value.get(field), &|| at(field), out));
    }
    for field in ["input_schema", "output_schema"] {
        schema(agent["io"].get(field), &|| format!("/agent/io/{field}"), out);
    }
}

fn endpoint(tool: &Tool, at: &dyn Fn(&str) -> String, out: &mut Warnings) {
    if let Some(why) = tool.endpoint_fault() {
        match tool.endpoint {
            Some(_) => out.unready("bad-endpoint", at("endpoint"), why),
            None => out.unready("missing-endpoint", at("protocol"), why),
        }
    } else if let Some(place) =
        tool.stray_placeholder().filter(|_| tool.protocol() == Protocol::Http)
    {
        let near = suggestion(place, tool.parameters().map(|(name, _)| name.as_str()));
        out.unready(
            "bad-endpoint",
            at("endpoint"),
            format!("the tool has no parameter {}{near}", quote(place)),
        );
    }
}

fn auth(auth: &Auth, tool: &Tool, at: &dyn Fn(&str) -> String, out: &mut Warnings) {
    let has_secret = auth.env_var.is_some() || auth.vault_ref.is_some();
    if auth.env_var.as_deref().is_some_and(|name| !is_identifier(name)) {
        let why = "this must be a variable's bare name, such as SHOP_TOKEN, and never its value";
        out.unready("bad-variable", at("auth/env_var"), why);
    }
    match auth.r#type {
        None | Some(AuthType::None) if has_secret => {
            let why = "with no `type`, such as `bearer`, the secret is never sent";
            return out.unwise("incomplete", at("auth"), why);
        }
        None | Some(AuthType::None) => return,
        Some(kind) if !has_secret => {
            out.unready("incomplete", at("auth"), format!("{kind} needs `env_var` or `vault_ref`"));
        }
        Some(AuthType::Oauth2) if auth.token_url.is_none() => {
            out.unready("incomplete", at("auth"), "oauth2 needs `token_url`");
        }
        Some(_) => {}
    }
    if tool.has_open_host() {
        let why = "the model would choose the host that gets the secret; write the domain out";
        out.unready("open-host", at("endpoint"), why);
    } else if tool.url().is_some_and(is_cleartext) {
        out.unwise("cleartext-secret", at("endpoint"), CLEARTEXT);
    }
}

fn schema(schema: Option<&Value>, at: &dyn Fn() -> String, out: &mut Warnings) {
    let Some(schema) = schema else { return };
    if let Some((place, why)) = Schema::fault(schema) {
        out.unready("bad-schema", at() + &place, format!("this is no JSON Schema: {why}"));
    }
    if let Some(place) = remote_reference(schema) {
        let why = "a schema from elsewhere is never fetched, so any value passes here";
        out.unwise("remote-ref", at() + &place, why);
    }
}

fn remote_reference(schema: &Value) -> Option<String> {
    match schema {
        Value::Object(members) => members.iter().find_map(|(key, member)| match member {
            Value::String(target) if key == "$ref" && !target.starts_with('#') => {
                Some("/$ref".into())
            }
            _ => remote_reference(member).map(|below| child("", key) + &below),
        }),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .find_map(|(n, item)| Some(format!("/{n}{}", remote_reference(item)?))),
        _ => None,
    }
}
