//! A journal as a file, held by its lock, with marks beside it.

use std::cell::Cell;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use warrant_os::{Access, options, sync_folder};

use super::Signal;
use super::sheet::{Opened, Sheet, taken};
use crate::{Error, Result};

pub(super) const SERVED: &str = "served";

pub(super) struct OnDisk {
    path: PathBuf,
    file: Arc<File>,
    is_linked: Cell<bool>,
}

pub(super) fn failed(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| {
        let hint = "free some space or allow writing there, or set XDG_STATE_HOME";
        Error::new(format!("cannot use the journal {}: {error}", path.display()), hint)
    }
}

pub(super) fn served_mark(journal: &Path) -> PathBuf {
    journal.with_file_name(SERVED).join(journal.file_stem().unwrap_or_default())
}

impl OnDisk {
    fn of(path: PathBuf, file: File) -> Box<dyn Sheet> {
        Box::new(Self { path, file: file.into(), is_linked: Cell::new(false) })
    }

    pub fn create(path: PathBuf) -> Result<Box<dyn Sheet>> {
        let made = options(Access::Private).append(true).create_new(true).open(&path);
        let file = made.and_then(|file| file.lock().map(|()| file)).map_err(failed(&path))?;
        Ok(Self::of(path, file))
    }

    pub fn open(path: PathBuf, hold: bool) -> Result<Opened> {
        let mut file =
            File::options().read(true).append(hold).open(&path).map_err(failed(&path))?;
        let is_live = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        // Not every system turns a shared lock into a sole one.
        hold.then(|| file.unlock()).transpose().map_err(failed(&path))?;
        // Readers hold it only while they read.
        let lock = |_| {
            file.try_lock().inspect_err(|_| std::thread::sleep(Duration::from_millis(5))).is_ok()
        };
        if hold && (is_live || !(0..200).any(lock)) {
            return Err(taken());
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(failed(&path))?;
        // A last line without its end was cut off by a crash, before its step was taken.
        bytes.truncate(bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1));
        if hold { file.set_len(bytes.len() as u64) } else { file.unlock() }
            .map_err(failed(&path))?;
        Ok(Opened { sheet: Self::of(path, file), bytes, is_live })
    }

    fn mark(&self, signal: Signal) -> PathBuf {
        self.path.with_extension(signal.to_string())
    }
}

impl Sheet for OnDisk {
    fn name(&self) -> String {
        self.path.display().to_string()
    }

    fn add(&self, line: &str) -> Result<()> {
        (&*self.file).write_all(line.as_bytes()).map_err(failed(&self.path))
    }

    fn sync(&self) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async {
            let folder = self.path.parent().filter(|_| !self.is_linked.get()).map(Path::to_owned);
            let file = self.file.clone();
            let synced = tokio::task::spawn_blocking(move || {
                file.sync_data()?;
                folder.map_or(Ok(()), |folder| sync_folder(&folder))
            });
            synced.await.map_err(io::Error::other).flatten().map_err(failed(&self.path))?;
            self.is_linked.set(true);
            Ok(())
        })
    }

    fn is_served(&self) -> bool {
        served_mark(&self.path).exists()
    }

    fn signal(&self, signal: Signal, is_set: bool) -> Result<()> {
        let mark = self.mark(signal);
        if is_set { fs::write(mark, "") } else { fs::remove_file(mark) }.map_err(failed(&self.path))
    }

    fn has_signal(&self, signal: Signal) -> bool {
        self.mark(signal).exists()
    }

    fn delete(&self) -> Result<()> {
        [Signal::Cancel, Signal::Pause]
            .into_iter()
            .for_each(|signal| _ = self.signal(signal, false));
        _ = fs::remove_file(served_mark(&self.path));
        fs::remove_file(&self.path).map_err(failed(&self.path))
    }
}
