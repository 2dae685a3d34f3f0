//! Taking and finishing work, and the other changes of a record's state.

use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::commit::{Receipt, change, commit, receipts};
use super::merge::Base;
use super::reasons::headline;
use super::{Operation, Verify, drift, input, verify, write};
use crate::graph::{Gate, Mark, Ruling, Slot};
use crate::lease::{Lease, Leases};
use crate::model::{GoalType, Id, Kind, Outcome, Record, Standing, Status, choices};
use crate::view::{Found, View};
use crate::{Error, Result, Workspace, text};

const LEASE: &str = "2h";

choices! {
    Action { Take, Renew, Release, Done, Pause, Reopen, Drop, Retract, }
}

/// Change the state of a job, an intent or another record.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Act {
    /// The record.
    pub id: String,
    pub action: Action,
    /// The outcome or the reason. Needed to drop or retract.
    pub why: Option<String>,
    /// How long to hold the job, such as 30m. Default 2h.
    pub ttl: Option<String>,
    /// The kind of record that the caller means, if it has said.
    #[serde(skip)]
    pub kind: Option<Kind>,
}

impl Operation for Act {
    type Reply = Receipt;

    fn run(self, workspace: &mut Workspace) -> Result<Receipt> {
        let why = self.why.as_deref().map(input::prose).transpose().map_err(|e| e.within("why"))?;
        if why.is_none() && matches!(self.action, Action::Drop | Action::Retract) {
            return Err(Error::refused("that needs a reason", "say why in `why`"));
        }
        let kinds: &[Kind] = match self.action {
            _ if self.kind.is_some() => self.kind.as_slice(),
            Action::Take | Action::Renew | Action::Release => &[Kind::Job],
            Action::Done | Action::Pause | Action::Drop => &[Kind::Job, Kind::Intent],
            Action::Reopen | Action::Retract => &[],
        };
        let (found, name) = workspace.read(|view| {
            let id = view.resolve_as(&self.id, kinds)?;
            // A large file is hashed now, before other writers are shut out.
            (self.action == Action::Done).then(|| view.refresh_below(&id)).transpose()?;
            Ok((view.get(&id)?, view.name(&id)?))
        })?;
        let leases = Leases::read(&workspace.root, workspace.store(), &workspace.caller);
        match (self.action, found.node.kind()) {
            (Action::Take | Action::Renew | Action::Release, _) => {
                let ttl = input::seconds(self.ttl.as_deref().unwrap_or(LEASE));
                let ttl =
                    SignedDuration::from_secs(ttl.map_err(|e| e.within("ttl"))?.cast_signed());
                leases
                    .edit(&found.id, |leases| lease(workspace, leases, &found.id, self.action, ttl))
            }
            (Action::Done, Kind::Job) => finish(workspace, leases, &found, &name, why.as_deref()),
            (Action::Retract, kind) if kind.is_work() => {
                let verb = if kind == Kind::Job { "drop" } else { "abandon" };
                let hint = format!("give it up with `warrant {kind} {verb} {name} --why TEXT`");
                Err(Error::refused(format!("{name} is work, which is not retracted"), hint))
            }
            (action, _) => {
                restate(workspace, &found.id, action, why.as_deref(), &Finish::default())
            }
        }
    }
}

fn held(job: &str, lease: &Lease) -> Error {
    let (holder, until) = (text::line(&lease.holder(), 80), text::minute(lease.until));
    if lease.finished {
        let message =
            format!("{job} was finished by {holder}, on a branch that is not merged here");
        return Error::refused(
            message,
            "merge that branch, or take another job from `warrant next`",
        );
    }
    let if_named = if lease.name.is_some() { ", with `--as`," } else { "" };
    let hint = format!(
        "take another job from `warrant next`; only its holder{if_named} can renew, release or finish it"
    );
    Error::refused(format!("{job} is held by {holder} until {until}"), hint)
}

/// Returns what a human must do before work can go on, if that is what it waits for.
pub(super) fn gate(view: &View<'_, '_>, work: &Id) -> Result<Option<String>> {
    if view.graph.node(work)?.is_none_or(|node| node.verdict.gate < Gate::Approval) {
        return Ok(None);
    }
    let gated = view.above(work)?.into_iter().find(|(_, intent)| intent.is_marked(Mark::Gated));
    let Some((id, intent)) = gated else { return Ok(None) };
    let name = view.name(&id)?;
    Ok(Some(match intent.aim().alignment.contains(&Ruling::Exceeds) {
        true => format!(
            "{name} asks for more permissions than an intent above it allows; revise one of them"
        ),
        false => super::authority::gate_line(&name),
    }))
}

