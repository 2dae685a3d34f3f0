//! Keeping what an index has and its log has lost, as after a restore from a backup.

use std::collections::HashSet;
use std::path::Path;

use jiff::Timestamp;
use rusqlite::Connection;

use crate::folder::{file_of, write_atomically};
use crate::follow::pages;
use crate::log::{Log, Page};
use crate::{Change, Error, History, Result, Transaction, Version};

/// The folder beside `ledger/` that gets them, laid out as a ledger's.
pub const SALVAGE: &str = "lost";

/// Writes each transaction that the log lacks or has otherwise. Their hashes follow from their content.
pub(crate) fn salvage(db: &Connection, log: &dyn Log, local: &Path) -> Result<()> {
    let mut kept = HashSet::new();
    pages(log, (0, log.page(0, Page::BULK)?), |rows| {
        kept.extend(rows.into_iter().filter_map(|(_, row)| Some(row.decode().ok()?.fingerprint())));
        Ok(true)
    })?;
    let history = History(db);
    for entry in history.entries(usize::MAX)? {
        if history.fingerprint(&entry.id)?.is_none_or(|own| kept.contains(&own)) {
            continue;
        }
        let versions = history.from(entry.rows.start, entry.rows.count())?;
        let actor = versions.first().map(|first| first.actor.clone()).unwrap_or_default();
        let time = Timestamp::from_microsecond(entry.time).unwrap_or_default();
        let changes = versions.into_iter().map(change).collect::<Result<_>>()?;
        let transaction = Transaction::new(entry.id, time, actor, changes);
        write_atomically(
            &file_of(&local.with_file_name(SALVAGE), &transaction.id),
            &transaction.encode(),
        )?;
    }
    Ok(())
}

fn change(Version { record, kind, revises, why, fields, .. }: Version) -> Result<Change> {
    let fields =
        serde_json::from_str(&fields).map_err(|error| Error::Garbled(error.to_string()))?;
    let mut change = Change::new(record, kind, fields);
    (change.revises, change.why) = (revises, why);
    Ok(change)
}
