//! The ledger's tools for an agent that Warrant runs.
//!
//! Its definition is untrusted, and `work` runs checks, so these only add records and never one that
//! holds a command. None can add or change a criterion.

use serde_json::{Value, json};
use warrant_core::model::{Fields, Id, Kind, Record};
use warrant_core::ops::{Brief, Briefing, Search, Show, Write};
use warrant_core::{Error, Result, Workspace, text};
use warrant_runtime::LedgerTool;

use crate::judge::{run_checks, said};

/// A run works on `job ID` or `intent ID`.
pub(crate) fn assignment(kind: Kind, id: &Id) -> String {
    format!("{kind} {id}")
}

pub(crate) fn offered(work: &str) -> Vec<LedgerTool> {
    let tool = |name, writes, description, required: &[&str], properties: Value| {
        let schema = json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
        LedgerTool { name, description, schema, writes }
    };
    let (text, texts) =
        (json!({"type": "string"}), json!({"type": "array", "items": {"type": "string"}}));
    let mut all = vec![
        tool(
            "ledger_search",
            false,
            "Finds records of the project by their words.",
            &["text"],
            json!({"text": text}),
        ),
        tool(
            "ledger_show",
            false,
            "Returns one record, or with `brief` the state of its line of work.",
            &["id"],
            json!({"id": text, "brief": {"type": "boolean"}}),
        ),
        tool(
            "ledger_note",
            true,
            "Records what whoever comes next should know, such as an approach that failed.",
            &["text"],
            json!({"text": text, "failure": {"type": "boolean"}}),
        ),
        tool(
            "ledger_feedback",
            true,
            "Tells the human that the goal or a criterion seems wrong. `basis` has the ids of records that show it.",
            &["text"],
            json!({"text": text, "proposal": text, "basis": texts}),
        ),
    ];
    if work.starts_with("job ") {
        let stance = json!({"type": "string", "enum": ["supports", "contradicts"]});
        all.push(tool(
            "ledger_evidence",
            true,
            "Records a finding for or against a claim.",
            &["claim", "stance", "text"],
            json!({"claim": text, "stance": stance, "text": text, "files": texts}),
        ));
        all.push(tool(
            "ledger_check",
            false,
            "Tests your work, once you have done it.",
            &[],
            json!({}),
        ));
    } else {
        let properties =
            json!({"title": text, "detail": text, "meets": text, "skills": texts, "after": texts});
        let job = json!({"type": "object", "properties": properties, "required": ["title"], "additionalProperties": false});
        let about = "Adds jobs. `meets` is the id of a criterion. `after` has the titles of earlier jobs of this call, or ids.";
        all.push(tool(
            "ledger_add_jobs",
            true,
            about,
            &["jobs"],
            json!({"jobs": {"type": "array", "items": job, "minItems": 1, "maxItems": 50}}),
        ));
    }
    all
}

/// The runtime has checked the arguments against the tool's schema, which admits no other field.
pub(crate) fn call(
    workspace: &mut Workspace,
    render: fn(&Briefing) -> String,
    work: &str,
    tool: &str,
    arguments: &Value,
) -> Result<String> {
    let subject =
        workspace.record(work.rsplit(' ').next().unwrap_or(work), &[Kind::Job, Kind::Intent])?;
    let intent = match &subject.record {
        Record::Job(job) => &job.intent,
        _ => &subject.id,
    };
    let given = |field: &str| arguments[field].as_str().unwrap_or_default().to_owned();
    let records = match tool {
        "ledger_check" => {
            let checks = run_checks(workspace, &subject.id, &[])?;
            return Ok(if checks.is_empty() {
                "It has no check.".into()
            } else {
                checks.iter().map(said).collect::<Vec<_>>().join("\n")
            });
        }
        "ledger_search" => {
            let search =
                serde_json::from_value::<Search>(json!({"text": given("text"), "limit": 10}));
            return Ok(json!(workspace.run(
                search.map_err(|error| Error::refused(error.to_string(), "give `text`"))?
            )?)
            .to_string());
        }
        "ledger_show" if arguments["brief"] == true => {
            return Ok(render(&workspace.run(Brief { id: Some(given("id")) })?));
        }
        "ledger_show" => {
            return Ok(text::clip(
                &json!(workspace.run(Show { id: given("id") })?).to_string(),
                16_000,
            )
            .into());
        }
        "ledger_note" => vec![entry(arguments, &json!({"kind": "note", "about": subject.id}))],
        "ledger_evidence" => vec![entry(arguments, &json!({"kind": "evidence"}))],
        "ledger_feedback" => vec![entry(
            arguments,
            &json!({"kind": "feedback", "intent": intent, "source": "self_reflection"}),
        )],
        _ => jobs(arguments["jobs"].as_array().map_or(&[], Vec::as_slice), intent),
    };
    (workspace.caller.confined, workspace.caller.is_agent) = (true, true);
    let written = workspace.run(Write { records })?;
    Ok(format!(
        "Recorded as {}.",
        written.records.iter().map(|receipt| receipt.id.as_str()).collect::<Vec<_>>().join(", ")
    ))
}

pub(crate) fn entry(given: &Value, fixed: &Value) -> Fields {
    let members = [given, fixed].into_iter().filter_map(Value::as_object).flatten();
    members
        .filter(|(_, value)| *value != "")
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

fn jobs(given: &[Value], intent: &Id) -> Vec<Fields> {
    let job = |(n, job): (usize, &Value)| {
        let earlier = |name: &Value| {
            given[..n]
                .iter()
                .position(|other| other["title"] == *name)
                .map_or(name.clone(), |at| format!("@{at}").into())
        };
        let after: Vec<_> = job["after"].as_array().into_iter().flatten().map(earlier).collect();
        entry(job, &json!({"kind": "job", "intent": intent, "as": n.to_string(), "after": after}))
    };
    given.iter().enumerate().map(job).collect()
}
