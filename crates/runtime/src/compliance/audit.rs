//! The audit log: JSON lines that only grow, each hashed with the one before and signed.
//!
//! A signed head beside it says how far the log had come at its last sync, so that a log that has
//! lost its end does not verify. A writer adds only to a line that verifies, so it never signs over
//! what someone else has put there.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use warrant_aaif::integrity::{PrivateKey, PublicKey};
use warrant_os::{Access, Stamp, read_at, sync_folder, write_at};

use crate::disk::private_folder;
use crate::{Error, Result};

const LOG: &str = "log.jsonl";
const HEAD: &str = "head.json";
/// Where a line's body ends and its seal starts.
const SEAL: &str = r#","entry":"#;
/// No seal or head is longer. A head is padded to it, so that one write replaces it whole.
const WIDTH: u16 = 320;

/// A log, its last line, and where that ends.
type End = (Arc<File>, Seal, u64);

pub struct Audit {
    pub folder: PathBuf,
    /// How its first line starts, which tells it from another workspace's.
    start: String,
    open: RefCell<Option<Open>>,
}

struct Open {
    log: Arc<File>,
    head: File,
    inode: u64,
    /// The last line that this process has seen, and where it ends.
    last: Seal,
    bytes: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Seal {
    entry: u64,
    hash: String,
    signature: String,
}

/// How far a log had come. A copy that is kept elsewhere shows if it is later cut back or replaced.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Head {
    pub entries: u64,
    bytes: u64,
    hash: String,
    signature: String,
}

fn has_signed(key: &PublicKey, text: &str, signature: &str) -> bool {
    key.has_signed(text.as_bytes(), &BASE64_STANDARD.decode(signature).unwrap_or_default())
}

impl Seal {
    fn hash_before(&self, body: &str) -> String {
        let parts = [&self.hash, &self.signature, body];
        hex::encode(parts.iter().fold(Sha256::new(), Sha256::chain_update).finalize())
    }

    fn signed(&self) -> String {
        format!("warrant audit entry {} {}", self.entry, self.hash)
    }

    fn holds(&self, key: &PublicKey) -> bool {
        has_signed(key, &self.signed(), &self.signature)
    }

    /// Returns the end of its line.
    fn text(&self) -> String {
        let Self { entry, hash, signature } = self;
        format!("{SEAL}{entry},\"hash\":\"{hash}\",\"signature\":\"{signature}\"}}\n")
    }

    /// Splits a line, or the end of one, into body and seal.
    fn of(line: &str) -> Option<(&str, Self)> {
        let (body, rest) = line.split_at(line.rfind(SEAL)?);
        let seal: Self = serde_json::from_str(&format!("{{{}", &rest[1..])).ok()?;
        (seal.text() == rest).then_some((body, seal))
    }

    fn ending_at(log: &File, end: u64) -> Option<Self> {
        if end == 0 {
            return Some(Self::default());
        }
        let start = end.saturating_sub(WIDTH.into());
        let size = usize::try_from(end - start).ok()?;
        let bytes = read_at(log, start, size).ok().filter(|bytes| bytes.len() == size)?;
        Self::of(&String::from_utf8_lossy(&bytes)).map(|(_, seal)| seal)
    }
}

impl Head {
    fn signed(&self) -> String {
        format!("warrant audit head {} {} {}", self.entries, self.bytes, self.hash)
    }

    fn write(file: &File, last: &Seal, bytes: u64, key: &PrivateKey) -> io::Result<()> {
        let mut head =
            Self { entries: last.entry, bytes, hash: last.hash.clone(), signature: String::new() };
        head.signature = BASE64_STANDARD.encode(key.sign(head.signed().as_bytes()));
        let line = format!("{:1$}\n", serde_json::to_string(&head)?, usize::from(WIDTH - 1));
        write_at(file, 0, line.as_bytes())
    }

    fn read(file: &File) -> Option<Self> {
        serde_json::from_slice(&read_at(file, 0, WIDTH.into()).ok()?).ok()
    }

    fn holds(&self, key: &PublicKey) -> bool {
        has_signed(key, &self.signed(), &self.signature)
    }
}

/// Does work while no other process writes.
fn locked<T>(log: &File, work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    log.lock()?;
    let outcome = work();
    log.unlock().and(outcome)
}

