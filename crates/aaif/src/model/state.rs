//! The Agent State document.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Id, Object, Scope, Standard, Time, Version, Whole};

objects! {
    /// A checkpoint of one run.
    State {
        sc_standard: Standard,
        sc_version?: Version,
        /// New for each checkpoint.
        state_id: Id,
        agent_id: Id,
        run_id?: Id,
        agent_version?: String,
        checkpoint_at: Time,
        status: RunStatus,
        #[schemars(extend("minimum" = 0))]
        iteration?: Whole,
        pipeline_position?: Position,
        conversation?: Vec<Message>,
        memory_snapshot?: Vec<Remembered>,
        pending_tool_calls?: Vec<PendingCall>,
        subagent_states?: Vec<SubagentState>,
        variables?: Object,
        approval_request?: ApprovalRequest,
        error?: Failure,
        provenance?: Capture,
        ..extensions
    }

    Position {
        current_step?: String,
        completed_steps?: Vec<String>,
        remaining_steps?: Vec<String>,
        current_subagent?: String,
        parallel_slot?: Whole,
    }

    Message {
        role: Speaker,
        content: String,
        tool_call_id?: String,
        tool_name?: String,
        token_count?: Whole,
        timestamp?: Time,
    }

    Remembered {
        scope: Scope,
        key: String,
        content: String,
        backend?: String,
        captured_at?: Time,
        /// With 0 it never expires.
        ttl_remaining_seconds?: Whole,
    }

    PendingCall {
        id: String,
        tool_name: String,
        arguments: Object,
        status?: CallStatus,
        submitted_at?: Time,
        callback_url?: String,
    }

    SubagentState {
        alias: String,
        agent_id: Id,
        state_id?: Id,
        status?: SubagentStatus,
        output?: Value,
    }

    ApprovalRequest {
        trigger_description?: String,
        pending_action?: PendingAction,
        requested_at?: Time,
        timeout_at?: Time,
        approver_hint?: String,
    }

    Failure {
        code?: String,
        message?: String,
        step?: String,
        occurred_at?: Time,
        #[schemars(extend("minimum" = 0))]
        retries_remaining?: Whole,
        stack_trace?: String,
    }

    Capture {
        source_platform?: String,
        source_runtime_version?: String,
        captured_by?: String,
        target_platform?: String,
        migration_token?: String,
        /// SHA-256 of the rest of the document in RFC 8785 form, in hexadecimal.
        checksum?: String,
    }
}

/// The one object below a root that may have other keys.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PendingAction {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Object>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub other: Object,
}

choices! {
    RunStatus { Running, Paused, AwaitingApproval, AwaitingToolResult, Completed, Failed, Migrating }
    Speaker { System, User, Assistant, Tool }
    CallStatus { Pending, InFlight, AwaitingResult }
    SubagentStatus { Pending, Running, Paused, Completed, Failed }
}
