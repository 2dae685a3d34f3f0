//! Where each part of a JSON text lies. Only a text that has findings is outlined.

use std::collections::HashMap;
use std::ops::Range;

use crate::read::{MAX_DEPTH, MAX_FINDINGS};
use crate::{Finding, child, quote};

const COMMENT: &str = "JSON has no comments; remove this one";
const COMMA: &str = "JSON allows no comma after the last item; remove it";

#[derive(Default)]
struct Node {
    key: usize,
    value: usize,
    /// By key or index.
    children: HashMap<String, usize>,
}

/// An object or array that is not closed yet.
struct Open {
    node: usize,
    name: String,
    is_object: bool,
}

/// It follows any text without failing; `serde_json` judges the syntax.
#[derive(Default)]
pub(crate) struct Outline {
    nodes: Vec<Node>,
    /// Comments, trailing commas and repeated keys, each with its offset.
    pub slips: Vec<(usize, Finding)>,
    /// The comments and trailing commas.
    pub surplus: Vec<Range<usize>>,
}

impl Outline {
    pub fn of(text: &str) -> Self {
        let (mut outline, mut open) = (Self::default(), Vec::<Open>::new());
        let (mut key, mut comma, mut end) = (None, None, 0);
        while end < text.len() && open.len() <= MAX_DEPTH {
            let start = end;
            end += token_length(&text[start..]);
            let token = &text[start..end];
            match token.as_bytes() {
                [b' ' | b'\t' | b'\r' | b'\n' | b':'] => {}
                [b','] => comma = Some(start),
                [b'/', b'/' | b'*', ..] => {
                    outline.surplus.push(start..end);
                    outline.slip(start, "comment", &open, None, COMMENT);
                }
                [b'}' | b']'] => {
                    let is_filled = |open: &Open| !outline.nodes[open.node].children.is_empty();
                    if let Some(at) = comma.take().filter(|_| open.last().is_some_and(is_filled)) {
                        outline.surplus.push(at..at + 1);
                        outline.slip(at, "trailing-comma", &open, None, COMMA);
                    }
                    open.pop();
                }
                _ if key.is_none() && open.last().is_some_and(|open| open.is_object) => {
                    key = Some((start, serde_json::from_str(token).unwrap_or_default()));
                }
                _ => {
                    comma = None;
                    let (node, name) = outline.add(&open, key.take(), start);
                    if matches!(token, "{" | "[") {
                        open.push(Open { node, name, is_object: token == "{" });
                    }
                }
            }
        }
        outline
    }

    fn add(&mut self, open: &[Open], key: Option<(usize, String)>, at: usize) -> (usize, String) {
        let (node, parent) = (self.nodes.len(), open.last().map(|open| open.node));
        let index = || parent.map_or(0, |parent| self.nodes[parent].children.len()).to_string();
        let (key, name) = key.unwrap_or_else(|| (at, index()));
        self.nodes.push(Node { key, value: at, ..Node::default() });
        if parent.and_then(|p| self.nodes[p].children.insert(name.clone(), node)).is_some() {
            let message = format!("{} is given twice in this object; keep one", quote(&name));
            self.slip(key, "duplicate-key", open, Some(&name), &message);
        }
        (node, name)
    }

    fn slip(&mut self, at: usize, code: &'static str, open: &[Open], key: Option<&str>, why: &str) {
        if self.slips.len() <= MAX_FINDINGS {
            let names = open.iter().skip(1).map(|open| open.name.as_str()).chain(key);
            let path: String = names.map(|name| child("", name)).collect();
            self.slips.push((at, Finding::error(code, "syntax", path, why)));
        }
    }

    /// Returns the offset of what a pointer names, or else of the nearest thing around it.
    pub fn find(&self, pointer: &str, at_key: bool) -> usize {
        let Some(mut node) = self.nodes.first() else { return 0 };
        for name in pointer.split('/').skip(1) {
            match node.children.get(&name.replace("~1", "/").replace("~0", "~")) {
                Some(&next) => node = &self.nodes[next],
                None => return node.key,
            }
        }
        if at_key { node.key } else { node.value }
    }
}

fn token_length(rest: &str) -> usize {
    let is_mark = |byte: &u8| b"{}[]:,\"/ \t\r\n".contains(byte);
    let length = match rest.as_bytes() {
        [b'"', inner @ ..] => {
            let mut escaped = false;
            let closes = |&byte: &u8| {
                let is_plain = !std::mem::take(&mut escaped);
                escaped = is_plain && byte == b'\\';
                is_plain && byte == b'"'
            };
            inner.iter().position(closes).map(|at| at + 2)
        }
        [b'/', b'/', ..] => rest.find(['\r', '\n']),
        [b'/', b'*', ..] => rest[2..].find("*/").map(|at| at + 4),
        bytes => bytes.iter().position(is_mark).map(|at| at.max(1)),
    };
    length.unwrap_or(rest.len())
}
