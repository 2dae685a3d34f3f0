//! The runs that are left to a server: marks in a folder, or tasks in the database's queue.

use std::fs::{self, File};
use std::io;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use warrant_aaif::model::Whole;

use super::file::{SERVED, failed, served_mark};
use super::{Journal, Runs, troubled};
use crate::disk::private_folder;
use crate::text::digest;
use crate::{DEFAULT_QUEUE, Result};

/// One agent's line in one queue.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lane {
    pub queue: String,
    /// What tells its agent from others, in any checkout.
    pub agent: String,
    /// How many runs of that agent may go on at once.
    pub most: u64,
}

impl Lane {
    pub fn name(&self) -> String {
        json!(self).to_string()
    }
}

impl Journal {
    /// Returns whether its first definition is a file of the workspace.
    pub fn is_of_workspace(&self) -> bool {
        self.opening.bundle.0[0].file().is_some_and(|file| file.starts_with(self.root()))
    }

    pub fn lane(&self) -> Lane {
        let first = &self.opening.bundle.0[0];
        let most = |limits: &Value| {
            Whole::deserialize(&limits["concurrency"]).map_or(1, |most| most.get())
        };
        Lane {
            queue: self.opening.origin.queue.clone().unwrap_or(DEFAULT_QUEUE.into()),
            agent: digest(&[first
                .source
                .strip_prefix(&*self.root().to_string_lossy())
                .unwrap_or(&first.source)]),
            most: first.definition["agent"].get("runtime").map_or(u64::MAX, most),
        }
    }
}

impl Runs {
    /// Leaves a run to the servers, also to one that starts after a crash.
    pub(crate) async fn mark_served(&self, journal: &Journal) -> Result<()> {
        if let Some(store) = &self.store {
            return store.enqueue(&journal.lane().name(), journal.id()).map_err(troubled);
        }
        let (mark, folder) = (served_mark(&self.file(journal.id())), self.folder.join(SERVED));
        private_folder(&folder)?;
        let made = tokio::task::spawn_blocking(move || {
            File::create(mark).and_then(|_| warrant_os::sync_folder(&folder))
        });
        made.await.map_err(io::Error::other).flatten().map_err(failed(&self.folder))
    }

    /// Returns the ids of the runs that are left to this server.
    pub fn served(&self) -> Result<Vec<String>> {
        if let Some(store) = &self.store {
            return store.drawn().map_err(troubled);
        }
        let marks = fs::read_dir(self.folder.join(SERVED)).into_iter().flatten().flatten();
        Ok(marks.filter_map(|mark| mark.file_name().into_string().ok()).collect())
    }

    pub fn unserve(&self, id: &str) {
        match &self.store {
            Some(store) => _ = store.dequeue(id),
            None => _ = fs::remove_file(served_mark(&self.file(id))),
        }
    }
}
