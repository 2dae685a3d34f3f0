//! Whether a definition may run here: its signature, its safeguards, and what it asks of the runtime.

use warrant_aaif::Kind;
use warrant_aaif::model::{self, each};
use warrant_aaif::negotiate::{Verdict, Weight, negotiate};
use warrant_document::quote;

use crate::library::Member;
use crate::needs::Needs;
use crate::operator::Grant;
use crate::support::MANIFEST;
use crate::text::word;
use crate::{Error, Runtime, TrustStore};

impl Runtime {
    /// Checks a definition's signature, and returns the fingerprint of the key that made it.
    pub(crate) fn signer(
        &self,
        member: &Member,
        grant: &Grant,
        needs: &mut Needs,
    ) -> Option<String> {
        if member.definition["provenance"]["signature"].is_null() {
            if self.settings.signed_only && !member.is_shipped() {
                needs.lacks(Error::new(
                    "it is not signed, and `signed_only` is set",
                    "if you trust it, `warrant agent sign` it",
                ));
            }
            return None;
        }
        let trusted = needs.expect("the signers", TrustStore::of(&self.machine.config).list())?;
        let keys: Vec<_> = trusted.iter().map(|signer| signer.key.clone()).collect();
        let found = warrant_aaif::integrity::verify(Kind::Agent, &member.definition, &keys);
        let unverified = |error: Error| {
            if grant.waived.contains("signature") && !self.settings.signed_only {
                needs.warn(format!("{}; that is waived", error.message));
            } else {
                let waiver =
                    if self.settings.signed_only { "" } else { ", or pass --waive signature" };
                needs.lacks(Error::new(
                    error.message,
                    format!(
                        "trust its signer with `warrant agent trust add`, or sign it anew{waiver}"
                    ),
                ));
            }
        };
        found.map(|index| trusted[index].fingerprint.clone()).map_err(unverified).ok()
    }

    /// Checks the gate and the hooks.
    pub(crate) fn safeguards(
        &self,
        own: &model::Agent,
        employers: &[&model::Agent],
        grant: &Grant,
        needs: &mut Needs,
    ) {
        let can_call = each(&own.tools).len() + each(&own.memory).len() > 0;
        if self.ledger.is_none() && can_call && employers.iter().any(|agent| agent.is_gated()) {
            let hint = "run `warrant init` here, as approvals are kept in a workspace";
            needs.lacks(Error::new("a human must approve its writes", hint));
        }
        let Some(events) = &own.events else { return };
        let is_unbound = |name: &&String| grant.bound("hook", name).is_none();
        if let Some(name) = events.on_tool_call.iter().find(is_unbound) {
            let message = format!("its hook {} must pass each call, and is not bound", quote(name));
            needs.lacks(Error::new(
                message,
                format!("--bind {}", word(&format!("hook:{name}=COMMAND"))),
            ));
        }
        for name in [&events.on_start, &events.on_complete, &events.on_error]
            .into_iter()
            .flatten()
            .filter(is_unbound)
        {
            let option = word(&format!("hook:{name}=COMMAND")).to_string();
            needs.warn(format!(
                "its hook {} is not called, for lack of `--bind {option}`",
                quote(name)
            ));
        }
    }
}

/// Notes what is wrong with a definition anywhere, and what it asks that this runtime lacks.
pub(crate) fn soundness(member: &Member, own: &model::Agent, grant: &Grant, needs: &mut Needs) {
    let unless_waived =
        |needs: &mut Needs, name: &str, message: String| match grant.waived.contains(name) {
            true => needs.warn(format!("{message}; that is waived")),
            false => needs.lacks(Error::new(message, format!("--waive {name}"))),
        };
    for finding in warrant_aaif::check(Kind::Agent, &member.definition) {
        let is_idle = ["/agent/events/triggers", "/agent/evaluation"]
            .iter()
            .any(|part| finding.path.starts_with(part));
        match finding.code {
            "deprecated" => unless_waived(needs, "deprecated", "it is deprecated".into()),
            "prose-condition"
                if finding.rule == "advice" && finding.path.ends_with("/condition") =>
            {
                needs.warn(format!(
                    "{}: a model decides a condition that is in words",
                    finding.path
                ));
            }
            // Routes, bindings and the library decide these.
            "missing-endpoint" | "bad-endpoint" | "dangling-name" => {}
            _ if finding.rule == "readiness" && !is_idle => {
                needs.lacks(Error::new(format!("{}: {}", finding.path, finding.message), ""));
            }
            _ => {}
        }
    }
    let outcome = negotiate(own, &MANIFEST);
    // A manifest has no name for a custom vault.
    for gap in outcome.missing.iter().filter(|gap| gap.capability != "auth.vault.providers: custom")
    {
        let message =
            format!("it requires {}, which Warrant does not offer", quote(&gap.capability));
        match outcome.verdict == Verdict::Rejected && gap.weight != Weight::Used
            || gap.capability.starts_with("memory.")
        {
            true => needs.lacks(Error::new(message, "")),
            false => needs.warn(message),
        }
    }
}
