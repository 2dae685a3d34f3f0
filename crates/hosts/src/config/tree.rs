//! JSON and TOML as one kind of tree, which knows where in the text each part lies.

use std::ops::Range;

use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast};
use serde_json::Value;
use toml_edit::{Item, Table, TableLike};

/// A place in a text, and what is wrong there.
pub(super) type Fault = (usize, String);

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub key: Option<String>,
    /// Its text, with its key. A TOML table's is its header and values, without its sub-tables.
    pub span: Range<usize>,
    /// The text between its brackets, if it has those.
    pub inner: Option<Range<usize>>,
    pub shape: Shape,
    pub children: Vec<Node>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Shape {
    Map,
    List,
    Plain(Value),
}

impl Node {
    /// Returns a member. Of two with one key the last counts, as it does for the hosts.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.children.iter().rfind(|child| child.key.as_deref() == Some(key))
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        match &self.get(key)?.shape {
            Shape::Plain(value) => value.as_str(),
            _ => None,
        }
    }

    pub fn value(&self) -> Value {
        let members = self.children.iter();
        match &self.shape {
            Shape::Map => members.map(|m| (m.key.clone().unwrap_or_default(), m.value())).collect(),
            Shape::List => members.map(Self::value).collect(),
            Shape::Plain(value) => value.clone(),
        }
    }

    fn new(span: Range<usize>, shape: Shape, children: Vec<Self>) -> Self {
        Self { key: None, span, inner: None, shape, children }
    }

    fn bracketed(span: Range<usize>, shape: Shape, children: Vec<Self>) -> Self {
        Self { inner: Some(span.start + 1..span.end - 1), ..Self::new(span, shape, children) }
    }

    fn keyed(self, key: &str, start: usize) -> Self {
        Self { key: Some(key.into()), span: start..self.span.end, ..self }
    }
}

/// Parses JSON with comments and trailing commas. A text with no value gives `None`.
pub(super) fn json(text: &str) -> Result<Option<Node>, Fault> {
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &options);
    Ok(parsed.map_err(|error| (error.range().start, error.kind().to_string()))?.value.map(of_json))
}

fn of_json(value: ast::Value<'_>) -> Node {
    let span = value.start()..value.end();
    let member = |member: ast::ObjectProp<'_>| {
        of_json(member.value).keyed(member.name.as_str(), member.name.start())
    };
    match value {
        ast::Value::Object(map) => {
            Node::bracketed(span, Shape::Map, map.properties.into_iter().map(member).collect())
        }
        ast::Value::Array(list) => {
            Node::bracketed(span, Shape::List, list.elements.into_iter().map(of_json).collect())
        }
        plain => Node::new(span, Shape::Plain(plain.into()), vec![]),
    }
}

pub(super) fn toml(text: &str) -> Result<Node, Fault> {
    let document = toml_edit::Document::parse(text)
        .map_err(|error| (error.span().unwrap_or_default().start, error.message().to_owned()))?;
    Ok(Node::new(0..0, Shape::Map, members(document.as_table(), text)))
}

fn members(table: &dyn TableLike, text: &str) -> Vec<Node> {
    let member = |(key, item): (&str, &Item)| {
        let node = match item {
            Item::Value(value) => of_toml(value, text),
            Item::Table(table) => of_table(table, text),
            _ => {
                let tables = item.as_array_of_tables().into_iter().flatten();
                Node::new(0..0, Shape::List, tables.map(|table| of_table(table, text)).collect())
            }
        };
        let named = table.key(key).and_then(toml_edit::Key::span).filter(|_| item.is_value());
        let start = named.map_or(node.span.start, |span| span.start);
        node.keyed(key, start)
    };
    table.iter().map(member).collect()
}

/// A table with no header of its own has no text.
fn of_table(table: &Table, text: &str) -> Node {
    let header = table.span().filter(|_| !table.is_implicit()).unwrap_or_default();
    let values = table.get_values().into_iter().filter_map(|(_, value)| value.span());
    let end = values.filter(|_| !header.is_empty()).fold(header.end, |end, span| end.max(span.end));
    Node::new(header.start..end, Shape::Map, members(table, text))
}

fn of_toml(value: &toml_edit::Value, text: &str) -> Node {
    use toml_edit::Value::{Array, InlineTable, Integer, String};
    let span = value.span().unwrap_or_default();
    let plain = |value| Node::new(span.clone(), Shape::Plain(value), vec![]);
    match value {
        InlineTable(map) if map.is_dotted() => Node::new(span, Shape::Map, members(map, text)),
        InlineTable(map) => Node::bracketed(span, Shape::Map, members(map, text)),
        Array(list) => {
            Node::bracketed(span, Shape::List, list.iter().map(|v| of_toml(v, text)).collect())
        }
        String(string) => plain(string.value().as_str().into()),
        Integer(number) => plain((*number.value()).into()),
        _ => plain(text[span.clone()].into()),
    }
}