fn lease(
    workspace: &mut Workspace,
    leases: &mut Leases,
    id: &Id,
    action: Action,
    ttl: SignedDuration,
) -> Result<Receipt> {
    let (mut receipt, standing, reason, gate) = workspace.read(|view| {
        let (receipt, job) =
            (receipts(view, std::slice::from_ref(id), |_| true)?.remove(0), view.get(id)?);
        Ok((receipt, job.node.standing(), headline(view, &job)?, gate(view, id)?))
    })?;
    let name = receipt.name.clone();
    if let Some(lease) =
        leases.running(id).filter(|lease| action == Action::Take || !leases.is_mine(lease))
    {
        return Err(held(&name, lease));
    }
    if action == Action::Release {
        (receipt.standing, receipt.written) = (standing, leases.has_had(id));
        if receipt.written {
            keep_strays(workspace, id)?;
        }
        leases.release(id);
        return Ok(receipt);
    }
    if !matches!(standing, Standing::Ready | Standing::Taken) {
        let message = format!("{name} is {standing}: {reason}");
        return Err(Error::refused(
            message,
            gate.unwrap_or("take a job that `warrant next` lists".into()),
        ));
    }
    if action == Action::Renew && !leases.has_had(id) {
        let hint = format!("run `warrant job take {name}`");
        return Err(Error::refused(format!("you do not hold {name}"), hint));
    }
    let lease = leases.hold(id, ttl, workspace.caller.supervises);
    receipt.standing = Standing::Taken;
    receipt.note = Some(format!("held by {} until {}", lease.holder(), text::minute(lease.until)));
    Ok(receipt)
}

/// Records what a job has changed outside its scope, as its lease tells that no longer.
fn keep_strays(workspace: &mut Workspace, id: &Id) -> Result<()> {
    let strayed = workspace.read(|view| drift::strays_of(view, &view.get(id)?))?;
    let record = |view: &View<'_, '_>| {
        let mut base = Base::of(view, id, None)?;
        let is_new = base.fields.insert("strayed".into(), json!(strayed)) != Some(json!(strayed));
        let revision = change(id, &write::read(base.kind, base.fields)?, base.revises);
        Ok((Vec::from_iter((is_new && !base.conflict).then_some(revision)), Vec::new()))
    };
    if strayed.is_empty() { Ok(()) } else { commit(&mut workspace.visit(), record).map(drop) }
}

/// Finishes a job, once its check has passed and unless someone else holds it. Whether that is
/// late is judged from before the check runs, which may take long.
fn finish(
    workspace: &mut Workspace,
    leases: Leases,
    job: &Found,
    name: &str,
    why: Option<&str>,
) -> Result<Receipt> {
    let (id, is_worker) = (&job.id, workspace.caller.supervises);
    let is_late = |leases: &Leases| match (leases.running(id), leases.has_had(id)) {
        (Some(lease), _) if leases.is_mine(lease) => Ok(false),
        (Some(lease), has_had) if is_worker || !has_had => Err(held(name, lease)),
        (_, has_had) => Ok(has_had),
    };
    is_late(&leases)?;
    let can_run =
        matches!(job.node.standing(), Standing::Ready | Standing::Taken | Standing::Paused)
            && job.record.check().is_some()
            && !workspace.caller.confined;
    if can_run && !workspace.read(|view| verify::has_passed(view, id))? {
        let checked = workspace.run(Verify { id: Some(id.to_string()), all: false })?.checks;
        if let Some(check) = checked.iter().find(|check| check.outcome != Outcome::Passed) {
            let hint = format!("see its output with `warrant show {}`", check.id);
            return Err(Error::refused(format!("{name} is not done: {}", check.said()), hint));
        }
    }
    let strayed = workspace.read(|view| drift::strays_of(view, job))?;
    leases.edit(id, |leases| {
        let finish = Finish { late: is_late(leases)?, strayed: strayed.clone() };
        let mut receipt = restate(workspace, id, Action::Done, why, &finish)?;
        let late = finish.late.then(|| "finished late: your lease had run out".to_owned());
        let strayed = (!finish.strayed.is_empty())
            .then(|| format!("changed outside its scope: {}", text::some(&finish.strayed, 3)));
        receipt.note = late.into_iter().chain(strayed).reduce(|a, b| a + "; " + &b);
        leases.finish(id);
        Ok(receipt)
    })
}

