//! What a claim calls for, and what it still lacks.

use serde_json::json;

use super::dossier::Dossier;
use super::risk::{ADVERSARIAL, RIGOROUS, Risk};
use super::{Findings, Wanted, texts};
use crate::Result;
use crate::model::Standing::{
    self, Accepted, Approved, Open, Pending, Promoted, Rejected, Reported, Supported, Validated,
};
use crate::model::{Id, Kind, Record};
use crate::ops::gate::gate_line;
use crate::ops::reasons::headline;
use crate::view::{Found, View};

const NO_CODE: &str =
    "it is about code, and no code state is recorded; use `warrant exec` or `add code`";

/// Returns what keeps a claim from a standing, each with its remedy.
fn lacks(view: &View<'_, '_>, claim: &Id, wanted: Standing) -> Result<Vec<String>> {
    view.refresh_below(claim)?;
    let found = view.get(claim)?;
    let standing = found.node.standing();
    if standing.reaches(wanted) {
        return Ok(Vec::new());
    }
    if standing.has_fallen() {
        return Ok(vec![format!(
            "it is {standing}, which must be settled first: {}",
            headline(view, &found)?
        )]);
    }
    let verify = match found.node.facts.has_check() {
        true => format!("run `warrant verify {claim}`"),
        false => format!(
            "give it a check with `warrant claim revise {claim} --check COMMAND --why TEXT`, and verify that"
        ),
    };
    Ok(vec![match wanted {
        Supported => format!("add evidence with `warrant evidence add {claim} --supports TEXT`"),
        Reported => format!("{verify}, or report a passed result"),
        Validated => verify,
        _ => gate_line(claim.as_str()),
    }])
}

/// Returns what keeps a claim from a label that needs a standing: that, and the care that its
/// risk calls for. A human's signature outweighs the latter.
pub(in crate::ops) fn lacks_for_label(
    view: &View<'_, '_>,
    claim: &Id,
    needed: Standing,
) -> Result<Vec<String>> {
    let (mut lacking, dossier) = (lacks(view, claim, needed)?, Dossier::of(view, claim.as_str())?);
    let (risk, standing) = (Risk::of(&dossier), dossier.subject.node.standing());
    if lacking.is_empty() && standing != Accepted {
        let answers_contract = dossier.records.iter().any(|found| {
            found.node.standing().speaks_for()
                && matches!(&found.record, Record::CheckResult(result) if result.contract.is_some())
        });
        let needs_contract =
            standing == Reported && (risk.score >= RIGOROUS || dossier.has(Kind::Contract));
        let rules = [
            (risk.lacks_code, NO_CODE.to_owned()),
            (
                needs_contract && !answers_contract,
                format!("its pass answers no contract; `warrant view contract {claim}` drafts one"),
            ),
            (
                risk.score >= ADVERSARIAL,
                format!("its risk is adversarial, so {}", gate_line(claim.as_str())),
            ),
        ];
        lacking.extend(rules.into_iter().filter(|rule| rule.0).map(|rule| rule.1));
    }
    Ok(lacking)
}

/// Returns what keeps a claim from being offered for memory.
pub(in crate::ops) fn lacks_for_memory(
    view: &View<'_, '_>,
    claim: &Id,
    is_reviewed: bool,
) -> Result<Vec<String>> {
    let dossier = Dossier::of(view, claim.as_str())?;
    if dossier.subject.node.standing().has_fallen() {
        return lacks(view, claim, Supported);
    }
    let risk = Risk::of(&dossier);
    let rules = [
        (risk.lacks_code, NO_CODE.to_owned()),
        (
            risk.score >= RIGOROUS && !is_reviewed,
            format!(
                "its risk is {}, so give `review`: a passed review of its failure modes",
                risk.level
            ),
        ),
    ];
    Ok(rules.into_iter().filter(|rule| rule.0).map(|rule| rule.1).collect())
}

