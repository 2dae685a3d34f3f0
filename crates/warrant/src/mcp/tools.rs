//! The tools: each is an operation, a flat schema from its request type, and a bounded reply.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use strum::VariantNames;
use warrant_core::ops::{
    Act, Action, Brief, Describe, Drift, Handle, Inspect, Lens, List, ListFeedback, Log, Next,
    Plan, Remedy, ReportIntent, Search, Show, ShowPolicy, Signal, Tree, Verify, Why, Write,
};
use warrant_core::{Error, Result, Workspace};

use crate::render::{NOTHING_READY, Render};

/// Every host passes a reply of this size on whole.
const REPLY_BYTES: usize = 8000;
/// The most records in one list, so that it fits a reply.
const PAGE: usize = 30;

pub type Arguments = serde_json::Map<String, Value>;

pub struct Entry {
    pub name: &'static str,
    pub writes: bool,
    /// Returns the description and the schema of the arguments.
    pub schema: fn() -> (String, Arguments),
    call: fn(&mut Workspace, Arguments) -> Result<String>,
}

impl Entry {
    /// Returns its reply, which starts with how old it is if the database is away.
    pub fn answer(&self, workspace: &mut Workspace, arguments: Arguments) -> Result<String> {
        let reply = (self.call)(workspace, arguments)?;
        let stale = workspace.staleness().filter(|_| !matches!(self.name, "brief" | "describe"));
        Ok(stale.map(|notice| format!("{notice}\n{reply}")).unwrap_or(reply))
    }
}

pub const ALL: &[Entry] = &[
    Entry {
        name: "brief",
        writes: false,
        schema: schema::<Brief>,
        call: |w, a| Ok(reply(&w.run(parse::<Brief>(a)?)?)),
    },
    Entry { name: "next", writes: false, schema: schema::<Next>, call: next },
    Entry { name: "search", writes: false, schema: schema::<Search>, call: search },
    Entry { name: "show", writes: false, schema: schema::<Look>, call: show },
    Entry { name: "list", writes: false, schema: schema::<List>, call: list },
    Entry {
        name: "describe",
        writes: false,
        schema: schema::<Describe>,
        call: |_, a| Ok(reply(&parse::<Describe>(a)?.answer()?)),
    },
    Entry { name: "record", writes: true, schema: schema::<Write>, call: record },
    Entry { name: "act", writes: true, schema: schema::<Step>, call: act },
    Entry {
        name: "plan",
        writes: true,
        schema: schema::<Plan>,
        call: |w, a| Ok(reply(&w.run(parse::<Plan>(a)?)?)),
    },
    Entry {
        name: "verify",
        writes: false,
        schema: schema::<Verify>,
        call: |w, a| Ok(reply(&w.run(parse::<Verify>(a)?)?)),
    },
];

/// Change the state of a job, an intent or another record, or answer a drift warning on it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Step {
    /// The record.
    id: String,
    /// take, renew, release: a job's lease. done, pause, reopen, drop: a job or intent. retract:
    /// withdraw a claim as false, or take back another record. The rest answer drift.
    #[schemars(extend("enum" = actions()))]
    action: String,
    /// The outcome or the reason. Needed to drop, retract, acknowledge or revise.
    why: Option<String>,
    /// How long to hold the job, such as 30m. Default 2h.
    ttl: Option<String>,
    /// Only this drift signal.
    #[schemars(with = "Option<String>")]
    signal: Option<Signal>,
    /// For `revise_intent`: the intent's fields to change.
    fields: Option<Arguments>,
}

fn actions() -> Vec<&'static str> {
    [Action::VARIANTS, Remedy::VARIANTS].concat()
}

fn act(workspace: &mut Workspace, arguments: Arguments) -> Result<String> {
    let Step { id, action, why, ttl, signal, fields } = parse(arguments)?;
    match (action.parse(), action.parse()) {
        (Ok(action), _) if fields.is_none() => {
            Ok(reply(&workspace.run(Act { id, action, why, ttl, kind: None })?))
        }
        (Ok(_), _) => Err(Error::refused(
            "`fields` belongs to `revise_intent`",
            "revise a record with `record`",
        )),
        (_, Ok(remedy)) => Ok(reply(&workspace.run(Handle {
            id,
            remedy,
            signal,
            why,
            fields: fields.unwrap_or_default(),
        })?)),
        _ => Err(Error::refused(
            "there is no such action",
            format!("use one of: {}", actions().join(", ")),
        )),
    }
}

/// One record in full, the reasons for its standing, its history, drift, open feedback, an intent's
/// tree or report, or a map or audit of a claim.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Look {
    /// The record. For log, drift, feedback, tree, policy, recording and recovery it may be left out.
    id: Option<String>,
    /// Default: record. preflight says what a claim lacks, and contract drafts one.
    #[schemars(extend("enum" = views()))]
    view: Option<String>,
    /// For preflight: the standing or confidence to aim for.
    state: Option<String>,
    /// Where to go on from, if a reply was cut.
    offset: Option<usize>,
}

fn views() -> Vec<&'static str> {
    [&["record", "why", "log", "drift", "feedback", "tree", "report", "policy"], Lens::VARIANTS]
        .concat()
}

