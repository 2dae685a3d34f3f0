//! A scripted HTTP server.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Seen {
    /// Which connection it came on.
    pub connection: usize,
    pub path: String,
    pub headers: BTreeMap<String, String>,
    pub body: Value,
}

#[derive(Clone)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub chunks: Vec<Vec<u8>>,
    pub end: End,
}

#[derive(Clone, Copy)]
pub enum End {
    Properly,
    HangUp,
    /// The body stays open.
    Never,
}

impl Reply {
    pub fn new(status: u16, media: &str, chunks: Vec<Vec<u8>>) -> Self {
        Self { status, headers: vec![("content-type", media.into())], chunks, end: End::Properly }
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::new(status, "application/json", vec![body.to_string().into()])
    }

    /// Streams a list of events. A string is sent as it is.
    pub fn events(events: &Value) -> Self {
        let chunks = events.as_array().unwrap().iter().map(|event| match event["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {event}\n\n"),
            None => event.as_str().map_or(format!("data: {event}\r\n\r\n"), Into::into),
        });
        Self::new(200, "text/event-stream", chunks.map(Into::into).collect())
    }

    /// Streams a list of `[TYPE, PAYLOAD]` in Amazon's framing.
    pub fn amazon(events: &Value) -> Self {
        let length = |length: usize| u32::try_from(length).unwrap().to_be_bytes();
        let chunks = events.as_array().unwrap().iter().map(|event| {
            let (kind, payload) = (event[0].as_str().unwrap(), event[1].to_string());
            let class = if kind.ends_with("Exception") { "exception" } else { "event" };
            let header = |name: &str, value: &str| {
                let (name, value) = (name.as_bytes(), value.as_bytes());
                [&length(name.len())[3..], name, &[7], &length(value.len())[2..], value].concat()
            };
            let headers =
                [header(&format!(":{class}-type"), kind), header(":message-type", class)].concat();
            let prelude = [length(16 + headers.len() + payload.len()), length(headers.len())];
            checked([checked(prelude.concat()), headers, payload.into()].concat())
        });
        Self::new(200, "application/vnd.amazon.eventstream", chunks.collect())
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    fn write(&self, to: &mut TcpStream) -> io::Result<bool> {
        write!(to, "HTTP/1.1 {} Scripted\r\ntransfer-encoding: chunked\r\n", self.status)?;
        self.headers.iter().try_for_each(|(name, value)| write!(to, "{name}: {value}\r\n"))?;
        to.write_all(b"\r\n")?;
        for chunk in self.chunks.iter().filter(|it| !it.is_empty()) {
            to.write_all(&[format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat())?;
        }
        if matches!(self.end, End::Properly) {
            to.write_all(b"0\r\n\r\n")?;
        }
        Ok(!matches!(self.end, End::HangUp))
    }
}

/// Adds a CRC-32.
fn checked(mut bytes: Vec<u8>) -> Vec<u8> {
    let shift = |sum: u32, _| (sum >> 1) ^ ((sum & 1) * 0xEDB8_8320);
    let sum = bytes.iter().fold(!0, |sum, byte| (0..8).fold(sum ^ u32::from(*byte), shift));
    bytes.extend((!sum).to_be_bytes());
    bytes
}

pub struct Server {
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Server {
    pub fn start(mut answer: impl FnMut(&Seen) -> Reply + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let seen = Arc::<Mutex<Vec<Seen>>>::default();
        let log = Arc::downgrade(&seen);
        thread::spawn(move || {
            for (connection, stream) in listener.incoming().enumerate() {
                if log.strong_count() == 0 {
                    break;
                }
                let mut stream = BufReader::new(stream.unwrap());
                stream.get_ref().set_nodelay(true).unwrap();
                while let Some(request) = read(&mut stream, connection) {
                    let reply = answer(&request);
                    log.upgrade().unwrap().lock().unwrap().push(request);
                    if !reply.write(stream.get_mut()).unwrap_or_default() {
                        break;
                    }
                }
            }
        });
        Self { url, seen }
    }

    /// Gives these replies in order, and then again.
    pub fn scripted(replies: Vec<Reply>) -> Self {
        let mut replies = replies.into_iter().cycle();
        Self::start(move |_| replies.next().unwrap())
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    #[track_caller]
    pub fn only(&self) -> Seen {
        let [request] = self.seen().try_into().unwrap();
        request
    }
}

/// Wakes the listener, so that it sees that the server has gone.
impl Drop for Server {
    fn drop(&mut self) {
        self.seen = Arc::default();
        _ = TcpStream::connect(self.url.trim_start_matches("http://"));
    }
}

fn read(from: &mut BufReader<TcpStream>, connection: usize) -> Option<Seen> {
    let mut lines = from.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let path = lines.next()?.split(' ').nth(1)?.to_owned();
    let pair = |line: String| line.split_once(": ").map(|(a, b)| (a.to_owned(), b.to_owned()));
    let headers: BTreeMap<_, _> = lines.filter_map(pair).collect();
    let mut body = vec![0; headers.get("content-length")?.parse().ok()?];
    from.read_exact(&mut body).ok()?;
    Some(Seen { connection, path, headers, body: serde_json::from_slice(&body).ok()? })
}
