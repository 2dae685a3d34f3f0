//! Chroma. One collection holds each item whole, so that a write is atomic; its document is a stamp
//! and the terms. A collection takes vectors of one length only, so each length has another one,
//! which is only an index: it proposes candidates, and their own vectors rank them.

mod ages;
mod api;

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Client;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use self::api::Api;
use super::{Backend, Result};
use crate::error::Fault;
use crate::rank::{Keywords, Nearest, direction};
use crate::row::{Body, Mark, NEVER, Nanos, Row, floats, unstamp};

const ITEMS: &str = "warrant-memory";
const VECTORS: &str = "warrant-memory-vectors-";
const SECOND: Nanos = 1_000_000_000;
/// The most vectors to fetch at once.
const BATCH: usize = 512;
/// A shelf up to this length is searched without the index.
const SHORT: usize = 200;
/// Chroma's writes slow down with each one since it last saved its index, by default up to 1,000.
const SAVE_EVERY: usize = 32;

pub struct Chroma {
    api: Api,
    items: String,
}

#[derive(Deserialize)]
struct Records {
    ids: Vec<String>,
    documents: Option<Vec<Option<String>>>,
    metadatas: Option<Vec<Fields>>,
}

#[derive(Deserialize)]
struct Fields {
    /// Only a shelf's own record has none.
    #[serde(default)]
    record: String,
    /// In base64, because Chroma does not give an embedding back exactly.
    vector: Option<String>,
}

#[derive(Deserialize)]
struct Neighbours {
    ids: [Vec<String>; 1],
}

impl Records {
    /// Returns each record's terms and mark, if it is a live item.
    fn live(&self, shelf: &str, now: Nanos) -> impl Iterator<Item = Option<(&str, Mark)>> {
        self.ids.iter().zip(self.documents.iter().flatten()).map(move |(id, document)| {
            let (written, terms) = unstamp(document.as_ref()?.as_bytes(), now)?;
            let key = id.strip_prefix(shelf).filter(|key| !key.is_empty())?;
            Some((str::from_utf8(terms).ok()?, Mark { written, key: key.into() }))
        })
    }
}

impl Fields {
    fn body(self) -> Result<Body> {
        let vector = self.vector.map(|text| BASE64_STANDARD.decode(text)).transpose();
        Ok(Body { record: self.record, vector: vector.map_err(|_| Fault::Damaged)? })
    }
}

/// Returns a filter that any of these satisfies. Chroma's `$or` takes two or more.
fn any(mut filters: Vec<Value>) -> Value {
    if filters.len() == 1 { filters.remove(0) } else { json!({"$or": filters}) }
}

/// Returns the fields that all collections have. Chroma compares numbers as doubles, which hold
/// every second exactly. A field that is null is deleted.
fn labels(shelf: &str, expires: Nanos) -> Map<String, Value> {
    let ends = (expires != NEVER).then_some(expires.div_euclid(SECOND));
    Map::from_iter([("shelf".into(), shelf.into()), ("ends".into(), ends.into())])
}

impl Chroma {
    pub async fn open(url: &str, token: Option<&str>, client: &Client) -> Result<Self> {
        let api = Api::new(url, token, client)?;
        // Nothing searches this collection's embeddings.
        let cheapest =
            json!({"ef_construction": 4, "max_neighbors": 4, "sync_threshold": SAVE_EVERY});
        Ok(Self { items: api.collection(ITEMS, cheapest).await?, api })
    }

    async fn vectors(&self, length: usize) -> Result<String> {
        let settings = json!({"space": "cosine", "ef_search": 400, "sync_threshold": SAVE_EVERY});
        self.api.collection(&format!("{VECTORS}{length}"), settings).await
    }

    async fn get(&self, request: Value) -> Result<Records> {
        self.api.call(&self.items, "get", &request).await
    }

    async fn documents(&self, filter: Value) -> Result<Records> {
        self.get(json!({"where": filter, "include": ["documents"]})).await
    }

    async fn upsert(&self, id: &str, document: String, fields: Map<String, Value>) -> Result<()> {
        // Every record needs an embedding, and equal ones make a poor graph.
        let filler = u16::from_str_radix(&id[id.len() - 4..], 16).unwrap_or(0);
        let record = json!({
            "ids": [id], "documents": [document], "metadatas": [fields], "embeddings": [[filler]]
        });
        self.api.change(&self.items, "upsert", &record).await
    }

    async fn offer(&self, shelf: &str, ids: &[String], to: &mut Nearest, now: Nanos) -> Result<()> {
        for ids in ids.chunks(BATCH) {
            let request = json!({"ids": ids, "include": ["documents", "metadatas"]});
            let mut found = self.get(request).await?;
            let fields = found.metadatas.take().into_iter().flatten();
            for (item, fields) in found.live(shelf, now).zip(fields) {
                if let (Some((_, mark)), Some(vector)) = (item, fields.body()?.vector) {
                    to.offer(&vector, mark);
                }
            }
        }
        Ok(())
    }