/// What Warrant notes of a job when it is finished.
#[derive(Default)]
struct Finish {
    late: bool,
    strayed: Vec<String>,
}

/// Writes a new status, or a retraction.
fn restate(
    workspace: &mut Workspace,
    id: &Id,
    action: Action,
    why: Option<&str>,
    finish: &Finish,
) -> Result<Receipt> {
    let mut receipts = commit(&mut workspace.visit(), |view| {
        let mut base = Base::of(view, id, None)?;
        let (updates, is_so) = if base.kind.is_work() {
            let status = match action {
                Action::Done => Status::Done,
                Action::Pause => Status::Paused,
                Action::Drop => Status::Dropped,
                _ => Status::Open,
            };
            let is_so = view.node(id)?.facts.status == status;
            let met =
                if status == Status::Done && !is_so { expect_finished(view, id)? } else { vec![] };
            let mut updates = json!({"status": status, "outcome": why});
            if base.kind == Kind::Intent {
                updates["met"] = json!(met);
            } else {
                updates["late"] = finish.late.into();
                // What a job has changed stays on record when it is reopened.
                (!finish.strayed.is_empty()).then(|| updates["strayed"] = json!(finish.strayed));
            }
            (updates, is_so)
        } else {
            let old = write::read(base.kind, base.fields.clone())?;
            if base.kind.is_signed() || base.kind == Kind::Policy {
                let hint = "only a later one overrules it";
                return Err(Error::refused(format!("{id} cannot be retracted"), hint));
            }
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
        for (name, value) in updates.as_object().into_iter().flatten().filter(|_| !is_so) {
            match value {
                Value::Null => base.fields.shift_remove(name),
                value => base.fields.insert(name.clone(), value.clone()),
            };
        }
        let revision = change(id, &write::read(base.kind, base.fields)?, base.revises);
        Ok((Vec::from_iter((!is_so).then_some(revision)), vec![id.clone()]))
    })?;
    Ok(receipts.remove(0))
}

/// Refuses to finish what is not finished. For an intent, returns the criteria that it meets.
fn expect_finished(view: &View<'_, '_>, id: &Id) -> Result<Vec<Id>> {
    view.refresh_below(id)?;
    let (found, name) = (view.get(id)?, view.name(id)?);
    let refuse = |cause: String, hint: String| Err(Error::refused(format!("{name} {cause}"), hint));
    let (kind, standing) = (found.node.kind(), found.node.standing());
    if found.node.goal_type() == GoalType::Maintain {
        let hint =
            format!("once it no longer matters, run `warrant intent abandon {name} --why TEXT`");
        return refuse("is a `maintain` goal, which never closes".into(), hint);
    }
    if matches!(
        standing,
        Standing::Dropped | Standing::Abandoned | Standing::Superseded | Standing::NeedsApproval
    ) || (kind, standing) == (Kind::Job, Standing::Blocked)
    {
        return refuse(
            if standing == Standing::NeedsApproval {
                "needs a human's approval".into()
            } else {
                format!("is {standing}: {}", headline(view, &found)?)
            },
            gate(view, id)?.unwrap_or(format!("see `warrant why {name}`")),
        );
    }
    if found.node.facts.has_check() && !verify::has_passed(view, id)? {
        let hint = format!("run `warrant job done {name}` in your shell, which runs the check");
        return refuse("has a check that has not passed on its present inputs".into(), hint);
    }
    let below = view.graph.tally(id)?;
    let unmet = below.count(|slot| slot.is_criterion() && !slot.standing().is_proven());
    if unmet > 0 {
        let hint =
            format!("see `warrant why {name}`, or give it up with `warrant intent abandon {name}`");
        return refuse(format!("has {} unmet", text::count(unmet, "criterion")), hint);
    }
    if below.any(Slot::is_unfinished) {
        let hint = format!("finish or drop it first; see `warrant brief {name}`");
        return refuse(format!("has unfinished work ({})", below.count(Slot::is_unfinished)), hint);
    }
    Ok(view.graph.filed(id, Slot::is_criterion)?)
}
