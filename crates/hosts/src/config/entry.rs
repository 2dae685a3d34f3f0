//! Our entries in JSON and TOML: a server among the servers, and a hook among the hooks.

use std::ops::Range;
use std::path::Path;

use serde::Serialize;
use serde_json::ser::PrettyFormatter;
use serde_json::{Value, json};
use warrant_core::Result;

use super::splice::{self, Members};
use super::tree::{Node, Shape};
use super::{Config, Empties, HOOKS, Place};
use crate::host::{Dialect, PROGRAM};

impl Place {
    /// Returns the keys that lead to the piece's container, and that container's shape.
    fn container(self) -> (Vec<&'static str>, Shape) {
        match self {
            Self::Server(key) => (vec![key], Shape::Map),
            Self::Hook(Dialect::Grouped, event) => (vec![HOOKS, event], Shape::List),
            _ => (vec![HOOKS], Shape::List),
        }
    }

    fn is_at(self, member: &Node) -> bool {
        match self {
            Self::Hook(Dialect::Grouped, _) => handlers(member).any(is_our_handler),
            Self::Hook(_, event) => member.text("event") == Some(event) && is_our_handler(member),
            _ => member.key.as_deref() == Some(PROGRAM),
        }
    }
}

fn handlers(group: &Node) -> impl Iterator<Item = &Node> + Clone {
    group.get(HOOKS).into_iter().flat_map(|list| &list.children)
}

fn is_our_handler(handler: &Node) -> bool {
    let words: Vec<_> = handler.text("command").unwrap_or_default().split_whitespace().collect();
    let is_program = |word: &str| Path::new(word.trim_matches(['"', '\''])).ends_with(PROGRAM);
    words.windows(2).any(|pair| is_program(pair[0]) && pair[1] == "hook")
}

impl Config {
    pub(super) fn entry(&self, place: Place) -> Result<Option<Value>> {
        let tree = self.tree()?;
        let found = self.find(tree.as_ref(), place)?.1;
        let Some(&ours) = found.last() else { return Ok(None) };
        let (mut value, mut parts) = (ours.value(), vec![ours]);
        // The user may have put handlers of their own in our group.
        if !handlers(ours).all(is_our_handler) {
            parts = handlers(ours).filter(|handler| is_our_handler(handler)).collect();
            value[HOOKS] = parts.iter().map(|handler| handler.value()).collect();
        }
        // No string of ours holds these.
        let has_comment = |part: &&Node| {
            ["#", "//", "/*"].iter().any(|sign| self.text[part.span.clone()].contains(sign))
        };
        if let Some(map) =
            value.as_object_mut().filter(|_| found.len() > 1 || parts.iter().any(has_comment))
        {
            map.insert(
                "#".into(),
                found.iter().map(|node| &self.text[node.span.clone()]).collect(),
            );
        }
        Ok(Some(value))
    }

