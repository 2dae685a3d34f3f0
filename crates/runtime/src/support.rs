//! What this runtime offers, as the manifest that a definition is negotiated against.

use std::sync::LazyLock;

use serde_json::json;
use strum::VariantArray;
use warrant_aaif::model::{Language, Manifest, Provider, Region};

pub(crate) static MANIFEST: LazyLock<Manifest> = LazyLock::new(|| {
    let manifest = json!({
        "sc_standard": "SC-006",
        "sc_version": warrant_aaif::VERSION,
        "x-capabilities": ["io.streaming", "io.batch"],
        "platform": {
            "name": "Warrant",
            "version": env!("CARGO_PKG_VERSION"),
            "aaif_conformance_level": "Multi-agent",
            "capabilities": {
                "tool": {"function": true, "mcp": true, "http": true, "openapi": true, "parallel_calls": true},
                "memory": {"in_memory": true, "redis": true, "postgres": true, "chroma": true, "vector": true},
                "model": {
                    "providers": Provider::VARIANTS,
                    "routing_strategies": ["cost", "latency", "quality", "round_robin"],
                    "fallback": true, "streaming": true, "function_calling": true, "structured_output": true,
                },
                "orchestration": {
                    "pipeline": true, "parallel": true, "dynamic_routing": true, "handoff": true, "consensus": true,
                    "condition_languages": Language::VARIANTS,
                },
                "auth": {"bearer": true, "api_key": true, "oauth2": true, "aws_sigv4": true},
                "state": {"checkpoint": true},
                "compliance": {"human_in_the_loop": true, "data_residency_regions": Region::VARIANTS},
            },
        },
    });
    serde_json::from_value(manifest).expect("it is a manifest")
});
