//! The one gate: showing a human exactly what is to be signed, and recording the answer.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Signer, expect_authority, sign_and_write};
use crate::error::choose_from;
use crate::graph::{Mark, Slot, Watch, content_hash};
use crate::model::add_pins;
use crate::model::{Decision, Fields, Id, Kind, Pin, Record, Role, Standing, Verdict, content_of};
use crate::ops::alignment::{Alignment, alignment};
use crate::ops::gate::{as_signed, gate_line, lapsed_approval};
use crate::ops::log::{Difference, between};
use crate::ops::reasons::{Reason, reasons};
use crate::ops::receipt::Receipt;
use crate::ops::scope::Scope;
use crate::ops::{Operation, input};
use crate::view::{Found, Summary, View};
use crate::{Error, Result, Workspace, text};

/// List what waits for a human's decision, oldest first.
#[derive(Clone, Copy, Debug)]
pub struct Pending;

impl Operation for Pending {
    type Reply = Vec<Summary>;

    fn run(self, workspace: &mut Workspace) -> Result<Vec<Summary>> {
        workspace.read(|view| {
            let scope = Scope::refreshed(view, None)?;
            let mut ids = scope.first(view, |slot| slot == Slot::mark(Mark::Awaits), usize::MAX)?;
            ids.reverse();
            view.summaries(&ids)
        })
    }
}

/// Gather what a human needs in order to decide on a record.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Review {
    pub id: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Packet {
    pub subject: Summary,
    /// Exactly what is signed of the subject, and then of each record that it rests on.
    pub signed: Vec<(Summary, Fields)>,
    /// The files that are signed.
    pub files: Vec<Pin>,
    /// The hash of the records.
    pub content: String,
    /// How the subject stands, and for a request or memory how its claim does.
    pub reasons: Vec<Reason>,
    /// For an intent, its alignment check, and what has changed in it since it was last signed.
    pub alignment: Vec<Alignment>,
    pub changes: Vec<Difference>,
    /// What else is on file that may give pause.
    pub doubts: Vec<Summary>,
    /// What humans have rejected before.
    pub rejections: Vec<Summary>,
    pub options: Vec<String>,
    /// For a request about an agent's call: the call, which only the machine that runs it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,

    /// The decisions on the subject that a new one would overrule.
    supersedes: Vec<Id>,
}

impl Operation for Review {
    type Reply = Packet;

    fn run(self, workspace: &mut Workspace) -> Result<Packet> {
        workspace.read(|view| packet(view, &view.resolve_as(&self.id, Kind::DECIDED)?))
    }
}

impl Workspace {
    /// Returns about how many records a packet has, without gathering them.
    pub fn packet_size(&mut self, id: &Id) -> Result<usize> {
        self.read(|view| {
            let node = view.node(id)?;
            let claim = node.facts.parent().filter(|_| node.kind() == Kind::Memory);
            let is_signed =
                |slot: Slot| slot.is_criterion() || claim.is_some() && slot.standing().speaks_for();
            Ok(node.facts.links.len() + view.graph.tally(claim.unwrap_or(id))?.count(is_signed))
        })
    }
}