    /// Returns the containers on the way to a piece, as far as they exist, and each entry in its place.
    fn find<'a>(
        &self,
        root: Option<&'a Node>,
        place: Place,
    ) -> Result<(Vec<&'a Node>, Vec<&'a Node>)> {
        let (keys, last) = place.container();
        let (mut way, mut next) = (Vec::new(), root);
        while let Some(node) = next {
            let key = keys.get(way.len());
            let shape = if key.is_some() { &Shape::Map } else { &last };
            if node.shape != *shape {
                let name = node.key.as_ref().map_or("the file".into(), |key| format!("`{key}`"));
                let wanted = if *shape == Shape::Map { "named entries" } else { "a list" };
                return Err(self.fault(node.span.start, &format!("{name} must hold {wanted}")));
            }
            way.push(node);
            next = key.and_then(|key| node.get(key));
        }
        let members = way.get(keys.len()).into_iter().flat_map(|node| &node.children);
        let ours = members.filter(|member| place.is_at(member)).collect();
        Ok((way, ours))
    }

    pub(super) fn add(&mut self, place: Place, piece: &Value, empties: &mut Empties) -> Result<()> {
        let (tree, (mut keys, shape)) = (self.tree()?, place.container());
        let way = self.find(tree.as_ref(), place)?.0;
        let mut value = if shape == Shape::Map { json!({PROGRAM: piece}) } else { json!([piece]) };
        for key in keys[way.len().saturating_sub(1)..].iter().rev() {
            value = json!({*key: value});
        }
        if let Some(members) = way.last().and_then(|container| members(container)) {
            let inner = &self.text[members.inner.clone()];
            if splice::is_blank(inner) {
                empties.insert(keys[..way.len() - 1].join("."), inner.into());
            }
            let is_toml = self.is_toml();
            let spreads = !is_toml && (way.len() == 1 || self.text.trim().contains('\n'));
            members.push(&mut self.text, spreads, |unit| match is_toml {
                true => toml_members(&value).join(", "),
                false => json_member(&value, unit),
            });
        } else if self.is_toml() {
            keys.extend((shape == Shape::Map).then_some(PROGRAM));
            let (open, close) = if shape == Shape::Map { ("[", "]") } else { ("[[", "]]") };
            let table =
                format!("{open}{}{close}\n{}", keys.join("."), toml_members(piece).join("\n"));
            splice::append(&mut self.text, &table);
        } else {
            splice::append(&mut self.text, &format!("{value:#}"));
        }
        Ok(())
    }

    /// Cuts out one stretch of a piece, and returns whether there was any.
    pub(super) fn cut(&mut self, place: Place, empties: &mut Empties) -> Result<bool> {
        let (tree, (keys, _)) = (self.tree()?, place.container());
        let (mut way, mut found) = self.find(tree.as_ref(), place)?;
        let Some(mut ours) = found.pop() else { return Ok(false) };
        if handlers(ours).count() > 1 && !handlers(ours).all(is_our_handler) {
            way.extend(ours.get(HOOKS));
            ours = handlers(ours).find(|handler| is_our_handler(handler)).unwrap_or(ours);
        }
        while let Some(container) = way.pop() {
            let Some(members) = members(container) else {
                let Some(table) = last_table(ours, &self.text) else { return Ok(false) };
                splice::cut_block(&mut self.text, table);
                return Ok(true);
            };
            if !members.holds_only(&self.text, &ours.span) {
                members.cut(&mut self.text, &ours.span);
                return Ok(true);
            }
            // In TOML, brackets are always the user's.
            let space = empties.remove(&keys[..way.len()].join("."));
            if let Some(space) = space.or(self.is_toml().then(String::new)) {
                self.text.replace_range(members.inner, &space);
                return Ok(true);
            }
            ours = container;
        }
        splice::cut_block(&mut self.text, ours.span.clone());
        Ok(true)
    }
}

fn members(container: &Node) -> Option<Members> {
    let mut spans: Vec<_> = container.children.iter().map(extent).collect();
    spans.sort_by_key(|span| span.end);
    Some(Members { inner: container.inner.clone()?, spans })
}

/// Returns a member's text. One that dotted keys make up ends with the last of them.
fn extent(member: &Node) -> Range<usize> {
    let parts = member.children.iter().filter(|_| member.inner.is_none());
    member.span.start..parts.fold(member.span.end, |end, part| end.max(extent(part).end))
}

/// Returns the lines of a TOML entry, starting with those of its sub-tables.
fn last_table(entry: &Node, text: &str) -> Option<Range<usize>> {
    let mut tables = entry.children.iter().filter(|child| child.inner.is_none());
    let below = tables.find_map(|child| last_table(child, text));
    let starts_line = text[..entry.span.start].trim_end_matches([' ', '\t']).ends_with('\n');
    let is_table = text[entry.span.clone()].starts_with('[');
    below.or((is_table || (starts_line && entry.inner.is_some())).then(|| entry.span.clone()))
}

/// Returns the one member of a JSON object or array.
fn json_member(container: &Value, unit: Option<&str>) -> String {
    let (key, value) = match container.as_object().and_then(|map| map.iter().next()) {
        Some((key, value)) => (format!("\"{key}\": "), value),
        None => (String::new(), &container[0]),
    };
    let Some(unit) = unit else { return format!("{key}{value}") };
    let (mut bytes, formatter) = (Vec::new(), PrettyFormatter::with_indent(unit.as_bytes()));
    _ = value.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, formatter));
    format!("{key}{}", String::from_utf8_lossy(&bytes))
}

/// Returns the members of a table or array of ours, whose keys need no quotes.
fn toml_members(container: &Value) -> Vec<String> {
    let inline = |value: &Value| match value {
        Value::Object(_) => format!("{{ {} }}", toml_members(value).join(", ")),
        Value::Array(_) => format!("[{}]", toml_members(value).join(", ")),
        plain => plain.to_string(),
    };
    match container.as_object() {
        Some(map) => map.iter().map(|(key, value)| format!("{key} = {}", inline(value))).collect(),
        None => container.as_array().into_iter().flatten().map(inline).collect(),
    }
}
