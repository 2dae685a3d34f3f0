//! What is wrong with a document, and where.

use memchr::{memchr_iter, memchr2, memrchr2};
use serde::Serialize;

use crate::secret::{may_show_secret, redacted};

/// How many characters a message quotes, and an excerpt shows on each side of its place.
const REACH: usize = 60;
/// How many bytes of a long line are searched for a secret, on each side of an excerpt's place.
const SEARCHED: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Level {
    /// The document is invalid.
    Error,
    /// It is valid, but cannot work as written or is unwise.
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub level: Level,
    /// The kind of fault, such as `unknown-key`. Scripts may rely on it.
    pub code: &'static str,
    /// What was broken: `syntax`, `limits`, `schema`, or a rule of the document's own format.
    pub rule: &'static str,
    /// What is wrong and what to do. It may quote the document, so escape it for a terminal.
    pub message: String,
    /// A JSON pointer; empty for the whole document.
    pub path: String,
    /// Counted from 1. CBOR has no lines.
    pub line: Option<u32>,
    /// Counted from 1, in characters.
    pub column: Option<u32>,
    /// A line that may hold a secret has none.
    #[serde(skip)]
    pub excerpt: Option<Box<Excerpt>>,
    #[serde(skip)]
    pub(crate) at_key: bool,
}

/// A source line, cut at a finding's column. It is raw text, so escape it for a terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    pub before: String,
    pub after: String,
}

impl Finding {
    pub fn error(
        code: &'static str,
        rule: &'static str,
        path: impl Into<String>,
        message: impl Into<String>,
    ) -> Self {
        let (level, path, message) = (Level::Error, path.into(), redacted(&message.into()));
        Self {
            level,
            code,
            rule,
            message,
            path,
            line: None,
            column: None,
            excerpt: None,
            at_key: false,
        }
    }

    pub fn warning(
        code: &'static str,
        rule: &'static str,
        path: impl Into<String>,
        message: impl Into<String>,
    ) -> Self {
        Self { level: Level::Warning, ..Self::error(code, rule, path, message) }
    }

    /// Points at the key of the path's member, and not at its value.
    pub fn at_key(self) -> Self {
        Self { at_key: true, ..self }
    }

    pub fn is_error(&self) -> bool {
        self.level == Level::Error
    }

    /// Places the finding at a byte of a text.
    pub fn placed(mut self, text: &str, offset: usize) -> Self {
        self.place(text, offset);
        self
    }

    pub(crate) fn place(&mut self, text: &str, offset: usize) {
        let (head, tail) = text.split_at(text.floor_char_boundary(offset));
        let bytes = head.as_bytes();
        let start = &head[memrchr2(b'\n', b'\r', bytes).map_or(0, |end| end + 1)..];
        let rest = &tail[..memchr2(b'\n', b'\r', tail.as_bytes()).unwrap_or(tail.len())];
        let lone_returns = memchr_iter(b'\r', bytes).filter(|at| bytes.get(at + 1) != Some(&b'\n'));
        let breaks = memchr_iter(b'\n', bytes).count() + lone_returns.count();
        self.line = (breaks + 1).try_into().ok();
        self.column = (start.chars().count() + 1).try_into().ok();
        let from = head.len() - start.len().min(SEARCHED);
        let to = head.len() + rest.len().min(SEARCHED);
        let line = &text[text.floor_char_boundary(from)..text.floor_char_boundary(to)];
        if may_show_secret(line) || may_show_secret(&self.path) {
            return;
        }
        let before = match start.char_indices().nth_back(REACH) {
            Some((cut, _)) => format!("…{}", &start[cut..]),
            None => start.into(),
        };
        self.excerpt = Some(Box::new(Excerpt { before, after: cut_short(rest) }));
    }
}

/// Secrets go first, as one that was cut could no longer be known by its shape.
pub(crate) fn shortened(text: &str) -> String {
    cut_short(&redacted(text))
}

fn cut_short(text: &str) -> String {
    text.char_indices().nth(REACH).map_or(text.into(), |(cut, _)| format!("{}…", &text[..cut]))
}

/// Returns a user's text in backticks, cut short if it is long.
pub fn quote(text: &str) -> String {
    format!("`{}`", shortened(text))
}

/// Returns the JSON pointer of a member of what `parent` points to.
pub fn child(parent: &str, key: &str) -> String {
    format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// Returns the choice that `given` may be a misspelling of.
pub fn closest<'a>(given: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let given = cut_short(given).to_lowercase();
    let scored = choices.into_iter().map(|c| (strsim::jaro_winkler(&given, &c.to_lowercase()), c));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}
