//! Who is working on which job. Leases are not transactions: they belong to one clone, or to
//! the database that has the ledger.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use warrant_ledger::{Error, write_atomically};
use warrant_store::{Store, Trouble};

use crate::files::{clone_folders, has_worktrees};
use crate::model::{Id, hash64};
use crate::{Caller, Result};

/// How long a lease is remembered after its end, to tell a late finish.
const MEMORY: SignedDuration = SignedDuration::from_hours(24 * 30);
/// How long other worktrees are told that a job was finished on a branch that they lack.
const FINISHED: SignedDuration = SignedDuration::from_hours(24);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lease {
    /// The name given with `--as`. Without one, the worktree is the holder.
    pub name: Option<String>,
    worktree: PathBuf,
    /// When the holder first took the job.
    #[serde(default)]
    pub since: Timestamp,
    pub until: Timestamp,
    /// Whether the holder finished the job, which other worktrees cannot see until they merge.
    pub finished: bool,
    /// Whether the holder has given it to a worker, who must not change how it is judged.
    #[serde(default)]
    pub supervised: bool,
}

impl Lease {
    pub fn holder(&self) -> String {
        let folder = self.worktree.file_name().unwrap_or_default().to_string_lossy();
        self.name.clone().unwrap_or_else(|| format!("worktree {folder}"))
    }
}

/// Each job's leases, oldest first. Only the last can still be running.
type Table = BTreeMap<Id, Vec<Lease>>;

/// The leases, as one caller sees them at one moment.
#[derive(Clone)]
pub(crate) struct Leases {
    table: Table,
    /// The caller's worktree. In a database, it is named by a hash of its machine and its path.
    root: PathBuf,
    store: Option<Store>,
    /// Why there are none, if the database did not say.
    pub trouble: Option<Trouble>,
    name: Option<String>,
    now: Timestamp,
}

impl Leases {
    pub fn read(root: &Path, store: Option<&Store>, caller: &Caller) -> Self {
        let (name, now) = (caller.holder.clone(), (caller.clock)());
        let mut leases = match store {
            None => Self::at(root, name, now),
            Some(store) => {
                let place = hash64(&[&store.machine(), &root.to_string_lossy()]);
                let name_of = root.file_name().unwrap_or_default().display();
                let root = format!("{place:016x}/{name_of} on {:04x}", place >> 48).into();
                let found = store.leases(None);
                let (store, trouble) = (Some(store.clone()), found.as_ref().err().cloned());
                let (none, found) = (
                    Self { table: Table::new(), root, store, trouble, name, now },
                    found.unwrap_or_default(),
                );
                Self { now: now + found.skew, ..none.with(&found) }
            }
        };
        leases.table.retain(|_, _| !caller.publishes);
        leases
    }

    fn with(&self, found: &warrant_store::Leases) -> Self {
        let parse =
            |(job, text): &(String, String)| job.parse().ok().zip(serde_json::from_str(text).ok());
        Self { table: found.all.iter().filter_map(parse).collect(), ..self.clone() }
    }

    fn at(root: &Path, name: Option<String>, now: Timestamp) -> Self {
        let mut table = Table::new();
        for folder in clone_folders(root) {
            let file = fs::read(folder.join("leases.json")).unwrap_or_default();
            for (job, mut leases) in serde_json::from_slice::<Table>(&file).unwrap_or_default() {
                let known = table.entry(job).or_default();
                leases.retain(|lease| !known.contains(lease));
                known.extend(leases);
                known.sort_by_key(|lease| lease.until);
            }
        }
        Self { table, root: root.to_owned(), store: None, trouble: None, name, now }
    }

    /// Reads the leases again and changes those of one job, as if no other process could.
    pub fn edit<T>(self, job: &Id, mut edit: impl FnMut(&mut Self) -> Result<T>) -> Result<T> {
        let Some(store) = &self.store else { return self.edit_file(edit) };
        loop {
            let found = store.leases(Some(job.as_str()))?;
            let mut leases = self.with(&found);
            let reply = edit(&mut leases)?;
            leases.forget_old();
            let text = leases.table.get(job).map(|all| serde_json::json!(all).to_string());
            if store.swap_leases(job.as_str(), found.version, text.as_deref())? {
                return Ok(reply);
            }
        }
    }

