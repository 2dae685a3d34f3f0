//! What a scalar with no quotes means.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::RAW;

/// The ledger hashes numbers as doubles, which hold integers exactly up to here.
const MAX_INTEGER: u64 = 1 << 53;

/// The integers, floats and times of YAML 1.1. A float needs a dot, and its exponent a sign.
static TYPED: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x-u) ^(?:
        [-+]? (?: 0b[01_]+ | 0x[0-9a-fA-F_]+ | 0[0-7_]* | [1-9][\d_]* (?: :[0-5]?\d )* )
      | (?: [-+]? \d[\d_]* \. [\d_]* | \. \d[\d_]* ) (?: [eE][-+]\d+ )?
      | [-+]? \d[\d_]* (?: :[0-5]?\d )+ \. [\d_]*
      | [-+]? \. (?: inf | Inf | INF ) | \. (?: nan | NaN | NAN )
      | \d{4}-\d\d-\d\d
      | \d{4}-\d\d?-\d\d? (?: [Tt] | [\ \t]+ ) \d\d?:\d\d:\d\d (?: \.\d* )?
        (?: [\ \t]* (?: Z | [-+]\d\d? (?: :\d\d )? ) )?
    )$";
    Regex::new(pattern).expect("the pattern is sound")
});

/// Returns the value of a plain scalar.
pub(crate) fn plain(text: &str) -> Value {
    let may_be_typed = text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c));
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => true.into(),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => false.into(),
        _ if may_be_typed && TYPED.is_match(text) => number(text).unwrap_or_else(|| raw(text)),
        _ => text.into(),
    }
}

/// Returns a decimal number, if JSON holds it exactly.
fn number(text: &str) -> Option<Value> {
    let text = text.replace('_', "");
    if text.contains('.') {
        return serde_json::Number::from_f64(text.parse().ok()?).map(Value::Number);
    }
    let is_octal = text.trim_start_matches(['+', '-']).starts_with('0');
    let is_exact = |n: &i64| n.unsigned_abs() <= MAX_INTEGER && (*n == 0 || !is_octal);
    text.parse().ok().filter(is_exact).map(Value::from)
}

pub(super) fn raw(text: &str) -> Value {
    json!({ RAW: text })
}

/// Returns the YAML text of a value that JSON cannot hold.
pub(super) fn as_raw(value: &Value) -> Option<&str> {
    value.as_object().filter(|map| map.len() == 1)?.get(RAW)?.as_str()
}

/// Returns a value as a person would read it, unless it is unset or blank.
pub(crate) fn text(value: &Value) -> Option<String> {
    let text = match value {
        Value::Null => return None,
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().filter_map(text).collect::<Vec<_>>().join("; "),
        Value::Object(map) if map.is_empty() => return None,
        other => as_raw(other).map_or_else(|| other.to_string(), str::to_owned),
    };
    (!text.trim().is_empty()).then_some(text)
}
