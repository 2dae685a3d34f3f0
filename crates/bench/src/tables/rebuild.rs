//! Building the index from nothing, as after a clone.

use anyhow::{Context, Result};

use super::cells::{self, count, figure, verdict};
use crate::Options;
use crate::data::ledger::Shape;
use crate::harness::median;
use crate::warrant::{Call, Workspace};

/// The fewest records to index in a second of wall time.
const RATE: usize = 50_000;

/// `next` builds the graph's index, and `search` builds the text's as well.
const ROWS: &[(&str, Shape, Call)] = &[
    ("rebuild/single/next", Shape::Single, Call::Next),
    ("rebuild/single/search", Shape::Single, Call::SearchRare),
    ("rebuild/bulk/next", Shape::Bulk, Call::Next),
    ("rebuild/bulk/search", Shape::Bulk, Call::SearchRare),
];

pub fn names() -> Vec<String> {
    ROWS.iter().map(|(name, ..)| (*name).into()).collect()
}

pub fn print(options: &Options) -> Result<()> {
    cells::heading(
        "Rebuilding the index",
        "One read with no index, and the ledger's files in the page cache: the median of three, or \
         one run above 100,000 records. `single` has one record to a transaction, and `bulk` \
         5,000. Revisions add a fifth more versions, which are not counted as records.",
        &["Row", "Records", "Wall s", "CPU s", "Peak MiB", "Records/s", "Target", "Result"],
    );
    for &(name, shape, call) in ROWS.iter().filter(|(name, ..)| options.wants(name)) {
        for &size in &options.sizes {
            let warrant = Workspace::cold(options, size, shape)?;
            let runs = (0..if size > 100_000 { 1 } else { 3 }).map(|_| warrant.rebuild(call));
            let runs = runs.collect::<Result<Vec<_>>>().context(name)?;
            let wall = median(&runs, |(sample, _)| sample.wall);
            let rate = size * 1_000_000 / usize::try_from(wall.as_micros())?;
            cells::row(&[
                name.into(),
                count(size),
                figure(wall.as_secs_f64()),
                figure(median(&runs, |(sample, _)| sample.cpu).as_secs_f64()),
                (median(&runs, |(_, peak)| *peak) / 1024).to_string(),
                count(rate),
                count(RATE),
                verdict(rate >= RATE),
            ]);
        }
    }
    Ok(())
}
