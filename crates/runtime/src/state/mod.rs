//! A run as an AAIF Agent State document, and moving it to another machine.
//!
//! The standard's fields cannot hold past arguments, reasoning signatures or subagents' turns, so
//! the journal goes along under one `x-` key. Warrant restores from that, and from the standard's
//! fields only what another platform has written.

mod arrive;
mod capture;
mod depart;
mod foreign;
mod transfers;

pub use arrive::Arrival;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use warrant_aaif::model::{Object, Scope};
use warrant_models::Message;

use crate::record::Entry;
use crate::text::{canonical, digest};
use crate::{Bundle, Options};

const OWN: &str = "x-warrant";

#[derive(Serialize, Deserialize)]
struct Own {
    format: u32,
    /// The state that it is a part of. A platform that goes on with the run may pass it along, stale.
    state_id: String,
    agent: String,
    definitions: String,
    is_sealed: bool,
    /// A [`Body`] as JSON in a string, as a checksum would refuse a large number in it.
    body: String,
}

/// It has no path, grant or salt: whoever restores it gives their own, and approves anew.
#[derive(Default, Serialize, Deserialize)]
struct Body {
    work: Option<String>,
    input: Value,
    history: Vec<Message>,
    options: Options,
    traceparent: Option<String>,
    filter: Option<String>,
    prior: Prior,
    journal: Vec<Entry>,
}

/// What a run has brought from elsewhere, other than its journal.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Prior {
    /// The state that `memories` came in.
    pub state: String,
    pub memories: Vec<Carried>,
    /// The rest is of a run that another platform began: the turn to go on at, and what has happened.
    pub turn: u64,
    pub story: Option<String>,
    pub variables: Object,
    /// The answer of each subagent that has finished.
    pub answers: Object,
    /// The subagents that were under way, and so may have written already.
    pub unsure: Vec<String>,
    /// Whether a human had been asked, and so is asked here about the first agent's writes.
    pub asks: bool,
}

/// An item of memory.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Carried {
    /// Whose it is, as an index into the bundle.
    pub member: usize,
    pub scope: Scope,
    pub key: String,
    pub id: String,
    pub text: String,
    pub written: Timestamp,
    pub expires: Option<Timestamp>,
}

impl Bundle {
    pub(crate) fn fingerprint(&self) -> String {
        digest(&[&canonical(&self.0.iter().map(|member| member.definition.clone()).collect())])
    }
}
