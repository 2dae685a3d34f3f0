//! v5's MCP tools, under their names, arguments and reply keys, as calls of Warrant's operations.

mod base;
mod identity;
mod look;
mod navigation;
mod records;
mod stage;
mod table;
mod trust;
mod views;

use std::path::PathBuf;

use serde_json::{Value, json};
use warrant_core::model::Fields;
use warrant_core::{Error, Result, Workspace, text};

pub use self::base::Bases;
use self::table::TOOLS;
use super::document::Document;
use super::family::Family;

const PREFIX: &str = "aitp_v5_";

pub struct V5Tool {
    name: &'static str,
    pub about: &'static str,
    pub writes: bool,
    /// The family whose keys it takes.
    family: Option<&'static str>,
    /// Its arguments beyond those, in the notation of a family's keys. `*` marks a required one,
    /// and `-` one of the family's that it does not take.
    arguments: &'static str,
    run: fn(&mut Call<'_>) -> Result<Value>,
}

/// One call of a tool.
struct Call<'a> {
    workspace: &'a mut Workspace,
    /// The topics root.
    root: PathBuf,
    tool: &'static V5Tool,
    /// The arguments that are set.
    given: Document,
    /// What is to be written, all or none.
    entries: Vec<Fields>,
}

struct Argument {
    name: &'static str,
    /// Its type in JSON Schema.
    takes: &'static str,
    is_required: bool,
}

impl V5Tool {
    pub fn all() -> &'static [Self] {
        TOOLS
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        TOOLS.iter().find(|tool| Some(tool.name) == name.strip_prefix(PREFIX))
    }

    pub fn name(&self) -> String {
        format!("{PREFIX}{}", self.name)
    }

    fn arguments(&self) -> Vec<Argument> {
        let own: Vec<_> = self.arguments.split_whitespace().collect();
        let keys = self.family.and_then(Family::named).map_or("", |family| family.keys);
        let mut all: Vec<Argument> = Vec::new();
        // The id comes first, and the constant flags of a record are no arguments.
        let is_flag = |key: &&str| {
            key.starts_with("can_") || key.ends_with("=true") || key.starts_with("summary_inputs")
        };
        for word in keys
            .split_whitespace()
            .skip(1)
            .map(|key| key.trim_end_matches('*'))
            .filter(|key| !is_flag(key))
            .chain(own)
        {
            let name =
                word.trim_start_matches('-').split(['*', '[', '{', '=']).next().unwrap_or_default();
            let takes = match word.trim_end_matches('*') {
                word if word.ends_with("[]") => "array",
                word if word.ends_with("{}") => "object",
                word if word.ends_with("=false") => "boolean",
                word if word.ends_with("=0") => "integer",
                _ => all
                    .iter()
                    .find(|known| known.name == name)
                    .map_or("string", |known| known.takes),
            };
            all.retain(|known| known.name != name);
            all.extend((!word.starts_with('-')).then_some(Argument {
                name,
                takes,
                is_required: word.ends_with('*'),
            }));
        }
        all.push(Argument { name: "base", takes: "string", is_required: false });
        all
    }

    pub fn schema(&self) -> Fields {
        let arguments = self.arguments();
        let property = |argument: &Argument| match argument.takes {
            "array" => {
                (argument.name.to_owned(), json!({"type": "array", "items": {"type": "string"}}))
            }
            takes => (argument.name.to_owned(), json!({"type": takes})),
        };
        let properties: Fields = arguments.iter().map(property).collect();
        let required: Vec<_> = arguments.iter().filter(|a| a.is_required).map(|a| a.name).collect();
        object(json!({"type": "object", "properties": properties, "required": required}))
    }

    pub fn call(
        &'static self,
        workspace: &mut Workspace,
        bases: &mut Bases,
        arguments: Fields,
    ) -> Result<Value> {
        let mut given = Document { front: arguments, body: String::new() };
        given.front.retain(|_, value| !value.is_null());
        self.expect_fit(&given)?;
        let (root, imported) = bases.open(workspace, given.text("base"))?;
        given.front.shift_remove("base");
        let mut reply =
            (self.run)(&mut Call { workspace, root, tool: self, given, entries: Vec::new() })?;
        reply["ok"] = true.into();
        if let Some(account) = imported {
            reply["imported"] = base::summary(&account);
        }
        Ok(reply)
    }

    fn expect_fit(&self, given: &Document) -> Result<()> {
        let arguments = self.arguments();
        let refuse = |message: String| {
            let names: Vec<_> = arguments.iter().map(|argument| argument.name).collect();
            Err(Error::refused(message, format!("{} takes: {}", self.name(), names.join(", "))))
        };
        for (name, value) in &given.front {
            match (arguments.iter().find(|argument| argument.name == name).map(|a| a.takes), value)
            {
                (Some("array"), Value::Array(_) | Value::String(_))
                | (Some("string"), Value::String(_))
                | (Some("object"), Value::Object(_))
                | (Some("boolean"), Value::Bool(_))
                | (Some("integer"), Value::Number(_)) => {}
                (Some(takes), _) => return refuse(format!("`{name}` must be of type {takes}")),
                (None, _) => {
                    return refuse(format!("there is no argument `{}`", text::line(name, 60)));
                }
            }
        }
        match arguments.iter().find(|a| a.is_required && given.text(a.name).is_none()) {
            Some(missing) => refuse(format!("`{}` is missing or empty", missing.name)),
            None => Ok(()),
        }
    }
}

impl Call<'_> {
    /// Returns an argument, or the empty text that v5 has for one that is unset.
    fn text(&self, name: &str) -> String {
        self.given.text(name).unwrap_or_default()
    }
}

fn object(value: Value) -> Fields {
    if let Value::Object(fields) = value { fields } else { Fields::new() }
}

fn family(name: &str) -> &'static Family {
    Family::named(name).expect("the table has each family that a tool names")
}