pub(super) fn preflight(dossier: &Dossier<'_, '_>, wanted: Wanted) -> Result<Findings> {
    let (view, claim) = (dossier.view, &dossier.subject.id);
    let lacking = match wanted {
        Wanted::Standing(standing) => lacks(view, claim, standing)?,
        Wanted::Label(label) => label
            .needs()
            .map(|needed| lacks_for_label(view, claim, needed))
            .transpose()?
            .unwrap_or_default(),
    };
    let open = dossier.those(|found| matches!(found.node.standing(), Open | Pending));
    let verdict = if lacking.is_empty() { "allowed" } else { "blocked" };
    Ok((
        verdict.into(),
        vec![
            ("lacks", texts(lacking)),
            ("still_open", open),
            ("missing_outputs", texts(Risk::of(dossier).missing)),
        ],
    ))
}

pub(super) fn execution(dossier: &Dossier<'_, '_>) -> Findings {
    let (risk, standing) = (Risk::of(dossier), dossier.subject.node.standing());
    let forbidden = [
        ("treat_claim_as_validated", !standing.reaches(Validated)),
        ("build_on_claim", standing.has_fallen()),
        ("treat_claim_as_accepted", standing != Accepted),
    ];
    let is_answered = |found: &&Found| {
        found.node.kind() == Kind::Request && matches!(found.node.standing(), Approved | Rejected)
    };
    let answered = dossier
        .records
        .iter()
        .filter(is_answered)
        .map(|found| dossier.entry(found, headline(dossier.view, found).ok()))
        .collect();
    let parts = vec![
        ("risk_score", vec![super::Entry::of(None, super::Datum::Score(risk.score))]),
        ("risk_signals", texts(risk.signals)),
        ("satisfied_outputs", texts(risk.satisfied)),
        ("missing_outputs", texts(risk.missing)),
        (
            "open_obligations",
            dossier.those(|found| {
                found.node.kind() == Kind::Obligation && found.node.standing() == Open
            }),
        ),
        ("open_checkpoints", dossier.those(|found| found.node.standing() == Pending)),
        ("answered", answered),
        ("relations", dossier.those(|found| found.node.kind() == Kind::Relation)),
        ("references", dossier.those(|found| found.node.kind() == Kind::Source)),
        ("memory", dossier.those(|found| found.node.standing() == Promoted)),
        ("forbidden_now", texts(forbidden.iter().filter(|rule| rule.1).map(|rule| rule.0))),
    ];
    (risk.level.into(), parts)
}

/// Returns an entry for `record`, and what its writer has yet to fill in.
pub(super) fn contract(dossier: &Dossier<'_, '_>) -> Findings {
    let run = dossier
        .records
        .iter()
        .rev()
        .find_map(|found| if let Record::Run(run) = &found.record { Some(run) } else { None });
    let outputs = run.iter().flat_map(|run| {
        run.values.keys().cloned().chain(run.outputs.iter().map(|pin| pin.path.clone()))
    });
    let outputs: Vec<_> = outputs.collect();
    let modes: Vec<_> =
        texts(dossier.failure_modes()).into_iter().filter_map(|entry| entry.text).collect();
    let own = dossier.subject.record.check().map(|check| format!("`{}` passes", check.command));
    let checks: Vec<_> =
        own.into_iter().chain(modes.iter().map(|mode| format!("rule out: {mode}"))).collect();
    let gaps = [
        ("failure_modes: the claim names none", modes.is_empty()),
        ("outputs: it has no run that made any", outputs.is_empty()),
    ];
    let gaps = texts(gaps.iter().filter(|gap| gap.1).map(|gap| gap.0));
    let draft = json!({
        "kind": "contract", "claim": dossier.subject.id, "text": "What a validation must cover",
        "checks": checks, "failure_modes": modes, "outputs": outputs,
        "recipes": Vec::from_iter(run.and_then(|run| run.recipe.as_ref())),
    });
    (
        if gaps.is_empty() { "ready" } else { "incomplete" }.into(),
        vec![("draft", texts([draft.to_string()])), ("to_fill_in", gaps)],
    )
}
