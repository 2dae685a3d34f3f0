//! Taking, renewing and releasing the lease on a job.

use jiff::SignedDuration;
use serde_json::json;

use super::commit::{change, commit};
use super::gate::gate;
use super::merge::Base;
use super::reasons::headline;
use super::receipt::{Receipt, receipts};
use super::{Action, drift};
use crate::lease::{Lease, Leases};
use crate::model::{Id, Standing, read};
use crate::view::View;
use crate::{Error, Result, Workspace, text};

pub(super) fn held(job: &str, lease: &Lease) -> Error {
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

pub(super) fn lease(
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
        let revision = change(id, &read(base.kind, base.fields)?, base.revises);
        Ok((Vec::from_iter((is_new && !base.conflict).then_some(revision)), Vec::new()))
    };
    if strayed.is_empty() { Ok(()) } else { commit(&mut workspace.visit(), record).map(drop) }
}
