//! Every kind of record. The doc comments are also the reference that users and agents read.

use serde::{Deserialize, Serialize};
use strum::VariantNames;

use super::Form::{
    Choice, Choices, Command, Condition, Data, Flag, Fraction, Link as One, Links as Many, Paths,
    Pins, Seconds, Sources, Text, Texts, Values,
};
use super::Role::{After, Grounds, Parent, Premise, Related, Resolves, Signs, Supersedes, Uses};
use super::field::{Part, is_default, records};
use super::signed::Seal;
use super::{
    AgentIntents, Author, Channel, Clash, CodeState, Confidence, Field, Fields, Form, GoalType,
    Horizon, Id, Mode, Origin, Outcome, Permission, Pin, Priority, Risk, Role, Stake, Stance,
    Status, Strength, Tie, Verdict,
};

const INTENT: &[Kind] = &[Kind::Intent];
const CLAIM: &[Kind] = &[Kind::Claim];
const WORK: &[Kind] = &[Kind::Job, Kind::Intent];
const ANY: &[Kind] = &[];
const TOPIC: &[Kind] = &[Kind::Intent, Kind::Claim];
const EVIDENCE: &[Kind] = &[Kind::Evidence];
const RESULT: &[Kind] = &[Kind::CheckResult];
const FAILURE: &[Kind] = &[Kind::Note, Kind::Run, Kind::Route, Kind::Obligation];

const MATURITY: &[&str] = &[
    "exploratory",
    "finite-size evidence",
    "formula-identified",
    "theorem-candidate",
    "publishable",
];
const SOURCES: &[&str] = &[
    "paper",
    "lecture",
    "note",
    "book",
    "code_repo",
    "code_snapshot",
    "dataset",
    "generated_artifact",
    "web_page",
    "correspondence",
    "other",
];
const ROUTES: &[&str] = &[
    "derivation",
    "source_backtrace",
    "relation_path",
    "code_validation",
    "benchmark_validation",
    "literature_route",
    "steering_route",
    "other",
];
const EXPLORATIONS: &[&str] = &[
    "source_asset",
    "question_decomposition",
    "relation_path_brainstorm",
    "backtrace_step",
    "steering_checkpoint",
];
const PHASES: &[&str] = &[
    "planning",
    "context_refresh",
    "action_selection",
    "source_review",
    "validation",
    "answer_drafting",
    "awaiting_approval",
    "blocked",
    "complete",
];
const ANSWERS: &[&str] = &[
    "answered_with_validated_support",
    "answered_with_conditional_support",
    "blocked_needs_human",
    "negative_or_inconclusive",
    "draft_only",
];
const EVENTS: &[&str] = &[
    "run_started",
    "context_refreshed",
    "action_selected",
    "action_started",
    "action_completed",
    "operator_checkpoint",
    "status_changed",
    "answer_drafted",
    "answer_finalized",
    "blocked",
    "run_stopped",
    "trust_update",
];

