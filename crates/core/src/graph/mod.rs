//! The index's view of the ledger: one node a record, with its standing, kept up to date.
//!
//! A node's standing is a function of its own [`Facts`], the nodes that it links to, the
//! [`Tally`] of those filed under it, and the last [`Sight`] of the files that it pins. When any
//! of these changes, [`update`] runs [`rules`] on the nodes that read it until nothing moves, so
//! the cost follows the size of the change and not of the ledger. [`cycles`] keeps the outcome
//! independent of the order of arrival.

mod authority;
mod basis;
mod cycles;
mod edge;
mod facts;
mod goal;
mod node;
mod rules;
mod store;
mod update;

use warrant_ledger::{Batch, Projection, Version, summarise};

pub(crate) use authority::{Authority, content_hash};
pub(crate) use basis::{Sight, Watch, broken_basis};
pub(crate) use cycles::reach;
pub(crate) use edge::{Slot, Tally};
pub(crate) use facts::{Facts, name_key, read_record, twin_key, warning_key};
pub(crate) use goal::{Aim, Goal, PARTS, Ruling, Signing};
pub(crate) use node::{Cause, Flag, Gate, Mark, Node};
pub(crate) use store::Graph;
pub(crate) use update::{pin_root, see};

/// The graph as a projection of the ledger.
pub(crate) struct Standings;

impl Projection for Standings {
    type Parsed = Facts;

    const SCHEMA: &'static str = "
CREATE TABLE nodes(id TEXT PRIMARY KEY, node) WITHOUT ROWID;
CREATE TABLE edges(dst, slot, rank, src, PRIMARY KEY(dst, slot, rank, src)) WITHOUT ROWID;
CREATE TABLE tallies(dst TEXT PRIMARY KEY, tally) WITHOUT ROWID;
CREATE TABLE watches(watch TEXT PRIMARY KEY, sight) WITHOUT ROWID;
CREATE TABLE hashes(watch TEXT PRIMARY KEY, stamp, sha256) WITHOUT ROWID;
CREATE TABLE pinned_root(fingerprint);
CREATE TABLE weights(row INTEGER PRIMARY KEY, record, weights);
CREATE VIRTUAL TABLE words USING fts5(terms, content='', detail=none, columnsize=0, tokenize=ascii);
INSERT INTO words(words, rank) VALUES('hashsize', 16000000);
CREATE VIRTUAL TABLE vocabulary USING fts5vocab(words, row);
";

    /// Any edit to the code that fills the index has it built anew, so none can serve stale rules.
    const RULES: u64 = summarise(&[
        include_str!("authority.rs"),
        include_str!("basis.rs"),
        include_str!("cycles.rs"),
        include_str!("edge.rs"),
        include_str!("store.rs"),
        include_str!("update.rs"),
        include_str!("../model/id.rs"),
        include_str!("../model/passkey.rs"),
        include_str!("facts.rs"),
        include_str!("goal.rs"),
        include_str!("node.rs"),
        include_str!("rules/goal.rs"),
        include_str!("../model/goal.rs"),
        include_str!("../model/settings.rs"),
        include_str!("rules/mod.rs"),
        include_str!("rules/claim.rs"),
        include_str!("rules/decision.rs"),
        include_str!("rules/work.rs"),
        include_str!("../model/kind.rs"),
        include_str!("../model/signed.rs"),
        include_str!("../model/field.rs"),
        include_str!("../model/records.rs"),
        include_str!("../model/standing.rs"),
        include_str!("../model/values.rs"),
        include_str!("../search/index.rs"),
        warrant_words::SOURCE,
    ]);

    fn parse(version: &Version) -> Result<Facts, String> {
        Facts::of_one(version)
    }

    fn apply(db: &rusqlite::Connection, batch: Batch<Facts>) -> warrant_ledger::Result<()> {
        update::apply(db, batch)
    }
}
