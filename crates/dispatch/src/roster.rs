//! The agents that are served, read again whenever their files, the grants or the signers change.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use croner::Cron;
use jiff::Timestamp;
use warrant_aaif::Kind;
use warrant_aaif::condition::Compiled;
use warrant_aaif::model::{Condition, Trigger, TriggerType, each};
use warrant_runtime::{Crew, Journal, Library, Listed, Options};

use crate::{Dispatcher, Error, Result};

type Stamps = Vec<(PathBuf, Option<(SystemTime, u64)>)>;

pub(crate) struct Roster {
    library: Library,
    pub agents: Vec<Served>,
    stamps: Option<Stamps>,
}

impl Default for Roster {
    fn default() -> Self {
        Self { library: Library::of(Path::new("")), agents: Vec::new(), stamps: None }
    }
}

pub(crate) struct Served {
    pub listed: Listed,
    /// Whether it came by intake.
    pub is_guest: bool,
    pub crew: Result<Crew>,
    pub triggers: Vec<Armed>,
    pub changed: Timestamp,
}

pub(crate) struct Armed {
    pub trigger: Trigger,
    pub filter: Option<Compiled>,
    pub cron: Option<Cron>,
}

impl Served {
    pub fn crew(&self) -> Result<&Crew> {
        self.crew.as_ref().map_err(Error::clone)
    }

    /// Returns what tells it from the others in the keys of runs.
    pub fn key(&self) -> &str {
        self.listed.agent_id.as_ref().unwrap_or(&self.listed.name)
    }
}

impl Roster {
    /// Returns the agent with this id or name. The library comes before the guests.
    pub fn find(&self, name: &str) -> Result<&Served> {
        let guest = self
            .agents
            .iter()
            .find(|one| one.is_guest && (one.key() == name || one.listed.name == name));
        match self.library.find(name) {
            Ok(found) => Ok(self
                .agents
                .iter()
                .find(|one| one.listed.file == found.file)
                .expect("all are served")),
            Err(error) => guest.ok_or(error),
        }
    }
}

fn under(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).hidden(true).sort_by_file_name(Ord::cmp);
    walk.build().flatten().map(ignore::DirEntry::into_path)
}

