//! The agent definition.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Id, Number, Object, Standard, Time, Uri, Version, Whole};

objects! {
    /// One agent, in a form that is tied to no runtime.
    Definition {
        sc_standard: Standard,
        /// The version of AAIF that it was written for. No feature depends on it.
        sc_version?: Version,
        /// It is given once, and never changes.
        agent_id?: Id,
        status?: Status,
        #[schemars(extend("uniqueItems" = true))]
        tags?: Vec<String>,
        agent: Agent,
        provenance?: Provenance,
        ..extensions
    }

    Agent {
        #[schemars(length(min = 1))]
        name: String,
        version?: Version,
        description?: String,
        /// What counts as success.
        goal: String,
        /// The system prompt.
        instructions?: String,
        #[schemars(extend("uniqueItems" = true))]
        skills?: Vec<String>,
        /// What a platform must offer, such as `tool.mcp`.
        #[schemars(extend("uniqueItems" = true))]
        required_capabilities?: Vec<String>,
        model?: Model,
        orchestration?: Orchestration,
        context?: Vec<Context>,
        tools?: Vec<Tool>,
        memory?: Vec<Memory>,
        /// Rules that a runtime must enforce.
        constraints?: Vec<String>,
        io?: Io,
        events?: Events,
        runtime?: Runtime,
        telemetry?: Telemetry,
        evaluation?: Evaluation,
        compliance?: Compliance,
    }

    #[derive(Default)]
    #[schemars(extend(
        "if" = {"properties": {"provider": {"const": "custom"}}, "required": ["provider"]},
        "then" = {"required": ["provider_id"]},
    ))]
    Model {
        provider?: Provider,
        /// The name of a `custom` provider.
        provider_id?: String,
        base_url?: Uri,
        /// The model, as its provider names it.
        preferred?: String,
        fallbacks?: Vec<Fallback>,
        routing_strategy?: Routing,
        #[schemars(extend("minimum" = 0))]
        min_context_tokens?: Whole,
        #[schemars(range(min = 0, max = 2))]
        temperature?: Number,
        params?: Params,
        response_format?: ResponseFormat,
    }

    Fallback {
        provider: String,
        model: String,
        max_cost_usd_per_1k_tokens?: Number,
    }

    Params {
        #[schemars(extend("minimum" = 1))]
        max_tokens?: Whole,
        #[schemars(range(min = 0, max = 1))]
        top_p?: Number,
        #[schemars(range(min = -2, max = 2))]
        frequency_penalty?: Number,
        #[schemars(range(min = -2, max = 2))]
        presence_penalty?: Number,
        #[schemars(length(max = 4))]
        stop?: Vec<String>,
        seed?: Whole,
        /// Sent to the primary provider as it is.
        extended?: Object,
    }

    Orchestration {
        role?: Role,
        subagents?: Vec<Subagent>,
        handoff?: Vec<Handoff>,
        /// Aliases or ids, in the order that they run.
        pipeline?: Vec<String>,
        parallel_execution?: bool,
        /// The most model turns in a run.
        #[schemars(extend("minimum" = 1))]
        max_iterations?: Whole,
        consensus?: Consensus,
    }

    Subagent {
        /// An `agent_id`, a relative path or a URL.
        r#ref: String,
        alias?: String,
        role?: SubagentRole,
        when?: Condition,
        pass_memory_keys?: Vec<String>,
    }

    Handoff {
        condition: Condition,
        target_agent: String,
        pass_context?: bool,
        pass_memory?: bool,
    }

    Consensus {
        strategy?: Agreement,
        #[schemars(extend("minimum" = 1))]
        min_votes?: Whole,
        referee_agent?: String,
    }

    #[schemars(extend(
        "if" = {"properties": {"lang": {"enum": ["jsonpath", "jmespath", "cel", "jsonlogic"]}}},
        "then" = {"required": ["expr"]},
    ))]
    Structured {
        lang: Language,
        /// An object for `jsonlogic`, and otherwise a string.
        #[schemars(extend("type" = ["string", "object", "boolean"]))]
        expr?: Value,
        /// The same in words. Nothing is decided by it.
        nl?: String,
    }

    Context {
        r#type: ContextType,
        label?: String,
        value: String,
        description?: String,
        #[schemars(extend("minimum" = 0))]
        refresh_ttl_seconds?: Whole,
    }

    Tool {
        #[schemars(pattern(r"^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$"), example = &"send_email")]
        name: String,
        description: String,
        protocol?: Protocol,
        /// A JSON Schema of the arguments.
        parameters_schema?: Object,
        output_schema?: Object,
        /// A URL, in which `{name}` stands for an argument, or `mcp://SERVER/TOOL`.
        endpoint?: String,
        auth?: Auth,
        #[schemars(extend("minimum" = 0))]
        cache_ttl_seconds?: Whole,
        #[schemars(extend("minimum" = 1))]
        timeout_seconds?: Whole,
        rate_limit?: RateLimit,
    }

    Auth {
        r#type?: AuthType,
        /// The name of the variable that holds the secret, and never the secret itself.
        env_var?: String,
        /// It wins over `env_var`.
        vault_ref?: VaultRef,
        header?: String,
        scopes?: Vec<String>,
        token_url?: String,
    }

    VaultRef {
        provider: Vault,
        path: String,
        key?: String,
        version?: String,
    }

    RateLimit {
        #[schemars(extend("minimum" = 1))]
        requests_per_minute?: Whole,
        #[schemars(extend("minimum" = 1))]
        tokens_per_minute?: Whole,
    }

    Memory {
        scope: Scope,
        key?: String,
        content: String,
        backend?: Backend,
        /// With 0 it never expires.
        #[schemars(extend("minimum" = 0))]
        ttl_seconds?: Whole,
        embedding_model?: String,
        retrieval_strategy?: Retrieval,
        #[schemars(extend("minimum" = 1))]
        top_k?: Whole,
    }

    Io {
        input_schema?: Object,
        output_schema?: Object,
        streaming?: bool,
        format?: OutputFormat,
        mode?: Mode,
    }

    Events {
        triggers?: Vec<Trigger>,
        on_start?: String,
        on_complete?: String,
        on_error?: String,
        on_tool_call?: String,
    }

    Trigger {
        r#type: TriggerType,
        /// A cron expression, in UTC.
        schedule?: String,
        event_name?: String,
        webhook_path?: String,
        filter?: Condition,
    }

    Runtime {
        #[schemars(extend("minimum" = 1))]
        timeout_seconds?: Whole,
        #[schemars(extend("minimum" = 0))]
        max_retries?: Whole,
        retry_backoff?: Backoff,
        #[schemars(extend("minimum" = 1))]
        concurrency?: Whole,
        streaming?: bool,
        async_execution?: bool,
        queue?: String,
        environment?: Environment,
    }

    Telemetry {
        tracing?: bool,
        log_level?: LogLevel,
        metrics?: bool,
        trace_context_header?: String,
        otlp_endpoint?: String,
    }

    Evaluation {
        judge_model?: String,
        metrics?: Vec<Metric>,
        test_cases?: Vec<TestCase>,
    }

    Metric {
        name: MetricName,
        /// A maximum for toxicity, hallucination, latency and cost, and otherwise a minimum.
        threshold?: Number,
        custom_name?: String,
    }

    TestCase {
        id: String,
        input: Value,
        expected_output?: Value,
        criteria?: String,
    }

    Compliance {
        safety_level?: Safety,
        data_residency?: Region,
        pii_handling?: Pii,
        audit_log?: bool,
        human_in_the_loop?: Approval,
    }

    Approval {
        /// Whether a human approves each call of a tool that writes.
        enabled?: bool,
        /// When else to ask.
        trigger?: Condition,
        timeout_seconds?: Whole,
    }

    Provenance {
        authored_by?: String,
        source_platform?: String,
        created_at?: Time,
        updated_at?: Time,
        license?: String,
        sc_refs?: Vec<String>,
        /// Ed25519 over the rest of the document in RFC 8785 form, in base64.
        signature?: String,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Condition {
    /// Words, which each runtime reads in its own way.
    Prose(String),
    Structured(Structured),
}

choices! {
    Status { Draft, Active, Deprecated }
    Provider {
        Openai, Anthropic, Google, VertexAi, Mistral, Cohere, Groq, Ollama, AzureOpenai, Bedrock,
        Huggingface, Together, Fireworks, Deepseek, Xai, Openrouter, Custom,
    }
    Routing { PreferredFirst, Cost, Latency, Quality, RoundRobin }
    ResponseFormat { Text, Json, JsonSchema, Markdown }
    Role { Orchestrator, Worker, Evaluator, Router, Synthesizer }
    SubagentRole { Worker, Evaluator, Specialist, Fallback }
    Agreement { MajorityVote, BestOfN, Referee, FirstSuccess }
    Language { Jsonpath, Jmespath, Cel, Jsonlogic, Always, Never }
    ContextType { Text, File, Url, Dataset, SchemaRef }
    Protocol { Function, Mcp, Http, Openapi }
    AuthType { None, Bearer, ApiKey, Basic, Oauth2 = "oauth2", AwsSigv4 = "aws_sigv4" }
    Vault {
        AwsSecretsmanager, HashicorpVault, AzureKeyvault, GcpSecretmanager,
        OnePassword = "1password", Custom,
    }
    Scope { User, Session, Task, LongTerm }
    Backend { InMemory, Redis, Postgres, Sqlite, Pinecone, Weaviate, Qdrant, Chroma, Custom }
    Retrieval { Similarity, Keyword, Hybrid, Recency }
    OutputFormat { Text, Json, Markdown, Structured }
    Mode { Sync, Async, Batch }
    TriggerType { Manual, Schedule, Webhook, Message, Event, AgentHandoff, FileChange }
    Backoff { Fixed, Linear, Exponential }
    Environment { Production, Staging, Development, Test }
    LogLevel { Debug, Info, Warn, Error }
    MetricName {
        Faithfulness, Relevance, Coherence, Toxicity, HallucinationRate, TaskCompletion, LatencyMs,
        CostUsdPerRun, ToolCallAccuracy, Custom,
    }
    Safety { Minimal, Standard, Strict, Regulated }
    Region { Global, Eu = "EU", Us = "US", Uk = "UK", Apac = "APAC", Custom }
    Pii { None, Detect, Anonymize, Encrypt, Reject }
}
