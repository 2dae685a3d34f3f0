//! Just enough of an MCP client on stdio to time a server.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{ChildStdin, ChildStdout};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{Expect, Probe, Sample, Sandbox, Service};

/// How to start a server.
pub struct Server {
    sandbox: Sandbox,
    arguments: Vec<String>,
}

impl Server {
    pub fn new(sandbox: Sandbox, arguments: &[impl ToString]) -> Self {
        Self { sandbox, arguments: arguments.iter().map(ToString::to_string).collect() }
    }

    /// Returns a probe that times a new server, up to its answer to `initialize`.
    pub fn start_probe(self) -> Probe {
        Box::new(move || Ok(self.connect()?.1))
    }

    /// Returns a probe that times a new server, up to its answer to one call.
    pub fn once_probe(self, tool: &'static str, arguments: &Value, expect: Expect) -> Probe {
        let call = json!({"name": tool, "arguments": arguments});
        Box::new(move || {
            let start = Instant::now();
            let (sample, result) = self.connect()?.0.exchange("tools/call", &call, start)?;
            Ok(Sample { bytes: text_of(&result, &expect)?.len(), ..sample })
        })
    }

    /// Returns a probe that calls a tool of one running server.
    pub fn tool_probe(
        &self,
        tool: &'static str,
        mut arguments: impl FnMut() -> Value + 'static,
        expect: Expect,
    ) -> Result<Probe> {
        let (mut client, _) = self.connect()?;
        Ok(Box::new(move || {
            let call = json!({"name": tool, "arguments": arguments()});
            let (sample, result) = client.request("tools/call", &call)?;
            Ok(Sample { bytes: text_of(&result, &expect)?.len(), ..sample })
        }))
    }

    /// Returns the number of tools, and the size of their list as compact JSON.
    pub fn tools(&self) -> Result<(usize, usize)> {
        let (_, result) = self.connect()?.0.request("tools/list", &json!({}))?;
        let count = result["tools"].as_array().map_or(0, Vec::len);
        ensure!(count > 0, "the server lists no tools");
        Ok((count, result.to_string().len()))
    }

    pub fn connect(&self) -> Result<(Client, Sample)> {
        let log = self.sandbox.path("server.log");
        let mut command = self.sandbox.command(&self.arguments);
        command.stderr(File::create(&log)?);
        let hello = json!({
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "bench", "version": "1"},
        });
        let start = Instant::now();
        let (service, input, output) = Service::piped(&mut command)?;
        let mut client = Client { service, input, output, log, last_id: 0 };
        let (sample, _) = client.exchange("initialize", &hello, start)?;
        client.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
        Ok((client, sample))
    }
}

pub struct Client {
    service: Service,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    log: PathBuf,
    last_id: u64,
}

fn text_of<'r>(result: &'r Value, expect: &Expect) -> Result<&'r str> {
    let text = result["content"][0]["text"].as_str().unwrap_or_default();
    ensure!(result["isError"] != true, "the tool failed: {text}");
    expect.check(text).map(|()| text)
}

impl Client {
    /// Returns a tool's text, and does not wait for the server to fall idle.
    pub fn call(&mut self, tool: &str, arguments: &Value, expect: &Expect) -> Result<String> {
        let (_, result) =
            self.answer("tools/call", &json!({"name": tool, "arguments": arguments}))?;
        text_of(&result, expect).map(Into::into)
    }

    /// Returns a request's cost and its result.
    fn request(&mut self, method: &str, params: &Value) -> Result<(Sample, Value)> {
        let before = self.service.cpu()?;
        let (sample, result) = self.exchange(method, params, Instant::now())?;
        Ok((Sample { cpu: sample.cpu.saturating_sub(before), ..sample }, result))
    }

    /// Like [`request`](Self::request), with all the CPU time since the server started.
    fn exchange(&mut self, method: &str, params: &Value, from: Instant) -> Result<(Sample, Value)> {
        let (bytes, result) = self.answer(method, params)?;
        let wall = from.elapsed();
        Ok((Sample { cpu: self.service.cpu()?, wall, bytes }, result))
    }

    /// Returns a result, and the size of its line.
    fn answer(&mut self, method: &str, params: &Value) -> Result<(usize, Value)> {
        self.last_id += 1;
        let id = self.last_id;
        self.send(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))?;
        loop {
            let mut line = String::new();
            let bytes = self.output.read_line(&mut line)?;
            ensure!(bytes > 0, "the server stopped; see {}", self.log.display());
            // Servers also send log lines, notifications and requests of their own.
            let mut message: Value = serde_json::from_str(&line).unwrap_or_default();
            if message["id"] == id && message["method"].is_null() {
                ensure!(message["result"].is_object(), "`{method}` failed: {line}");
                return Ok((bytes, message["result"].take()));
            }
        }
    }

    fn send(&mut self, message: &Value) -> Result<()> {
        let sent = self.input.write_all(format!("{message}\n").as_bytes());
        sent.with_context(|| format!("the server stopped; see {}", self.log.display()))
    }
}
