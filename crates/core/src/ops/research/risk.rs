//! How much care a claim calls for.

use super::dossier::Dossier;
use crate::model::Standing::{Accepted, Contradicts, Mixed, Reported, Supports};
use crate::model::{Kind, Record};

/// The scores from which a claim is `rigorous` and `adversarial`.
pub(super) const RIGOROUS: u32 = 5;
pub(super) const ADVERSARIAL: u32 = 9;
const COUNTERARGUMENT: &str = "counterargument_or_falsification_path";

/// How much care a claim calls for, and which of the outputs for that it has.
pub(super) struct Risk {
    pub score: u32,
    pub signals: Vec<&'static str>,
    pub level: &'static str,
    pub satisfied: Vec<&'static str>,
    pub missing: Vec<&'static str>,
    /// Whether it is about code, and no state of that code is recorded.
    pub lacks_code: bool,
}

impl Risk {
    pub fn of(dossier: &Dossier<'_, '_>) -> Self {
        let (claim, standing) = (dossier.claim(), dossier.subject.node.standing());
        let any =
            |test: fn(&Record) -> bool| dossier.records.iter().any(|found| test(&found.record));
        let is_code = claim.profile.as_deref() == Some("code_method");
        let has_code = dossier.has(Kind::Code)
            || any(|record| matches!(record, Record::Run(run) if run.code.is_some()))
            || any(|record| matches!(record, Record::CheckResult(result) if result.code.is_some()));
        let lacks_code = is_code && !has_code;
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
            ("reproducibility_risk", if is_dirty { 3 } else { 2 }, is_dirty || lacks_code),
            ("numerical_sensitivity", 2, claim.profile.as_deref() == Some("toy_numeric")),
            ("evidence_gap", 2, !standing.reaches(Reported)),
        ];
        let raised = || points.iter().filter(|point| point.2);
        let score = raised().map(|point| point.1).sum();
        let (level, required): (_, &[_]) = match score {
            0..=1 => ("fluid", &[]),
            2..RIGOROUS => ("guided", &["scoped_claim", "evidence_or_provenance"]),
            RIGOROUS..ADVERSARIAL => {
                ("rigorous", &["evidence_or_provenance", "failure_mode", "minimal_check"])
            }
            _ => (
                "adversarial",
                &[COUNTERARGUMENT, "evidence_or_provenance", "human_checkpoint_decision"],
            ),
        };
        let given = dossier.gather(|found| match (&found.record, found.node.standing()) {
            (Record::Evidence(evidence), Supports | Mixed) => Some(evidence.covers.clone()),
            (Record::Evidence(evidence), Contradicts) => Some(
                evidence
                    .covers
                    .iter()
                    .filter(|output| *output == COUNTERARGUMENT)
                    .cloned()
                    .collect(),
            ),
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
        Self {
            score,
            signals: raised().map(|point| point.0).collect(),
            level,
            satisfied,
            missing,
            lacks_code,
        }
    }
}
