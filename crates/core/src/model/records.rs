//! Every kind of record. The doc comments are also the reference that users and agents read.

use serde::{Deserialize, Serialize};
use strum::VariantNames;

use super::Form::{
    Choice, Command, Condition, Data, Flag, Link, Links, Paths, Pins, Seconds, Sources, Text,
    Texts, Values,
};
use super::Role::{After, Parent, Premise, Related, Supersedes, Uses};
use super::field::{Part, is_default, records};
use super::{
    Check, CodeState, Field, Fields, Form, Id, Mode, Origin, Outcome, Pin, Priority, Risk, Role,
    Stance, Status,
};

const INTENT: &[Kind] = &[Kind::Intent];
const CLAIM: &[Kind] = &[Kind::Claim];
const WORK: &[Kind] = &[Kind::Job, Kind::Intent];
const ANY: &[Kind] = &[];

records! {
    /// A goal: why work is done. It is achieved once it has criteria and each is validated.
    Intent "intent" 'i' {
        /// The goal, in a line.
        title: String = Required Text;
        /// More about it.
        detail: Option<String> = Optional Text;
        /// The intent that it serves.
        parent: Option<Id> = Optional Link(Parent, INTENT);
        /// By default, its parent's.
        priority: Option<Priority> = Optional Choice(Priority::VARIANTS);
        /// How much harm pursuing it could do.
        risk: Option<Risk> = Optional Choice(Risk::VARIANTS);
        /// Jobs to finish and intents to close before its jobs are ready.
        after: Vec<Id> = Optional Links(After, WORK);
        /// Records worth reading with it.
        related: Vec<Id> = Optional Links(Related, ANY);
        /// What has been said of it: `done` is closed, and `dropped` abandoned.
        status: Status = Kept Choice(Status::VARIANTS);
        /// What was said when its status last changed.
        outcome: Option<String> = Kept Text;
        /// The criteria that were met when it was closed.
        met: Vec<Id> = Kept Links(Related, CLAIM);
    }

    /// A piece of work for an intent. Finishing it proves nothing about the intent.
    Job "job" 'j' {
        /// The work, in a line.
        title: String = Required Text;
        /// More about it.
        detail: Option<String> = Optional Text;
        /// The intent that it serves.
        intent: Id = Required Link(Parent, INTENT);
        /// By default, its intent's.
        priority: Option<Priority> = Optional Choice(Priority::VARIANTS);
        /// Jobs to finish and intents to close before it is ready.
        after: Vec<Id> = Optional Links(After, WORK);
        /// A shell command, run at the workspace's root, that must pass before the job is done.
        check: Option<String> = Optional Command;
        /// CEL that must also hold over the JSON that the check prints.
        condition: Option<String> = Optional Condition;
        /// Files and folders that the check reads. By default, all that git does not ignore.
        inputs: Vec<String> = Optional Paths;
        /// The check's time limit. By default, 10m.
        timeout: Option<u64> = Optional Seconds;
        /// Records worth reading with it.
        related: Vec<Id> = Optional Links(Related, ANY);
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
        intent: Option<Id> = Optional Link(Parent, INTENT);
        /// Whether it is a success criterion of that intent.
        criterion: bool = Optional Flag;
        /// Where it is meant to hold.
        scope: Option<String> = Optional Text;
        /// What it does not say, and where it is known to fail.
        limits: Vec<String> = Optional Texts;
        /// Claims that it falls with.
        depends_on: Vec<Id> = Optional Links(Premise, CLAIM);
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
    }

    /// Something that speaks for or against a claim.
    Evidence "evidence" 'e' {
        /// The claim.
        claim: Id = Fixed Link(Parent, CLAIM);
        /// Which way it speaks.
        stance: Option<Stance> = Fixed Choice(Stance::VARIANTS);
        /// What was found.
        text: String = Required Text;
        /// Files and folders that it rests on. If one changes, the claim turns suspect.
        files: Vec<Pin> = Optional Pins;
        /// Files or URLs that it mentions. They may change freely.
        cites: Vec<String> = Optional Sources;
        /// Runs that it comes from. It rests on their files too.
        runs: Vec<Id> = Once Links(Uses, &[Kind::Run]);
    }

    /// A command that `warrant exec` ran for a claim. A run is neither evidence nor a check.
    Run "run" 'r' {
        /// The claim.
        claim: Id = Kept Link(Parent, CLAIM);
        /// The command line, without absolute paths, addresses or known secrets.
        command: String = Kept Command;
        /// Where it ran, if not at the root.
        folder: Option<String> = Kept Text;
        /// Whether it exited 0, exited otherwise, or says nothing.
        outcome: Option<Outcome> = Kept Choice(Outcome::VARIANTS);
        /// How it ended, if not well.
        ending: Option<String> = Kept Text;
        /// The files that it read.
        inputs: Vec<Pin> = Kept Pins;
        /// The files that it made.
        outputs: Vec<Pin> = Kept Pins;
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
        subject: Id = Fixed Link(Parent, &[Kind::Claim, Kind::Job]);
        /// How it ended. `void` is for a check that could not run, and counts neither way.
        outcome: Option<Outcome> = Fixed Choice(Outcome::VARIANTS);
        /// What was checked, and what came out.
        text: String = Required Text;
        /// Files and folders that it rests on, besides the subject's inputs.
        files: Vec<Pin> = Optional Pins;
        /// Whether Warrant ran the check itself.
        ran: bool = Kept Flag;
        /// The digest of the subject's check at the time.
        check: Option<String> = Kept Data;
        /// The values that the check's condition used.
        values: Fields = Kept Values;
        /// Results on the same inputs that disagreed, and that this rerun settles.
        supersedes: Vec<Id> = Kept Links(Supersedes, &[Kind::CheckResult]);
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
        about: Option<Id> = Optional Link(Parent, &[Kind::Intent, Kind::Job, Kind::Claim]);
        /// Whether it tells of an attempt that failed, which briefs keep showing.
        failure: bool = Optional Flag;
        /// Files or URLs that it mentions.
        cites: Vec<String> = Optional Sources;
    }

    /// Where the work was left, for whoever resumes it. Later results overtake it.
    Handoff "handoff" 'h' {
        /// What was under way, and what to do next.
        text: String = Required Text;
        /// The line of work that it is about.
        intent: Option<Id> = Optional Link(Parent, INTENT);
    }

    /// The mark that `warrant forget` leaves.
    Tombstone "tombstone" 't' {
        /// Why something was forgotten.
        why: String = Kept Text;
        /// The records that lost text.
        records: Vec<Id> = Kept Links(Related, ANY);
        /// The transactions that were rewritten or given up.
        transactions: Vec<String> = Kept Data;
    }
}

