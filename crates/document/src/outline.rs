//! Where each part of a JSON text lies. Only a text that has findings is outlined.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use crate::read::{MAX_DEPTH, MAX_FINDINGS};
use crate::strict::{MAX_VALUES, RESERVED};
use crate::{Finding, child, quote};

const COMMENT: &str = "JSON has no comments; remove this one";
const COMMA: &str = "JSON allows no comma after the last item; remove it";

/// A value. Its descendants follow it in the list of nodes.
struct Node {
    /// Its key, with the quotes. It is empty for an item of an array, and starts where the item does.
    key: Range<usize>,
    value: usize,
    parent: usize,
    /// The first node that is no descendant.
    end: usize,
}

/// It follows any text without failing; `serde_json` judges the syntax.
pub(crate) struct Outline<'a> {
    text: &'a str,
    nodes: Vec<Node>,
    /// The comments and trailing commas, each with the node that it is in.
    surplus: Vec<(Range<usize>, usize)>,
}

impl<'a> Outline<'a> {
    /// Outlines a whole text, or the value of the member whose `:` the text starts with.
    pub fn of(text: &'a str) -> Self {
        let (mut nodes, mut surplus) = (Vec::<Node>::with_capacity(64), Vec::new());
        let (bytes, mut open) = (text.as_bytes(), Vec::<usize>::new());
        let is_member = text.trim_start().starts_with(':');
        let (mut key, mut comma, mut end) = (None, None, 0);
        let is_token = |byte: &u8| *byte > b' ' && *byte != b':';
        while let Some(gap) = bytes[end..]
            .iter()
            .position(is_token)
            .filter(|_| open.len() <= MAX_DEPTH && nodes.len() <= MAX_VALUES)
        {
            let (start, parent) = (end + gap, open.last().copied().unwrap_or_default());
            end = start + token_length(&bytes[start..]);
            match bytes[start..end] {
                [b','] => comma = Some(start),
                [b'/', b'/' | b'*', ..] => surplus.push((start..end, parent)),
                [b'}' | b']'] => {
                    let count = nodes.len();
                    surplus.extend(
                        comma.take().filter(|_| count > parent + 1).map(|at| (at..at + 1, parent)),
                    );
                    open.pop().inspect(|&closed| nodes[closed].end = count);
                }
                _ if key.is_none() && !open.is_empty() && bytes[nodes[parent].value] == b'{' => {
                    key = Some(start..end);
                }
                _ => {
                    comma = None;
                    open.extend(matches!(bytes[start], b'{' | b'[').then_some(nodes.len()));
                    let key = key.take().unwrap_or(start..start);
                    nodes.push(Node { key, value: start, parent, end: nodes.len() + 1 });
                }
            }

            if open.is_empty() && !nodes.is_empty() && is_member {
                break;
            }
        }
        let count = nodes.len();
        open.into_iter().for_each(|unclosed| nodes[unclosed].end = count);
        Self { text, nodes, surplus }
    }

    /// Returns how many values it has met. It stops one past the limit.
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Returns the text with spaces for its comments and trailing commas.
    pub fn cleaned(&self) -> Vec<u8> {
        let mut clean = self.text.as_bytes().to_vec();
        self.surplus.iter().for_each(|(range, _)| clean[range.clone()].fill(b' '));
        clean
    }

    /// Returns the comments, trailing commas and repeated keys, each with its offset.
    pub fn slips(&self) -> Vec<(usize, Finding)> {
        let slip = |at, code, node, why: &str| {
            (at, Finding::error(code, "syntax", self.pointer(node), why))
        };
        let surplus = self.surplus.iter().map(|(range, node)| match range.len() {
            1 => slip(range.start, "trailing-comma", *node, COMMA),
            _ => slip(range.start, "comment", *node, COMMENT),
        });
        let mut seen = HashSet::new();
        let repeated = self.nodes.iter().enumerate().filter_map(|(n, node)| {
            if self.key(n)? == RESERVED {
                return Some(slip(
                    node.key.start,
                    "reserved-key",
                    n,
                    "this cannot be a key; rename it",
                ));
            }
            let name = self.key(n).filter(|name| !seen.insert((node.parent, name.clone())))?;
            let why = format!("{} is given twice in this object; keep one", quote(&name));
            Some(slip(node.key.start, "duplicate-key", n, &why))
        });
        let mut slips: Vec<_> = surplus.chain(repeated).take(MAX_FINDINGS + 1).collect();
        slips.sort_by_key(|slip| slip.0);
        slips
    }

    /// Returns the offset of what a pointer names, or else of the nearest thing around it. It is
    /// `None` if that is the key of the whole, which lies before the text.
    pub fn find(&self, pointer: &str, at_key: bool) -> Option<usize> {
        let key = |node: usize| (node > 0).then(|| self.nodes[node].key.start);
        let mut at = 0;
        for name in pointer.split('/').skip(1) {
            let name =
                if name.contains('~') { &name.replace("~1", "/").replace("~0", "~") } else { name };
            let found = match self.text.as_bytes()[self.nodes[at].value] {
                b'[' => name.parse().ok().and_then(|index| self.children(at).nth(index)),
                _ => {
                    self.children(at).filter(|&n| self.key(n).is_some_and(|key| key == name)).last()
                }
            };
            let Some(next) = found else { return key(at) };
            at = next;
        }
        if at_key { key(at) } else { Some(self.nodes[at].value) }
    }

    fn children(&self, parent: usize) -> impl Iterator<Item = usize> {
        let within = move |n: usize| (n < self.nodes[parent].end).then_some(n);
        std::iter::successors(within(parent + 1), move |&n| within(self.nodes[n].end))
    }

    fn key(&self, node: usize) -> Option<Cow<'a, str>> {
        let quoted = &self.text[self.nodes[node].key.clone()];
        match quoted.contains('\\') {
            true => serde_json::from_str(quoted).ok(),
            false => quoted.strip_prefix('"')?.strip_suffix('"').map(Cow::from),
        }
    }

    fn pointer(&self, node: usize) -> String {
        let Some(parent) = self.nodes.get(node).map(|found| found.parent).filter(|_| node > 0)
        else {
            return String::new();
        };
        let index = || self.children(parent).take_while(|&n| n < node).count().to_string().into();
        child(&self.pointer(parent), &self.key(node).unwrap_or_else(index))
    }
}

fn token_length(rest: &[u8]) -> usize {
    let length = match rest {
        [b'"', ..] => {
            let mut escaped = 0;
            memchr::memchr2_iter(b'"', b'\\', rest).find_map(|at| {
                let is_plain = at != escaped;
                escaped = if is_plain { at + 1 } else { escaped };
                (is_plain && rest[at] == b'"').then_some(at + 1)
            })
        }
        [b'{' | b'}' | b'[' | b']' | b',', ..] => Some(1),
        [b'/', b'/', ..] => memchr::memchr2(b'\r', b'\n', rest),
        [b'/', b'*', inner @ ..] => memchr::memmem::find(inner, b"*/").map(|at| at + 4),
        _ => {
            let ends = |byte: &u8| {
                matches!(byte, 0..=b' ' | b'{' | b'}' | b'[' | b']' | b':' | b',' | b'"' | b'/')
            };
            rest.iter().position(ends).map(|at| at.max(1))
        }
    };
    length.unwrap_or(rest.len())
}
