//! The `file_change` trigger: looking at the files now and then.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use serde_json::json;
use warrant_aaif::model::TriggerType;

use crate::roster::Armed;
use crate::{Dispatcher, Sender};

const PAUSE: Duration = Duration::from_millis(500);
/// The pause after a look is at least this many times as long as the look took.
const IDLENESS: u32 = 20;

type Stamp = (SystemTime, u64);
type Files = HashMap<PathBuf, Stamp>;

#[derive(Default)]
pub(crate) struct Watch {
    /// The files as the triggers know them, and as they were at the last look.
    files: Option<(Files, Files)>,
    /// The run that each agent last started for each file.
    runs: HashMap<(String, PathBuf), String>,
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
    fn changes(&mut self, now: Files) -> Vec<(PathBuf, &'static str, Option<Stamp>)> {
        let (mut known, last) = self.files.take().unwrap_or_else(|| (now.clone(), now.clone()));
        let paths = now.keys().chain(known.keys().filter(|path| !now.contains_key(*path)));
        let mut changed: Vec<_> = paths
            .filter(|path| now.get(*path) != known.get(*path) && now.get(*path) == last.get(*path))
            .cloned()
            .collect();
        changed.sort();
        let note = |path: PathBuf| match now.get(&path).copied() {
            Some(stamp) => (
                path.clone(),
                known.insert(path, stamp).map_or("created", |_| "modified"),
                Some(stamp),
            ),
            None => (known.remove_entry(&path).map_or(path, |(path, _)| path), "removed", None),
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
        let watches = |armed: &&Armed| armed.trigger.r#type == TriggerType::FileChange;
        let agents: Vec<_> = roster
            .agents
            .iter()
            .filter(|agent| agent.triggers.iter().any(|armed| watches(&armed)))
            .collect();
        if agents.is_empty() {
            self.watch.take();
            return PAUSE;
        }
        let Ok(files) = tokio::task::spawn_blocking(move || files_under(&folders)).await else {
            return PAUSE;
        };
        let (pause, changes) =
            (PAUSE.max(began.elapsed() * IDLENESS), self.watch.borrow_mut().changes(files));
        for (path, change, stamp) in changes {
            let shown =
                path.strip_prefix(&self.runtime.machine.root).unwrap_or(&path).to_string_lossy();
            for agent in
                agents.iter().filter(|agent| !self.may_have_changed(agent.key(), &path, stamp))
            {
                let (payload, sender) =
                    (json!({"path": shown, "change": change}), Sender::default());
                match self
                    .fire(
                        agent,
                        agent.triggers.iter().filter(watches),
                        payload,
                        ("file_change", &sender),
                    )
                    .await
                {
                    Ok(run) => self
                        .watch
                        .borrow_mut()
                        .runs
                        .extend(run.map(|run| ((agent.key().into(), path.clone()), run))),
                    Err(error) => self.say(&format!(
                        "{} did not start for {shown}: {}",
                        agent.listed.name, error.message
                    )),
                }
            }
        }
        pause
    }

    /// Returns whether a change came before the end of the run that this file last started, which
    /// would otherwise start itself for ever by writing to it.
    fn may_have_changed(&self, agent: &str, path: &Path, stamp: Option<Stamp>) -> bool {
        self.watch.borrow().runs.get(&(agent.into(), path.into())).is_some_and(|run| {
            let ended = self.runtime.runs.extent(run).ok().flatten().map(|extent| extent.changed);
            self.in_hand.borrow().contains_key(run)
                || stamp.zip(ended).is_some_and(|((written, _), ended)| written <= ended)
        })
    }
}