fn packet(view: &View<'_, '_>, id: &Id) -> Result<Packet> {
    view.refresh_below(id)?;
    let found = view.get(id)?;
    let is_asked = matches!(found.node.kind(), Kind::Request | Kind::Memory);
    let about = found.node.facts.parent().filter(|_| is_asked).filter(|id| view.node(id).is_ok());
    about.map(|id| view.refresh_below(id)).transpose()?;
    let about = about.map(|id| view.get(id)).transpose()?;
    let mut basis = vec![id.clone()];
    let claim = match (&found.record, &about) {
        (Record::Claim(_), _) => Some(&found),
        (Record::Memory(_), claim) => {
            basis.extend(found.node.facts.targets(Role::Related).cloned());
            claim.as_ref()
        }
        (Record::Intent(_), _) => {
            basis.extend(view.graph.filed(id, Slot::is_criterion)?);
            None
        }
        _ => None,
    };
    basis.extend(about.iter().map(|about| about.id.clone()));
    if let Some(claim) = claim {
        basis.extend(claim.node.facts.targets(Role::Premise).cloned());
        let is_said =
            |slot: Slot| matches!(slot.standing(), Standing::Supports | Standing::Reported);
        for id in view.graph.filed(&claim.id, is_said)? {
            match view.get(&id)?.record {
                Record::Evidence(evidence) => {
                    basis.extend(evidence.runs.into_iter().chain(evidence.artifacts));
                }
                Record::CheckResult(result) => {
                    basis.extend(result.run.into_iter().chain(result.contract));
                }
                _ => {}
            }
            basis.push(id);
        }
    }
    basis.sort_unstable();
    basis.dedup();
    let nodes = basis.iter().map(|id| view.graph.node(id)).collect::<Result<Vec<_>, _>>()?;
    let Some(content) =
        content_hash(view.graph, basis.iter().zip(nodes.iter().map(Option::as_ref)))?
    else {
        let message =
            format!("{id}, or a record that it rests on, is absent or has conflicting revisions");
        return Err(Error::refused(message, "settle that first; `warrant check` names it"));
    };
    basis.sort_by_key(|other| other != id);
    let signed = basis
        .iter()
        .map(|id| view.get(id).map(|found| (view.sum_up(&found), content_of(&found.record))));
    let mut all_reasons = reasons(view, &found)?;
    all_reasons.extend(
        about.as_ref().map(|about| reasons(view, about)).transpose()?.into_iter().flatten(),
    );
    let gate = gate_line(&view.name(id)?);
    all_reasons.retain(|reason| {
        reason.text != gate && reason.record.as_ref().is_none_or(|other| other.id != *id)
    });
    let (options, call) = match &found.record {
        Record::Request(request) => (request.options.clone(), request.call.as_deref()),
        _ => (Vec::new(), None),
    };
    let mut supersedes = view.graph.filed(id, |s| {
        s.holds(Kind::Decision) && !matches!(s.standing(), Standing::Void | Standing::Superseded)
    })?;
    supersedes
        .retain(|decision| view.node(decision).is_ok_and(|node| node.facts.parent() == Some(id)));
    supersedes.sort_unstable();
    Ok(Packet {
        subject: view.sum_up(&found),
        signed: signed.collect::<Result<_>>()?,
        files: claim.map(|claim| files(view, claim)).transpose()?.unwrap_or_default(),
        content,
        reasons: all_reasons,
        alignment: alignment(view, &found.node)?,
        changes: since_signed(view, &found)?,
        doubts: claim.map(|claim| doubts(view, &claim.id)).transpose()?.unwrap_or_default(),
        rejections: rejections(view, &about.as_ref().unwrap_or(&found).id)?,
        options,
        call: call.and_then(|sha256| super::ask::call_of(view.root, view.store, sha256)),
        supersedes,
    })
}

/// Returns how an intent and its criteria differ from when its lapsed approval was given.
fn since_signed(view: &View<'_, '_>, intent: &Found) -> Result<Vec<Difference>> {
    let mut changes = Vec::new();
    let Some(decision) = lapsed_approval(view, &intent.id)? else { return Ok(changes) };
    for id in decision.node.facts.targets(Role::Signs) {
        if let (Some(old), Ok(new)) = (as_signed(view, &decision, id)?, view.get(id)) {
            let prefix =
                if *id == intent.id { String::new() } else { format!("{} ", view.name(id)?) };
            let named = |one: Difference| Difference { field: prefix.clone() + &one.field, ..one };
            changes.extend(
                between(&content_of(&old), &content_of(&new.record)).into_iter().map(named),
            );
        }
    }
    Ok(changes)
}

/// Pins, as they are now, the files that a claim rests on.
fn files(view: &View<'_, '_>, claim: &Found) -> Result<Vec<Pin>> {
    let Record::Claim(own) = &claim.record else { return Ok(Vec::new()) };
    let mut pins = Vec::new();
    add_pins(
        &mut pins,
        input::pins(view, &claim.record.check().map_or(own.inputs.clone(), |c| c.paths()))?,
    );
    let mut watches: Vec<Watch> = Vec::new();
    for id in view.graph.supporters(&claim.id)? {
        watches.extend(view.node(&id)?.facts.pins.iter().map(|pin| pin.0.clone()));
    }
    watches.sort_unstable();
    watches.dedup();
    let mut survey = view.survey.borrow_mut();
    let pin = |watch: &Watch| {
        let sha256 =
            survey.look(view.graph.0, watch).as_ref().ok().and_then(|seen| seen.sha256.clone());
        Pin { path: watch.path().into(), sha256, ignored: watch.is_ignored() }
    };
    add_pins(&mut pins, watches.iter().map(pin).collect());
    Ok(pins)
}

/// Returns each rejection of a record or of what is filed under it, and the latest few of anything
/// else, since a question can be asked again in a new record. Each follows its subject.
fn rejections(view: &View<'_, '_>, about: &Id) -> Result<Vec<Summary>> {
    let (mut found, mut others) = (Vec::new(), 0..3);
    for id in Scope::of(view, None)?.first(
        view,
        |slot| slot.is(Kind::Decision, Standing::Rejected),
        usize::MAX,
    )? {
        let decision = view.summary(&id)?;
        let subject = decision.parent.as_ref().and_then(|subject| view.summary(subject).ok());
        let is_near = subject
            .iter()
            .any(|subject| subject.id == *about || subject.parent.as_ref() == Some(about));
        if is_near || others.next().is_some() {
            found.extend(subject.into_iter().chain([decision]));
        }
    }
    Ok(found)
}

