//! What `work` keeps of a job between processes, in a file or a note that one of them holds.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use warrant_core::model::Id;
use warrant_core::{Error, Result};
use warrant_runtime::Runtime;
use warrant_store::{Hold, Store};

use crate::refusal;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Papers {
    /// The run of the attempt that is under way.
    pub run: Option<String>,
    /// What each failed attempt showed. It may quote a check's output, so it stays out of the ledger.
    pub lessons: Vec<String>,
    /// The feedback that was filed on them.
    pub feedback: Vec<Id>,
    /// What the job was when the attempt that is under way began.
    pub terms: Option<Terms>,
    /// The checks that were eased before any worker had it.
    pub eased: Option<Vec<Id>>,
    /// When a process last ran out of attempts at it.
    pub given_up: Option<jiff::Timestamp>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Terms {
    pub text: String,
    pub digest: String,
    pub checks: Vec<Id>,
    /// Whether a worker has had the job since the digest was last compared.
    pub is_due: bool,
}

/// How the name of each hold on a desk starts.
pub(crate) const DESKS: &str = "desk/";

enum Drawer {
    File(PathBuf, File),
    Shared(Store, Hold),
}

pub(crate) struct Desk {
    drawer: Drawer,
    pub papers: Papers,
}

impl Desk {
    /// Returns `None` if another process has it.
    pub fn take(runtime: &Runtime, work: &Id) -> Result<Option<Self>> {
        if let Some(store) = &runtime.runs.store {
            let Some(hold) = store.hold(&[format!("{DESKS}{work}")])? else { return Ok(None) };
            let papers =
                store.noted(hold.name())?.and_then(|text| serde_json::from_str(&text).ok());
            return Ok(Some(Self {
                drawer: Drawer::Shared(store.clone(), hold),
                papers: papers.unwrap_or_default(),
            }));
        }
        let path = runtime.runs.made().map_err(refusal)?.join(format!("{work}.desk"));
        let mut file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(&path)
            .map_err(|error| failed(&path, &error))?;
        if file.try_lock().is_err() {
            return Ok(None);
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(|error| failed(&path, &error))?;
        // The last whole line counts, so a crash while one is added loses nothing.
        let papers =
            bytes.rsplit(|&byte| byte == b'\n').find_map(|line| serde_json::from_slice(line).ok());
        Ok(Some(Self { drawer: Drawer::File(path, file), papers: papers.unwrap_or_default() }))
    }

    pub fn save(&self) -> Result<()> {
        let line = format!("\n{}", serde_json::json!(self.papers));
        match &self.drawer {
            Drawer::Shared(store, hold) => Ok(store.note(hold.name(), Some(line.trim_start()))?),
            Drawer::File(path, file) => {
                let saved = { file }.write_all(line.as_bytes());
                saved.and_then(|()| file.sync_data()).map_err(|error| failed(path, &error))
            }
        }
    }

    pub fn clear(&mut self) {
        self.papers = Papers::default();
        match &self.drawer {
            Drawer::Shared(store, hold) => _ = store.note(hold.name(), None),
            Drawer::File(_, file) => _ = file.set_len(0),
        }
    }
}

fn failed(path: &std::path::Path, error: &io::Error) -> Error {
    Error::refused(
        format!("cannot use {}: {error}", path.display()),
        "free some space or allow writing there",
    )
}
