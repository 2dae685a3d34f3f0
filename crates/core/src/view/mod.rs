//! The ledger as one operation sees it: finding records, and summing them up.

use std::cell::{OnceCell, RefCell};
use std::path::Path;

use rusqlite::Connection;
use schemars::JsonSchema;
use serde::Serialize;
use warrant_ledger::{Error as LedgerError, Version};
use warrant_store::Store;

use crate::files::Survey;
use crate::graph::{Flag, Graph, Mark, Node, Slot, name_key, read_record};
use crate::lease::{Lease, Leases};
use crate::model::{Claim, Fields, Id, Kind, Priority, Record, Role, Standing, Verdict};
use crate::{Caller, Error, Result, text};

mod refresh;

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
    pub rank: Option<Box<crate::ops::Rank>>,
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

/// A record with its node and the version that views show.
pub(crate) struct Found {
    pub id: Id,
    pub node: Node,
    pub version: Version,
    pub record: Record,
}

pub(crate) struct View<'a, 'w> {
    pub graph: Graph<'a>,
    pub root: &'w Path,
    pub store: Option<&'w Store>,
    /// Says how old it is, if the database is away.
    pub stale: Option<String>,
    pub caller: &'w Caller,
    pub survey: &'a RefCell<Survey<'w>>,
    locked: bool,
    leases: OnceCell<Leases>,
}

impl<'a, 'w> View<'a, 'w> {
    pub fn new(
        db: &'a Connection,
        (root, store, stale): (&'w Path, Option<&'w Store>, Option<String>),
        caller: &'w Caller,
        survey: &'a RefCell<Survey<'w>>,
        locked: bool,
    ) -> Self {
        Self {
            graph: Graph(db),
            root,
            store,
            stale,
            caller,
            survey,
            locked,
            leases: OnceCell::new(),
        }
    }

    /// Returns the index for changing, or has the operation run again under the lock.
    pub fn writable(&self) -> Result<&Connection> {
        if self.locked { Ok(self.graph.0) } else { Err(Error::NeedsLock) }
    }

    /// Returns the record that an id, an imported id or a unique prefix names.
    pub fn resolve(&self, name: &str) -> Result<Id> {
        let name = name.trim();
        let mut found = self.exactly(name)?;
        if found.is_empty() && !name.is_empty() {
            found = self.graph.with_prefix(name, 5)?;
        }
        let name = text::line(name, 80);
        match &found[..] {
            [one] => Ok(one.clone()),
            [] => Err(Error::refused(
                format!("no record has the id `{name}`"),
                "find its id with `warrant search WORDS` or `warrant list KIND`",
            )),
            many => {
                let many: Vec<_> = many.iter().map(Id::as_str).collect();
                let hint = format!("give more of the id, such as {}", many.join(", "));
                Err(Error::refused(format!("`{name}` names several records"), hint))
            }
        }
    }

    /// Returns the record with this id, or else those that had it in another tool.
    pub fn exactly(&self, name: &str) -> Result<Vec<Id>> {
        let id = Id(name.into());
        Ok(match self.graph.node(&id)? {
            Some(_) => vec![id],
            None => self.graph.in_slot(&name_key(name), Slot::NAME)?,
        })
    }

    /// Like [`resolve`](Self::resolve), for a record of one of some kinds, or any if none.
    pub fn resolve_as(&self, name: &str, kinds: &[Kind]) -> Result<Id> {
        // Another tool may have given one id to records of different kinds.
        let mut fitting = self.exactly(name.trim())?;
        fitting.retain(|id| self.node(id).is_ok_and(|node| kinds.contains(&node.kind())));
        let id = if let [only] = &fitting[..] { only.clone() } else { self.resolve(name)? };
        expect_kind(name, self.node(&id)?.kind(), kinds)?;
        Ok(id)
    }

    /// Returns a node that the index has listed.
    pub fn node(&self, id: &Id) -> Result<Node> {
        let lost = || LedgerError::Garbled(format!("it lists {id} and lacks it")).into();
        self.graph.node(id)?.ok_or_else(lost)
    }

    pub fn get(&self, id: &Id) -> Result<Found> {
        let node = self.node(id)?;
        let version = self.graph.history().at(node.facts.head())?;
        let garbled = |_| LedgerError::Garbled(format!("its copy of {id} does not parse"));
        let record = read_record(&version).map_err(garbled)?;
        Ok(Found { id: id.clone(), node, version, record })
    }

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

    /// Returns what a session is about: its claim, or else its topic. Any other record is itself.
    pub fn focus_of(&self, id: &Id) -> Result<Id> {
        let Record::Session(session) = self.get(id)?.record else { return Ok(id.clone()) };
        let is_here = |id: &Id| self.graph.node(id).is_ok_and(|node| node.is_some());
        Ok(session.claim.into_iter().chain([session.intent]).find(is_here).unwrap_or(id.clone()))
    }

    /// Returns the intents above a record, nearest first. An intent is the first of its own.
    pub fn above(&self, id: &Id) -> Result<Vec<(Id, Node)>> {
        let mut all = Vec::new();
        let mut next = self.graph.node(id)?.and_then(|node| match node.kind() {
            Kind::Intent => Some(id.clone()),
            _ => node.verdict.home,
        });
        while let Some(id) = next.take() {
            let node = self.node(&id)?;
            next = node.verdict.home.clone().filter(|_| !node.is_on_cycle(Role::Parent));
            all.push((id, node));
        }
        Ok(all)
    }

    /// Has the index trust the root key that the caller does.
    pub fn agree_on_root(&self) -> Result<()> {
        if self.graph.pinned_root()? != self.caller.root {
            crate::graph::pin_root(self.writable()?, self.caller.root.as_deref())?;
        }
        Ok(())
    }

    /// Returns a record's standing, with leases taken into account.
    pub fn standing(&self, id: &Id, node: &Node) -> Standing {
        match node.standing() {
            Standing::Ready if self.leases().running(id).is_some() => Standing::Taken,
            standing => standing,
        }
    }

    /// Returns the name to show for a record, which may be absent.
    pub fn name(&self, id: &Id) -> Result<String> {
        let is_imported = id.as_str().starts_with("x-")
            && self.graph.node(id)?.is_some_and(|node| node.kind() != Kind::Link);
        Ok(if is_imported { self.summary(id)?.name().to_owned() } else { id.to_string() })
    }

    /// Refuses if leases were wanted and not to be had, unless it says that it is stale anyway.
    pub fn expect_leases(&self) -> Result<()> {
        let trouble = self.leases.get().and_then(|leases| leases.trouble.clone());
        trouble.filter(|_| self.stale.is_none()).map_or(Ok(()), |trouble| Err(trouble.into()))
    }

    pub fn leases(&self) -> &Leases {
        self.leases.get_or_init(|| Leases::read(self.root, self.store, self.caller))
    }
}

pub(crate) fn expect_kind(name: &str, kind: Kind, kinds: &[Kind]) -> Result<()> {
    if kinds.is_empty() || kinds.contains(&kind) {
        return Ok(());
    }
    let wanted: Vec<&str> = kinds.iter().map(Into::into).collect();
    let message = format!("`{name}` is of kind {kind}, not {}", wanted.join(" or "));
    Err(Error::refused(message, format!("find one with `warrant list {}`", wanted[0])))
}
