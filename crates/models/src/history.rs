//! A conversation made acceptable to one model, whichever models it was made with.

use std::borrow::Cow;

use foldhash::{HashSet, HashSetExt};
use genai::chat::{ChatMessage, ChatRole, ContentPart, MessageContent, ToolCall, ToolResponse};
use serde_json::json;

use crate::chat::Part;
use crate::wire::Wire;
use crate::{Message, Provider, Request, Route};

/// It stands for text that a provider requires, where there is none.
const BLANK: &str = "(empty)";

/// For a tool with one of these names, genai turns on the provider's own tool instead.
const BUILT_IN: [&str; 5] =
    ["web_search", "googleSearch", "googleSearchRetrieval", "codeExecution", "urlContext"];

/// Returns the conversation for a route. It starts with the user, and has no blank message.
pub(crate) fn history(
    route: &Route,
    system: Option<ChatMessage>,
    request: &Request,
) -> Vec<ChatMessage> {
    let (provider, wire, messages) = (route.provider, Wire::of(route), request.messages);
    // These take results as the user's, and the roles must alternate.
    let alternates = matches!(wire, Wire::Anthropic | Wire::Bedrock);
    // Bedrock rejects calls and results where no tool is on offer.
    let as_text = wire == Wire::Bedrock && request.tools.is_empty();
    let or_blank =
        |text: &str| String::from(if text.trim_start().is_empty() { BLANK } else { text });
    let mut out = Vec::with_capacity(messages.len() + 2);
    out.extend(system);
    let mut push = |role: ChatRole, parts: Vec<ContentPart>| {
        match out.last_mut() {
            Some(last) if alternates && last.role == role => return last.content.extend(parts),
            Some(ChatMessage { role: ChatRole::Tool, .. })
                if provider == Provider::Mistral && role == ChatRole::User =>
            {
                out.push(ChatMessage::assistant(BLANK));
            }
            _ => {}
        }
        out.push(ChatMessage { role, content: MessageContent::from_parts(parts), options: None });
    };
    if !matches!(messages.first(), Some(Message::User(_))) {
        push(ChatRole::User, vec![BLANK.into()]);
    }
    let mut taken = HashSet::with_capacity(messages.len());
    let mut spares = (0..).map(|number| Cow::from(format!("w{number:08}")));
    // The ids that were replaced in the latest turn.
    let mut replaced: Vec<(&str, Cow<str>)> = Vec::new();
    let sent_id = |id: &str, replaced: &[(&str, Cow<str>)]| match (provider, wire) {
        // Vertex AI's Gemini takes no ids, and genai leaves out an empty one.
        (Provider::VertexAi, Wire::Gemini) => String::new(),
        _ => replaced.iter().rfind(|pair| pair.0 == id).map_or(id, |pair| &pair.1).to_owned(),
    };
    for message in messages {
        match message {
            Message::User(text) => push(ChatRole::User, vec![or_blank(text).into()]),
            Message::Assistant(turn) if turn.calls.is_empty() && turn.text.trim().is_empty() => {}
            Message::Assistant(turn) => {
                let own = turn
                    .echo
                    .as_ref()
                    .filter(|it| it.provider == provider && it.model == route.model);
                let echo = own.map_or(&[][..], |echo| &echo.parts);
                let mut parts: Vec<_> = echo.iter().filter_map(thought).collect();
                // DeepSeek demands reasoning even of turns that another model made.
                if provider == Provider::Deepseek && parts.is_empty() {
                    parts.push(ContentPart::ReasoningContent(" ".into()));
                }
                if !turn.text.trim_start().is_empty() {
                    parts.push(turn.text.as_str().into());
                }
                replaced.clear();
                for call in &turn.calls {
                    if !takes_id(provider, &call.id) || !taken.insert(Cow::from(&call.id)) {
                        let spare = spares.find(|id| taken.insert(id.clone()));
                        replaced.push((&call.id, spare.unwrap_or_default()));
                    }
                    let fn_name = tool_name(provider, &call.name).into_owned();
                    let fn_arguments =
                        if call.arguments.is_object() { call.arguments.clone() } else { json!({}) };
                    let thought_signatures = echo.iter().find_map(|part| match part {
                        Part::Call { id, signature } if *id == call.id => {
                            Some(vec![signature.clone()])
                        }
                        _ => None,
                    });
                    let call_id = sent_id(&call.id, &replaced);
                    parts.push(match as_text {
                        true => format!("[called {fn_name}] {fn_arguments}").into(),
                        false => {
                            ToolCall { call_id, fn_name, fn_arguments, thought_signatures }.into()
                        }
                    });
                }
                push(ChatRole::Assistant, parts);
            }
            Message::Tool { call, name, text } => {
                let (name, content) = (tool_name(provider, name), or_blank(text));
                let (call_id, fn_name) =
                    (sent_id(call, &replaced), (wire == Wire::Gemini).then(|| name.to_string()));
                let part = match as_text {
                    true => format!("[{name} returned] {content}").into(),
                    false => ToolResponse { call_id, fn_name, content }.into(),
                };
                push(if alternates { ChatRole::User } else { ChatRole::Tool }, vec![part]);
            }
        }
    }
    out
}

fn thought(part: &Part) -> Option<ContentPart> {
    match part {
        Part::Signature(signature) => Some(ContentPart::ThoughtSignature(signature.clone())),
        Part::Reasoning(text) => Some(ContentPart::ReasoningContent(text.clone())),
        Part::Kept(block) => Some(ContentPart::from_custom(block.clone(), None)),
        Part::Call { .. } => None,
    }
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
    if starts_well && !BUILT_IN.contains(&name) && name.len() <= 64 && name.bytes().all(takes) {
        return name.into();
    }
    let hash = name.bytes().fold(0_u32, |hash, b| hash.wrapping_mul(257).wrapping_add(b.into()));
    let stem: String =
        name.bytes().take(54).map(|b| if takes(b) { b.into() } else { '_' }).collect();
    format!("{}{stem}_{hash:08x}", if starts_well { "" } else { "_" }).into()
}
