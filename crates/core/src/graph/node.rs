//! One record in the index: what it says, and what follows from that.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::{Aim, Facts, Signing};
use crate::model::{ActionStatus, GoalType, Id, Kind, Priority, Role, Standing};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Node {
    pub facts: Rc<Facts>,
    /// One bit for each [`Role`] in which it lies on a cycle. Only a merge can make one.
    pub cycles: u8,
    pub verdict: Verdict,
}

/// What the rules make of a record.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Verdict {
    pub standing: Standing,
    pub cause: Cause,
    pub flags: u16,
    pub marks: u16,
    pub gate: Gate,
    pub priority: Priority,
    /// The nearest intent above it.
    pub home: Option<Id>,
    /// For a job or an intent.
    pub aim: Option<Aim>,
    /// When it, or an intent above it, was first abandoned or superseded. If never, 0.
    pub ended: i64,
}

/// Which rule decided a standing, where the standing alone does not tell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Cause {
    #[default]
    Plain,
    Withdrawn,
    Failed,
    Contradicted,
    Flaky,
    FailedElsewhere,
    Circular,
    Premise,
    /// Its check passed, on inputs that have changed since.
    Inputs,
    /// A file under its evidence or runs has changed.
    Basis,
    /// A run under its evidence was retracted.
    LostRun,
    /// The finding belongs to a check, or to inputs, that have been revised since.
    OldCheck,
}

/// Whether work under an intent may go on. The most restrictive one above it holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Gate {
    #[default]
    Open,
    Waiting,
    Paused,
    Approval,
    Abandoned,
    Superseded,
}

impl Gate {
    pub fn is_dead(self) -> bool {
        self >= Self::Abandoned
    }
}

/// A detail of standing that lists and tallies tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flag {
    /// A claim that is a criterion, an intent with no parent, or a decision on an intent.
    Leading = 1,
    /// It needs no more attention: it was withdrawn, or its intent is closed or abandoned.
    Retired = 2,
    /// A claim or result whose check once passed, and that at most edits have touched since.
    HeldUp = 4,
    /// It rests on a file that is not on this machine.
    Unseen = 8,
    /// It, or something that it depends on, has been refuted, contested or retracted.
    Undermined = 16,
    /// A claim that is suspect through a premise.
    Inherited = 32,
    /// A claim that has a check, and no one answer from it on the present inputs. Or an intent
    /// that is ready to be closed.
    Due = 64,
    /// Its standing depends on some file, directly or through other records.
    Pinned = 128,
    /// A suspect or failed intent whose work is not finished.
    Unfinished = 256,
    /// A decision by a key with no passphrase, or a record that only such decisions approve.
    Unprotected = 512,
    /// An agent's intent that no human has signed, nor one above it; or a job of such an intent.
    Unconfirmed = 1024,
    /// A result that passed after a failure, with nothing but tests changed.
    Eased = 2048,
    /// A result that failed, whatever has become of it.
    Against = 4096,
    /// An intent that a human has decided on or must, or that has such a one below it.
    Guarded = 8192,
}

/// Something about a record that `check`, `drift` or a brief points out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray)]
pub(crate) enum Mark {
    Conflict = 1,
    /// It revises or refers to something that is not here.
    Absent = 2,
    Cycle = 4,
    Late = 8,
    /// All of an intent's work is finished, and its criteria are not met.
    Unmet = 16,
    /// It waits for a human's decision.
    Awaits = 32,
    /// A human has rejected it, and not approved it since.
    Rejected = 64,
    /// An intent whose work no human has let start, even if it was abandoned since.
    Gated = 128,
    /// Unfinished work, or a criterion, that was made for an earlier text of its intent.
    OldText = 256,
    /// Work that was done after its intent had been abandoned or superseded.
    Orphan = 512,
    /// A job that changed files outside its scope.
    Strayed = 1024,
    /// A claim or job whose check may have been weakened.
    Amended = 2048,
    /// An active intent that is declared to matter.
    Important = 4096,
    /// An intent that was revised or given up after a human signed it.
    Unsigned = 8192,
}

impl Verdict {
    pub fn flag(&mut self, flag: Flag, on: bool) {
        self.flags |= flag as u16 * u16::from(on);
    }

    pub fn mark(&mut self, mark: Mark, on: bool) {
        self.marks |= mark as u16 * u16::from(on);
    }
}

impl Node {
    /// The bits of the rank of pending work that tell its age. Its score is above them.
    pub const AGE_BITS: u32 = 52;

    pub fn kind(&self) -> Kind {
        self.facts.kind
    }

    pub fn standing(&self) -> Standing {
        self.verdict.standing
    }

    pub fn has(&self, flag: Flag) -> bool {
        self.verdict.flags & flag as u16 != 0
    }

    pub fn is_marked(&self, mark: Mark) -> bool {
        self.verdict.marks & mark as u16 != 0
    }

