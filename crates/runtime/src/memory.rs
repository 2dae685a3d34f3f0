//! Which store and which embedding model each memory gets here.

use std::rc::Rc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use warrant_aaif::model::{self, Backend, Retrieval, Scope, Whole, each};
use warrant_document::quote;
use warrant_memory::{Address, Store};

use crate::disk::private_folder;
use crate::engine::seconds;
use crate::needs::{Needs, within};
use crate::operator::Settings;
use crate::routes::{Route, Router};
use crate::runtime::Pool;
use crate::{Error, Result, Runtime, web};

pub(crate) type Stores = Pool<Store>;

/// A declared memory, as it will be kept.
pub(crate) struct Memory {
    pub key: String,
    pub scope: Scope,
    pub seed: String,
    pub backend: Backend,
    pub lifetime: Option<Duration>,
    pub strategy: Retrieval,
    pub top_k: usize,
    pub embedder: Option<Route>,
}

impl Memory {
    pub fn of(
        declared: &model::Memory,
        index: usize,
        router: &Router<'_>,
        needs: &mut Needs,
    ) -> Self {
        let key =
            declared.key.clone().unwrap_or_else(|| format!("{}_{}", declared.scope, index + 1));
        let (part, settings) = (format!("memory {}", quote(&key)), &router.runtime.settings);
        let mut do_without = |capability: &str, error: Error, instead: &str| {
            let error = within(&part, error);
            match each(&router.agent.required_capabilities).any(|required| required == capability) {
                true => needs.lacks(error),
                false => needs.warn(format!("{}, so {instead}", error.message)),
            }
        };
        let is_lasting = lasts(declared.scope);
        let built_in = if is_lasting { Backend::Sqlite } else { Backend::InMemory };
        let abroad = router.regions.iter().find(|region| !settings.memory.regions.contains(region));
        let backend = match (declared.backend.unwrap_or(built_in), abroad) {
            (backend @ (Backend::InMemory | Backend::Sqlite), _) => backend,
            (backend, None) if settings.server(backend).is_some() => backend,
            (backend, abroad) => {
                let (why, key) =
                    match (backend, abroad.filter(|_| settings.server(backend).is_some())) {
                        (_, Some(region)) => (
                            format!("{backend} is not known to be in the region {region}"),
                            "regions".into(),
                        ),
                        (Backend::Redis | Backend::Postgres | Backend::Chroma, _) => {
                            (format!("no {backend} server is set"), backend.to_string())
                        }
                        _ => (format!("Warrant has no {backend} backend"), String::new()),
                    };
                let hint = if key.is_empty() {
                    key
                } else {
                    format!("set `{key}` under [memory] in {}", Settings::FILE)
                };
                do_without(
                    &format!("memory.{backend}"),
                    Error::new(why, hint),
                    "the built-in store is used",
                );
                built_in
            }
        };
        let usual = if declared.embedding_model.is_some() {
            Retrieval::Similarity
        } else {
            Retrieval::Keyword
        };
        let (mut strategy, mut embedder) = (declared.retrieval_strategy.unwrap_or(usual), None);
        if matches!(strategy, Retrieval::Similarity | Retrieval::Hybrid) {
            let unnamed = || {
                Error::new(
                    "no embedding model is named",
                    format!("set `embedding` in {}", Settings::FILE),
                )
            };
            embedder = (settings.embedding.as_ref().map(|name| router.operators(name)))
                .or_else(|| Some(router.named(declared.embedding_model.as_ref()?)))
                .unwrap_or_else(|| Err(unnamed()))
                .map_err(|error| {
                    do_without("memory.vector", error, "it is searched by keyword");
                    strategy = Retrieval::Keyword;
                })
                .ok();
        }
        if is_lasting && backend == Backend::InMemory {
            needs.warn(format!("{part} is `in_memory`, so it ends with this process"));
        }
        let lifetime = declared.ttl_seconds.as_ref().map(seconds).filter(|time| !time.is_zero());
        let top_k = declared.top_k.as_ref().map_or(5, Whole::get).min(1000) as usize;
        Self {
            key,
            scope: declared.scope,
            seed: declared.content.clone(),
            backend,
            lifetime,
            strategy,
            top_k,
            embedder,
        }
    }
}

impl Settings {
    fn server(&self, backend: Backend) -> Option<&String> {
        match backend {
            Backend::Redis => self.memory.redis.as_ref(),
            Backend::Postgres => self.memory.postgres.as_ref(),
            Backend::Chroma => self.memory.chroma.as_ref(),
            _ => None,
        }
    }
}

/// Returns whether a memory of this scope outlives its run.
pub(crate) fn lasts(scope: Scope) -> bool {
    matches!(scope, Scope::User | Scope::LongTerm)
}

pub(crate) fn after(time: Duration) -> Option<Timestamp> {
    Timestamp::now().checked_add(SignedDuration::try_from(time).ok()?).ok()
}

pub(crate) fn trouble(error: warrant_memory::Error) -> Error {
    Error::new(error.message, error.hint)
}

impl Runtime {
    pub(crate) async fn store(&self, backend: Backend) -> Result<Rc<Store>> {
        let setting = |text: &String| self.setting(text);
        let open = async {
            let address = match (backend, self.settings.server(backend).map(setting).transpose()?) {
                (Backend::Redis, Some(url)) => Address::Redis(url),
                (Backend::Postgres, Some(url)) => Address::Postgres(url),
                (Backend::Chroma, Some(url)) => {
                    let client = web::url(&url)
                        .ok_or("the address of Chroma is no URL".into())
                        .and_then(|url| self.web.client(&url))
                        .map_err(|why| Error::new(why, ""))?;
                    Address::Chroma {
                        url,
                        token: self
                            .settings
                            .memory
                            .chroma_token
                            .as_ref()
                            .map(setting)
                            .transpose()?,
                        client,
                    }
                }
                (Backend::InMemory, _) => Address::InMemory,
                _ => private_folder(&self.machine.state)
                    .map(|()| Address::Sqlite(self.machine.state.join("memory.sqlite")))?,
            };
            Store::open(address).await.map_err(trouble)
        };
        self.stores.get(&backend.to_string(), |_| true, Box::pin(open)).await
    }
}
