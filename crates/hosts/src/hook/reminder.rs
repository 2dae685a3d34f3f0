//! The reminder at a stop. It is of the jobs that the conversation has just worked on, so one that
//! only talks or reads is never held up.

use warrant_core::ops::{LooseEnds, Touch};
use warrant_core::{Result, Workspace};

use super::effects::Effects;
use super::marks::{Mark, Marks};
use super::shell::UNKNOWN;
use crate::disk;

/// Notes what a tool call did. Changing a file is work on each job that is held, and running a
/// program is work on those that this conversation took.
pub(super) fn note(effects: &Effects, workspace: &mut Workspace, marks: &Marks) -> Result<()> {
    let held = LooseEnds::held(workspace);
    let (mut worked, mut runs) = (Vec::new(), effects.runs);
    for (_, words) in &effects.calls {
        match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["job", "take", ref named @ ..] => {
                let named = named.first().filter(|job| !job.contains(UNKNOWN));
                for job in named.map_or_else(|| held.clone(), |job| vec![(*job).into()]) {
                    marks.set(Mark::Took, &job)?;
                }
            }
            ["job", "done", job, ..] if !job.contains(UNKNOWN) => worked.push(job.into()),
            ["job", "done", ..] | ["verify", ..] => runs = true,
            _ => {}
        }
    }
    worked.extend(if runs { marks.get(Mark::Took) } else { vec![] });
    if effects.writes.iter().any(|path| disk::real(path).starts_with(workspace.root())) {
        worked.extend(held);
        workspace.run(Touch { paths: effects.files() })?;
    }
    worked.iter().try_for_each(|job| marks.set(Mark::Worked, job).map(drop))
}

/// Returns a reminder of those jobs that have loose ends. A conversation hears once of each take
/// and each finish, and not at all if that cannot be remembered.
pub(super) fn of(
    jobs: Vec<String>,
    workspace: &mut Workspace,
    marks: &Marks,
) -> Result<Option<String>> {
    let mut lines = Vec::new();
    for end in workspace.run(LooseEnds { jobs })? {
        if marks.set(Mark::Reminded, &format!("{} {:?}", end.id, end.since))? {
            let verb = if end.since.is_some() { "hold" } else { "finished" };
            lines.push(format!("You {verb} {}: {}.", end.name, end.advice.join("; ")));
        }
    }
    let last = "If the job is not yours, or you are only pausing for the user, just stop. Warrant \
                will not ask again.";
    Ok((!lines.is_empty()).then(|| format!("{}\n{last}", lines.join("\n"))))
}
