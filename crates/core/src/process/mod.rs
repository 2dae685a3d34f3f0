//! Running commands, and judging what a check prints.

pub(crate) mod condition;
mod run;

pub(crate) use run::{Finished, run};
