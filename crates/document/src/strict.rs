//! A JSON value from any `serde` format, refusing what JSON cannot hold or would drop in silence.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::map::Entry;
use serde_json::{Map, Number, Value};

use crate::quote;

/// It has no repeated key, no key but text, no bytes and no NaN.
pub(crate) struct Strict(pub Value);

impl<'de> Deserialize<'de> for Strict {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_any(Builder).map(Self)
    }
}

struct Builder;

macro_rules! as_they_are {
    ($($visit:ident: $type:ty),*) => {$(
        fn $visit<E>(self, value: $type) -> Result<Value, E> {
            Ok(value.into())
        }
    )*};
}

#[expect(clippy::cast_precision_loss, reason = "JSON text rounds such integers in the same way")]
impl<'de> Visitor<'de> for Builder {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a value that JSON can hold")
    }

    as_they_are!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_str: &str);

    fn visit_i128<E: Error>(self, number: i128) -> Result<Value, E> {
        Number::from_i128(number).map_or_else(|| self.visit_f64(number as f64), |n| Ok(n.into()))
    }

    fn visit_u128<E: Error>(self, number: u128) -> Result<Value, E> {
        Number::from_u128(number).map_or_else(|| self.visit_f64(number as f64), |n| Ok(n.into()))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Value, E> {
        let finite = Number::from_f64(number).map(Value::Number);
        finite.ok_or_else(|| E::custom("JSON has no NaN or infinity"))
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut source: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(Strict(item)) = source.next_element()? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut source: A) -> Result<Value, A::Error> {
        let mut members = Map::new();
        while let Some(key) = source.next_key::<String>()? {
            if members.is_empty() {
                // Growing from nothing, by way of three, took a sixth of the time.
                members = Map::with_capacity(7);
            }
            match members.entry(key) {
                Entry::Vacant(place) => _ = place.insert(source.next_value::<Strict>()?.0),
                Entry::Occupied(first) => {
                    return Err(A::Error::custom(format!("{} is given twice", quote(first.key()))));
                }
            }
        }
        Ok(members.into())
    }
}
