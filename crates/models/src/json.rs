//! JSON that borrows from the conversation, so that a request copies it only once.

use std::borrow::Cow;

use serde::{Serialize, Serializer};
use serde_json::Value;

/// Builds an object. A field whose value is `None` is left out.
macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => {
        $crate::json::Json::Object(vec![$(($key, $crate::json::Json::from($value))),*])
    };
}
pub(crate) use object;

pub(crate) enum Json<'a> {
    /// A field that is left out.
    Absent,
    Text(Cow<'a, str>),
    Borrowed(&'a Value),
    Owned(Box<Value>),
    /// A value written as JSON inside a string.
    Quoted(&'a Value),
    List(Vec<Json<'a>>),
    Object(Vec<(&'a str, Json<'a>)>),
}

impl<'a> Json<'a> {
    /// Returns a list, or nothing if it would be empty.
    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        let items: Vec<_> = items.into_iter().collect();
        if items.is_empty() { Self::Absent } else { Self::List(items) }
    }

    /// Returns nothing in place of an object that has no field.
    pub fn or_absent(self) -> Self {
        match &self {
            Self::Object(fields) if fields.iter().all(|field| field.1.is_absent()) => Self::Absent,
            _ => self,
        }
    }

    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    /// Sets a field of an object. Where both values are objects, it merges them.
    pub fn set(&mut self, key: &'a str, value: &'a Value) {
        let Self::Object(fields) = self else { return };
        match fields.iter_mut().find(|field| field.0 == key) {
            Some((_, old @ Self::Object(_))) if value.is_object() => old.merge(value),
            Some((_, old)) => *old = value.into(),
            None => fields.push((key, value.into())),
        }
    }

    /// Sets each field of an object.
    pub fn merge(&mut self, fields: &'a Value) {
        fields.as_object().into_iter().flatten().for_each(|(key, value)| self.set(key, value));
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(4096);
        serde_json::to_writer(&mut bytes, self).expect("every key is a string");
        bytes
    }
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Absent => to.serialize_none(),
            Self::Text(text) => to.serialize_str(text),
            Self::Borrowed(value) => value.serialize(to),
            Self::Owned(value) => value.serialize(to),
            Self::Quoted(value) => to.collect_str(value),
            Self::List(items) => to.collect_seq(items),
            Self::Object(fields) => {
                to.collect_map(fields.iter().filter(|it| !it.1.is_absent()).map(|it| (it.0, &it.1)))
            }
        }
    }
}

macro_rules! conversions {
    ($($from:ty => $convert:expr;)*) => {$(
        impl<'a> From<$from> for Json<'a> {
            fn from(value: $from) -> Self {
                $convert(value)
            }
        }
    )*};
}

conversions! {
    &'a str => |text| Self::Text(Cow::Borrowed(text));
    String => |text| Self::Text(Cow::Owned(text));
    Cow<'a, str> => Self::Text;
    &'a Value => Self::Borrowed;
    Cow<'a, Value> => |value| match value {
        Cow::Borrowed(value) => Self::Borrowed(value),
        Cow::Owned(value) => Self::Owned(Box::new(value)),
    };
    Value => |value| Self::Owned(Box::new(value));
    bool => |value| Value::from(value).into();
    u64 => |value| Value::from(value).into();
    f64 => |value| Value::from(value).into();
    Vec<Json<'a>> => Self::List;
}

impl<T: Into<Self>> From<Option<T>> for Json<'_> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Absent, Into::into)
    }
}

/// Reads a reply leniently: what is missing, or of another type, is empty.
pub(crate) trait Lenient {
    fn text(&self) -> &str;
    fn count(&self) -> u64;
    fn items(&self) -> &[Value];
}

impl Lenient for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    /// It is capped, so that no sum of counts overflows.
    fn count(&self) -> u64 {
        self.as_u64().unwrap_or_default().min(u32::MAX.into())
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }
}
