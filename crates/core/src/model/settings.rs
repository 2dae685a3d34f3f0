//! The policy in force in a workspace: the defaults, and what policy records have made of them.

use schemars::JsonSchema;
use serde::Serialize;
use strum::VariantArray;

use super::field::Part;
use super::{Permission, Policy, Risk, Set, choices};

choices! {
    /// What becomes of an agent's intent that no human has signed.
    AgentIntents {
        /// Work goes on, and briefs count it as unconfirmed.
        Proceed,
        /// Its work waits.
        Wait,
    }

    /// A term of the formula that ranks work.
    Term { Level, StrategicValue, Urgency, UserImportance, AlignmentWeight, TimeHorizon, }
}

impl Part for AgentIntents {}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Settings {
    pub approval_from: Risk,
    pub risky_permissions: Vec<Permission>,
    pub agent_intents: AgentIntents,
    /// In seconds.
    pub neglect_after: u64,
    /// One for each [`Term`].
    #[serde(serialize_with = "by_term")]
    #[schemars(with = "std::collections::BTreeMap<String, f64>")]
    pub weights: [f64; 6],
}

fn by_term<S: serde::Serializer>(weights: &[f64; 6], to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(Term::VARIANTS.iter().zip(weights))
}

impl Default for Settings {
    fn default() -> Self {
        use Permission::{Credentials, Delete, Publish, Spend};
        Self {
            approval_from: Risk::High,
            risky_permissions: vec![Spend, Delete, Publish, Credentials],
            agent_intents: AgentIntents::Proceed,
            neglect_after: 7 * 24 * 3600,
            weights: [5.0, 1.0, 1.0, 1.0, 1.0, 1.0],
        }
    }
}

impl Settings {
    /// Returns the settings after a change. Unless that is signed, only what tightens them is taken.
    pub(crate) fn after(&self, change: &Policy, signed: bool) -> Self {
        fn set<T: Copy>(now: T, wanted: Option<T>, signed: bool, stricter: fn(T, T) -> T) -> T {
            wanted.map_or(now, |wanted| if signed { wanted } else { stricter(now, wanted) })
        }
        let risky = Some(Set::of(&change.risky_permissions)).filter(|set| set.is_declared());
        let weight = |at: usize| {
            let given = change.weights.get(<&str>::from(Term::VARIANTS[at]));
            given.and_then(serde_json::Value::as_f64).map_or(self.weights[at], |w| w.max(0.0))
        };
        Self {
            approval_from: set(self.approval_from, change.approval_from, signed, Ord::min),
            risky_permissions: set(Set::of(&self.risky_permissions), risky, signed, Set::or)
                .words(),
            agent_intents: set(self.agent_intents, change.agent_intents, signed, Ord::max),
            neglect_after: set(self.neglect_after, change.neglect_after, signed, Ord::min),
            weights: std::array::from_fn(weight),
        }
    }

    /// Returns the weighted mean of the terms, each from 0 to 100, in tenths.
    #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "it is 0 to 1000")]
    pub(crate) fn score(&self, terms: [u8; 6]) -> u16 {
        let sum: f64 = terms.iter().zip(self.weights).map(|(&term, w)| f64::from(term) * w).sum();
        (10.0 * sum / self.weights.iter().sum::<f64>()).round().clamp(0.0, 1000.0) as u16
    }
}
