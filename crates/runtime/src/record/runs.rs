//! The user's runs. They are outside the workspace's folder, so no clone can bring a run along.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use warrant_document::quote;
use warrant_os::{Access, replace, sync_folder};
use warrant_store::Store;

use super::entry::Entry;
use super::file::{OnDisk, failed};
use super::shared::Shared;
use super::sheet::Sheet;
use super::{Journal, Opening, Report, Status, troubled};
use crate::compliance::Cipher;
use crate::disk::private_folder;
use crate::secrets::Secrets;
use crate::text::digest;
use crate::{Error, Result};

/// How long a report is trusted that a run is running, and how long any is kept.
const LIVE: Duration = Duration::from_secs(2);
const REMEMBERED: Duration = Duration::from_mins(1);

/// The runs that were started in one workspace or folder.
#[derive(Clone)]
pub struct Runs {
    all: PathBuf,
    pub(super) root: PathBuf,
    pub(crate) cipher: Cipher,
    pub folder: PathBuf,
    /// If there is one, new runs are kept there, and not in the folder.
    pub store: Option<Store>,
    reports: Arc<Mutex<HashMap<String, Known>>>,
}

/// A report, with the size of its journal and when that was read.
type Known = (Option<u64>, Instant, Report);

/// What one process asks of a run that another is running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Signal {
    Cancel,
    Pause,
}

/// How far a journal has come.
pub struct Extent {
    /// It grows with each line.
    pub size: u64,
    pub changed: SystemTime,
}

enum Place {
    File(PathBuf),
    Rows(String),
}

fn unknown(name: &str) -> Error {
    Error::new(format!("there is no run {}", quote(name)), "`warrant agent runs` lists them")
}

impl Runs {
    pub fn of(
        state: &Path,
        root: &Path,
        variables: &BTreeMap<String, String>,
        store: Option<Store>,
    ) -> Self {
        let all = state.join("runs");
        let folder = all.join(&digest(&[&root.to_string_lossy()])[..16]);
        let cipher = Cipher::among(variables);
        Self { folder, all, root: root.into(), cipher, store, reports: Arc::default() }
    }

    /// Returns the folder, which only the user can read.
    pub fn made(&self) -> Result<&Path> {
        private_folder(&self.folder).map(|()| &*self.folder)
    }

    /// Returns what [`Self::note`] has kept under a name.
    pub fn noted(&self, name: &str) -> Result<Option<String>> {
        match &self.store {
            Some(store) => store.noted(name).map_err(troubled),
            None => Ok(fs::read_to_string(self.folder.join(format!("{name}.note"))).ok()),
        }
    }

    pub fn note(&self, name: &str, text: &str) -> Result<()> {
        if let Some(store) = &self.store {
            return store.note(name, Some(text)).map_err(troubled);
        }
        let file = self.folder.join(format!("{name}.note"));
        replace(&file, text.as_bytes(), Access::Private).map_err(failed(&file))
    }

    pub(super) fn file(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.jsonl"))
    }

    fn sheet(&self, name: &str, file: PathBuf) -> Result<Box<dyn Sheet>> {
        match &self.store {
            Some(store) => Shared::create(self, store, name),
            None => self.made().and_then(|_| OnDisk::create(file)),
        }
    }

    pub(crate) fn create(&self, opening: Opening, secrets: &Secrets) -> Result<Journal> {
        let file = self.file(&opening.id);
        if file.metadata().is_ok_and(|data| data.len() == 0) {
            _ = fs::remove_file(&file);
        }
        Journal::create(self.sheet(&opening.id, file)?, opening, secrets, &self.cipher)
    }

    /// Writes a journal that has a past, under a name that makes it no run yet, and returns that.
    pub(crate) async fn draft(
        &self,
        opening: Opening,
        past: &[Entry],
        secrets: &Secrets,
    ) -> Result<Journal> {
        let name = format!("{}.{:016x}.draft", opening.id, fastrand::u64(..));
        let journal = Journal::create(
            self.sheet(&name, self.folder.join(&name))?,
            opening,
            secrets,
            &self.cipher,
        )?;
        past.iter().try_for_each(|entry| journal.write(entry, secrets))?;
        journal.sync().await.map(|()| journal)
    }

