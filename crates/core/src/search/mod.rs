//! Ranked search: FTS5 finds candidates, and BM25 over stored weights orders them.
//!
//! FTS5's own ranking visits every match, so its cost grows with the ledger. Here each step
//! reads a bounded number of the newest matches, those in titles first. The tables are filled on
//! the first search after a write, which keeps that cost out of writes.

mod excerpt;
mod index;
mod likeness;

use rusqlite::Connection;

use crate::Result;
use crate::graph::Node;
use crate::model::{Id, Kind};
use crate::view::View;

pub(crate) use excerpt::Excerpts;
pub(crate) use index::{Vector, catch_up, vector};
pub(crate) use likeness::{Corpus, FAMILIES, Likeness};

/// How many of the newest matches each step considers.
const CANDIDATES: usize = 100;
/// How many of a word's newest matches tell how rare it is.
const SAMPLE: usize = 32;
const MAX_TERMS: usize = 24;

/// Returns matching records, best first, and whether each has every word.
pub(crate) fn find(
    view: &View<'_, '_>,
    query: &str,
    kind: Option<Kind>,
    wanted: usize,
) -> Result<(Vec<Id>, bool)> {
    let newest = index::catch_up(view)?;
    let mut finder =
        Finder { view, kind, newest, groups: Vec::new(), depth: CANDIDATES.max(4 * wanted) };
    for term in warrant_words::of_query(query).into_iter().take(MAX_TERMS) {
        finder.groups.push(finder.group(term)?);
    }
    let all_of = |mark| {
        finder
            .groups
            .iter()
            .map(|group| any_of(&group.terms, mark))
            .collect::<Vec<_>>()
            .join(" AND ")
    };
    let (in_titles, anywhere) = (all_of(index::IN_TITLE), all_of(""));
    if finder.groups.iter().all(|group| !group.terms.is_empty()) {
        // A match in the title outweighs any other, so with enough of those the rest are not read.
        for (query, enough) in [(vec![in_titles.clone()], wanted), (vec![in_titles, anywhere], 1)] {
            let found = finder.best(&query, wanted, enough)?;
            if found.len() >= enough {
                return Ok((found, true));
            }
        }
    }
    let each: Vec<_> = finder.groups.iter().map(|group| any_of(&group.terms, "")).collect();
    Ok((finder.best(&each, wanted, 1)?, false))
}

struct Finder<'a, 'w> {
    view: &'a View<'a, 'w>,
    kind: Option<Kind>,
    newest: i64,
    groups: Vec<Group>,
    depth: usize,
}

/// One word of a query.
struct Group {
    /// The terms that can stand for it: itself, or those that start with it.
    terms: Vec<String>,
    rarity: f64,
}

impl Finder<'_, '_> {
    fn group(&self, term: String) -> Result<Group> {
        let db = self.view.graph.0;
        let mut terms = vec![term];
        let mut rows = matches(db, &any_of(&terms, ""), SAMPLE)?;
        if rows.is_empty() {
            terms = index::completions(db, &terms[0])?;
            rows = matches(db, &any_of(&terms, ""), SAMPLE)?;
        }
        Ok(Group { terms, rarity: rarity(&rows, self.newest) })
    }

    /// Returns the best of the newest matches of some queries, unless there are not `enough`.
    fn best(&self, queries: &[String], wanted: usize, enough: usize) -> Result<Vec<Id>> {
        let db = self.view.graph.0;
        let keys: Vec<Vec<_>> =
            self.groups.iter().map(|g| g.terms.iter().map(|t| index::key(t)).collect()).collect();
        let rarities: Vec<_> = self.groups.iter().map(|group| group.rarity).collect();
        let of_kind =
            self.kind.map(|kind| format!(" AND \"{}{kind}\"", index::OF_KIND)).unwrap_or_default();
        let mut depth = self.depth;
        loop {
            let (mut rows, mut more) = (Vec::new(), false);
            for query in queries.iter().filter(|query| !matches!(query.as_str(), "" | "()")) {
                let matched = matches(db, &format!("{query}{of_kind}"), depth)?;
                more |= matched.len() == depth;
                rows.extend(matched);
            }
            rows.sort_unstable_by(|a, b| b.cmp(a));
            rows.dedup();
            let mut scored = Vec::new();
            for &row in rows.iter().filter(|_| rows.len() >= enough) {
                scored.extend(
                    index::score(db, row, &keys, &rarities)?.map(|(id, score)| (score, id, row)),
                );
            }
            scored.sort_by(|a, b| b.0.total_cmp(&a.0));
            let mut found = Vec::new();
            for (_, id, row) in scored {
                // The tables keep versions that have since been replaced or removed.
                let is_current = |node: Node| node.facts.heads.contains(&row);
                if found.len() < wanted
                    && self.view.graph.node(&id)?.is_some_and(is_current)
                    && !found.contains(&id)
                {
                    found.push(id);
                }
            }
            if found.len() == wanted || !more {
                return Ok(found);
            }
            depth *= 8;
        }
    }
}

/// Returns an FTS5 query. Terms hold only letters and digits, so none can act as syntax.
fn any_of(terms: &[String], mark: &str) -> String {
    let quoted: Vec<_> = terms.iter().map(|term| format!("\"{mark}{term}\"")).collect();
    format!("({})", quoted.join(" OR "))
}

fn matches(db: &Connection, query: &str, limit: usize) -> Result<Vec<i64>> {
    if query == "()" {
        return Ok(Vec::new());
    }
    let sql = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY rowid DESC";
    let mut statement = db.prepare_cached(sql)?;
    Ok(statement.query_map([query], |row| row.get(0))?.take(limit).collect::<Result<_, _>>()?)
}

/// Returns a term's inverse document frequency, judged from how densely its newest matches lie.
#[expect(clippy::cast_precision_loss, reason = "an estimate")]
fn rarity(rows: &[i64], newest: i64) -> f64 {
    let among =
        rows.last().filter(|_| rows.len() == SAMPLE).map_or(newest, |last| newest - last + 1);
    ((among as f64 + 1.0) / (rows.len() as f64 + 0.5)).ln().max(0.05)
}
