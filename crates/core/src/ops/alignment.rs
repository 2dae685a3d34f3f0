//! The outcome of an intent's alignment check, in words.

use schemars::JsonSchema;
use serde::Serialize;

use crate::Result;
use crate::graph::{Node, PARTS, Ruling};
use crate::model::{Risk, choices};
use crate::view::View;

choices! {
    /// How one part of the check came out.
    Judged { Pass, NeedsHuman, NotJudged, }
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Alignment {
    pub part: &'static str,
    pub outcome: Judged,
    pub reason: String,
}

/// Returns each part of the check, or nothing for a record that is no intent.
pub(super) fn alignment(view: &View<'_, '_>, node: &Node) -> Result<Vec<Alignment>> {
    let Some(goal) = &node.facts.goal else { return Ok(Vec::new()) };
    let (settings, aim) = (view.graph.settings()?, node.aim());
    let (risk, risky) = (goal.risk(&settings).unwrap_or(Risk::Low), goal.risky(&settings));
    let reason = |part: &str, ruling| match ruling {
        Ruling::Undeclared => match part {
            "wellbeing" => "`affects` is not declared".into(),
            "risk" => "neither `risk` nor `permissions` is declared".into(),
            _ => "no `permissions` are declared, here or above".into(),
        },
        Ruling::Unconfirmed => {
            "an agent wrote it, and no human has signed it or an intent above it".into()
        }
        Ruling::Signed => "a human has signed it".into(),
        Ruling::OverridesNothing => "it overrides no human decision".into(),
        Ruling::AffectsNobody => "it declares that it affects nobody".into(),
        Ruling::UnderSigned => "an agent wrote it under an intent that a human has signed".into(),
        Ruling::UsersOwn => "it is recorded as the user's own".into(),
        Ruling::LowRisk => {
            format!("its risk is {risk}, and a human decides from {}", settings.approval_from)
        }
        Ruling::Permitted => format!("its work may use: {}", aim.permissions.names()),
        Ruling::Rejected => "a human has rejected it".into(),
        Ruling::Revised => "it, or one of its criteria, was revised after a human signed it".into(),
        Ruling::Asks => "it is, or was, declared to need approval".into(),
        Ruling::Affects => {
            format!("it is, or was, declared to affect {}", goal.ever.stakes.names())
        }
        Ruling::MustBeConfirmed => "an agent wrote it, and the policy has such intents wait".into(),
        Ruling::Risky if !risky.is_empty() && goal.ever.risk < Some(risk) => {
            format!(
                "its permission to {} makes its risk {risk}",
                risky.names().replace("credentials", "use credentials")
            )
        }
        Ruling::Risky => format!("its risk is, or was, {risk}"),
        Ruling::Exceeds => format!(
            "it asks for {}, which an intent above it does not allow; revise one of them",
            goal.permissions.without(aim.bound).names()
        ),
    };
    let told = |(part, ruling): (&'static str, Ruling)| Alignment {
        part,
        outcome: match ruling {
            _ if ruling.needs_human() => Judged::NeedsHuman,
            _ if ruling.is_judged() => Judged::Pass,
            _ => Judged::NotJudged,
        },
        reason: reason(part, ruling),
    };
    Ok(PARTS.into_iter().zip(aim.alignment).map(told).collect())
}
