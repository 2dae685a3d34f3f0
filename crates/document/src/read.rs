//! From a file to a value, and from a finding's pointer back to the file's line.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde_json::Value;

use crate::Finding;
use crate::outline::Outline;
use crate::strict::{Key, MAX_VALUES, Strict, TOO_MANY};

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

fn too_many() -> Finding {
    Finding::error("too-large", "limits", "", TOO_MANY)
}

fn too_deep() -> Finding {
    let message = format!("values may be nested at most {MAX_DEPTH} deep");
    Finding::error("too-deep", "limits", "", message)
}

#[derive(Clone, Debug)]
pub struct Document {
    pub value: Value,
    text: Option<String>,
    /// The keys that are in no array, in order: each one's depth, and the offset of its quote.
    keys: Vec<(usize, Option<usize>)>,
    /// Faults that make the text no JSON, but leave its meaning plain enough to check the rest.
    slips: Vec<Finding>,
}

impl From<Value> for Document {
    fn from(value: Value) -> Self {
        Self { value, text: None, keys: Vec::new(), slips: Vec::new() }
    }
}

impl Document {
    /// Returns the value of JSON text or a CBOR map that has no fault at all.
    pub fn strict(bytes: &[u8]) -> Result<Value, Vec<Finding>> {
        let Self { value, slips, .. } = Self::parse(bytes)?;
        if slips.is_empty() { Ok(value) } else { Err(slips) }
    }

    /// Reads a document in order to report on it. A comment, trailing comma or repeated key does not
    /// stop it, but is among the errors that [`Self::locate`] returns. Else use [`Self::strict`].
    pub fn parse(bytes: &[u8]) -> Result<Self, Vec<Finding>> {
        Self::parse_over(Value::Null, bytes)
    }

    /// Is [`Self::parse`] for one file of many: it reuses the memory of the value before it.
    pub fn parse_over(spare: Value, bytes: &[u8]) -> Result<Self, Vec<Finding>> {
        if Self::is_cbor(bytes) {
            return from_cbor(bytes).map(Self::from).map_err(|finding| vec![finding]);
        }
        let text = decode(bytes).map_err(|finding| vec![finding])?;
        let mut source = serde_json::Deserializer::from_str(&text);
        match Strict::over(spare, &mut source).and_then(|read| source.end().map(|()| read)) {
            Ok(Strict { value, keys }) => {
                let place =
                    |key: Key| (key.depth, key.address.map(|at| at - text.as_ptr().addr() - 1));
                let keys = keys.into_iter().map(place).collect();
                Ok(Self { value, text: Some(text), keys, slips: Vec::new() })
            }
            Err(_) => Self::recover(text),
        }
    }

    /// No text starts as a CBOR map does.
    pub fn is_cbor(bytes: &[u8]) -> bool {
        matches!(bytes, [0xa0..=0xbf, ..]) || bytes.starts_with(CBOR_MARK)
    }

    fn recover(text: String) -> Result<Self, Vec<Finding>> {
        let outline = Outline::of(&text);
        if outline.len() > MAX_VALUES {
            return Err(vec![too_many()]);
        }
        let (slips, clean) = (outline.slips(), outline.cleaned());
        let placed = |(at, finding): (usize, Finding)| finding.placed(&text, at);
        match serde_json::from_slice(&clean) {
            Ok(value) => {
                let slips = slips.into_iter().map(placed).collect();
                Ok(Self { value, text: Some(text), keys: Vec::new(), slips })
            }
            Err(error) => {
                // What the outline makes of the text after this point is a guess.
                let (stop, fault) = syntax(&error, &clean);
                let before = slips.into_iter().filter(|(at, _)| *at < stop);
                Err(before.chain([(stop, fault)]).map(placed).collect())
            }
        }
    }

    /// Follows a pointer through the keys whose places are known, so that only the value of the last
    /// need be outlined. Returns that key's offset, the offset past it, and the rest of the pointer.
    fn nearest<'a>(&self, text: &str, pointer: &'a str) -> Option<(usize, usize, &'a str)> {
        let (mut keys, mut found, mut rest) = (self.keys.iter(), None, pointer);
        for (depth, name) in pointer.split('/').skip(1).enumerate() {
            let is_named = |at: &usize| {
                text[at + 1..].strip_prefix(name).is_some_and(|tail| tail.starts_with('"'))
            };
            let level = keys.by_ref().take_while(|key| key.0 >= depth).filter(|key| key.0 == depth);
            let Some(at) =
                level.filter_map(|key| key.1).find(is_named).filter(|_| !name.contains(['~', '"']))
            else {
                break;
            };
            rest = &rest[name.len() + 1..];
            found = Some((at, at + name.len() + 2, rest));
        }
        found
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
            let (mut outlines, first) = (HashMap::new(), text.len() - text.trim_start().len());
            for finding in findings.iter_mut().filter(|finding| finding.line.is_none()) {
                let (key, start, rest) =
                    self.nearest(text, &finding.path).unwrap_or((first, 0, &finding.path));
                let outline = outlines.entry(start).or_insert_with(|| Outline::of(&text[start..]));
                let offset = outline.find(rest, finding.at_key).map_or(key, |at| start + at);
                finding.place(text, offset);
            }
            findings.sort_by_key(|finding| (finding.line, finding.column));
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
        Ok(Strict { value, .. }) if rest.is_empty() => return Ok(value),
        Ok(_) => "more follows the document".into(),
        Err(Error::RecursionLimitExceeded) => return Err(too_deep()),
        Err(Error::Io(_)) => "it ends early".into(),
        Err(Error::Syntax(_)) => "it is malformed".into(),
        Err(Error::Semantic(_, cause)) if cause == TOO_MANY => return Err(too_many()),
        Err(Error::Semantic(_, cause)) => cause.replace("type: enum", "type: tag"),
    };
    let at = bytes.len() - rest.len();
    let message = format!("this is not the CBOR of a JSON value: {cause}, near byte {at}");
    Err(Finding::error("syntax", "syntax", "", message))
}
