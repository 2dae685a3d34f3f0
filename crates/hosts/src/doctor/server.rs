//! Starting the server that a host is configured with, and shaking hands with it.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};
use warrant_core::text;

use super::Finding;
use crate::host::PROGRAM;
use crate::piece::Piece;
use crate::{Install, Machine, disk};

const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    command: String,
    args: Vec<String>,
}

/// Returns nothing if there is no entry to start, which the state of the pieces tells.
///
/// A clone can bring any entry. So only our own binary is started, only as a server, and without
/// the entry's variables, which can load code.
pub(super) fn examine(machine: &Machine, install: &Install, project: &Path) -> Option<Finding> {
    let piece = install.pieces(machine).into_iter().find(Piece::is_server)?;
    let Entry { command, args } = serde_json::from_value(piece.found().ok()??).unwrap_or_default();
    let (title, file) = (install.agent.title, piece.file.display());
    let restore = format!("run {}", install.command("update --force"));
    let program = match command.contains('/') {
        true => Some(project.join(&command)).filter(|program| warrant_os::is_program(program)),
        false => machine.which(&command),
    };
    let Some(program) = program else {
        let message = format!("{file}: there is no program `{command}`");
        return (command != PROGRAM).then(|| Finding::error("missing_binary", message, restore));
    };
    let is_ours = command == PROGRAM || disk::real(&program) == machine.binary;
    if !is_ours || args.first().is_none_or(|first| first != "mcp") {
        let message = format!("{file}: the server is not `{PROGRAM} mcp`, so it was not started");
        return Some(Finding::warning("foreign_server", message, format!("read it, or {restore}")));
    }
    Some(match handshake(Command::new(&program).args(args).current_dir(project)) {
        Ok(tools) => Finding::ok(
            "server",
            format!("{title}: the server answers, with {}", text::count(tools, "tool")),
        ),
        Err(error) => {
            let message = format!("{title}: {} failed the handshake: {error}", program.display());
            let fix = format!("install Warrant there again, or {restore}");
            Finding::error("handshake", message, fix)
        }
    })
}

/// Returns how many tools the server lists.
fn handshake(server: &mut Command) -> io::Result<usize> {
    let errors = tempfile::NamedTempFile::new()?;
    let mut child =
        server.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(errors.reopen()?).spawn()?;
    let (Some(mut input), Some(output)) = (child.stdin.take(), child.stdout.take()) else {
        return Err(io::ErrorKind::BrokenPipe.into());
    };
    let (sender, lines) = mpsc::channel();
    thread::spawn(move || BufReader::new(output).lines().try_for_each(|line| sender.send(line)));
    let deadline = Instant::now() + PATIENCE;
    let mut ask = |before: &str, method: &str, params: Value| {
        let request = json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params});
        // A server that has ended is told by its silence.
        _ = writeln!(input, "{before}{request}");
        let line = lines.recv_timeout(deadline.saturating_duration_since(Instant::now()));
        let line = line.map_err(|_| io::Error::other(format!("no answer to `{method}`")))??;
        let result =
            serde_json::from_str::<Value>(&line).ok().and_then(|r| r.get("result").cloned());
        result
            .ok_or_else(|| io::Error::other(format!("`{method}` gave {}", text::line(&line, 200))))
    };
    let client = json!({"name": "warrant-doctor", "version": env!("CARGO_PKG_VERSION")});
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    let tools = ask("", "initialize", hello).and_then(|greeting| {
        if greeting["serverInfo"]["name"] != PROGRAM {
            return Err(io::Error::other("it is some other server"));
        }
        let ready = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        let listed = ask(&format!("{ready}\n"), "tools/list", json!({}))?;
        listed["tools"]
            .as_array()
            .map(Vec::len)
            .ok_or_else(|| io::Error::other("it lists no tools"))
    });
    _ = child.kill().and_then(|()| child.wait());
    let said = fs::read_to_string(errors).unwrap_or_default();
    tools.map_err(|error| match said.lines().find(|line| !line.is_empty()) {
        Some(cause) => {
            io::Error::other(format!("{error}, and it said: {}", text::line(cause, 200)))
        }
        None => error,
    })
}
