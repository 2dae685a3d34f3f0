//! A reply while it arrives.

use foldhash::HashSet;
use serde_json::{Map, Value};

use crate::chat::Part;
use crate::history::tool_name;
use crate::json::Lenient;
use crate::{Call, Echo, Fault, Route, Tool, Turn, Usage};

/// The most calls, runs of text and blocks of reasoning in a reply.
const MOST_ITEMS: usize = 4096;
/// How deep arguments may nest. A journal that holds them must be within JSON's limit of 128.
const DEEPEST: usize = 64;

pub(crate) struct Draft<'a> {
    on_text: &'a dyn Fn(&str),
    text: String,
    pub items: Vec<Item>,
    pub usage: Usage,
    pub cut: bool,
    /// Whether the provider has said that the reply is complete. Its usage may yet follow.
    pub complete: bool,
    /// Whether nothing more will follow.
    pub closed: bool,
}

/// A part of a reply. An index is the provider's own, by which later events refer to the part.
pub(crate) enum Item {
    Text { length: usize, signature: Value },
    Call(Pending),
    Kept { index: u64, block: Value },
}

#[derive(Default)]
pub(crate) struct Pending {
    pub index: u64,
    pub id: String,
    pub name: String,
    pub arguments: String,
    pub signature: Value,
    /// Whether it may be only a repeat of the call before. If no arguments come, it was.
    pub doubtful: bool,
}

impl Pending {
    pub fn new(id: &Value, name: &Value, arguments: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let mut call = Self { id: text(id), name: text(name), ..Self::default() };
        call.add(arguments);
        call
    }

    /// Adds to the arguments, which come whole or as pieces of text.
    pub fn add(&mut self, arguments: &Value) {
        match arguments {
            Value::String(piece) => self.arguments.push_str(piece),
            Value::Null => {}
            Value::Object(fields) if fields.is_empty() => {}
            whole => self.arguments = whole.to_string(),
        }
    }
}

impl<'a> Draft<'a> {
    pub fn new(on_text: &'a dyn Fn(&str)) -> Self {
        let (text, items, usage) = Default::default();
        Self { on_text, text, items, usage, cut: false, complete: false, closed: false }
    }

    pub fn text(&mut self, piece: &str) {
        self.signed_text(piece, &Value::Null);
    }

    /// Adds text. A piece that has a signature is kept apart from its neighbours.
    pub fn signed_text(&mut self, piece: &str, signature: &Value) {
        match self.items.last_mut() {
            _ if piece.is_empty() && signature.is_null() => {}
            Some(Item::Text { length, signature: Value::Null }) if signature.is_null() => {
                *length += piece.len();
            }
            _ => self.items.push(Item::Text { length: piece.len(), signature: signature.clone() }),
        }
        if !piece.is_empty() {
            self.text.push_str(piece);
            (self.on_text)(piece);
        }
    }

    pub fn calls(&mut self) -> impl DoubleEndedIterator<Item = &mut Pending> {
        self.items.iter_mut().filter_map(|item| match item {
            Item::Call(call) => Some(call),
            _ => None,
        })
    }

    /// Adds to the arguments of the latest call that has this index.
    pub fn arguments(&mut self, index: u64, piece: &Value) {
        if let Some(call) = self.calls().rfind(|call| call.index == index) {
            call.add(piece);
        }
    }

    /// Adds a whole block of reasoning.
    pub fn keep(&mut self, index: u64, block: &Value) {
        self.items.push(Item::Kept { index, block: block.clone() });
    }

    /// Returns the latest block of reasoning that has this index, or a new one that is null.
    pub fn kept(&mut self, wanted: u64) -> &mut Value {
        let is_it = |item: &Item| matches!(item, Item::Kept { index, .. } if *index == wanted);
        let at = self.items.iter().rposition(is_it).unwrap_or_else(|| {
            self.keep(wanted, &Value::Null);
            self.items.len() - 1
        });
        let Item::Kept { block, .. } = &mut self.items[at] else { unreachable!() };
        block
    }

    pub fn check_size(&self) -> Result<(), Fault> {
        match self.items.len() > MOST_ITEMS {
            true => Err(Fault::refused("the reply has too many parts")),
            false => Ok(()),
        }
    }

    pub fn finish(self, route: &Route, tools: &[Tool]) -> Result<Turn, Fault> {
        if !self.complete {
            return Err(Fault::transient(match self.items.is_empty() {
                true => "the body holds no reply",
                false => "the reply ended early",
            }));
        }
        let (mut parts, mut calls, mut taken) = (Vec::new(), Vec::new(), HashSet::default());
        let count = self.items.len();
        for (at, item) in self.items.into_iter().enumerate() {
            let (part, signature) = match item {
                Item::Kept { block, .. } => (Part::Kept(block), Value::Null),
                Item::Text { length, signature } => (Part::Text(length), signature),
                Item::Call(call) if call.doubtful && call.arguments.is_empty() => continue,
                Item::Call(Pending { id, name, arguments, signature, .. }) => {
                    let is_free = |id: &String| !id.is_empty() && taken.insert(id.clone());
                    let spares = (calls.len()..).map(|number| format!("call_{number}"));
                    let id = std::iter::once(id).chain(spares).find(is_free).unwrap_or_default();
                    let tool = tools.iter().find(|it| tool_name(route.provider, &it.name) == name);
                    let name = tool.map_or(name, |tool| tool.name.clone());
                    let arguments = parse(arguments, self.cut && at + 1 == count);
                    calls.push(Call { id, name, arguments });
                    (Part::Call, signature)
                }
            };
            parts.extend((!signature.is_null()).then_some(Part::Signature(signature)));
            parts.push(part);
        }
        let opaque = parts.iter().any(|part| matches!(part, Part::Kept(_) | Part::Signature(_)));
        let echo =
            opaque.then(|| Echo { provider: route.provider, model: route.model.clone(), parts });
        Ok(Turn { text: self.text, calls, usage: self.usage, cut: self.cut, echo })
    }
}

/// Reads a call's arguments. None at all are `{}`, unless the token limit cut them off.
fn parse(text: String, cut: bool) -> Value {
    match serde_json::from_str(&text) {
        Ok(object @ Value::Object(_)) if depth(&object) <= DEEPEST => object,
        _ if matches!(text.trim(), "" | "null") && !cut => Map::new().into(),
        _ => text.into(),
    }
}

fn depth(value: &Value) -> usize {
    let fields = value.as_object().into_iter().flat_map(Map::values);
    fields.chain(value.items()).map(|inner| depth(inner) + 1).max().unwrap_or_default()
}

/// Adds a piece to a field of text.
pub(crate) fn append(field: &mut Value, piece: &str) {
    match field {
        Value::String(text) => text.push_str(piece),
        _ => *field = piece.into(),
    }
}
