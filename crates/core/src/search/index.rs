//! The search tables: which versions hold a term, and how much each term weighs in each.

use foldhash::HashMap;
use rusqlite::{Connection, OptionalExtension};
use serde_json::Value;
use warrant_ledger::Version;

use crate::Result;
use crate::graph::Node;
use crate::model::{Fields, Form, Id, Kind};
use crate::view::View;

/// Goes before a term to say that it is in the title. No word starts with it.
pub(super) const IN_TITLE: &str = "§";
/// Goes before the name of the version's kind.
pub(super) const OF_KIND: &str = "¶";
const TITLE_WEIGHT: f32 = 6.0;
/// BM25's constants. Length is judged against a fixed one, so that a weight never changes.
const SATURATION: f32 = 2.0;
const USUAL_TITLE: f32 = 8.0;
const USUAL_LENGTH: f32 = 150.0;
const CHUNK: usize = 1024;

/// Indexes the versions that have arrived since the last search, and returns the newest row.
pub(crate) fn catch_up(view: &View<'_, '_>) -> Result<i64> {
    let sql = "SELECT (SELECT coalesce(max(row), 0) FROM weights),
                      (SELECT coalesce(max(row), 0) FROM versions)";
    let (mut done, newest): (i64, i64) =
        view.graph.0.prepare_cached(sql)?.query_row([], |row| row.try_into())?;
    if done >= newest {
        return Ok(newest);
    }
    let db = view.writable()?;
    let mut add_words = db.prepare_cached("INSERT INTO words(rowid, terms) VALUES(?, ?)")?;
    let mut add_weights = db.prepare_cached("INSERT INTO weights VALUES(?, ?, ?)")?;
    let (first, total) = (done, usize::try_from(newest - done).unwrap_or(0));
    let (mut weigher, mut weighed) = (Weigher::default(), Vec::<Weighed>::new());
    while done < newest || !weighed.is_empty() {
        let versions = view.graph.history().from(done + 1, CHUNK)?;
        done = versions.last().map_or(newest, |version| version.row);
        let weigh = || versions.into_iter().map(|version| weigher.weigh(version)).collect();
        // One chunk is weighed while the one before it is stored.
        weighed = std::thread::scope(|threads| {
            let next = if weighed.len() < CHUNK { Ok(weigh()) } else { Err(threads.spawn(weigh)) };
            for Weighed { row, record, words, weights } in &weighed {
                add_words.execute((row, words))?;
                add_weights.execute((row, record, weights))?;
            }
            Ok::<_, rusqlite::Error>(
                next.unwrap_or_else(|thread| thread.join().expect("weighing cannot fail")),
            )
        })?;
        if total > 4 * CHUNK {
            let done = usize::try_from(done - first).unwrap_or(0);
            view.caller.observer.progress("indexing text", done, total);
        }
    }
    if total > 4 * CHUNK {
        db.execute("INSERT INTO words(words) VALUES('optimize')", [])?;
    }
    Ok(newest)
}

struct Weighed {
    row: i64,
    record: String,
    /// Its distinct terms, with spaces between.
    words: String,
    /// A sorted entry of four bytes for each term: three of its key, and its weight.
    weights: Vec<u8>,
}

/// Remembers each word's term, as stemming is slow.
#[derive(Default)]
struct Weigher {
    numbers: HashMap<String, usize>,
    stems: HashMap<String, usize>,
    terms: Vec<String>,
}

impl Weigher {
    fn number(&mut self, word: &str) -> usize {
        self.numbers.get(word).copied().unwrap_or_else(|| {
            let number = *self.stems.entry(warrant_words::stem(word)).or_insert_with_key(|term| {
                self.terms.push(term.clone());
                self.terms.len() - 1
            });
            *self.numbers.entry(word.to_owned()).or_insert(number)
        })
    }

