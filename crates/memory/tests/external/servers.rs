//! The servers' addresses, and a look at them that does not go through a store.

use reqwest::{Client, Url};
use serde_json::{Value, json};
use sqlx::{Connection, Row};
use warrant_memory::Address;

#[derive(Clone, Copy, Debug)]
pub enum Server {
    Redis,
    Postgres,
    Chroma,
}

pub fn setting(name: &str) -> String {
    let name = format!("WARRANT_TEST_{name}");
    std::env::var(&name).unwrap_or_else(|_| panic!("{name} is not set: run under .ci/services"))
}

fn http() -> Client {
    Client::builder().no_proxy().build().unwrap()
}

fn redis<T: redis::FromRedisValue>(url: &Url, command: &str) -> T {
    let mut client = redis::Client::open(url.as_str()).unwrap();
    redis::cmd(command).query(&mut client).unwrap()
}

/// Runs statements, and returns their rows.
pub async fn postgres(url: &Url, sql: String) -> Vec<sqlx::postgres::PgRow> {
    let mut link = sqlx::PgConnection::connect(url.as_str()).await.unwrap();
    sqlx::raw_sql(sqlx::AssertSqlSafe(sql)).fetch_all(&mut link).await.unwrap()
}

const DATABASES: &str = "/api/v2/tenants/default_tenant/databases";

impl Server {
    pub const ALL: [Self; 3] = [Self::Redis, Self::Postgres, Self::Chroma];

    pub fn url(self) -> Url {
        setting(&format!("{self:?}").to_uppercase()).parse().unwrap()
    }

    pub fn at(self, url: Url) -> Address {
        match self {
            Self::Redis => Address::Redis(url.into()),
            Self::Postgres => Address::Postgres(url.into()),
            Self::Chroma => Address::Chroma { url: url.into(), token: None, client: http() },
        }
    }

    pub fn shared(self) -> Address {
        self.at(self.url())
    }

    /// Returns the URL of an empty database. Each test has a number of its own, from 1 to 15.
    pub async fn empty(self, number: u8) -> Url {
        let (mut url, name) = (self.url(), format!("test{}", fastrand::u64(..)));
        match self {
            Self::Redis => {
                url.set_path(&number.to_string());
                redis::<()>(&url, "FLUSHDB");
            }
            Self::Postgres => {
                postgres(&url, format!("CREATE DATABASE {name}")).await;
                url.set_path(&name);
            }
            Self::Chroma => {
                let create = http().post(url.join(DATABASES).unwrap()).json(&json!({"name": name}));
                create.send().await.unwrap().error_for_status().unwrap();
                url.set_query(Some(&format!("database={name}")));
            }
        }
        url
    }

    /// Counts the keys, rows or records in a database from [`Self::empty`].
    pub async fn holdings(self, url: &Url) -> i64 {
        match self {
            Self::Redis => redis(url, "DBSIZE"),
            Self::Postgres => {
                let sql = "SELECT count(*) FROM warrant_memory";
                postgres(url, sql.into()).await[0].get(0)
            }
            Self::Chroma => {
                let (_, name) = url.query_pairs().next().unwrap();
                let get = async |rest: String| -> Value {
                    let url = url.join(&format!("{DATABASES}/{name}/collections{rest}")).unwrap();
                    http().get(url).send().await.unwrap().json().await.unwrap()
                };
                let mut records = 0;
                for collection in get(String::new()).await.as_array().unwrap() {
                    let id = collection["id"].as_str().unwrap();
                    records += get(format!("/{id}/count")).await.as_i64().unwrap();
                }
                records
            }
        }
    }
}
