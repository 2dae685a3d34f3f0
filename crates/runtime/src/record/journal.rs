//! One run's journal: JSON lines that are only added to, each hashed with the one before.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::Signal;
use super::entry::{Entry, FORMAT, Fact, Opening};
use super::sheet::{Opened, Sheet};
use crate::compliance::Cipher;
use crate::secrets::Secrets;
use crate::text::digest;
use crate::{Error, Options, Result};

/// Each line starts with this, its hash, and `",`.
const LEAD: &str = r#"{"hash":""#;
const HASH_BYTES: usize = 32;
/// An encrypted line goes on with this, the whole entry, and `"}`.
const SEALED: &str = r#""sealed":""#;

/// A journal as it was when it was opened, and the means to add to it.
pub struct Journal {
    sheet: Box<dyn Sheet>,
    pub(crate) opening: Opening,
    /// What earlier processes wrote. What this one adds is not kept, as it never looks back.
    pub(super) past: Vec<Entry>,
    traces: HashMap<String, Trace>,
    /// The last line's hash, or `None` once a write has failed and may have left part of a line.
    head: RefCell<Option<String>>,
    cipher: Cipher,
    /// Whether another process was running it.
    pub(super) is_live: bool,
    /// Whether this process has left it to a server.
    pub(crate) is_enqueued: bool,
}

/// What the past holds of one step.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Trace {
    pub attempts: u32,
    /// Whether its last attempt has no known end.
    pub is_open: bool,
    /// Where its last entry is.
    last: Option<usize>,
}

impl Journal {
    pub(super) fn create(
        sheet: Box<dyn Sheet>,
        opening: Opening,
        secrets: &Secrets,
        cipher: &Cipher,
    ) -> Result<Self> {
        let journal = Self::of(sheet, opening, Vec::new(), String::new(), cipher);
        journal.append(Fact::Opened(Box::new(journal.opening.clone())), secrets)?;
        Ok(journal)
    }

    pub(super) fn open(Opened { sheet, bytes, is_live }: Opened, cipher: &Cipher) -> Result<Self> {
        let (mut past, head) = parse(&bytes, cipher).map_err(|error| {
            Error::new(format!("the journal {} {}", sheet.name(), error.message), error.hint)
        })?;
        let first = past
            .first_mut()
            .map(|first| std::mem::replace(&mut first.fact, Fact::Resumed(Box::default())));
        let Some(Fact::Opened(mut opening)) = first else {
            return Err(Error::new(
                format!("the journal {} is empty", sheet.name()),
                "that run never started; start another",
            ));
        };
        sheet.inward(&mut opening, &mut past);
        Ok(Self { is_live, ..Self::of(sheet, *opening, past, head, cipher) })
    }

    fn of(
        sheet: Box<dyn Sheet>,
        opening: Opening,
        past: Vec<Entry>,
        head: String,
        cipher: &Cipher,
    ) -> Self {
        let mut traces: HashMap<String, Trace> = HashMap::new();
        for (index, entry) in past.iter().enumerate() {
            let Some(trace) = entry.fact.key().map(|key| traces.entry(key.into()).or_default())
            else {
                continue;
            };
            trace.is_open = matches!(entry.fact, Fact::Began { .. });
            trace.attempts += u32::from(trace.is_open);
            trace.last = Some(index);
        }
        let (head, cipher) = (RefCell::new(Some(head)), cipher.clone());
        Self { sheet, opening, past, traces, head, cipher, is_live: false, is_enqueued: false }
    }

    /// Returns the name under which it is kept.
    pub(crate) fn place(&self) -> String {
        self.sheet.name()
    }

    pub(crate) fn is_served(&self) -> bool {
        self.is_enqueued || self.sheet.is_served()
    }

    /// Asks the process that runs it to stop.
    pub fn signal(&self, signal: Signal) -> Result<()> {
        self.sheet.signal(signal, true)
    }

    pub(crate) fn signalled(&self) -> Option<Signal> {
        [Signal::Cancel, Signal::Pause].into_iter().find(|&signal| self.sheet.has_signal(signal))
    }

    pub(crate) fn clear(&self, signal: Signal) {
        _ = self.sheet.signal(signal, false);
    }

    pub(crate) fn delete(self) -> Result<()> {
        self.sheet.delete()
    }

    pub fn id(&self) -> &str {
        &self.opening.id
    }

    /// Returns the folder that it was started in.
    pub fn root(&self) -> &Path {
        &self.opening.root
    }

    /// Returns the options that it was started and resumed with.
    pub fn options(&self) -> Options {
        let mut all = self.opening.options.clone();
        for entry in &self.past {
            if let Fact::Resumed(more) = &entry.fact {
                all.add((**more).clone());
            }
        }
        all
    }

    pub(crate) fn entries(&self) -> &[Entry] {
        &self.past
    }

    pub(crate) fn trace(&self, key: &str) -> Trace {
        self.traces.get(key).copied().unwrap_or_default()
    }

