//! One run's journal: a file of JSON lines that only grows, each hashed with the one before.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::entry::{Entry, FORMAT, Fact, Opening};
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
    pub(super) path: PathBuf,
    file: Arc<File>,
    pub(crate) opening: Opening,
    /// What earlier processes wrote. What this one adds is not kept, as it never looks back.
    pub(super) past: Vec<Entry>,
    traces: HashMap<String, Trace>,
    /// The last line's hash, or `None` once a write has failed and may have left part of a line.
    head: RefCell<Option<String>>,
    is_linked: Cell<bool>,
    cipher: Cipher,
    /// Whether another process was running it.
    pub(super) is_live: bool,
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

fn failed(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| {
        let hint = "free some space or allow writing there, or set XDG_STATE_HOME";
        Error::new(format!("cannot use the journal {}: {error}", path.display()), hint)
    }
}

impl Journal {
    pub(super) fn create(
        path: PathBuf,
        opening: Opening,
        secrets: &Secrets,
        cipher: &Cipher,
    ) -> Result<Self> {
        let made = File::options().append(true).create_new(true).mode(0o600).open(&path);
        let file = made.and_then(|file| file.lock().map(|()| file)).map_err(failed(&path))?;
        let journal = Self::of(path, file, opening, Vec::new(), String::new(), cipher);
        journal.append(Fact::Opened(Box::new(journal.opening.clone())), secrets)?;
        Ok(journal)
    }

    /// Reads a journal. To `hold` it is to be the only process that may add to it.
    pub(super) fn open(path: PathBuf, hold: bool, cipher: &Cipher) -> Result<Self> {
        let mut file =
            File::options().read(true).append(hold).open(&path).map_err(failed(&path))?;
        let is_taken = |outcome| matches!(outcome, Err(TryLockError::WouldBlock));
        let is_live = is_taken(file.try_lock_shared());
        // Readers hold it only while they read.
        if hold
            && (is_live
                || !(0..200).any(|_| {
                    file.try_lock()
                        .inspect_err(|_| std::thread::sleep(Duration::from_millis(5)))
                        .is_ok()
                }))
        {
            return Err(Error::new(
                "another process is running it",
                "wait, or stop it with `warrant agent pause`",
            ));
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(failed(&path))?;
        // A last line without its end was cut off by a crash, before its step was taken.
        let whole = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        let (past, head) = parse(&bytes[..whole], cipher).map_err(|error| {
            Error::new(format!("the journal {} {}", path.display(), error.message), error.hint)
        })?;
        let mut past = past.into_iter();
        let Some(first @ Entry { fact: Fact::Opened(opening), .. }) = &past.next() else {
            return Err(Error::new(
                format!("the journal {} is empty", path.display()),
                "that run never started; start another",
            ));
        };
        if hold { file.set_len(whole as u64) } else { file.unlock() }.map_err(failed(&path))?;
        let past = [Entry { at: first.at, fact: Fact::Resumed(Box::default()) }]
            .into_iter()
            .chain(past)
            .collect();
        Ok(Self { is_live, ..Self::of(path, file, (**opening).clone(), past, head, cipher) })
    }

    fn of(
        path: PathBuf,
        file: File,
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
        let (file, head) = (Arc::new(file), RefCell::new(Some(head)));
        Self {
            path,
            file,
            opening,
            past,
            traces,
            head,
            is_linked: Cell::new(false),
            cipher: cipher.clone(),
            is_live: false,
        }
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
        let failed = failed(&self.path);
        let mut text = serde_json::to_string(entry).map_err(|error| failed(error.into()))?;
        if secrets.first_in(&text).is_some() {
            let mut value = serde_json::to_value(entry).map_err(|error| failed(error.into()))?;
            secrets.scrub_value(&mut value);
            text = value.to_string();
        }
        if self.opening.care.encrypts {
            text = format!("{{{SEALED}{}\"}}", self.cipher.seal(&text)?);
        }
        let before =
            self.head.take().ok_or_else(|| failed(io::Error::other("an earlier write failed")))?;
        let hash = digest(&[&before, &text[1..]]);
        (&*self.file)
            .write_all(format!("{LEAD}{hash}\",{}\n", &text[1..]).as_bytes())
            .map_err(failed)?;
        self.head.replace(Some(hash));
        Ok(())
    }

    pub(crate) async fn sync(&self) -> Result<()> {
        let folder = self.path.parent().filter(|_| !self.is_linked.get()).map(Path::to_owned);
        let file = self.file.clone();
        let synced = tokio::task::spawn_blocking(move || {
            file.sync_data()?;
            folder.map_or(Ok(()), |folder| File::open(folder)?.sync_all())
        });
        synced.await.map_err(io::Error::other).flatten().map_err(failed(&self.path))?;
        self.is_linked.set(true);
        Ok(())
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
