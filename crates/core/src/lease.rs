//! Who is working on which job. Leases are not transactions: they belong to one clone.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use warrant_ledger::{Error, write_atomically};

use crate::Result;
use crate::files::{Git, common_folder};
use crate::model::{Id, hash64};

/// How long a lease is remembered after its end, to tell a late finish.
const MEMORY: SignedDuration = SignedDuration::from_hours(24 * 30);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lease {
    /// The name given with `--as`, if any.
    pub name: Option<String>,
    pub worktree: PathBuf,
    pub until: Timestamp,
    /// Whether the holder finished the job, which other worktrees cannot see until they merge.
    #[serde(default)]
    pub finished: bool,
}

impl Lease {
    pub fn holder(&self) -> String {
        let folder = self.worktree.file_name().unwrap_or_default().to_string_lossy();
        self.name.clone().unwrap_or_else(|| format!("worktree {folder}"))
    }

    /// Returns whether a caller is the holder: by name, or else by worktree.
    pub fn is_held_by(&self, name: Option<&str>, worktree: &Path) -> bool {
        match name {
            Some(_) => self.name.as_deref() == name,
            None => self.worktree == worktree,
        }
    }
}

/// Each job's leases, oldest first. Only the last can still be running.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Leases(pub BTreeMap<Id, Vec<Lease>>);

impl Leases {
    pub fn read(root: &Path) -> Self {
        let mut all = Self::default();
        for folder in folders(root) {
            let file = fs::read(folder.join("leases.json")).unwrap_or_default();
            for (job, leases) in serde_json::from_slice::<Self>(&file).unwrap_or_default().0 {
                let known = all.0.entry(job).or_default();
                let new: Vec<_> =
                    leases.into_iter().filter(|lease| !known.contains(lease)).collect();
                known.extend(new);
                known.sort_by_key(|lease| lease.until);
            }
        }
        all
    }

    /// Returns the lease that keeps a job from being taken in this worktree.
    pub fn running(&self, job: &Id, worktree: &Path, now: Timestamp) -> Option<&Lease> {
        let lease = self.0.get(job)?.last()?;
        (lease.until > now && !(lease.finished && lease.worktree == worktree)).then_some(lease)
    }

    /// Changes the leases, while no other process of this clone can.
    pub fn edit<T>(
        root: &Path,
        now: Timestamp,
        edit: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let lock = |folder: &Path| {
            fs::create_dir_all(folder)?;
            let file =
                File::options().append(true).create(true).open(folder.join("leases.lock"))?;
            file.lock().map(|()| file)
        };
        let mut locked = Vec::new();
        let mut refusal = None;
        for folder in folders(root) {
            match lock(&folder) {
                Ok(file) => locked.push((folder, file)),
                Err(error) => refusal = Some(Error::io("write", &folder)(error)),
            }
        }
        if let Some(error) = refusal.filter(|_| locked.is_empty()) {
            return Err(error.into());
        }
        let mut leases = Self::read(root);
        let before = leases.clone();
        let reply = edit(&mut leases)?;
        if leases == before {
            return Ok(reply);
        }
        leases.0.retain(|_, leases| {
            leases.retain(|lease| now.duration_since(lease.until) < MEMORY);
            !leases.is_empty()
        });
        let bytes = serde_json::to_vec(&leases).unwrap_or_default();
        write_atomically(&locked[0].0.join("leases.json"), &bytes)?;
        for (folder, _) in &locked[1..] {
            _ = fs::remove_file(folder.join("leases.json"));
        }
        Ok(reply)
    }

    /// Returns whether other worktrees share these leases.
    pub fn are_shared(root: &Path) -> bool {
        Git::at(root).is_some_and(|git| common_folder(&git).join("worktrees").exists())
    }
}

/// Returns where leases may be, best first. A sandbox can make git's folder read-only.
fn folders(root: &Path) -> impl Iterator<Item = PathBuf> {
    let shared = Git::at(root).map(|git| {
        let place = root.strip_prefix(&git.top).unwrap_or(root).to_string_lossy().into_owned();
        common_folder(&git).join(format!("warrant/{:016x}", hash64(&[&place])))
    });
    shared.into_iter().chain([root.join(".warrant/local")])
}
