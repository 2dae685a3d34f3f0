//! Finding a shelf's items from some time on. Chroma cannot sort, and scans to compare, but it
//! looks up equal values in an index. So each item names the spans of time that hold it, from a
//! quarter of a second upwards, and a range becomes a set of spans.

use serde_json::{Value, json};

use crate::row::Nanos;

/// A span of one level holds this many bits' worth of the next smaller.
const STEP: usize = 6;

/// Returns each level's field, and the number of the span that holds a time.
fn spans(time: Nanos) -> impl Iterator<Item = (String, u64)> {
    let time = (time ^ Nanos::MIN).cast_unsigned();
    (28..64).step_by(STEP).map(move |bits| (format!("age{bits}"), time >> bits))
}

pub fn fields(shelf: &str, written: Nanos) -> impl Iterator<Item = (String, Value)> {
    spans(written).map(move |(field, span)| (field, format!("{shelf}{span:x}").into()))
}

/// Returns a filter for all that was written at `floor` or later, and a little more.
pub fn since(shelf: &str, floor: Nanos) -> Value {
    let levels = spans(floor).enumerate().filter_map(|(level, (field, span))| {
        let later = span + u64::from(level > 0)..=span | ((1 << STEP) - 1);
        let later: Vec<_> = later.map(|span| format!("{shelf}{span:x}")).collect();
        (!later.is_empty()).then(|| json!({field: {"$in": later}}))
    });
    super::any(levels.collect())
}