fn damaged(why: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, why.into())
}

impl Open {
    fn at(folder: &Path) -> io::Result<Self> {
        let mut options = warrant_os::options(Access::Private);
        options.read(true).write(true).create(true);
        let head = options.open(folder.join(HEAD))?;
        let log = options.append(true).open(folder.join(LOG))?;
        let inode = Stamp::of_open(&log)?.inode;
        Ok(Self { log: log.into(), head, inode, last: Seal::default(), bytes: 0 })
    }

    /// Finds the line that other processes have left at the end.
    fn catch_up(&mut self, folder: &Path, key: &PrivateKey) -> io::Result<()> {
        let (mut end, public) = (self.log.metadata()?.len(), key.public());
        if end == self.bytes && end > 0 {
            return Ok(());
        }
        if end == 0 && self.head.metadata()?.len() == 0 {
            Head::write(&self.head, &Seal::default(), 0, key)?;
            self.head.sync_all().and_then(|()| sync_folder(folder))?;
        }
        let head = Head::read(&self.head).filter(|head| head.holds(&public));
        let head = head.ok_or_else(|| damaged("its head is not signed with this machine's key"))?;
        let is_kept = |bytes, hash: &str| {
            Seal::ending_at(&self.log, bytes).is_some_and(|seal| seal.hash == hash)
        };
        if !is_kept(head.bytes, &head.hash) || !is_kept(self.bytes, &self.last.hash) {
            return Err(damaged("it has been cut back or changed"));
        }
        if Seal::ending_at(&self.log, end).is_none() {
            // A crash has cut a line off, before its step was taken.
            let size = usize::try_from(end - head.bytes).map_err(io::Error::other)?;
            let rest = read_at(&self.log, head.bytes, size)?;
            end -= rest.iter().rev().take_while(|&&byte| byte != b'\n').count() as u64;
            self.log.set_len(end)?;
        }
        let last = Seal::ending_at(&self.log, end).filter(|last| end == 0 || last.holds(&public));
        self.last =
            last.ok_or_else(|| damaged("its last entry is not signed with this machine's key"))?;
        self.bytes = end;
        Ok(())
    }
}

impl Audit {
    /// Returns the log of any workspace, to verify.
    pub fn at(folder: PathBuf) -> Self {
        Self { folder, start: String::new(), open: RefCell::default() }
    }

