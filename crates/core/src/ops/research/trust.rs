//! What a claim calls for, and what it still lacks.

use serde_json::json;

use super::dossier::Dossier;
use super::{Findings, texts};
use crate::Result;
use crate::model::Standing::{
    self, Accepted, Open, Pending, Promoted, Reported, Supported, Supports, Validated,
};
use crate::model::{Id, Kind, Record};
use crate::ops::authority::gate_line;
use crate::ops::reasons::headline;
use crate::view::View;

/// Returns what keeps a claim from a standing, each with its remedy.
pub(in crate::ops) fn lacks(
    view: &View<'_, '_>,
    claim: &Id,
    wanted: Standing,
) -> Result<Vec<String>> {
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

pub(super) fn preflight(dossier: &Dossier<'_, '_>, wanted: Option<Standing>) -> Result<Findings> {
    let lacking = wanted
        .map(|wanted| lacks(dossier.view, &dossier.subject.id, wanted))
        .transpose()?
        .unwrap_or_default();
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

/// How much care a claim calls for, and which of the outputs for that it has.
struct Risk {
    score: u32,
    signals: Vec<&'static str>,
    level: &'static str,
    satisfied: Vec<&'static str>,
    missing: Vec<&'static str>,
}

impl Risk {
    fn of(dossier: &Dossier<'_, '_>) -> Self {
        let (claim, standing) = (dossier.claim(), dossier.subject.node.standing());
        let any =
            |test: fn(&Record) -> bool| dossier.records.iter().any(|found| test(&found.record));
        let is_code = claim.profile.as_deref() == Some("code_method");
        let has_code = dossier.has(Kind::Code)
            || any(|record| matches!(record, Record::Run(run) if run.code.is_some()));
        let is_dirty = any(|record| match record {
            Record::Code(code) => code.dirty,
            Record::Run(run) => run.code.as_ref().is_some_and(|code| code.diff.is_some()),
            _ => false,
        });
        let is_weighty = any(
            |r| matches!(r, Record::Assessment(a) if matches!(a.maturity.as_deref(), Some("publishable" | "theorem-candidate"))),
        );
        let points = [
            ("has_fallen", 4, standing.has_fallen()),
            ("claim_importance", 3, is_weighty || claim.criterion),
            ("formula_to_code_risk", 3, is_code),
            (
                "reproducibility_risk",
                if is_dirty { 3 } else { 2 },
                is_dirty || (is_code && !has_code),
            ),
            ("numerical_sensitivity", 2, claim.profile.as_deref() == Some("toy_numeric")),
            ("evidence_gap", 2, !standing.reaches(Reported)),
        ];
        let raised = || points.iter().filter(|point| point.2);
        let score = raised().map(|point| point.1).sum();
        let (level, required): (_, &[_]) = match score {
            0..=1 => ("fluid", &[]),
            2..=4 => ("guided", &["scoped_claim", "evidence_or_provenance"]),
            5..=8 => ("rigorous", &["evidence_or_provenance", "failure_mode", "minimal_check"]),
            _ => (
                "adversarial",
                &[
                    "counterargument_or_falsification_path",
                    "evidence_or_provenance",
                    "human_checkpoint_decision",
                ],
            ),
        };
        let given = dossier.gather(|found| match &found.record {
            Record::Evidence(evidence) if found.node.standing() != Standing::Stale => {
                Some(evidence.covers.clone())
            }
            _ => None,
        });

        let (satisfied, missing) = required.iter().partition(|&&output| match output {
            // No evidence can stand in for a human, nor can their answer to another question.
            "human_checkpoint_decision" => standing == Accepted,
            _ if given.iter().any(|covered| covered == output) => true,
            "evidence_or_provenance" => {
                dossier.records.iter().any(|found| found.node.standing() == Supports)
            }
            "minimal_check" => standing.reaches(Reported),
            _ => false,
        });
        Self { score, signals: raised().map(|point| point.0).collect(), level, satisfied, missing }
    }
}

pub(super) fn execution(dossier: &Dossier<'_, '_>) -> Findings {
    let (risk, standing) = (Risk::of(dossier), dossier.subject.node.standing());
    let forbidden = [
        ("treat_claim_as_validated", !standing.reaches(Validated)),
        ("build_on_claim", standing.has_fallen()),
        ("treat_claim_as_accepted", standing != Accepted),
    ];
    let parts = vec![
        ("risk_score", texts([risk.score.to_string()])),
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
