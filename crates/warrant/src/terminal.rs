//! Printing and asking: data to stdout, all else to stderr, and no failure when either is closed.

use std::cell::RefCell;
use std::io::{self, IsTerminal, Write};

use anstream::{AutoStream, ColorChoice};
use indicatif::{ProgressBar, ProgressStyle};
use warrant_core::{Error, Observer, Result, Stream, text};

use crate::render::{Render, Text, style};

/// Prints a reply, as JSON or as text.
pub fn print<T: Render + serde::Serialize>(reply: &T, json: bool) -> Result<()> {
    if json {
        return data(&format!("{}\n", serde_json::to_string(reply).unwrap_or_default()));
    }
    let mut text = Text::new(AutoStream::choice(&io::stdout()) != ColorChoice::Never);
    reply.render(&mut text);
    data(&text.finish())
}

/// Prints what a write did. As text that is just ids, for scripts, with the words on stderr.
pub fn print_written<T: Render + serde::Serialize>(
    reply: &T,
    ids: &[&str],
    json: bool,
) -> Result<()> {
    if json {
        return print(reply, json);
    }
    // Where both streams reach one terminal, the words show the ids already.
    if !(io::stdout().is_terminal() && io::stderr().is_terminal()) {
        data(&ids.iter().flat_map(|id| [id, "\n"]).collect::<String>())?;
    }
    say(|text| reply.render(text));
    Ok(())
}

pub fn data(text: &str) -> Result<()> {
    Pipe.write_all(text.as_bytes()).map_err(|error| {
        Error::refused(
            format!("cannot write the output: {error}"),
            "any write to the ledger was made",
        )
    })
}

/// Prints what a model wrote. It cannot act on a terminal, and a pipe gets it as it is.
pub fn words(words: &str) -> Result<()> {
    match io::stdout().is_terminal() {
        true => data(&words.split('\n').map(text::escape).collect::<Vec<_>>().join("\n")),
        false => data(words),
    }
}

pub fn say(write: impl FnOnce(&mut Text)) {
    let mut text = Text::new(AutoStream::choice(&io::stderr()) != ColorChoice::Never);
    write(&mut text);
    _ = io::stderr().write_all(text.finish().as_bytes());
}

pub fn report(error: &Error, json: bool) {
    say(|text| match json {
        true => text.line(serde_json::json!({"error": error.to_string(), "hint": error.hint()})),
        false => error.render(text),
    });
}

/// Asks a question on stderr, and returns the next line of stdin.
pub fn ask(prompt: &str) -> Result<String> {
    line_after(prompt).map(|line| line.trim().to_owned())
}

/// Asks without showing what is typed.
pub fn ask_secret(prompt: &str) -> Result<String> {
    match io::stdin().is_terminal() {
        true => rpassword::prompt_password(prompt).map_err(|_| unanswered()),
        false => line_after(prompt),
    }
}

fn line_after(prompt: &str) -> Result<String> {
    _ = io::stderr().write_all(prompt.as_bytes());
    let line = io::stdin().lines().next().and_then(io::Result::ok);
    if line.is_none() || !io::stdin().is_terminal() {
        say(|text| text.line(""));
    }
    line.ok_or_else(unanswered)
}

fn unanswered() -> Error {
    Error::refused(
        "no answer came",
        "nothing was signed; a human must run this in their own terminal",
    )
}

/// Shows progress, and passes a command's output on.
#[derive(Default)]
pub struct Watcher {
    bar: RefCell<Option<ProgressBar>>,
    /// Whether stdout is kept for JSON.
    json: bool,
}

impl Watcher {
    pub fn new(json: bool) -> Self {
        Self { json, ..Self::default() }
    }
}

impl Observer for Watcher {
    fn progress(&self, work: &str, done: usize, total: usize) {
        let mut bar = self.bar.borrow_mut();
        if done >= total {
            bar.take().inspect(indicatif::ProgressBar::finish_and_clear);
        } else if io::stderr().is_terminal() {
            let bar = bar.get_or_insert_with(|| {
                let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}");
                ProgressBar::no_length()
                    .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
            });
            bar.set_message(work.to_owned());
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        }
    }

    fn stale(&self, notice: &str) {
        static TOLD: std::sync::Once = std::sync::Once::new();
        TOLD.call_once(|| say(|out| out.line(out.paint(style::WARY, text::line(notice, 1000)))));
    }

    fn skipping(&self, why: &str) {
        say(|out| out.line(out.paint(style::WARY, format!("not run: {}", text::line(why, 400)))));
    }

    fn checking(&self, id: &str, command: &str) {
        say(|out| {
            out.line(out.paint(style::DIM, format!("checking {id}: {}", text::line(command, 400))));
        });
    }

    fn output(&self, stream: Stream, bytes: &[u8]) {
        _ = match stream {
            Stream::Stdout if !self.json => Pipe.write_all(bytes),
            _ => io::stderr().write_all(bytes),
        };
    }
}

/// Standard output as a stream whose reader may leave early.
pub struct Pipe;

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
            _ => Ok(bytes.len()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
