//! A scripted model and scripted services on loopback, and agents that use them.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub headers: BTreeMap<String, String>,
    pub body: String,
    pub json: Value,
    /// How many came to the same path before.
    pub number: usize,
    pub at: Instant,
}

impl Request {
    pub fn is_chat(&self) -> bool {
        self.path.ends_with("/chat/completions")
    }

    pub fn model(&self) -> &str {
        self.json["model"].as_str().unwrap_or_default()
    }

    /// Returns the text of each message with this role.
    pub fn said(&self, role: &str) -> Vec<&str> {
        let all = self.json["messages"].as_array().into_iter().flatten();
        all.filter(|message| message["role"] == role)
            .map(|message| message["content"].as_str().unwrap_or_default())
            .collect()
    }

    pub fn turn(&self) -> usize {
        self.said("assistant").len()
    }

    pub fn user(&self) -> &str {
        self.said("user").pop().unwrap_or_default()
    }

    pub fn tools(&self) -> Vec<&str> {
        self.json["tools"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|tool| tool["function"]["name"].as_str().unwrap())
            .collect()
    }

    pub fn is_judge(&self) -> bool {
        self.body.contains("You check an AI agent")
    }
}

pub enum Reply {
    Http(u16, Vec<(&'static str, String)>, String),
    /// A message in OpenAI's chat format, which is streamed if that was asked for.
    Chat(Value),
    HangUp,
}

pub fn says(text: impl Display) -> Reply {
    Reply::Chat(json!({"role": "assistant", "content": text.to_string()}))
}

pub fn calls(calls: &[(&str, Value)]) -> Reply {
    let call = |((name, arguments), n): (&(&str, Value), usize)| json!({"index": n, "id": format!("call_{n}"), "type": "function", "function": {"name": name, "arguments": arguments.to_string()}});
    Reply::Chat(
        json!({"role": "assistant", "content": "", "tool_calls": calls.iter().zip(0..).map(call).collect::<Value>()}),
    )
}

/// Makes these calls, and then answers with their results.
pub fn once(request: &Request, wanted: &[(&str, Value)]) -> Reply {
    if request.turn() == 0 { calls(wanted) } else { says(request.said("tool").join("|")) }
}

pub fn http(status: u16, body: impl Display) -> Reply {
    Reply::Http(status, Vec::new(), body.to_string())
}

#[derive(Clone)]
pub struct Server {
    pub host: String,
    log: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    pub fn new(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { host: listener.local_addr().unwrap().to_string(), log: Arc::default() };
        let (own, script) = (server.clone(), Arc::new(script));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (own, script) = (own.clone(), script.clone());
                std::thread::spawn(move || {
                    let mut reader = BufReader::new(&stream);
                    while own
                        .read(&mut reader)
                        .and_then(|request| write(&stream, script(&request), &request))
                        .is_some()
                    {}
                });
            }
        });
        server
    }

    fn read(&self, reader: &mut BufReader<&TcpStream>) -> Option<Request> {
        let head: Vec<_> =
            reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let (method, rest) = head.first()?.split_once(' ')?;
        let headers = head
            .iter()
            .filter_map(|line| line.split_once(": "))
            .map(|(name, value)| (name.to_lowercase(), value.into()));
        let headers: BTreeMap<String, String> = headers.collect();
        let mut body =
            vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body).ok()?;
        let (path, body, mut log) = (
            rest.split(' ').next()?.to_owned(),
            String::from_utf8_lossy(&body).into_owned(),
            self.log.lock().unwrap(),
        );
        let (json, number) = (
            serde_json::from_str(&body).unwrap_or_default(),
            log.iter().filter(|other| other.path == path).count(),
        );
        log.push(Request {
            method: method.into(),
            path,
            headers,
            body,
            json,
            number,
            at: Instant::now(),
        });
        log.last().cloned()
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.host)
    }

    /// Returns the requests whose path starts so.
    pub fn got(&self, path: &str) -> Vec<Request> {
        self.log
            .lock()
            .unwrap()
            .iter()
            .filter(|request| request.path.starts_with(path))
            .cloned()
            .collect()
    }

    pub fn chats(&self) -> Vec<Request> {
        self.got("/").into_iter().filter(Request::is_chat).collect()
    }

    /// Returns an HTTP tool at this path: a POST, or with `{id}` a GET.
    pub fn tool(&self, path: &str) -> Value {
        let name = path.split('/').nth(1).unwrap();
        let mut tool = json!({"name": name, "description": name, "protocol": "http", "endpoint": self.url(path)});
        if path.contains("{id}") {
            tool["parameters_schema"] = json!({"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]});
        }
        tool
    }
}

fn write(mut stream: &TcpStream, reply: Reply, request: &Request) -> Option<()> {
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110});
    let finish =
        |message: &Value| if message["tool_calls"].is_null() { "stop" } else { "tool_calls" };
    let (status, mut headers, body) = match reply {
        Reply::HangUp => return None,
        Reply::Http(status, headers, body) => (status, headers, body),
        Reply::Chat(mut message) if request.json["stream"] == true => {
            let text = message["content"].take();
            let words = text.as_str()?.split_inclusive(' ').map(|word| json!({"choices": [{"index": 0, "delta": {"content": word}}]}));
            let rest = json!({"choices": [{"index": 0, "delta": message}]});
            let end = json!({"choices": [{"index": 0, "delta": {}, "finish_reason": finish(&message)}], "usage": usage});
            let events: Vec<_> = words.chain([rest, end]).map(|event| format!("data: {event}\n\n")).collect();
            (200, vec![("content-type", "text/event-stream".into())], events.concat() + "data: [DONE]\n\n")
        }
        Reply::Chat(message) => {
            (200, Vec::new(), json!({"choices": [{"index": 0, "finish_reason": finish(&message), "message": message}], "usage": usage}).to_string())
        }
    };
    if headers.iter().all(|(name, _)| *name != "content-type") {
        headers.push(("content-type", "application/json".into()));
    }
    let headers: Vec<_> =
        headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    stream
        .write_all(
            format!(
                "HTTP/1.1 {status} \r\ncontent-length: {}\r\n{}\r\n{body}",
                body.len(),
                headers.concat()
            )
            .as_bytes(),
        )
        .ok()
}

