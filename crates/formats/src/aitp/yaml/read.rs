//! From YAML text to a value.

use std::borrow::Cow;
use std::sync::LazyLock;

use foldhash::HashMap;
use regex::{Captures, Regex};
use serde_json::Value;
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, StrInput, Tag};
use warrant_core::model::Fields;

use super::RAW;
use super::scalar::{plain, raw};
use super::write::reflow;

const MAX_DEPTH: usize = 64;
/// What anchors and aliases may add to one document: a byte for each of text, 8 for each value.
const MAX_REPEATED_BYTES: usize = 2 << 20;

/// Why a text cannot be read, and on which of its lines.
#[derive(Debug, PartialEq)]
pub(crate) struct Fault {
    pub line: usize,
    pub cause: String,
}

/// Returns the value of a document whose lines end in LF. An empty one is null.
pub(crate) fn read(text: &str) -> Result<Value, Fault> {
    let text = without_old_breaks(text);
    let parser = Parser::new_from_str(&text);
    let mut reader = Reader { parser, anchors: HashMap::default(), repeated: 0, line: 1 };
    reader.document().map_err(|cause| Fault { line: reader.line, cause })
}

/// YAML 1.1 also breaks lines at U+0085, U+2028 and U+2029, and keeps the last two in the text.
/// Returns what means the same to a parser of YAML 1.2.
fn without_old_breaks(text: &str) -> Cow<'_, str> {
    static RUN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("[ \n]*[\u{2028}\u{2029}][ \n\u{2028}\u{2029}]*").expect("the pattern is sound")
    });
    if text.is_ascii() || !text.contains(['\u{85}', '\u{2028}', '\u{2029}']) {
        return text.into();
    }
    let unfold = |run: &Captures<'_>| {
        let indent = &run[0][run[0].trim_end_matches(' ').len()..];
        let breaks = run[0].replace(' ', "");
        let mut kept = breaks.strip_prefix('\n').unwrap_or(&breaks).chars().peekable();
        let mut out = String::new();
        while let Some(c) = kept.next() {
            out.push(c);
            if c == '\n' && kept.peek() != Some(&'\n') {
                out.extend(["\n", indent]);
            }
        }
        out
    };
    RUN.replace_all(&text.replace('\u{85}', "\n"), unfold).into_owned().into()
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Value>,
    repeated: usize,
    line: usize,
}

impl<'a> Reader<'a> {
    /// Returns the next event, or `None` at the end of the text.
    fn next(&mut self) -> Result<Option<Event<'a>>, String> {
        loop {
            let (event, span) = match self.parser.next() {
                Some(Ok(found)) => found,
                Some(Err(error)) => {
                    self.line = error.marker().line();
                    return Err(error.info());
                }
                None => return Ok(None),
            };
            self.line = span.start.line();
            if let Event::Alias { .. }
            | Event::Scalar { .. }
            | Event::SequenceStart { .. }
            | Event::SequenceEnd { .. }
            | Event::MappingStart { .. }
            | Event::MappingEnd { .. } = event
            {
                return Ok(Some(event));
            }
        }
    }

    fn expect_next(&mut self) -> Result<Event<'a>, String> {
        self.next()?.ok_or_else(|| "a value is missing".into())
    }

    fn document(&mut self) -> Result<Value, String> {
        let value = self.next()?.map(|event| self.value(event, 0)).transpose()?;
        self.next()?
            .map_or(Ok(value.unwrap_or_default()), |_| Err("a second document starts here".into()))
    }

    fn value(&mut self, event: Event<'a>, depth: usize) -> Result<Value, String> {
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        let (value, anchor, tag) = match event {
            Event::Alias { anchor_id: anchor, .. } => {
                let value = self.anchors.get(&anchor).ok_or("a value contains itself")?.clone();
                return self.repeat(&value, depth).map(|()| value);
            }
            Event::Scalar {
                value, style: ScalarStyle::Plain { .. }, anchor_id, tag: None, ..
            } => (plain(&value), anchor_id, None),
            Event::Scalar { value, anchor_id, tag, .. } => (value.into(), anchor_id, tag),
            Event::SequenceStart { anchor_id, tag, .. } => {
                (self.sequence(depth + 1)?, anchor_id, tag)
            }
            Event::MappingStart { anchor_id, tag, .. } => {
                (self.mapping(depth + 1)?, anchor_id, tag)
            }
            _ => return Err("a value is missing".into()),
        };
        let value = match tag {
            Some(tag) => tagged(&tag, value)?,
            None => value,
        };
        if anchor != 0 {
            self.repeat(&value, depth)?;
            self.anchors.insert(anchor, value.clone());
        }
        Ok(value)
    }

    fn sequence(&mut self, depth: usize) -> Result<Value, String> {
        let mut items = Vec::new();
        loop {
            match self.expect_next()? {
                Event::SequenceEnd { .. } => return Ok(items.into()),
                event => items.push(self.value(event, depth)?),
            }
        }
    }

    fn mapping(&mut self, depth: usize) -> Result<Value, String> {
        let mut map = Fields::new();
        loop {
            let event = self.expect_next()?;
            let is_merge = matches!(&event, Event::Scalar { value, style: ScalarStyle::Plain { .. }, tag: None, .. } if value == "<<");
            let key = match event {
                Event::MappingEnd { .. } => return Ok(map.into()),
                event => match self.value(event, depth)? {
                    Value::String(key) if !key.starts_with(RAW) => key,
                    key => format!("{RAW} {}", reflow(&key)),
                },
            };
            let event = self.expect_next()?;
            match self.value(event, depth)? {
                Value::Array(sources) if is_merge => {
                    sources.into_iter().try_for_each(|source| merge(&mut map, source))?;
                }
                source if is_merge => merge(&mut map, source)?,
                value => drop(map.insert(key, value)),
            }
        }
    }

    /// Counts one more copy of a value against the limits.
    fn repeat(&mut self, value: &Value, depth: usize) -> Result<(), String> {
        self.repeated += 8 + value.as_str().map_or(0, str::len);
        match value {
            _ if depth > MAX_DEPTH => Err(too_deep()),
            _ if self.repeated > MAX_REPEATED_BYTES => {
                Err(format!("its aliases expand to more than {MAX_REPEATED_BYTES} bytes"))
            }
            Value::Array(items) => items.iter().try_for_each(|item| self.repeat(item, depth + 1)),
            Value::Object(map) => map.iter().try_for_each(|(key, item)| {
                self.repeated += key.len();
                self.repeat(item, depth + 1)
            }),
            _ => Ok(()),
        }
    }
}

fn too_deep() -> String {
    format!("it nests deeper than {MAX_DEPTH}")
}

fn merge(map: &mut Fields, source: Value) -> Result<(), String> {
    let Value::Object(source) = source else { return Err("`<<` takes only mappings".into()) };
    source.into_iter().for_each(|(key, value)| _ = map.entry(key).or_insert(value));
    Ok(())
}

fn tagged(tag: &Tag, value: Value) -> Result<Value, String> {
    match tag.suffix_in_namespace("tag:yaml.org,2002:").as_deref() {
        Some("str" | "seq" | "map") => Ok(value),
        Some(
            name @ ("binary" | "bool" | "float" | "int" | "null" | "omap" | "pairs" | "set"
            | "timestamp"),
        ) => Ok(raw(&format!("!!{name} {}", reflow(&value)))),
        _ => Err(format!("the tag `{}` is not one of plain YAML's", tag.suffix())),
    }
}
