//! Taking and finishing work, and the other changes of a record's state.

use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::commit::{Receipt, change, commit, receipts};
use super::merge::Base;
use super::reasons::headline;
use super::{Operation, Verify, input, verify, write};
use crate::graph::Slot;
use crate::lease::{Lease, Leases};
use crate::model::{Id, Kind, Outcome, Record, Standing, Status, choices};
use crate::view::{Found, View};
use crate::{Error, Result, Workspace, text};

const LEASE: &str = "2h";
/// How long other worktrees are told that a job was finished on a branch that they lack.
const FINISHED_LEASE: SignedDuration = SignedDuration::from_hours(24);

choices! {
    #[derive(JsonSchema)]
    Action { Take, Renew, Release, Done, Pause, Reopen, Drop, Retract, }
}

/// Change the state of a job, an intent or another record.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Act {
    /// The record.
    pub id: String,
    /// take, renew, release: a job's lease. done, pause, reopen, drop: a job or intent. retract:
    /// withdraw a claim as false, or take back evidence or a note.
    pub action: Action,
    /// The outcome or the reason. Needed to drop or retract.
    pub why: Option<String>,
    /// How long to hold the job, such as 30m. Default 2h.
    pub ttl: Option<String>,
}

impl Operation for Act {
    type Reply = Receipt;

    fn run(self, workspace: &mut Workspace) -> Result<Receipt> {
        let why = self.why.as_deref().map(input::prose).transpose().map_err(|e| e.within("why"))?;
        if why.is_none() && matches!(self.action, Action::Drop | Action::Retract) {
            return Err(Error::refused("that needs a reason", "say why in `why`"));
        }
        let kinds: &[Kind] = match self.action {
            Action::Take | Action::Renew | Action::Release => &[Kind::Job],
            Action::Done | Action::Pause | Action::Drop => &[Kind::Job, Kind::Intent],
            Action::Reopen | Action::Retract => &[],
        };
        let found = workspace.read(|view| view.get(&view.resolve_as(&self.id, kinds)?))?;
        let (id, root, now) = (&found.id, workspace.root.clone(), (workspace.caller.clock)());
        match (self.action, found.node.kind()) {
            (Action::Take | Action::Renew | Action::Release, _) => {
                let ttl = input::seconds(self.ttl.as_deref().unwrap_or(LEASE))
                    .map_err(|e| e.within("ttl"))?;
                let ttl = SignedDuration::from_secs(ttl.cast_signed());
                Leases::edit(&root, now, |leases| lease(workspace, leases, id, self.action, ttl))
            }
            (Action::Done, Kind::Job) => finish(workspace, &found, why.as_deref()),
            (action, _) => restate(workspace, id, action, why.as_deref(), false),
        }
    }
}

fn held(id: &str, lease: &Lease) -> Error {
    let (holder, until) = (text::line(&lease.holder(), 80), text::minute(lease.until));
    match lease.finished {
        true => Error::refused(
            format!("{id} was finished by {holder}, on a branch that is not merged here"),
            "merge that branch, or take another job from `warrant next`",
        ),
        false => Error::refused(
            format!("{id} is held by {holder} until {until}"),
            format!(
                "take another job from `warrant next`; its holder can `warrant job renew {id}`"
            ),
        ),
    }
}

fn lease(
    workspace: &mut Workspace,
    leases: &mut Leases,
    id: &Id,
    action: Action,
    ttl: SignedDuration,
) -> Result<Receipt> {
    let (mut receipt, name, reason) = workspace.read(|view| {
        let receipt = receipts(view, std::slice::from_ref(id), |_| true)?.remove(0);
        Ok((receipt, view.name(id)?, headline(view, &view.get(id)?)?))
    })?;
    let (holder, root) = (workspace.caller.holder.clone(), &workspace.root);
    let now = (workspace.caller.clock)();
    let running = leases.running(id, root, now).cloned();
    let is_mine = |lease: &Lease| !lease.finished && lease.is_held_by(holder.as_deref(), root);
    if let Some(lease) = running.as_ref().filter(|lease| action == Action::Take || !is_mine(lease))
    {
        return Err(held(&name, lease));
    }
    if action != Action::Release && !matches!(receipt.standing, Standing::Ready | Standing::Taken) {
        let message = format!("{name} is {}: {reason}", receipt.standing);
        return Err(Error::refused(message, "take a job that `warrant next` lists"));
    }
    let all = leases.0.entry(id.clone()).or_default();
    let mine = all.iter().rposition(is_mine).filter(|_| action != Action::Take || holder.is_some());
    let mine = mine.map(|place| all.remove(place));
    all.retain(|lease| !lease.finished);
    match action {
        Action::Release => receipt.written = mine.is_some(),
        Action::Renew if mine.is_none() => {
            let hint = format!("run `warrant job take {name}`");
            return Err(Error::refused(format!("you do not hold {name}"), hint));
        }
        _ => {
            let (name, until) = (holder.or(mine.and_then(|lease| lease.name)), now + ttl);
            let lease = Lease { name, worktree: root.clone(), until, finished: false };
            receipt.standing = Standing::Taken;
            receipt.note =
                Some(format!("held by {} until {}", lease.holder(), text::minute(until)));
            all.push(lease);
        }
    }
    Ok(receipt)
}

