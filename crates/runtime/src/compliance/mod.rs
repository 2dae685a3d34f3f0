//! What a definition's `compliance` asks for: an audit log, and care for personal data.

mod audit;
mod cipher;
mod personal;
mod trail;

pub use audit::{Audit, Head};
pub(crate) use cipher::Cipher;
pub use personal::Detector;
use serde::{Deserialize, Serialize};
use warrant_aaif::model::{Agent, Pii, Safety, each};

/// What holds for a whole run, if any of its agents asks for it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Care {
    pub audits: bool,
    pub anonymizes: bool,
    pub encrypts: bool,
}

impl Care {
    pub fn of<'a>(agents: impl Iterator<Item = &'a Agent>) -> Self {
        agents.fold(Self::default(), |care, agent| Self {
            audits: care.audits
                || agent.compliance.as_ref().is_some_and(|rules| rules.audit_log == Some(true))
                || agent.safety_level() == Safety::Regulated
                || each(&agent.required_capabilities).any(|name| name == "compliance.audit_log"),
            anonymizes: care.anonymizes || handling(agent) == Pii::Anonymize,
            encrypts: care.encrypts || handling(agent) == Pii::Encrypt,
        })
    }
}

pub(crate) fn handling(agent: &Agent) -> Pii {
    agent.compliance.as_ref().map_or(Pii::None, |rules| rules.pii_handling.unwrap_or(Pii::Detect))
}
