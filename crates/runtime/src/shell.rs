//! Running one of the operator's commands. What a model wrote reaches it only on standard input.

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use warrant_os::Group;

use crate::Runtime;
use crate::text::clip;

/// How much of the start of standard output, and of the end of standard error, is kept.
const KEPT_BYTES: usize = 256 << 10;
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub struct Ended {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// Whether it printed more than is kept.
    pub is_cut: bool,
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

impl Runtime {
    /// Runs a command at the root, and keeps secrets out of what it printed. It is an error of the
    /// kind `TimedOut` if it is not done in time.
    pub async fn shell(
        &self,
        line: &str,
        variables: &[(&str, &str)],
        input: &str,
        time: Duration,
    ) -> io::Result<Ended> {
        let mut shell = command(line, &self.machine.root);
        shell.envs(variables.iter().copied());
        let Ended { code, stdout, stderr, is_cut } =
            tokio::time::timeout(time, Box::pin(run(shell, input))).await??;
        Ok(Ended { code, stdout: self.scrubbed(stdout), stderr: self.scrubbed(stderr), is_cut })
    }

    /// Returns whether a line is one command whose program is not here, so that it can do nothing.
    pub(crate) async fn lacks_program(&self, line: &str) -> bool {
        let program = line.split_whitespace().next().unwrap_or_default();
        let test = r#"test -x "$(command -v -- "$PROGRAM")""#;
        !line.contains(['|', ';', '&', '`', '(', '\n'])
            && !program.contains(['=', '$', '~', '"', '\''])
            && !matches!(program, "exec" | "eval" | "command" | ".")
            && self
                .shell(test, &[("PROGRAM", program)], "", PATIENCE)
                .await
                .is_ok_and(|ended| ended.code == Some(1))
    }
}

/// Runs a command in a process group of its own, which ends with it, or when this is dropped.
pub(crate) async fn run(mut shell: Command, input: &str) -> io::Result<Ended> {
    // If this process is killed, the warden's input closes, and it ends the group.
    let mut warden = command("read -r _; kill -s KILL 0", Path::new("/"));
    Group::found(warden.as_std_mut());
    let warden =
        warden.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let group = Group::led_by(warden.id());
    group.admit(shell.as_std_mut());
    let mut child =
        shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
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
                _ = tokio::time::timeout(PATIENCE, talk).await;
                status
            }
        }
    };
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let is_cut = stdout.len() > KEPT_BYTES;
    let cut = if is_cut { "… [cut short]" } else { "" };
    Ok(Ended { code: status?.code(), stdout: text(&stdout) + cut, stderr: text(&stderr), is_cut })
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
