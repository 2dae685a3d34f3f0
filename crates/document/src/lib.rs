//! JSON documents as users save them. It knows nothing of what a document means.
//!
//! [`Document::parse`] reads JSON or CBOR, a [`Schema`] checks the value, and both report
//! [`Finding`]s. Any other rule makes its findings from a JSON pointer alone, and
//! [`Document::locate`] gives them their lines, so that a document with no findings pays nothing.

mod finding;
mod mermaid;
mod outline;
mod read;
mod schema;
mod secret;
mod strict;
#[cfg(test)]
mod tests;
mod text;

pub use finding::{Excerpt, Finding, Level, child, closest, quote};
pub use mermaid::mermaid_label;
pub use read::{Document, MAX_BYTES, decode, read};
pub use schema::Schema;
pub use secret::{has_secret, redacted};
pub use text::read_text;
