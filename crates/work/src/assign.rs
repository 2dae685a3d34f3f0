//! Choosing who works on a job.

use std::collections::BTreeSet;

use warrant_aaif::model::Role;
use warrant_core::model::Job;
use warrant_runtime::{Library, Listed};

use crate::Work;

pub(crate) enum Worker {
    /// A name, id or path.
    Agent(String),
    Command(String),
}

fn words(text: &str) -> BTreeSet<String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// Returns the job's own agent, or else one with the skills that it asks for, or else the user's
/// choice, or else the agent whose skills its words name most, or the only one that there is.
pub(crate) fn choose(job: &Job, work: &Work, library: &Library) -> Result<Worker, String> {
    if let Some(name) = &job.agent {
        // The ledger is shared, so it names agents of the library and no file elsewhere.
        return library.find(name).map_err(|error| error.message).map(file);
    }
    let is_worker = |agent: &&Listed| {
        !agent.deprecated
            && agent.name != Library::PLANNER
            && !matches!(agent.role, Some(Role::Evaluator | Role::Synthesizer))
    };
    let agents: Vec<_> = library.all().iter().filter(is_worker).collect();
    let can =
        |agent: &Listed, skill: &String| agent.skills.iter().any(|own| words(own) == words(skill));
    let able = agents
        .iter()
        .filter(|agent| !job.skills.is_empty() && job.skills.iter().all(|skill| can(agent, skill)));
    if let Some(agent) = able.min_by_key(|agent| agent.skills.len()) {
        return Ok(file(agent));
    }
    let said = words(&format!("{} {}", job.title, job.detail.as_deref().unwrap_or_default()));
    let named = |agent: &Listed| {
        agent
            .skills
            .iter()
            .map(|skill| words(skill))
            .filter(|skill| !skill.is_empty() && skill.is_subset(&said))
            .count()
    };
    let most = agents.iter().map(|agent| named(agent)).max().unwrap_or(0);
    let best: Vec<_> = agents.iter().filter(|agent| named(agent) == most).collect();
    match (&work.agent, &work.command, &best[..]) {
        (Some(name), ..) => Ok(Worker::Agent(name.clone())),
        (_, Some(line), _) => Ok(Worker::Command(line.clone())),
        _ if !job.skills.is_empty() => {
            Err(format!("no agent in agents/ has the skills {}", job.skills.join(", ")))
        }
        (.., [only]) => Ok(file(only)),
        (.., []) => Err("there is no agent in agents/; add one, or pass --command".into()),
        _ => Err(
            "several agents fit it equally; give the job an --agent or a --skill, or pass --agent"
                .into(),
        ),
    }
}

fn file(agent: &Listed) -> Worker {
    Worker::Agent(agent.file.to_string_lossy().into())
}
