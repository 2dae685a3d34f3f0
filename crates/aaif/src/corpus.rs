//! Running a corpus of documents, for a conformance report.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;
use warrant_document::Document;

use crate::encode::{Encoding, encode};
use crate::integrity::{self, PrivateKey};
use crate::migration::{LIFETIME, Token};
use crate::model::{Definition, Level};
use crate::{Error, Kind, Result, Typed, handoff, levels};

const SEED: [u8; 32] = [7; 32];

pub struct Corpus {
    pub name: String,
    pub cases: Vec<Case>,
}

pub struct Case {
    pub name: String,
    pub bytes: Vec<u8>,
    pub is_valid: bool,
}

/// A valid document, and values that each make it invalid when put at their pointer.
#[derive(Deserialize)]
struct Family {
    name: String,
    document: Value,
    faults: Vec<(String, Value)>,
}

impl Corpus {
    /// Returns Warrant's own, which has a definition of each level.
    pub fn built_in() -> Self {
        let families: Vec<Family> =
            serde_json::from_str(include_str!("corpus.json")).expect("it is a list of families");
        let mut cases = Vec::new();
        for Family { name, document, faults } in families {
            for (pointer, value) in faults {
                let (mut changed, name) = (document.clone(), format!("{name}{pointer}"));
                let (parent, key) = pointer.rsplit_once('/').expect("it is a pointer");
                changed.pointer_mut(parent).expect("its parent is there")[key] = value;
                cases.push(Case { name, bytes: changed.to_string().into(), is_valid: false });
            }
            cases.push(Case { name, bytes: document.to_string().into(), is_valid: true });
        }
        Self { name: format!("Warrant's own corpus for SC-006@{}", crate::VERSION), cases }
    }

    /// Reads the files in a folder's `valid/` and `invalid/`.
    pub fn read(folder: &Path) -> Result<Self> {
        let mut cases = Vec::new();
        for (part, is_valid) in [("valid", true), ("invalid", false)] {
            let failed = |why: String| {
                let message = format!("cannot read {}: {why}", folder.join(part).display());
                Error::new(message, "name a folder that has files in valid/ and invalid/")
            };
            let listed = folder.join(part).read_dir().map_err(|error| failed(error.to_string()))?;
            let mut files: Vec<_> = listed.flatten().map(|entry| entry.path()).collect();
            files.retain(|file| file.extension().is_some_and(|end| end == "json" || end == "cbor"));
            files.sort();
            files.first().ok_or_else(|| failed("it has no documents".into()))?;
            for file in files {
                let name = format!("{part}/{}", file.file_name().unwrap_or_default().display());
                let bytes = warrant_document::read(&file).map_err(|e| failed(e.to_string()))?;
                cases.push(Case { name, bytes, is_valid });
            }
        }
        let all: Value = cases.iter().map(|case| String::from_utf8_lossy(&case.bytes)).collect();
        let digest = integrity::digest(&serde_json::json!({"cases": all}))?;
        Ok(Self { name: format!("an outside corpus, with the digest {digest:.16}"), cases })
    }
}

impl Case {
    /// Returns the levels that it is a valid example of, once it is signed.
    pub fn levels(&self) -> Vec<Level> {
        let value =
            Document::parse(&self.bytes).ok().filter(|_| self.is_valid).map(|read| read.value);
        if value.as_ref().and_then(Kind::of) == Some(Kind::AgentState) {
            return vec![Level::Stateful];
        }
        let signed = value.and_then(|mut value| sign(Kind::Agent, &mut value).ok().map(|()| value));
        let definition = signed.and_then(|value| Typed::<Definition>::new(value).ok());
        let all = definition.iter().flat_map(|definition| levels::of(definition));
        all.filter(|one| one.lacks.is_empty() && one.level != Level::Stateful)
            .map(|one| one.level)
            .collect()
    }

    /// Returns whether it gets the right verdict and, if it is valid, survives being sent.
    pub fn passes(&self) -> bool {
        let valid = Document::parse(&self.bytes).ok().and_then(|document| {
            let kind = Kind::of(&document.value)?;
            crate::errors(kind, &document.value).is_empty().then_some((kind, document.value))
        });
        match valid {
            Some((kind, value)) => self.is_valid && travels(kind, value).unwrap_or(false),
            None => !self.is_valid,
        }
    }
}

fn sign(kind: Kind, document: &mut Value) -> Result<()> {
    let signature = PrivateKey::of(&SEED).sign(&integrity::to_sign(kind, document)?);
    integrity::attach(kind, document, &signature)
}

/// An agent is signed and goes as CBOR. A state gets a token and goes as a handoff.
fn travels(kind: Kind, mut document: Value) -> Result<bool> {
    let key = PrivateKey::of(&SEED);
    let keys = [key.public()];
    let arrived = match kind {
        Kind::AgentState => {
            Token::issue(&mut document, &key, &keys[0], 0, LIFETIME)?;
            let text = handoff::write(document.clone());
            let mut lines = text.lines().map(str::as_bytes);
            let mut reader = handoff::Reader::open(lines.next().unwrap_or_default())?;
            let (token, _) = Token::read(reader.token(), &keys, &keys[0], 0)?;
            lines.try_for_each(|line| reader.read(line))?;
            reader.finish().and_then(|state| token.expect_of(&state).map(|()| state))?
        }
        Kind::PlatformManifest => return Ok(true),
        Kind::Agent | Kind::ConformanceReport => {
            sign(kind, &mut document)?;
            let read = Document::parse(&encode(kind, &document, Encoding::Cbor));
            let value = read.map(|read| read.value).unwrap_or_default();
            integrity::verify(kind, &value, &keys).map(|_| value)?
        }
    };
    Ok(arrived == document && crate::errors(kind, &arrived).is_empty())
}
