//! `runtime.concurrency`, across processes: an instance holds the lock on one of so many files.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::Notify;

use crate::disk::private_folder;
use crate::{Error, Result};

pub(crate) struct Slots(Rc<Shared>);

struct Shared {
    folder: PathBuf,
    /// Those of this process, which need not be tried.
    held: RefCell<HashSet<(Rc<str>, u64)>>,
    freed: Notify,
}

pub(crate) struct Slot {
    shared: Rc<Shared>,
    name: (Rc<str>, u64),
    _lock: File,
}

impl Slots {
    pub fn in_folder(folder: PathBuf) -> Self {
        Self(Rc::new(Shared { folder, held: RefCell::default(), freed: Notify::new() }))
    }

    pub async fn take(&self, agent: &str, most: u64, on_wait: impl FnOnce()) -> Result<Slot> {
        private_folder(&self.0.folder)?;
        let (agent, mut on_wait): (Rc<str>, _) = (agent.into(), Some(on_wait));
        loop {
            let mut is_elsewhere = false;
            for name in (0..most)
                .map(|n| (agent.clone(), n))
                .filter(|name| !self.0.held.borrow().contains(name))
            {
                let path = self.0.folder.join(format!("{agent}.{}", name.1));
                match File::create(&path)
                    .map_err(TryLockError::Error)
                    .and_then(|file| file.try_lock().map(|()| file))
                {
                    Ok(lock) => {
                        self.0.held.borrow_mut().insert(name.clone());
                        return Ok(Slot { shared: self.0.clone(), name, _lock: lock });
                    }
                    Err(TryLockError::WouldBlock) => is_elsewhere = true,
                    Err(error) => {
                        return Err(Error::new(
                            format!("cannot lock {}: {error}", path.display()),
                            "check that path",
                        ));
                    }
                }
            }
            on_wait.take_if(|_| is_elsewhere).into_iter().for_each(|tell| tell());
            _ = tokio::time::timeout(Duration::from_millis(100), self.0.freed.notified()).await;
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.shared.held.borrow_mut().remove(&self.name);
        self.shared.freed.notify_one();
    }
}
