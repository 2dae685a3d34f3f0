//! What a platform says of itself: its manifest and its conformance report.

use super::{Language, Standard, Time, Uri, Version, Whole};

objects! {
    /// What a platform can do.
    Manifest {
        sc_standard: Standard,
        sc_version: Version,
        platform: Platform,
        ..extensions
    }

    Platform {
        #[schemars(length(min = 1))]
        name: String,
        version: String,
        vendor?: String,
        manifest_url?: Uri,
        aaif_conformance_level: Level,
        #[schemars(length(min = 1))]
        aaif_versions_supported?: Vec<Version>,
        capabilities?: Capabilities,
        intake_endpoint?: Intake,
        manifest_issued_at?: Time,
        manifest_expires_at?: Time,
    }

    Capabilities {
        tool?: ToolSupport,
        memory?: MemorySupport,
        model?: ModelSupport,
        orchestration?: OrchestrationSupport,
        auth?: AuthSupport,
        state?: StateSupport,
        compliance?: ComplianceSupport,
        telemetry?: TelemetrySupport,
    }

    ToolSupport {
        function?: bool,
        mcp?: bool,
        http?: bool,
        openapi?: bool,
        parallel_calls?: bool,
    }

    MemorySupport {
        in_memory?: bool,
        redis?: bool,
        postgres?: bool,
        mongodb?: bool,
        elasticsearch?: bool,
        qdrant?: bool,
        pinecone?: bool,
        chroma?: bool,
        vector?: bool,
    }

    ModelSupport {
        providers?: Vec<String>,
        routing_strategies?: Vec<OfferedRouting>,
        fallback?: bool,
        streaming?: bool,
        function_calling?: bool,
        structured_output?: bool,
        vision?: bool,
    }

    OrchestrationSupport {
        pipeline?: bool,
        parallel?: bool,
        dynamic_routing?: bool,
        handoff?: bool,
        consensus?: bool,
        #[schemars(extend("minimum" = 1))]
        max_subagents?: Whole,
        #[schemars(extend("uniqueItems" = true))]
        condition_languages?: Vec<Language>,
    }

    AuthSupport {
        bearer?: bool,
        api_key?: bool,
        oauth2?: bool,
        aws_sigv4?: bool,
        vault?: VaultSupport,
    }

    VaultSupport {
        supported?: bool,
        providers?: Vec<OfferedVault>,
    }

    StateSupport {
        checkpoint?: bool,
        live_migration?: bool,
        streaming_handoff?: bool,
        /// With 0 there is no limit.
        #[schemars(extend("minimum" = 0))]
        max_conversation_tokens?: Whole,
    }

    ComplianceSupport {
        human_in_the_loop?: bool,
        audit_log?: bool,
        pii_scrubbing?: bool,
        data_residency_regions?: Vec<String>,
    }

    TelemetrySupport {
        otel_traces?: bool,
        otel_metrics?: bool,
        otlp_export?: bool,
    }

    Intake {
        url?: Uri,
        method?: IntakeMethod,
        auth_scheme?: IntakeAuth,
        content_type?: String,
        #[schemars(extend("minimum" = 0))]
        max_body_bytes?: Whole,
    }

    /// The levels that a platform claims, and the test runs behind them.
    Report {
        sc_standard: Standard,
        report: Edition,
        platform: Subject,
        #[schemars(length(min = 1))]
        claims: Vec<Claim>,
        supported?: Coverage,
        attestation?: Attestation,
        ..extensions
    }

    Edition {
        generated_at: Time,
        expires_at?: Time,
        #[schemars(length(min = 1))]
        aaif_versions: Vec<Version>,
        report_url?: Uri,
    }

    Subject {
        name: String,
        version?: String,
        vendor?: String,
        manifest_url?: Uri,
        homepage?: Uri,
    }

    Claim {
        level: Level,
        direction: Direction,
        test_suite: TestRun,
        roundtrip?: Vec<RoundTrip>,
    }

    TestRun {
        corpus: String,
        #[schemars(extend("minimum" = 0))]
        passed: Whole,
        #[schemars(extend("minimum" = 0))]
        total: Whole,
        ran_at?: Time,
        log_url?: Uri,
    }

    RoundTrip {
        framework: String,
        lossless_fields: Vec<String>,
        lossy_fields?: Vec<String>,
    }

    Coverage {
        providers?: Vec<String>,
        capabilities?: Vec<String>,
        condition_languages?: Vec<String>,
        vault_providers?: Vec<String>,
        memory_backends?: Vec<String>,
        tool_protocols?: Vec<String>,
    }

    Attestation {
        attested_by?: String,
        contact?: String,
        signature?: String,
    }
}

choices! {
    /// A conformance level.
    Level {
        Core = "Core", Tooled = "Tooled", Portable = "Portable", MultiAgent = "Multi-agent",
        Observable = "Observable", Enterprise = "Enterprise", Stateful = "Stateful",
    }
    /// Every platform has `preferred_first`, so none lists it.
    OfferedRouting { Cost, Latency, Quality, RoundRobin }
    /// Manifests spell three of these otherwise than definitions do.
    OfferedVault {
        AwsSecretsManager, HashicorpVault, AzureKeyVault, GcpSecretManager, OnePassword = "1password",
    }
    IntakeMethod { Post = "POST", Put = "PUT" }
    IntakeAuth { Bearer, ApiKey, None }
    Direction { Producer, Consumer, Both }
}
