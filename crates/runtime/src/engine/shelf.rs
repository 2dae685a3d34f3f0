//! One memory's items in its store, encrypted there if the run asks for that.

use std::rc::Rc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use warrant_aaif::model::Scope;
use warrant_memory::{Address, Item, Query, Store};

use crate::compliance::Cipher;
use crate::memory::{Memory, lasts, trouble};
use crate::state::Carried;
use crate::text::digest;
use crate::{Crew, Journal, Result, Runtime};

/// How many of a shelf's latest items move with a run, or are searched by word if they are encrypted.
pub(super) const LATEST: usize = 1000;
pub(super) const KEPT: &str = ":kept";
const SEALED: &str = "warrant-sealed:";

#[derive(Clone)]
pub(super) struct Shelf {
    pub memory: Rc<Memory>,
    pub name: String,
    pub store: Rc<Store>,
    /// Whether it outlives the run.
    pub is_lasting: bool,
    cipher: Cipher,
    encrypts: bool,
}

/// One write to a shelf.
#[derive(Serialize, Deserialize)]
pub(super) struct Kept {
    pub shelf: String,
    pub id: String,
    pub text: String,
    pub written: Timestamp,
    pub expires: Option<Timestamp>,
    pub vector: Option<Vec<f32>>,
    pub replaces: bool,
}

/// Returns the name of the shelf that a member's memory has, in the task at this path.
fn name_of(crew: &Crew, member: usize, memory: &Memory, run: &str, path: &str) -> String {
    let (agent, user) = (&crew.agents[member], crew.options.user.as_deref().unwrap_or_default());
    digest(&match memory.scope {
        Scope::Task => ["task", run, path, &memory.key],
        Scope::Session => ["session", run, &agent.name, &memory.key],
        scope if crew.options.is_trial => [
            if scope == Scope::User { "trial user" } else { "trial" },
            run,
            &agent.name,
            &memory.key,
        ],
        Scope::LongTerm => ["long_term", &agent.identity, "", &memory.key],
        Scope::User => ["user", &agent.identity, user, &memory.key],
    })
}

impl Journal {
    /// Returns what earlier processes wrote to a shelf that lasts only for the run.
    pub(super) fn kept(&self, shelf: &str) -> impl Iterator<Item = Kept> {
        let own = self
            .outcomes()
            .filter(move |(key, value)| key.ends_with(KEPT) && value["shelf"] == shelf);
        own.filter_map(|(_, value)| Kept::deserialize(value).ok())
    }
}

impl Shelf {
    pub async fn open(
        runtime: &Runtime,
        crew: &Crew,
        member: usize,
        memory: &Rc<Memory>,
        run: &str,
        path: &str,
    ) -> Result<Self> {
        Ok(Self {
            name: name_of(crew, member, memory, run, path),
            store: runtime.store(memory.backend).await?,
            is_lasting: lasts(memory.scope) && !crew.options.is_trial,
            memory: memory.clone(),
            cipher: runtime.runs.cipher.clone(),
            encrypts: crew.care.encrypts,
        })
    }

    pub async fn latest(&self, most: usize) -> Result<Vec<Item>> {
        self.find(Query::Recency, most).await
    }

    async fn find(&self, query: Query<'_>, most: usize) -> Result<Vec<Item>> {
        let mut items =
            self.store.search(&self.name, query, most, Timestamp::now()).await.map_err(trouble)?;
        for item in &mut items {
            // Where nothing is encrypted, a model could have written that start.
            match item.text.strip_prefix(SEALED).map(|sealed| self.cipher.open(sealed)) {
                Some(Ok(text)) => item.text = text,
                Some(Err(error)) if self.encrypts => return Err(error),
                _ => {}
            }
        }
        Ok(items)
    }

    pub async fn search(&self, query: Query<'_>) -> Result<Vec<Item>> {
        if !self.encrypts || matches!(query, Query::Recency | Query::Similarity(_)) {
            return self.find(query, self.memory.top_k).await;
        }
        // The store cannot read the words, so a copy in this process is searched.
        let copy = Store::open(Address::InMemory).await.map_err(trouble)?;
        for item in self.latest(LATEST).await? {
            copy.put(&self.name, &item).await.map_err(trouble)?;
        }
        copy.search(&self.name, query, self.memory.top_k, Timestamp::now()).await.map_err(trouble)
    }

    pub async fn keep(
        &self,
        Kept { id, text, written, expires, vector, replaces, .. }: Kept,
    ) -> Result<()> {
        let text =
            if self.encrypts { format!("{SEALED}{}", self.cipher.seal(&text)?) } else { text };
        let item = Item { id, text, written, expires, vector };
        self.store.put(&self.name, &item).await.map_err(trouble)?;
        // The new item goes in first, so that a crash loses nothing. Only older ones go, so that two
        // writers cannot remove each other's.
        let mut has_more = replaces;
        while has_more {
            let mut old = self.latest(500).await?;
            old.retain(|other| (other.written, &other.id) < (item.written, &item.id));
            for other in &old {
                self.store.remove(&self.name, &other.id).await.map_err(trouble)?;
            }
            has_more = !old.is_empty();
        }
        Ok(())
    }
}

impl Runtime {
    /// Returns what a stopped run's agents remember for good, and what its first agent does for the run.
    pub(crate) async fn memories(&self, journal: &Journal, crew: &Crew) -> Result<Vec<Carried>> {
        let mut all = Vec::new();
        for (member, agent) in crew.agents.iter().enumerate() {
            for memory in &agent.memories {
                let mut items = Vec::new();
                if lasts(memory.scope) {
                    items = Shelf::open(self, crew, member, memory, journal.id(), "")
                        .await?
                        .latest(LATEST)
                        .await?;
                } else if member == 0 {
                    for Kept { id, text, written, expires, replaces, .. } in
                        journal.kept(&name_of(crew, 0, memory, journal.id(), ""))
                    {
                        items.retain(|other| !replaces && other.id != id);
                        items.push(Item { id, text, written, expires, vector: None });
                    }
                }
                all.extend(items.into_iter().map(|Item { id, text, written, expires, .. }| {
                    Carried {
                        member,
                        scope: memory.scope,
                        key: memory.key.clone(),
                        id,
                        text,
                        written,
                        expires,
                    }
                }));
            }
        }
        // What came with the run and is on no shelf here yet goes on with it.
        let prior = &journal.opening.prior;
        all.extend(
            prior
                .memories
                .iter()
                .filter(|item| journal.outcome(&item.shelved(prior)).is_none())
                .cloned(),
        );
        all.retain(|item| item.expires.is_none_or(|end| end > Timestamp::now()));
        Ok(all)
    }
}

impl Carried {
    /// Returns the key of the step that puts it, and the others of its memory, on their shelf.
    pub(super) fn shelved(&self, prior: &crate::state::Prior) -> String {
        format!(
            "carried:{}",
            digest(&[&prior.state, &self.member.to_string(), &self.scope.to_string(), &self.key])
        )
    }
}
