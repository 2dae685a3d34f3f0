//! One record in the index: what it says, and what follows from that.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::Facts;
use crate::model::{Id, Kind, Priority, Role, Standing};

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
    /// A suspect intent whose work is not finished.
    Unfinished = 256,
    /// A decision by a key with no passphrase, or a record that only such decisions approve.
    Unprotected = 512,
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
        self.facts.status.has_ended() || self.verdict.gate == Gate::Abandoned
    }

    /// Returns whether work under this intent may go on.
    pub fn lets_work(&self) -> bool {
        self.verdict.gate == Gate::Open
    }

    /// Returns its place in lists: pending work by priority and then age, all else newest first.
    pub fn rank(&self) -> i64 {
        if self.kind().is_work() && self.standing().is_pending() {
            ((self.verdict.priority as i64) << 59) + self.facts.created.max(0)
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
                    (a.gate, &a.home) == (b.gate, &b.home)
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
                Role::Signs => self.facts == other.facts,
                Role::Supersedes | Role::Resolves | Role::Related => true,
            }
    }
}
