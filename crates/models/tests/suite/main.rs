//! Every provider against a scripted server on loopback.

mod catalogue;
mod embeddings;
mod faults;
mod homes;
mod providers;
mod reasoning;
mod replies;
mod schemas;
mod server;
mod streams;

use std::cell::RefCell;

use serde_json::{Value, json};
use server::{Reply, Seen, Server};
use warrant_models::{Call, Client, Fault, Message, Provider, Request, Route, Tool, Turn, Web};

const KEY: &str = "sk-scripted";

/// One provider and model for each wire format.
const WIRES: [(Provider, &str); 5] = [
    (Provider::Custom, "m"),
    (Provider::Openai, "gpt-6-sol"),
    (Provider::Anthropic, "claude-sonnet-4-5"),
    (Provider::Google, "gemini-3.5-flash"),
    (Provider::Bedrock, "us.anthropic.claude-sonnet-4-5-20250929-v1:0"),
];

fn run<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

fn route((provider, model): (Provider, &str), base_url: &str) -> Route {
    Route { provider, model: model.into(), base_url: base_url.into(), key: Some(KEY.into()) }
}

/// Makes one attempt, and checks that a turn's text is what `on_text` was given.
fn attempt(route: &Route, request: &Request) -> Result<Turn, Fault> {
    let heard = RefCell::new(String::new());
    let client = Client::new(Web::default());
    let turn = run(client.chat(route, request, &|text| heard.borrow_mut().push_str(text)))?;
    assert_eq!(turn.text, *heard.borrow());
    Ok(turn)
}

/// Returns what comes of a streamed request that gets this reply.
fn answered(model: (Provider, &str), reply: Reply) -> Result<Turn, Fault> {
    let server = Server::scripted(vec![reply]);
    attempt(&route(model, &server.url), &Request { stream: true, ..Request::default() })
}

/// Returns the body that a request is sent as.
fn sent(model: (Provider, &str), request: &Request) -> Value {
    let server = Server::start(replies::usual);
    attempt(&route(model, &server.url), request).unwrap();
    server.only().body
}

fn tool(name: &str, schema: Value) -> Tool {
    Tool { name: name.into(), description: "Looks it up.".into(), schema }
}

fn weather() -> Tool {
    let city = json!({"city": {"type": "string"}});
    tool("weather", json!({"type": "object", "properties": city, "required": ["city"]}))
}

fn call(id: &str, name: &str, arguments: Value) -> Call {
    Call { id: id.into(), name: name.into(), arguments }
}

/// Returns a question, then each turn with its calls' results, as they come back from a journal.
fn conversation(turns: &[Turn]) -> Vec<Message> {
    let mut messages = vec![Message::User("Rain?".into())];
    for turn in turns {
        messages.push(Message::Assistant(turn.clone()));
        messages.extend(turn.calls.iter().map(|call| Message::Tool {
            call: call.id.clone(),
            name: call.name.clone(),
            text: "Dry.".into(),
        }));
    }
    serde_json::from_str(&serde_json::to_string(&messages).unwrap()).unwrap()
}

/// Returns every value in a body that has one of these keys, in order.
fn find<'a>(value: &'a Value, keys: &[&str]) -> Vec<&'a Value> {
    match value {
        Value::Array(items) => items.iter().flat_map(|item| find(item, keys)).collect(),
        Value::Object(fields) => (fields.iter())
            .flat_map(|(key, it)| if keys.contains(&&**key) { vec![it] } else { find(it, keys) })
            .collect(),
        _ => Vec::new(),
    }
}
