//! A JSON value from any `serde` format, refusing what JSON cannot hold or would drop in silence.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;

use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::map::Entry;
use serde_json::{Map, Number, Value};

use crate::quote;

/// Each value can have a finding, and those take far more memory than their values.
pub(crate) const MAX_VALUES: usize = 500_000;
pub(crate) const TOO_MANY: &str = "a document may hold at most 500000 values";
/// `serde_json` takes an object with this key for something else.
pub(crate) const RESERVED: &str = "$serde_json::private::RawValue";

/// It has no repeated key, no key but text, no bytes and no NaN.
pub(crate) struct Strict {
    pub value: Value,
    /// Where the keys that are in no array lie, if the format lends them out of its input.
    pub keys: Vec<Key>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Key {
    pub depth: usize,
    /// The address of its first letter. A key with an escape has none.
    pub address: Option<usize>,
}

impl Strict {
    /// Reads a value into the memory of one that is no longer needed.
    pub fn over<'de, D: Deserializer<'de>>(mut value: Value, source: D) -> Result<Self, D::Error> {
        let mut keys = Vec::with_capacity(128);
        let room = &Cell::new(MAX_VALUES);
        Builder { place: &mut value, keys: Some(&mut keys), depth: 0, room }.deserialize(source)?;
        Ok(Self { value, keys })
    }
}

impl<'de> Deserialize<'de> for Strict {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        Self::over(Value::Null, source)
    }
}

/// Writes a value over an old one. For as long as their keys agree, nothing is hashed or allocated.
struct Builder<'a> {
    place: &'a mut Value,
    keys: Option<&'a mut Vec<Key>>,
    depth: usize,
    /// How many more values there may be.
    room: &'a Cell<usize>,
}

impl Builder<'_> {
    #[expect(clippy::unnecessary_wraps, reason = "each visit ends with it")]
    fn set<E>(self, value: impl Into<Value>) -> Result<(), E> {
        *self.place = value.into();
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Builder<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<(), D::Error> {
        self.room.set(self.room.get().checked_sub(1).ok_or_else(|| D::Error::custom(TOO_MANY))?);
        source.deserialize_any(self)
    }
}

#[derive(serde::Deserialize)]
#[serde(transparent)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

macro_rules! as_they_are {
    ($($visit:ident: $type:ty),*) => {$(
        fn $visit<E>(self, value: $type) -> Result<(), E> {
            self.set(value)
        }
    )*};
}

#[expect(clippy::cast_precision_loss, reason = "JSON text rounds such integers in the same way")]
impl<'de> Visitor<'de> for Builder<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a value that JSON can hold")
    }

    as_they_are!(visit_bool: bool, visit_i64: i64, visit_u64: u64);

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        let Value::String(old) = self.place else { return self.set(text) };
        text.clone_into(old);
        Ok(())
    }

    fn visit_i128<E: Error>(self, number: i128) -> Result<(), E> {
        match Number::from_i128(number) {
            Some(exact) => self.set(exact),
            None => self.visit_f64(number as f64),
        }
    }

    fn visit_u128<E: Error>(self, number: u128) -> Result<(), E> {
        match Number::from_u128(number) {
            Some(exact) => self.set(exact),
            None => self.visit_f64(number as f64),
        }
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<(), E> {
        self.set(Number::from_f64(number).ok_or_else(|| E::custom("JSON has no NaN or infinity"))?)
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.set(())
    }

    fn visit_none<E>(self) -> Result<(), E> {
        self.set(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut source: A) -> Result<(), A::Error> {
        let mut items = if let Value::Array(old) = self.place.take() { old } else { Vec::new() };
        for n in 0.. {
            let mut item = items.get_mut(n).map(Value::take).unwrap_or_default();
            if source
                .next_element_seed(Builder {
                    place: &mut item,
                    keys: None,
                    depth: 0,
                    room: self.room,
                })?
                .is_none()
            {
                items.truncate(n);
                break;
            }
            match items.get_mut(n) {
                Some(place) => *place = item,
                None => items.push(item),
            }
        }
        self.set(items)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut source: A) -> Result<(), A::Error> {
        let mut members = if let Value::Object(old) = self.place.take() { old } else { Map::new() };
        let mut next = source.next_key::<Name>()?;
        let mut read = |key: &Name, place: &mut Value| {
            let address = matches!(key.0, Cow::Borrowed(_)).then(|| key.0.as_ptr().addr());
            self.keys.iter_mut().for_each(|keys| keys.push(Key { depth: self.depth, address }));
            source.next_value_seed(Builder {
                place,
                keys: self.keys.as_deref_mut(),
                depth: self.depth + 1,
                room: self.room,
            })?;
            source.next_key::<Name>()
        };
        let mut kept = 0;
        for (old, place) in &mut members {
            let Some(key) = next.as_ref().filter(|key| key.0 == **old) else { break };
            (next, kept) = (read(key, place)?, kept + 1);
        }
        if kept < members.len() {
            let mut places = 0..;
            members.retain(|_, _| places.next() < Some(kept));
        } else if kept == 0 && next.is_some() {
            // Most objects then never grow, and an empty one still takes no memory.
            members = Map::with_capacity(7);
        }
        while let Some(key) = next {
            if key.0 == RESERVED {
                return Err(A::Error::custom(format!("{} cannot be a key", quote(RESERVED))));
            }
            let Entry::Vacant(place) = members.entry(&*key.0) else {
                return Err(A::Error::custom(format!("{} is given twice", quote(&key.0))));
            };
            next = read(&key, place.insert(Value::Null))?;
        }
        self.set(members)
    }
}
