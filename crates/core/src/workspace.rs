//! A workspace, and the two ways that operations use it: reading a view, and writing.

use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};

use warrant_ledger::{Change, Depth, Error as LedgerError, Ledger, Writer};

use crate::files::Survey;
use crate::graph::Standings;
use crate::ops::Operation;
use crate::view::View;
use crate::{Caller, Error, Result};

/// A folder that holds `.warrant/`.
pub struct Workspace {
    pub(crate) root: PathBuf,
    pub(crate) ledger: Ledger<Standings>,
    pub caller: Caller,
}

impl Workspace {
    /// Makes a workspace in a folder, unless it is one, and returns whether it did.
    pub fn init(folder: &Path) -> Result<bool> {
        let own = folder.join(".warrant");
        let is_new = !own.is_dir();
        let make = |path: PathBuf, content: &str| match path.exists() {
            true => Ok(()),
            false => fs::write(&path, content).map_err(LedgerError::io("write", &path)),
        };
        fs::create_dir_all(own.join("ledger")).map_err(LedgerError::io("write", &own))?;
        make(own.join(".gitignore"), "/local/\n")?;
        Ok(is_new)
    }

    /// Returns the workspace that holds a folder.
    pub fn find(folder: &Path, caller: Caller) -> Result<Self> {
        let start = folder.canonicalize().map_err(LedgerError::io("open", folder))?;
        let Some(root) = start.ancestors().find(|above| above.join(".warrant").is_dir()) else {
            let message = format!("there is no workspace in {} or above it", start.display());
            return Err(Error::refused(message, "run `warrant init` in the project's top folder"));
        };
        let ledger = Ledger::at(&root.join(".warrant"));
        Ok(Self { root: root.to_owned(), ledger, caller })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Returns a name for this workspace that all worktrees of its clone share, under which to
    /// remember its root key.
    pub fn place(&self) -> String {
        let folder = crate::files::clone_folders(&self.root).next().unwrap_or_default();
        let plain =
            folder.ancestors().nth(2).and_then(|git| git.canonicalize().ok()).unwrap_or_default();
        format!(
            "{:016x}",
            crate::model::hash64(&[
                &plain.to_string_lossy(),
                &folder.file_name().unwrap_or_default().to_string_lossy()
            ])
        )
    }

    pub fn run<O: Operation>(&mut self, request: O) -> Result<O::Reply> {
        request.run(self)
    }

    /// Returns one operation's use of the workspace. Within it, each file is looked at once.
    pub(crate) fn visit(&mut self) -> Visit<'_> {
        let survey = RefCell::new(Survey::new(&self.root, &*self.caller.observer));
        Visit { root: &self.root, ledger: &mut self.ledger, caller: &self.caller, survey }
    }

    pub(crate) fn read<T>(&mut self, answer: impl Fn(&View<'_, '_>) -> Result<T>) -> Result<T> {
        self.visit().read(Depth::Folders, answer)
    }
}

pub(crate) struct Visit<'w> {
    pub root: &'w Path,
    pub ledger: &'w mut Ledger<Standings>,
    pub caller: &'w Caller,
    pub survey: RefCell<Survey<'w>>,
}

/// A write under way. Its view shows what has been staged so far.
pub(crate) struct Writing<'a, 'w> {
    pub writer: Writer<'a, Standings>,
    root: &'w Path,
    caller: &'w Caller,
    survey: &'a RefCell<Survey<'w>>,
}

impl<'w> Writing<'_, 'w> {
    pub fn view(&self) -> View<'_, 'w> {
        View::new(self.writer.db(), self.root, self.caller, self.survey, true)
    }

    /// Stages one transaction, unless it would be empty, and returns its id.
    pub fn stage(&mut self, changes: Vec<Change>) -> Result<Option<String>> {
        let (actor, now) = (&self.caller.actor, (self.caller.clock)());
        Ok((!changes.is_empty()).then(|| self.writer.stage(actor, now, changes)).transpose()?)
    }
}

impl<'w> Visit<'w> {
    /// Answers from the index, once that is up to date. It writes nothing to the ledger.
    pub fn read<T>(
        &mut self,
        depth: Depth,
        answer: impl Fn(&View<'_, 'w>) -> Result<T>,
    ) -> Result<T> {
        let attempt = |visit: &mut Self| {
            let progress = |done, total| visit.caller.observer.progress("indexing", done, total);
            visit.ledger.catch_up(depth, &progress)?;
            visit.answer(&answer)
        };
        match self.with_sound_index(attempt) {
            Err(Error::Ledger(error)) if error.is_unwritable() => {
                self.ledger.index_in_memory()?;
                let reply = attempt(self);
                self.ledger.detach();
                reply
            }
            reply => reply,
        }
    }

    /// Like [`read`](Self::read), straight after a write, which left the index up to date.
    pub fn read_back<T>(&mut self, answer: impl Fn(&View<'_, 'w>) -> Result<T>) -> Result<T> {
        let at_once = self.ledger.is_current().then(|| self.answer(&answer).ok()).flatten();
        at_once.map_or_else(|| self.read(Depth::Folders, answer), Ok)
    }

    fn answer<T>(&mut self, answer: &impl Fn(&View<'_, 'w>) -> Result<T>) -> Result<T> {
        let snapshot = self.ledger.snapshot()?;
        let view = View::new(&snapshot, self.root, self.caller, &self.survey, false);
        let reply = view.agree_on_root().and_then(|()| answer(&view));
        drop(view);
        drop(snapshot);
        match reply {
            Err(Error::NeedsLock) => self.locked(|writing| {
                let reply = answer(&writing.view())?;
                writing.writer.finish()?;
                Ok(reply)
            }),
            reply => reply,
        }
    }

    /// Runs `work` as the only writer, and writes what it staged if it succeeds.
    pub fn write<T>(&mut self, work: impl Fn(&mut Writing<'_, 'w>) -> Result<T>) -> Result<T> {
        let written = self.with_sound_index(|visit| {
            visit.locked(|mut writing| {
                let reply = work(&mut writing)?;
                writing.writer.finish()?;
                Ok(reply)
            })
        });
        written.map_err(|error| match error {
            Error::Ledger(error) => self.ledger.explain(error).into(),
            refusal => refusal,
        })
    }

    pub fn locked<T>(&mut self, work: impl FnOnce(Writing<'_, 'w>) -> Result<T>) -> Result<T> {
        let progress = |done, total| self.caller.observer.progress("indexing", done, total);
        let writer = self.ledger.lock(Depth::Folders, &progress)?;
        let writing =
            Writing { writer, root: self.root, caller: self.caller, survey: &self.survey };
        writing.view().agree_on_root()?;
        work(writing)
    }

    /// Tries again, on a new index, if the old one turns out to be damaged or is deleted meanwhile.
    fn with_sound_index<T>(&mut self, attempt: impl Fn(&mut Self) -> Result<T>) -> Result<T> {
        let mut tries = 0;
        loop {
            tries += 1;
            match attempt(self) {
                Err(Error::Ledger(error)) if tries < 3 && error.is_index_damage() => {
                    _ = self.ledger.discard_index();
                }
                Err(Error::Ledger(error)) if tries < 5 && error.may_be_deletion() => {
                    self.ledger.detach();
                }
                reply => return reply,
            }
        }
    }
}
