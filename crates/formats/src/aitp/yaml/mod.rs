//! YAML 1.1, as `PyYAML` writes and reads it, to and from JSON values.
//!
//! What JSON cannot hold exactly, such as a date, `.inf` or a very large integer, becomes
//! `{"$yaml": TEXT}` with its YAML text. A key that is no string becomes `"$yaml TEXT"`. Both are
//! written back as that text.

mod read;
mod scalar;
#[cfg(test)]
mod tests;
mod write;

pub(super) use read::read;
pub(super) use scalar::{plain, text};
pub(super) use write::write;

pub(super) const RAW: &str = "$yaml";
