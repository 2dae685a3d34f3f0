//! Each family of v5's records, and the kind and fields that it has here.

use warrant_core::model::Kind;

use super::family::Rule::{Is, Link, Linked, Same, Says, Words};
use super::family::{Family, Rule, Vocabulary};

pub(crate) const CONTEXT: &str = "context";
pub(crate) const TOPIC: &str = "topic";
pub(crate) const CLAIM: &str = "claim";
pub(crate) const EVIDENCE: &str = "evidence";
pub(crate) const RESULT: &str = "validation_result";
pub(crate) const ASSET: &str = "source_asset";
pub(crate) const REPORT: &str = "sensemaking_report";
pub(crate) const ENTRY: &str = "memory_entry";
const ARTIFACT: &str = "artifact";
const CHECKPOINT: &str = "human_checkpoint";
const CODE: &str = "code_state";
const CONTRACT: &str = "validation_contract";
const INQUIRY: &str = "research_run";
const OBJECT: &str = "physics_object";
const RECIPE: &str = "tool_recipe";
const REVIEW: &str = "failure_mode_review_result";
const ROUTE: &str = "research_route";
const RUN: &str = "tool_run";

const SUPPORTS: &str =
    "supports support supported passed pass valid positive supports_scoped_claim";
const STANCES: Vocabulary = &[
    ("supports", SUPPORTS),
    ("contradicts", "contradicts contradict refutes refute failed fail invalid negative"),
    ("untested", "untested"),
    ("mixed", "mixed *"),
];
/// A run that failed did not get as far as testing its claim.
const CRASHED: &str = "untested failed fail error";
const RUN_STANCES: Vocabulary =
    &[("untested", CRASHED), STANCES[0], STANCES[1], ("mixed", "mixed")];
const RUN_OUTCOMES: Vocabulary =
    &[("void", CRASHED), ("failed", CRASHED), ("", "running submitted queued"), ("passed", "*")];
const OUTCOMES: Vocabulary = &[
    ("passed", "passed pass passes success succeeded ok"),
    ("failed", "failed fail failure error"),
    ("partial", "partial partial_pass partially_passed incomplete"),
    ("void", "inconclusive *"),
];
const GOALS: Vocabulary = &[
    ("paused", "paused"),
    ("blocked", "blocked"),
    ("done", "complete completed closed done"),
    ("dropped", "abandoned"),
];
const GAPS: Vocabulary =
    &[("resolved", "resolved closed passed complete"), ("blocked", "blocked"), ("open", "open *")];

const OF_CLAIM: Rule = Link("claim_id", "claim", CLAIM);
const ON_CLAIM: Rule = Link("claim_id", "about", CLAIM);
const ON_TOPIC: Rule = Link("topic_id", "about", TOPIC);
const ON_LINKED: Rule = Linked("linked_records", "about");
const CITES: Rule = Link("evidence_refs", "evidence", EVIDENCE);
const MADE: Rule = Link("artifact_ids", "artifacts", ARTIFACT);
const RESULTS: Rule = Link("validation_result_ids", "results", RESULT);
const STATUS: Rule = Same("status", "status");
const SUMMARY: Rule = Same("summary", "text");
const TITLE: Rule = Same("title", "title");
const ASSUMES: Rule = Same("assumptions", "assumptions");
const FAILS: Rule = Same("failure_modes", "failure_modes");
const NEXT: Rule = Same("next_action", "next_action");
const MATURITY: Rule = Same("maturity_level", "maturity");
const SCOPE: Rule = Same("scope", "scope");
const URI: Rule = Same("uri", "uri");

const PLAIN: Family = Family {
    name: "",
    kind: Kind::Note,
    path: "",
    copy: None,
    keys: "",
    rules: &[],
    shown: "",
    withdrawn: None,
};

