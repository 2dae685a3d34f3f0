//! This process, its signals and its children's groups.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process_group, setrlimit};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tokio::signal::unix::{SignalKind, signal};

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// Has Ctrl-C and its kin set a flag. A command runs in a process group of its own, which the
/// terminal's signal does not reach, so Warrant must stay to end it.
pub fn catch_interrupts(flag: &Arc<AtomicBool>) {
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        _ = signal_hook::flag::register(signal, flag.clone());
    }
}

/// Is [`catch_interrupts`], but a second Ctrl-C ends the process at once.
pub fn exit_at_second_interrupt(flag: &Arc<AtomicBool>) {
    _ = signal_hook::flag::register_conditional_shutdown(SIGINT, 130, flag.clone());
    catch_interrupts(flag);
}

/// Returns what ends at the next Ctrl-C or request to end. It needs a running event loop.
pub fn interruption() -> io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
    })
}

/// Raises the limit on open files, as each run holds a journal and a connection or two.
pub fn allow_many_files() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    // Some versions of macOS refuse more than the second, whatever maximum they report.
    _ = [65_536, 10_240].into_iter().any(|wanted| {
        let wanted = maximum.map_or(wanted, |most| most.min(wanted));
        current.is_none_or(|current| current >= wanted)
            || setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }).is_ok()
    });
}

/// Replaces this process with a program, and returns only if that fails.
pub fn become_program(command: &mut Command) -> io::Error {
    command.exec()
}

/// A process group, which is ended when this is dropped.
pub struct Group(Option<Pid>);

impl Group {
    /// Has a command start a group of its own.
    pub fn found(command: &mut Command) {
        command.process_group(0);
    }

    pub fn led_by(process: Option<u32>) -> Self {
        Self(process.and_then(|id| Pid::from_raw(id.cast_signed())))
    }

    /// Has a command start in this group.
    pub fn admit(&self, command: &mut Command) {
        command.process_group(Pid::as_raw(self.0));
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.0.map(|group| kill_process_group(group, Signal::KILL));
    }
}