    fn forget_old(&mut self) {
        self.table.retain(|_, all| {
            all.retain(|lease| self.now.duration_since(lease.until) < MEMORY);
            !all.is_empty()
        });
    }

    fn edit_file<T>(self, edit: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let lock = |folder: &Path| {
            fs::create_dir_all(folder)?;
            let file =
                File::options().append(true).create(true).open(folder.join("leases.lock"))?;
            file.lock().map(|()| file)
        };
        let (mut locked, mut refusal) = (Vec::new(), None);
        for folder in clone_folders(&self.root) {
            match lock(&folder) {
                Ok(file) => locked.push((folder, file)),
                Err(error) => refusal = Some(Error::io("write", &folder)(error)),
            }
        }
        if let Some(error) = refusal.filter(|_| locked.is_empty()) {
            return Err(error.into());
        }
        let mut leases = Self::at(&self.root, self.name, self.now);
        let before = leases.table.clone();
        let reply = edit(&mut leases)?;
        leases.forget_old();
        if leases.table != before {
            let bytes = serde_json::to_vec(&leases.table).unwrap_or_default();
            write_atomically(&locked[0].0.join("leases.json"), &bytes)?;
            locked[1..]
                .iter()
                .for_each(|(folder, _)| _ = fs::remove_file(folder.join("leases.json")));
        }
        Ok(reply)
    }

    /// Returns the jobs that cannot be taken in this worktree, sorted.
    pub fn held(&self) -> impl Iterator<Item = &Id> {
        self.table.keys().filter(|job| self.running(job).is_some())
    }

    /// Returns the jobs that someone holds in this worktree.
    pub fn here(&self) -> impl Iterator<Item = (&Id, &Lease)> {
        let running = self.table.keys().filter_map(|job| Some((job, self.running(job)?)));
        running.filter(|(_, lease)| lease.worktree == self.root)
    }

    /// Returns the lease that keeps a job from being taken in this worktree.
    pub fn running(&self, job: &Id) -> Option<&Lease> {
        let lease = self.table.get(job)?.last()?;
        let is_own_finish = lease.finished && lease.worktree == self.root;
        (lease.until > self.now && !is_own_finish).then_some(lease)
    }

    /// Returns a job's last lease, if that ran out while the job was unfinished.
    pub fn lapsed(&self, job: &Id) -> Option<&Lease> {
        self.table.get(job)?.last().filter(|lease| lease.until <= self.now && !lease.finished)
    }

    pub fn is_mine(&self, lease: &Lease) -> bool {
        !lease.finished
            && lease.name == self.name
            && (self.name.is_some() || lease.worktree == self.root)
    }

    /// Returns whether the caller has a lease on a job, running or not.
    pub fn has_had(&self, job: &Id) -> bool {
        self.table.get(job).is_some_and(|all| all.iter().any(|lease| self.is_mine(lease)))
    }

    /// Gives the caller a job, in place of any lease that it had on it.
    pub fn hold(&mut self, job: &Id, time: SignedDuration, supervised: bool) -> Lease {
        let mut all = self.table.get(job).into_iter().flatten();
        let since = all.find(|lease| self.is_mine(lease)).map_or(self.now, |lease| lease.since);
        self.release(job);
        let all = self.table.entry(job.clone()).or_default();
        let (name, worktree) = (self.name.clone(), self.root.clone());
        let lease =
            Lease { name, worktree, since, until: self.now + time, finished: false, supervised };
        all.retain(|other| other.until <= self.now && !other.finished);
        all.push(lease.clone());
        lease
    }

    pub fn release(&mut self, job: &Id) {
        let mut all = self.table.remove(job).unwrap_or_default();
        all.retain(|lease| !self.is_mine(lease));
        self.table.insert(job.clone(), all);
    }

    /// Ends every running lease on a job, and tells other worktrees that it is finished.
    pub fn finish(&mut self, job: &Id) {
        self.hold(job, FINISHED, false);
        let all = self.table.entry(job.clone()).or_default();
        let last = all.pop().filter(|_| self.store.is_none() && has_worktrees(&self.root));
        all.extend(last.map(|lease| Lease { finished: true, ..lease }));
    }
}
