//! From a file to a value, and from a finding's pointer back to the file's line.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde_json::Value;

use crate::Finding;
use crate::outline::Outline;
use crate::strict::Strict;

pub const MAX_BYTES: usize = 16 << 20;
/// This is `serde_json`'s own limit.
pub(crate) const MAX_DEPTH: usize = 127;
pub(crate) const MAX_FINDINGS: usize = 200;
/// The tag with which CBOR may announce itself.
const CBOR_MARK: &[u8] = b"\xd9\xd9\xf7";

/// Returns the bytes of a file, or of standard input for `-`. It stops just past [`MAX_BYTES`],
/// which [`decode`] and [`Document::parse`] then refuse.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let (mut bytes, limit) = (Vec::with_capacity(16 << 10), MAX_BYTES as u64 + 1);
    match path == Path::new("-") {
        true => io::stdin().take(limit).read_to_end(&mut bytes)?,
        false => File::open(path)?.take(limit).read_to_end(&mut bytes)?,
    };
    Ok(bytes)
}

/// Returns the text of UTF-8, or of UTF-16 with a byte-order mark.
pub fn decode(bytes: &[u8]) -> Result<String, Finding> {
    within_limit(bytes)?;
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (text, _, true) => {
            let finding =
                Finding::error("encoding", "syntax", "", "this is not UTF-8; save it as UTF-8");
            Err(finding.placed(&text, text.find('\u{fffd}').unwrap_or_default()))
        }
    }
}

fn within_limit(bytes: &[u8]) -> Result<(), Finding> {
    let message = || format!("a document may have at most {} MiB", MAX_BYTES >> 20);
    match bytes.len() > MAX_BYTES {
        true => Err(Finding::error("too-large", "limits", "", message())),
        false => Ok(()),
    }
}

fn too_deep() -> Finding {
    let message = format!("values may be nested at most {MAX_DEPTH} deep");
    Finding::error("too-deep", "limits", "", message)
}

#[derive(Clone, Debug)]
pub struct Document {
    pub value: Value,
    text: Option<String>,
    /// Faults that make the text no JSON, but leave its meaning plain enough to check the rest.
    slips: Vec<Finding>,
}

impl From<Value> for Document {
    fn from(value: Value) -> Self {
        Self { value, text: None, slips: Vec::new() }
    }
}

impl Document {
    /// Reads JSON text, or a CBOR map. A comment, trailing comma or repeated key does not stop it,
    /// but is an error among those that [`Self::locate`] returns, so every caller must call that.
    pub fn parse(bytes: &[u8]) -> Result<Self, Vec<Finding>> {
        if Self::is_cbor(bytes) {
            return from_cbor(bytes).map(Self::from).map_err(|finding| vec![finding]);
        }
        let text = decode(bytes).map_err(|finding| vec![finding])?;
        match serde_json::from_str(&text) {
            Ok(Strict(value)) => Ok(Self { value, text: Some(text), slips: Vec::new() }),
            Err(_) => Self::recover(text),
        }
    }

    /// No text starts as a CBOR map does.
    pub fn is_cbor(bytes: &[u8]) -> bool {
        matches!(bytes, [0xa0..=0xbf, ..]) || bytes.starts_with(CBOR_MARK)
    }

    fn recover(text: String) -> Result<Self, Vec<Finding>> {
        let outline = Outline::of(&text);
        let (slips, clean) = (outline.slips(), outline.cleaned());
        let placed = |(at, finding): (usize, Finding)| finding.placed(&text, at);
        match serde_json::from_slice(&clean) {
            Ok(value) => {
                Ok(Self { value, slips: slips.into_iter().map(placed).collect(), text: Some(text) })
            }
            Err(error) => {
                // What the outline makes of the text after this point is a guess.
                let (stop, fault) = syntax(&error, &clean);
                let before = slips.into_iter().filter(|(at, _)| *at < stop);
                Err(before.chain([(stop, fault)]).map(placed).collect())
            }
        }
    }

    /// Returns the findings with their lines, together with those of the text itself, in the
    /// text's order. Past 200, errors come first and one last finding says that there are more.
    pub fn locate(&self, mut findings: Vec<Finding>) -> Vec<Finding> {
        findings.extend_from_slice(&self.slips);
        findings.sort_by_key(|finding| finding.level);
        let more = findings.get(MAX_FINDINGS).map(|next| Finding {
            level: next.level,
            ..Finding::error("too-many", "limits", "", "there are more findings than these")
        });
        findings.truncate(MAX_FINDINGS);
        if let Some(text) = self.text.as_deref().filter(|_| !findings.is_empty()) {
            let outline = Outline::of(text);
            for finding in findings.iter_mut().filter(|finding| finding.line.is_none()) {
                let offset = outline.find(&finding.path, finding.at_key);
                finding.place(text, offset);
            }
            findings.sort_by_key(|finding| (finding.line, finding.column));
            for line in findings.chunk_by_mut(|a, b| a.line == b.line) {
                if line.iter().any(|finding| finding.is_secret) {
                    line.iter_mut().for_each(|finding| finding.excerpt = None);
                }
            }
        }
        findings.extend(more);
        findings
    }
}

/// Returns a syntax error's offset and its finding.
fn syntax(error: &serde_json::Error, text: &[u8]) -> (usize, Finding) {
    let lines = text.split_inclusive(|&byte| byte == b'\n').take(error.line().saturating_sub(1));
    let offset = (lines.map(<[u8]>::len).sum::<usize>() + error.column()).saturating_sub(1);
    let said = error.to_string();
    let cause = said.split(" at line ").next().unwrap_or_default();
    let advice = match &text[offset.min(text.len())..] {
        _ if cause.starts_with("recursion") => return (offset, too_deep()),
        _ if text.trim_ascii().is_empty() => "; it is empty",
        _ if error.is_eof() => "; it ends early, so look for a bracket or quote left open",
        _ if cause.starts_with("control") => r"; close the quote, or write a line break as \n",
        _ if cause.contains("escape") => r"; write a backslash as \\",
        [b'N', b'a', b'N', ..] | [b'I', b'n', b'f', ..] => "; JSON has no NaN or infinity",
        [b'\'', ..] | [0xe2, 0x80, 0x98..=0x9d, ..] => "; use straight double quotes",
        [b'"' | b'{' | b'[', ..] if cause.contains("`,`") => "; a comma is missing before this",
        _ => "",
    };
    (offset, Finding::error("syntax", "syntax", "", format!("this is not JSON: {cause}{advice}")))
}

fn from_cbor(bytes: &[u8]) -> Result<Value, Finding> {
    use ciborium::de::{Error, from_reader_with_recursion_limit};

    within_limit(bytes)?;
    let mut rest = bytes.strip_prefix(CBOR_MARK).unwrap_or(bytes);
    let cause = match from_reader_with_recursion_limit(&mut rest, MAX_DEPTH) {
        Ok(Strict(value)) if rest.is_empty() => return Ok(value),
        Ok(_) => "more follows the document".into(),
        Err(Error::RecursionLimitExceeded) => return Err(too_deep()),
        Err(Error::Io(_)) => "it ends early".into(),
        Err(Error::Syntax(_)) => "it is malformed".into(),
        Err(Error::Semantic(_, cause)) => cause.replace("type: enum", "type: tag"),
    };
    let at = bytes.len() - rest.len();
    let message = format!("this is not the CBOR of a JSON value: {cause}, near byte {at}");
    Err(Finding::error("syntax", "syntax", "", message))
}
