//! What this runtime offers, as the manifest and the conformance report that AAIF has for that.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use jiff::Timestamp;
use serde_json::{Value, json};
use strum::VariantArray;
use warrant_aaif::corpus::{Case, Corpus};
use warrant_aaif::model::{
    Backend, Language, Level, Manifest, OfferedRouting, OfferedVault, Protocol, Provider, Region,
    Vault,
};
use warrant_aaif::negotiate::offers;
use warrant_aaif::registry::CAPABILITIES;
use warrant_memory::Address;

use crate::Runtime;

const NAME: &str = "Warrant";
const VERSION: &str = env!("CARGO_PKG_VERSION");
/// What a consumer must offer at each level, besides all that the levels before it need.
const LEVELS: [(Level, &[&str]); 7] = [
    (Level::Core, &[]),
    (Level::Tooled, &["tool.function"]),
    (Level::Portable, &["tool.mcp", "tool.http", "tool.openapi"]),
    (
        Level::MultiAgent,
        &[
            "orchestration.pipeline",
            "orchestration.parallel",
            "orchestration.handoff",
            "condition.structured",
        ],
    ),
    (Level::Observable, &["telemetry.otel"]),
    (
        Level::Enterprise,
        &[
            "compliance.hitl",
            "compliance.audit_log",
            "compliance.pii_scrubbing",
            "compliance.data_residency",
        ],
    ),
    (Level::Stateful, &["state.checkpoint", "state.live_migration", "state.streaming_handoff"]),
];

/// What the build can do, given the right settings. A definition is negotiated against this.
pub static MANIFEST: LazyLock<Manifest> = LazyLock::new(|| {
    let all = |names: &[&dyn ToString]| {
        names.iter().map(|name| (name.to_string(), true)).collect::<Value>()
    };
    let mut tool: Value =
        Protocol::VARIANTS.iter().map(|protocol| (protocol.to_string(), true)).collect();
    tool["parallel_calls"] = true.into();
    // A manifest has no field for SQLite.
    let stores =
        backends().filter(|&backend| backend != Backend::Sqlite).map(|backend| backend.to_string());
    let manifest = json!({
        "sc_standard": "SC-006",
        "sc_version": warrant_aaif::VERSION,
        "x-capabilities": ["io.streaming", "io.async", "io.batch", "memory.sqlite"],
        "platform": {
            "name": NAME, "version": VERSION, "aaif_conformance_level": Level::Core,
            "aaif_versions_supported": ["2.0.0", "2.1.0", "3.0.0", "3.1.0", "3.2.0", "3.3.0", warrant_aaif::VERSION],
            "capabilities": {
                "tool": tool,
                "memory": stores.chain(["vector".into()]).map(|name| (name, true)).collect::<Value>(),
                "model": {
                    "providers": Provider::VARIANTS, "routing_strategies": OfferedRouting::VARIANTS,
                    "fallback": true, "streaming": true, "function_calling": true, "structured_output": true,
                },
                "orchestration": {
                    "pipeline": true, "parallel": true, "dynamic_routing": true, "handoff": true, "consensus": true,
                    "max_subagents": crate::library::MAX_MEMBERS - 1, "condition_languages": Language::VARIANTS,
                },
                "auth": {
                    "bearer": true, "api_key": true, "oauth2": true, "aws_sigv4": true,
                    "vault": {"supported": true, "providers": OfferedVault::VARIANTS},
                },
                "state": all(&[&"checkpoint", &"live_migration", &"streaming_handoff"]),
                "compliance": {"human_in_the_loop": true, "audit_log": true, "pii_scrubbing": true, "data_residency_regions": Region::VARIANTS},
                "telemetry": all(&[&"otel_traces", &"otlp_export"]),
            },
        },
    });
    let mut manifest: Manifest = serde_json::from_value(manifest).expect("it is a manifest");
    manifest.platform.aaif_conformance_level = levels(&manifest).last().unwrap_or(Level::Core);
    manifest
});

fn backends() -> impl Iterator<Item = Backend> {
    Backend::VARIANTS.iter().copied().filter(|backend| {
        <Address as strum::VariantNames>::VARIANTS.contains(&&*backend.to_string())
    })
}

fn levels(manifest: &Manifest) -> impl Iterator<Item = Level> {
    LEVELS
        .into_iter()
        .take_while(|(_, needs)| needs.iter().all(|name| offers(manifest, name)))
        .map(|(level, _)| level)
}

impl Runtime {
    /// Returns the manifest to publish, which has only the regions that some provider here is in.
    pub fn manifest(&self) -> Value {
        let regions = self.settings.providers.values().flat_map(|provider| &provider.regions);
        let mut manifest = json!(*MANIFEST);
        manifest["platform"]["capabilities"]["compliance"]["data_residency_regions"] =
            json!(regions.chain([&Region::Global]).collect::<BTreeSet<_>>());
        manifest["platform"]["manifest_issued_at"] = json!(Timestamp::now());
        manifest
    }
}

/// Runs a corpus, and returns the report with the cases that failed. It claims a level only if the
/// corpus has an example of it and of each below; and if a case has failed, only the lowest.
pub fn conformance(corpus: &Corpus) -> (Value, Vec<&str>) {
    let failed: Vec<_> =
        corpus.cases.iter().filter(|case| !case.passes()).map(|case| &*case.name).collect();
    let (now, total) = (Timestamp::now(), corpus.cases.len());
    let suite = json!({"corpus": corpus.name, "passed": total - failed.len(), "total": total, "ran_at": now});
    let shown: Vec<_> = corpus.cases.iter().flat_map(Case::levels).collect();
    let claimed = levels(&MANIFEST)
        .take_while(|level| *level == Level::Core || failed.is_empty() && shown.contains(level));
    let claims =
        claimed.map(|level| json!({"level": level, "direction": "both", "test_suite": suite}));
    let capabilities =
        CAPABILITIES.iter().map(|known| known.0).filter(|name| offers(&MANIFEST, name));
    let report = json!({
        "x-sc-schema": "conformance-report.schema.json",
        "sc_standard": "SC-006",
        "report": {"generated_at": now, "aaif_versions": MANIFEST.platform.aaif_versions_supported},
        "platform": {"name": NAME, "version": VERSION},
        "claims": claims.collect::<Value>(),
        "supported": {
            "providers": Provider::VARIANTS, "capabilities": capabilities.collect::<Value>(),
            "condition_languages": Language::VARIANTS, "vault_providers": Vault::VARIANTS,
            "memory_backends": backends().collect::<Vec<_>>(), "tool_protocols": Protocol::VARIANTS,
        },
    });
    (report, failed)
}
