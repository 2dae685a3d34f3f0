//! Each of v5's tools, and what serves it.

use serde_json::json;

use super::{V5Tool, base, navigation, records, trust, views};

type Run = fn(&mut super::Call<'_>) -> warrant_core::Result<serde_json::Value>;

/// A tool that adds a record of a family, and takes that family's keys.
const fn adds(
    name: &'static str,
    about: &'static str,
    family: &'static str,
    arguments: &'static str,
) -> V5Tool {
    V5Tool { name, about, writes: true, family: Some(family), arguments, run: records::add }
}

const fn writes(
    name: &'static str,
    about: &'static str,
    arguments: &'static str,
    run: Run,
) -> V5Tool {
    V5Tool { name, about, writes: true, family: None, arguments, run }
}

const fn reads(
    name: &'static str,
    about: &'static str,
    arguments: &'static str,
    run: Run,
) -> V5Tool {
    V5Tool { name, about, writes: false, family: None, arguments, run }
}

const TRUST: &str = "action* session_id* topic_id* claim_id* requested_state source_kind source_ref
    evidence_refs[] code_state_ids[] rationale request_id preflight_token";

#[rustfmt::skip]
pub(super) static TOOLS: &[V5Tool] = &[
    writes("init_workspace", "Make a workspace, unless there is one.", "",
        |call| Ok(json!({"workspace_root": call.workspace.root()}))),
    adds("create_topic", "Add a topic.", "topic", "topic_id* context_id* title* -status"),
    adds("bind_session", "Set the topic and claim that a session is on.", "session_binding",
        "session_id* topic_id* context_id*"),
    adds("create_claim", "Add a claim. A checked confidence must be earned later.", "claim",
        "topic_id* statement* evidence_profile* confidence_state* active_uncertainty*"),
    adds("update_claim_status", "Add an account of where a claim is.", "claim_status",
        "topic_id* claim_id* maturity_level* claim_status* scope* risk* next_action*"),
    adds("create_proof_obligation", "Add a gap in a claim's argument.", "proof_obligation",
        "topic_id* claim_id* statement* obligation_type* status* maturity_level* next_action*"),
    V5Tool { run: records::update, ..adds("update_proof_obligation", "Change a gap. Lists are merged.",
        "proof_obligation", "obligation_id* replace_lists=false") },
    adds("record_reference_location", "Add where something was read.", "reference_location",
        "topic_id* connector_id* location_type* uri* label*"),
    adds("register_source", "Add where something was read, in short.", "reference_location",
        "topic_id* uri* label*"),
    adds("register_source_asset", "Add a paper, dataset or other source.", "source_asset",
        "topic_id* asset_type* uri* title*"),
    adds("attach_artifact", "Add an output. A file in the workspace is pinned.", "artifact",
        "topic_id* claim_id* artifact_type* uri* summary*"),
    adds("record_physics_object", "Add an object, definition or equation.", "physics_object",
        "topic_id* object_type* name* definition* claim_id"),
    adds("record_object_relation", "Add a relation of two objects.", "object_relation",
        "topic_id* relation_type* subject_id* object_id* statement*"),
    adds("record_code_state", "Add the state of a repository.", "code_state",
        "repo_id* upstream_remote* upstream_branch* upstream_commit* local_branch* worktree_path* dirty*"),
    writes("capture_code_state_auto", "Add the state of a repository in the workspace, as git has it.",
        "worktree_path* repo_id topic_id claim_id session_id write_patch_artifact=false build_config{}
        runtime_environment{} linked_records{} known_divergence", records::capture),
    adds("register_tool_recipe", "Add a way to use a tool.", "tool_recipe",
        "recipe_id* tool_family* tool_name* purpose*"),
    adds("record_tool_run", "Add a run of a tool.", "tool_run",
        "recipe_id* tool_family* tool_name* topic_id* claim_id*"),
    adds("record_evidence", "Add evidence on a claim.", "evidence",
        "topic_id* claim_id* evidence_type* status* summary*"),
    adds("create_validation_contract", "Add what a validation must cover.", "validation_contract",
        "topic_id* claim_id* required_checks* failure_modes* required_evidence_outputs* -status"),
    adds("record_validation_result", "Report how a validation ended.", "validation_result",
        "topic_id* claim_id* contract_id* tool_run_id* status* summary* -missing_outputs"),
    adds("record_research_route", "Add a line of attack.", "research_route",
        "topic_id* title* route_type* status* rationale*"),
    adds("record_exploratory_record", "Add reasoning that is no claim yet.", "exploratory_record",
        "topic_id* exploration_type* title* focal_question* summary*"),
    adds("record_sensemaking_report", "Add a note, which is no evidence.", "sensemaking_report",
        "topic_id* claim_id* title* summary* -validation_status"),
    V5Tool { run: records::start_run, ..adds("start_research_run", "Start a stretch of research.",
        "research_run", "topic_id* objective* research_question* operator* -event_ids -operator_trail") },
    V5Tool { run: records::update_run, ..adds("update_research_run", "Change a stretch of research.",
        "research_run", "run_id* topic_id* operator* event_type event_summary payload{} -event_ids -operator_trail") },
    adds("record_research_run_event", "Add an event of a stretch of research.", "research_run_event",
        "run_id* topic_id* operator* event_type* summary*"),
    adds("record_source_reconstruction_review_result", "Add a review of a claim's sources.",
        "source_reconstruction_review_result", "claim_id* status* summary* -created_at"),
    adds("record_failure_mode_review_result", "Add a review of a claim's failure modes.",
        "failure_mode_review_result", "claim_id* status* summary*"),
    adds("request_human_checkpoint", "Ask a human.", "human_checkpoint",
        "topic_id* claim_id* reason* requested_by* options* -status -decision -rationale -decided_by"),
    writes("request_failure_mode_review_checkpoint", "Ask a human to review a claim's failure modes.",
        "claim_id*", trust::request_review),
    writes("decide_human_checkpoint", "Propose an answer. Only the human's signature decides.",
        "checkpoint_id* decision* rationale* decided_by*", trust::propose),
    reads("preflight_trust_update", "Say whether a claim may have a confidence.", TRUST, trust::preflight),
    writes("apply_trust_update", "Change a confidence, given preflight's token.", TRUST, trust::apply),
    adds("create_promotion_packet", "Offer a claim for memory.", "promotion_packet",
        "topic_id* claim_id* scope* evidence_refs* known_failure_modes* -status -human_checkpoint_id"),
    reads("apply_promotion_packet", "Give the memory entry, once a human has signed the packet.",
        "packet_id* checkpoint_id*", trust::promote),
    reads("get_execution_brief", "A session's claim, its risk, and what is open.", "session_id*", views::brief),
    reads("get_claim_relation_map", "What speaks for and against a session's claim.", "session_id*", views::relations),
    reads("get_process_graph_slice", "A claim's records and their links.", "session_id* claim_id limit=0", views::graph),
    reads("assess_risk", "How much care a claim calls for.", "claim_id*", views::risk),
    reads("audit_claim_trust", "What a claim's standing rests on.", "claim_id*", views::trust),
    reads("audit_failure_mode_coverage", "Which failure modes are covered.", "claim_id*", views::failure_modes),
    reads("audit_source_reconstruction", "What is lacking to derive a claim again.", "claim_id*", views::reconstruction),
    reads("audit_l2_memory_context", "A claim's memories, and what they lack.", "claim_id*", views::memory),
    reads("build_workspace_recovery_audit", "Where each topic can be resumed.",
        "topics[] migration_plan_json compact=false", views::recovery),
    reads("build_workspace_recording_audit", "Which kinds of record each topic lacks.",
        "topics[] migration_plan_json limit=0", navigation::audit),
    reads("classify_recording_candidate", "Say whether an event is worth recording.",
        "event_type* session_id summary topic_id claim_id touched_refs[] produced_artifacts[] tool_call_id
        risk_hint payload{}", navigation::classify),
    reads("get_recording_navigation_state", "Which kinds of record a claim has and lacks.",
        "session_id* claim_id limit=0", navigation::state),
    reads("expand_recording_slot", "The tool and fields for a kind of record.",
        "session_id* slot* claim_id candidate{}", navigation::expand),
    reads("verify_recording_effect", "Say whether records were written.",
        "session_id* expected_refs[] before_node_ids[] before_edge_ids[] claim_id limit=0", navigation::verify),
    writes("migrate_legacy_topic_to_v5", "Import an L0-L4 topic.", "topic_dir* context_id* session_id*", base::migrate),
    writes("migrate_curated_legacy_topic_to_v5", "Import an L0-L4 topic.", "topic_dir* context_id session_id", base::migrate),
    reads("list_curated_legacy_topics", "Lists none: every topic is imported alike.", "",
        |_| Ok(json!({"kind": "curated_legacy_topic_catalog", "topics": []}))),
    writes("write_legacy_migration_accounting_run", "Import L0-L4 topics, and account for each file.",
        "legacy_root run_id", base::account),
    writes("audit_legacy_migration_coverage", "Import the topics root, and account for each file.",
        "migration_dir", base::account),
];
