//! An instant model on loopback, in OpenAI's chat format, and the tool that it asks for.
//!
//! The prompt, or the title of its job, starts with a number of steps. The model calls `look` that many times, one to a reply, and
//! then answers. It runs in this process, so its CPU time is in no sample.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::{mem, thread};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

/// What the server has been asked.
#[derive(Debug, Default, PartialEq)]
pub struct Calls {
    pub model: usize,
    pub gets: usize,
    pub posts: usize,
    /// Spans of tool calls that it has been sent, as a collector.
    pub spans: usize,
}

#[derive(Default)]
struct Log {
    calls: Calls,
    connections: usize,
}

#[derive(Clone)]
pub struct Model {
    pub address: SocketAddr,
    log: Arc<Mutex<Log>>,
}

/// Returns the tool's result for an item.
fn result(item: &str) -> String {
    format!("item {item}")
}

/// Returns the item that is looked up after this many steps. All have one length.
fn item(done: usize) -> String {
    format!("{done:03}")
}

pub fn answer(steps: usize) -> String {
    format!("Looked up {steps} items.")
}

/// Fails unless what was saved of a run holds each of its results, and its answer.
pub fn check_saved(saved: &str, steps: usize) -> Result<()> {
    for part in (0..steps).map(|step| result(&item(step))).chain([answer(steps)]) {
        ensure!(saved.contains(&part), "{part:?} was not saved");
    }
    Ok(())
}

impl Model {
    pub fn start() -> Result<Self> {
        Self::watched(|_| Ok(()))
    }

    /// Starts a model that calls `watch` before each reply, with the number of steps done.
    pub fn watched(watch: impl Fn(usize) -> Result<()> + Send + Sync + 'static) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let model = Self { address: listener.local_addr()?, log: Arc::default() };
        let shared = Arc::new((model.log.clone(), watch));
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = shared.clone();
                // A broken connection shows as the client's failure.
                thread::spawn(move || serve(&stream, &shared.0, &shared.1));
            }
        });
        Ok(model)
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    /// Fails unless these were all the calls since the last check, and `runs` runs made them
    /// without opening more than a connection each for the model and for the tool.
    pub fn check(&self, expected: &Calls, runs: usize) -> Result<()> {
        let Log { calls, connections } = mem::take(&mut *self.log.lock().unwrap());
        ensure!(calls == *expected, "the server got {calls:?}, and expected {expected:?}");
        ensure!(connections <= 2 * runs, "{runs} runs opened {connections} connections");
        Ok(())
    }
}

fn serve(
    mut stream: &TcpStream,
    log: &Mutex<Log>,
    watch: &impl Fn(usize) -> Result<()>,
) -> Result<()> {
    stream.set_nodelay(true)?;
    log.lock().unwrap().connections += 1;
    let mut reader = BufReader::new(stream);
    loop {
        let lines = reader.by_ref().lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let Some(first) = head.first() else { return Ok(()) };
        let mut headers = head.iter().filter_map(|line| line.split_once(':'));
        let length = headers.find(|(name, _)| name.eq_ignore_ascii_case("content-length"));
        let mut body = vec![0; length.map_or(Ok(0), |(_, length)| length.trim().parse())?];
        reader.read_exact(&mut body)?;
        let (status, kind, body) = match route(first, &body, log, watch) {
            Ok((kind, body)) => ("200 OK", kind, body),
            Err(error) => {
                let body = json!({"error": {"message": format!("{error:#}")}});
                ("400 Bad Request", "application/json", body.to_string())
            }
        };
        let head = format!("content-type: {kind}\r\ncontent-length: {}", body.len());
        stream.write_all(format!("HTTP/1.1 {status}\r\n{head}\r\n\r\n{body}").as_bytes())?;
    }
}

/// Returns the content type and the body that answer a request.
fn route(
    line: &str,
    body: &[u8],
    log: &Mutex<Log>,
    watch: &impl Fn(usize) -> Result<()>,
) -> Result<(&'static str, String)> {
    let (target, _) = line.rsplit_once(' ').context("not HTTP")?;
    if let Some(item) = target.strip_prefix("GET /look/") {
        log.lock().unwrap().calls.gets += 1;
        return Ok(("text/plain", result(item)));
    }
    if target == "POST /v1/traces" {
        log.lock().unwrap().calls.spans +=
            String::from_utf8_lossy(body).matches("aaif.agent.tool_call").count();
        return Ok(("application/x-protobuf", String::new()));
    }
    let body: Value = serde_json::from_slice(body)?;
    if target == "POST /look" {
        log.lock().unwrap().calls.posts += 1;
        return Ok(("text/plain", result(body["id"].as_str().context("no `id`")?)));
    }
    ensure!(target == "POST /v1/chat/completions", "nothing is at {target}");
    log.lock().unwrap().calls.model += 1;
    Ok(("application/json", reply(&body, watch)?.to_string()))
}

fn reply(request: &Value, watch: &impl Fn(usize) -> Result<()>) -> Result<Value> {
    let messages = request["messages"].as_array().context("no messages")?;
    let said = |role| {
        let own = messages.iter().filter(move |message| message["role"] == role);
        own.map(|message| message["content"].as_str().unwrap_or_default())
    };
    let mut tools = request["tools"].as_array().into_iter().flatten();
    ensure!(tools.any(|tool| tool["function"]["name"] == "look"), "the tool is not offered");
    let prompt = said("user")
        .next()
        .and_then(|text| text.trim_start_matches("Your job: ").split(' ').next());
    let steps: usize = prompt.context("no prompt")?.parse()?;
    let done = said("tool").count();
    let is_whole = said("tool").eq((0..done).map(|step| result(&item(step))));
    ensure!(is_whole, "the tool's results are wrong, or some are left out");
    watch(done)?;
    let (finish, message) = if done < steps {
        let id = item(done);
        let function = json!({"name": "look", "arguments": json!({"id": id}).to_string()});
        let call = json!({"id": format!("call_{id}"), "type": "function", "function": function});
        ("tool_calls", json!({"role": "assistant", "content": null, "tool_calls": [call]}))
    } else {
        ("stop", json!({"role": "assistant", "content": answer(done)}))
    };
    Ok(json!({
        "id": format!("chatcmpl-{}", item(done)),
        "object": "chat.completion",
        "created": 1_700_000_000,
        "model": request["model"],
        "choices": [{"index": 0, "finish_reason": finish, "message": message}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
    }))
}
