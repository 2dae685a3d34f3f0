//! The little that one hook must tell a later one. Only the newest marks are kept.

use std::path::{Path, PathBuf};

use serde_json::Value;
use warrant_core::Result;
use warrant_ledger::{digest, write_atomically};

use crate::disk;

const KEPT: usize = 200;

pub(super) struct Marks(PathBuf);

impl Marks {
    pub fn of(root: &Path) -> Self {
        Self(root.join(".warrant/local/hook-marks"))
    }

    /// Sets a mark, and returns whether it is new.
    pub fn set(&self, mark: &Value) -> Result<bool> {
        self.change(mark, true)
    }

    /// Clears a mark, and returns whether it was set.
    pub fn clear(&self, mark: &Value) -> Result<bool> {
        self.change(mark, false)
    }

    fn change(&self, mark: &Value, is_set: bool) -> Result<bool> {
        let (mark, all) = (digest(mark), disk::read(&self.0).ok().flatten().unwrap_or_default());
        if all.lines().any(|line| line == mark) == is_set {
            return Ok(false);
        }
        let others = all.lines().filter(|line| *line != mark).take(KEPT);
        let lines: Vec<_> = is_set.then_some(mark.as_str()).into_iter().chain(others).collect();
        write_atomically(&self.0, lines.join("\n").as_bytes())?;
        Ok(true)
    }
}
