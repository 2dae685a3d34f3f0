//! Version 2 of Chroma's HTTP API, for the collections of one database.

use foldhash::HashMap;
use reqwest::{Client, Method, StatusCode, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::backend::Result;
use crate::error::Fault;

pub struct Api {
    client: Client,
    collections: Url,
    token: Option<String>,
    /// Collections' ids by name.
    known: Mutex<HashMap<String, String>>,
}

#[derive(Deserialize)]
struct Collection {
    id: String,
    name: String,
}

impl Api {
    pub fn new(url: &str, token: Option<&str>, client: &Client) -> Result<Self> {
        let mut url = Url::parse(url).map_err(|_| Fault::Address)?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Fault::Address);
        }
        let [tenant, database] = ["tenant", "database"].map(|name| {
            let given = url.query_pairs().find(|(key, _)| key == name);
            given.map_or_else(|| format!("default_{name}"), |(_, value)| value.into_owned())
        });
        url.set_query(None);
        let path = ["api", "v2", "tenants", &tenant, "databases", &database, "collections"];
        url.path_segments_mut().map_err(|()| Fault::Address)?.pop_if_empty().extend(path);
        let (client, token) = (client.clone(), token.map(str::to_owned));
        Ok(Self { client, collections: url, token, known: Mutex::default() })
    }

    /// Returns a collection's id, and creates it if it is missing.
    pub async fn collection(&self, name: &str, settings: Value) -> Result<String> {
        let mut known = self.known.lock().await;
        if let Some(id) = known.get(name) {
            return Ok(id.clone());
        }
        let body =
            json!({"name": name, "get_or_create": true, "configuration": {"hnsw": settings}});
        let create = async || self.send::<Collection>(Method::POST, "", Some(&body)).await;
        // Whoever loses a race to create it is refused.
        let made = match create().await {
            Err(Fault::Refused(_)) => create().await,
            answer => answer,
        }?;
        known.insert(made.name, made.id.clone());
        Ok(made.id)
    }

    /// Returns the ids of the collections whose names have a prefix.
    pub async fn list(&self, prefix: &str) -> Result<Vec<String>> {
        let mut all = Vec::<Collection>::new();
        loop {
            let from = format!("?limit=100&offset={}", all.len());
            let page: Vec<_> = self.send(Method::GET, &from, None).await?;
            let is_last = page.len() < 100;
            all.extend(page);
            if is_last {
                all.retain(|each| each.name.starts_with(prefix));
                return Ok(all.into_iter().map(|each| each.id).collect());
            }
        }
    }

    pub async fn call<T: DeserializeOwned>(&self, id: &str, verb: &str, body: &Value) -> Result<T> {
        self.send(Method::POST, &format!("/{id}/{verb}"), Some(body)).await
    }

    pub async fn change(&self, id: &str, verb: &str, body: &Value) -> Result<()> {
        self.call::<Value>(id, verb, body).await.map(drop)
    }

    async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        rest: &str,
        body: Option<&Value>,
    ) -> Result<T> {
        let mut request = self.client.request(method, format!("{}{rest}", self.collections));
        if let Some(body) = body {
            request = request.json(body);
        }
        if let Some(token) = &self.token {
            // Chroma's own service reads the first, and a proxy in front of a server the second.
            request = request.header("x-chroma-token", token).bearer_auth(token);
        }
        let response = request.send().await?;
        let (status, bytes) = (response.status(), response.bytes().await?);
        if status.is_success() {
            let foreign = |_| Fault::Refused("its answer is not Chroma's".into());
            return serde_json::from_slice(&bytes).map_err(foreign);
        }
        let said: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let said =
            said["message"].as_str().map_or(status.to_string(), |m| format!("{status}: {m}"));
        // A collection that was deleted is made again with the connection.
        Err(if status == StatusCode::NOT_FOUND { Fault::Lost(said) } else { Fault::Refused(said) })
    }
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        Self::new(!error.is_builder(), &error.without_url())
    }
}
