//! What links between intents do, what grounds feedback, and what a policy record has changed.

use super::Telling;
use crate::Result;
use crate::graph::{Node, Slot};
use crate::model::{Role, Standing};

impl Telling<'_, '_> {
    pub(super) fn link(&mut self) -> Result<()> {
        if self.node.facts.retracted {
            self.say("it was retracted, and acts until a human approves that too");
        }
        self.decisions()?;
        match self.node.standing() {
            Standing::Holds => self.linked("waits for", Role::After, |_| true)?,
            Standing::Conflicts => {
                let id = &self.found.id;
                self.say(format!("both are pursued; pause, abandon or supersede one, or `warrant retract {id} --why TEXT`"));
            }
            Standing::Pending => {
                self.say("it would retire an intent that a human has decided on, or must");
            }
            Standing::Resolved => {
                self.say("it no longer acts, as an intent of it has ended or is paused");
            }
            Standing::Noted => self.say("it has no effect on work"),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn feedback(&mut self) -> Result<()> {
        let answers =
            self.view.graph.in_slot(self.found.id.as_str(), Slot::link(Role::Resolves))?;
        for intent in &answers {
            self.say(format!("a revision of {} answers it", self.view.name(intent)?));
        }
        let grounds = |cited: Option<&Node>| cited.map_or(Some(false), Node::grounds);
        self.linked("is undone by", Role::Grounds, |cited| grounds(cited) == Some(false))?;
        self.linked("rests on", Role::Grounds, |cited| grounds(cited) == Some(true))?;
        if self.reasons.is_empty() {
            self.say("it cites no record that stands, so it is self-reflection");
        }
        self.linked("mentions", Role::Grounds, |cited| grounds(cited).is_none())
    }

    pub(super) fn policy(&mut self) -> Result<()> {
        self.decisions()?;
        self.say(match self.node.standing() {
            Standing::Pending => "what it loosens waits for a human; the rest of it holds",
            Standing::Rejected => "none of it holds",
            _ => "it holds, where no later one says otherwise",
        });
        Ok(())
    }
}
