//! A conversation made acceptable to one model, whichever models it was made with.

use std::borrow::Cow;
use std::sync::LazyLock;

use foldhash::{HashSet, HashSetExt};
use serde_json::{Map, Value};

use crate::chat::Part;
use crate::{Message, Provider, Route, Turn};

/// It stands for text that a provider requires, where there is none.
pub(crate) const BLANK: &str = "(empty)";

static NO_ARGUMENTS: LazyLock<Value> = LazyLock::new(|| Map::new().into());

pub(crate) enum Entry<'a> {
    User(&'a str),
    /// It has text or a call.
    Assistant(Vec<Piece<'a>>),
    Result {
        id: Cow<'a, str>,
        name: Cow<'a, str>,
        text: &'a str,
    },
}

pub(crate) enum Piece<'a> {
    Kept(&'a Value),
    Text {
        text: &'a str,
        signature: Option<&'a Value>,
    },
    /// Its arguments are an object, and its id is unique in the conversation.
    Call {
        id: Cow<'a, str>,
        name: Cow<'a, str>,
        arguments: &'a Value,
        signature: Option<&'a Value>,
    },
}

/// Returns the conversation for a route. It starts with the user, and has no blank message.
pub(crate) fn history<'a>(route: &Route, messages: &'a [Message]) -> Vec<Entry<'a>> {
    let or_blank = |text: &'a str| if text.trim_start().is_empty() { BLANK } else { text };
    let mut entries = Vec::with_capacity(messages.len() + 1);
    if !matches!(messages.first(), Some(Message::User(_))) {
        entries.push(Entry::User(BLANK));
    }
    let mut taken = HashSet::with_capacity(messages.len());
    let mut spares = (0..).map(|number| Cow::from(format!("w{number:08}")));
    // The ids that were replaced in the latest turn.
    let mut replaced: Vec<(&str, Cow<str>)> = Vec::new();
    for message in messages {
        match message {
            Message::User(text) => entries.push(Entry::User(or_blank(text))),
            Message::Assistant(turn) if turn.calls.is_empty() && turn.text.trim().is_empty() => {}
            Message::Assistant(turn) => {
                replaced.clear();
                entries.push(Entry::Assistant(pieces(route, turn, |id| {
                    if takes_id(route.provider, id) && taken.insert(Cow::from(id)) {
                        return id.into();
                    }
                    let spare = spares.find(|id| taken.insert(id.clone())).unwrap_or_default();
                    replaced.push((id, spare.clone()));
                    spare
                })));
            }
            Message::Tool { call, name, text } => {
                let spare = replaced.iter().find(|pair| pair.0 == call);
                let id = spare.map_or(call.into(), |pair| pair.1.clone());
                let name = tool_name(route.provider, name);
                entries.push(Entry::Result { id, name, text: or_blank(text) });
            }
        }
    }
    entries
}

/// Returns a turn in its order. Text or calls that were edited since still come out whole.
fn pieces<'a>(
    route: &Route,
    turn: &'a Turn,
    mut id: impl FnMut(&'a str) -> Cow<'a, str>,
) -> Vec<Piece<'a>> {
    let own =
        turn.echo.as_ref().filter(|it| it.provider == route.provider && it.model == route.model);
    let parts = own.map_or(&[][..], |echo| &echo.parts);
    let last_text = parts.iter().rposition(|part| matches!(part, Part::Text(1..)));
    let mut piece = |call: &'a crate::Call, signature| Piece::Call {
        id: id(&call.id),
        name: tool_name(route.provider, &call.name),
        arguments: if call.arguments.is_object() { &call.arguments } else { &NO_ARGUMENTS },
        signature,
    };
    let (mut rest, mut calls, mut signature) = (turn.text.as_str(), turn.calls.iter(), None);
    let mut pieces = Vec::with_capacity(parts.len().max(turn.calls.len() + 1));
    for (at, part) in parts.iter().enumerate() {
        match part {
            Part::Kept(block) => pieces.push(Piece::Kept(block)),
            Part::Signature(value) => signature = Some(value),
            Part::Call => {
                let signature = signature.take();
                pieces.extend(calls.next().map(|call| piece(call, signature)));
            }
            Part::Text(length) => {
                let split = rest.split_at_checked(*length).filter(|_| Some(at) != last_text);
                let (text, after) = split.unwrap_or((rest, ""));
                pieces.push(Piece::Text { text, signature: signature.take() });
                rest = after;
            }
        }
    }
    pieces.extend((!rest.is_empty()).then_some(Piece::Text { text: rest, signature: None }));
    pieces.extend(calls.map(|call| piece(call, None)));
    pieces
}

fn takes_id(provider: Provider, id: &str) -> bool {
    let fits = |lengths: std::ops::RangeInclusive<usize>, marks: &[u8]| {
        lengths.contains(&id.len())
            && id.bytes().all(|b| b.is_ascii_alphanumeric() || marks.contains(&b))
    };
    match provider {
        Provider::Mistral => fits(9..=9, b""),
        Provider::Openai | Provider::AzureOpenai => (1..=40).contains(&id.len()),
        Provider::Anthropic | Provider::VertexAi | Provider::Bedrock => fits(1..=64, b"_-"),
        // Some gateways and models read meaning into an id.
        _ => !id.is_empty(),
    }
}

/// Returns a name that the provider takes. One that had to change ends in a hash of the original.
pub(crate) fn tool_name(provider: Provider, name: &str) -> Cow<'_, str> {
    let takes = |b: u8| {
        b.is_ascii_alphanumeric() || b == b'_' || (b == b'-' && provider != Provider::Cohere)
    };
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    if starts_well && name.len() <= 64 && name.bytes().all(takes) {
        return name.into();
    }
    let hash = name.bytes().fold(0_u32, |hash, b| hash.wrapping_mul(257).wrapping_add(b.into()));
    let stem: String =
        name.bytes().take(54).map(|b| if takes(b) { b.into() } else { '_' }).collect();
    format!("{}{stem}_{hash:08x}", if starts_well { "" } else { "_" }).into()
}
