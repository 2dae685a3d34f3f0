//! Answers and errors as HTTP has them.

use axum::Json;
use axum::http::header::{CONTENT_TYPE, ETAG, IF_NONE_MATCH};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;
use warrant_core::Error;

use crate::tokens::hash;

pub const HTML: &str = "text/html; charset=utf-8";
pub const JSON: &str = "application/json";

/// What failed, and what to do next. Nothing was written.
#[derive(Serialize, JsonSchema)]
pub struct Problem {
    #[serde(skip)]
    pub status: StatusCode,
    pub error: String,
    pub hint: String,
}

impl Problem {
    pub fn new(status: StatusCode, error: impl Into<String>, hint: &str) -> Self {
        Self { status, error: error.into(), hint: hint.into() }
    }

    /// Says why a request's body was not taken.
    pub fn unread(status: StatusCode, why: &str) -> Self {
        match status {
            StatusCode::PAYLOAD_TOO_LARGE => Self::new(
                status,
                "the body is too large",
                "send at most 4 MiB, or 16 MiB for a run's state",
            ),
            StatusCode::UNPROCESSABLE_ENTITY => Self::bad(why),
            _ => Self { status, ..Self::bad(why) },
        }
    }

    pub fn bad(why: impl std::fmt::Display) -> Self {
        Self::new(
            StatusCode::BAD_REQUEST,
            format!("bad request: {why}"),
            "follow /api/openapi.json",
        )
    }

    pub fn forbidden(error: Error) -> Self {
        Self { status: StatusCode::FORBIDDEN, ..error.into() }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Refused { .. } => StatusCode::UNPROCESSABLE_ENTITY,
            _ if error.is_away() || error.is_unsure() => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error.to_string(), error.hint())
    }
}

impl From<axum::extract::rejection::JsonRejection> for Problem {
    fn from(rejection: axum::extract::rejection::JsonRejection) -> Self {
        Self::unread(rejection.status(), &rejection.body_text())
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.status, Json(self)).into_response()
    }
}

/// Returns a body with its tag, or only the tag if the client has that body.
pub fn tagged(asked: &HeaderMap, kind: &'static str, body: String) -> Response {
    let tag = format!("\"{:.32}\"", hash(&body));
    match asked.get(IF_NONE_MATCH).is_some_and(|known| *known == tag) {
        true => (StatusCode::NOT_MODIFIED, [(ETAG, tag)]).into_response(),
        false => ([(ETAG, &*tag), (CONTENT_TYPE, kind)], body).into_response(),
    }
}
