//! The `file_change` trigger: looking at the files now and then.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use serde_json::json;
use warrant_aaif::model::TriggerType;

use crate::roster::{Armed, Served};
use crate::{Dispatcher, Sender};

const PAUSE: Duration = Duration::from_millis(500);
/// The pause after a look is at least this many times as long as the look took.
const IDLENESS: u32 = 20;

type Stamp = (SystemTime, u64);
type Files = HashMap<PathBuf, Stamp>;

#[derive(Clone, Copy)]
struct Change {
    what: &'static str,
    written: Option<SystemTime>,
    /// Whether the operator has been told that its run did not start.
    is_told: bool,
}

#[derive(Default)]
pub(crate) struct Watch {
    /// The files as the triggers know them, and as they were at the last look.
    files: Option<(Files, Files)>,
    /// The run that each agent last started for each file.
    runs: HashMap<(String, PathBuf), String>,
    /// The changes for which an agent has yet to start.
    due: BTreeMap<(String, PathBuf), Change>,
}

/// Returns the files that are neither hidden nor ignored by git.
fn files_under(folders: &[PathBuf]) -> Files {
    let all = folders
        .iter()
        .flat_map(|folder| ignore::WalkBuilder::new(folder).git_global(false).build().flatten());
    let stamped = |entry: ignore::DirEntry| {
        let data = entry.metadata().ok().filter(std::fs::Metadata::is_file)?;
        Some((entry.into_path(), (data.modified().ok()?, data.len())))
    };
    all.filter_map(stamped).collect()
}

impl Watch {
    /// Returns the changes that have come to rest: a file that is being written is not there yet.
    /// At the first look, those are the files written after `seen`.
    fn changes(&mut self, now: Files, seen: SystemTime) -> Vec<(PathBuf, Change)> {
        let (mut known, last) = self.files.take().unwrap_or_else(|| {
            let mut known = now.clone();
            known.values_mut().filter(|stamp| stamp.0 > seen).for_each(|stamp| stamp.0 = seen);
            (known, now.clone())
        });
        let paths = now.keys().chain(known.keys().filter(|path| !now.contains_key(*path)));
        let mut changed: Vec<_> = paths
            .filter(|path| now.get(*path) != known.get(*path) && now.get(*path) == last.get(*path))
            .cloned()
            .collect();
        changed.sort();
        let note = |path: PathBuf| {
            let stamp = now.get(&path).copied();
            let what = match stamp {
                Some(stamp) => known.insert(path.clone(), stamp).map_or("created", |_| "modified"),
                None => known.remove(&path).map_or("", |_| "removed"),
            };
            (path, Change { what, written: stamp.map(|stamp| stamp.0), is_told: false })
        };
        let changes = changed.into_iter().map(note).collect();
        self.files = Some((known, now));
        changes
    }
}

impl Dispatcher<'_> {
    /// Fires the triggers for what has changed, and returns how long to wait for the next look.
    pub(crate) async fn look_at_files(&self) -> Duration {
        let (roster, began, folders) =
            (self.roster().await, Instant::now(), self.settings.watched.clone());
        let agents: Vec<_> =
            roster.agents.iter().filter(|agent| agent.triggers.iter().any(watches)).collect();
        // Its time is that of the last change that has been answered, also by an earlier server.
        let (mark, started) = (self.runtime.runs.folder.join("watched"), SystemTime::now());
        if agents.is_empty() {
            _ = (self.watch.take(), std::fs::remove_file(mark));
            return PAUSE;
        }
        let seen = mark.metadata().and_then(|data| data.modified()).ok();
        let Ok(files) = tokio::task::spawn_blocking(move || files_under(&folders)).await else {
            return PAUSE;
        };
        let pause = PAUSE.max(began.elapsed() * IDLENESS);
        let changes = self.watch.borrow_mut().changes(files, seen.unwrap_or(started));
        let latest = changes.iter().filter_map(|(_, change)| change.written).max();
        let mut due = std::mem::take(&mut self.watch.borrow_mut().due);
        for (path, change) in changes {
            due.extend(agents.iter().map(|agent| ((agent.key().into(), path.clone()), change)));
        }
        let waited = !due.is_empty();
        for (key, change) in due {
            if let Some(agent) = agents.iter().find(|agent| agent.key() == key.0) {
                self.answer(agent, key, change).await;
            }
        }
        if (waited || seen.is_none()) && self.watch.borrow().due.is_empty() {
            // What has been written since has not come to rest yet.
            let until =
                latest.map_or(started, |latest| latest.min(started)).max(seen.unwrap_or(started));
            let made = self.runtime.runs.made().ok().and_then(|_| File::create(mark).ok());
            _ = made.map(|mark| mark.set_modified(until));
        }
        pause
    }

    /// Starts an agent for a change, or keeps the change for the next look.
    async fn answer(&self, agent: &Served, key: (String, PathBuf), mut change: Change) {
        let last = self.watch.borrow().runs.get(&key).cloned();
        if last.as_ref().is_some_and(|run| self.in_hand.borrow().contains_key(run)) {
            // A removal has no time of its own, and this one came before the run's end.
            change.written.get_or_insert(SystemTime::UNIX_EPOCH);
            self.watch.borrow_mut().due.insert(key, change);
            return;
        }
        if last.is_some_and(|run| self.may_have_made(&run, change)) {
            return;
        }
        let shown = key.1.strip_prefix(&self.runtime.machine.root).unwrap_or(&key.1);
        let payload = json!({"path": shown.to_string_lossy(), "change": change.what});
        let triggers = agent.triggers.iter().filter(|armed| watches(armed));
        match self.fire(agent, triggers, payload, ("file_change", &Sender::default())).await {
            Ok(run) => self.watch.borrow_mut().runs.extend(run.map(|run| (key, run))),
            Err(error) => {
                if !std::mem::replace(&mut change.is_told, true) {
                    let (name, shown) = (&agent.listed.name, shown.display());
                    self.say(&format!("{name} did not start for {shown}: {}", error.message));
                }
                self.watch.borrow_mut().due.insert(key, change);
            }
        }
    }

    /// Returns whether a change may be the work of the run that its file last started, which would
    /// otherwise start itself for ever.
    fn may_have_made(&self, run: &str, change: Change) -> bool {
        let ended = self.runtime.runs.extent(run).ok().flatten().map(|extent| extent.changed);
        change.written.zip(ended).is_some_and(|(written, ended)| written <= ended)
            && self
                .runtime
                .runs
                .read(run)
                .map_or(true, |journal| journal.steps().iter().any(|step| step.writes))
    }
}

fn watches(armed: &Armed) -> bool {
    armed.trigger.r#type == TriggerType::FileChange
}
