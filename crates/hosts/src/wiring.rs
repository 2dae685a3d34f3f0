//! Bringing files in line with pieces: what to do with each piece, and one write to each file.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use warrant_core::{Error, Result};
use warrant_ledger::digest;

use crate::config::Config;
use crate::piece::Piece;
use crate::record::{Author, FileRecord, Record};
use crate::{Machine, Options, State, disk};

/// What an install, update or uninstall did, or would do.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Outcome {
    /// False if a file could not be dealt with.
    pub ok: bool,
    pub dry_run: bool,
    pub changes: Vec<Change>,
    /// What is left for the user.
    pub next: Vec<String>,
    /// Something to say to the agent first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<&'static str>,
    /// What `~` stands for when this is shown.
    #[serde(skip)]
    pub home: PathBuf,
}

impl Outcome {
    pub fn report(&mut self, action: Action, file: &Path, piece: &str, note: Option<String>) {
        self.ok &= action != Action::Failed;
        self.changes.push(Change { action, file: file.into(), piece: piece.into(), note });
    }

    pub fn fail(&mut self, file: &Path, piece: &str, error: &Error) {
        self.report(Action::Failed, file, piece, Some(format!("{error}; {}", error.hint())));
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub action: Action,
    pub file: PathBuf,
    pub piece: String,
    /// Why it was kept, skipped or failed, and what to do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    Added,
    Updated,
    Removed,
    Unchanged,
    /// The user's version stays.
    Kept,
    Skipped,
    Failed,
}

impl Action {
    fn is_edit(self) -> bool {
        matches!(self, Self::Added | Self::Updated | Self::Removed)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verb {
    Install,
    Update,
    Uninstall,
}

pub(crate) struct Task {
    pub piece: Piece,
    /// Whether its install was there before this run.
    pub is_known: bool,
}

pub(crate) struct Wiring<'a> {
    pub machine: &'a Machine,
    pub options: &'a Options,
    pub record: Record,
    pub outcome: Outcome,
    verb: Verb,
    _lock: Option<fs::File>,
}

impl<'a> Wiring<'a> {
    pub fn start(verb: Verb, machine: &'a Machine, options: &'a Options) -> Result<Self> {
        let locks = !options.dry_run && (verb == Verb::Install || machine.config.is_dir());
        let lock = locks.then(|| disk::lock(&machine.config)).transpose()?;
        let outcome = Outcome {
            ok: true,
            dry_run: options.dry_run,
            home: machine.home.clone(),
            ..Outcome::default()
        };
        Ok(Self { machine, options, record: Record::read(machine)?, outcome, verb, _lock: lock })
    }

    pub fn finish(mut self) -> Result<Outcome> {
        if self.record.files.is_empty() {
            self.record.empties.clear();
        }
        self.save().map(|()| self.outcome)
    }

    fn save(&self) -> Result<()> {
        if self.options.dry_run { Ok(()) } else { self.record.save(self.machine) }
    }

    /// Does the tasks. A file that fails is left as it was, and stops no other. The record
    /// keeps up with the files, so that a run that is cut short can be undone.
    pub fn apply(&mut self, tasks: Vec<Task>) -> Result<()> {
        let mut files: BTreeMap<PathBuf, Vec<Task>> = BTreeMap::new();
        for task in tasks {
            let (piece, real) = (&task.piece, disk::real(&task.piece.file));
            if !(self.options.follow_links || self.record.may_change(piece)) {
                self.refuse_link(piece, &real);
                continue;
            }
            let same = files.entry(real).or_default();
            if !same.iter().any(|other| other.piece.name == piece.name) {
                same.push(task);
            }
        }
        for (real, tasks) in files {
            let reported = self.outcome.changes.len();
            if let Err(error) = self.edit(&real, &tasks) {
                self.outcome.changes.truncate(reported);
                tasks
                    .iter()
                    .for_each(|task| self.outcome.fail(&task.piece.file, &task.piece.name, &error));
            }
            if self.outcome.changes[reported..].iter().any(|change| change.action.is_edit()) {
                self.save()?;
            }
        }
        Ok(())
    }

