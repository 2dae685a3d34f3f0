//! Redis, with no module. A shelf is four keys:
//!
//! - `records`, `terms` and `vectors` are hashes by item. Values in the last two open with a stamp.
//! - `newest` is a set that sorts as text. A member is a stamp with the item's key in its middle.
//!
//! One more set, `expiry`, has the items of all shelves by the millisecond in which they end.

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, Cmd, ErrorKind, FromRedisValue, RedisError, cmd};

use super::{Backend, Result};
use crate::error::Fault;
use crate::rank::{Keywords, Nearest};
use crate::row::{Body, Mark, NEVER, Nanos, Row, STAMP, unstamp};

const PREFIX: &str = "warrant:memory:";
const MILLISECOND: Nanos = 1_000_000;
const PAGE: usize = 256;

pub struct Redis(MultiplexedConnection);

impl Redis {
    pub async fn open(url: &str) -> Result<Self> {
        let client = Client::open(url).map_err(|_| Fault::Address)?;
        // The store has its own time limits.
        let config =
            AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
        let redis = Self(client.get_multiplexed_async_connection_with_config(&config).await?);
        redis.ask::<()>(&cmd("PING")).await?;
        Ok(redis)
    }

    async fn ask<T: FromRedisValue>(&self, command: &Cmd) -> Result<T> {
        Ok(command.query_async(&mut self.0.clone()).await?)
    }

    /// Passes on each live value of a stamped hash, perhaps twice.
    async fn scan(&self, hash: &str, now: Nanos, mut each: impl FnMut(&[u8], Mark)) -> Result<()> {
        let mut cursor = 0;
        loop {
            let (next, page): (u64, Vec<(String, Vec<u8>)>) =
                self.ask(cmd("HSCAN").arg(hash).arg(cursor).arg("COUNT").arg(PAGE)).await?;
            for (key, value) in page {
                if let Some((written, rest)) = unstamp(&value, now) {
                    each(rest, Mark { written, key });
                }
            }
            if next == 0 {
                return Ok(());
            }
            cursor = next;
        }
    }
}

fn name(shelf: &str, part: &str) -> String {
    format!("{PREFIX}{shelf}:{part}")
}

fn script(action: &str) -> Cmd {
    cmd("EVAL").arg(include_str!("write.lua")).arg(0).arg(PREFIX).arg(action).take()
}

fn live_mark(member: &str, now: Nanos) -> Option<Mark> {
    let (written, rest) = member.split_at_checked(STAMP / 2)?;
    let (key, expires) = rest.split_at_checked(rest.len().checked_sub(STAMP / 2)?)?;
    let (written, _) = unstamp([written, expires].concat().as_bytes(), now)?;
    Some(Mark { written, key: key.into() })
}

impl Backend for Redis {
    async fn put(&self, shelf: &str, row: &Row) -> Result<()> {
        let ends = match row.expires {
            NEVER => String::new(),
            time => time.div_euclid(MILLISECOND).to_string(),
        };
        let values = (shelf, &row.mark.key, row.stamp(), ends, &row.body.record, &row.terms);
        self.ask(script("put").arg(values).arg(&row.body.vector)).await
    }

    async fn read(&self, shelf: &str, keys: &[String]) -> Result<Vec<Body>> {
        let mut both = redis::pipe();
        both.atomic().cmd("HMGET").arg(name(shelf, "records")).arg(keys);
        both.cmd("HMGET").arg(name(shelf, "vectors")).arg(keys);
        let (records, vectors): (Vec<Option<String>>, Vec<Option<Vec<u8>>>) =
            both.query_async(&mut self.0.clone()).await?;
        let bodies = records.into_iter().zip(vectors).filter_map(|(record, vector)| {
            let vector = vector.and_then(|stamped| Some(stamped.get(STAMP..)?.to_vec()));
            Some(Body { record: record?, vector })
        });
        Ok(bodies.collect())
    }

    async fn newest(&self, shelf: &str, count: usize, now: Nanos) -> Result<Vec<Mark>> {
        let (mut marks, mut below) = (Vec::new(), "+".to_owned());
        while marks.len() < count {
            let range = (name(shelf, "newest"), below, "-", "LIMIT", 0, count.max(32));
            let page: Vec<String> = self.ask(cmd("ZREVRANGEBYLEX").arg(range)).await?;
            marks.extend(page.iter().filter_map(|member| live_mark(member, now)));
            let Some(last) = page.get(count.max(32) - 1) else { break };
            below = format!("({last}");
        }
        marks.truncate(count);
        Ok(marks)
    }

    async fn matching(&self, shelf: &str, mut ranking: Keywords, now: Nanos) -> Result<Keywords> {
        let offer = |terms: &[u8], mark| ranking.offer(str::from_utf8(terms).unwrap_or(""), mark);
        self.scan(&name(shelf, "terms"), now, offer).await?;
        Ok(ranking)
    }

    async fn near(&self, shelf: &str, mut ranking: Nearest, now: Nanos) -> Result<Nearest> {
        self.scan(&name(shelf, "vectors"), now, |vector, mark| ranking.offer(vector, mark)).await?;
        Ok(ranking)
    }

    async fn remove(&self, shelf: &str, key: &str) -> Result<()> {
        self.ask(script("remove").arg(shelf).arg(key)).await
    }

    /// Its entries in `expiry` hold only keys, and go when they fall due.
    async fn clear(&self, shelf: &str) -> Result<()> {
        let names = ["records", "terms", "vectors", "newest"].map(|part| name(shelf, part));
        self.ask(cmd("UNLINK").arg(&names)).await
    }

    async fn sweep(&self, now: Nanos) -> Result<()> {
        while self.ask::<usize>(script("sweep").arg(now.div_euclid(MILLISECOND))).await? > 0 {}
        Ok(())
    }
}

impl From<RedisError> for Fault {
    fn from(error: RedisError) -> Self {
        // After a failover, the old connection leads to a replica.
        let is_lost = error.is_io_error() || error.code() == Some("READONLY");
        match is_lost || error.kind() == ErrorKind::Parse {
            true => Self::Lost(error.to_string()),
            false => Self::Refused(error.to_string()),
        }
    }
}
