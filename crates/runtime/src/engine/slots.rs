//! `runtime.concurrency`, across processes: an instance holds the lock on one of so many files, or
//! in a fleet the hold on one of so many names.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::Notify;
use warrant_store::{Hold, Store};

use crate::crew::Agent;
use crate::disk::private_folder;
use crate::record::troubled;
use crate::{Error, Result};

pub(crate) struct Slots(Rc<Shared>);

struct Shared {
    folder: PathBuf,
    store: Option<Store>,
    /// Those of this process, which need not be tried.
    held: RefCell<HashSet<(Rc<str>, u64)>>,
    freed: Notify,
}

pub(crate) struct Slot {
    shared: Rc<Shared>,
    name: (Rc<str>, u64),
    _lock: (Option<File>, Option<Hold>),
}

impl Slots {
    pub fn new(folder: PathBuf, store: Option<Store>) -> Self {
        Self(Rc::new(Shared { folder, store, held: RefCell::default(), freed: Notify::new() }))
    }

    pub async fn take(&self, agent: &Agent, most: u64, on_wait: impl FnOnce()) -> Result<Slot> {
        let name: Rc<str> =
            if self.0.store.is_some() { &*agent.in_fleet } else { &*agent.identity }.into();
        let mut on_wait = Some(on_wait);
        loop {
            let is_free = |n: &u64| !self.0.held.borrow().contains(&(name.clone(), *n));
            let mut free = (0..most).filter(is_free).peekable();
            let is_elsewhere = free.peek().is_some();
            let found = match &self.0.store {
                Some(store) => hold(store, &name, free)?.map(|(n, hold)| (n, (None, Some(hold)))),
                None => self.lock(&name, free)?.map(|(n, file)| (n, (Some(file), None))),
            };
            if let Some((n, lock)) = found {
                self.0.held.borrow_mut().insert((name.clone(), n));
                return Ok(Slot { shared: self.0.clone(), name: (name.clone(), n), _lock: lock });
            }
            on_wait.take_if(|_| is_elsewhere).into_iter().for_each(|tell| tell());
            _ = tokio::time::timeout(Duration::from_millis(100), self.0.freed.notified()).await;
        }
    }

    fn lock(&self, agent: &str, free: impl Iterator<Item = u64>) -> Result<Option<(u64, File)>> {
        private_folder(&self.0.folder)?;
        for n in free {
            let path = self.0.folder.join(format!("{agent}.{n}"));
            match File::create(&path)
                .map_err(TryLockError::Error)
                .and_then(|file| file.try_lock().map(|()| file))
            {
                Ok(lock) => return Ok(Some((n, lock))),
                Err(TryLockError::WouldBlock) => {}
                Err(error) => {
                    return Err(Error::new(
                        format!("cannot lock {}: {error}", path.display()),
                        "check that path",
                    ));
                }
            }
        }
        Ok(None)
    }
}

fn hold(
    store: &Store,
    agent: &str,
    mut free: impl Iterator<Item = u64>,
) -> Result<Option<(u64, Hold)>> {
    loop {
        let some: Vec<_> = free.by_ref().take(64).collect();
        let names: Vec<_> = some.iter().map(|n| format!("slot/{agent}/{n}")).collect();
        let found = (!names.is_empty())
            .then(|| store.hold(&names))
            .transpose()
            .map_err(troubled)?
            .flatten();
        if found.is_some() || names.is_empty() {
            return Ok(found.and_then(|hold| {
                Some((some[names.iter().position(|name| name == hold.name())?], hold))
            }));
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.shared.held.borrow_mut().remove(&self.name);
        self.shared.freed.notify_one();
    }
}
