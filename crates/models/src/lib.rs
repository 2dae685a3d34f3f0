//! Chat and embeddings from model providers. It never prints, and is handed every key and address.
//!
//! [`home`] says where a provider is, and [`Client`] makes one attempt at a [`Request`] there.
//! Time-outs, retries and fallbacks are the caller's. A history that was made with one provider
//! can go to any other. `genai` speaks the wire formats, and none of its types is public.

mod ask;
mod catalogue;
mod chat;
mod client;
mod completions;
mod draft;
mod embed;
mod fault;
mod history;
mod home;
mod json;
mod schema;
mod web;
mod wire;

pub use catalogue::{Facts, facts, provider_of};
pub use chat::{Call, Echo, Format, Message, Request, Tool, Turn, Usage};
pub use client::Client;
pub use draft::is_too_deep;
pub use fault::{Fault, FaultKind};
pub use home::{Home, Route, home};
pub use warrant_aaif::model::Provider;
pub use web::{Web, retry_after};
