//! Starting programs, timing their calls and checking their answers.

pub mod mcp;
pub mod model;
pub mod peak;
mod sample;
mod sandbox;
mod service;

pub use sample::{Expect, Probe, Sample, median, medians};
pub use sandbox::Sandbox;
pub use service::Service;
