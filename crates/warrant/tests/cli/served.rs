//! A running `warrant serve`, and a plain client for it.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::sandbox::Sandbox;

pub struct Served {
    child: Child,
    pub url: String,
    pub host: String,
    pub token: String,
}

pub struct Answer {
    pub status: u16,
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

impl Answer {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("{} {}", self.status, self.body))
    }
}

impl Served {
    pub fn start(sandbox: &Sandbox, more: &[&str]) -> Self {
        let port: &[_] = if more.contains(&"--port") { &[] } else { &["--port", "0"] };
        Self::of(&mut sandbox.command(&[&["serve"], port, more].concat()))
    }

    pub fn of(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (host, token) = url.split_once("://").unwrap().1.split_once("/?token=").unwrap();
        Self { child, host: host.into(), token: token.into(), url }
    }

    /// Sends a request with the usual headers, or these in their place. An empty one is left out.
    pub fn send(&self, line: &str, headers: &[(&str, &str)], body: &str) -> Answer {
        let (bearer, length) = (format!("Bearer {}", self.token), body.len().to_string());
        let mut all = BTreeMap::from([
            ("host", &*self.host),
            ("authorization", &bearer),
            ("content-type", "application/json"),
            ("content-length", &length),
            ("accept", "application/json, text/event-stream"),
        ]);
        all.extend(headers.iter().copied());
        let head: Vec<_> = all
            .iter()
            .filter(|one| !one.1.is_empty())
            .map(|(name, value)| format!("{name}: {value}\r\n"))
            .collect();
        let (mut stream, mut reply) = (TcpStream::connect(&self.host).unwrap(), String::new());
        // A refusal may come before the body is sent.
        _ = stream.write_all(format!("{line} HTTP/1.0\r\n{}\r\n{body}", head.concat()).as_bytes());
        _ = stream.read_to_string(&mut reply);
        let (head, body) = reply.split_once("\r\n\r\n").unwrap();
        let headers = head
            .lines()
            .filter_map(|line| line.split_once(": "))
            .map(|(name, value)| (name.into(), value.into()));
        Answer {
            status: head[9..12].parse().unwrap(),
            headers: headers.collect(),
            body: body.into(),
        }
    }

    /// Stops it as a service manager would, and returns whether it ended well.
    pub fn terminate(mut self) -> bool {
        let id = rustix::process::Pid::from_child(&self.child);
        rustix::process::kill_process(id, rustix::process::Signal::TERM).unwrap();
        self.child.wait().unwrap().success()
    }

    /// Returns a run once it has this status.
    #[track_caller]
    pub fn run_that_is(&self, status: &str, id: &Value) -> Value {
        let run = || self.get(&format!("/api/run?id={}", id.as_str().unwrap())).json();
        assert!(crate::scripted::soon(|| run()["status"] == status), "{:#}", run());
        run()
    }

    pub fn get(&self, path: &str) -> Answer {
        self.send(&format!("GET {path}"), &[], "")
    }

    pub fn post(&self, path: &str, body: &Value) -> Answer {
        self.send(&format!("POST {path}"), &[], &body.to_string())
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
