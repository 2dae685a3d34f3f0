//! The fields of each kind of record, for whoever is about to write one.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::Result;
use crate::model::parse_kind;
use crate::model::{Field, Form, Kind, Mode};

/// The fields that `record` takes for a kind of record. Without a kind, the kinds.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Describe {
    /// A kind of record, such as claim.
    pub kind: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct KindDoc {
    pub kind: Kind,
    pub doc: &'static str,
    /// Empty unless this kind was asked for.
    pub fields: Vec<FieldDoc>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct FieldDoc {
    pub name: &'static str,
    /// `required`, `optional`, either with `fixed`, or `set by Warrant`.
    pub mode: &'static str,
    pub takes: String,
    pub doc: &'static str,
}

impl Describe {
    /// Answers. It needs no workspace.
    pub fn answer(&self) -> Result<Vec<KindDoc>> {
        let asked = self.kind.as_deref().map(parse_kind).transpose()?;
        let kinds = Kind::VARIANTS.iter().filter(|&&kind| asked.is_none_or(|asked| asked == kind));
        let fields =
            |kind: Kind| kind.fields().iter().filter(|_| asked.is_some()).map(Into::into).collect();
        Ok(kinds.map(|&kind| KindDoc { kind, doc: kind.doc(), fields: fields(kind) }).collect())
    }
}

impl FieldDoc {
    pub fn sentence(&self) -> String {
        format!("{} It takes {}.", self.doc, self.takes)
    }
}

impl From<&Field> for FieldDoc {
    fn from(field: &Field) -> Self {
        let of = |kinds: &[Kind]| match kinds {
            [] => "any record".to_owned(),
            kinds => kinds.iter().map(Kind::to_string).collect::<Vec<_>>().join(" or "),
        };
        let takes = match field.form {
            Form::Text => "text".into(),
            Form::Texts => "a list of texts".into(),
            Form::Choice(choices) => format!("one of {}", choices.join(", ")),
            Form::Choices(choices) => format!("a list from {}", choices.join(", ")),
            Form::Fraction => "a number from 0 to 1".into(),
            Form::Flag => "true or false".into(),
            Form::Seconds => "seconds, or a time such as 5m".into(),
            Form::Command => "a command".into(),
            Form::Condition => "a CEL expression".into(),
            Form::Link(_, kinds) => format!("an id ({})", of(kinds)),
            Form::Links(_, kinds) => format!("a list of ids ({})", of(kinds)),
            Form::Paths | Form::Pins => "a list of paths".into(),
            Form::Sources => "a list of paths or URLs".into(),
            Form::Values => "a JSON object".into(),
            Form::Data => "data".into(),
        };
        let mode = match field.mode {
            Mode::Required => "required",
            Mode::Optional => "optional",
            Mode::Fixed => "required, fixed",
            Mode::Once => "optional, fixed",
            Mode::Kept => "set by Warrant",
        };
        Self { name: field.name, mode, takes, doc: field.doc }
    }
}
