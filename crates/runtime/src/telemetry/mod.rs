//! Traces for OpenTelemetry, and metrics for Prometheus.

mod collector;
mod metrics;
mod span;

pub(crate) use collector::{Collector, Collectors};
pub use metrics::Metrics;
pub(crate) use span::{Context, Span};
