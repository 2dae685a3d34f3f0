//! The search tables: which versions hold a term, and how much each term weighs in each.

use std::rc::Rc;

use foldhash::HashMap;
use rusqlite::{Connection, OptionalExtension};
use serde_json::Value;
use warrant_ledger::Version;

use super::terms;
use crate::Result;
use crate::model::{Fields, Form, Id, Kind};
use crate::view::View;

/// Goes before a term to say that it is in the title. No word starts with it.
pub(super) const IN_TITLE: &str = "§";
/// Goes before the name of the version's kind.
pub(super) const OF_KIND: &str = "¶";
const TITLE_WEIGHT: f32 = 6.0;
/// BM25's constants. Length is judged against a fixed one, so that a weight never changes.
const SATURATION: f32 = 2.0;
const USUAL_LENGTH: f32 = 150.0;

/// Indexes the versions that have arrived since the last search, and returns the newest row.
pub(super) fn catch_up(view: &View<'_, '_>) -> Result<i64> {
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
    let mut stems = HashMap::default();
    let (first, total) = (done, usize::try_from(newest - done).unwrap_or(0));
    while done < newest {
        let versions = view.graph.history().from(done + 1, 2048)?;
        done = versions.last().map_or(newest, |version| version.row);
        for version in versions {
            let (words, weights) = weigh(&version, &mut stems);
            add_words.execute((version.row, words))?;
            add_weights.execute((version.row, &version.record, weights))?;
        }
        if total > 4096 {
            let done = usize::try_from(done - first).unwrap_or(0);
            view.caller.observer.progress("indexing text", done, total);
        }
    }
    if total > 4096 {
        db.execute("INSERT INTO words(words) VALUES('optimize')", [])?;
    }
    Ok(newest)
}

/// Returns a version's distinct terms, and their weights as sorted entries of four bytes.
#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "a weight is 0 to 255")]
fn weigh(version: &Version, stems: &mut HashMap<String, Rc<str>>) -> (String, Vec<u8>) {
    // For each term, how often it is in the title and in the rest.
    let mut counts: HashMap<Rc<str>, [f32; 2]> = HashMap::default();
    let mut lengths = [0.0; 2];
    texts(version, &mut |text, is_title| {
        let place = usize::from(!is_title);
        terms::words(text, true, |word| {
            let term = stems.get(word).cloned().unwrap_or_else(|| {
                stems.entry(word.to_owned()).or_insert(terms::stem(word).into()).clone()
            });
            counts.entry(term).or_default()[place] += 1.0;
            lengths[place] += 1.0;
        });
    });
    let (mut words, mut entries) =
        (format!("{OF_KIND}{} ", version.kind), Vec::with_capacity(counts.len()));
    for (term, [in_title, in_rest]) in counts {
        let frequency = TITLE_WEIGHT * in_title / (0.5 + 0.5 * lengths[0] / 8.0)
            + in_rest / (0.5 + 0.5 * lengths[1] / USUAL_LENGTH);
        let weight = (255.0 * frequency / (frequency + SATURATION)).ceil() as u32;
        entries.push(key(&term) | weight);
        words.extend([&*term, " "]);
        if in_title > 0.0 {
            words.extend([IN_TITLE, &*term, " "]);
        }
    }
    entries.sort_unstable();
    (words, entries.into_iter().flat_map(u32::to_be_bytes).collect())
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

/// Returns a few terms that start with some letters.
pub(super) fn completions(db: &Connection, start: &str) -> Result<Vec<String>> {
    if start.len() < 3 {
        return Ok(Vec::new());
    }
    let sql = "SELECT term FROM vocabulary WHERE term > ?1 AND term < ?1 || char(0x10ffff) LIMIT 6";
    Ok(db.prepare_cached(sql)?.query_map([start], |row| row.get(0))?.collect::<Result<_, _>>()?)
}
