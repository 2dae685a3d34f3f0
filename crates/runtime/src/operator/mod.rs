//! What the operator has said: settings, grants and a run's options. A workspace can say none of it.

mod grant;
mod host;
mod key;
mod settings;
mod signers;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub use grant::{Grant, Grants};
pub(crate) use host::address;
pub use host::{HostName, SecretUse};
pub(crate) use key::random;
use serde::{Deserialize, Serialize};
pub(crate) use settings::{Otlp, Settings};
pub use signers::{TrustStore, Trusted};

/// Where the runtime finds itself.
#[derive(Clone, Debug)]
pub struct Machine {
    pub variables: BTreeMap<String, String>,
    /// The folder of the user's settings.
    pub config: PathBuf,
    /// The folder of the user's runs and memories.
    pub state: PathBuf,
    /// The workspace's root, or else the current folder. Commands run here.
    pub root: PathBuf,
    /// The folder that the user is in.
    pub folder: PathBuf,
}

impl Machine {
    /// Returns a variable that is set and not blank.
    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        self.variables
            .get(name)
            .map(|value| value.trim().to_owned())
            .filter(|value| !value.is_empty())
    }
}

/// What the operator says for one run. It holds when the run is resumed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// Granted to every agent of the run, besides what each has for good.
    pub grant: Grant,
    /// `PROVIDER/MODEL`, in place of every agent's models.
    pub model: Option<String>,
    /// Whose `user` memories these are.
    pub user: Option<String>,
    /// What one process may spend. A resumed run gets as much again.
    pub max_steps: Option<u64>,
    pub max_cost: Option<f64>,
    /// `PROVIDER/MODEL`, in place of every agent's judge.
    pub judge: Option<String>,
    /// Whether it is a test case, whose memories start afresh and end with it.
    pub is_trial: bool,
    /// Whether its writes are only said to be carried out, and no hook is told how it went.
    pub withholds_writes: bool,
}

impl Options {
    pub(crate) fn add(&mut self, more: Self) {
        self.grant.add(&more.grant);
        self.model = more.model.or(self.model.take());
        self.user = more.user.or(self.user.take());
        self.max_steps = more.max_steps.or(self.max_steps);
        self.max_cost = more.max_cost.or(self.max_cost);
        self.judge = more.judge.or(self.judge.take());
        self.is_trial |= more.is_trial;
        self.withholds_writes |= more.withholds_writes;
    }

    pub(crate) fn with(mut self, more: Self) -> Self {
        self.add(more);
        self
    }
}
