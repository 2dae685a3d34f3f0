//! A task's memory, and its tools for that.
//!
//! Task and session memory is cleared whenever its run stops, and is written again from the journal.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use warrant_aaif::model::Retrieval;
use warrant_memory::{Item, Query};

use super::call::{Asked, Outcome};
use super::shelf::{KEPT, Kept, LATEST, Shelf};
use super::{Flow, Stop, Task};
use crate::memory::{Memory, after};
use crate::record::Fact;
use crate::telemetry::Span;
use crate::text::{clip, digest, plain, untrusted};
use crate::tools::{Own, Tool};
use crate::{Error, Spent};

/// What a killed run leaves on a server expires after this.
const RUN_LIFETIME: Duration = Duration::from_hours(7 * 24);
/// How much of a text is embedded. Models take about 8,000 tokens.
const EMBEDDED_BYTES: usize = 16_000;

fn failed(error: Error) -> Stop {
    Stop::because("memory")(error)
}

impl Shelf {
    /// Returns a new item, which is yet to get its vector.
    fn item(&self, id: String, text: &str, replaces: bool) -> Kept {
        let expires =
            self.memory.lifetime.or((!self.is_lasting).then_some(RUN_LIFETIME)).and_then(after);
        Kept {
            shelf: self.name.clone(),
            id,
            text: text.into(),
            written: Timestamp::now(),
            expires,
            vector: None,
            replaces,
        }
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
            let shelf = Shelf::open(
                run.runtime,
                run.crew,
                self.member,
                memory,
                run.journal.id(),
                &self.path,
            );
            let shelf = self.until(shelf).await?.map_err(failed)?;
            self.until(self.stock(&shelf, index)).await??;
            self.brief.shelves.push(shelf);
        }
        Ok(())
    }

    /// Puts back what the journal has for a shelf, and gives one that is still empty its declared content.
    async fn stock(&self, shelf: &Shelf, index: usize) -> Flow<()> {
        if !shelf.is_lasting {
            if self
                .run
                .shelves
                .borrow_mut()
                .insert(shelf.name.clone(), shelf.store.clone())
                .is_some()
            {
                return Ok(());
            }
            for kept in self.run.journal.kept(&shelf.name) {
                shelf.keep(kept).await.map_err(failed)?;
            }
        }
        self.unpack(shelf).await?;
        let name = format!("seed{index}");
        if !shelf.memory.seed.is_empty()
            && self.recorded::<Value>(&format!("{name}{KEPT}")).is_none()
            && shelf.latest(1).await.map_err(failed)?.is_empty()
        {
            self.write(&name, shelf, shelf.item("seed".into(), &shelf.memory.seed, false)).await?;
        }
        Ok(())
    }

    /// Shelves what the run has brought from another machine, once. What is there already stays.
    async fn unpack(&self, shelf: &Shelf) -> Flow<()> {
        let (prior, memory) = (&self.run.journal.opening.prior, &shelf.memory);
        let own = prior.memories.iter().filter(|item| {
            (item.member, item.scope, &item.key) == (self.member, memory.scope, &memory.key)
        });
        let Some(key) = own.clone().next().map(|item| item.shelved(prior)) else { return Ok(()) };
        if self.run.journal.outcome(&key).is_some()
            || !self.run.carried.borrow_mut().insert(key.clone())
        {
            return Ok(());
        }
        let here = shelf.latest(LATEST).await.map_err(failed)?;
        for (n, item) in own.enumerate().filter(|(_, item)| {
            here.iter().all(|other| other.text != item.text && other.id != item.id)
        }) {
            let new = shelf.item(item.id.clone(), &item.text, false);
            let expires = item.expires.or(new.expires.filter(|_| !shelf.is_lasting));
            self.write(
                &format!("{key}.{n}"),
                shelf,
                Kept { written: item.written, expires, ..new },
            )
            .await?;
        }
        self.journal(Fact::Done { key, value: Value::Null, spent: None })
    }

    fn memory_span(&self, name: &str, shelf: &Shelf) -> Span {
        self.span.context.start(
            name,
            || json!({"memory.scope": shelf.memory.scope, "memory.backend": shelf.memory.backend}),
        )
    }

    async fn write(&self, name: &str, shelf: &Shelf, mut kept: Kept) -> Flow<()> {
        kept.text = self.hide(&self.run.runtime.scrubbed(kept.text))?.into();
        kept.vector = self.embed(name, shelf, &kept.text).await?;
        if !shelf.is_lasting {
            self.record(&format!("{name}{KEPT}"), &kept, None)?;
        }
        let span = self.memory_span("memory_write", shelf);
        shelf.keep(kept).await.inspect_err(|_| span.fail("memory")).map_err(failed)
    }

    async fn read_latest(&self, shelf: &Shelf, most: usize) -> Flow<Vec<Item>> {
        let span = self.memory_span("memory_read", shelf);
        self.until(shelf.latest(most)).await?.inspect_err(|_| span.fail("memory")).map_err(failed)
    }

    async fn embed(&self, name: &str, shelf: &Shelf, text: &str) -> Flow<Option<Vec<f32>>> {
        let Some(route) = &shelf.memory.embedder else { return Ok(None) };
        let (name, text) =
            (format!("{name}:embedding"), &text[..text.floor_char_boundary(EMBEDDED_BYTES)]);
        self.begin(&name, "embedding".into(), Value::Null)?;
        let (_, (mut vectors, usage)) = self
            .first_of(vec![route], async |route| {
                let span = self.model_span("embeddings", route);
                let reply = self.run.runtime.models.embed(&route.wire, &[text]).await;
                reply
                    .inspect(|(_, usage)| self.count_reply(&span, route, *usage))
                    .inspect_err(|_| span.fail("model"))
            })
            .await?;
        self.record(&name, &(), Some(Spent::on(&route.name, usage, route.cost(usage))))?;
        Ok(vectors.pop())
    }

    async fn search(&self, name: &str, shelf: &Shelf, words: &str) -> Flow<Vec<Item>> {
        self.screen(name, "its input", || words.into())?;
        let words = &self.hide(words)?;
        let vector =
            if words.trim().is_empty() { None } else { self.embed(name, shelf, words).await? };
        let query = match (shelf.memory.strategy, &vector) {
            (Retrieval::Similarity, Some(vector)) => Query::Similarity(vector),
            (Retrieval::Hybrid, Some(vector)) => Query::Hybrid(words, vector),
            (Retrieval::Keyword, _) if !words.trim().is_empty() => Query::Keyword(words),
            _ => Query::Recency,
        };
        let span = self.memory_span("memory_read", shelf);
        shelf.search(query).await.inspect_err(|_| span.fail("memory")).map_err(failed)
    }

    /// Returns what each memory holds that bears on the input.
    pub async fn remembered(&self) -> Flow<Vec<String>> {
        let mut parts = Vec::new();
        for (n, shelf) in self.brief.shelves.iter().enumerate() {
            let mut items = self.read_latest(shelf, shelf.memory.top_k + 1).await?;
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
                Outcome::of(listed(&self.read_latest(shelf, shelf.memory.top_k).await?))
            }
            (Own::Search, Some(shelf)) => {
                Outcome::of(listed(&self.until(self.search(name, shelf, text("query"))).await??))
            }
            (Own::Write, Some(shelf)) => {
                let id = digest(&[journal.id(), &self.key(name)]);
                self.until(self.write(
                    name,
                    shelf,
                    shelf.item(id, text("text"), arguments["replace"] == true),
                ))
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
