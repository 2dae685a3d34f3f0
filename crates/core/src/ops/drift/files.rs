//! Files that changed outside the scope of the work in hand.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use jiff::Timestamp;
use warrant_os::Stamp;

use super::{Patrol, Sign, Signal};
use crate::files::{Bounds, Git, Local, relative};
use crate::graph::{Flag, Mark, Slot};
use crate::lease::Leases;
use crate::model::{Id, Kind, Record};
use crate::ops::scope::Scope;
use crate::ops::{Operation, timestamp};
use crate::view::{Found, View};
use crate::{Result, Workspace, text};

/// How many files a warning, or a finished job, names.
const MOST_FILES: usize = 50;

/// Note, on this machine alone, that the caller has changed some files. That tells whose job a
/// change belongs to, and is never evidence.
#[derive(Clone, Debug)]
pub struct Touch {
    /// Those outside the workspace are passed over.
    pub paths: Vec<String>,
}

impl Operation for Touch {
    type Reply = ();

    fn run(self, Workspace { root, store, caller, .. }: &mut Workspace) -> Result<()> {
        let base = caller.folder.as_deref().unwrap_or(root);
        let paths = self.paths.iter().filter_map(|path| relative(root, base, path).ok());
        let (paths, leases) =
            (paths.collect::<BTreeSet<_>>(), Leases::read(root, store.as_ref(), caller));
        let mut grown = Vec::new();
        for (job, _) in leases.here().filter(|(_, lease)| leases.is_mine(lease)) {
            let known = trace(root, job);
            if !paths.is_subset(&known) {
                let all = serde_json::to_vec(&known.union(&paths).collect::<Vec<_>>());
                grown.push((job.as_str(), all.unwrap_or_default()));
            }
        }
        Local::traces(root, leases.here().count()).put_all(&grown);
        Ok(())
    }
}

fn trace(root: &Path, job: &Id) -> BTreeSet<String> {
    let stored = Local::traces(root, 0).get(job.as_str()).unwrap_or_default();
    serde_json::from_slice(&stored).unwrap_or_default()
}

/// Work that changed files may belong to.
struct Owner {
    id: Id,
    bounds: Bounds,
    since: Timestamp,
    trace: BTreeSet<String>,
}

impl Owner {
    fn new(view: &View<'_, '_>, id: &Id, since: Timestamp) -> Result<Self> {
        Ok(Self { id: id.clone(), bounds: bounds(view, id)?, since, trace: trace(view.root, id) })
    }
}

/// Returns the scopes of some work's intents, each of which must hold a file.
pub(super) fn bounds(view: &View<'_, '_>, work: &Id) -> Result<Bounds> {
    let mut bounds = Bounds::default();
    for (id, _) in view.above(work)?.into_iter().take_while(|(_, node)| node.aim().has_scope) {
        if let Record::Intent(intent) = view.get(&id)?.record {
            bounds.narrow(id, &intent.scope);
        }
    }
    Ok(bounds)
}

/// Returns the files outside their scopes that have changed since the jobs held in this worktree
/// were taken, or else since the goals were set. A file that one of those may change is held against
/// none, unless traces tell whose it is. The caller's lease on the job that is `ending` may have run out.
fn strays(view: &View<'_, '_>, ending: Option<&Id>) -> Result<BTreeMap<Id, Vec<String>>> {
    // The names of files that nobody has committed are this machine's own.
    if view.caller.publishes {
        return Ok(BTreeMap::new());
    }
    let (leases, mut owners) = (view.leases(), Vec::new());
    let lapsed = ending
        .and_then(|job| Some((job, leases.lapsed(job).filter(|lease| leases.is_mine(lease))?)));
    for (job, lease) in leases.here().chain(lapsed) {
        if view.graph.node(job)?.is_some_and(|job| job.kind() == Kind::Job && !job.is_finished()) {
            owners.push(Owner::new(view, job, lease.since)?);
        }
    }
    if owners.is_empty() { unclaimed(view) } else { Ok(changed(view.root, &owners, true)) }
}

/// Returns all that a job has changed outside its scope, as it is finished or let go.
pub(in crate::ops) fn strays_of(view: &View<'_, '_>, job: &Found) -> Result<Vec<String>> {
    let Record::Job(own) = &job.record else { return Ok(Vec::new()) };
    let mut files: BTreeSet<_> = own.strayed.iter().cloned().collect();
    if job.node.aim().has_scope {
        let is_own = |(id, _): &(Id, _)| {
            *id == job.id || view.node(id).is_ok_and(|node| node.kind() == Kind::Intent)
        };
        files.extend(
            strays(view, Some(&job.id))?.into_iter().filter(is_own).flat_map(|(_, files)| files),
        );
    }
    Ok(files.into_iter().take(MOST_FILES).collect())
}

