//! Reads a reply's body as JSON events, whether it is streamed or not, and within bounds.

use std::time::Duration;

use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use serde_json::{Value, json};

use crate::Fault;

/// The most bytes in one event, or in a body that is not streamed.
const LARGEST: usize = 16 << 20;
/// The most bytes in a stream, where a token can take 300.
const LONGEST: usize = 128 << 20;
/// How much of an error's body is read.
const ERROR: usize = 64 << 10;
/// How long a body may take to end after its last event. If it does, the connection is kept.
const LINGER: Duration = Duration::from_millis(100);

pub(crate) enum Frame {
    Event(Value),
    /// The `[DONE]` that ends some streams.
    Done,
}

#[derive(Clone, Copy, PartialEq)]
enum Framing {
    /// Only white space has come.
    Unknown,
    Whole,
    ServerSent,
    Amazon,
}

pub(crate) struct Frames {
    response: Response,
    framing: Framing,
    buffer: Vec<u8>,
    /// Where the unread bytes start, and how many of them are known to hold no line's end.
    start: usize,
    searched: usize,
    total: usize,
    ended: bool,
    /// The data of the server-sent event so far, and whether it is an error.
    data: Vec<u8>,
    error: bool,
}

impl Frames {
    /// Starts on a reply, or returns the fault if its status is not a success.
    pub async fn open(mut response: Response) -> Result<Self, Fault> {
        let mut buffer = Vec::new();
        if !response.status().is_success() {
            while buffer.len() < ERROR
                && let Ok(Some(chunk)) = response.chunk().await
            {
                buffer.extend_from_slice(&chunk);
            }
            let fault = Fault::of_status(response.status().as_u16(), &buffer);
            return Err(fault.after(response.headers()));
        }
        let media =
            response.headers().get(CONTENT_TYPE).map(reqwest::header::HeaderValue::as_bytes);
        let amazon = media.is_some_and(|it| it.starts_with(b"application/vnd.amazon.eventstream"));
        Ok(Self {
            response,
            framing: if amazon { Framing::Amazon } else { Framing::Unknown },
            buffer,
            start: 0,
            searched: 0,
            total: 0,
            ended: false,
            data: Vec::new(),
            error: false,
        })
    }

    /// Returns the next frame. An event that is an error is a fault.
    pub async fn next(&mut self) -> Result<Option<Frame>, Fault> {
        loop {
            let frame = match self.framing {
                Framing::ServerSent => self.server_sent()?,
                Framing::Amazon => self.amazon()?,
                Framing::Whole if self.ended && !self.buffer.is_empty() => {
                    Some(Frame::Event(parse(&std::mem::take(&mut self.buffer))?))
                }
                Framing::Whole | Framing::Unknown => None,
            };
            match frame {
                Some(Frame::Event(event)) if is_error(event.get(0).unwrap_or(&event)) => {
                    return Err(Fault::of_body(None, &event).after(self.response.headers()));
                }
                None if !self.ended => self.fill().await?,
                frame => return Ok(frame),
            }
        }
    }

    /// Lets the body end, if it is about to.
    pub async fn close(mut self) {
        if !self.ended {
            _ = tokio::time::timeout(LINGER, self.response.chunk()).await;
        }
    }

    async fn fill(&mut self) -> Result<(), Fault> {
        self.buffer.drain(..std::mem::take(&mut self.start));
        let Some(chunk) = self.response.chunk().await? else {
            self.ended = true;
            if self.framing == Framing::ServerSent {
                self.buffer.extend_from_slice(b"\n\n");
            }
            return Ok(());
        };
        self.total += chunk.len();
        if self.total > LONGEST || self.buffer.len() + self.data.len() + chunk.len() > LARGEST {
            return Err(Fault::refused("the reply is too large"));
        }
        self.buffer.extend_from_slice(&chunk);
        // Gateways label bodies wrongly, and some do not stream when they are asked to.
        if self.framing == Framing::Unknown {
            self.framing = match chunk.trim_ascii_start().first() {
                Some(b'{' | b'[') => Framing::Whole,
                Some(_) => Framing::ServerSent,
                None => Framing::Unknown,
            };
        }
        Ok(())
    }

    fn server_sent(&mut self) -> Result<Option<Frame>, Fault> {
        while let Some(at) = memchr::memchr(b'\n', &self.buffer[self.start + self.searched..]) {
            let end = self.start + std::mem::take(&mut self.searched) + at;
            let line = self.buffer[self.start..end].trim_ascii();
            self.start = end + 1;
            if let Some(data) = line.strip_prefix(b"data:") {
                self.data.extend_from_slice(data);
            } else if let Some(name) = line.strip_prefix(b"event:") {
                self.error = name.trim_ascii() == b"error";
            } else if line.is_empty() {
                let frame = match (std::mem::take(&mut self.error), self.data.trim_ascii()) {
                    (true, data) => return Err(Fault::of_bytes(None, data)),
                    (_, b"") => continue,
                    (_, b"[DONE]") => Frame::Done,
                    (_, data) => Frame::Event(parse(data)?),
                };
                self.data.clear();
                return Ok(Some(frame));
            }
        }
        self.searched = self.buffer.len() - self.start;
        Ok(None)
    }

    /// Reads Amazon's binary framing as `{TYPE: PAYLOAD}`. Its checksums are left to TLS.
    fn amazon(&mut self) -> Result<Option<Frame>, Fault> {
        let unread = &self.buffer[self.start..];
        let length =
            |at: usize| Some(u32::from_be_bytes(*unread.get(at..)?.first_chunk()?) as usize);
        let (Some(total), Some(headers)) = (length(0), length(4)) else { return Ok(None) };
        let Some(frame) = unread.get(..total) else { return Ok(None) };
        self.start += total;
        let inner = frame.get(12..total.saturating_sub(4));
        let (headers, payload) =
            inner.and_then(|it| it.split_at_checked(headers)).ok_or_else(garbled)?;
        let header = |name| amazon_header(headers, name);
        let event = match (header(":event-type"), header(":exception-type")) {
            (Some(kind), _) => json!({kind: parse(payload)?}),
            (_, Some(kind)) => json!({"error": {"type": kind, "error": parse(payload)?}}),
            _ => json!({"error": header(":error-message").unwrap_or("the stream failed")}),
        };
        Ok(Some(Frame::Event(event)))
    }
}

fn amazon_header<'a>(mut headers: &'a [u8], wanted: &str) -> Option<&'a str> {
    loop {
        let (length, rest) = headers.split_first()?;
        let (name, rest) = rest.split_at_checked(usize::from(*length))?;
        let (length, rest) = match rest.split_first()? {
            (6 | 7, [high, low, rest @ ..]) => (u16::from_be_bytes([*high, *low]), rest),
            // Booleans, whole numbers, a time and a UUID have fixed sizes.
            (kind, rest) => (*[0, 0, 1, 2, 4, 8, 0, 0, 8, 16].get(usize::from(*kind))?, rest),
        };
        let (value, rest) = rest.split_at_checked(length.into())?;
        if name == wanted.as_bytes() {
            return str::from_utf8(value).ok();
        }
        headers = rest;
    }
}

fn is_error(event: &Value) -> bool {
    let error = &event["error"];
    error.is_object()
        || error.as_str().is_some_and(|text| !text.is_empty())
        || event["type"] == "error"
        || event["object"] == "error"
}

fn parse(bytes: &[u8]) -> Result<Value, Fault> {
    serde_json::from_slice(bytes).map_err(|_| garbled())
}

fn garbled() -> Fault {
    Fault::transient("the reply is garbled or cut short")
}
