//! One command, in a process group of its own, with a time limit and bounded output.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Read;
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

/// How much of the end of all output is kept as the log.
const LOG_BYTES: usize = 64 << 10;
/// How much of the end of standard output a condition can read.
pub const STDOUT_BYTES: usize = 4 << 20;
/// How long a command has to end after it is asked to, before it is killed.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Exit(i32),
    Signal(i32),
    TimedOut(Duration),
    Interrupted,
    NotStarted(String),
}

impl std::fmt::Display for Ending {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Exit(126) => write!(f, "exit 126, not executable"),
            Self::Exit(127) => write!(f, "exit 127, command not found"),
            Self::Exit(code @ 129..=159) => write!(f, "exit {code}, signal {}", code - 128),
            Self::Exit(code) => write!(f, "exit {code}"),
            Self::Signal(signal) => write!(f, "signal {signal}"),
            Self::TimedOut(limit) => write!(f, "timed out after {}s", limit.as_secs()),
            Self::Interrupted => write!(f, "interrupted"),
            Self::NotStarted(cause) => write!(f, "not started: {cause}"),
        }
    }
}

pub struct Finished {
    pub ending: Ending,
    pub stdout: Vec<u8>,
    /// Both streams, as they came.
    pub log: Vec<u8>,
    pub took: Duration,
}

/// Runs a command to its end. No process of its group outlives this call.
pub fn run(
    mut command: Command,
    limit: Duration,
    cancel: &AtomicBool,
    echo: &dyn Fn(Stream, &[u8]),
) -> Finished {
    let start = Instant::now();
    let (mut stdout, mut log) = (VecDeque::new(), VecDeque::new());
    command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped());
    let ending = match command.spawn() {
        Err(error) => Ending::NotStarted(error.to_string()),
        Ok(mut child) => {
            let group = Pid::from_child(&child);
            let out = child.stdout.take().map(|pipe| (Stream::Stdout, OwnedFd::from(pipe)));
            let err = child.stderr.take().map(|pipe| (Stream::Stderr, OwnedFd::from(pipe)));
            let mut pipes = out.into_iter().chain(err).map(|(s, fd)| (s, File::from(fd))).collect();
            let mut take = |stream, bytes: &[u8]| {
                echo(stream, bytes);
                keep_tail(&mut log, bytes, LOG_BYTES);
                if stream == Stream::Stdout {
                    keep_tail(&mut stdout, bytes, STDOUT_BYTES);
                }
            };
            let mut stopped: Option<(Ending, Instant)> = None;
            // The leader is not reaped yet, so that its id cannot pass to another group.
            let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
            while waitid(WaitId::Pid(group), peek).is_ok_and(|status| status.is_none()) {
                if stopped.as_ref().is_some_and(|(_, since)| since.elapsed() > GRACE) {
                    break;
                }
                let interrupted = cancel.load(Ordering::Relaxed);
                if stopped.is_none() && (interrupted || start.elapsed() > limit) {
                    _ = kill_process_group(group, Signal::TERM);
                    let why =
                        if interrupted { Ending::Interrupted } else { Ending::TimedOut(limit) };
                    stopped = Some((why, Instant::now()));
                }
                let pause = (start.elapsed() / 20).min(Duration::from_millis(20));
                pump(&mut pipes, pause, &mut take);
            }
            _ = kill_process_group(group, Signal::KILL);
            _ = child.kill();
            // A process that left the group may hold the pipes open, so do not wait for their end.
            let drained = Instant::now() + GRACE;
            while pump(&mut pipes, Duration::ZERO, &mut take) && Instant::now() < drained {}
            let status = child.wait().ok();
            match (stopped, status.and_then(|status| status.code())) {
                (Some((why, _)), _) => why,
                (None, Some(code)) => Ending::Exit(code),
                (None, None) => Ending::Signal(status.and_then(|s| s.signal()).unwrap_or(0)),
            }
        }
    };
    Finished { ending, stdout: stdout.into(), log: log.into(), took: start.elapsed() }
}

/// Waits for output, passes on what there is, and returns whether there was any.
fn pump(
    pipes: &mut Vec<(Stream, File)>,
    wait: Duration,
    take: &mut dyn FnMut(Stream, &[u8]),
) -> bool {
    let mut polled: Vec<_> =
        pipes.iter().map(|(_, pipe)| PollFd::new(pipe, PollFlags::IN)).collect();
    _ = poll(&mut polled, Timespec::try_from(wait).ok().as_ref());
    let ready: Vec<_> = polled.iter().map(|pipe| !pipe.revents().is_empty()).collect();
    let (mut each, mut buffer) = (ready.iter(), [0; 16 << 10]);
    pipes.retain_mut(|(stream, pipe)| {
        each.next() != Some(&true)
            || pipe.read(&mut buffer).is_ok_and(|size| {
                take(*stream, &buffer[..size]);
                size > 0
            })
    });
    ready.contains(&true)
}

fn keep_tail(tail: &mut VecDeque<u8>, bytes: &[u8], most: usize) {
    tail.extend(bytes);
    tail.drain(..tail.len().saturating_sub(most));
}