fn changed(root: &Path, owners: &[Owner], with_commits: bool) -> BTreeMap<Id, Vec<String>> {
    let mut strays: BTreeMap<Id, Vec<String>> = BTreeMap::new();
    let bounded = owners.iter().filter(|owner| !owner.bounds.is_open());
    let Some(since) = bounded.map(|owner| owner.since).min() else { return strays };
    let culprits = |path: &str| {
        let is_traced = owners.iter().any(|owner| owner.trace.contains(path));
        let mut all: Vec<_> =
            owners.iter().filter(|o| !is_traced || o.trace.contains(path)).collect();
        // A plan file speaks of the work, and is no part of it.
        if path.ends_with(".aiip.json") || all.iter().any(|owner| owner.bounds.hold(path)) {
            return Vec::new();
        }
        let time = changed_at(&root.join(path));
        all.retain(|owner| owner.since <= time);
        all
    };
    let paths: BTreeSet<_> = match Git::at(root) {
        Some(git) => {
            let edited = git.raw_changes(|path| !culprits(path).is_empty()).unwrap_or_default();
            let committed = with_commits.then(|| git.committed_since(since).unwrap_or_default());
            edited
                .into_iter()
                .map(|(path, _)| path)
                .chain(committed.into_iter().flatten())
                .collect()
        }
        None => owners.iter().flat_map(|owner| owner.trace.clone()).collect(),
    };
    for path in paths {
        for owner in culprits(&path) {
            let files = strays.entry(owner.id.clone()).or_default();
            files.extend((files.len() < MOST_FILES).then(|| path.clone()));
        }
    }
    strays
}

/// Returns when a file was last written or moved. Of one that is gone, its folder tells.
fn changed_at(path: &Path) -> Timestamp {
    timestamp(path.ancestors().find_map(|path| Stamp::of_link(path).ok()).map_or(0, Stamp::changed))
}

/// Returns the uncommitted changes that no goal's scope holds, against the first goal. A goal with
/// no scope holds everything.
fn unclaimed(view: &View<'_, '_>) -> Result<BTreeMap<Id, Vec<String>>> {
    let is_goal =
        |slot: Slot| slot.holds(Kind::Intent) && slot.has(Flag::Leading) && slot.is_unfinished();
    let (all, mut owners) = (Scope::of(view, None)?, Vec::new());
    for id in all.first(view, is_goal, super::GLANCE)? {
        let node = view.node(&id)?;
        if !node.aim().has_scope || all.count(is_goal) > super::GLANCE {
            return Ok(BTreeMap::new());
        }
        owners.push(Owner::new(view, &id, timestamp(node.facts.created))?);
    }
    let mut strays = changed(view.root, &owners, false);
    Ok(owners.iter().find_map(|owner| strays.remove_entry(&owner.id)).into_iter().collect())
}

impl Patrol<'_, '_> {
    pub(super) fn out_of_scope(&mut self) -> Result<()> {
        let view = self.view;
        let mut all = strays(view, None)?;
        for job in self.marked(Mark::Strayed)? {
            let Record::Job(own) = job.record else { continue };
            // What a job answers for is not held against its goal as well.
            let others = all
                .iter_mut()
                .filter(|(id, _)| view.node(id).is_ok_and(|node| node.kind() == Kind::Intent));
            others.for_each(|(_, files)| files.retain(|file| !own.strayed.contains(file)));
            all.entry(job.id).or_default().extend(own.strayed);
        }
        for (id, mut files) in all {
            let bounds = bounds(view, &id)?;
            files.retain(|file| !bounds.hold(file));
            files.sort_unstable();
            files.dedup();
            let intent = files.first().and_then(|file| bounds.excluding(file).next());
            let is_in_view =
                view.above(&id)?.first().is_some_and(|(home, _)| self.scope.has_intent(home));
            let Some(intent) = intent.filter(|_| is_in_view) else { continue };
            let message = format!(
                "{} changed outside the scope of {}: {}",
                text::count(files.len(), "file"),
                view.name(intent)?,
                text::some(&files, 3)
            );
            let evidence = Vec::from_iter((*intent != id).then(|| intent.clone()));
            self.raise(
                Signal::OutOfScope,
                &view.get(&id)?,
                Sign { message, evidence, state: files.join("\0"), files },
            )?;
        }
        Ok(())
    }
}
