//! Judging a document. An error means that it breaks its schema, and nothing else does.
//! What is valid but cannot run, or is unwise, is a warning.

mod agent;
mod secrets;
mod tools;
mod topology;

use std::collections::HashSet;
use std::hash::Hash;

use serde::de::DeserializeOwned;
use serde::de::value::MapDeserializer;
use serde_json::Value;
use warrant_document::{Finding, quote};

use crate::document::typed;
use crate::integrity::{self, Checksum};
use crate::model::{Report, RunStatus, State};
use crate::{Kind, registry};

/// Returns what makes a document invalid.
pub fn errors(kind: Kind, value: &Value) -> Vec<Finding> {
    let mut findings = against_schema(kind, value);
    findings.retain(Finding::is_error);
    findings
}

/// Returns every error and warning. Most warnings need a document that has no errors.
pub fn check(kind: Kind, value: &Value) -> Vec<Finding> {
    let mut out = Warnings(against_schema(kind, value));
    if !out.0.iter().any(Finding::is_error) {
        match kind {
            Kind::Agent => agent::check(value, &mut out),
            Kind::AgentState => state(&typed(value), value, &mut out),
            Kind::ConformanceReport => report(&typed(value), &mut out),
            Kind::PlatformManifest => {}
        }
    }
    secrets::check(value, &mut out);
    out.0
}

fn against_schema(kind: Kind, value: &Value) -> Vec<Finding> {
    const PROVIDER: &str = "/agent/model/provider";
    let mut findings = kind.schema().check(value);
    for finding in findings.iter_mut().filter(|finding| finding.path == PROVIDER) {
        let Some(name) = value.pointer(PROVIDER).and_then(Value::as_str) else { continue };
        let custom = r#"write "provider": "custom", with a "provider_id" and a "base_url""#;
        finding.message = match registry::PROVISIONAL.contains(&name) {
            true => format!("`{name}` is not a standard provider yet; {custom}"),
            false => format!("{}. For any other, {custom}", finding.message),
        };
    }
    for finding in findings.iter_mut().filter(|finding| finding.path == "/@context") {
        finding.message = "JSON-LD is for output only; use the JSON that it was made from".into();
    }
    findings
}

/// Returns a valid object as its type, without some members that would be costly to copy. They are
/// `None` there, so a rule that needs one reads it from the value.
fn typed_without<T: DeserializeOwned>(object: &Value, unread: &[&str]) -> T {
    let members = object.as_object().into_iter().flatten().map(|(key, member)| (&**key, member));
    let read = members.filter(|(key, _)| !unread.contains(key));
    T::deserialize(MapDeserializer::new(read)).expect("it is valid")
}

struct Warnings(Vec<Finding>);

impl Warnings {
    /// Reports what stops it from running as written.
    fn unready(&mut self, code: &'static str, path: impl Into<String>, why: impl Into<String>) {
        self.0.push(Finding::warning(code, "readiness", path, why));
    }

    /// Reports what runs, but likely not as its author wants.
    fn unwise(&mut self, code: &'static str, path: impl Into<String>, why: impl Into<String>) {
        self.0.push(Finding::warning(code, "advice", path, why));
    }

    /// Reports each item of a list whose name an earlier one has, in the same group.
    fn repeated<'a, G: Eq + Hash>(
        &mut self,
        (list, field): (&str, &str),
        names: impl Iterator<Item = (G, Option<&'a String>)>,
    ) {
        let mut seen = HashSet::new();
        for (n, (group, name)) in names.enumerate() {
            if let Some(name) = name.filter(|&name| !seen.insert((group, name))) {
                let why = format!("an earlier item has the {field} {}; rename one", quote(name));
                self.unready("duplicate-name", format!("{list}/{n}/{field}"), why);
            }
        }
    }
}

/// Returns "; did you mean `x`?" or nothing.
fn suggestion<'a>(given: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    let near = warrant_document::closest(given, choices.into_iter().take(200));
    near.map(|near| format!("; did you mean {}?", quote(near))).unwrap_or_default()
}

fn state(state: &State, value: &Value, out: &mut Warnings) {
    if !matches!(integrity::checksum_of(value), Ok(Checksum::Matches | Checksum::Absent)) {
        let why = "the checksum is not that of this state, so no runtime may restore it";
        out.unready("bad-checksum", "/provenance/checksum", why);
    }
    let lacks = match state.status {
        RunStatus::AwaitingApproval if state.approval_request.is_none() => "approval_request",
        RunStatus::AwaitingToolResult if state.pending_tool_calls.is_none() => "pending_tool_calls",
        RunStatus::Failed if state.error.is_none() => "error",
        _ => "",
    };
    if !lacks.is_empty() {
        out.unready(
            "incomplete",
            "/status",
            format!("a state that is {} needs `{lacks}`", state.status),
        );
    }
    if state.error.as_ref().is_some_and(|error| error.stack_trace.is_some()) {
        let why = "a stack trace shows a platform's insides; remove it before the state leaves";
        out.unwise("stack-trace", "/error/stack_trace", why);
    }
}

fn report(report: &Report, out: &mut Warnings) {
    for (n, claim) in report.claims.iter().enumerate() {
        let (passed, total) = (claim.test_suite.passed.get(), claim.test_suite.total.get());
        if passed != total || total == 0 {
            let why = format!("{passed} of {total} tests do not show the level {}", claim.level);
            out.unwise("unproven-claim", format!("/claims/{n}/test_suite/passed"), why);
        }
    }
}
