//! The stores under agents' memory. It never prints, and only PostgreSQL's driver reads the environment.
//!
//! A [`Store`] keeps [`Item`]s on shelves, in the process, a file or a server. Each kind of store
//! only keeps rows and finds candidates. The ranking is shared, so all answer a [`Query`] alike.

mod backend;
mod error;
mod rank;
mod row;
mod store;
mod terms;

use std::path::PathBuf;

use jiff::Timestamp;

pub use error::{Error, Result};
pub use store::Store;

/// Where a store is. It has no `Debug`, as it may hold a password.
#[derive(Clone, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Address {
    InMemory,
    Sqlite(PathBuf),
    Redis(String),
    Postgres(String),
    Chroma { url: String, token: Option<String>, client: reqwest::Client },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    pub id: String,
    pub text: String,
    pub written: Timestamp,
    /// The first moment at which the item is gone.
    pub expires: Option<Timestamp>,
    pub vector: Option<Vec<f32>>,
}

/// How to choose and order items. The newer one wins a tie.
#[derive(Clone, Copy, Debug)]
pub enum Query<'a> {
    /// Every item, by when it was written.
    Recency,
    /// The items that have one of these words, by BM25.
    Keyword(&'a str),
    /// The items that have a vector of this length, by cosine.
    Similarity(&'a [f32]),
    /// The items that either of those finds, by reciprocal rank fusion.
    Hybrid(&'a str, &'a [f32]),
}
