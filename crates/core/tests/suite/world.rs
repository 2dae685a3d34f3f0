//! A scratch workspace, with short ways to write to it and ask it.

use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use warrant_core::model::Standing;
use warrant_core::ops::{
    Act, Action, Brief, Briefing, Drift, Next, Operation, Receipt, Show, Shown, SyncLedger,
    Verified, Verify, Why, Write,
};
use warrant_core::{Caller, Result, Workspace};

thread_local! {
    static STORE: RefCell<Option<String>> = std::env::var("WARRANT_TEST_STORE").ok().into();
}

/// Keeps the ledgers of this test in their folders, as it is about their files.
pub fn in_folders() {
    STORE.set(None);
}

pub struct World {
    pub workspace: Workspace,
    /// Seconds by which this world's clock is ahead.
    ahead: Arc<AtomicI64>,
    _folder: tempfile::TempDir,
}

impl World {
    /// Its ledger is in the database that `WARRANT_TEST_STORE` names, or without that in its folder.
    pub fn new() -> Self {
        let database = STORE.with_borrow(Clone::clone);
        let folder = tempfile::tempdir().unwrap();
        Workspace::init(folder.path()).unwrap();
        let ahead = Arc::<AtomicI64>::default();
        let (mut caller, offset) = (Caller { database, ..Caller::named("ada") }, ahead.clone());
        caller
            .database
            .is_some()
            .then(|| SyncLedger::default().run(folder.path(), &caller).unwrap());
        caller.clock = Box::new(move || {
            Timestamp::now() + SignedDuration::from_secs(offset.load(Ordering::Relaxed))
        });
        Self { workspace: Workspace::find(folder.path(), caller).unwrap(), ahead, _folder: folder }
    }

    pub fn in_git() -> Self {
        let world = Self::new();
        world.git("init -q");
        world
    }

