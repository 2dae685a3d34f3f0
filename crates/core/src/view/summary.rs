//! A record in a line, as lists show it.

use schemars::JsonSchema;
use serde::Serialize;
use warrant_ledger::Version;

use super::{Found, Rank, View};
use crate::graph::{Flag, Mark, Node, read_record};
use crate::lease::Lease;
use crate::model::{Claim, Fields, Id, Kind, Priority, Record, Standing, Verdict};
use crate::{Result, text};

/// A record in a line.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Summary {
    pub id: Id,
    /// Its id in the tool that it was imported from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alias: Option<String>,
    pub kind: Kind,
    pub standing: Standing,
    pub title: String,
    /// The intent, claim or job that it is filed under.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<Priority>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holder: Option<String>,
    /// Why it was last corrected. Revisions that are progress are left to `show`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub corrected: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub conflict: bool,
    /// Whether it is, or owes its standing to, a key with no passphrase.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unprotected: bool,
    /// Whether a human has rejected it, where its standing does not say so.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub rejected: bool,
    /// Whether it is an agent's intent that no human has signed, nor one above it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unconfirmed: bool,
    /// Whether it is unfinished, and was made for an earlier text of its intent.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub old_text: bool,
    /// Its score and how that comes about, where that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rank: Option<Box<Rank>>,
}

impl Summary {
    /// Returns what a reader should know of it besides its standing.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        notes.extend(
            self.priority
                .filter(|&p| {
                    p != Priority::Medium
                        && (self.standing.is_pending()
                            || matches!(self.standing, Standing::Suspect | Standing::Failed))
                })
                .map(|p| format!("{p} priority")),
        );
        notes
            .extend(self.holder.iter().map(|holder| format!("held by {}", text::line(holder, 60))));
        notes
            .extend(self.corrected.iter().map(|why| format!("corrected: {}", text::line(why, 80))));
        notes.extend(self.unconfirmed.then(|| "an agent's, unconfirmed".to_owned()));
        notes.extend(self.old_text.then(|| "made for an earlier text".to_owned()));
        notes.extend(self.rejected.then(|| "rejected by a human".to_owned()));
        notes.extend(self.unprotected.then(|| "unprotected key".to_owned()));
        notes.extend(self.conflict.then(|| "revisions conflict".to_owned()));
        notes
    }

    /// Returns the name that its users know it by.
    pub fn name(&self) -> &str {
        let is_handy = |alias: &&str| {
            alias.len() <= 48
                && alias.starts_with(|c: char| c.is_ascii_alphanumeric())
                && alias.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b))
        };
        self.alias.as_deref().filter(is_handy).unwrap_or(self.id.as_str())
    }
}

impl View<'_, '_> {
    pub fn summary(&self, id: &Id) -> Result<Summary> {
        Ok(self.sum_up(&self.get(id)?))
    }

    pub fn summaries(&self, ids: &[Id]) -> Result<Vec<Summary>> {
        ids.iter().map(|id| self.summary(id)).collect()
    }

    pub fn sum_up(&self, Found { id, node, version, record }: &Found) -> Summary {
        let lease = node.standing().is_pending().then(|| self.leases().running(id)).flatten();
        Summary {
            id: id.clone(),
            alias: record.origin().and_then(|origin| origin.id.clone()),
            kind: node.kind(),
            standing: self.standing(id, node),
            title: self.title(node, record),
            parent: node.facts.parent().cloned(),
            priority: node.kind().is_work().then_some(node.verdict.priority),
            holder: lease.map(Lease::holder),
            corrected: node.kind().is_corrected().then(|| self.correction(version)).flatten(),
            conflict: node.is_marked(Mark::Conflict),
            unprotected: node.has(Flag::Unprotected),
            rejected: node.is_marked(Mark::Rejected) && node.standing() != Standing::Rejected,
            unconfirmed: node.kind() == Kind::Intent && node.has(Flag::Unconfirmed),
            old_text: node.is_marked(Mark::OldText),
            rank: None,
        }
    }

    /// Returns the reason of the last revision that did more than change a claim's label.
    fn correction(&self, version: &Version) -> Option<String> {
        let unlabelled = |version: &Version| match read_record(version) {
            Ok(Record::Claim(claim)) => Some(Claim {
                confidence: None,
                made_for: None,
                filed: Fields::new(),
                origin: None,
                ..claim
            }),
            _ => None,
        };
        version.why.as_ref()?;
        let (mut version, own) = (version.clone(), unlabelled(version));
        while let ([replaced], Some(_)) = (&version.revises[..], &own) {
            let earlier =
                self.graph.history().in_transaction(&version.record, replaced).ok().flatten();
            let Some(earlier) =
                earlier.filter(|earlier| earlier.time < version.time && unlabelled(earlier) == own)
            else {
                break;
            };
            version = earlier;
        }
        version.why
    }

    fn title(&self, node: &Node, record: &Record) -> String {
        if let Record::Link(link) = record {
            let name = |id: &Id| match self.get(id).map(|found| (found.record, self.name(id))) {
                Ok((Record::Intent(intent), Ok(name))) => {
                    format!("{name} ({})", text::line(&intent.title, 32))
                }
                _ => id.to_string(),
            };
            let relation = link.relation.map(<&str>::from).unwrap_or_default();
            let conflict = link.conflict.iter().map(|over| format!(" over {over}"));
            let strength = link.strength.iter().map(|strength| format!(" ({strength})"));
            let more =
                conflict.chain(strength).chain(link.text.iter().map(|text| format!(": {text}")));
            return format!(
                "{} {relation} {}{}",
                name(&link.from),
                name(&link.to),
                more.collect::<String>()
            );
        }
        if let Record::Memory(memory) = record
            && let Some(Ok(Found { record: Record::Claim(claim), .. })) =
                memory.claim.as_ref().map(|id| self.get(id))
        {
            return format!("{} (within: {})", claim.text, memory.scope);
        }
        let (Record::Decision(decision), Some(attested)) = (record, &node.facts.attested) else {
            return record.title().to_owned();
        };
        let counts = |key: &Found| key.node.standing() != Standing::Void;
        let keys = self.exactly(&attested.signer).unwrap_or_default();
        let key = keys.iter().filter_map(|id| self.get(id).ok()).find(counts);
        let verb = if decision.verdict == Some(Verdict::Approve) { "approved" } else { "rejected" };
        let said =
            decision.option.iter().chain(Some(&decision.text).filter(|text| !text.is_empty()));
        let by = format!(
            "{verb} by {}",
            key.as_ref().map_or(&*attested.signer, |key| key.record.title())
        );
        [by].into_iter().chain(said.cloned()).collect::<Vec<_>>().join(": ")
    }
}
