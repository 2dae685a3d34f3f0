//! What a kind of store has to do, and the choice among them.

mod chroma;
mod postgres;
mod redis;
mod sqlite;

use crate::Address;
use crate::error::Fault;
use crate::rank::{Keywords, Nearest};
use crate::row::{Body, Mark, Nanos, Row};

type Result<T, E = Fault> = std::result::Result<T, E>;

/// Declares [`Backend`], and implements it for [`Any`] by passing each call on.
macro_rules! backend {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident: $kind:ty),*) -> $answer:ty;)*) => {
        /// One connection. Shelves and keys come from [`key`](crate::row::key). Any call may be
        /// repeated, or dropped half-way. Those with `now` leave out what has expired.
        pub trait Backend {
            $($(#[$doc])* async fn $name(&self, $($argument: $kind),*) -> Result<$answer>;)*
        }

        impl Backend for Any {
            $(async fn $name(&self, $($argument: $kind),*) -> Result<$answer> {
                match self {
                    Self::Sqlite(store) => store.$name($($argument),*).await,
                    Self::Redis(store) => store.$name($($argument),*).await,
                    Self::Postgres(store) => store.$name($($argument),*).await,
                    Self::Chroma(store) => store.$name($($argument),*).await,
                }
            })*
        }
    };
}

backend! {
    fn put(shelf: &str, row: &Row) -> ();
    /// Returns those that exist, in any order.
    fn read(shelf: &str, keys: &[String]) -> Vec<Body>;
    /// Returns the greatest marks, in falling order.
    fn newest(shelf: &str, count: usize, now: Nanos) -> Vec<Mark>;
    /// Offers at least every item that has one of the terms.
    fn matching(shelf: &str, ranking: Keywords, now: Nanos) -> Keywords;
    /// Offers at least the nearest vectors.
    fn near(shelf: &str, ranking: Nearest, now: Nanos) -> Nearest;
    fn remove(shelf: &str, key: &str) -> ();
    fn clear(shelf: &str) -> ();
    /// Deletes what has expired, on every shelf.
    fn sweep(now: Nanos) -> ();
}

pub enum Any {
    Sqlite(sqlite::Sqlite),
    Redis(redis::Redis),
    Postgres(postgres::Postgres),
    Chroma(chroma::Chroma),
}

impl Any {
    pub async fn open(address: &Address) -> Result<Self> {
        Ok(match address {
            Address::InMemory => Self::Sqlite(sqlite::Sqlite::in_memory()?),
            Address::Sqlite(path) => Self::Sqlite(sqlite::Sqlite::open(path).await?),
            Address::Redis(url) => Self::Redis(redis::Redis::open(url).await?),
            Address::Postgres(url) => Self::Postgres(postgres::Postgres::open(url).await?),
            Address::Chroma { url, token, client } => {
                Self::Chroma(chroma::Chroma::open(url, token.as_deref(), client).await?)
            }
        })
    }
}
