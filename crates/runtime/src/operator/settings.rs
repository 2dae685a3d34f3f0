//! `agents.toml`: the operator's providers, models, servers and peers.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use warrant_aaif::integrity::PublicKey;
use warrant_aaif::model::{Provider, Region};
use warrant_document::quote;

use crate::{Error, Result};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// These three are `PROVIDER/MODEL`. The first is for an agent that names no model.
    pub model: Option<String>,
    pub judge: Option<String>,
    pub embedding: Option<String>,
    pub providers: BTreeMap<String, Endpoint>,
    /// What is known of each `PROVIDER/MODEL`, over the built-in catalogue.
    pub models: BTreeMap<String, Known>,
    pub memory: Servers,
    /// Whether every run is audited, and whether only signed definitions run.
    pub audit: bool,
    pub signed_only: bool,
    /// More patterns, by the name of what they find.
    pub personal_data: BTreeMap<String, String>,
    pub telemetry: Telemetry,
    /// How many runs of each queue go on at once.
    pub queues: BTreeMap<String, NonZeroU16>,
    pub peers: BTreeMap<String, Peer>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Telemetry {
    pub otlp_endpoint: Option<String>,
    pub protocol: Option<Otlp>,
    pub headers: BTreeMap<String, String>,
    /// Whether spans quote prompts, arguments and results.
    pub content: bool,
    pub regions: Vec<Region>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub(crate) enum Otlp {
    #[serde(rename = "grpc")]
    Grpc,
    #[serde(rename = "http/protobuf")]
    Http,
}

/// A platform that runs may move to and come from.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Peer {
    key: String,
    pub url: Option<String>,
    pub token: Option<String>,
    /// The certificates to trust for it, in place of the system's.
    pub ca: Option<PathBuf>,
    #[serde(default)]
    pub regions: Vec<Region>,
}

impl Peer {
    pub fn key(&self, name: &str) -> Result<PublicKey> {
        self.key.parse().map_err(|_| {
            let hint = "set it to what `warrant agent key` prints there";
            Error::new(format!("the `key` under [peers.{name}] is no Ed25519 public key"), hint)
        })
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Endpoint {
    pub base_url: Option<String>,
    /// The provider whose wire format it speaks.
    pub format: Option<Provider>,
    pub key_variable: Option<String>,
    pub regions: Vec<Region>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Known {
    pub window: Option<u64>,
    pub input_usd_per_mtok: Option<f64>,
    pub output_usd_per_mtok: Option<f64>,
    pub quality: Option<u8>,
}

/// Each is a URL, or `$NAME` for the variable that holds it.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Servers {
    pub redis: Option<String>,
    pub postgres: Option<String>,
    pub chroma: Option<String>,
    pub chroma_token: Option<String>,
    /// Where they all are.
    pub regions: Vec<Region>,
}

impl Settings {
    pub const FILE: &str = "agents.toml";

    pub fn peer(&self, name: &str) -> Result<&Peer> {
        self.peers.get(name).ok_or_else(|| {
            let hint = format!(
                "add [peers.NAME] to {}, with the `key` that `warrant agent key` prints there",
                Self::FILE
            );
            Error::new(format!("there is no peer {}", quote(name)), hint)
        })
    }

    pub fn read(config: &Path) -> Result<Self> {
        let file = config.join(Self::FILE);
        let refuse = |place: String, why: &str| {
            Error::new(
                format!("{}{place}: {why}", file.display()),
                "mend that file; docs/agents/configuration.md lists its keys",
            )
        };
        let text = match warrant_document::read_text(&file, 1) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            text => text.map_err(|error| refuse(String::new(), &error.to_string()))?,
        };
        toml_edit::de::from_str(&text).map_err(|error| {
            let line = error.span().map(|span| text[..span.start].matches('\n').count() + 1);
            refuse(line.map(|line| format!(":{line}")).unwrap_or_default(), error.message())
        })
    }
}
