//! Running an agent. A [`Run`] owns the journal, and a [`Task`] is one agent's part in it.

mod ask;
mod call;
mod context;
mod converse;
mod delegate;
mod gate;
mod guard;
mod handoff;
mod observe;
mod privacy;
mod recall;
mod run;
mod shelf;
mod slots;
mod start;
mod swarm;
mod task;
mod topology;

pub(crate) use call::RESULT_BYTES;
pub(crate) use context::Source;
use run::Run;
pub(crate) use slots::Slots;
pub use start::Start;
use task::Task;
pub(crate) use task::seconds;
pub(crate) use topology::STARTED;

use crate::{Error, Failure};

/// What happens in a run, as it happens.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    Started {
        run: &'a str,
        agent: &'a str,
    },
    /// A piece of an answer that is being written.
    Text(&'a str),
    /// What has been streamed so far is not the answer.
    Aside,
    Calling {
        agent: &'a str,
        tool: &'a str,
    },
    Notice(&'a str),
}

/// Why a task did not come to its end.
#[derive(Debug)]
enum Stop {
    /// For what the run's `waits` list.
    Waiting,
    Budget(String),
    /// It was paused or cancelled, or another of its swarm was first.
    Halted,
    Failed(Failure),
}

type Flow<T> = Result<T, Stop>;

impl Stop {
    fn failed(code: &str, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::Failed(Failure { code: code.into(), message: message.into(), hint: hint.into() })
    }

    fn because(code: &'static str) -> impl Fn(Error) -> Self {
        move |error| Self::failed(code, error.message, error.hint)
    }

    /// Returns the values of parallel work, or the gravest reason that any of it stopped for.
    fn gather<T>(outcomes: Vec<Flow<T>>) -> Flow<Vec<T>> {
        let gravity = |stop: &Self| match stop {
            Self::Failed(_) => 0,
            Self::Halted => 1,
            Self::Budget(_) => 2,
            Self::Waiting => 3,
        };
        let (mut values, mut stops) = (Vec::new(), Vec::new());
        for outcome in outcomes {
            outcome.map_or_else(|stop| stops.push(stop), |value| values.push(value));
        }
        stops.into_iter().min_by_key(gravity).map_or(Ok(values), Err)
    }
}
