//! A project's records, in no tool's format.
//!
//! They come in topics: an intent and the 99 records under it. A topic depends only on its number,
//! so a larger project holds a smaller one, and a call can name the same record at any size.

use std::ops::Range;

use fastrand::Rng;
use warrant_ledger::name_from;

use super::words;

pub const TOPIC: usize = 100;
/// A topic that has no sub-intents at any size.
pub const LEAF: usize = 60;
/// Places in a topic. The intent is first, and notes and a handoff are last.
pub const JOBS: Range<usize> = 1..41;
pub const CLAIMS: Range<usize> = 41..61;
const EVIDENCE: Range<usize> = 61..86;
const SUB_INTENTS: usize = 8;

/// One record. It refers to others by their numbers, which are lower than its own.
pub struct Record {
    pub number: usize,
    pub kind: Kind,
    pub title: String,
    pub detail: String,
    /// The intent or claim that it is filed under.
    pub parent: Option<usize>,
    /// Jobs that a job waits for, or claims that a claim depends on.
    pub needs: Vec<usize>,
    /// From 0, which is critical, to 3, which is low.
    pub priority: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Intent,
    Job { done: bool },
    Claim { criterion: bool },
    Evidence { supports: bool, pins: bool },
    Note { failure: bool },
    Handoff,
}

impl Record {
    /// Returns whether it is work still to do. A task tracker gets all else as closed, so that it
    /// has as many records to search as Warrant, and no more jobs to choose from.
    pub fn is_open(&self) -> bool {
        self.kind == Kind::Job { done: false }
    }

    pub fn blockers(&self) -> &[usize] {
        if matches!(self.kind, Kind::Job { .. }) { &self.needs } else { &[] }
    }

    pub fn priority_name(&self) -> &'static str {
        ["critical", "high", "medium", "low"][self.priority]
    }
}

pub fn all(size: usize) -> impl Iterator<Item = Record> {
    (0..).flat_map(topic).take(size)
}

/// Returns a record's id in Warrant. Like real ones, these lie all over the index.
pub fn id(number: usize) -> String {
    let letter = match number % TOPIC {
        0 => 'i',
        place if JOBS.contains(&place) => 'j',
        place if CLAIMS.contains(&place) => 'c',
        place if EVIDENCE.contains(&place) => 'e',
        place if place < TOPIC - 1 => 'n',
        _ => 'h',
    };
    format!("{letter}-{}", name_from(Rng::with_seed(number as u64).u64(..)))
}

fn topic(topic: usize) -> Vec<Record> {
    let mut random = Rng::with_seed(topic as u64 + 2);
    let intent = topic * TOPIC;
    let above = topic.checked_sub(1).map(|earlier| earlier / SUB_INTENTS);
    let above = above.map(|above| if above == LEAF { above - 1 } else { above } * TOPIC);
    // Jobs wait only for earlier ones, so none is done before those that it waits for.
    let first_open = random.usize(JOBS);
    let record = |place: usize| {
        let mut earlier = |first: usize| -> Vec<usize> {
            let near = first.max(place.saturating_sub(5))..place;
            near.filter(|_| random.u8(..5) == 0).map(|place| intent + place).collect()
        };
        let (mut parent, mut needs) = (Some(intent), Vec::new());
        let kind = if place == 0 {
            parent = above;
            Kind::Intent
        } else if JOBS.contains(&place) {
            needs = earlier(JOBS.start);
            Kind::Job { done: place < first_open }
        } else if CLAIMS.contains(&place) {
            needs = earlier(CLAIMS.start);
            let above = above.filter(|_| random.u8(..10) == 0);
            needs.extend(above.map(|above| above + random.usize(CLAIMS)));
            Kind::Claim { criterion: place >= CLAIMS.end - 2 }
        } else if EVIDENCE.contains(&place) {
            parent = Some(intent + random.usize(CLAIMS));
            Kind::Evidence { supports: random.u8(..30) > 0, pins: place == EVIDENCE.start }
        } else if place < TOPIC - 1 {
            parent = Some(intent + random.usize(..CLAIMS.end));
            Kind::Note { failure: random.u8(..8) == 0 }
        } else {
            Kind::Handoff
        };
        let priority = match random.u8(..100) {
            0 => 0,
            1..15 => 1,
            15..85 => 2,
            _ => 3,
        };
        let (title, detail) = (words::title(&mut random), words::detail(&mut random));
        Record { number: intent + place, kind, title, detail, parent, needs, priority }
    };
    (0..TOPIC).map(record).collect()
}
