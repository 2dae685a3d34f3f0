//! Starting programs, timing their calls and checking their answers.

pub mod mcp;
pub mod model;
pub mod peak;
mod postgres;
mod sample;
mod sandbox;
mod service;

pub use postgres::Postgres;
pub use sample::{Expect, Probe, Sample, median, medians};
pub use sandbox::Sandbox;
pub use service::Service;
