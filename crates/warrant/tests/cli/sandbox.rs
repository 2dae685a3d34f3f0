//! A scratch repository, and the binary run in it with a sealed environment.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Output, Stdio};
use std::sync::Arc;

use serde_json::{Value, json};

pub const BINARY: &str = env!("CARGO_BIN_EXE_warrant");

thread_local! {
    static STORE: RefCell<Option<String>> = std::env::var("WARRANT_TEST_STORE").ok().into();
}

/// Keeps the ledgers of this test in their folders, as it is about their files, or one machine's locks.
pub fn in_folders() {
    STORE.set(None);
}

#[derive(Clone)]
pub struct Sandbox {
    pub root: PathBuf,
    home: Arc<tempfile::TempDir>,
    /// What `WARRANT_STORE` is set to.
    pub store: Option<String>,
}

impl Sandbox {
    /// Returns a git repository with a workspace in it, whose ledger is in the database that
    /// `WARRANT_TEST_STORE` names, if any.
    pub fn new() -> Self {
        Self::with(STORE.with_borrow(Clone::clone))
    }

    pub fn with(store: Option<String>) -> Self {
        let home = Arc::new(tempfile::tempdir().unwrap());
        let sandbox =
            Self { root: home.path().canonicalize().unwrap().join("project"), home, store };
        fs::create_dir(&sandbox.root).unwrap();
        sandbox.git("init -q -b main");
        sandbox.text(&["init"]);
        sandbox
    }

    /// Returns a clone of its last commit, with a home of its own.
    #[allow(dead_code, reason = "only the second set of tests has several machines")]
    pub fn machine(&self) -> Self {
        let home = Arc::new(tempfile::tempdir().unwrap());
        let root = home.path().canonicalize().unwrap().join("checkout");
        self.git(&format!("clone -q . {}", root.display()));
        Self { root, home, store: self.store.clone() }
    }

    /// Returns another folder, given from this one.
    pub fn at(&self, path: &str) -> Self {
        Self { root: self.root.join(path).canonicalize().unwrap(), ..self.clone() }
    }

    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", self.home.path());
        command.envs(self.store.iter().map(|url| ("WARRANT_STORE", url)));
        command.env("GIT_CONFIG_NOSYSTEM", "1").current_dir(&self.root).stdin(Stdio::null());
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(BINARY);
        command.args(arguments);
        command
    }

    pub fn output(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().unwrap()
    }

    /// Returns the standard output of a command that must succeed.
    #[track_caller]
    pub fn text(&self, arguments: &[&str]) -> String {
        succeed(&mut self.command(arguments))
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.text(&[&["--json"], arguments].concat())).unwrap()
    }

    #[track_caller]
    pub fn id(&self, arguments: &[&str]) -> String {
        self.json(arguments)["id"].as_str().unwrap().to_owned()
    }

    /// Returns both outputs of a command that must exit 1.
    #[track_caller]
    pub fn failure(&self, arguments: &[&str]) -> String {
        let output = self.output(arguments);
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(1), "{said}");
        said
    }

    /// Runs a command with some input, and returns its stderr: as an error if it failed.
    pub fn typing(&self, input: &str, arguments: &[&str]) -> Result<String, String> {
        self.put("../typed", input);
        let typed = fs::File::open(self.root.join("../typed")).unwrap();
        let output = self.command(arguments).stdin(typed).output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        if output.status.success() { Ok(said) } else { Err(said) }
    }

    /// Returns one field of each record in a list.
    #[track_caller]
    pub fn column(&self, arguments: &[&str], field: &str) -> Vec<String> {
        self.json(arguments)
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row[field].as_str().unwrap().to_owned())
            .collect()
    }

    #[track_caller]
    pub fn standing(&self, id: &str) -> String {
        self.json(&["show", id])["standing"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn git(&self, arguments: &str) -> String {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
        succeed(self.program("git").args(identity).args(arguments.split(' ')))
    }

    pub fn commit(&self) {
        self.git("add -A");
        self.git("commit -qm work");
    }

    pub fn put(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn get(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// Returns every file of the ledger, by its path from the root.
    pub fn ledger(&self) -> BTreeMap<PathBuf, String> {
        self.store.is_some().then(|| self.text(&["sync"]));
        let all = walkdir::WalkDir::new(self.root.join(".warrant/ledger")).into_iter().flatten();
        let files = all.filter(|entry| entry.file_type().is_file());
        files
            .map(|file| {
                (file.path().strip_prefix(&self.root).unwrap().to_owned(), self.get(file.path()))
            })
            .collect()
    }

    /// Starts the MCP server and completes the handshake.
    pub fn mcp(&self) -> Client {
        Self::serve(&mut self.command(&["mcp"]))
    }

    pub fn serve(server: &mut Command) -> Client {
        let mut child = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap());
        let mut client = Client { child, replies, sent: 0 };
        let info = json!({"name": "test", "version": "1"});
        client.send(
            "initialize",
            &json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info}),
        );
        client.receive();
        let initialized = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        writeln!(client.child.stdin.as_ref().unwrap(), "{initialized}").unwrap();
        client
    }
}

#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let stdout = String::from_utf8(output.stdout).unwrap();
    assert!(
        output.status.success(),
        "{command:?}\n{stdout}{}",
        String::from_utf8_lossy(&output.stderr)
    );
    stdout
}

pub struct Client {
    pub child: Child,
    replies: BufReader<ChildStdout>,
    sent: u32,
}

impl Client {
    pub fn send(&mut self, method: &str, params: &Value) {
        self.sent += 1;
        let request =
            json!({"jsonrpc": "2.0", "id": self.sent, "method": method, "params": params});
        self.child.stdin.as_ref().unwrap().write_all(format!("{request}\n").as_bytes()).unwrap();
    }

    pub fn end_input(&mut self) {
        self.child.stdin.take();
    }

    pub fn receive(&mut self) -> Value {
        self.response()["result"].take()
    }

    /// Returns the reply of one of v5's tools, or its JSON-RPC error.
    pub fn v5(&mut self, tool: &str, arguments: &Value) -> Result<Value, Value> {
        self.send(
            "tools/call",
            &json!({"name": format!("aitp_v5_{tool}"), "arguments": arguments}),
        );
        let mut response = self.response();
        let text = response["result"]["content"][0]["text"].as_str();
        text.map(|text| serde_json::from_str(text).unwrap()).ok_or_else(|| response["error"].take())
    }

    fn response(&mut self) -> Value {
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    /// Returns a tool's text, as an error if the tool refused.
    pub fn try_call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        let mut params = json!({"name": tool});
        params["arguments"] = arguments;
        self.send("tools/call", &params);
        let result = self.receive();
        let text = result["content"][0]["text"].as_str().unwrap().to_owned();
        if result["isError"] == true { Err(text) } else { Ok(text) }
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> String {
        self.try_call(tool, arguments).unwrap()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        _ = self.child.wait();
    }
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, part: impl AsRef<str>) {
    assert!(text.as_ref().contains(part.as_ref()), "no {:?} in:\n{}", part.as_ref(), text.as_ref());
}
