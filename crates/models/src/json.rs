//! Reads JSON leniently: what is missing, or of another type, is empty.

use serde_json::Value;

pub(crate) trait Lenient {
    fn text(&self) -> &str;
    fn items(&self) -> &[Value];
}

impl Lenient for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }
}