/// Finishes a job, once its check has passed and unless someone else holds it.
fn finish(workspace: &mut Workspace, job: &Found, why: Option<&str>) -> Result<Receipt> {
    let (id, root, holder) = (&job.id, workspace.root.clone(), workspace.caller.holder.clone());
    // Whether it is late is judged from before the check runs, which may take long.
    let now = (workspace.caller.clock)();
    let is_late = |leases: &Leases| {
        let is_mine = |lease: &Lease| !lease.finished && lease.is_held_by(holder.as_deref(), &root);
        match (
            leases.running(id, &root, now),
            leases.0.get(id).is_some_and(|all| all.iter().any(is_mine)),
        ) {
            (Some(lease), _) if is_mine(lease) => Ok(false),
            (Some(lease), false) => Err(held(id.as_str(), lease)),
            (_, had_one) => Ok(had_one),
        }
    };
    is_late(&Leases::read(&root))?;
    let is_due = |view: &View<'_, '_>| Ok(!verify::has_passed(view, id)?);
    let runnable = matches!(job.node.standing(), Standing::Ready | Standing::Taken);
    if runnable
        && job.record.check().is_some()
        && !workspace.caller.confined
        && workspace.read(is_due)?
    {
        let checked = workspace.run(Verify { id: Some(id.to_string()), all: false })?.checks;
        if let Some(check) = checked.iter().find(|check| check.outcome != Outcome::Passed) {
            let message = format!("{id} is not done: {}", check.said());
            return Err(Error::refused(
                message,
                format!("see its output with `warrant show {}`", check.id),
            ));
        }
    }
    Leases::edit(&root, now, |leases| {
        let late = is_late(leases)?;
        let mut receipt = restate(workspace, id, Action::Done, why, late)?;
        receipt.note = late.then(|| "finished late: your lease had run out".to_owned());
        let all = leases.0.entry(id.clone()).or_default();
        all.retain(|lease| lease.until <= now && !lease.is_held_by(holder.as_deref(), &root));
        if Leases::are_shared(&root) {
            let (name, until) = (holder.clone(), now + FINISHED_LEASE);
            all.push(Lease { name, worktree: root.clone(), until, finished: true });
        }
        leases.0.retain(|_, all| !all.is_empty());
        Ok(receipt)
    })
}

/// Writes a new status, or a retraction.
fn restate(
    workspace: &mut Workspace,
    id: &Id,
    action: Action,
    why: Option<&str>,
    late: bool,
) -> Result<Receipt> {
    let mut receipts = workspace.visit().write(|writing| {
        let view = writing.view();
        let mut base = Base::of(&view, id, None)?;
        let old = write::read(base.kind, base.fields.clone())?;
        let is_work = matches!(base.kind, Kind::Job | Kind::Intent);
        let status = match action {
            Action::Done => Status::Done,
            Action::Pause => Status::Paused,
            Action::Drop | Action::Retract => Status::Dropped,
            _ => Status::Open,
        };
        let (updates, is_so) = if is_work {
            let is_so = view.node(id)?.facts.status == status;
            let met =
                if status == Status::Done && !is_so { expect_finished(&view, id)? } else { vec![] };
            (json!({"status": status, "outcome": why, "late": late, "met": met}), is_so)
        } else {
            if matches!(&old, Record::Tombstone(_))
                || matches!(&old, Record::CheckResult(r) if r.ran)
            {
                let hint =
                    "what Warrant saw stays on record; `warrant verify` runs the check again";
                return Err(Error::refused(format!("{id} cannot be retracted"), hint));
            }
            let why = why.filter(|_| action == Action::Retract);
            (json!({"retracted": why}), old.retracted().is_some() == why.is_some())
        };
        base.expect_settled(id, |field| updates.get(field).is_some())?;
        for (name, value) in updates.as_object().into_iter().flatten() {
            match value {
                Value::Null => base.fields.shift_remove(name),
                value => base.fields.insert(name.clone(), value.clone()),
            };
        }
        let mut changes = Vec::new();
        if !is_so || base.conflict {
            changes.push(change(id, &write::read(base.kind, base.fields)?, base.revises));
        }
        commit(writing, changes, std::slice::from_ref(id))
    })?;
    Ok(receipts.remove(0))
}

/// Refuses to finish what is not finished. For an intent, returns the criteria that it meets.
fn expect_finished(view: &View<'_, '_>, id: &Id) -> Result<Vec<Id>> {
    view.refresh_below(vec![id.clone()])?;
    let (found, name) = (view.get(id)?, view.name(id)?);
    let refuse = |cause: String, hint: String| Err(Error::refused(format!("{name} {cause}"), hint));
    let standing = found.node.standing();
    if found.node.kind() == Kind::Job {
        if matches!(standing, Standing::Blocked | Standing::Dropped) {
            let cause = format!("is {standing}: {}", headline(view, &found)?);
            return refuse(cause, format!("see `warrant why {name}`"));
        }
        if found.node.facts.has_check() && !verify::has_passed(view, id)? {
            let hint = format!("run `warrant job done {name}` in your shell, which runs the check");
            return refuse("has a check that has not passed on its present inputs".into(), hint);
        }
        return Ok(Vec::new());
    }
    let below = view.graph.tally(id)?;
    let unmet = below.count(|slot| slot.is_criterion() && !slot.standing().is_proven());
    let is_open = |slot: Slot| slot.kind().is_some() && slot.standing().is_pending();
    if unmet > 0 {
        let hint =
            format!("see `warrant why {name}`, or give it up with `warrant intent abandon {name}`");
        return refuse(format!("has {} unmet", text::count(unmet, "criterion")), hint);
    }
    if below.any(is_open) {
        let hint = format!("finish or drop it first; see `warrant brief {name}`");
        return refuse(format!("has unfinished work ({})", below.count(is_open)), hint);
    }
    Ok(view.graph.filed(id, Slot::is_criterion)?)
}
