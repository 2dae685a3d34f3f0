//! Running commands, and judging what a check prints.

mod condition;
mod run;

pub(crate) use condition::Condition;
pub(crate) use run::{Finished, run};
