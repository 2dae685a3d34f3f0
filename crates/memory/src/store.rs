//! What all stores do alike: taking turns, time limits, connecting again, expiry and search.

use std::sync::{Arc, atomic::AtomicI64, atomic::Ordering::Relaxed};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use jiff::Timestamp;
use tokio::sync::{Mutex, Semaphore};
use tokio::time::timeout;

use crate::backend::{Any, Backend};
use crate::error::Fault;
use crate::rank::{Keywords, Nearest, fuse};
use crate::row::{Mark, Nanos, Row, key, nanos};
use crate::{Address, Item, Query, Result};

const OPENING: Duration = Duration::from_secs(5);
const ANSWERING: Duration = Duration::from_secs(30);
const BETWEEN_SWEEPS: Nanos = 60_000_000_000;
/// Bounds the sockets and the memory in use, however many runs share the store.
pub(crate) const AT_ONCE: u8 = 8;
/// How far down both rankings a hybrid search looks, at least.
const FUSION_DEPTH: usize = 50;

/// Items on shelves. A shelf is any text, and never sees another's items.
///
/// It needs a tokio runtime with time and I/O enabled.
pub struct Store {
    address: Address,
    link: Mutex<Link>,
    turns: Semaphore,
    swept: AtomicI64,
}

struct Link {
    backend: Option<Arc<Any>>,
    /// When the server last proved to be away. Whoever was waiting by then does not try again.
    outage: Option<(Instant, Fault)>,
}

impl Store {
    /// Connects, and creates what the store needs. Several processes may do so at once.
    pub async fn open(address: Address) -> Result<Self> {
        let store = Self {
            address,
            link: Mutex::new(Link { backend: None, outage: None }),
            turns: Semaphore::new(AT_ONCE.into()),
            swept: AtomicI64::new(Nanos::MIN),
        };
        store.backend(Instant::now()).await.map_err(|fault| fault.at(&store.address))?;
        Ok(store)
    }

    /// Adds an item, or replaces the one with its id. The store has committed it on return.
    pub async fn put(&self, shelf: &str, item: &Item) -> Result<()> {
        self.sweep(item.written).await?;
        let (shelf, row) = (key(shelf), Row::new(item));
        self.run(async |backend| backend.put(&shelf, &row).await).await
    }

    pub async fn get(&self, shelf: &str, id: &str, now: Timestamp) -> Result<Option<Item>> {
        self.sweep(now).await?;
        let (shelf, keys) = (key(shelf), [key(id)]);
        Ok(self.run(async |backend| read(backend, &shelf, &keys, now).await).await?.pop())
    }

    /// Returns up to `top_k` items, best first.
    pub async fn search(
        &self,
        shelf: &str,
        query: Query<'_>,
        top_k: usize,
        now: Timestamp,
    ) -> Result<Vec<Item>> {
        self.sweep(now).await?;
        // Every store can count this far.
        let (shelf, count) = (key(shelf), top_k.min(1 << 24));
        if count == 0 {
            return Ok(Vec::new());
        }
        self.run(async |backend| {
            let marks = rank(backend, &shelf, query, count, nanos(now)).await?;
            let keys: Vec<_> = marks.into_iter().map(|mark| mark.key).collect();
            read(backend, &shelf, &keys, now).await
        })
        .await
    }

    pub async fn remove(&self, shelf: &str, id: &str) -> Result<()> {
        let (shelf, key) = (key(shelf), key(id));
        self.run(async |backend| backend.remove(&shelf, &key).await).await
    }

    pub async fn clear(&self, shelf: &str) -> Result<()> {
        let shelf = key(shelf);
        self.run(async |backend| backend.clear(&shelf).await).await
    }

    /// Deletes what has expired on any shelf, at the first call and then once a minute.
    async fn sweep(&self, now: Timestamp) -> Result<()> {
        // One caller's date in the future must not delete everybody's items.
        let now = nanos(now.min(Timestamp::now()));
        if now.saturating_sub(self.swept.load(Relaxed)) < BETWEEN_SWEEPS {
            return Ok(());
        }
        self.swept.store(now, Relaxed);
        self.run(async |backend| backend.sweep(now).await).await
    }

    /// Does some work in its turn, and once more on a new connection if the old one is lost.
    async fn run<T>(&self, work: impl AsyncFn(&Any) -> Result<T, Fault>) -> Result<T> {
        let asked = Instant::now();
        let _turn = self.turns.acquire().await;
        let attempt = async || {
            let backend = self.backend(asked).await?;
            // Boxed, or every waiting run would hold room for the largest store's future.
            let answer = timeout(ANSWERING, Box::pin(work(&backend))).await;
            let answer = answer.unwrap_or(Err(Fault::Silent));
            if let Err(fault @ (Fault::Lost(_) | Fault::Silent)) = &answer {
                let mut link = self.link.lock().await;
                link.backend.take_if(|current| Arc::ptr_eq(current, &backend));
                if let Fault::Silent = fault {
                    link.outage = Some((Instant::now(), Fault::Silent));
                }
            }
            answer
        };
        match attempt().await {
            Err(Fault::Lost(_)) => attempt().await,
            answer => answer,
        }
        .map_err(|fault| fault.at(&self.address))
    }

    async fn backend(&self, asked: Instant) -> Result<Arc<Any>, Fault> {
        let mut link = self.link.lock().await;
        match &*link {
            Link { backend: Some(backend), .. } => return Ok(backend.clone()),
            Link { outage: Some((at, fault)), .. } if *at > asked => return Err(fault.clone()),
            _ => {}
        }
        let limit = if let Address::Sqlite(_) = self.address { ANSWERING } else { OPENING };
        let opened = timeout(limit, Box::pin(Any::open(&self.address))).await;
        let opened = opened.unwrap_or(Err(Fault::Silent)).map(Arc::new);
        link.backend = opened.as_ref().ok().cloned();
        link.outage = opened.as_ref().err().map(|fault| (Instant::now(), fault.clone()));
        opened
    }
}

async fn rank(
    backend: &Any,
    shelf: &str,
    query: Query<'_>,
    count: usize,
    now: Nanos,
) -> Result<Vec<Mark>, Fault> {
    let by_words = async |words, count| match Keywords::new(words) {
        ranking if ranking.terms.is_empty() => Ok::<_, Fault>(Vec::new()),
        ranking => Ok(backend.matching(shelf, ranking, now).await?.best(count)),
    };
    let by_vector = async |vector, count| match Nearest::new(vector, count) {
        None => Ok(Vec::new()),
        Some(ranking) => Ok(backend.near(shelf, ranking, now).await?.best()),
    };
    match query {
        Query::Recency => backend.newest(shelf, count, now).await,
        Query::Keyword(words) => by_words(words, count).await,
        Query::Similarity(vector) => by_vector(vector, count).await,
        Query::Hybrid(words, vector) => {
            let depth = FUSION_DEPTH.max(count);
            Ok(fuse([by_words(words, depth).await?, by_vector(vector, depth).await?], count))
        }
    }
}

/// Returns the live items that have these keys, in their order.
async fn read(
    backend: &Any,
    shelf: &str,
    keys: &[String],
    now: Timestamp,
) -> Result<Vec<Item>, Fault> {
    let mut found = HashMap::default();
    for some in keys.chunks(256) {
        for body in backend.read(shelf, some).await? {
            let item = body.item()?;
            found.insert(key(&item.id), item);
        }
    }
    let ordered = keys.iter().filter_map(|key| found.remove(key));
    Ok(ordered.filter(|item| item.expires.is_none_or(|end| end > now)).collect())
}