records! {
    /// A goal: why work is done. It is achieved once it has criteria and each is validated.
    Intent "intent" 'i' {
        /// The goal, in a line.
        title: String = Required Text;
        /// More about it.
        detail: Option<String> = Optional Text;
        /// The intent that it serves.
        parent: Option<Id> = Optional One(Parent, INTENT);
        /// By default, achieve. A `maintain` goal never closes, and a `perform` goal ends with its work.
        goal_type: Option<GoalType> = Optional Choice(GoalType::VARIANTS);
        /// Who made it. What comes over MCP or from an agent's shell is always an agent's.
        source: Option<Author> = Optional Choice(Author::VARIANTS);
        /// What its work must respect. Briefs repeat these for all work below it.
        constraints: Vec<String> = Optional Texts;
        /// The files, folders and glob patterns that its work may change.
        scope: Vec<String> = Optional Paths;
        /// What its work may do, within what the intents above it may. Some raise its risk, and those are never inherited.
        permissions: Vec<Permission> = Optional Choices(Permission::VARIANTS);
        /// How much harm pursuing it could do. From high up, its work waits for a human.
        risk: Option<Risk> = Optional Choice(Risk::VARIANTS);
        /// What of other people's it could harm. Anything but `none` has its work wait for a human.
        affects: Vec<Stake> = Optional Choices(Stake::VARIANTS);
        /// Whether its work waits for a human, whatever its risk.
        approval_required: bool = Optional Flag;
        /// Its level. By default, its parent's.
        priority: Option<Priority> = Optional Choice(Priority::VARIANTS);
        /// How much it matters in the long run. By default, its parent's, or 0.5.
        strategic_value: Option<f64> = Optional Fraction;
        /// How much is lost by delay. By default, its parent's, or 0.5.
        urgency: Option<f64> = Optional Fraction;
        /// How much the user cares. By default, its parent's, or 0.5.
        user_importance: Option<f64> = Optional Fraction;
        /// How closely it serves the goals above it. By default, its parent's, or 0.5.
        alignment_weight: Option<f64> = Optional Fraction;
        /// How soon it is meant to pay off. By default, its parent's, or `mid_term`.
        time_horizon: Option<Horizon> = Optional Choice(Horizon::VARIANTS);
        /// Jobs to finish and intents to close before its jobs are ready.
        after: Vec<Id> = Optional Many(After, WORK);
        /// Records worth reading with it.
        related: Vec<Id> = Optional Many(Related, ANY);
        /// The feedback, fallen claims and failed results that a revision answers. They add up.
        feedback: Vec<Id> = Optional Many(Resolves, &[Kind::Feedback, Kind::Claim, Kind::CheckResult, Kind::Evidence]);
        /// References to work and knowledge trees kept elsewhere. They are never opened.
        bindings: Fields = Optional Values;
        /// The hash of the text of its parent that it was made for, once that has been revised.
        made_for: Option<String> = Kept Data;
        /// A hash of each value that an AIIP file last gave it, to tell whose side has changed one.
        filed: Fields = Kept Data;
        /// What has been said of it: `done` is closed, and `dropped` abandoned.
        status: Status = Kept Choice(Status::VARIANTS);
        /// What was said when its status last changed.
        outcome: Option<String> = Kept Text;
        /// The criteria that were met when it was closed.
        met: Vec<Id> = Kept Many(Related, CLAIM);
    }

    /// A piece of work for an intent. Finishing it proves nothing about the intent.
    Job "job" 'j' {
        /// The work, in a line.
        title: String = Required Text;
        /// More about it.
        detail: Option<String> = Optional Text;
        /// The intent that it serves.
        intent: Id = Required One(Parent, INTENT);
        /// By default, its intent's.
        priority: Option<Priority> = Optional Choice(Priority::VARIANTS);
        /// Jobs to finish and intents to close before it is ready.
        after: Vec<Id> = Optional Many(After, WORK);
        /// A shell command, run at the workspace's root, that must pass before the job is done.
        check: Option<String> = Optional Command;
        /// CEL that must also hold over the JSON that the check prints.
        condition: Option<String> = Optional Condition;
        /// Files and folders that the check reads. By default, all that git does not ignore.
        inputs: Vec<String> = Optional Paths;
        /// The check's time limit. By default, 10m.
        timeout: Option<u64> = Optional Seconds;
        /// Records worth reading with it.
        related: Vec<Id> = Optional Many(Related, ANY);
        /// The criterion that it is to meet.
        meets: Option<Id> = Optional One(Related, CLAIM);
        /// The name or `agent_id` of the agent that `warrant work` is to give it to.
        agent: Option<String> = Optional Text;
        /// What an agent must be able to do, for `warrant work` to give it this job.
        skills: Vec<String> = Optional Texts;
        /// Whether `warrant plan` made it up.
        generated: bool = Kept Flag;
        /// The hash of the text of its intent that it was made for, once that has been revised.
        made_for: Option<String> = Kept Data;
        /// A hash of each value that an AIIP file last gave it, to tell whose side has changed one.
        filed: Fields = Kept Data;
        /// The files outside its intent's scope that changed while it was held.
        strayed: Vec<String> = Kept Paths;
        /// What has been said of it. Only an import sets `blocked` or `started`.
        status: Status = Kept Choice(Status::VARIANTS);
        /// What was said when its status last changed.
        outcome: Option<String> = Kept Text;
        /// Whether it was finished after its holder's lease had run out.
        late: bool = Kept Flag;
    }

    /// A statement that can stand or fall. Its standing is computed, and cannot be set.
    Claim "claim" 'c' {
        /// The statement.
        text: String = Required Text;
        /// The intent that it is filed under.
        intent: Option<Id> = Optional One(Parent, INTENT);
        /// Whether it is a success criterion of that intent.
        criterion: bool = Optional Flag;
        /// Where it is meant to hold.
        scope: Option<String> = Optional Text;
        /// What it does not say, and where it is known to fail.
        limits: Vec<String> = Optional Texts;
        /// Claims that it falls with.
        depends_on: Vec<Id> = Optional Many(Premise, CLAIM);
        /// A shell command, run at the workspace's root, that exits 0 if the claim holds.
        check: Option<String> = Optional Command;
        /// CEL that must also hold over the JSON that the check prints: `abs(e + 1.5) < 1e-9`.
        condition: Option<String> = Optional Condition;
        /// Files and folders that it rests on. A check with none rests on all that git does not
        /// ignore.
        inputs: Vec<String> = Optional Paths;
        /// The check's time limit. By default, 10m.
        timeout: Option<u64> = Optional Seconds;
        /// Files or URLs that it mentions. They may change freely.
        cites: Vec<String> = Optional Sources;
        /// What kind of support it calls for, such as `formal_theory`, `toy_numeric` or `code_method`.
        profile: Option<String> = Optional Text;
        /// What is least sure about it.
        uncertainty: Option<String> = Optional Text;
        /// Ways in which it could be wrong.
        failure_modes: Vec<String> = Optional Texts;
        /// AITP's label. The checked ones need `reported`, and those from `human_accepted` on need
        /// `accepted`.
        confidence: Option<Confidence> = Optional Choice(Confidence::VARIANTS);
        /// For a criterion, the hash of the text of its intent that it was made for, once that has
        /// been revised.
        made_for: Option<String> = Kept Data;
        /// A hash of each value that an AIIP file last gave it, to tell whose side has changed one.
        filed: Fields = Kept Data;
    }

    /// Something that speaks for or against a claim.
    Evidence "evidence" 'e' {
        /// The claim.
        claim: Id = Fixed One(Parent, CLAIM);
        /// Which way it speaks. `mixed` and `untested` count neither way.
        stance: Option<Stance> = Fixed Choice(Stance::VARIANTS);
        /// What was found.
        text: String = Required Text;
        /// Files and folders that it rests on. If one changes, the claim turns suspect.
        files: Vec<Pin> = Optional Pins;
        /// Files or URLs that it mentions. They may change freely.
        cites: Vec<String> = Optional Sources;
        /// Runs that it comes from. It rests on their files too.
        runs: Vec<Id> = Once Many(Uses, &[Kind::Run]);
        /// Artifacts that it comes from. It rests on their files too.
        artifacts: Vec<Id> = Once Many(Uses, &[Kind::Artifact]);
        /// Results that back it.
        results: Vec<Id> = Optional Many(Related, RESULT);
        /// Sources that it draws on.
        sources: Vec<Id> = Optional Many(Related, &[Kind::Source]);
        /// How it was found, such as `derivation` or `literature`.
        method: Option<String> = Optional Text;
        /// The required outputs that it gives, such as `minimal_check`.
        covers: Vec<String> = Optional Texts;
        /// Failures and obligations that it ends, for as long as it is not retracted.
        resolves: Vec<Id> = Optional Many(Resolves, FAILURE);
    }

    /// A command that was run, by `warrant exec` or elsewhere. It is neither evidence nor a check.
    Run "run" 'r' {
        /// What it is for.
        subject: Id = Fixed One(Parent, &[Kind::Claim, Kind::Job, Kind::Intent]);
        /// What was run. `exec` leaves out absolute paths, addresses and known secrets.
        command: String = Required Command;
        /// How it ended. Leave it out while it is in flight; `void` is for one that never started.
        outcome: Option<Outcome> = Optional Choice(Outcome::VARIANTS);
        /// More on how it ended, or how it was when last seen.
        ending: Option<String> = Optional Text;
        /// The cluster or machine.
        host: Option<String> = Optional Text;
        /// Its id in the scheduler there.
        job: Option<String> = Optional Text;
        /// The files that it read.
        inputs: Vec<Pin> = Optional Pins;
        /// The files that it made.
        outputs: Vec<Pin> = Optional Pins;
        /// The recipe that it follows.
        recipe: Option<Id> = Optional One(Related, &[Kind::Recipe]);
        /// The states of other repositories that it used.
        code_states: Vec<Id> = Optional Many(Related, &[Kind::Code]);
        /// The artifacts that it made.
        artifacts: Vec<Id> = Optional Many(Related, &[Kind::Artifact]);
        /// Its settings.
        parameters: Fields = Optional Values;
        /// Its key figures.
        values: Fields = Optional Values;
        /// What it seems to show. That changes no standing; evidence does.
        stance: Option<Stance> = Optional Choice(Stance::VARIANTS);
        /// Whether Warrant ran it itself.
        ran: bool = Kept Flag;
        /// Where it ran, if not at the root.
        folder: Option<String> = Kept Text;
        /// The commit, and the hash of what differed from it.
        code: Option<CodeState> = Kept Data;
        /// The SHA-256 of its log, which stays on the machine that ran it.
        log: Option<String> = Kept Data;
        /// How long it took.
        millis: u64 = Kept Data;
    }

    /// How a check ended. One that you record is a report; only `warrant verify` validates.
    CheckResult "result" 'v' {
        /// The claim or job that was checked.
        subject: Id = Fixed One(Parent, &[Kind::Claim, Kind::Job]);
        /// How it ended. `void` is for a check that could not run, and counts neither way.
        outcome: Option<Outcome> = Fixed Choice(Outcome::VARIANTS);
        /// What was checked, and what came out.
        text: String = Required Text;
        /// Files and folders that it rests on, besides the subject's inputs.
        files: Vec<Pin> = Optional Pins;
        /// The contract that it answers. A pass must check all of its outputs.
        contract: Option<Id> = Once One(Related, &[Kind::Contract]);
        /// The run that was checked.
        run: Option<Id> = Once One(Related, &[Kind::Run]);
        /// The contract's outputs that were checked.
        checked: Vec<String> = Once Texts;
        /// The contract's failure modes that were ruled out.
        covered: Vec<String> = Once Texts;
        /// The failure modes that were seen. A pass has none.
        observed: Vec<String> = Once Texts;
        /// Artifacts that it made.
        artifacts: Vec<Id> = Optional Many(Related, &[Kind::Artifact]);
        /// Failures and obligations that it ends, for as long as it is not retracted.
        resolves: Vec<Id> = Optional Many(Resolves, FAILURE);
        /// The contract's outputs that were not checked.
        missing: Vec<String> = Kept Texts;
        /// Whether Warrant ran the check itself.
        ran: bool = Kept Flag;
        /// The digest of the subject's check at the time.
        check: Option<String> = Kept Data;
        /// The values that the check's condition used.
        values: Fields = Kept Values;
        /// For a pass after a failure, the files that changed in between, if all of them are tests.
        eased: Vec<String> = Kept Paths;
        /// Results on the same inputs that disagreed, and that this rerun settles.
        supersedes: Vec<Id> = Kept Many(Supersedes, &[Kind::CheckResult]);
        /// The commit, and the hash of what differed from it.
        code: Option<CodeState> = Kept Data;
        /// The SHA-256 of its log, which stays on the machine that ran it.
        log: Option<String> = Kept Data;
    }

    /// Something worth remembering. It is orientation, and never evidence.
    Note "note" 'n' {
        /// The note.
        text: String = Required Text;
        /// The record that it is about.
        about: Option<Id> = Optional One(Parent, &[Kind::Intent, Kind::Job, Kind::Claim]);
        /// Whether it tells of an attempt that failed, which briefs show until it is resolved.
        failure: bool = Optional Flag;
        /// Files or URLs that it mentions.
        cites: Vec<String> = Optional Sources;
        /// The drift warning that it acknowledges.
        warning: Option<String> = Kept Data;
    }

    /// Where the work was left, for whoever resumes it. Later results overtake it.
    Handoff "handoff" 'h' {
        /// What was under way, and what to do next.
        text: String = Required Text;
        /// The line of work that it is about.
        intent: Option<Id> = Optional One(Parent, INTENT);
    }

    /// How one intent bears on another. `depends_on` and `blocks` hold work back, `supersedes`
    /// retires, and `conflicts_with` shows in briefs while both are pursued.
    Link "link" 'l' {
        /// The first intent.
        from: Id = Fixed One(Related, INTENT);
        /// How it bears on the second. For `contains`, set the second's `parent` instead.
        relation: Option<Tie> = Fixed Choice(Tie::VARIANTS);
        /// The second intent.
        to: Id = Fixed One(Related, INTENT);
        /// How much the first contributes to the second.
        strength: Option<Strength> = Optional Choice(Strength::VARIANTS);
        /// What a conflict is over.
        conflict: Option<Clash> = Optional Choice(Clash::VARIANTS);
        /// More about it.
        text: Option<String> = Optional Text;
        /// A hash of each value that an AIIP file last gave it, to tell whose side has changed one.
        filed: Fields = Kept Data;
    }

    /// Something learned that bears on an intent. It stays in briefs until a revision answers it.
    Feedback "feedback" 'f' {
        /// What was learned.
        text: String = Required Text;
        /// The intent.
        intent: Id = Fixed One(Parent, INTENT);
        /// Where it comes from. It is a label; only `basis` grounds it.
        source: Option<Channel> = Optional Choice(Channel::VARIANTS);
        /// The records that show it. It is grounded while one of them stands and none has fallen.
        basis: Vec<Id> = Optional Many(Grounds, ANY);
        /// What it suggests doing with the intent.
        proposal: Option<String> = Optional Text;
        /// A hash of each value that an AIIP file last gave it, to tell whose side has changed one.
        filed: Fields = Kept Data;
        /// Files or URLs that it mentions.
        cites: Vec<String> = Optional Sources;
    }

    /// A change to the workspace's policy. What it loosens waits for a human; the rest holds at once.
    Policy "policy" 'p' {
        /// The reason.
        text: String = Fixed Text;
        /// The risk from which an intent's work waits for a human. By default, high.
        approval_from: Option<Risk> = Once Choice(Risk::VARIANTS);
        /// The permissions that raise an intent's risk to high. By default, spend, delete, publish
        /// and credentials.
        risky_permissions: Vec<Permission> = Once Choices(Permission::VARIANTS);
        /// Whether work for an agent's unconfirmed intent goes on. By default, it proceeds.
        agent_intents: Option<AgentIntents> = Once Choice(AgentIntents::VARIANTS);
        /// How long an important intent may lie while lesser work is done. By default, 7d.
        neglect_after: Option<u64> = Once Seconds;
        /// Weights for the ranking of work: `level` (by default 5), and `strategic_value`, `urgency`,
        /// `user_importance`, `alignment_weight` and `time_horizon` (1 each).
        weights: Fields = Once Values;
        /// Whether it loosened anything when it was written.
        loosens: bool = Kept Flag;
    }

    /// What a claim's validation must cover, written down before it is run.
    Contract "contract" 'f' {
        /// What it is for.
        text: String = Required Text;
        /// The claim.
        claim: Id = Fixed One(Parent, CLAIM);
        /// What must be shown.
        checks: Vec<String> = Fixed Texts;
        /// What must be ruled out.
        failure_modes: Vec<String> = Fixed Texts;
        /// What a result must check in order to pass.
        outputs: Vec<String> = Fixed Texts;
        /// Recipes that can do it.
        recipes: Vec<Id> = Optional Many(Related, &[Kind::Recipe]);
    }

    /// A gap in a claim's argument that remains to be closed.
    Obligation "obligation" 'o' {
        /// What must be shown.
        text: String = Required Text;
        /// The claim.
        claim: Id = Fixed One(Parent, CLAIM);
        /// By default, open. Evidence that `resolves` it closes it too.
        status: Option<String> = Optional Choice(&["open", "blocked", "resolved"]);
        /// What kind of gap it is.
        category: Option<String> = Optional Text;
        /// How far the argument has come.
        maturity: Option<String> = Optional Choice(MATURITY);
        /// What to do about it next.
        next_action: Option<String> = Optional Text;
        /// How it might be closed.
        strategy: Vec<String> = Optional Texts;
        /// Ways in which that could go wrong.
        failure_modes: Vec<String> = Optional Texts;
        /// Evidence that bears on it.
        evidence: Vec<Id> = Optional Many(Related, EVIDENCE);
    }

    /// A researcher's account of where a claim is. It is orientation, and changes no standing.
    Assessment "assessment" 'w' {
        /// The claim's status, in words.
        text: String = Required Text;
        /// The claim.
        claim: Id = Fixed One(Parent, CLAIM);
        /// How far it has come.
        maturity: Option<String> = Optional Choice(MATURITY);
        /// Where it is taken to hold.
        scope: Option<String> = Optional Text;
        /// What could still go wrong.
        risk: Option<String> = Optional Text;
        /// What to do next.
        next_action: Option<String> = Optional Text;
        /// What is taken for granted.
        assumptions: Vec<String> = Optional Texts;
        /// What is still missing.
        gaps: Vec<String> = Optional Texts;
        /// The evidence behind it.
        evidence: Vec<Id> = Optional Many(Related, EVIDENCE);
    }

    /// A review of a claim's failure modes, or of how it follows from its sources.
    Review "review" 'w' {
        /// What the review found.
        text: String = Required Text;
        /// The claim.
        claim: Id = Fixed One(Parent, CLAIM);
        /// What was reviewed.
        aspect: Option<String> = Fixed Choice(&["failure_modes", "sources"]);
        /// Its verdict.
        status: Option<String> = Fixed Choice(&["passed", "needs_revision", "inconclusive"]);
        /// The failure modes or components that it covered.
        covered: Vec<String> = Optional Texts;
        /// What remains to be done.
        actions: Vec<String> = Optional Texts;
        /// The request by which a human vouches for it.
        request: Option<Id> = Optional One(Related, &[Kind::Request]);
    }

    /// Where something was read: a paper, a book, a dataset, or a place in one.
    Source "source" 's' {
        /// Its title or label.
        title: String = Required Text;
        /// The intent or claim that it belongs to.
        about: Id = Required One(Parent, TOPIC);
        /// Where it is: a DOI, URL or path.
        uri: Option<String> = Required Text;
        /// What it is.
        category: Option<String> = Optional Choice(SOURCES);
        /// What it says that matters here.
        summary: Option<String> = Optional Text;
        /// Sources that it is a part of, or made from.
        derived_from: Vec<Id> = Optional Many(Related, &[Kind::Source]);
    }

    /// An output, here or on another machine.
    Artifact "artifact" 'a' {
        /// What it is.
        text: String = Required Text;
        /// The claim or intent that it belongs to.
        about: Id = Required One(Parent, TOPIC);
        /// Its files in the workspace.
        files: Vec<Pin> = Optional Pins;
        /// The machine where it was last seen, if that is not this one.
        host: Option<String> = Optional Text;
        /// Its path there, or its URL.
        uri: Option<String> = Optional Text;
        /// The scheduler's id of the job that made it.
        job: Option<String> = Optional Text;
        /// Lines as `sha256sum` prints them, against which `warrant compare` checks a copy.
        checksums: Vec<String> = Once Texts;
    }

    /// A thing that the research speaks of: an object, a definition, notation, an equation or an
    /// assumption.
    Object "object" 'p' {
        /// Its name.
        name: String = Required Text;
        /// The intent or claim that it belongs to.
        about: Id = Required One(Parent, TOPIC);
        /// What it is, such as `hamiltonian`, `definition`, `equation` or `assumption`.
        category: Option<String> = Required Text;
        /// Its definition.
        definition: Option<String> = Required Text;
        /// Its symbol.
        notation: Option<String> = Optional Text;
        /// What it takes for granted.
        assumptions: Vec<String> = Optional Texts;
        /// Where it comes from, in words.
        references: Vec<String> = Optional Texts;
    }

    /// How two objects are related.
    Relation "relation" 'l' {
        /// The relation, as a statement.
        text: String = Required Text;
        /// The intent or claim that it belongs to.
        about: Id = Required One(Parent, TOPIC);
        /// What kind of relation it is, such as `diagonalised_by`.
        category: Option<String> = Required Text;
        /// The first object.
        from: Option<Id> = Required One(Related, &[Kind::Object]);
        /// The second object.
        to: Option<Id> = Required One(Related, &[Kind::Object]);
        /// What it takes for granted.
        assumptions: Vec<String> = Optional Texts;
        /// Ways in which it could fail.
        failure_modes: Vec<String> = Optional Texts;
        /// Evidence for it.
        evidence: Vec<Id> = Optional Many(Related, EVIDENCE);
    }

    /// The state of a repository. `exec` and `verify` record this workspace's own by themselves.
    Code "code" 'g' {
        /// The repository's name.
        repository: String = Required Text;
        /// The intent or claim that it belongs to.
        about: Option<Id> = Optional One(Parent, TOPIC);
        /// The commit.
        commit: Option<String> = Required Text;
        /// The branch.
        branch: Option<String> = Optional Text;
        /// Whether it differed from that commit.
        dirty: bool = Optional Flag;
        /// The hash of that difference.
        diff: Option<String> = Optional Text;
        /// How it was built.
        build: Fields = Optional Values;
    }

    /// A way to use a tool, which runs can follow.
    Recipe "recipe" 'g' {
        /// What it is for.
        purpose: String = Required Text;
        /// The tool.
        tool: Option<String> = Required Text;
        /// What it needs.
        inputs: Vec<String> = Optional Texts;
        /// What it gives.
        outputs: Vec<String> = Optional Texts;
        /// What must always hold of a run.
        invariants: Vec<String> = Optional Texts;
    }

    /// A line of attack. One that is blocked or abandoned is a failed attempt.
    Route "route" 'u' {
        /// The route, in a line.
        title: String = Required Text;
        /// The intent or claim that it belongs to.
        about: Id = Required One(Parent, TOPIC);
        /// By default, live.
        status: Option<String> = Optional Choice(&["live", "selected", "blocked", "abandoned", "superseded"]);
        /// What kind of route it is.
        category: Option<String> = Optional Choice(ROUTES);
        /// Why it was tried.
        rationale: Option<String> = Optional Text;
        /// What to do on it next.
        next_action: Option<String> = Optional Text;
        /// Why it was left.
        pivot: Option<String> = Optional Text;
        /// What went wrong, or could.
        failure_modes: Vec<String> = Optional Texts;
        /// The routes that it branches from.
        parents: Vec<Id> = Optional Many(Related, &[Kind::Route]);
        /// Evidence that bears on it.
        evidence: Vec<Id> = Optional Many(Related, EVIDENCE);
    }

    /// Reasoning that has not led to a claim yet. It is orientation, and never evidence.
    Exploration "exploration" 'y' {
        /// What was explored, in a line.
        title: String = Required Text;
        /// The intent or claim that it belongs to.
        about: Id = Required One(Parent, TOPIC);
        /// What kind of step it was.
        category: Option<String> = Optional Choice(EXPLORATIONS);
        /// By default, open.
        status: Option<String> = Optional Choice(&["open", "active", "resolved", "deferred", "superseded"]);
        /// The question in focus.
        question: Option<String> = Optional Text;
        /// What came of it.
        summary: Option<String> = Optional Text;
        /// What is still unclear.
        unresolved: Vec<String> = Optional Texts;
        /// The objects that it speaks of.
        objects: Vec<Id> = Optional Many(Related, &[Kind::Object]);
    }

    /// A stretch of research on one question: AITP's research run.
    Inquiry "inquiry" 'y' {
        /// Its objective.
        objective: String = Required Text;
        /// The intent or claim that it belongs to.
        about: Id = Required One(Parent, TOPIC);
        /// The question.
        question: Option<String> = Optional Text;
        /// By default, active.
        status: Option<String> = Optional Choice(&["active", "paused", "stopped", "complete", "blocked"]);
        /// What it is doing.
        phase: Option<String> = Optional Choice(PHASES);
        /// How it ended. Validated support needs a claim that is `reported` or better.
        answer: Option<String> = Optional Choice(ANSWERS);
        /// Evidence that it found.
        evidence: Vec<Id> = Optional Many(Related, EVIDENCE);
    }

    /// Something that happened in an inquiry, or an attempt to change a claim's confidence.
    Event "event" 'n' {
        /// What happened.
        text: String = Required Text;
        /// The intent or claim that it belongs to.
        about: Id = Fixed One(Parent, TOPIC);
        /// What kind of event it is.
        category: Option<String> = Fixed Choice(EVENTS);
        /// The inquiry.
        inquiry: Option<Id> = Once One(Related, &[Kind::Inquiry]);
        /// By default, recorded.
        status: Option<String> = Optional Choice(&["recorded", "blocked", "failed", "superseded"]);
    }

    /// What one conversation is working on. Its brief and its views are those of its claim.
    Session "session" 'h' {
        /// Its name.
        name: String = Required Text;
        /// The topic.
        intent: Id = Required One(Parent, INTENT);
        /// The claim in focus.
        claim: Option<Id> = Optional One(Related, CLAIM);
    }

    /// Reading that search finds. It is never evidence, and no evidence can refer to it.
    Background "background" 'b' {
        /// Its title.
        title: String = Required Text;
        /// The text.
        text: Option<String> = Required Text;
    }

    /// A question that only a human can settle, with `warrant approve` or `reject`.
    Request "request" 'q' {
        /// The question.
        text: String = Fixed Text;
        /// What it is about. The answer lapses if that changes, and gives that no authority.
        about: Option<Id> = Once One(Parent, &[Kind::Intent, Kind::Claim, Kind::Job]);
        /// The answers to choose from, if there is more to it than yes or no.
        options: Vec<String> = Once Texts;
        /// The answer that you expect or were told. It decides nothing.
        proposal: Option<String> = Optional Text;
        /// The drift warning that it puts to a human.
        warning: Option<String> = Kept Data;
        /// The SHA-256 of the agent's call that it is about, which stays on the machine that runs it.
        call: Option<String> = Kept Data;
        /// Whether another tool held it for settled, with no signature.
        history: bool = Kept Flag;
    }

    /// A claim offered for long-term memory. It is promoted once a human signs it, and flagged if
    /// the claim falls.
    Memory "memory" 'm' {
        /// Where the claim may be relied on.
        scope: String = Required Text;
        /// The claim.
        claim: Option<Id> = Fixed One(Parent, CLAIM);
        /// Evidence that supports the claim.
        evidence: Vec<Id> = Required Many(Related, EVIDENCE);
        /// The ways in which it is known to fail.
        failure_modes: Vec<String> = Required Texts;
        /// Passed results for each run behind that evidence.
        results: Vec<Id> = Optional Many(Related, RESULT);
        /// What it does not say.
        limits: Vec<String> = Optional Texts;
        /// A passed review of its failure modes.
        review: Option<Id> = Optional One(Related, &[Kind::Review]);
        /// Whether it is another tool's entry, which awaits no decision here.
        history: bool = Kept Flag;
    }

    /// A human's signed answer. Only a key or a passkey makes one.
    Decision "decision" 'd' {
        /// The reason.
        text: String = Kept Text;
        /// What it is about.
        subject: Id = Kept One(Parent, Kind::DECIDED);
        /// The subject's kind.
        purpose: Option<String> = Kept Data;
        /// What was decided.
        verdict: Option<Verdict> = Kept Choice(Verdict::VARIANTS);
        /// The option that was chosen.
        option: Option<String> = Kept Data;
        /// The subject, and the records that it rested on.
        basis: Vec<Id> = Kept Many(Signs, ANY);
        /// The files that it rested on.
        files: Vec<Pin> = Kept Pins;
        /// The SHA-256 of what those records said.
        content: Option<String> = Kept Data;
        /// The earlier decisions that the signer saw and overrules.
        supersedes: Vec<Id> = Kept Many(Supersedes, &[Kind::Decision]);
        /// The signature.
        seal: Seal = Kept Data;
    }

    /// The enrolment of a key that may decide.
    Key "key" 'k' {
        /// Whose it is.
        text: String = Kept Text;
        /// The public key, as OpenSSH writes it.
        public: Option<String> = Kept Data;
        /// For a passkey, the id by which its authenticator knows it.
        credential: Option<String> = Kept Data;
        /// Whether its private key has no passphrase.
        unprotected: bool = Kept Flag;
        /// The signature: by an enrolled key, or for the first key by itself.
        seal: Seal = Kept Data;
    }

    /// The end of a key's authority.
    Revocation "revocation" 'k' {
        /// The reason.
        text: String = Kept Text;
        /// The key's fingerprint.
        key: Option<String> = Kept Data;
        /// What that key signed that still counts.
        keeps: Vec<Id> = Kept Many(Related, &[Kind::Decision, Kind::Key, Kind::Revocation]);
        /// The signature.
        seal: Seal = Kept Data;
    }

    /// The mark that `warrant forget` leaves.
    Tombstone "tombstone" 't' {
        /// Why something was forgotten.
        why: String = Kept Text;
        /// The records that lost text.
        records: Vec<Id> = Kept Many(Related, ANY);
        /// The transactions that were rewritten or given up.
        transactions: Vec<String> = Kept Data;
    }
}
