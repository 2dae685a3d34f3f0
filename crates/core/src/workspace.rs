//! A workspace, and the two ways that operations use it: reading a view, and writing.

use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use warrant_ledger::{Change, Depth, Error as LedgerError, Ledger, Staleness, Trouble, Writer};
use warrant_store::{Config, Store};

use crate::files::Survey;
use crate::graph::Standings;
use crate::view::View;
use crate::{Caller, Error, Result, text};

/// How long a write goes on trying while other machines come first.
const CONTEST: Duration = Duration::from_mins(5);

/// A request that a workspace can answer.
pub trait Operation {
    type Reply: serde::Serialize;

    fn run(self, workspace: &mut Workspace) -> Result<Self::Reply>;
}

/// A folder that holds `.warrant/`.
pub struct Workspace {
    pub(crate) root: PathBuf,
    pub(crate) ledger: Ledger<Standings>,
    pub(crate) store: Option<Store>,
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

    /// Returns the root of the workspace that holds a real path.
    pub fn root_of(folder: &Path) -> Option<PathBuf> {
        folder.ancestors().find(|above| above.join(".warrant").is_dir()).map(Into::into)
    }

    pub fn expect_root(folder: &Path) -> Result<PathBuf> {
        let start = folder.canonicalize().map_err(LedgerError::io("open", folder))?;
        Self::root_of(&start).ok_or_else(|| {
            let message = format!("there is no workspace in {} or above it", start.display());
            Error::refused(message, "run `warrant init` in the project's top folder")
        })
    }

    /// Returns the workspace that holds a folder.
    pub fn find(folder: &Path, caller: Caller) -> Result<Self> {
        let root = Self::expect_root(folder)?;
        let store = Store::of(&root, caller.database.as_deref())?;
        Ok(Self::at(root, store, caller))
    }

    /// Returns one more use of a workspace that has been found, on the same connections.
    pub fn at(root: PathBuf, store: Option<Store>, caller: Caller) -> Self {
        let ledger = Ledger::at(&root.join(".warrant"), store.as_ref().map(Store::log));
        Self { root, ledger, store, caller }
    }

    /// Returns the database that has its ledger, unless its folder does.
    pub fn store(&self) -> Option<&Store> {
        self.store.as_ref()
    }

    /// Says how old its last answer is, if that came while the database was away.
    pub fn staleness(&self) -> Option<String> {
        self.ledger.staleness().map(notice)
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
        let (root, store, caller) = (&*self.root, self.store.as_ref(), &self.caller);
        let survey = RefCell::new(Survey::new(root, store.is_some(), &*caller.observer));
        Visit { root, ledger: &mut self.ledger, store, caller, survey, patience: Duration::ZERO }
    }

    pub(crate) fn read<T>(&mut self, answer: impl Fn(&View<'_, '_>) -> Result<T>) -> Result<T> {
        self.visit().read(Depth::Folders, answer)
    }
}

fn notice(Staleness { trouble, since }: &Staleness) -> String {
    let time = since.and_then(|since| jiff::Timestamp::try_from(since).ok());
    let age = |time| {
        format!(
            "as it was {:#} ago, at {}",
            jiff::SignedDuration::from_secs(jiff::Timestamp::now().duration_since(time).as_secs()),
            text::minute(time)
        )
    };
    format!(
        "This is the ledger {}, and without leases: {trouble}.",
        time.map_or("as it was last seen".into(), age)
    )
}

pub(crate) struct Visit<'w> {
    pub root: &'w Path,
    pub ledger: &'w mut Ledger<Standings>,
    store: Option<&'w Store>,
    pub caller: &'w Caller,
    pub survey: RefCell<Survey<'w>>,
    /// How long a write waits for a database that is away.
    pub patience: Duration,
}

/// A write under way. Its view shows what has been staged so far.
pub(crate) struct Writing<'a, 'w> {
    pub writer: Writer<'a, Standings>,
    root: &'w Path,
    store: Option<&'w Store>,
    caller: &'w Caller,
    survey: &'a RefCell<Survey<'w>>,
}

impl<'w> Writing<'_, 'w> {
    pub fn view(&self) -> View<'_, 'w> {
        let stale = self.writer.ledger().staleness().map(notice);
        View::new(self.writer.db(), (self.root, self.store, stale), self.caller, self.survey, true)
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
            visit.ledger.staleness().inspect(|stale| visit.caller.observer.stale(&notice(stale)));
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
        let place = (self.root, self.store, self.ledger.staleness().map(notice));
        let view = View::new(&snapshot, place, self.caller, &self.survey, false);
        let reply = view.agree_on_root().and_then(|()| answer(&view));
        let reply = reply.and_then(|reply| view.expect_leases().map(|()| reply));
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
        self.write_alone(|mut writing| {
            let reply = work(&mut writing)?;
            writing.writer.finish()?;
            Ok(reply)
        })
    }

    /// Like [`write`](Self::write), for work that finishes its writer. It is done again whenever
    /// another machine has written meanwhile.
    pub fn write_alone<T>(&mut self, work: impl Fn(Writing<'_, 'w>) -> Result<T>) -> Result<T> {
        let began = Instant::now();
        let written = loop {
            let attempt = |writing: Writing<'_, 'w>| {
                expect_fresh(writing.writer.ledger()).and_then(|()| work(writing))
            };
            match self.with_sound_index(|visit| visit.locked(attempt)) {
                Err(Error::Ledger(LedgerError::Overtaken)) if began.elapsed() < CONTEST => {}
                Err(error) if error.is_away() && began.elapsed() < self.patience => {
                    std::thread::sleep(Duration::from_millis(200));
                }
                written => break written,
            }
        };
        written.map_err(|error| match error {
            Error::Ledger(error) => self.ledger.explain(error).into(),
            refusal => refusal,
        })
    }

    /// Refuses if the last read was made while the database was away.
    pub fn expect_fresh(&self) -> Result<()> {
        expect_fresh(self.ledger)
    }

    pub fn locked<T>(&mut self, work: impl FnOnce(Writing<'_, 'w>) -> Result<T>) -> Result<T> {
        let progress = |done, total| self.caller.observer.progress("indexing", done, total);
        let writer = self.ledger.lock(Depth::Folders, &progress)?;
        let writing = Writing {
            writer,
            root: self.root,
            store: self.store,
            caller: self.caller,
            survey: &self.survey,
        };
        expect_unmoved(self.root, self.store)?;
        writing.view().agree_on_root()?;
        work(writing)
    }

    /// Tries again, on a new index, if the old one turns out to be damaged or is deleted meanwhile.
    fn with_sound_index<T>(&mut self, attempt: impl Fn(&mut Self) -> Result<T>) -> Result<T> {
        expect_unmoved(self.root, self.store)?;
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

fn expect_fresh(ledger: &Ledger<Standings>) -> Result<()> {
    let hint = "nothing was written; try again once it is back";
    ledger
        .staleness()
        .map_or(Ok(()), |stale| Err(Trouble { hint: hint.into(), ..stale.trouble.clone() }.into()))
}

/// A process can outlive a `sync` or a checkout that has moved its ledger.
fn expect_unmoved(root: &Path, store: Option<&Store>) -> Result<()> {
    match Config::file(root).exists() == store.is_some() {
        true => Ok(()),
        false => Err(Error::refused(
            "the ledger has moved between its folder and a database",
            "start this program again",
        )),
    }
}
