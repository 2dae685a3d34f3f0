//! The index's view of the ledger: one node a record, with its standing, kept up to date.
//!
//! A node's standing is a function of its own [`Facts`], the nodes that it links to, the
//! [`Tally`] of those filed under it, and the last [`Sight`] of the files that it pins. When any
//! of these changes, [`update`] runs [`rules`] on the nodes that read it until nothing moves, so
//! the cost follows the size of the change and not of the ledger. [`cycles`] keeps the outcome
//! independent of the order of arrival.

mod basis;
mod cycles;
mod edge;
mod facts;
mod node;
mod rules;
mod store;
mod update;

pub(crate) use basis::{Sight, Watch, broken_basis};
pub(crate) use edge::{Slot, Tally};
pub(crate) use facts::{Facts, name_key, read_record, twin_key};
pub(crate) use node::{Cause, Flag, Mark, Node};
pub(crate) use store::Graph;
pub(crate) use update::see;

/// Change the number in the comment with any change to the rules or to what a node holds.
pub(crate) const PROJECTION: warrant_ledger::Projection = warrant_ledger::Projection {
    schema: "
-- rules 1
CREATE TABLE nodes(id TEXT PRIMARY KEY, node) WITHOUT ROWID;
CREATE TABLE edges(dst, slot, rank, src, PRIMARY KEY(dst, slot, rank, src)) WITHOUT ROWID;
CREATE TABLE tallies(dst TEXT PRIMARY KEY, tally) WITHOUT ROWID;
CREATE TABLE watches(watch TEXT PRIMARY KEY, sight) WITHOUT ROWID;
CREATE TABLE hashes(watch TEXT PRIMARY KEY, stamp, sha256) WITHOUT ROWID;
CREATE TABLE weights(row INTEGER PRIMARY KEY, record, weights);
CREATE VIRTUAL TABLE words USING fts5(terms, content='', detail=none, columnsize=0, tokenize=ascii);
CREATE VIRTUAL TABLE vocabulary USING fts5vocab(words, row);
",
    apply: update::apply,
};
