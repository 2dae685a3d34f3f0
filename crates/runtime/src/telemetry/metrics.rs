//! The five metrics that AAIF names.

use std::time::Duration;

use prometheus::{CounterVec, Histogram, HistogramOpts, Opts, Registry, TextEncoder};
use warrant_models::Usage;

use crate::routes::Route;

const BUCKETS: [f64; 12] = [10., 50., 250., 1e3, 2500., 5e3, 1e4, 3e4, 6e4, 3e5, 9e5, 36e5];

/// What one process has counted. Clones share the counts.
#[derive(Clone)]
pub struct Metrics {
    registry: Registry,
    duration: Histogram,
    runs: CounterVec,
    tokens: CounterVec,
    calls: CounterVec,
    cost: CounterVec,
}

impl Default for Metrics {
    fn default() -> Self {
        const SOUND: &str = "the names are sound, and differ";
        let registry = Registry::new();
        let counter = |name: &str, help: &str, labels: &[&str]| {
            let counter =
                CounterVec::new(Opts::new(format!("aaif_agent_{name}_total"), help), labels)
                    .expect(SOUND);
            registry.register(Box::new(counter.clone())).map(|()| counter).expect(SOUND)
        };
        let about = HistogramOpts::new(
            "aaif_agent_run_duration_ms",
            "How long runs took, without their waits for a human.",
        );
        let duration = Histogram::with_opts(about.buckets(BUCKETS.into())).expect(SOUND);
        registry.register(Box::new(duration.clone())).expect(SOUND);
        let runs = counter("run", "Runs that have completed or failed.", &["status"]);
        ["success", "error", "timeout"]
            .iter()
            .for_each(|status| _ = runs.with_label_values(&[status]));
        Self {
            duration,
            runs,
            tokens: counter(
                "llm_tokens",
                "Tokens to and from models.",
                &["provider", "model", "type"],
            ),
            calls: counter(
                "tool_calls",
                "Calls of tools that have ended.",
                &["tool_name", "status"],
            ),
            cost: counter(
                "cost_usd",
                "What models have cost, at list price.",
                &["provider", "model"],
            ),
            registry,
        }
    }
}

impl Metrics {
    pub const MEDIA_TYPE: &str = prometheus::TEXT_FORMAT;

    pub fn text(&self) -> String {
        TextEncoder::new().encode_to_string(&self.registry.gather()).unwrap_or_default()
    }

    pub(crate) fn count_run(&self, status: &str, time: Duration) {
        self.runs.with_label_values(&[status]).inc();
        self.duration.observe(time.as_secs_f64() * 1e3);
    }

    pub(crate) fn count_call(&self, tool: &str, status: &str) {
        self.calls.with_label_values(&[tool, status]).inc();
    }

    #[expect(clippy::cast_precision_loss, reason = "no count of tokens is near 2^52")]
    pub(crate) fn count_reply(&self, route: &Route, usage: Usage) {
        let (provider, model) = (route.provider(), &*route.wire.model);
        for (kind, count) in [("input", usage.input), ("output", usage.output)] {
            self.tokens.with_label_values(&[provider, model, kind]).inc_by(count as f64);
        }
        route
            .cost(usage)
            .inspect(|usd| self.cost.with_label_values(&[provider, model]).inc_by(usd.max(0.0)));
    }
}
