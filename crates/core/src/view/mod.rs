//! The ledger as one operation sees it: finding its records.

use std::cell::{Cell, OnceCell, RefCell};
use std::path::Path;

use rusqlite::Connection;
use warrant_ledger::{Error as LedgerError, Version};
use warrant_store::Store;

use crate::files::Survey;
use crate::graph::{Graph, Node, Slot, name_key, read_record};
use crate::lease::Leases;
use crate::model::{Id, Kind, Record, Role, Standing};
use crate::{Caller, Error, Result, text};

mod rank;
mod refresh;
mod summary;

pub use rank::{Rank, Share};
pub use summary::Summary;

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
    /// Whether it has looked at every pinned path.
    has_seen_all: Cell<bool>,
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
            has_seen_all: Cell::new(false),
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
