//! What is cached between runs: results, pages, and how routes have fared.

use std::time::Duration;

use jiff::Timestamp;
use warrant_aaif::model::Backend;
use warrant_memory::Item;

use crate::Runtime;
use crate::memory::after;
use crate::text::digest;

const STASH: &str = "stash";

impl Runtime {
    /// Returns what [`Self::stash`] kept under a key. The stash is a cache, so its faults are misses.
    pub(crate) async fn stashed(&self, key: &[&str]) -> Option<String> {
        let store = self.store(Backend::Sqlite).await.ok()?;
        Some(Box::pin(store.get(STASH, &digest(key), Timestamp::now())).await.ok()??.text)
    }

    pub(crate) async fn stash(&self, key: &[&str], text: String, time: Duration) {
        let item = Item {
            id: digest(key),
            text: self.scrubbed(text),
            written: Timestamp::now(),
            expires: after(time),
            vector: None,
        };
        if let Ok(store) = self.store(Backend::Sqlite).await {
            _ = Box::pin(store.put(STASH, &item)).await;
        }
    }
}