    fn refuse_link(&mut self, piece: &Piece, real: &Path) {
        let is_needed = self.verb == Verb::Install && !piece.is_note();
        let action = if is_needed { Action::Failed } else { Action::Skipped };
        let note = format!(
            "it leads to {}, outside the project's own files; if you made that link, install \
             with --follow-links",
            real.display()
        );
        let is_said = |change: &Change| change.file == piece.file && change.piece == piece.name;
        if !self.outcome.changes.iter().any(is_said) {
            self.outcome.report(action, &piece.file, &piece.name, Some(note));
        }
    }

    fn edit(&mut self, real: &Path, tasks: &[Task]) -> Result<()> {
        let first = &tasks[0].piece;
        let before = disk::read(&first.file)?.unwrap_or_default();
        let mut config = Config::new(&first.file, &before);
        let mut memory = self.record.files.get(real).cloned().unwrap_or_default();
        for task in tasks {
            memory.links.extend(task.piece.strays().then(|| task.piece.file.clone()));
            if let Some((action, note)) = self.settle(task, &mut config, &mut memory)? {
                self.outcome.report(
                    action,
                    &task.piece.file,
                    &task.piece.name,
                    note.map(Into::into),
                );
            }
        }
        let after = config.text();
        if after != before && !self.options.dry_run {
            self.store(real, &before, &after, first)?;
        }
        match memory.pieces.is_empty() {
            true => self.record.files.remove(real),
            false => self.record.files.insert(real.into(), memory),
        };
        Ok(())
    }

    /// Decides what becomes of one piece, and does that to the text.
    fn settle(
        &self,
        Task { piece, is_known }: &Task,
        config: &mut Config,
        memory: &mut FileRecord,
    ) -> Result<Option<(Action, Option<&'static str>)>> {
        let (author, ours) =
            (memory.pieces.remove(&piece.name), Author::Warrant(digest(&piece.content)));
        let state = State::of(piece, config.get(piece.place)?.as_ref(), author.as_ref());
        // What was there before is the user's, unless it is just what we write. Even then a server
        // entry is, as people write those by hand.
        let differs = state == State::Edited && self.verb != Verb::Uninstall;
        let is_theirs = author.is_none() && (differs || (piece.is_server() && !is_known));
        let had = author.clone().unwrap_or(if is_theirs { Author::User } else { ours.clone() });
        let (action, note, author) = match (self.verb, state) {
            (Verb::Uninstall, _) if state == State::Missing || had == Author::User => {
                return Ok(None);
            }
            (_, State::Edited) if !self.options.force => {
                let note = match self.verb {
                    Verb::Uninstall => "it is not as Warrant wrote it; --force removes it",
                    _ => "it is not as Warrant wrote it; --force replaces it",
                };
                (Action::Kept, Some(note), Some(had))
            }
            (Verb::Uninstall, _) => (Action::Removed, None, None),
            (Verb::Update, State::Missing) if author.is_some() && !self.options.force => {
                (Action::Skipped, Some("it was removed; `warrant install` puts it back"), author)
            }
            (_, State::Missing) => (Action::Added, None, Some(ours)),
            (_, State::Current) if had == Author::User => (Action::Unchanged, None, Some(had)),
            (_, State::Current) => (Action::Unchanged, None, Some(ours)),
            (_, State::Stale | State::Edited) => (Action::Updated, None, Some(ours)),
        };
        if action.is_edit() {
            let content = Some(&piece.content).filter(|_| action != Action::Removed);
            config.set(piece.place, content, &mut memory.empties)?;
        }
        memory.pieces.extend(author.map(|author| (piece.name.clone(), author)));
        Ok(Some((action, note)))
    }

    /// Writes a file, or removes one that held nothing but our pieces.
    fn store(&mut self, real: &Path, was: &str, text: &str, piece: &Piece) -> Result<()> {
        if text.is_empty() && !self.record.empties.remove(real) {
            return self.remove(real, piece.project.as_deref());
        }
        let empty = disk::empty_at(real).map(Path::to_owned);
        disk::write(real, Some(was), text, piece.project.is_none())?;
        self.record.empties.extend(empty);
        Ok(())
    }

    /// Removes a file, and the folders that were there only for it.
    pub fn remove(&mut self, file: &Path, project: Option<&Path>) -> Result<()> {
        fs::remove_file(file).map_err(disk::unwritable(file))?;
        for folder in file.ancestors().skip(1) {
            let stays = [project, Some(&self.machine.home)].contains(&Some(folder))
                || self.record.empties.contains(folder);
            if stays || fs::remove_dir(folder).is_err() {
                break;
            }
        }
        Ok(())
    }
}