/// Returns the reviews, the latest assessment and the failed attempts under a claim.
fn doubts(view: &View<'_, '_>, claim: &Id) -> Result<Vec<Summary>> {
    let below = Scope::under(view, claim)?;
    let is_doubt = |slot: Slot| {
        slot.is(Kind::Review, Standing::Noted)
            || (slot.standing() == Standing::Failed && !slot.holds(Kind::CheckResult))
    };
    let mut ids = below.first(view, |slot| slot.is(Kind::Assessment, Standing::Noted), 1)?;
    ids.extend(below.first(view, is_doubt, 20)?);
    let described = |id| {
        let found = view.get(id)?;
        let mut summary = view.sum_up(&found);
        match found.record {
            Record::Review(review) => {
                summary.title = format!("{}: {}", review.status.unwrap_or_default(), review.text);
            }
            Record::Assessment(own) if !own.gaps.is_empty() => {
                summary.title = format!("gaps: {}", own.gaps.join("; "));
            }
            _ => {}
        }
        Ok(summary)
    };
    ids.iter().map(described).collect()
}

/// Sign an answer to a packet that a human has seen.
pub struct Decide<'a> {
    pub packet: &'a Packet,
    pub verdict: Verdict,
    pub option: Option<String>,
    pub why: Option<String>,
    pub signer: &'a dyn Signer,
}

impl Packet {
    /// Returns a hash of what is signed, and of the findings and doubts that are shown with it.
    pub fn digest(&self) -> String {
        let named = self.reasons.iter().filter_map(|reason| reason.record.as_ref());
        let shown = named.filter(|record| record.kind.is_finding()).chain(&self.doubts);
        let shown: Vec<_> = shown.map(|record| &record.id).collect();
        warrant_ledger::digest(&(
            &self.content,
            &self.files,
            self.subject.standing,
            &self.supersedes,
            shown,
        ))
    }

    /// Returns the options of which an approval must choose one.
    pub fn choices(&self) -> Vec<&str> {
        let real: Vec<_> =
            self.options.iter().map(String::as_str).filter(|option| *option != "reject").collect();
        if real == ["approve"] { Vec::new() } else { real }
    }

    /// Returns the option that an answer means. Plain yes and no need none.
    pub fn choose(&self, verdict: Verdict, option: Option<&str>) -> Result<Option<String>> {
        if verdict == Verdict::Approve
            && self.call.is_none()
            && self.signed[0].1.contains_key("call")
        {
            let message =
                format!("the call that {} is about is not on this machine", self.subject.name());
            let hint =
                "approve it where its run is; `warrant agent resume` there puts the call back";
            return Err(Error::refused(message, hint));
        }
        let real = self.choices();
        match (verdict, option) {
            (Verdict::Reject, None) => Ok(None),
            (Verdict::Approve, None) if real.is_empty() => Ok(None),
            (_, Some(option))
                if option != "reject" && self.options.iter().any(|own| own == option) =>
            {
                Ok(Some(option.into()))
            }
            _ if real.is_empty() => Err(Error::refused(
                format!("{} offers no options", self.subject.name()),
                "leave out --option",
            )),
            (_, given) => {
                let message = format!(
                    "{} needs one of its options, given with --option",
                    self.subject.name()
                );
                Err(Error::refused(
                    message,
                    text::line(&choose_from(given.unwrap_or(""), real), 600),
                ))
            }
        }
    }
}

impl Operation for Decide<'_> {
    type Reply = Receipt;

    fn run(self, workspace: &mut Workspace) -> Result<Receipt> {
        let seen = self.packet;
        let root =
            workspace.read(|view| expect_authority(&view.graph.authority()?, self.signer))?;
        let mut basis: Vec<_> = seen.signed.iter().map(|(record, _)| record.id.clone()).collect();
        basis.sort_unstable();
        let decision = Decision {
            text: self.why.as_deref().map(input::prose).transpose()?.unwrap_or_default(),
            subject: seen.subject.id.clone(),
            purpose: Some(seen.subject.kind.to_string()),
            verdict: Some(self.verdict),
            option: seen.choose(self.verdict, self.option.as_deref())?,
            basis,
            files: seen.files.clone(),
            content: Some(seen.content.clone()),
            supersedes: seen.supersedes.clone(),
            ..Decision::default()
        };
        sign_and_write(workspace, self.signer, &root, decision.into(), |view| {
            if packet(view, &seen.subject.id)?.digest() == seen.digest()
                || self.verdict == Verdict::Reject
            {
                return Ok(());
            }
            let message = format!("{} changed while you were reviewing it", seen.subject.name());
            Err(Error::refused(message, "nothing was recorded; review it again"))
        })
    }
}
