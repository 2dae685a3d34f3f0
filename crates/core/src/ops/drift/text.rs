//! Intents whose text has moved: from what work was made for, and from what a human signed.

use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashSet};

use super::{Patrol, Sign, Signal};
use crate::graph::{Flag, Mark, Signing, Slot};
use crate::model::{Id, Intent, Kind, Record, Standing};
use crate::ops::gate::{as_signed, lapsed_approval};
use crate::ops::log::differences;
use crate::{Result, text};

/// The share of their words, in percent, below which two texts are far apart.
const NEAR: usize = 50;

impl Patrol<'_, '_> {
    pub(super) fn revised_intents(&mut self) -> Result<()> {
        let mut signs: HashMap<Id, Sign> = HashMap::default();
        for found in self.marked(Mark::OldText)? {
            let Some(parent) = found.node.facts.parent() else { continue };
            let sign = match signs.entry(parent.clone()) {
                Entry::Occupied(known) => known.get().clone(),
                Entry::Vacant(new) => new.insert(self.reworded(parent)?).clone(),
            };
            self.raise(Signal::IntentRevised, &found, sign)?;
        }
        Ok(())
    }

    fn reworded(&self, intent: &Id) -> Result<Sign> {
        let message = format!(
            "it was made for an earlier text of {}, revised since{}",
            self.view.name(intent)?,
            self.last_rewording(intent)?
        );
        let state =
            self.view.node(intent)?.facts.goal.as_ref().map_or(0, |goal| goal.wording).to_string();
        Ok(Sign { evidence: vec![intent.clone()], state, ..Sign::new(message) })
    }

    /// Says what the last rewording of an intent changed, and why.
    fn last_rewording(&self, intent: &Id) -> Result<String> {
        for version in self.view.graph.history().of(intent.as_str())?.iter().rev() {
            let mut fields: Vec<_> =
                differences(self.view, version)?.into_iter().map(|one| one.field).collect();
            fields.retain(|field| {
                ["title", "detail", "constraints", "goal_type"].contains(&field.as_str())
            });
            if let (Some(why), false) = (&version.why, fields.is_empty()) {
                return Ok(format!(" in its {}: {}", fields.join(" and "), text::line(why, 120)));
            }
        }
        Ok(String::new())
    }

    pub(super) fn far_from_signed(&mut self) -> Result<()> {
        for found in self.marked(Mark::Unsigned)? {
            if found.node.aim().signing == Signing::Signed {
                let is_approval = |slot: Slot| {
                    slot.is(Kind::Decision, Standing::Approved) && slot.has(Flag::Leading)
                };
                let evidence = self.view.graph.filed(&found.id, is_approval)?;
                let message =
                    format!("a human signed it, and it has since been {}", found.node.standing());
                self.raise(Signal::FarFromSigned, &found, Sign { evidence, ..Sign::new(message) })?;
            } else if found.node.aim().signing != Signing::Lapsed {
                let message =
                    "it is part of what a human signed, and was abandoned with criteria unmet";
                self.raise(Signal::FarFromSigned, &found, Sign::new(message))?;
            } else if let Some(decision) = lapsed_approval(self.view, &found.id)?
                && let (Some(Record::Intent(signed)), Record::Intent(now)) =
                    (as_signed(self.view, &decision, &found.id)?, &found.record)
            {
                let [old, new] = [&signed, now].map(words);
                let shared = shared(&old.0, &new.0).min(shared(&old.1, &new.1));
                if shared < NEAR {
                    let message = format!(
                        "it shares {shared}% of its words with what a human last signed: {}",
                        text::line(&signed.title, 120)
                    );
                    let sign = Sign { evidence: vec![decision.id], ..Sign::new(message) };
                    self.raise(Signal::FarFromSigned, &found, sign)?;
                }
            }
        }
        Ok(())
    }
}

/// Returns the stems of an intent's title, and those of all of its text.
fn words(intent: &Intent) -> (HashSet<String>, HashSet<String>) {
    let all = [&intent.title].into_iter().chain(&intent.detail).chain(&intent.constraints);
    (
        warrant_words::of_query(&intent.title).into_iter().collect(),
        all.flat_map(|text| warrant_words::of_query(text)).collect(),
    )
}

/// Returns Dice's coefficient, in percent.
fn shared(a: &HashSet<String>, b: &HashSet<String>) -> usize {
    (200 * a.intersection(b).count()).checked_div(a.len() + b.len()).unwrap_or(100)
}
