//! A state as the lines of a streaming handoff, and back.
//!
//! The standard's messages have no place for much of a state, so that its checksum could not be
//! checked. What is left over goes in the first message, as `x-state`.

use serde_json::{Value, json};
use warrant_document::{Document, quote};

use crate::model::Object;
use crate::{Error, Result};

pub const MEDIA_TYPE: &str = "application/x-aaif-handoff+ndjson";
const REST: &str = "x-state";
const CHUNK: usize = 50;
const IDS: [&str; 3] = ["state_id", "agent_id", "run_id"];
const ORIGIN: [&str; 2] = ["source_platform", "migration_token"];
const POSITION: [&str; 3] = ["pipeline_position", "variables", "iteration"];
/// The messages that each carry one item of a list.
const ITEMS: [(&str, &str); 3] = [
    ("memory_item", "memory_snapshot"),
    ("pending_tool", "pending_tool_calls"),
    ("subagent_ref", "subagent_states"),
];

fn take(from: &mut Value, keys: &[&str]) -> Object {
    let Some(members) = from.as_object_mut() else { return Object::new() };
    keys.iter().filter_map(|key| members.shift_remove_entry(*key)).collect()
}

/// Returns the lines for a valid state that has its token and checksum.
pub fn write(mut state: Value) -> String {
    let line = |kind: &str, members: Object| {
        let all = [("type".into(), kind.into())].into_iter().chain(members);
        format!("{}\n", all.collect::<Value>())
    };
    let object = |value: Value| value.as_object().cloned().unwrap_or_default();
    let list = |state: &mut Value, key: &str| match state[key].as_array().cloned() {
        Some(items) if !items.is_empty() => (take(state, &[key]), items).1,
        _ => Vec::new(),
    };
    let mut body = Vec::new();
    for (index, messages) in list(&mut state, "conversation").chunks(CHUNK).enumerate() {
        body.push(line("context_chunk", object(json!({"index": index, "messages": messages}))));
    }
    if POSITION.iter().all(|key| state.get(key).is_some()) {
        body.push(line("pipeline_state", take(&mut state, &POSITION)));
    }
    for (kind, key) in ITEMS {
        body.extend(list(&mut state, key).into_iter().map(|item| line(kind, object(item))));
    }
    body.push(line("handoff_complete", take(&mut state["provenance"], &["checksum"])));
    let mut first = take(&mut state, &IDS);
    first.extend(take(&mut state["provenance"], &ORIGIN));
    first.insert(REST.into(), state);
    line("handoff_init", first) + &body.concat()
}

/// A handoff that is coming in.
#[derive(Debug)]
pub struct Reader {
    state: Value,
    chunks: u64,
    is_whole: bool,
}

fn broken(why: impl std::fmt::Display) -> Error {
    Error::new(format!("the handoff {why}"), "nothing of it is kept; its source can go on")
}

fn message(line: &[u8]) -> Result<(String, Value)> {
    let mut message = Document::strict(line).map_err(|faults| {
        broken(format_args!("has a line that is not JSON: {}", faults[0].message))
    })?;
    match take(&mut message, &["type"]).remove("type") {
        Some(Value::String(kind)) if kind == "handoff_error" => {
            Err(broken(format_args!("was called off: {}", quote(&message["message"].to_string()))))
        }
        Some(Value::String(kind)) => Ok((kind, message)),
        _ => Err(broken("has a message with no `type`")),
    }
}

impl Reader {
    /// Reads the first line. Its [`Self::token`] must be verified before any other is read.
    pub fn open(line: &[u8]) -> Result<Self> {
        let (kind, mut first) = message(line)?;
        if kind != "handoff_init" {
            return Err(broken("does not start with `handoff_init`"));
        }
        let mut state = first[REST].as_object().cloned().unwrap_or_default();
        let provenance = state.get("provenance").and_then(Value::as_object);
        let mut provenance = provenance.cloned().unwrap_or_default();
        provenance.extend(take(&mut first, &ORIGIN));
        state.extend(take(&mut first, &IDS));
        state.insert("provenance".into(), provenance.into());
        Ok(Self { state: state.into(), chunks: 0, is_whole: false })
    }

    pub fn token(&self) -> &str {
        self.state["provenance"]["migration_token"].as_str().unwrap_or_default()
    }

    pub fn read(&mut self, line: &[u8]) -> Result<()> {
        let (kind, mut message) = message(line)?;
        match (&*kind, ITEMS.iter().find(|item| item.0 == kind)) {
            _ if self.is_whole => return Err(broken("goes on after its end")),
            (_, Some((_, key))) => self.add(key, [message]),
            ("context_chunk", _) if message["index"] == self.chunks => {
                self.chunks += 1;
                self.add(
                    "conversation",
                    message["messages"].as_array().cloned().unwrap_or_default(),
                );
            }
            ("context_chunk", _) => {
                return Err(broken(format_args!(
                    "lacks chunk {} of the conversation",
                    self.chunks
                )));
            }
            ("pipeline_state", _) => {
                take(&mut message, &POSITION)
                    .into_iter()
                    .for_each(|(key, value)| self.state[key] = value);
            }
            ("handoff_complete", _) => {
                self.is_whole = true;
                self.state["provenance"]["checksum"] = message["checksum"].take();
            }
            _ => return Err(broken(format_args!("has a stray message {}", quote(&kind)))),
        }
        Ok(())
    }

    fn add(&mut self, key: &str, more: impl IntoIterator<Item = Value>) {
        match &mut self.state[key] {
            Value::Array(items) => items.extend(more),
            other => *other = more.into_iter().collect(),
        }
    }

    /// Returns the state, which is yet to be validated and held against its token.
    pub fn finish(self) -> Result<Value> {
        self.is_whole.then_some(self.state).ok_or_else(|| broken("was cut off before its end"))
    }
}
