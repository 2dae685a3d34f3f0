//! Writing the records as transaction files, directly and without a sync for each.

use std::fs::{self, File};

use anyhow::Result;
use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use warrant_ledger::{Change, FOLDER_SIZE, FORMAT, Transaction, digest, name_from};

use super::records::{self, Kind, Record, TOPIC, id};
use crate::harness::Sandbox;

const LEDGER: &str = "work/.warrant/ledger";
const HISTORY_STARTS: &str = "2022-01-01T00:00:00Z";
/// The last records are dated this month, so that a timed write finds its folder half full.
const RECENT: usize = 2 * TOPIC;
/// Those records are dated in the month's first second, so their files' names start with this.
const RECENT_NAME: &str = "01T000000";

/// How records are shared among transactions. Finishing a job is a later revision in both.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// One record to a transaction, as daily work leaves it.
    Single,
    /// 5,000 records to a transaction, as an import leaves it.
    Bulk,
}

/// Leaves a workspace of `size` records and no index, reusing the files of an earlier run.
pub fn seed(sandbox: &Sandbox, size: usize, shape: Shape) -> Result<()> {
    let month: Timestamp = Timestamp::now().strftime("%Y-%m-01T00:00:00Z").to_string().parse()?;
    let sources = [include_str!("ledger.rs"), include_str!("records.rs"), include_str!("words.rs")];
    let key = digest(&(FORMAT, month, sources));
    if fs::read_to_string(sandbox.path("seeded")).is_ok_and(|seeded| seeded == key) {
        remove_timed_writes(sandbox, month)?;
        return remove_index(sandbox);
    }
    eprintln!("Seeding {size} records ({shape:?})");
    sandbox.clone().emptied()?.run(["init"])?;
    let mut files = Files { sandbox, shape, time: HISTORY_STARTS.parse()?, month, in_month: 0 };
    let mut records = records::all(size).peekable();
    while let Some(first) = records.peek() {
        if first.number + RECENT >= size && files.time < month {
            (files.time, files.in_month) = (month, 0);
        }
        let length = if shape == Shape::Single { TOPIC } else { 50 * TOPIC };
        files.add(&records.by_ref().take(length).collect::<Vec<_>>())?;
    }
    // Otherwise the first timed syncs would pay for all of this.
    nix::unistd::syncfs(File::open(sandbox.path(LEDGER))?)?;
    sandbox.write("seeded", key)
}

pub fn remove_index(sandbox: &Sandbox) -> Result<()> {
    let local = sandbox.path("work/.warrant/local");
    if local.exists() {
        fs::remove_dir_all(local)?;
    }
    Ok(())
}

fn remove_timed_writes(sandbox: &Sandbox, month: Timestamp) -> Result<()> {
    let month = sandbox.path(&format!("{LEDGER}/{}", month.strftime("%Y-%m")));
    for folder in fs::read_dir(month).into_iter().flatten() {
        for file in fs::read_dir(folder?.path())? {
            let file = file?;
            if !file.file_name().to_string_lossy().starts_with(RECENT_NAME) {
                fs::remove_file(file.path())?;
            }
        }
    }
    Ok(())
}

struct Files<'a> {
    sandbox: &'a Sandbox,
    shape: Shape,
    /// The next transaction's time.
    time: Timestamp,
    /// The start of the present month.
    month: Timestamp,
    /// Transactions so far in the month of `time`.
    in_month: usize,
}

impl Files<'_> {
    /// Writes records, and then the revisions that finish their jobs.
    fn add(&mut self, records: &[Record]) -> Result<()> {
        let together = if self.shape == Shape::Single { 1 } else { records.len() };
        let mut revisions = Vec::new();
        for group in records.chunks(together) {
            let changes = group.iter().map(|record| self.change(record));
            let transaction = self.write(changes.collect::<Result<_>>()?)?;
            for record in group.iter().filter(|record| record.kind == Kind::Job { done: true }) {
                let mut revision = self.change(record)?;
                revision.fields.insert("status".into(), "done".into());
                revision.revises.push(transaction.clone());
                revisions.push(revision);
            }
        }
        revisions.chunks(together).try_for_each(|group| self.write(group.to_vec()).map(drop))
    }

    /// Writes one transaction, and returns its id.
    fn write(&mut self, changes: Vec<Change>) -> Result<String> {
        let time = self.time;
        let month = time.strftime("%Y-%m").to_string();
        let name = name_from(Rng::with_seed(time.as_millisecond().cast_unsigned()).u64(..));
        let folder = self.in_month / FOLDER_SIZE;
        let id = format!("{month}/{folder:04}/{}-{name}", time.strftime("%dT%H%M%S%3f"));
        let transaction = Transaction::new(id.clone(), time, "bench".into(), changes);
        self.sandbox.write(&format!("{LEDGER}/{id}.json"), transaction.encode())?;
        self.time += SignedDuration::from_millis(if time < self.month { 20_000 } else { 1 });
        let same_month = self.time.strftime("%Y-%m").to_string() == month;
        self.in_month = if same_month { self.in_month + 1 } else { 0 };
        Ok(id)
    }

    fn change(&self, record: &Record) -> Result<Change> {
        let Record { title, detail, .. } = record;
        let (text, parent) = (format!("{title}. {detail}"), record.parent.map(id));
        let needs: Vec<_> = record.needs.iter().copied().map(id).collect();
        let priority = Some(record.priority_name()).filter(|name| *name != "medium");
        let (kind, fields) = match record.kind {
            Kind::Intent => ("intent", json!({"title": title, "detail": detail, "parent": parent})),
            Kind::Job { .. } => (
                "job",
                json!({
                    "title": title, "detail": detail, "intent": parent,
                    "priority": priority, "after": needs,
                }),
            ),
            Kind::Claim { criterion } => (
                "claim",
                json!({
                    "text": title, "intent": parent, "criterion": criterion,
                    "scope": detail, "depends_on": needs,
                }),
            ),
            Kind::Evidence { supports, pins } => {
                let stance = if supports { "supports" } else { "contradicts" };
                let files = pins.then(|| self.pin(record)).transpose()?;
                (
                    "evidence",
                    json!({"claim": parent, "stance": stance, "text": text, "files": files}),
                )
            }
            Kind::Note { failure } => {
                ("note", json!({"text": text, "about": parent, "failure": failure}))
            }
            Kind::Handoff => ("handoff", json!({"text": text, "intent": parent})),
        };
        let mut fields: Map<String, Value> = serde_json::from_value(fields)?;
        // Warrant leaves out what has its default value.
        fields.retain(|_, value| !(value.is_null() || *value == false || *value == json!([])));
        Ok(Change::new(id(record.number), kind.into(), fields))
    }

    /// Writes a small file, and returns pins of it. One file in twenty has changed since.
    fn pin(&self, record: &Record) -> Result<Value> {
        let topic = record.number / TOPIC;
        let path = format!("results/{}/{topic}.txt", topic / 100);
        let content = format!("{}\n", record.detail).repeat(10);
        let edit = if topic % 20 == 7 { "edited\n" } else { "" };
        self.sandbox.write(&format!("work/{path}"), format!("{content}{edit}"))?;
        Ok(json!([{"path": path, "sha256": hex::encode(Sha256::digest(content))}]))
    }
}