fn show(workspace: &mut Workspace, arguments: Arguments) -> Result<String> {
    let Look { id, view, state, offset } = parse(arguments)?;
    let named =
        || id.clone().ok_or_else(|| Error::refused("`id` is missing", "name the record to show"));
    let whole = match view.as_deref().unwrap_or("record") {
        "record" => workspace.run(Show { id: named()? })?.plain(),
        "why" => workspace.run(Why { id: named()? })?.plain(),
        "log" => workspace
            .run(Log { limit: Some(if id.is_some() { 200 } else { 20 }), id, own: false })?
            .plain(),
        "drift" => workspace.run(Drift { under: id, all: false })?.plain(),
        "feedback" => workspace.run(ListFeedback { under: id })?.plain(),
        "tree" => workspace.run(Tree { top: id, all: false })?.plain(),
        "report" => workspace.run(ReportIntent { id: named()? })?.plain(),
        "policy" => workspace.run(ShowPolicy)?.plain(),
        other => {
            let unknown = |_| {
                Error::refused(
                    "there is no such view",
                    format!("use one of: {}", views().join(", ")),
                )
            };
            workspace.run(Inspect { lens: other.parse().map_err(unknown)?, id, state })?.plain()
        }
    };
    let from = whole.floor_char_boundary(offset.unwrap_or(0));
    // A part may start inside quoted text, which must not look like the start of a line.
    let lead = if from == 0 || whole[..from].ends_with('\n') { "" } else { "│ …" };
    Ok(format!(
        "{lead}{}",
        bounded(&whole[from..], |kept| format!("call again with offset {}", from + kept))
    ))
}

fn next(workspace: &mut Workspace, arguments: Arguments) -> Result<String> {
    let request: Next = parse(arguments)?;
    let page =
        workspace.run(Next { limit: request.limit.map(|limit| limit.min(PAGE)), ..request })?;
    Ok(if page.records.is_empty() { NOTHING_READY.into() } else { reply(&page) })
}

fn search(workspace: &mut Workspace, arguments: Arguments) -> Result<String> {
    let request: Search = parse(arguments)?;
    Ok(reply(
        &workspace.run(Search { limit: request.limit.map(|limit| limit.min(PAGE)), ..request })?,
    ))
}

fn list(workspace: &mut Workspace, arguments: Arguments) -> Result<String> {
    let request: List = parse(arguments)?;
    let offset = request.offset.unwrap_or(0);
    let mut page =
        workspace.run(List { limit: Some(request.limit.unwrap_or(PAGE).min(PAGE)), ..request })?;
    while page.plain().len() > REPLY_BYTES - 100 && page.records.pop().is_some() {
        page.omitted += 1;
    }
    Ok(match (page.records.len(), page.omitted) {
        (0, 0) => "There are none.".into(),
        (_, 0) => page.plain(),
        (given, _) => {
            format!("{}: call again with offset {}", page.plain().trim_end(), offset + given)
        }
    })
}

fn record(workspace: &mut Workspace, arguments: Arguments) -> Result<String> {
    let written = workspace.run(parse::<Write>(arguments)?)?;
    Ok(bounded(&written.plain(), |_| {
        format!("all {} records were written; list or search finds the rest", written.records.len())
    }))
}

fn parse<T: DeserializeOwned>(arguments: Arguments) -> Result<T> {
    serde_json::from_value(arguments.into()).map_err(|error| {
        Error::refused(format!("bad arguments: {error}"), "follow the tool's schema")
    })
}

fn reply(reply: &impl Render) -> String {
    bounded(&reply.plain(), |_| "ask for less".into())
}

/// Cuts a reply short, at a line's end if one is near, and says what was left out.
fn bounded(whole: &str, advice: impl FnOnce(usize) -> String) -> String {
    if whole.len() <= REPLY_BYTES {
        return whole.trim_end().to_owned();
    }
    let most = whole.floor_char_boundary(REPLY_BYTES - 150);
    let kept = whole[..most]
        .rfind('\n')
        .map(|end| end + 1)
        .filter(|end| most - end < 1000)
        .unwrap_or(most);
    format!(
        "{}\n[{} more bytes: {}]",
        whole[..kept].trim_end_matches('\n'),
        whole.len() - kept,
        advice(kept)
    )
}

/// Returns a request's description and a schema that every host takes: no references, no unions,
/// and nothing that some of them strip.
fn schema<T: JsonSchema>() -> (String, Arguments) {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let mut root = settings.into_generator().into_root_schema_for::<T>().to_value();
    let one_line = |text: &Value| text.as_str().unwrap_or_default().replace('\n', " ");
    for property in root["properties"].as_object_mut().into_iter().flat_map(Arguments::values_mut) {
        let Some(property) = property.as_object_mut() else { continue };
        property.retain(|key, _| matches!(key.as_str(), "description" | "type" | "enum" | "items"));
        property["description"] = one_line(&property["description"]).into();
        if let Value::Array(types) = &property["type"] {
            property["type"] = types[0].clone();
        }
        property
            .get_mut("enum")
            .and_then(Value::as_array_mut)
            .into_iter()
            .for_each(|all| all.retain(|one| !one.is_null()));
    }
    let description = one_line(&root["description"]);
    let mut schema = root.as_object().cloned().unwrap_or_default();
    schema.retain(|key, _| matches!(key.as_str(), "type" | "properties" | "required"));
    (description, schema)
}
