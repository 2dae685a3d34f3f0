//! Running one of the operator's commands. What a model wrote reaches it only on standard input.

use std::path::Path;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use crate::text::clip;

/// How much of the start of standard output, and of the end of standard error, is kept.
const KEPT_BYTES: usize = 256 << 10;

#[derive(Debug)]
pub struct Ended {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ended {
    /// Returns how it ended, and what it said.
    pub fn said(&self) -> String {
        let ending = self.code.map_or("a signal ended it".into(), |code| format!("exit {code}"));
        let stderr =
            &self.stderr[self.stderr.ceil_char_boundary(self.stderr.len().saturating_sub(4000))..];
        let parts = [&ending, &*clip(self.stdout.trim(), 8000), stderr.trim()];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
    }
}

pub(crate) fn command(line: &str, folder: &Path) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", "--", line]).current_dir(folder);
    shell
}

/// Ends a process group when dropped.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        self.0.map(|group| kill_process_group(group, Signal::KILL));
    }
}

/// Runs a command in a process group of its own, which ends with it, or when this is dropped.
pub async fn run(
    line: &str,
    folder: &Path,
    variables: &[(&str, &str)],
    input: &str,
) -> std::io::Result<Ended> {
    let mut shell = command(line, folder);
    shell.envs(variables.iter().copied()).process_group(0);
    let mut child =
        shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let group = Group(child.id().and_then(|id| Pid::from_raw(id.cast_signed())));
    let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
    let ((mut stdin, out), err) = pipes.expect("they are piped");
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let status = {
        // It need not read its input.
        let feed = async move { _ = stdin.write_all(input.as_bytes()).await };
        let talk = async {
            tokio::join!(feed, keep(out, &mut stdout, false), keep(err, &mut stderr, true))
        };
        tokio::pin!(talk);
        tokio::select! {
            _ = &mut talk => child.wait().await,
            status = child.wait() => {
                drop(group);
                // A process that left the group may hold the pipes open.
                _ = tokio::time::timeout(std::time::Duration::from_secs(1), talk).await;
                status
            }
        }
    };
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let cut = if stdout.len() > KEPT_BYTES { "… [cut short]" } else { "" };
    Ok(Ended { code: status?.code(), stdout: text(&stdout) + cut, stderr: text(&stderr) })
}

async fn keep(mut pipe: impl AsyncRead + Unpin, kept: &mut Vec<u8>, tail: bool) {
    let mut buffer = vec![0; 8 << 10];
    while let Ok(size @ 1..) = pipe.read(&mut buffer).await {
        if tail && kept.len() > KEPT_BYTES {
            kept.drain(..KEPT_BYTES / 2);
        }
        if kept.len() <= KEPT_BYTES {
            kept.extend_from_slice(&buffer[..size]);
        }
    }
}