    /// Makes a draft its run's journal, unless that has been done. Half a journal would repeat the
    /// writes of the other half, so it gets its name only once it is whole.
    pub(crate) fn publish(&self, draft: &str) -> Result<()> {
        let file = Path::new(draft);
        if !file.is_absolute() {
            return self.store.iter().try_for_each(|store| store.publish(draft)).map_err(troubled);
        }
        match fs::rename(file, file.with_extension("").with_extension("jsonl")) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            renamed => {
                renamed.and_then(|()| sync_folder(&file.with_file_name("."))).map_err(failed(file))
            }
        }
    }

    /// Looks at the journal that has this very id here, unless a crash has left it empty.
    pub fn extent(&self, id: &str) -> Result<Option<Extent>> {
        if let Some(store) = &self.store {
            let found = store.progress(id).map_err(troubled)?;
            return Ok(
                found.map(|own| Extent { size: own.lines.cast_unsigned(), changed: own.changed })
            );
        }
        let data = self.file(id).metadata().ok().filter(|data| data.len() > 0);
        Ok(data.and_then(|data| Some(Extent { size: data.len(), changed: data.modified().ok()? })))
    }

    /// Reads the run whose id starts so. Those of this workspace are looked at first.
    pub fn read(&self, name: &str) -> Result<Journal> {
        self.open(self.find(name)?.ok_or_else(|| unknown(name))?, false)
    }

    /// Returns a run's report, for those who keep asking. A journal that has not grown is not read again,
    /// but now and then if it is running, as its process may have died.
    pub fn report(&self, id: &str) -> Result<Report> {
        let size = self.extent(id)?.map(|extent| extent.size);
        let is_current = |(then, read, report): &&Known| {
            size.is_some()
                && *then == size
                && (report.status != Status::Running || read.elapsed() < LIVE)
        };
        let mut known = self.reports.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((.., report)) = known.get(id).filter(is_current) {
            return Ok(report.clone());
        }
        let report = self.read(id)?.report();
        known.retain(|_, (_, read, _)| read.elapsed() < REMEMBERED);
        known.insert(id.into(), (size, Instant::now(), report.clone()));
        Ok(report)
    }

    /// Opens a run in order to go on with it, unless another process has.
    pub fn hold(&self, name: &str) -> Result<Journal> {
        self.hold_any(name)?.ok_or_else(|| unknown(name))
    }

    /// Is [`Self::hold`], for a run that there may not be.
    pub fn hold_any(&self, name: &str) -> Result<Option<Journal>> {
        self.find(name)?.map(|place| self.open(place, true)).transpose()
    }

    fn open(&self, place: Place, hold: bool) -> Result<Journal> {
        let opened = match (place, &self.store) {
            (Place::File(file), _) => OnDisk::open(file, hold)?,
            (Place::Rows(id), store) => {
                let found = store.as_ref().map(|store| Shared::open(self, store, &id, hold));
                found.transpose()?.flatten().ok_or_else(|| unknown(&id))?
            }
        };
        Journal::open(opened, &self.cipher)
    }

    fn find(&self, name: &str) -> Result<Option<Place>> {
        if name.is_empty() || name.contains(['/', '\0']) {
            return Ok(None);
        }
        let shared =
            self.store.as_ref().map(|store| store.journals(name)).transpose().map_err(troubled)?;
        let mut found: Vec<_> = shared.into_iter().flatten().map(Place::Rows).collect();
        if found.is_empty() {
            found.extend(Some(self.file(name)).filter(|file| file.exists()).map(Place::File));
        }
        let is_named = |file: &PathBuf| {
            file.file_name().is_some_and(|own| own.to_string_lossy().starts_with(name))
        };
        for (folder, depth) in [(&self.folder, 1), (&self.all, 2)] {
            if found.is_empty() {
                found.extend(journals(folder, depth).filter(is_named).map(Place::File));
            }
        }
        match found.len() {
            0 | 1 => Ok(found.pop()),
            many => Err(Error::new(
                format!("{many} runs start with {}", quote(name)),
                "give more of the id",
            )),
        }
    }

    /// Returns the ids of the runs in this workspace's folder whose journals hold a text.
    pub fn holding(&self, text: &str) -> Vec<String> {
        let quoted = serde_json::Value::from(text).to_string();
        let holds = |file: &PathBuf| {
            fs::read_to_string(file).is_ok_and(|lines| lines.contains(&quoted[1..quoted.len() - 1]))
        };
        let found = journals(&self.folder, 1).filter(holds);
        found.filter_map(|file| Some(file.file_stem()?.to_str()?.into())).collect()
    }

    /// Returns the runs here or everywhere, the last to do anything first, and those in the database
    /// before those in files. One that cannot be read is an error in its place.
    pub fn list(
        &self,
        everywhere: bool,
        skip: usize,
    ) -> Result<impl ExactSizeIterator<Item = Result<Report>> + use<>> {
        let mut files: Vec<_> =
            if everywhere { journals(&self.all, 2) } else { journals(&self.folder, 1) }.collect();
        let changed = |file: &PathBuf| {
            file.metadata().and_then(|data| data.modified()).unwrap_or(SystemTime::UNIX_EPOCH)
        };
        files.sort_by_cached_key(|file| std::cmp::Reverse(changed(file)));
        let shared =
            self.store.as_ref().map(|store| store.journals("")).transpose().map_err(troubled)?;
        let places =
            shared.into_iter().flatten().map(Place::Rows).chain(files.into_iter().map(Place::File));
        let runs = self.clone();
        Ok(places
            .skip(skip)
            .collect::<Vec<_>>()
            .into_iter()
            .map(move |place| Ok(runs.open(place, false)?.report())))
    }
}

fn journals(folder: &Path, depth: usize) -> impl Iterator<Item = PathBuf> + use<> {
    let files = walkdir::WalkDir::new(folder).max_depth(depth).into_iter().flatten();
    files
        .map(walkdir::DirEntry::into_path)
        .filter(|file| file.extension().is_some_and(|end| end == "jsonl"))
}