impl Kind {
    pub fn field(self, name: &str) -> Option<&'static Field> {
        self.fields().iter().find(|field| field.name == name)
    }

    /// Returns the field that says what a record of this kind is.
    pub fn title_field(self) -> &'static Field {
        let is_text = |field: &&Field| matches!(field.form, Text | Command);
        self.fields().iter().find(is_text).expect("each kind has a text")
    }

    pub fn is_work(self) -> bool {
        matches!(self, Self::Intent | Self::Job)
    }

    /// Returns whether it bears on the claim or job that it is filed under.
    pub fn is_finding(self) -> bool {
        matches!(self, Self::Evidence | Self::Run | Self::CheckResult)
    }

    /// Returns whether a record of this kind can have one of another filed under it.
    pub(crate) fn can_hold(self, other: Self) -> bool {
        match self {
            Self::Intent => true,
            Self::Job | Self::Claim => !other.is_work() && other != Self::Claim,
            _ => false,
        }
    }

    /// Returns whether users write records of this kind, as opposed to Warrant alone.
    pub fn is_writable(self) -> bool {
        self.fields().iter().any(|field| field.mode != Mode::Kept)
    }
}

impl Record {
    pub fn title(&self) -> &str {
        match self {
            Self::Intent(Intent { title: text, .. })
            | Self::Job(Job { title: text, .. })
            | Self::Claim(Claim { text, .. })
            | Self::Evidence(Evidence { text, .. })
            | Self::Run(Run { command: text, .. })
            | Self::CheckResult(CheckResult { text, .. })
            | Self::Note(Note { text, .. })
            | Self::Handoff(Handoff { text, .. })
            | Self::Tombstone(Tombstone { why: text, .. }) => text,
        }
    }

    pub fn check(&self) -> Option<Check<'_>> {
        match self {
            Self::Job(Job { check, condition, inputs, timeout, .. })
            | Self::Claim(Claim { check, condition, inputs, timeout, .. }) => Some(Check {
                command: check.as_deref()?,
                condition: condition.as_deref(),
                inputs,
                timeout: *timeout,
            }),
            _ => None,
        }
    }

    /// Returns the fields as a transaction holds them.
    pub fn to_fields(&self) -> Fields {
        match serde_json::to_value(self) {
            Ok(serde_json::Value::Object(fields)) => fields,
            _ => unreachable!("a record is a JSON object"),
        }
    }
}