/// A workspace in which `server` is the provider `mock`, and a host that agents may reach.
#[derive(Clone)]
pub struct Stage {
    sandbox: Sandbox,
    pub server: Server,
}

impl std::ops::Deref for Stage {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Stage {
    pub fn new(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::at(Server::new(script))
    }

    pub fn at(server: Server) -> Self {
        Self::of(Sandbox::new(), server)
    }

    pub fn of(sandbox: Sandbox, server: Server) -> Self {
        let stage = Self { sandbox, server };
        stage.settings("");
        stage.text(&["agent", "grant", ".", "--allow-host", &stage.server.host]);
        stage
    }

    pub fn settings(&self, more: &str) {
        self.put(
            "../.config/warrant/agents.toml",
            format!("{more}\n[providers.mock]\nbase_url = \"{}\"\n", self.server.url("/v1")),
        );
    }

    /// Puts an agent in the library. Its model has its name, unless `members` says otherwise.
    pub fn agent(&self, name: &str, members: Value) {
        let model = json!({"provider": "custom", "provider_id": "mock", "preferred": name});
        let mut agent = json!({"name": name, "goal": format!("Be {name}."), "model": model});
        for (key, member) in serde_json::from_value::<BTreeMap<String, Value>>(members).unwrap() {
            match member {
                Value::Null => _ = agent.as_object_mut().unwrap().remove(&key),
                Value::Object(more) if key == "model" => {
                    agent[key].as_object_mut().unwrap().extend(more);
                }
                member => agent[key] = member,
            }
        }
        self.put(
            format!("agents/{name}.json"),
            json!({"sc_standard": "SC-006", "agent_id": format!("id-{name}"), "agent": agent})
                .to_string(),
        );
    }

    pub fn start(&self, agent: &str, more: &[&str]) -> Command {
        let input: &[_] = if more.contains(&"--input") { &[] } else { &["--input", "Go"] };
        self.command(&[&["--json", "agent", "run", agent], input, more].concat())
    }

    #[track_caller]
    pub fn run(&self, agent: &str, more: &[&str]) -> Value {
        report(&mut self.start(agent, more))
    }

    #[track_caller]
    pub fn resume(&self, run: &Value, more: &[&str]) -> Value {
        report(
            &mut self.command(
                &[&["--json", "agent", "resume", run["id"].as_str().unwrap()], more].concat(),
            ),
        )
    }

    /// Returns the run that last did anything.
    pub fn latest(&self) -> Value {
        self.json(&["agent", "runs"])[0].clone()
    }

    /// Signs `approve` or `reject` on the request that a call waits for.
    #[track_caller]
    pub fn decide(&self, verdict: &str, wait: &Value, more: &[&str]) -> String {
        if !self.root.join("../.config/warrant/key").exists() {
            self.text(&["key", "create", "--unprotected"]);
        }
        let arguments =
            [verdict, wait["request"].as_str().unwrap(), "--key", "../.config/warrant/key"];
        self.typing("", &[&arguments, more].concat()).unwrap()
    }

    /// Returns every file that Warrant keeps of runs, memories and the ledger.
    pub fn kept(&self) -> BTreeMap<std::path::PathBuf, String> {
        let all = ["../.local", ".warrant"]
            .into_iter()
            .flat_map(|top| walkdir::WalkDir::new(self.root.join(top)))
            .flatten();
        all.filter_map(|file| {
            Some((
                file.path().into(),
                String::from_utf8_lossy(&std::fs::read(file.path()).ok()?).into(),
            ))
        })
        .collect()
    }

    pub fn journal(&self, run: &Value) -> std::path::PathBuf {
        self.kept()
            .into_keys()
            .find(|file| file.ends_with(format!("{}.jsonl", run["id"].as_str().unwrap())))
            .unwrap()
    }
}

/// Returns the report of a run, whose exit status must say whether it completed.
#[track_caller]
pub fn report(command: &mut Command) -> Value {
    let output = command.output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    assert_eq!(output.status.code(), Some(i32::from(report["status"] != "completed")), "{report}");
    report
}

#[track_caller]
pub fn answer(report: &Value) -> &str {
    report["output"].as_str().unwrap_or_else(|| panic!("{report:#}"))
}

/// Returns whether something comes true within 20 seconds.
pub fn soon(mut holds: impl FnMut() -> bool) -> bool {
    let end = Instant::now() + Duration::from_secs(20);
    while !holds() && Instant::now() < end {
        std::thread::sleep(Duration::from_millis(10));
    }
    holds()
}
