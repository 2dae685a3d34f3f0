//! `agents.toml`: the operator's providers, models and memory servers.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use serde::Deserialize;
use warrant_aaif::model::{Provider, Region};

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

    pub fn read(config: &Path) -> Result<Self> {
        let file = config.join(Self::FILE);
        let refuse = |place: String, why: &str| {
            Error::new(
                format!("{}{place}: {why}", file.display()),
                "mend that file; docs/running.md lists its keys",
            )
        };
        let text = match fs::read(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            Err(error) => return Err(refuse(String::new(), &error.to_string())),
            Ok(bytes) => warrant_document::decode(&bytes)
                .map_err(|fault| refuse(String::new(), &fault.message))?,
        };
        toml_edit::de::from_str(&text).map_err(|error| {
            let line = error.span().map(|span| text[..span.start].matches('\n').count() + 1);
            refuse(line.map(|line| format!(":{line}")).unwrap_or_default(), error.message())
        })
    }
}