    pub fn is_on_cycle(&self, role: Role) -> bool {
        self.cycles & 1 << role as u8 != 0
    }

    /// Returns whether work that waits for this job or intent may start. That depends on no
    /// file, so an edit never stops work.
    pub fn is_finished(&self) -> bool {
        self.facts.status.has_ended() || self.verdict.gate.is_dead()
    }

    pub fn aim(&self) -> Aim {
        self.verdict.aim.unwrap_or_default()
    }

    pub fn goal_type(&self) -> GoalType {
        self.facts.goal.as_ref().map(|goal| goal.kind).unwrap_or_default()
    }

    /// Returns an intent's standing in schema.org's words. Finished work alone completes nothing.
    pub fn action_status(&self) -> Option<ActionStatus> {
        let is_short = self.standing() == Standing::Done && self.is_marked(Mark::Unmet);
        let standing = if is_short { Standing::Active } else { self.standing() };
        (self.kind() == Kind::Intent).then(|| ActionStatus::of(standing, self.goal_type()))
    }

    /// Returns whether it was made for the text that an intent has now.
    pub fn is_for_text_of(&self, intent: &Self) -> bool {
        // A human who signs an intent has seen its criteria beside that text.
        let is_seen = self.facts.criterion && intent.aim().signing == Signing::Signed;
        let goal = intent.facts.goal.as_ref().filter(|_| !is_seen);
        goal.is_none_or(|goal| self.facts.made_for.unwrap_or(goal.first_wording) == goal.wording)
    }

    /// Returns whether feedback that cites it is grounded by it, or undone. Orientation is neither.
    pub fn grounds(&self) -> Option<bool> {
        use Standing::{
            Approved, Contradicts, Done, Failed, Outdated, Passed, Promoted, Rejected, Reported,
            Succeeded, Supported, Supports,
        };
        let standing = self.standing();
        match self.kind() {
            Kind::Claim => Some(standing.reaches(Supported) && !self.is_marked(Mark::Rejected)),
            Kind::Job => Some(standing == Done),
            // A failure that Warrant saw was a fact, whatever has been edited since.
            Kind::CheckResult if standing == Outdated => Some(self.facts.bearing == Some(false)),
            Kind::Evidence | Kind::Run | Kind::CheckResult => Some(matches!(
                standing,
                Supports | Contradicts | Succeeded | Passed | Failed | Reported
            )),
            Kind::Decision | Kind::Request => Some(matches!(standing, Approved | Rejected)),
            Kind::Memory => Some(standing == Promoted),
            _ => None,
        }
    }

    /// Returns whether work under this intent may go on.
    pub fn lets_work(&self) -> bool {
        self.verdict.gate == Gate::Open
    }

    /// Returns its place in lists: pending work by score and then age, all else newest first.
    pub fn rank(&self) -> i64 {
        if self.kind().is_work() && self.standing().is_pending() {
            ((1000 - i64::from(self.aim().score)) << Self::AGE_BITS)
                + self.facts.created.clamp(0, (1 << Self::AGE_BITS) - 1)
        } else {
            -self.facts.time
        }
    }

    /// Returns whether records that link here in this role would be judged the same under both.
    pub fn looks_like(&self, other: &Self, role: Role) -> bool {
        let (a, b) = (&self.verdict, &other.verdict);
        self.kind() == other.kind()
            && match role {
                Role::Parent => {
                    let wording = |node: &Self| {
                        let goal = node.facts.goal.as_ref();
                        goal.map(|goal| (goal.wording, goal.first_wording, node.aim().signing))
                    };
                    (a.gate, &a.home, a.ended) == (b.gate, &b.home, b.ended)
                        && wording(self) == wording(other)
                        && self.has(Flag::Guarded) == other.has(Flag::Guarded)
                        && self.facts.checks == other.facts.checks
                        && self.facts.inputs == other.facts.inputs
                        && (self.kind() != Kind::Intent || self.facts.status == other.facts.status)
                }
                Role::After => self.is_finished() == other.is_finished(),
                Role::Premise => {
                    a.standing.has_fallen() == b.standing.has_fallen()
                        && self.is_marked(Mark::Rejected) == other.is_marked(Mark::Rejected)
                        && (a.standing == Standing::Open) == (b.standing == Standing::Open)
                        && [Flag::Undermined, Flag::Pinned]
                            .iter()
                            .all(|&f| self.has(f) == other.has(f))
                }
                Role::Uses => self.facts.retracted == other.facts.retracted,
                Role::Grounds => {
                    (self.grounds(), self.has(Flag::Pinned))
                        == (other.grounds(), other.has(Flag::Pinned))
                }
                Role::Signs => self.facts == other.facts,
                Role::Supersedes | Role::Resolves | Role::Related => true,
            }
    }
}