    /// Deletes from the items and then from every index.
    async fn delete(&self, request: Value) -> Result<()> {
        self.api.change(&self.items, "delete", &request).await?;
        for index in self.api.list(VECTORS).await? {
            self.api.change(&index, "delete", &request).await?;
        }
        Ok(())
    }
}

impl Backend for Chroma {
    async fn put(&self, shelf: &str, row: &Row) -> Result<()> {
        let id = format!("{shelf}{}", row.mark.key);
        let heading = |body: &Body| direction(&floats(body.vector.as_ref()?).collect::<Vec<_>>());
        let old = self.read(shelf, std::slice::from_ref(&row.mark.key)).await?;
        let (old, new) = (old.first().and_then(heading), heading(&row.body));
        let mut fields = labels(shelf, row.expires);
        if let Some(new) = &new {
            let entry = json!({"ids": [id], "embeddings": [new], "metadatas": [fields]});
            self.api.change(&self.vectors(new.len()).await?, "upsert", &entry).await?;
        }
        let vector = row.body.vector.as_ref().map(|bytes| BASE64_STANDARD.encode(bytes));
        fields
            .extend([("record".into(), json!(row.body.record)), ("vector".into(), json!(vector))]);
        fields.extend(ages::fields(shelf, row.mark.written));
        self.upsert(&id, row.stamp() + &row.terms, fields).await?;
        if let Some(old) = old.filter(|old| new.is_none_or(|new| new.len() != old.len())) {
            self.api
                .change(&self.vectors(old.len()).await?, "delete", &json!({"ids": [id]}))
                .await?;
        }
        Ok(())
    }

    async fn read(&self, shelf: &str, keys: &[String]) -> Result<Vec<Body>> {
        let ids: Vec<_> = keys.iter().map(|key| format!("{shelf}{key}")).collect();
        let found = self.get(json!({"ids": ids, "include": ["metadatas"]})).await?;
        found.metadatas.into_iter().flatten().map(Fields::body).collect()
    }

    /// A record under the shelf's own id keeps a time after which the last search found enough.
    /// The whole shelf is read only if that no longer holds.
    async fn newest(&self, shelf: &str, count: usize, now: Nanos) -> Result<Vec<Mark>> {
        let marks = |found: Records| -> Vec<_> {
            found.live(shelf, now).flatten().map(|(_, mark)| mark).collect()
        };
        let kept = self.get(json!({"ids": [shelf], "include": ["documents"]})).await?;
        let floor = kept.documents.into_iter().flatten().flatten().find_map(|at| at.parse().ok());
        let mut found = Vec::new();
        if let Some(floor) = floor {
            found = marks(self.documents(ages::since(shelf, floor)).await?);
        }
        if found.len() < count {
            found = marks(self.documents(json!({"shelf": shelf})).await?);
        }
        found.sort_unstable_by(|a, b| b.cmp(a));
        let spare = count + 16;
        if found.len() > 2 * spare && floor != Some(found[spare].written) {
            let fields = labels(shelf, now.saturating_add(30 * 86_400 * SECOND));
            self.upsert(shelf, found[spare].written.to_string(), fields).await?;
        }
        found.truncate(count);
        Ok(found)
    }

    async fn matching(&self, shelf: &str, mut ranking: Keywords, now: Nanos) -> Result<Keywords> {
        let having = any(ranking.terms.iter().map(|term| json!({"$contains": term})).collect());
        let request =
            json!({"where": {"shelf": shelf}, "where_document": having, "include": ["documents"]});
        let found = self.get(request).await?;
        found.live(shelf, now).flatten().for_each(|(terms, mark)| ranking.offer(terms, mark));
        Ok(ranking)
    }

    /// The index can miss items, above all among many equal vectors, and expired ones take places
    /// in its answer. So it is asked only about a long shelf, and believed only if it finds enough.
    async fn near(&self, shelf: &str, mut ranking: Nearest, now: Nanos) -> Result<Nearest> {
        let listing = |limit| json!({"where": {"shelf": shelf}, "limit": limit, "include": []});
        let mut ids = self.get(listing(Some(SHORT + 1))).await?.ids;
        if ids.len() > SHORT {
            let index = self.vectors(ranking.direction.len()).await?;
            let request = json!({
                "query_embeddings": [ranking.direction], "n_results": ranking.count.min(BATCH) + 32,
                "where": {"shelf": shelf}, "include": []
            });
            let Neighbours { ids: [nearest] } = self.api.call(&index, "query", &request).await?;
            self.offer(shelf, &nearest, &mut ranking, now).await?;
            if ranking.has_enough() {
                return Ok(ranking);
            }
            ids = self.get(listing(None)).await?.ids;
        }
        self.offer(shelf, &ids, &mut ranking, now).await?;
        Ok(ranking)
    }

    async fn remove(&self, shelf: &str, key: &str) -> Result<()> {
        self.delete(json!({"ids": [format!("{shelf}{key}")]})).await
    }

    async fn clear(&self, shelf: &str) -> Result<()> {
        self.delete(json!({"where": {"shelf": shelf}})).await
    }

    async fn sweep(&self, now: Nanos) -> Result<()> {
        self.delete(json!({"where": {"ends": {"$lt": now.div_euclid(SECOND)}}})).await
    }
}