    pub fn git(&self, arguments: &str) {
        let mut git = Command::new("git");
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(self.root());
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
        let output = git.args(arguments.split(' ')).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    pub fn root(&self) -> &Path {
        self.workspace.root()
    }

    pub fn wait(&self, seconds: i64) {
        self.ahead.fetch_add(seconds, Ordering::Relaxed);
    }

    pub fn become_(&mut self, name: &str) {
        self.workspace.caller.actor = name.into();
        self.workspace.caller.holder = Some(name.into());
    }

    pub fn put(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.root().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn remove(&self, path: &str) {
        fs::remove_file(self.root().join(path)).unwrap();
    }

    #[track_caller]
    pub fn run<O: Operation>(&mut self, request: O) -> O::Reply {
        self.workspace.run(request).unwrap()
    }

    /// Writes one entry, or an array of them.
    pub fn try_write(&mut self, entries: Value) -> Result<Vec<Receipt>> {
        let entries = if entries.is_array() { entries } else { json!([entries]) };
        Ok(self.workspace.run(Write { records: serde_json::from_value(entries).unwrap() })?.records)
    }

    /// Returns the id of the first record.
    #[track_caller]
    pub fn write(&mut self, entries: Value) -> String {
        self.try_write(entries).unwrap()[0].id.to_string()
    }

    /// Returns the message and hint of a write that must be refused and leave nothing.
    #[track_caller]
    pub fn refusal(&mut self, entries: Value) -> String {
        let before = self.transactions();
        let error = self.try_write(entries).unwrap_err();
        assert_eq!(self.transactions(), before);
        format!("{error} | {}", error.hint())
    }

    pub fn intent(&mut self, title: &str) -> String {
        self.write(json!({"kind": "intent", "title": title}))
    }

    pub fn job(&mut self, title: &str, intent: &str) -> String {
        self.write(json!({"kind": "job", "title": title, "intent": intent}))
    }

    /// Adds a claim with some other fields.
    #[track_caller]
    pub fn claim(&mut self, text: &str, mut fields: Value) -> String {
        (fields["kind"], fields["text"]) = ("claim".into(), text.into());
        self.write(fields)
    }

    pub fn support(&mut self, claim: &str, text: &str, files: &[&str]) -> String {
        self.write(json!({"kind": "evidence", "claim": claim, "stance": "supports", "text": text, "files": files}))
    }

    pub fn contradict(&mut self, claim: &str, text: &str) -> String {
        self.write(
            json!({"kind": "evidence", "claim": claim, "stance": "contradicts", "text": text}),
        )
    }

    pub fn try_act(&mut self, id: &str, action: Action) -> Result<Receipt> {
        self.workspace.run(Act {
            id: id.into(),
            action,
            why: Some("a reason".into()),
            ttl: Some("10m".into()),
            kind: None,
        })
    }

    #[track_caller]
    pub fn act(&mut self, id: &str, action: Action) -> Receipt {
        self.try_act(id, action).unwrap()
    }

    #[track_caller]
    pub fn verify(&mut self, id: &str) -> Verified {
        self.run(Verify { id: Some(id.into()), all: false })
    }

    #[track_caller]
    pub fn show(&mut self, id: &str) -> Shown {
        self.run(Show { id: id.into() })
    }

    #[track_caller]
    pub fn standing(&mut self, id: &str) -> Standing {
        self.show(id).record.standing
    }

    /// Returns the tree of reasons, a line each, with the id that each points to.
    pub fn why(&mut self, id: &str) -> String {
        let reasons = self.run(Why { id: id.into() }).reasons.into_iter();
        reasons
            .map(|r| {
                format!("{} {}\n", r.text, r.record.map(|r| r.id.to_string()).unwrap_or_default())
            })
            .collect::<Vec<_>>()
            .concat()
    }

    /// Returns the signal and the record of each drift warning.
    pub fn drift(&mut self) -> Vec<(&'static str, String)> {
        let warnings = self.run(Drift::default()).warnings.into_iter();
        warnings.map(|warning| (warning.signal.into(), warning.record.id.to_string())).collect()
    }

    /// Returns the titles of the ready jobs, in their order.
    pub fn next(&mut self) -> Vec<String> {
        let next = Next { limit: Some(100), ..Next::default() };
        self.run(next).records.into_iter().map(|job| job.title).collect()
    }

    /// Adds an intent with some other fields.
    #[track_caller]
    pub fn goal(&mut self, title: &str, mut fields: Value) -> String {
        (fields["kind"], fields["title"]) = ("intent".into(), title.into());
        self.write(fields)
    }

    #[track_caller]
    pub fn revise(&mut self, id: &str, mut fields: Value) {
        (fields["id"], fields["why"]) = (id.into(), "a reason".into());
        self.write(fields);
    }

    pub fn brief(&mut self, id: Option<&str>) -> Briefing {
        self.run(Brief { id: id.map(Into::into) })
    }

    /// Returns a section of a brief as JSON.
    #[track_caller]
    pub fn section(&mut self, id: Option<&str>, title: &str) -> String {
        json!(self.brief(id).sections.iter().find(|section| section.title == title).unwrap())
            .to_string()
    }

    /// Returns the transaction files, from the root, sorted.
    pub fn transactions(&self) -> Vec<PathBuf> {
        self.files(".warrant/ledger")
    }

    /// Makes a database and its folder alike, so that the files show and feed either.
    pub fn sync(&self) {
        let sync = |_| SyncLedger::default().run(self.root(), &self.workspace.caller).unwrap();
        self.workspace.store().map(sync);
    }

    pub fn files(&self, folder: &str) -> Vec<PathBuf> {
        self.sync();
        let all = walkdir::WalkDir::new(self.root().join(folder))
            .sort_by_file_name()
            .into_iter()
            .flatten();
        all.filter(|entry| entry.file_type().is_file())
            .map(|e| e.path().strip_prefix(self.root()).unwrap().to_owned())
            .collect()
    }

    pub fn copy_from(&self, other: &Self, file: &Path) {
        self.put(file.to_str().unwrap(), fs::read(other.root().join(file)).unwrap());
        self.sync();
    }

    /// Takes the transactions that another world has and this one lacks, as a merge would.
    pub fn pull(&self, other: &Self) {
        for file in other.transactions().iter().filter(|file| !self.root().join(file).exists()) {
            self.put(file.to_str().unwrap(), fs::read(other.root().join(file)).unwrap());
        }
        self.sync();
    }

    /// Returns a new world with the same transactions and none of the other files.
    pub fn fork(&self) -> Self {
        let fork = Self::new();
        fork.pull(self);
        fork
    }

    /// Returns the text of every file below a folder.
    pub fn text_below(&self, folder: &str) -> String {
        let read = |file: &PathBuf| {
            String::from_utf8_lossy(&fs::read(self.root().join(file)).unwrap()).into_owned()
        };
        self.files(folder).iter().map(read).collect()
    }
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, part: impl AsRef<str>) {
    assert!(text.as_ref().contains(part.as_ref()), "no {:?} in:\n{}", part.as_ref(), text.as_ref());
}
