//! What humans have decided of a record, and whether a signature counts.

use super::Telling;
use crate::Result;
use crate::graph::{Flag, Mark, Slot};
use crate::model::{Kind, Record, Role, Standing};
use crate::ops::gate::gate_line;

impl Telling<'_, '_> {
    /// Points to the decisions on this record, and says so if it waits for one.
    pub(super) fn decisions(&mut self) -> Result<()> {
        if self.node.is_marked(Mark::Awaits) {
            self.say(gate_line(&self.view.name(&self.found.id)?));
        }
        let is_intent = self.node.kind() == Kind::Intent;
        let own =
            move |slot: Slot| slot.holds(Kind::Decision) && slot.has(Flag::Leading) == is_intent;
        self.filed("", |slot| own(slot) && slot.standing() == Standing::Rejected)?;
        self.filed("", |slot| own(slot) && slot.standing() == Standing::Approved)?;
        self.filed("", |slot| {
            own(slot) && !matches!(slot.standing(), Standing::Approved | Standing::Rejected)
        })
    }

    /// Explains a request or a memory.
    pub(super) fn asked(&mut self) -> Result<()> {
        let stands = |claim: &crate::graph::Node| {
            claim.standing().reaches(Standing::Supported) && !claim.is_marked(Mark::Rejected)
        };
        self.linked("rests on", Role::Premise, |claim| !claim.is_some_and(stands))?;
        self.decisions()?;
        self.linked("rests on", Role::Premise, |claim| claim.is_some_and(stands))?;
        if self.node.standing() == Standing::Noted {
            self.say("another tool held it for decided; with no signature, that is history and no authority");
        }
        if let Record::Request(request) = &self.found.record {
            request
                .proposal
                .iter()
                .for_each(|answer| self.say(format!("proposed, and not signed: {answer}")));
        }
        Ok(())
    }

    /// Explains a decision, a key or a revocation.
    pub(super) fn signature(&mut self) {
        match self.node.standing() {
            Standing::Void if self.node.kind().is_signed() => self.say(
                "it counts for nothing: its signer is not enrolled under this root, or was revoked",
            ),
            Standing::Lapsed => self.say("what it signed has been revised or retracted since"),
            _ => {}
        }
    }
}
