//! Where a piece of work comes in the ranking, as a reply tells it.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{Id, Term};

/// Where unfinished work comes in `next`, and why.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Rank {
    /// Of a ready job, its place among all that are ready, those that someone holds included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<usize>,
    /// From 0 to 100. Of two with the same score, the older comes first.
    pub score: f64,
    pub terms: Vec<Share>,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Share {
    pub term: Term,
    pub value: f64,
    pub weight: f64,
    /// The job or intent that declares the value, unless it is the default.
    pub from: Option<Id>,
}

impl fmt::Display for Rank {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place.map_or(Ok(()), |place| write!(f, "number {place} of the ready jobs, with "))?;
        let (declared, rest): (Vec<_>, Vec<_>) =
            self.terms.iter().partition(|share| share.from.is_some());
        let mut parts: Vec<_> = declared
            .iter()
            .filter_map(|Share { term, value, weight, from }| {
                Some(format!("{term} {value} × {weight} (from {})", from.as_ref()?))
            })
            .collect();
        let weight = |shares: &[&Share]| shares.iter().map(|share| share.weight).sum::<f64>();
        parts.extend((!rest.is_empty()).then(|| format!("undeclared 0.5 × {}", weight(&rest))));
        write!(
            f,
            "score {} = 100 × ({}) / {}",
            self.score,
            parts.join(" + "),
            weight(&declared) + weight(&rest)
        )
    }
}
