//! The table, read from v5 to Warrant.

use serde_json::Value;
use warrant_core::model::{Fields, Form, Origin, Record, Role};

use super::document::{Document, items};
use super::family::{Family, Rule, UNSTATED};
use super::names::{Names, new_origin};
use super::table::CLAIM;
use super::{BODY, RETRACTED, yaml};

impl Family {
    /// Returns the id in a document, or why it cannot be a record.
    pub fn name_in(&self, document: &Document) -> Result<String, String> {
        let lacks = |key: &str| format!("its frontmatter has no `{key}`");
        let name = document.text(self.id_key()).ok_or_else(|| lacks(self.id_key()))?;
        // Most kinds cannot be without the record that they are filed under.
        let is_filed = Record::imported(self.kind, Fields::new(), &Origin::default())
            .is_ok_and(|empty| !empty.links().is_empty());
        let keys: Vec<_> = (self.rules.iter())
            .filter_map(|rule| match (*rule, self.kind.field(rule.field())?.form) {
                (Rule::Link(key, ..), Form::Link(Role::Parent, _)) if is_filed => Some(key),
                _ => None,
            })
            .collect();
        match keys.last() {
            Some(key) if keys.iter().all(|key| references(document, key, "").next().is_none()) => {
                Err(lacks(key))
            }
            _ => Ok(name),
        }
    }

    /// Returns the fields that a document gives. A value that its field cannot take is left out.
    pub fn fields(&self, document: &Document, names: &Names) -> Fields {
        let mut fields = Fields::new();
        for &rule in self.rules {
            if !fields.contains_key(rule.field()) {
                let value = self.value(rule, document, names);
                fields.extend(value.map(|value| (rule.field().to_owned(), value)));
            }
        }
        let title = self.kind.title_field().name;
        fields.entry(title).or_insert_with(|| document.text(self.id_key()).into());
        fields.extend(document.text(RETRACTED).map(|why| (RETRACTED.to_owned(), why.into())));
        fields
    }

    fn value(&self, rule: Rule, document: &Document, names: &Names) -> Option<Value> {
        let form = self.kind.field(rule.field())?.form;
        let list = |items: Vec<String>| (!items.is_empty()).then(|| items.into());
        match rule {
            Rule::Same(key, _) => match form {
                Form::Texts | Form::Sources => list(document.texts(key)),
                Form::Choice(choices) => {
                    word(document, key).filter(|word| choices.contains(&&**word)).map(Into::into)
                }
                Form::Flag => document.front.get(key).filter(|value| value.is_boolean()).cloned(),
                Form::Values => document.front.get(key).filter(|value| value.is_object()).cloned(),
                _ => document.text(key).filter(|text| text != UNSTATED).map(Into::into),
            },
            Rule::Link(key, _, family) => {
                let mut ids = references(document, key, family)
                    .map(|name| names.id(family, &name).to_string());
                match form {
                    Form::Links(..) => list(ids.collect()),
                    _ => ids.next().map(Into::into),
                }
            }
            Rule::Linked(key, _) => {
                let mut named = document.front.get(key)?.as_object()?.values().flat_map(items);
                named.find_map(|name| Some(names.known(CLAIM, name.as_str()?)?.as_str().into()))
            }
            Rule::Words(key, _, vocabulary) => {
                let given = word(document, key).unwrap_or_default();
                let fits = |words: &str| words.split(' ').any(|word| word == given || word == "*");
                let (value, _) = vocabulary.iter().find(|(_, words)| fits(words))?;
                Some(yaml::plain(value)).filter(|value| !value.is_null())
            }
            Rule::Says(template, _) => {
                // Between the braces, every second part is a key.
                let parts = template.split(['{', '}']).enumerate().map(|(at, part)| match at % 2 {
                    0 => part.to_owned(),
                    _ => document.text(part).unwrap_or_default(),
                });
                yaml::text(&parts.collect::<String>().trim().into()).map(Into::into)
            }
            Rule::Is(_, value) => Some(yaml::plain(value)),
        }
    }

    /// Returns the family and id of each record that a document's fields will link to.
    pub fn links<'a>(
        &'a self,
        document: &'a Document,
    ) -> impl Iterator<Item = (&'static str, String)> + 'a {
        let links = self.rules.iter().filter_map(|rule| match *rule {
            Rule::Link(key, _, family) => Some((key, family)),
            _ => None,
        });
        links.flat_map(|(key, family)| references(document, key, family).map(move |n| (family, n)))
    }

    /// Returns the origin of a record, which holds all of its document.
    pub fn origin(&self, name: &str, Document { front, body }: Document) -> Origin {
        let shown = self.shown.split(' ').filter_map(|key| front.get_key_value(key));
        let mut prose: Fields = shown
            .filter(|(_, value)| yaml::text(value).is_some())
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect();
        prose.extend((!body.is_empty()).then(|| (BODY.to_owned(), body.into())));
        Origin { prose, rest: front, ..new_origin(self.name, name) }
    }
}

fn word(document: &Document, key: &str) -> Option<String> {
    document.text(key).map(|text| text.trim().to_lowercase())
}

/// Returns the ids under a key. Each may be typed, as in `aitp:evidence:ID`.
pub(super) fn references(
    document: &Document,
    key: &str,
    family: &'static str,
) -> impl Iterator<Item = String> + use<> {
    document.texts(key).into_iter().filter(|given| given != UNSTATED).map(move |given| {
        let typed = given.strip_prefix("aitp:").unwrap_or(&given).strip_prefix(family);
        typed.and_then(|rest| rest.strip_prefix(':')).map(str::to_owned).unwrap_or(given)
    })
}
