//! A task's memory, and its tools for that.
//!
//! Task and session memory is cleared whenever its run stops, and is written again from the journal.

use std::rc::Rc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use warrant_aaif::model::{Retrieval, Scope};
use warrant_memory::{Item, Query, Store};

use super::call::{Asked, Outcome};
use super::{Flow, Stop, Task};
use crate::Spent;
use crate::memory::{Memory, after, trouble};
use crate::text::{clip, digest, plain, untrusted};
use crate::tools::{Own, Tool};

/// What a killed run leaves on a server expires after this.
const RUN_LIFETIME: Duration = Duration::from_hours(7 * 24);
/// How much of a text is embedded. Models take about 8,000 tokens.
const EMBEDDED_BYTES: usize = 16_000;
const KEPT: &str = ":kept";

#[derive(Clone)]
pub(super) struct Shelf {
    pub memory: Rc<Memory>,
    name: String,
    store: Rc<Store>,
}

/// One write to a shelf.
#[derive(Serialize, Deserialize)]
struct Kept {
    shelf: String,
    id: String,
    text: String,
    written: Timestamp,
    expires: Option<Timestamp>,
    vector: Option<Vec<f32>>,
    replaces: bool,
}

fn failed(error: warrant_memory::Error) -> Stop {
    Stop::because("memory")(trouble(error))
}

impl Shelf {
    fn is_lasting(&self) -> bool {
        matches!(self.memory.scope, Scope::User | Scope::LongTerm)
    }

    async fn latest(&self, most: usize) -> Flow<Vec<Item>> {
        self.store.search(&self.name, Query::Recency, most, Timestamp::now()).await.map_err(failed)
    }

    async fn keep(
        &self,
        Kept { id, text, written, expires, vector, replaces, .. }: Kept,
    ) -> Flow<()> {
        let item = Item { id, text, written, expires, vector };
        self.store.put(&self.name, &item).await.map_err(failed)?;
        // The new item goes in first, so that a crash loses nothing.
        while replaces && let old @ [_, _, ..] = &self.latest(500).await?[..] {
            for other in old.iter().filter(|other| other.id != item.id) {
                self.store.remove(&self.name, &other.id).await.map_err(failed)?;
            }
        }
        Ok(())
    }
}

