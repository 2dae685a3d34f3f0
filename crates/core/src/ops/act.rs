//! Finishing work, and the other changes of a record's state.

use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::commit::{change, commit};
use super::gate::gate;
use super::hold::{held, lease};
use super::merge::Base;
use super::reasons::headline;
use super::receipt::Receipt;
use super::{Operation, Verify, drift, input, verify};
use crate::graph::Slot;
use crate::lease::Leases;
use crate::model::read;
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
            let old = read(base.kind, base.fields.clone())?;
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
        let revision = change(id, &read(base.kind, base.fields)?, base.revises);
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
        let first = view.graph.filed(id, Slot::is_unfinished)?.into_iter().take(3);
        let first = first.map(|id| view.name(&id)).collect::<Result<Vec<_>>>()?.join(", ");
        let hint = format!("finish or drop it first, starting with {first}");
        return refuse(format!("has unfinished work ({})", below.count(Slot::is_unfinished)), hint);
    }
    Ok(view.graph.filed(id, Slot::is_criterion)?)
}