/// A record made here goes out in the first family of its kind whose [`Is`] rules it meets.
pub(crate) static FAMILIES: &[Family] = &[
    Family {
        name: TOPIC,
        kind: Kind::Intent,
        path: "topics/*/topic.md",
        keys: "topic_id context_id title status=active",
        rules: &[
            TITLE,
            Same("detail", "detail"),
            Link("context_id", "parent", CONTEXT),
            Words("status", "status", GOALS),
        ],
        ..PLAIN
    },
    Family {
        name: CONTEXT,
        kind: Kind::Intent,
        path: "contexts/*/context.md",
        keys: "context_id title status=active",
        rules: &[TITLE, Same("detail", "detail"), Words("status", "status", GOALS)],
        ..PLAIN
    },
    Family {
        name: "session_binding",
        kind: Kind::Session,
        path: "runtime/sessions/*.md",
        keys: "session_id topic_id context_id runtime=unknown interaction_profile=collaborator
            interaction_steering active_cycle active_claim active_route write_scope[]
            lock_level=none",
        rules: &[
            Same("name", "name"),
            Link("topic_id", "intent", TOPIC),
            Link("active_claim", "claim", CLAIM),
        ],
        shown: "interaction_steering",
        ..PLAIN
    },
    Family {
        name: CLAIM,
        kind: Kind::Claim,
        path: "registry/claims/*.md",
        copy: Some("claims/ledger"),
        keys: "claim_id topic_id statement evidence_profile* confidence_state=hypothesis
            active_uncertainty* recipe_id scope non_claims strongest_failure_mode",
        rules: &[
            Same("statement", "text"),
            Link("topic_id", "intent", TOPIC),
            SCOPE,
            Same("non_claims", "limits"),
            Link("depends_on", "depends_on", CLAIM),
            Same("evidence_profile", "profile"),
            Same("active_uncertainty", "uncertainty"),
            Same("strongest_failure_mode", "failure_modes"),
            Same("confidence_state", "confidence"),
        ],
        shown: "legacy_status",
        withdrawn: Some(("confidence_state", "rejected")),
    },
    Family {
        name: "claim_status",
        kind: Kind::Assessment,
        path: "registry/claim_statuses/*.md",
        keys: "status_id topic_id claim_id maturity_level=exploratory claim_status scope* risk*
            next_action* assumptions[] open_gaps[] source_refs[] evidence_refs[] artifact_ids[]
            human_gate_required=true can_update_claim_trust=false",
        rules: &[
            Same("claim_status", "text"),
            OF_CLAIM,
            MATURITY,
            SCOPE,
            Same("risk", "risk"),
            NEXT,
            ASSUMES,
            Same("open_gaps", "gaps"),
            CITES,
        ],
        ..PLAIN
    },
    Family {
        name: "proof_obligation",
        kind: Kind::Obligation,
        path: "registry/proof_obligations/*.md",
        keys: "obligation_id topic_id claim_id statement obligation_type=proof_gap status=open
            maturity_level=exploratory next_action* required_evidence[] proof_strategy[]
            failure_modes[] source_refs[] evidence_refs[] artifact_ids[] human_gate_required=true
            can_update_claim_trust=false",
        rules: &[
            Same("statement", "text"),
            OF_CLAIM,
            Words("status", "status", GAPS),
            Same("obligation_type", "category"),
            MATURITY,
            NEXT,
            Same("proof_strategy", "strategy"),
            FAILS,
            CITES,
        ],
        shown: "required_evidence source_refs",
        withdrawn: Some(("status", "closed")),
        ..PLAIN
    },
    Family {
        name: ASSET,
        kind: Kind::Source,
        path: "registry/source_assets/*.md",
        keys: "asset_id topic_id asset_type=other uri* title claim_id label content_hash
            hash_algorithm version_anchor{} acquired_at source_kind=manual summary source_refs[]
            artifact_ids[] code_state_ids[] reference_location_ids[] derived_from[] metadata{}
            linked_records{} orientation_only=true can_update_claim_trust=false",
        rules: &[
            TITLE,
            ON_CLAIM,
            ON_LINKED,
            ON_TOPIC,
            URI,
            Same("asset_type", "category"),
            Same("summary", "summary"),
            Link("derived_from", "derived_from", ASSET),
        ],
        shown: "label",
        ..PLAIN
    },
    Family {
        name: "reference_location",
        kind: Kind::Source,
        path: "registry/reference_locations/*.md",
        keys: "location_id topic_id connector_id=manual location_type=source uri* label claim_id
            source_ref external_id status=located summary metadata{} linked_records{}
            orientation_only=true",
        rules: &[
            Same("label", "title"),
            ON_CLAIM,
            ON_LINKED,
            ON_TOPIC,
            URI,
            Same("summary", "summary"),
        ],
        shown: "source_ref",
        ..PLAIN
    },
    Family {
        name: ARTIFACT,
        kind: Kind::Artifact,
        path: "registry/artifacts/*.md",
        keys: "artifact_id topic_id claim_id* artifact_type=file uri* summary size_bytes=0
            metadata{}",
        rules: &[SUMMARY, ON_CLAIM, ON_TOPIC, URI, Same("host", "host"), Same("job", "job")],
        ..PLAIN
    },
    Family {
        name: OBJECT,
        kind: Kind::Object,
        path: "registry/physics_objects/*.md",
        keys:
            "object_id topic_id object_type* name definition* notation assumptions[] source_refs[]
            metadata{} linked_records{} status=active",
        rules: &[
            Same("name", "name"),
            ON_LINKED,
            ON_TOPIC,
            Same("object_type", "category"),
            Same("definition", "definition"),
            Same("notation", "notation"),
            ASSUMES,
            Same("source_refs", "references"),
        ],
        ..PLAIN
    },
    Family {
        name: "object_relation",
        kind: Kind::Relation,
        path: "registry/object_relations/*.md",
        keys: "relation_id topic_id relation_type* subject_id object_id statement claim_id
            assumptions[] failure_modes[] source_refs[] evidence_refs[] metadata{}
            status=hypothesis",
        rules: &[
            Same("statement", "text"),
            ON_CLAIM,
            ON_TOPIC,
            Same("relation_type", "category"),
            Link("subject_id", "from", OBJECT),
            Link("object_id", "to", OBJECT),
            ASSUMES,
            FAILS,
            CITES,
        ],
        shown: "source_refs",
        ..PLAIN
    },
    Family {
        name: CODE,
        kind: Kind::Code,
        path: "registry/code_states/*.md",
        keys: "code_state_id repo_id upstream_remote* upstream_branch* upstream_commit*
            local_branch* worktree_path* dirty=false patch_id diff_hash build_config{}
            runtime_environment{} linked_records{} known_divergence",
        rules: &[
            Same("repo_id", "repository"),
            ON_LINKED,
            Same("upstream_commit", "commit"),
            Same("local_branch", "branch"),
            Same("dirty", "dirty"),
            Same("diff_hash", "diff"),
            Same("build_config", "build"),
        ],
        shown: "known_divergence",
        ..PLAIN
    },
    Family {
        name: RECIPE,
        kind: Kind::Recipe,
        path: "registry/tool_recipes/*.md",
        keys: "recipe_id tool_family=other tool_name* purpose required_inputs[] expected_outputs[]
            invariants[]",
        rules: &[
            Same("purpose", "purpose"),
            Same("tool_name", "tool"),
            Same("required_inputs", "inputs"),
            Same("expected_outputs", "outputs"),
            Same("invariants", "invariants"),
        ],
        ..PLAIN
    },
    Family {
        name: RUN,
        kind: Kind::Run,
        path: "registry/tool_runs/*.md",
        keys: "run_id recipe_id* tool_family=shell tool_name topic_id claim_id* inputs{} outputs{}
            environment{} evidence_status=unreviewed code_state_ids[] artifact_ids[] source_refs[]",
        rules: &[
            Link("claim_id", "subject", CLAIM),
            Link("topic_id", "subject", TOPIC),
            Same("tool_name", "command"),
            Words("evidence_status", "stance", RUN_STANCES),
            Words("evidence_status", "outcome", RUN_OUTCOMES),
            Same("ending", "ending"),
            Same("host", "host"),
            Same("job", "job"),
            Link("recipe_id", "recipe", RECIPE),
            Link("code_state_ids", "code_states", CODE),
            MADE,
            Same("inputs", "parameters"),
            Same("outputs", "values"),
        ],
        withdrawn: Some(("evidence_status", "retracted")),
        ..PLAIN
    },
    Family {
        name: EVIDENCE,
        kind: Kind::Evidence,
        path: "registry/evidence/*.md",
        keys: "evidence_id topic_id claim_id evidence_type* status=mixed summary supports_outputs[]
            source_refs[] tool_run_ids[] validation_result_ids[] artifact_ids[]",
        rules: &[
            OF_CLAIM,
            Words("status", "stance", STANCES),
            SUMMARY,
            Same("source_refs", "cites"),
            Link("tool_run_ids", "runs", RUN),
            MADE,
            RESULTS,
            Same("evidence_type", "method"),
            Same("supports_outputs", "covers"),
        ],
        withdrawn: Some(("status", "retracted")),
        ..PLAIN
    },
    Family {
        name: CONTRACT,
        kind: Kind::Contract,
        path: "registry/validation_contracts/*.md",
        keys: "contract_id topic_id claim_id required_checks[] failure_modes[]
            required_evidence_outputs[] tool_recipe_ids[] executor_ids[]
            validator_role=adversarial_reviewer status=open",
        rules: &[
            SUMMARY,
            Says("{required_checks}", "text"),
            OF_CLAIM,
            Same("required_checks", "checks"),
            FAILS,
            Same("required_evidence_outputs", "outputs"),
            Link("tool_recipe_ids", "recipes", RECIPE),
        ],
        ..PLAIN
    },
    Family {
        name: RESULT,
        kind: Kind::CheckResult,
        path: "registry/validation_results/*.md",
        keys: "result_id topic_id claim_id contract_id* tool_run_id* status=inconclusive
            checked_outputs[] missing_outputs[] covered_failure_modes[] failure_modes_observed[]
            evidence_refs[] artifact_ids[] summary",
        rules: &[
            Link("claim_id", "subject", CLAIM),
            Words("status", "outcome", OUTCOMES),
            SUMMARY,
            Link("contract_id", "contract", CONTRACT),
            Link("tool_run_id", "run", RUN),
            Same("checked_outputs", "checked"),
            Same("covered_failure_modes", "covered"),
            Same("failure_modes_observed", "observed"),
            Same("missing_outputs", "missing"),
            MADE,
        ],
        shown: "legacy_status check_results",
        withdrawn: Some(("status", "inconclusive")),
        ..PLAIN
    },
    Family {
        name: ROUTE,
        kind: Kind::Route,
        path: "registry/routes/*.md",
        copy: Some("routes/decisions"),
        keys: "route_id topic_id title route_type=other status=live rationale* claim_id session_id
            current_question next_action failure_modes[] source_refs[] evidence_refs[]
            artifact_ids[] parent_route_ids[] checkpoint_ids[] exploratory_record_ids[] object_ids[]
            relation_ids[] decision_rationale pivot_reason metadata{} orientation_only=true
            can_update_claim_trust=false",
        rules: &[
            TITLE,
            ON_CLAIM,
            ON_TOPIC,
            STATUS,
            Same("route_type", "category"),
            Same("rationale", "rationale"),
            NEXT,
            Same("pivot_reason", "pivot"),
            FAILS,
            Link("parent_route_ids", "parents", ROUTE),
            CITES,
        ],
        shown: "current_question decision_rationale",
        withdrawn: Some(("status", "superseded")),
    },
    Family {
        name: "exploratory_record",
        kind: Kind::Exploration,
        path: "registry/exploratory_records/*.md",
        keys: "record_id topic_id claim_id session_id exploration_type=question_decomposition title
            focal_question* summary* original_question local_question status=open object_ids[]
            relation_ids[] source_refs[] artifact_ids[] parent_record_ids[] derived_record_ids[]
            reasoning_moves[] backtrace_targets[] candidate_paths[] relation_path_questions[]
            definition_boundary_questions[] derivation_backtrace_questions[]
            source_dependency_questions[] original_question_guard[] unresolved_points[]
            next_actions[] human_steering metadata{} orientation_only=true
            can_update_claim_trust=false",
        rules: &[
            TITLE,
            ON_CLAIM,
            ON_TOPIC,
            Same("exploration_type", "category"),
            STATUS,
            Same("focal_question", "question"),
            Same("summary", "summary"),
            Same("unresolved_points", "unresolved"),
            Link("object_ids", "objects", OBJECT),
        ],
        shown: "human_steering",
        ..PLAIN
    },
    Family {
        name: REPORT,
        kind: Kind::Note,
        path: "registry/sensemaking_reports/*.md",
        keys: "report_id topic_id claim_id* title=Note summary object_ids[] relation_ids[]
            evidence_refs[] open_questions[] next_actions[] validation_status=not_validation",
        rules: &[SUMMARY, ON_CLAIM, ON_TOPIC, Same("failure", "failure")],
        shown: "open_questions next_actions",
        ..PLAIN
    },
    Family {
        name: INQUIRY,
        kind: Kind::Inquiry,
        path: "registry/research_runs/*.md",
        copy: Some("runtime/research_runs"),
        keys: "run_id topic_id objective research_question* operator=agent status=active
            phase=planning title claim_id session_id hypothesis terminal_answer_state stop_reason
            aitp_slice_refs[] action_refs[] evidence_refs[] validation_refs[] source_refs[]
            event_ids[] operator_trail[] answer_packet_ref metadata{} summary_inputs_trusted=false
            orientation_only=true can_update_kernel_state=true can_update_claim_trust=false",
        rules: &[
            Same("objective", "objective"),
            ON_CLAIM,
            ON_TOPIC,
            Same("research_question", "question"),
            STATUS,
            Same("phase", "phase"),
            Same("terminal_answer_state", "answer"),
            CITES,
        ],
        shown: "hypothesis stop_reason",
        ..PLAIN
    },
    Family {
        name: "trust_update",
        kind: Kind::Event,
        path: "registry/trust_updates/*.md",
        keys: "update_id request_id* action=change_claim_confidence session_id* topic_id claim_id*
            previous_state* new_state* applied=false preflight_allowed=false requested_state
            source_kind source_ref evidence_refs[] code_state_ids[] required_actions[]
            policy_reason_ids[] preflight_token status=blocked rationale",
        rules: &[
            Is("category", "trust_update"),
            SUMMARY,
            Says("{previous_state} to {requested_state}, {status}. {rationale}", "text"),
            ON_CLAIM,
            ON_TOPIC,
            Words("status", "status", &[("recorded", "applied"), ("blocked", "blocked")]),
        ],
        shown: "policy_reason_ids",
        ..PLAIN
    },
    Family {
        name: "research_run_event",
        kind: Kind::Event,
        path: "registry/research_run_events/*.md",
        keys: "event_id run_id* topic_id operator=agent event_type summary status=recorded phase
            claim_id session_id action_id action_ref source_refs[] evidence_refs[] validation_refs[]
            artifact_refs[] payload{} summary_inputs_trusted=false orientation_only=true
            can_update_kernel_state=true can_update_claim_trust=false",
        rules: &[
            SUMMARY,
            ON_CLAIM,
            ON_TOPIC,
            Same("event_type", "category"),
            Link("run_id", "inquiry", INQUIRY),
            STATUS,
        ],
        ..PLAIN
    },
    Family {
        name: CHECKPOINT,
        kind: Kind::Request,
        path: "registry/checkpoints/*.md",
        keys: "checkpoint_id topic_id claim_id* reason requested_by=agent options[] status=open
            decision rationale decided_by",
        rules: &[
            Same("reason", "text"),
            ON_CLAIM,
            ON_TOPIC,
            Same("options", "options"),
            Same("proposal", "proposal"),
            Says("{decision}", "proposal"),
            Words("status", "history", &[("true", "decided")]),
        ],
        shown: "rationale decided_by",
        withdrawn: Some(("status", "retracted")),
        ..PLAIN
    },
    Family {
        name: "promotion_packet",
        kind: Kind::Memory,
        path: "registry/promotion_packets/*.md",
        keys: "packet_id topic_id claim_id proposed_memory_kind=scoped_claim scope evidence_refs[]
            validation_result_ids[] non_claims[] known_failure_modes[]
            failure_mode_review_checkpoint_id failure_mode_review_result_id
            status=pending_human_checkpoint human_checkpoint_id",
        rules: &[
            SCOPE,
            OF_CLAIM,
            CITES,
            Same("known_failure_modes", "failure_modes"),
            RESULTS,
            Same("non_claims", "limits"),
            Link("failure_mode_review_result_id", "review", REVIEW),
            Words("status", "history", &[("true", "promoted")]),
        ],
        withdrawn: Some(("status", "retracted")),
        ..PLAIN
    },
    Family {
        name: ENTRY,
        kind: Kind::Memory,
        path: "memory/l2/entries/*.md",
        keys:
            "entry_id topic_id source_claim_id* source_topic_id statement memory_kind=scoped_claim
            scope evidence_refs[] validation_result_ids[] non_claims[] known_failure_modes[]
            source_packet_id human_checkpoint_id failure_mode_review_checkpoint_id
            failure_mode_review_result_id status=active",
        rules: &[
            Is("history", "true"),
            SCOPE,
            Says("{statement}", "scope"),
            Link("source_claim_id", "claim", CLAIM),
            CITES,
            Same("known_failure_modes", "failure_modes"),
            RESULTS,
            Same("non_claims", "limits"),
            Link("failure_mode_review_result_id", "review", REVIEW),
        ],
        shown: "statement legacy_status regime",
        withdrawn: Some(("status", "retracted")),
        ..PLAIN
    },
    Family {
        name: REVIEW,
        kind: Kind::Review,
        path: "registry/failure_mode_reviews/*.md",
        keys: "result_id topic_id claim_id checkpoint_id* status reviewed_failure_modes[]
            basis_refs[] evidence_refs[] validation_result_ids[] tool_run_ids[]
            reference_location_ids[] artifact_ids[] reviewer_role=adversarial_reviewer summary
            summary_inputs_trusted=false can_update_claim_trust=false",
        rules: &[
            Is("aspect", "failure_modes"),
            SUMMARY,
            OF_CLAIM,
            STATUS,
            Same("reviewed_failure_modes", "covered"),
            Same("remaining_actions", "actions"),
            Link("checkpoint_id", "request", CHECKPOINT),
        ],
        withdrawn: Some(("status", "inconclusive")),
        ..PLAIN
    },
    Family {
        name: "source_reconstruction_review_result",
        kind: Kind::Review,
        path: "registry/source_reconstruction_reviews/*.md",
        keys:
            "result_id topic_id claim_id status reviewed_components[] basis_refs[] evidence_refs[]
            validation_result_ids[] reference_location_ids[] object_ids[] relation_ids[]
            remaining_actions[] reviewer_role=human_or_adversarial_reviewer summary created_at
            summary_inputs_trusted=false can_update_claim_trust=false",
        rules: &[
            Is("aspect", "sources"),
            SUMMARY,
            OF_CLAIM,
            STATUS,
            Same("reviewed_components", "covered"),
            Same("remaining_actions", "actions"),
        ],
        withdrawn: Some(("status", "inconclusive")),
        ..PLAIN
    },
];