impl Dispatcher<'_> {
    /// Returns the folder that has a folder for each agent that came by intake.
    pub(crate) fn guests(&self) -> PathBuf {
        self.runtime.runs.folder.join("intake")
    }

    fn stamps(&self, roster: &Roster) -> Stamps {
        let machine = &self.runtime.machine;
        let folders = [machine.root.join("agents"), self.guests(), machine.config.join("signers")];
        let referred = roster
            .agents
            .iter()
            .flat_map(|one| &one.crew)
            .flat_map(|crew| crew.bundle.files().skip(1));
        let own = ["grants.json", "key.pub"].map(|name| machine.config.join(name));
        let files = folders
            .iter()
            .flat_map(|folder| under(folder))
            .chain(own)
            .chain(referred.map(Into::into));
        let stamp = |file: &Path| {
            file.metadata().ok().and_then(|data| Some((data.modified().ok()?, data.len())))
        };
        files.map(|file| (file.clone(), stamp(&file))).collect()
    }

    pub(crate) async fn roster(&self) -> Rc<Roster> {
        let mut roster = self.roster.lock().await;
        let before = self.stamps(&roster);
        if roster.stamps.as_ref() != Some(&before) {
            self.unable.take();
            self.runtime.reread_grants().err().inspect(|error| self.say(&error.message));
            let (library, mut agents) = (Library::of(&self.runtime.machine.root), Vec::new());
            let guests = under(&self.guests())
                .filter(|file| file.ends_with(crate::intake::FILE))
                .filter_map(Listed::at);
            for (listed, is_guest) in library
                .all()
                .iter()
                .map(|one| (one.clone(), false))
                .chain(guests.map(|one| (one, true)))
            {
                let known = roster.agents.iter().find(|one| one.listed.file == listed.file);
                agents.push(self.serve(&library, listed, is_guest, known).await);
            }
            // These stamps are from before the reading, so a change during it is noticed next time.
            *roster = Rc::new(Roster { library, agents, stamps: Some(before) });
        }
        roster.clone()
    }

    /// A guest is under the rules that were given to `serve`, and gets none of its grants.
    pub(crate) fn options_for(&self, is_guest: bool) -> Options {
        let options = self.settings.options.clone();
        if is_guest { Options { grant: options.grant.rules(), ..options } } else { options }
    }

    /// A journal in the database has no grant, so each server gives its own.
    pub(crate) fn options_to_resume(&self, journal: &Journal) -> Options {
        let grant = self
            .runtime
            .runs
            .store
            .as_ref()
            .map(|_| self.options_for(!journal.is_of_workspace()).grant);
        Options { grant: grant.unwrap_or_default(), ..Options::default() }
    }

    pub(crate) async fn crew_at(
        &self,
        library: &Library,
        file: &Path,
        is_guest: bool,
    ) -> Result<Crew> {
        let options = self.options_for(is_guest);
        let bundle = library.open(self.runtime, file, &options.grant).await?;
        let crew = self.runtime.prepare(bundle, options)?;
        if is_guest && !crew.is_signed() && crew.bundle.files().nth(1).is_some() {
            let message = "it would employ an agent of agents/, with that one's grants";
            return Err(Error::new(message, "sign it with a key that the operator trusts"));
        }
        Ok(crew)
    }

    async fn serve(
        &self,
        library: &Library,
        listed: Listed,
        is_guest: bool,
        known: Option<&Served>,
    ) -> Served {
        let crew = self.crew_at(library, &listed.file, is_guest).await;
        let changed = listed
            .file
            .metadata()
            .and_then(|data| data.modified())
            .ok()
            .and_then(|time| time.try_into().ok());
        let changed = changed.unwrap_or_else(Timestamp::now);
        let (triggers, mut faults) =
            crew.as_ref().map(|crew| armed(crew, is_guest)).unwrap_or_default();
        faults.extend(crew.as_ref().map_or_else(
            |error| vec![error.message.clone()],
            |crew| {
                crew.needs
                    .missing
                    .iter()
                    .chain(&crew.needs.warnings)
                    .map(|need| need.message.clone())
                    .collect()
            },
        ));
        if known.is_none_or(|known| known.changed != changed) {
            faults.iter().for_each(|fault| self.say(&format!("{}: {fault}", listed.name)));
        }
        Served { listed, is_guest, crew, triggers, changed }
    }
}

/// Returns the triggers that can fire, and what is wrong with the others.
pub(crate) fn armed(crew: &Crew, is_guest: bool) -> (Vec<Armed>, Vec<String>) {
    let events = crew.definition().agent.events.iter();
    let findings = warrant_aaif::check(Kind::Agent, &serde_json::json!(crew.definition()));
    let (mut armed, mut faults) = (Vec::new(), Vec::new());
    for (n, trigger) in events.flat_map(|events| each(&events.triggers)).enumerate() {
        let place = format!("/agent/events/triggers/{n}/");
        let fault = findings
            .iter()
            .find(|found| found.rule == "readiness" && found.path.starts_with(&place));
        // Otherwise whoever had a token for a moment could have it run for good.
        let is_unvouched = is_guest && !crew.is_signed() && trigger.r#type != TriggerType::Manual;
        let fault = fault
            .map(|found| &*found.message)
            .or(is_unvouched.then_some("no trusted key has signed it"));
        if let Some(why) = fault {
            faults.push(format!("its {} trigger does not fire: {why}", trigger.r#type));
            continue;
        }
        let filter = match &trigger.filter {
            Some(Condition::Structured(filter)) => filter.compile().ok(),
            Some(Condition::Prose(_)) => {
                faults.push(format!(
                    "a model decides the filter of its {} trigger, which is in words",
                    trigger.r#type
                ));
                None
            }
            None => None,
        };
        let cron = trigger
            .schedule
            .as_ref()
            .filter(|_| trigger.r#type == TriggerType::Schedule)
            .and_then(|text| text.parse().ok());
        armed.push(Armed { trigger: trigger.clone(), filter, cron });
    }
    (armed, faults)
}
