//! A refusal that says what failed and what to do next.

use warrant_document::redacted;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub message: String,
    pub hint: String,
}

impl Error {
    pub fn new(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { message: redacted(&message.into()), hint: redacted(&hint.into()) }
    }
}