    #[expect(
        clippy::cast_possible_truncation,
        clippy::cast_sign_loss,
        clippy::cast_precision_loss,
        reason = "a weight is 0 to 255"
    )]
    fn weigh(&mut self, version: Version) -> Weighed {
        let mut found = Vec::new();
        texts(&version, &mut |text, is_title| {
            warrant_words::words(text, true, |word| found.push((self.number(word), is_title)));
        });
        found.sort_unstable();
        let count = |found: &[(usize, bool)], is_title| {
            found.iter().filter(|f| f.1 == is_title).count() as f32
        };
        let title = TITLE_WEIGHT / (0.5 + 0.5 * count(&found, true) / USUAL_TITLE);
        let rest = 1.0 / (0.5 + 0.5 * count(&found, false) / USUAL_LENGTH);
        let (mut words, mut entries) = (format!("{OF_KIND}{} ", version.kind), Vec::new());
        for same in found.chunk_by(|a, b| a.0 == b.0) {
            let term = &self.terms[same[0].0];
            let frequency = title * count(same, true) + rest * count(same, false);
            entries.push(key(term) | (255.0 * frequency / (frequency + SATURATION)).ceil() as u32);
            words.extend([term, " "]);
            if count(same, true) > 0.0 {
                words.extend([IN_TITLE, term, " "]);
            }
        }
        entries.sort_unstable();
        let weights = entries.into_iter().flat_map(u32::to_be_bytes).collect();
        Weighed { row: version.row, record: version.record, words, weights }
    }
}

/// Passes on each searchable text of a version, and whether it is the title.
pub(super) fn texts(version: &Version, each: &mut dyn FnMut(&str, bool)) {
    let fields: Fields = serde_json::from_str(&version.fields).unwrap_or_default();
    let Ok(kind) = version.kind.parse::<Kind>() else { return };
    let title = kind.title_field().name;
    for (name, value) in &fields {
        match (name.as_str(), kind.field(name).map(|field| field.form)) {
            ("origin", _) => {
                strings(&value["prose"], &mut |text| each(text, false));
            }
            (_, Some(Form::Pins)) => (value.as_array().into_iter().flatten())
                .for_each(|pin| strings(&pin["path"], &mut |text| each(text, false))),
            ("retracted", _)
            | (_, Some(Form::Text | Form::Texts | Form::Command | Form::Paths | Form::Sources)) => {
                strings(value, &mut |text| each(text, name == title));
            }
            _ => {}
        }
    }
}

/// Passes on the text in a value. Of an object in a list, such as a comment, that is its `text`.
fn strings(value: &Value, each: &mut dyn FnMut(&str)) {
    match value {
        Value::String(text) => each(text),
        Value::Array(items) => items.iter().for_each(|i| strings(i.get("text").unwrap_or(i), each)),
        Value::Object(map) => map.values().for_each(|item| strings(item, each)),
        _ => {}
    }
}

/// Returns the high three bytes of a term's entry: its FNV-1a hash.
pub(super) fn key(term: &str) -> u32 {
    let step = |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    term.bytes().fold(0x811c_9dc5, step) << 8
}

/// Returns a version's record and score.
pub(super) fn score(
    db: &Connection,
    row: i64,
    groups: &[Vec<u32>],
    rarities: &[f64],
) -> Result<Option<(Id, f64)>> {
    let mut query = db.prepare_cached("SELECT record, weights FROM weights WHERE row = ?")?;
    let scored = query.query_row([row], |found| {
        let (entries, _) = found.get_ref(1)?.as_blob()?.as_chunks::<4>();
        let weight = |key: &u32| {
            let at = entries.binary_search_by_key(key, |entry| u32::from_be_bytes(*entry) & !0xff);
            at.map_or(0, |at| entries[at][3])
        };
        let best = groups.iter().map(|keys| f64::from(keys.iter().map(weight).max().unwrap_or(0)));
        let score = best.zip(rarities).map(|(weight, rarity)| weight * rarity).sum();
        Ok((Id(found.get_ref(0)?.as_str()?.into()), score))
    });
    Ok(scored.optional()?)
}

/// The key of each of a text's terms, with its weight.
pub(crate) type Vector = Vec<(u32, f32)>;

/// Returns the terms of a record, once [`catch_up`] has run.
pub(crate) fn vector(view: &View<'_, '_>, node: &Node) -> Result<Vector> {
    let mut query = view.graph.0.prepare_cached("SELECT weights FROM weights WHERE row = ?")?;
    let vector = query.query_row([node.facts.head()], |found| {
        let (entries, _) = found.get_ref(0)?.as_blob()?.as_chunks::<4>();
        Ok(entries.iter().map(|entry| (u32::from_be_bytes(*entry) >> 8, entry[3].into())).collect())
    });
    Ok(vector.optional()?.unwrap_or_default())
}

/// Returns a few terms that start with some letters.
pub(super) fn completions(db: &Connection, start: &str) -> Result<Vec<String>> {
    if start.len() < 3 {
        return Ok(Vec::new());
    }
    let sql = "SELECT term FROM vocabulary WHERE term > ?1 AND term < ?1 || char(0x10ffff) LIMIT 6";
    Ok(db.prepare_cached(sql)?.query_map([start], |row| row.get(0))?.collect::<Result<_, _>>()?)
}
