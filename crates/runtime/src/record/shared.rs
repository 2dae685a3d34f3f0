//! A journal in the workspace's database, where any of its machines can go on with it.
//!
//! Others can write there, so no grant is taken from it. What the operator granted to one run stays
//! in a file on the machine where that was done.

use std::borrow::Cow;
use std::cell::Cell;
use std::fs;
use std::path::{Component, Path, PathBuf};

use futures_util::future::LocalBoxFuture;
use warrant_os::{Access, replace};
use warrant_store::{Hold, Store, Trouble};

use super::file::failed;
use super::sheet::{Opened, Sheet, taken};
use super::{Entry, Fact, Opening, Runs, Signal};
use crate::{Error, Grant, Result};

pub(super) struct Shared {
    store: Store,
    name: String,
    hold: Option<Hold>,
    lines: Cell<i64>,
    is_served: bool,
    root: PathBuf,
    granted: PathBuf,
}

impl Shared {
    fn named(runs: &Runs, store: &Store, name: &str, hold: bool) -> Result<Self> {
        let hold = hold
            .then(|| store.hold(&[name.into()]).map_err(troubled)?.ok_or_else(taken))
            .transpose()?;
        let granted = runs.folder.join(name).with_extension("").with_extension("granted");
        let (store, name, root) = (store.clone(), name.into(), runs.root.clone());
        Ok(Self { store, name, hold, lines: Cell::new(0), is_served: false, root, granted })
    }

    pub fn create(runs: &Runs, store: &Store, name: &str) -> Result<Box<dyn Sheet>> {
        Ok(Box::new(Self::named(runs, store, name, true)?))
    }

    pub fn open(runs: &Runs, store: &Store, name: &str, hold: bool) -> Result<Option<Opened>> {
        let own = Self::named(runs, store, name, hold)?;
        Ok(store.journal(name).map_err(troubled)?.map(|found| Opened {
            sheet: Box::new(Self { lines: found.count.into(), is_served: found.is_queued, ..own }),
            bytes: found.text.into(),
            is_live: found.is_held && !hold,
        }))
    }

    fn granted(&self) -> Grant {
        fs::read(&self.granted)
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default()
    }
}

pub fn troubled(trouble: Trouble) -> Error {
    Error::new(trouble.message, trouble.hint)
}

fn grant_in(fact: &mut Fact) -> Option<&mut Grant> {
    match fact {
        Fact::Opened(opening) => Some(&mut opening.options.grant),
        Fact::Resumed(options) => Some(&mut options.grant),
        _ => None,
    }
}

impl Sheet for Shared {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn add(&self, line: &str) -> Result<()> {
        self.lines.update(|lines| lines + 1);
        let hold = self.hold.as_ref().ok_or_else(taken)?;
        hold.add_line(self.lines.get(), line).map_err(troubled)?.then_some(()).ok_or_else(taken)
    }

    fn sync(&self) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async { Ok(()) })
    }

    fn is_served(&self) -> bool {
        self.is_served
    }

    fn signal(&self, signal: Signal, is_set: bool) -> Result<()> {
        if !is_set && !self.has_signal(signal) {
            return Ok(());
        }
        self.store.signal(&self.name, &signal.to_string(), is_set).map_err(troubled)
    }

    /// A worker that has lost its runs is to stop them.
    fn has_signal(&self, signal: Signal) -> bool {
        self.hold.as_ref().is_some_and(|hold| hold.has_signal(&signal.to_string()))
            || signal == Signal::Pause && self.store.is_lost()
    }

    fn delete(&self) -> Result<()> {
        _ = fs::remove_file(&self.granted);
        self.hold.as_ref().ok_or_else(taken)?.delete_journal().map_err(troubled)
    }

    fn outward<'e>(&self, entry: &'e Entry) -> Result<Cow<'e, Entry>> {
        if !matches!(entry.fact, Fact::Opened(_) | Fact::Resumed(_)) {
            return Ok(Cow::Borrowed(entry));
        }
        let mut plain = entry.clone();
        if let Some(grant) = grant_in(&mut plain.fact).filter(|grant| **grant != grant.rules()) {
            let mut all = self.granted();
            all.add(grant);
            replace(&self.granted, serde_json::json!(all).to_string().as_bytes(), Access::Private)
                .map_err(failed(&self.granted))?;
            *grant = grant.rules();
        }
        Ok(Cow::Owned(plain))
    }

    /// A definition gets the grants of the same file of this checkout. One from outside a checkout
    /// gets a file's only if that says the same.
    fn inward(&self, opening: &mut Opening, past: &mut [Entry]) {
        let grants = past.iter_mut().filter_map(|entry| grant_in(&mut entry.fact));
        grants.chain([&mut opening.options.grant]).for_each(|grant| *grant = grant.rules());
        opening.options.grant.add(&self.granted());
        for member in &mut opening.bundle.0 {
            let is_below =
                |inner: &&Path| inner.components().all(|part| matches!(part, Component::Normal(_)));
            match member
                .file()
                .and_then(|file| file.strip_prefix(&opening.root).ok())
                .filter(is_below)
            {
                Some(inner) => member.source = self.root.join(inner).to_string_lossy().into(),
                None if member.is_shipped() && !member.is_planner() => {
                    member.source.insert_str(0, "elsewhere:/");
                }
                None if member.file().is_none() || member.is_on_disk() => {}
                None => member.source.insert_str(0, "elsewhere:"),
            }
        }
        opening.root.clone_from(&self.root);
    }
}
