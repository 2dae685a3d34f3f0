//! Taking in a definition that someone offers, if it can run here.
//!
//! It is kept outside the workspace, in a folder that is named by its content. So it has no grant
//! but what the operator gives to that very definition.

use std::fs;
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;
use warrant_aaif::negotiate::{Verdict, negotiate};
use warrant_document::quote;
use warrant_runtime::{Crew, Library, MANIFEST, Need};

use crate::roster::{Roster, armed};
use crate::{Dispatcher, Error, Order, Result, Sender};

pub(crate) const FILE: &str = "agent.json";
const MAX_GUESTS: usize = 200;

/// A definition, as JSON or CBOR.
pub struct Intake(pub Vec<u8>);

/// Whether a definition was taken in, and what it lacks here.
#[derive(Serialize, JsonSchema)]
pub struct Negotiated {
    pub agent: String,
    /// `accepted`, `degraded` or `rejected`.
    pub verdict: String,
    /// Whether it can be started now. One that is not rejected may wait for the operator's grants.
    pub ready: bool,
    /// The capabilities that it asks for, and this platform lacks.
    pub unsupported: Vec<String>,
    pub missing: Vec<String>,
    pub warnings: Vec<String>,
}

impl Negotiated {
    pub fn is_rejected(&self) -> bool {
        self.verdict == Verdict::Rejected.to_string()
    }
}

impl Order for Intake {
    type Reply = Negotiated;

    async fn carry_out(self, dispatcher: &Dispatcher<'_>, sender: Sender) -> Result<Negotiated> {
        let (roster, runtime, guests) =
            (dispatcher.roster().await, dispatcher.runtime, dispatcher.guests());
        let failed = |error| Error::new(format!("cannot store it: {error}"), "tell the operator");
        fs::create_dir_all(&guests).map_err(failed)?;
        // Its name is hidden, so the roster does not see it yet.
        let draft = tempfile::tempdir_in(&guests).map_err(failed)?;
        let file = draft.path().join(FILE);
        warrant_os::create(&file, self.0.as_ref()).map_err(failed)?;
        let unplaced = |error: Error| {
            Error::new(
                error.message.replace(&*file.to_string_lossy(), "the definition"),
                error.hint,
            )
        };
        let crew = dispatcher
            .crew_at(&Library::of(&runtime.machine.root), &file, true)
            .await
            .map_err(unplaced)?;
        let replaced = predecessors(&roster, &crew)?;
        let outcome = negotiate(&crew.definition().agent, &MANIFEST);
        let is_grant = |need: &Need| {
            ["--allow", "--bind", "--mcp"].iter().any(|start| need.fix.starts_with(start))
        };
        let said =
            |needs: &[Need]| needs.iter().map(|need| need.message.clone()).collect::<Vec<_>>();
        let mut reply = Negotiated {
            agent: crew.name().into(),
            verdict: outcome.verdict.to_string(),
            ready: crew.needs.missing.is_empty(),
            unsupported: outcome.missing.into_iter().map(|gap| gap.capability).collect(),
            missing: said(&crew.needs.missing),
            warnings: [said(&crew.needs.warnings), armed(&crew, true).1].concat(),
        };
        if !crew.needs.missing.iter().all(is_grant) {
            // The refusal of an audited agent is logged.
            _ = crew.expect_ready(runtime);
            reply.verdict = Verdict::Rejected.to_string();
            return Ok(reply);
        }
        let folder =
            guests.join(runtime.id_for(&[&serde_json::json!(crew.definition()).to_string()]));
        if !folder.exists() {
            fs::rename(draft.path(), &folder)
                .and_then(|()| warrant_os::sync_folder(&guests))
                .map_err(failed)?;
        }
        replaced
            .iter()
            .filter(|old| **old != folder)
            .try_for_each(fs::remove_dir_all)
            .map_err(failed)?;
        dispatcher.say(&format!(
            "{} has sent {}, which is kept in {}",
            sender.name,
            quote(crew.name()),
            folder.display()
        ));
        // The same definition may have come before, and have its grants.
        let roster = dispatcher.roster().await;
        let stored = roster.agents.iter().find(|one| one.listed.file.starts_with(&folder));
        reply.missing = stored
            .map(|one| one.crew().map(|crew| said(&crew.needs.missing)))
            .transpose()?
            .unwrap_or(reply.missing);
        Ok(Negotiated { ready: reply.missing.is_empty(), ..reply })
    }
}

/// Returns the folders of the guests that a definition replaces. It may not pose as another agent.
fn predecessors<'r>(roster: &'r Roster, crew: &Crew) -> Result<Vec<&'r Path>> {
    let key = crew.definition().agent_id.as_ref().map_or(crew.name(), |id| &id.0);
    let same = [key, crew.name()].into_iter().filter_map(|name| roster.find(name).ok());
    let mut folders = Vec::new();
    for other in same {
        let is_vouched = other.crew.as_ref().is_ok_and(Crew::is_signed) && !crew.is_signed();
        if !other.is_guest || other.key() != key || is_vouched {
            let message = format!("{} has that id or name here", quote(&other.listed.name));
            return Err(Error::new(
                message,
                "give it its own; only a signed definition replaces a signed one",
            ));
        }
        folders.extend(other.listed.file.parent());
    }
    folders.dedup();
    match folders.is_empty()
        && roster.agents.iter().filter(|one| one.is_guest).count() >= MAX_GUESTS
    {
        true => Err(Error::new(
            format!("{MAX_GUESTS} agents have been taken in"),
            "ask the operator to remove some",
        )),
        false => Ok(folders),
    }
}