impl Task<'_> {
    /// Opens its own memories, but for those that it was passed under the same key.
    pub async fn open_memories(&mut self) -> Flow<()> {
        let (run, passed) = (self.run, self.brief.shelves.len());
        for (index, memory) in self.agent.memories.iter().enumerate() {
            if self.brief.shelves[..passed].iter().any(|shelf| shelf.memory.key == memory.key) {
                continue;
            }
            let (agent, user) =
                (&*self.agent.identity, run.crew.options.user.as_deref().unwrap_or_default());
            let name = digest(&match memory.scope {
                Scope::LongTerm => ["long_term", agent, "", &memory.key],
                Scope::User => ["user", agent, user, &memory.key],
                Scope::Session => ["session", run.journal.id(), &self.agent.name, &memory.key],
                Scope::Task => ["task", run.journal.id(), &self.path, &memory.key],
            });
            let store = self
                .until(run.runtime.store(memory.backend))
                .await?
                .map_err(Stop::because("memory"))?;
            let shelf = Shelf { memory: memory.clone(), name, store };
            self.until(self.stock(&shelf, index)).await??;
            self.brief.shelves.push(shelf);
        }
        Ok(())
    }

    /// Puts back what the journal has for a shelf, or else gives an empty one its declared content.
    async fn stock(&self, shelf: &Shelf, index: usize) -> Flow<()> {
        if !shelf.is_lasting() {
            if self
                .run
                .shelves
                .borrow_mut()
                .insert(shelf.name.clone(), shelf.store.clone())
                .is_some()
            {
                return Ok(());
            }
            let own = self
                .run
                .journal
                .outcomes()
                .filter(|(key, value)| key.ends_with(KEPT) && value["shelf"] == shelf.name);
            for kept in own.filter_map(|(_, value)| Kept::deserialize(value).ok()) {
                shelf.keep(kept).await?;
            }
        }
        let name = format!("seed{index}");
        if !shelf.memory.seed.is_empty()
            && self.recorded::<Value>(&format!("{name}{KEPT}")).is_none()
            && shelf.latest(1).await?.is_empty()
        {
            self.write(&name, shelf, "seed".into(), &shelf.memory.seed, false).await?;
        }
        Ok(())
    }

    async fn write(
        &self,
        name: &str,
        shelf: &Shelf,
        id: String,
        text: &str,
        replaces: bool,
    ) -> Flow<()> {
        let text = self.run.runtime.scrubbed(text.into());
        let vector = self.embed(name, shelf, &text).await?;
        let expires =
            shelf.memory.lifetime.or((!shelf.is_lasting()).then_some(RUN_LIFETIME)).and_then(after);
        let kept = Kept {
            shelf: shelf.name.clone(),
            id,
            text,
            written: Timestamp::now(),
            expires,
            vector,
            replaces,
        };
        if !shelf.is_lasting() {
            self.record(&format!("{name}{KEPT}"), &kept, None)?;
        }
        shelf.keep(kept).await
    }

    async fn embed(&self, name: &str, shelf: &Shelf, text: &str) -> Flow<Option<Vec<f32>>> {
        let Some(route) = &shelf.memory.embedder else { return Ok(None) };
        let (name, text) =
            (format!("{name}:embedding"), &text[..text.floor_char_boundary(EMBEDDED_BYTES)]);
        self.begin(&name, "embedding".into(), Value::Null)?;
        let (_, (mut vectors, usage)) = self
            .first_of(vec![route], async |route| {
                self.run.runtime.models.embed(&route.wire, &[text]).await
            })
            .await?;
        self.record(&name, &(), Some(Spent::on(&route.name, usage, route.cost(usage))))?;
        Ok(vectors.pop())
    }

    async fn search(&self, name: &str, shelf: &Shelf, words: &str) -> Flow<Vec<Item>> {
        let vector =
            if words.trim().is_empty() { None } else { self.embed(name, shelf, words).await? };
        let query = match (shelf.memory.strategy, &vector) {
            (Retrieval::Similarity, Some(vector)) => Query::Similarity(vector),
            (Retrieval::Hybrid, Some(vector)) => Query::Hybrid(words, vector),
            (Retrieval::Keyword, _) if !words.trim().is_empty() => Query::Keyword(words),
            _ => Query::Recency,
        };
        shelf
            .store
            .search(&shelf.name, query, shelf.memory.top_k, Timestamp::now())
            .await
            .map_err(failed)
    }

    /// Returns what each memory holds that bears on the input.
    pub async fn remembered(&self) -> Flow<Vec<String>> {
        let mut parts = Vec::new();
        for (n, shelf) in self.brief.shelves.iter().enumerate() {
            let mut items = self.until(shelf.latest(shelf.memory.top_k + 1)).await??;
            if items.len() > shelf.memory.top_k {
                items = self
                    .until(self.search(&format!("recall{n}"), shelf, &plain(&self.brief.input)))
                    .await??;
            }
            parts.extend(
                (!items.is_empty()).then(|| {
                    untrusted(&format!("your memory {}", shelf.memory.key), &listed(&items))
                }),
            );
        }
        Ok(parts)
    }

    /// Returns the name by which the model knows a shelf. A key may be used in several scopes.
    fn label(&self, shelf: &Shelf) -> String {
        let Memory { key, scope, .. } = &*shelf.memory;
        if self.brief.shelves.iter().filter(|other| other.memory.key == *key).count() > 1 {
            format!("{scope}:{key}")
        } else {
            key.clone()
        }
    }

    pub fn memory_tools(&self) -> Vec<Tool> {
        let keys: Vec<_> = self.brief.shelves.iter().map(|shelf| self.label(shelf)).collect();
        let tool = |own, description: &str, required: &[&str], mut properties: Value| {
            properties["key"] = json!({"type": "string", "enum": keys});
            Tool::own(
                own,
                description.into(),
                &json!({"type": "object", "properties": properties, "required": required}),
            )
        };
        let replace =
            json!({"type": "boolean", "description": "Drop all that the memory held before."});
        let all = || {
            vec![
                tool(
                    Own::Read,
                    "Returns the latest entries of one of your memories.",
                    &["key"],
                    json!({}),
                ),
                tool(
                    Own::Search,
                    "Returns the entries of one of your memories that best match a query.",
                    &["key", "query"],
                    json!({"query": {"type": "string"}}),
                ),
                tool(
                    Own::Write,
                    "Adds an entry to one of your memories.",
                    &["key", "text"],
                    json!({"text": {"type": "string", "minLength": 1}, "replace": replace}),
                ),
            ]
        };
        if keys.is_empty() { Vec::new() } else { all() }
    }

    pub async fn use_memory(&self, own: Own, asked: &Asked<'_>) -> Flow<Outcome> {
        let (Asked { name, arguments, .. }, journal) = (*asked, self.run.journal);
        let text = |field: &str| arguments[field].as_str().unwrap_or_default();
        let shelf = self.brief.shelves.iter().find(|shelf| self.label(shelf) == text("key"));
        Ok(match (own, shelf) {
            (Own::Read, Some(shelf)) => {
                Outcome::of(listed(&self.until(shelf.latest(shelf.memory.top_k)).await??))
            }
            (Own::Search, Some(shelf)) => {
                Outcome::of(listed(&self.until(self.search(name, shelf, text("query"))).await??))
            }
            (Own::Write, Some(shelf)) => {
                let id = digest(&[journal.id(), &self.key(name)]);
                self.until(self.write(name, shelf, id, text("text"), arguments["replace"] == true))
                    .await??;
                Outcome::of("It is stored.".into())
            }
            _ => Outcome::error("there is no such memory"),
        })
    }
}

fn listed(items: &[Item]) -> String {
    let entry = |item: &Item| json!({"written": item.written.strftime("%Y-%m-%dT%H:%MZ").to_string(), "text": clip(&item.text, 20_000)});
    items.iter().map(entry).collect::<Value>().to_string()
}
