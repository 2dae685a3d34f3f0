//! Running commands, and judging what a check prints.

pub(crate) mod condition;
pub(crate) mod line;
mod run;

pub(crate) use run::{Finished, run};