    pub(crate) fn of(state: &Path, workspace: &str) -> Self {
        let start = format!(r#"{{"workspace":"{workspace}","#);
        Self { start, ..Self::at(state.join("audit").join(workspace)) }
    }

    fn failed(&self, error: &io::Error) -> Error {
        let place = self.folder.display();
        match error.kind() {
            io::ErrorKind::InvalidData => Error::new(
                format!("the audit log in {place} does not verify: {error}"),
                "find out why; then restore that folder, or move it aside to start a new log",
            ),
            _ => Error::new(
                format!("cannot use the audit log in {place}: {error}"),
                "check that path",
            ),
        }
    }

    /// Adds an entry, which must be an object that has members.
    pub(crate) fn append(&self, entry: &Value, key: &PrivateKey) -> Result<()> {
        let mut slot = self.open.borrow_mut();
        let inode = Stamp::of(&self.folder.join(LOG)).map(|stamp| stamp.inode).ok();
        let reopen = || {
            private_folder(&self.folder)
                .and_then(|()| Open::at(&self.folder).map_err(|error| self.failed(&error)))
        };
        let open = slot.take().filter(|open| Some(open.inode) == inode).map_or_else(reopen, Ok)?;
        let open = slot.insert(open);
        let mut line = entry.to_string();
        line.pop();
        let added = locked(&open.log.clone(), || {
            open.catch_up(&self.folder, key)?;
            if open.bytes == 0 {
                line.replace_range(..1, &self.start);
            }
            let (entry, hash) = (open.last.entry + 1, open.last.hash_before(&line));
            let mut seal = Seal { entry, hash, signature: String::new() };
            seal.signature = BASE64_STANDARD.encode(key.sign(seal.signed().as_bytes()));
            line.push_str(&seal.text());
            (&*open.log).write_all(line.as_bytes())?;
            (open.last, open.bytes) = (seal, open.bytes + line.len() as u64);
            Ok(())
        });
        added.map_err(|error| self.failed(&error))
    }

    /// Puts what has been added on disk, and only then moves the head, which so is never ahead.
    pub(crate) async fn sync(&self, key: &PrivateKey) -> Result<()> {
        let Some(end) = self.end() else { return Ok(()) };
        let log = end.0.clone();
        let synced = tokio::task::spawn_blocking(move || log.sync_data()).await;
        self.move_head(synced.map_err(io::Error::other).flatten(), end, key)
    }

    /// Is [`Self::sync`], on this thread.
    pub(crate) fn sync_here(&self, key: &PrivateKey) -> Result<()> {
        self.end().map_or(Ok(()), |end| self.move_head(end.0.sync_data(), end, key))
    }

    fn end(&self) -> Option<End> {
        self.open.borrow().as_ref().map(|open| (open.log.clone(), open.last.clone(), open.bytes))
    }

    fn move_head(&self, synced: io::Result<()>, end: End, key: &PrivateKey) -> Result<()> {
        let ((log, last, bytes), open) = (end, self.open.borrow());
        let moved = synced.and_then(|()| {
            let Some(open) = open.as_ref().filter(|open| Arc::ptr_eq(&open.log, &log)) else {
                return Ok(());
            };
            locked(&log, || match Head::read(&open.head).is_some_and(|head| head.bytes < bytes) {
                true => Head::write(&open.head, &last, bytes, key),
                false => Ok(()),
            })
        });
        moved.map_err(|error| self.failed(&error))
    }

    /// Verifies the whole log, and hands each entry's line to `visit`. It must also reach each of
    /// the `earlier` heads. Returns its own head, and how many entries it has.
    pub fn verify(
        &self,
        key: &PublicKey,
        earlier: &[Head],
        mut visit: impl FnMut(&str),
    ) -> Result<(Head, u64)> {
        if !self.folder.join(LOG).exists() && !self.folder.join(HEAD).exists() {
            let message = format!("there is no audit log in {}", self.folder.display());
            return Err(match earlier.iter().map(|head| head.entries).max() {
                Some(lost) => self.failed(&damaged(format!("it is gone, and had {lost} entries"))),
                None => {
                    Error::new(message, "an agent whose `compliance.audit_log` is true starts one")
                }
            });
        }
        let mut check = || {
            let log = File::open(self.folder.join(LOG))?;
            let head = File::open(self.folder.join(HEAD))?;
            let (head, size) = locked(&log, || Ok((Head::read(&head), log.metadata()?.len())))?;
            let head = head.ok_or_else(|| damaged("its head cannot be read"))?;
            let heads: Vec<_> = earlier.iter().chain([&head]).collect();
            if !heads.iter().all(|head| head.holds(key)) {
                return Err(damaged("a head is not signed with this key (--key names another)"));
            }
            let (mut reader, mut line, mut last) =
                (BufReader::new(log.take(size)), Vec::new(), Seal::default());
            while reader.read_until(b'\n', &mut line)? > 0 {
                let (entry, text) = (last.entry + 1, str::from_utf8(&line).unwrap_or_default());
                if !line.ends_with(b"\n") {
                    let why = "was cut off by a crash, or added; the next audited run removes it";
                    return Err(damaged(format!("entry {entry} {why}")));
                }
                if entry == 1 && !text.starts_with(&self.start) {
                    return Err(damaged("it is another workspace's"));
                }
                let follows = |(body, seal): &(&str, Seal)| {
                    (seal.entry, &seal.hash) == (entry, &last.hash_before(body))
                        && heads.iter().all(|head| head.entries != entry || head.hash == seal.hash)
                };
                let found = Seal::of(text).filter(follows);
                last = found
                    .ok_or_else(|| damaged(format!("entry {entry} is not what was written there")))?
                    .1;
                visit(text);
                line.clear();
            }
            match heads.iter().find(|head| head.entries > last.entry) {
                Some(head) => Err(damaged(format!(
                    "it has {} entries, and once had {}",
                    last.entry, head.entries
                ))),
                None if last.entry > 0 && !last.holds(key) => {
                    Err(damaged("its last entry is not signed with this key"))
                }
                None => Ok((head.clone(), last.entry)),
            }
        };
        check().map_err(|error| self.failed(&error))
    }
}
