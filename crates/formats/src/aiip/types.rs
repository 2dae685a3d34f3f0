//! The documents. These types write them, and their schemas and reference page derive from them.

#![expect(clippy::struct_field_names, reason = "the keys are AIIP's")]

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use warrant_core::model::{
    ActionStatus, Author, Channel, Clash, Fields, GoalType, Horizon, Permission, Priority, Risk,
    Stake, Strength, Tie,
};
use warrant_core::ops::{Judged, Signal};

/// Defines closed objects, whose absent and empty members are not written.
macro_rules! objects {
    ($(
        $(#[$meta:meta])*
        $name:ident {
            $($(#[$required_meta:meta])* $required:ident: $required_type:ty,)*
            $(.. $(#[$optional_meta:meta])* $optional:ident: $optional_type:ty,)*
        }
    )+) => {$(
        $(#[$meta])*
        #[derive(Serialize, JsonSchema, PartialEq)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $($(#[$required_meta])* pub $required: $required_type,)*
            $(
                $(#[$optional_meta])*
                #[serde(default, skip_serializing_if = "is_default")]
                pub $optional: $optional_type,
            )*
        }
    )+};
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Serialize, JsonSchema, PartialEq)]
#[serde(transparent)]
pub struct Name(
    #[schemars(pattern("^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$"), example = &"ship-csv")] pub String,
);

#[derive(Serialize, JsonSchema, PartialEq)]
#[serde(transparent)]
pub struct Text(#[schemars(pattern(r"\S"), example = &"Some text")] pub String);

#[derive(Serialize, JsonSchema, PartialEq)]
#[serde(transparent)]
pub struct Fraction(#[schemars(range(min = 0, max = 1))] pub f64);

#[derive(Clone, Copy, Serialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[expect(dead_code, reason = "files may say this, and exports leave it out")]
    Active,
    Paused,
    Done,
    Abandoned,
}

#[derive(Serialize, JsonSchema, PartialEq)]
#[serde(untagged)]
pub enum Acceptance {
    #[expect(dead_code, reason = "files may have this form, and exports have the other")]
    Plain(Text),
    Full(Criterion),
}

objects! {
    /// A tree of intents, with their criteria, jobs and relations: `NAME.aiip.json`.
    SpaceFile {
        /// The kind of document.
        #[schemars(extend("const" = "aiip.v0.1.0.intent_space"))]
        schema: String,
        /// The space.
        intent_space: Space,
        .. /// For editors: where the JSON Schema is.
        #[serde(rename = "$schema")]
        editor: Option<String>,
    }

    /// One intent, with all that is below it: `NAME.intent.json`.
    IntentFile {
        /// The kind of document.
        #[schemars(extend("const" = "aiip.v0.1.0.intent"))]
        schema: String,
        /// The intent.
        intent: Intent,
        .. /// The id of the space that its ids belong to. By default, that of the intent or its parent in the ledger.
        space: Option<Name>,
        .. /// For editors: where the JSON Schema is.
        #[serde(rename = "$schema")]
        editor: Option<String>,
    }

    /// Something learned that bears on an intent: `NAME.intentfeedback.json`.
    FeedbackFile {
        /// The kind of document.
        #[schemars(extend("const" = "aiip.v0.1.0.intent_feedback"))]
        schema: String,
        /// The feedback.
        intent_feedback: Feedback,
        .. /// For editors: where the JSON Schema is.
        #[serde(rename = "$schema")]
        editor: Option<String>,
    }

    /// What changed in an intent, and why: `NAME.intentreport.json`. It is imported as a note.
    ReportFile {
        /// The kind of document.
        #[schemars(extend("const" = "aiip.v0.1.0.intent_report"))]
        schema: String,
        /// The report.
        intent_report: Report,
        .. /// For editors: where the JSON Schema is.
        #[serde(rename = "$schema")]
        editor: Option<String>,
    }

    Space {
        /// Its name. The same id in another space is another record.
        id: Name,
        /// The topmost intents.
        intents: Vec<Intent>,
        .. /// What it is about. It is not imported.
        title: Option<Text>,
        .. /// Relations between its intents, each with `from`.
        intent_relations: Vec<Relation>,
    }

    Intent {
        /// Its name in the file, or the id of an intent in the ledger.
        id: Name,
        /// The goal, in a line.
        title: Text,
        .. /// More about it.
        description: Option<Text>,
        .. /// For a topmost one, the intent in the ledger that it serves.
        parent: Option<Name>,
        .. /// By default, achieve.
        goal_type: Option<GoalType>,
        .. /// Who made it. What an agent imports is an agent's, whatever this says.
        source: Option<Author>,
        .. /// What has been said of it. Only a new intent that needs no approval can come as `done`.
        status: Option<Status>,
        .. /// How it stood when it was exported. It is never imported.
        standing: Option<String>,
        .. /// That standing, in schema.org's words. It is never imported.
        action_status: Option<ActionStatus>,
        .. /// What its work must respect.
        constraints: Vec<Text>,
        .. /// The files, folders and glob patterns that its work may change, from the workspace's root.
        scope: Vec<Text>,
        .. /// How it ranks. What is left out is its parent's.
        priority: Ranking,
        .. /// What the alignment check reads.
        governance: Governance,
        .. /// Jobs to finish and intents to close before its jobs are ready.
        after: Vec<Name>,
        .. /// What must hold for it to be achieved: each a text, or an object.
        acceptance_criteria: Vec<Acceptance>,
        .. /// Its work.
        jobs: Vec<Job>,
        .. /// References to trees kept elsewhere. They are stored, and never opened.
        bindings: Bindings,
        .. /// How it bears on other intents.
        intent_relations: Vec<Relation>,
        .. /// The intents that serve it.
        children: Vec<Intent>,
        .. /// The version that was exported, by which an import tells what was edited.
        revision: Option<String>,
    }

    #[derive(Default)]
    Ranking {
        .. /// How soon.
        level: Option<Priority>,
        .. /// How much it matters in the long run.
        strategic_value: Option<Fraction>,
        .. /// How much is lost by delay.
        urgency: Option<Fraction>,
        .. /// How much the user cares.
        user_importance: Option<Fraction>,
        .. /// How closely it serves the goals above it.
        alignment_weight: Option<Fraction>,
        .. /// How soon it is meant to pay off.
        time_horizon: Option<Horizon>,
    }

    #[derive(Default)]
    Governance {
        .. /// How much harm pursuing it could do.
        risk_level: Option<Risk>,
        .. /// Whether its work waits for a human, whatever its risk. `false` opens no gate.
        approval_required: Option<bool>,
        .. /// What its work may do.
        permissions: Vec<Permission>,
        .. /// What of other people's it could harm.
        affects: Vec<Stake>,
    }

    #[derive(Default)]
    Bindings {
        .. /// Its work tree in AIJP.
        aijp_binding: Option<Fields>,
        .. /// Its knowledge tree in AIKP.
        aikp_binding: Option<Fields>,
    }

    Criterion {
        /// The statement.
        text: Text,
        .. /// Its name. Without one it is known by its text, and more than a small edit makes another.
        id: Option<Name>,
        .. /// A shell command that exits 0 if it holds. An import never runs it.
        check: Option<Text>,
        .. /// CEL that must also hold over the JSON that the check prints.
        condition: Option<Text>,
        .. /// The files and folders that it rests on, from the workspace's root.
        inputs: Vec<Text>,
        .. /// The check's time limit, in seconds.
        #[schemars(range(min = 1, max = 31_536_000))]
        timeout: Option<u64>,
        .. /// How it stood when it was exported. It is never imported.
        standing: Option<String>,
        .. /// The version that was exported.
        revision: Option<String>,
    }

    Job {
        /// The work, in a line.
        title: Text,
        .. /// Its name. Without one it is known by its title, and more than a small edit makes another.
        id: Option<Name>,
        .. /// More about it.
        description: Option<Text>,
        .. /// What has been said of it. Only a new job with no check, under no gate, can come as `done`.
        status: Option<Status>,
        .. /// By default, its intent's.
        priority: Option<Priority>,
        .. /// Jobs to finish and intents to close before it is ready.
        after: Vec<Name>,
        .. /// The criterion that it is to meet.
        meets: Option<Name>,
        .. /// A shell command that must pass before it is done. An import never runs it.
        check: Option<Text>,
        .. /// CEL that must also hold over the JSON that the check prints.
        condition: Option<Text>,
        .. /// The files and folders that the check reads, from the workspace's root.
        inputs: Vec<Text>,
        .. /// The check's time limit, in seconds.
        #[schemars(range(min = 1, max = 31_536_000))]
        timeout: Option<u64>,
        .. /// The version that was exported.
        revision: Option<String>,
    }

    Relation {
        /// How the first intent bears on the second.
        #[serde(rename = "type")]
        relation: Tie,
        /// The second intent.
        to: Name,
        .. /// The first intent. By default, the one that holds the relation.
        from: Option<Name>,
        .. /// How much the first contributes to the second, in the levels of GRL.
        strength: Option<Strength>,
        .. /// What a conflict is over.
        conflict_type: Option<Clash>,
        .. /// More about it.
        description: Option<Text>,
    }

    Feedback {
        /// The intent, as the ledger knows it.
        intent_id: Name,
        /// What was learned.
        summary: Text,
        /// Where it comes from.
        source: Channel,
        .. /// Its name. Without one it is known by its summary.
        id: Option<Name>,
        .. /// The records that show it. Those that the ledger lacks are reported, and ground nothing.
        basis: Vec<Name>,
        .. /// What it suggests doing with the intent.
        proposal: Option<Text>,
        .. /// Files or URLs that it mentions.
        references: Vec<Text>,
        .. /// Whether it was grounded when it was exported. It is never imported.
        grounded: Option<bool>,
    }

    Report {
        /// The intent, as the ledger knows it.
        intent_id: Name,
        /// Its title.
        title: Text,
        /// What changed in it and its criteria, oldest first.
        revisions: Vec<Revision>,
        .. /// How it stood.
        standing: Option<String>,
        .. /// That standing, in schema.org's words.
        action_status: Option<ActionStatus>,
        .. /// How far its criteria and its work had come.
        progress: Option<String>,
        .. /// Its alignment check.
        alignment: Vec<Alignment>,
        .. /// The jobs, parts and criteria that were made for an earlier text.
        made_for_old_text: Vec<Name>,
        .. /// The feedback that no revision had answered.
        open_feedback: Vec<Name>,
        .. /// The drift warnings under it.
        drift_warnings: Vec<Warning>,
    }

    Revision {
        /// The intent or criterion.
        id: Name,
        /// When.
        #[schemars(extend("format" = "date-time"))]
        time: String,
        /// Who, as a label.
        actor: String,
        /// Why.
        reason: Text,
        /// What.
        changes: Vec<Change>,
        .. /// The feedback that it answers.
        feedback: Vec<Name>,
    }

    Change {
        /// The record's field.
        field: String,
        /// Its old value, or null.
        from: Value,
        /// Its new value, or null.
        to: Value,
    }

    Alignment {
        /// The part of the check.
        part: String,
        /// How it came out.
        outcome: Judged,
        /// Why.
        reason: String,
    }

    Warning {
        /// Always the same.
        #[schemars(extend("const" = "AIIP_DRIFT_WARNING"))]
        code: String,
        /// The way in which the work has parted from its goal.
        signal: Signal,
        /// The record at fault.
        id: Name,
        /// What was seen.
        message: String,
        .. /// Whether it was acknowledged, or put to a human.
        answered: bool,
    }
}
