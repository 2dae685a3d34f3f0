//! One timed piece of a run, and its place in a trace.

use std::cell::RefCell;
use std::rc::Rc;

use opentelemetry_proto::tonic::common::v1::any_value::Value as Kind;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue};
use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use opentelemetry_proto::tonic::trace::v1::{self as proto, Status};
use serde_json::Value;

use super::Collector;
use crate::text::{digest, plain};

/// What a span hands down to those under it.
#[derive(Clone)]
pub(crate) struct Context {
    trace: u128,
    /// It is 0 above a trace's first span.
    span: u64,
    pub collector: Option<Rc<Collector>>,
}

impl Context {
    /// Goes on with the caller's trace, or else starts one that all of a run's sittings share.
    pub fn of(run: &str, traceparent: Option<&str>) -> Self {
        let given =
            traceparent.and_then(|text| match text.trim().split('-').collect::<Vec<_>>()[..] {
                [version, trace, span, _, ..]
                    if version != "ff" && [version, trace, span].map(str::len) == [2, 32, 16] =>
                {
                    u128::from_str_radix(trace, 16).ok().zip(u64::from_str_radix(span, 16).ok())
                }
                _ => None,
            });
        let own = || (u128::from_str_radix(&digest(&["trace", run]), 16).unwrap_or(1), 0);
        let (trace, span) =
            given.filter(|&(trace, span)| trace != 0 && span != 0).unwrap_or_else(own);
        Self { trace, span, collector: None }
    }

    /// Returns it as W3C Trace Context has it.
    pub fn traceparent(&self) -> String {
        format!("00-{:032x}-{:016x}-0{}", self.trace, self.span, u8::from(self.collector.is_some()))
    }

    /// Returns a span that is never sent, and leaves those under it to this one.
    pub fn pass(self) -> Span {
        Span { context: Self { collector: None, ..self }, begun: RefCell::default() }
    }

    /// Starts a span. Its attributes are worked out only if something collects it.
    pub fn start(&self, name: &str, attributes: impl FnOnce() -> Value) -> Span {
        let context = Self { span: fastrand::u64(1..), ..self.clone() };
        let begun = self.collector.as_ref().map(|_| proto::Span {
            trace_id: self.trace.to_be_bytes().into(),
            span_id: context.span.to_be_bytes().into(),
            parent_span_id: if self.span == 0 {
                Vec::new()
            } else {
                self.span.to_be_bytes().into()
            },
            name: format!("aaif.agent.{name}"),
            kind: if name == "llm_call" { SpanKind::Client } else { SpanKind::Internal }.into(),
            start_time_unix_nano: now(),
            ..proto::Span::default()
        });
        let span = Span { context, begun: RefCell::new(begun.map(Box::new)) };
        span.set(attributes);
        span
    }
}

fn now() -> u64 {
    jiff::Timestamp::now().as_nanosecond().try_into().unwrap_or_default()
}

pub(super) fn attributes(members: Value) -> impl Iterator<Item = KeyValue> {
    let members =
        if let Value::Object(members) = members { members } else { serde_json::Map::new() };
    members.into_iter().filter(|(_, value)| !value.is_null()).map(|(key, value)| {
        let value = match (value.as_i64(), value.as_f64(), value) {
            (Some(whole), ..) => Kind::IntValue(whole),
            (_, Some(number), _) => Kind::DoubleValue(number),
            (.., Value::Bool(truth)) => Kind::BoolValue(truth),
            (.., other) => Kind::StringValue(plain(&other).into()),
        };
        KeyValue { key, value: Some(AnyValue { value: Some(value) }), ..KeyValue::default() }
    })
}

/// It ends when it is dropped.
pub(crate) struct Span {
    pub context: Context,
    begun: RefCell<Option<Box<proto::Span>>>,
}

impl Span {
    pub fn set(&self, more: impl FnOnce() -> Value) {
        if let Some(span) = &mut *self.begun.borrow_mut() {
            span.attributes.extend(attributes(more()));
        }
    }

    /// Marks it with a failure's code. A message could quote a prompt or a result.
    pub fn fail(&self, code: &str) {
        self.set(|| serde_json::json!({"error.type": code}));
        if let Some(span) = &mut *self.begun.borrow_mut() {
            span.status = Some(Status { code: StatusCode::Error.into(), message: code.into() });
        }
    }

    pub fn discard(&self) {
        self.begun.take();
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        if let Some((span, collector)) = self.begun.take().zip(self.context.collector.as_ref()) {
            collector.take(proto::Span { end_time_unix_nano: now(), ..*span });
        }
    }
}
