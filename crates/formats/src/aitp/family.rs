//! How a family of v5's records is described, and where its files lie.

use serde_json::{Value, json};
use warrant_core::model::{Fields, Kind, Record};

use super::table::FAMILIES;
use super::{FORMAT, yaml};

/// What v5 is given where it needs a text that a record lacks. It reads back as unset.
pub(crate) const UNSTATED: &str = "unstated";

pub(crate) struct Family {
    /// The `kind` in its frontmatter, and the `family` in a record's origin.
    pub name: &'static str,
    pub kind: Kind,
    /// Where a record lies in a store, with `*` for its id.
    pub path: &'static str,
    /// The folder of its topic that holds a second copy.
    pub copy: Option<&'static str>,
    /// Its keys, the id first: `text`, `list[]`, `map{}` or `key=default`. One such as `text*`
    /// may not be empty in v5 though its field may here, and is then [`UNSTATED`].
    pub keys: &'static str,
    /// Of several rules for one field, the first that gives a value holds. A rule may name a key
    /// that v5 lacks and ignores, which is written only where its field is set.
    pub rules: &'static [Rule],
    /// Keys with no field here that people wrote, and that are shown and searched.
    pub shown: &'static str,
    /// The key and value that keep v5 from counting a retracted record.
    pub withdrawn: Option<(&'static str, &'static str)>,
}

/// Each value of a field, with v5's words for it. The first word is the one written, and `*` is
/// any other.
pub(crate) type Vocabulary = &'static [(&'static str, &'static str)];

/// How one of v5's keys and one field of ours stand for each other.
#[derive(Clone, Copy)]
pub(crate) enum Rule {
    /// A key and a field that hold the same.
    Same(&'static str, &'static str),
    /// A key and a field that name records of a family.
    Link(&'static str, &'static str, &'static str),
    /// A key whose map may name a claim anywhere in it, and the field that takes that claim.
    Linked(&'static str, &'static str),
    /// A key and a field that have their own words.
    Words(&'static str, &'static str, Vocabulary),
    /// A text with `{key}`s in it, and the field that it fills. It is never written back.
    Says(&'static str, &'static str),
    /// A field and the value that it has in the whole family.
    Is(&'static str, &'static str),
}

impl Rule {
    pub fn field(self) -> &'static str {
        match self {
            Self::Same(_, field)
            | Self::Link(_, field, _)
            | Self::Linked(_, field)
            | Self::Words(_, field, _)
            | Self::Says(_, field)
            | Self::Is(field, _) => field,
        }
    }

    /// Returns the key that its field is written to.
    pub fn key(self) -> Option<&'static str> {
        match self {
            Self::Same(key, _)
            | Self::Link(key, ..)
            | Self::Linked(key, _)
            | Self::Words(key, ..) => Some(key),
            Self::Says(..) | Self::Is(..) => None,
        }
    }
}

impl Family {
    pub fn named(name: &str) -> Option<&'static Self> {
        FAMILIES.iter().find(|family| family.name == name)
    }

    /// Returns the family whose records lie at a path in a store.
    pub fn at(path: &str) -> Option<&'static Self> {
        FAMILIES.iter().find(|family| {
            let (before, after) = family.path.split_once('*').unwrap_or_default();
            path.strip_prefix(before).and_then(|rest| rest.strip_suffix(after)).is_some_and(is_name)
        })
    }

    /// Returns the family that a record came from, or else the one that it goes out in.
    pub fn of(record: &Record) -> Option<&'static Self> {
        let origin = record.origin().filter(|origin| origin.format == FORMAT);
        let own = origin.and_then(|origin| Self::named(origin.family.as_deref()?));
        own.filter(|family| family.kind == record.kind()).or_else(|| {
            let fields = record.to_fields();
            let meets = |rule: &Rule| match *rule {
                Rule::Is(field, value) => fields.get(field) == Some(&yaml::plain(value)),
                _ => true,
            };
            FAMILIES.iter().find(|f| f.kind == record.kind() && f.rules.iter().all(meets))
        })
    }

    pub fn id_key(&self) -> &'static str {
        self.keys.split_whitespace().next().unwrap_or_default()
    }

    /// Returns where the record with an id lies, unless no file can have that name.
    pub fn path_of(&self, id: &str) -> Option<String> {
        is_name(id).then(|| self.path.replace('*', id))
    }

    /// Returns where a record's second copy lies.
    pub fn copy_of(&self, topic: &str, id: &str) -> Option<String> {
        let folder = self.copy.filter(|_| is_name(topic) && is_name(id))?;
        Some(format!("topics/{topic}/{folder}/{id}.md"))
    }

    /// Returns the frontmatter of a record that has nothing set.
    pub fn blank(&self) -> Fields {
        let entry = |key: &str| -> (String, Value) {
            match (key.split_once('='), key.strip_suffix("[]"), key.strip_suffix("{}")) {
                (Some((key, value)), ..) => (key.into(), yaml::plain(value)),
                (_, Some(key), _) => (key.into(), json!([])),
                (.., Some(key)) => (key.into(), json!({})),
                _ if key.ends_with('*') => (key.trim_end_matches('*').into(), UNSTATED.into()),
                _ => (key.into(), json!("")),
            }
        };
        self.keys.split_whitespace().map(entry).chain([("kind".into(), self.name.into())]).collect()
    }
}

/// Returns whether a text can be one part of a path, with `.md` after it.
fn is_name(text: &str) -> bool {
    !matches!(text, "" | "." | ".." | ".git")
        && text.len() <= 252
        && !text.contains(['/', '\\', '\0'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_names_only_what_exists() {
        for family in FAMILIES {
            for &rule in family.rules {
                assert!(family.kind.field(rule.field()).is_some(), "{}", rule.field());
                if let Rule::Link(_, _, target) = rule {
                    assert!(Family::named(target).is_some(), "{target}");
                }
            }
            assert_eq!(Family::at(&family.path_of("a").unwrap()).unwrap().name, family.name);
        }
    }
}
