//! Ranked search: FTS5 finds candidates, and BM25 over stored weights orders them.
//!
//! FTS5's own ranking visits every match, so its cost grows with the ledger. Here each step
//! reads a bounded number of the newest matches, those in titles first. The tables are filled on
//! the first search after a write, which keeps that cost out of writes.

mod excerpt;
mod index;
mod terms;

use rusqlite::Connection;

use crate::Result;
use crate::graph::Node;
use crate::model::Id;
use crate::view::View;

pub(crate) use excerpt::Excerpts;

/// How many of the newest matches each step considers.
const CANDIDATES: usize = 100;
const MAX_TERMS: usize = 24;

/// Returns matching records, best first, and whether each has every word.
pub(crate) fn find(
    view: &View<'_, '_>,
    query: &str,
    wanted: usize,
    accept: impl Fn(&Node) -> bool,
) -> Result<(Vec<Id>, bool)> {
    let db = view.graph.0;
    let newest = index::catch_up(view)?;
    let mut terms = terms::of_query(query);
    terms.truncate(MAX_TERMS);
    let mut depth = CANDIDATES.max(wanted * 4);
    loop {
        let mut alone = Vec::new();
        let mut groups: Vec<Vec<String>> = terms.iter().map(|term| vec![term.clone()]).collect();
        for group in &mut groups {
            let mut rows = matches(db, &any_of(group, ""), depth)?;
            if rows.is_empty() {
                // Perhaps it is the start of a word.
                *group = index::completions(db, &group[0])?;
                rows = matches(db, &any_of(group, ""), depth)?;
            }
            alone.push(rows);
        }
        let all_of =
            |mark| groups.iter().map(|g| any_of(g, mark)).collect::<Vec<_>>().join(" AND ");
        let mut rows = match &alone[..] {
            [only] => only.clone(),
            _ if alone.is_empty() || alone.iter().any(Vec::is_empty) => Vec::new(),
            _ => matches(db, &all_of(""), depth)?,
        };
        let (complete, mut more) = (!rows.is_empty(), rows.len() == depth);
        if more {
            rows.extend(matches(db, &all_of(index::IN_TITLE), depth)?);
        } else if !complete {
            rows = alone.concat();
            more = alone.iter().any(|rows| rows.len() == depth);
        }
        rows.sort_unstable_by(|a, b| b.cmp(a));
        rows.dedup();
        let weights: Vec<_> = alone.iter().map(|rows| rarity(rows, depth, newest)).collect();
        let keys: Vec<Vec<_>> =
            groups.iter().map(|g| g.iter().map(|t| index::key(t)).collect()).collect();
        let mut scored = Vec::new();
        for row in rows {
            scored.extend(
                index::score(db, row, &keys, &weights)?.map(|(id, score)| (score, id, row)),
            );
        }
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut found = Vec::new();
        for (_, id, row) in scored {
            if found.len() == wanted {
                break;
            }
            // The tables keep versions that have since been replaced or removed.
            let is_current = |node: &Node| node.facts.heads.contains(&row) && accept(node);
            if view.graph.node(&id)?.as_ref().is_some_and(is_current) && !found.contains(&id) {
                found.push(id);
            }
        }
        if found.len() == wanted || !more {
            return Ok((found, complete));
        }
        depth *= 8;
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
fn rarity(rows: &[i64], depth: usize, newest: i64) -> f64 {
    let among =
        rows.last().filter(|_| rows.len() == depth).map_or(newest, |last| newest - last + 1);
    ((among as f64 + 1.0) / (rows.len() as f64 + 0.5)).ln().max(0.05)
}