    pub(crate) fn outcome(&self, key: &str) -> Option<&Value> {
        match &self.past[self.trace(key).last?].fact {
            Fact::Done { value, .. } => Some(value),
            _ => None,
        }
    }

    /// Returns where a write went, if it was sent and has no known end.
    pub(crate) fn open_write(&self, key: &str) -> Option<&str> {
        match &self.past[self.trace(key).last?].fact {
            Fact::Began { to, .. } => to.as_deref(),
            _ => None,
        }
    }

    /// Returns each step's key and outcome, in the order that they ended.
    pub(crate) fn outcomes(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.past.iter().filter_map(|entry| match &entry.fact {
            Fact::Done { key, value, .. } => Some((key.as_str(), value)),
            _ => None,
        })
    }

    /// Returns how long processes have worked on the steps under a path. Waiting does not count.
    pub(crate) fn time_under(&self, path: &str) -> Duration {
        let sittings = self.past.split(|entry| matches!(entry.fact, Fact::Resumed(_)));
        let span = |sitting: &[Entry]| {
            let mut own = sitting
                .iter()
                .filter(|entry| entry.fact.key().is_some_and(|key| key.starts_with(path)));
            let first = own.next()?.at;
            Duration::try_from(own.next_back()?.at.duration_since(first)).ok()
        };
        sittings.filter_map(span).sum()
    }

    /// Adds a line. It survives the death of this process, and after [`Self::sync`] of the machine.
    pub(crate) fn append(&self, fact: Fact, secrets: &Secrets) -> Result<()> {
        self.write(&Entry { at: Timestamp::now(), fact }, secrets)
    }

    /// Adds a line that this process is to read as past.
    pub(crate) fn append_past(&mut self, fact: Fact, secrets: &Secrets) -> Result<()> {
        let entry = Entry { at: Timestamp::now(), fact };
        self.write(&entry, secrets)?;
        if let Some(key) = entry.fact.key() {
            self.traces
                .insert(key.into(), Trace { last: Some(self.past.len()), ..Trace::default() });
        }
        self.past.push(entry);
        Ok(())
    }

    pub(super) fn write(&self, entry: &Entry, secrets: &Secrets) -> Result<()> {
        let failed = |why: &dyn std::fmt::Display| {
            Error::new(
                format!("cannot add to the journal {}: {why}", self.place()),
                "resume the run",
            )
        };
        let entry = self.sheet.outward(entry)?;
        let mut text = serde_json::to_string(&entry).map_err(|error| failed(&error))?;
        if secrets.first_in(&text).is_some() {
            let mut value = serde_json::to_value(&entry).map_err(|error| failed(&error))?;
            secrets.scrub_value(&mut value);
            text = value.to_string();
        }
        if self.opening.care.encrypts {
            text = format!("{{{SEALED}{}\"}}", self.cipher.seal(&text)?);
        }
        let before = self.head.take().ok_or_else(|| failed(&"an earlier write failed"))?;
        let hash = digest(&[&before, &text[1..]]);
        self.sheet.add(&format!("{LEAD}{hash}\",{}\n", &text[1..]))?;
        self.head.replace(Some(hash));
        Ok(())
    }

    pub(crate) async fn sync(&self) -> Result<()> {
        self.sheet.sync().await
    }
}

/// Returns the entries of whole lines, and the last hash.
fn parse(bytes: &[u8], cipher: &Cipher) -> Result<(Vec<Entry>, String)> {
    let (mut entries, mut head) = (Vec::new(), String::new());
    for (line, number) in bytes.split_inclusive(|&byte| byte == b'\n').zip(1..) {
        let damaged = || {
            Error::new(
                format!("is damaged at line {number}"),
                "restore it from a backup, or start a new run",
            )
        };
        let line = str::from_utf8(line).map_err(|_| damaged())?.trim_end();
        let (hash, rest) = line
            .strip_prefix(LEAD)
            .and_then(|rest| rest.split_at_checked(HASH_BYTES))
            .ok_or_else(damaged)?;
        if rest.strip_prefix("\",").is_none_or(|rest| digest(&[&head, rest]) != hash) {
            return Err(damaged());
        }
        let sealed = rest[2..]
            .strip_prefix(SEALED)
            .map(|rest| cipher.open(rest.trim_end_matches(['"', '}'])));
        let opened =
            sealed.transpose().map_err(|error| crate::needs::within("cannot be read", error))?;
        let entry = serde_json::from_str::<Entry>(opened.as_deref().unwrap_or(line)).ok();
        let is_known = |entry: &Entry| !matches!(&entry.fact, Fact::Opened(opening) if opening.format > FORMAT);
        entries.push(
            entry
                .filter(is_known)
                .ok_or_else(|| Error::new("is of a newer format", "install the latest Warrant"))?,
        );
        hash.clone_into(&mut head);
    }
    Ok((entries, head))
}
